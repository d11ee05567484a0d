//! A fine-tuned EAT at test time.

use anyhow::Result;
use burn::tensor::{Device, Tensor, activation::softmax};
use itertools::{Itertools, chain};

use super::knn::Bank;
use super::scale::Scale;
use crate::compute::read_values;
use crate::models::eat::{BANDS, Encoder, Tagger};
use crate::models::state;
use crate::runs::arrays::Arrays;
use crate::train::Settings;
use crate::train::batch::Length;
use crate::train::data::Dice;
use crate::train::pipeline::{Heard, per_pass, tile_starts};

pub struct Listener {
    pub(super) tagger: Tagger,
    pub(super) scale: Scale,
    /// Of a training clip.
    pub(super) frames: usize,
    /// If there is one, it takes the head's place.
    pub(in crate::train) bank: Option<Bank>,
}

/// With random weights.
pub(super) fn tagger(eat: &super::Settings, classes: usize, dice: Dice, device: &Device) -> Tagger {
    let encoder = Encoder::new(eat.shape(), &mut dice.rng("encoder", 0), device);
    Tagger::new(encoder, classes, &mut dice.rng("head", 0), device)
}

impl Listener {
    pub fn load(settings: &Settings, classes: usize, weights: &Arrays, device: &Device) -> Result<Self> {
        let tagger = state::import(tagger(&settings.eat, classes, Dice(0), device), weights)?;
        let bank = (settings.knn.neighbours > 0).then(|| Bank::load(weights, settings, classes, device)).transpose()?;
        Ok(Self { tagger, scale: Scale::load(weights)?, frames: settings.eat.frames, bank })
    }

    pub fn weights(&self) -> Arrays {
        chain!(state::export(&self.tagger), [self.scale.array()], self.bank.iter().flat_map(Bank::arrays)).collect()
    }

    /// Class probabilities, or with a bank the cosine similarity to each of its clips.
    pub fn compute_scores(&self, clips: &[Heard], device: &Device) -> Result<Vec<f32>> {
        let embeddings = self.embed(clips, device);
        read_values(match &self.bank {
            Some(bank) => bank.compute_similarities(embeddings),
            None => softmax(self.tagger.classify(embeddings), 1),
        })
    }

    /// `[clips, width]` for clips of one length. One that is longer than in training gets the mean over its tiles.
    pub fn embed(&self, clips: &[Heard], device: &Device) -> Tensor<2> {
        let starts = tile_starts(clips[0].features.len() / BANDS, self.frames);
        let cuts = clips.iter().cartesian_product(starts.iter().copied()).chunks(per_pass(self.frames));
        let input = |cuts| self.scale.apply(Tensor::from_data(Length::Padded(self.frames).cut(cuts, BANDS), device));
        let embed = |cuts| self.tagger.embed(input(cuts), None);
        let tiles = Tensor::cat(cuts.into_iter().map(embed).collect(), 0);
        let [_, width] = tiles.dims();
        tiles.reshape([clips.len(), starts.len(), width]).mean_dim(1).squeeze_dim(1)
    }
}
