//! Pre-training by the utterance-frame objective.

use burn::{
    module::Module,
    tensor::{Device, Tensor, TensorData},
};
use itertools::Itertools;
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::{
    block,
    decoder::{Decoder, DecoderShape},
    encoder::{Encoder, Shape},
    grid,
    masking::{Mask, Masking},
    teacher,
};
use crate::{compute::ops, models::layers::noise};

/// The deviation of the noise in the decoder's hidden cells.
const NOISE: f32 = 0.01;

#[derive(Module, Debug)]
pub struct Pretrainer {
    pub student: Encoder,
    decoder: Decoder,
    pub teacher: Encoder,
}

/// Each is a mean over the clips.
#[derive(Debug)]
pub struct Objective {
    /// The squared error of the decoder on the hidden patches.
    pub frame: Tensor<1>,
    /// The squared error of the student's CLS against the mean of its clip's targets.
    pub utterance: Tensor<1>,
    /// The targets' standard deviation over a clip's patches, without gradient. It falls to 0 in a collapse.
    pub spread: Tensor<1>,
}

impl Pretrainer {
    pub fn new(shape: Shape, decoder: DecoderShape, rng: &mut impl Rng, device: &Device) -> Self {
        let student = Encoder::new(shape, rng, device);
        Self { teacher: teacher::copy(&student), student, decoder: Decoder::new(shape.width, decoder, rng, device) }
    }

    /// Draws each clip's masks and noise from its own generator, so that cutting a batch into passes changes nothing.
    pub fn objective(&self, x: Tensor<3>, masking: Masking, rngs: &mut [ChaCha8Rng]) -> Objective {
        let dims @ [_, patches, width] = [rngs.len(), grid::patches(&x), self.student.width()];
        // A clip's masks share its noise: drawing it for each of them would keep a GPU waiting.
        let draw = |(clip, rng): (usize, &mut ChaCha8Rng)| {
            let masks = (0..masking.masks).map(|_| masking.draw(clip, patches, rng)).collect_vec();
            (masks, noise(patches * width, NOISE, rng))
        };
        let (masks, noise): (Vec<_>, Vec<_>) = rngs.par_iter_mut().enumerate().map(draw).unzip();
        let noise = Tensor::from_data(TensorData::new(noise.concat(), dims), &x.device());
        self.objective_given(x, &masks.concat(), noise)
    }

    /// The objective under these `masks`, with `noise` of `[clips, patches, width]` for the hidden cells.
    pub fn objective_given(&self, x: Tensor<3>, masks: &[Mask], noise: Tensor<3>) -> Objective {
        let targets = teacher::targets(&self.teacher, x.clone());
        let patches = ops::pick_rows(targets.patches, &masks.iter().flat_map(Mask::hidden_rows).collect_vec());
        let utterances = ops::pick_rows(targets.utterances, &masks.iter().map(|mask| mask.clip).collect_vec());
        let tokens = self.student.forward(x, masks);
        Objective {
            frame: ops::squared_error(self.decoder.forward(tokens.clone(), masks, noise), patches),
            utterance: ops::squared_error(block::cls(tokens), utterances),
            spread: targets.spread,
        }
    }

    /// Updates the teacher to `decay` times itself plus `1 - decay` times the student.
    pub fn follow(self, decay: f64) -> Self {
        Self { teacher: teacher::follow(self.teacher, &self.student, decay), ..self }
    }
}
