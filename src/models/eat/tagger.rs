//! The classifier on an encoder's CLS output.

use burn::{
    module::Module,
    tensor::{Device, Tensor},
};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::{block::DropPath, encoder::Encoder, layers::LayerNorm};
use crate::models::Linear;

#[derive(Module, Debug)]
pub struct Tagger {
    pub encoder: Encoder,
    norm: LayerNorm,
    head: Linear,
}

impl Tagger {
    pub fn new(encoder: Encoder, classes: usize, rng: &mut impl Rng, device: &Device) -> Self {
        let width = encoder.width();
        Self { encoder, norm: LayerNorm::new(width, device), head: Linear::new([width, classes], rng, device) }
    }

    /// Each clip's CLS output. `drop_path` is the last block's rate, to which the blocks rise from 0, and a
    /// generator for each clip, so that cutting a batch into passes changes nothing.
    pub fn embed(&self, x: Tensor<3>, drop_path: Option<(f64, &mut [ChaCha8Rng])>) -> Tensor<2> {
        let (rate, rngs) = drop_path.unwrap_or_default();
        self.encoder.embed(x, DropPath { rate, rngs })
    }

    /// The logits of what [`Self::embed`] gave.
    pub fn classify(&self, cls: Tensor<2>) -> Tensor<2> {
        self.head.forward(self.norm.forward(cls))
    }
}
