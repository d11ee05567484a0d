//! What a trained model does to a clip at test time, and its form on disk.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use burn::tensor::Device;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Settings;
use super::eat::Listener;
use super::resnet::Resnet;
use crate::compute::ops::with_full_precision;
use crate::compute::read_values;
use crate::corpus::Corpus;
use crate::runs::Attempt;
use crate::runs::arrays::{self, Arrays};

/// Bounds the memory of one pass, whatever the clips' length.
const FRAMES_AT_ONCE: usize = 4096;

#[allow(clippy::large_enum_variant, reason = "one exists at a time, and its size depends on the back ends")]
pub enum Pipeline {
    Resnet(Resnet),
    Eat(Listener),
}

/// What an adaptation method leaves for test time.
pub trait Adapter: Send + Sync {
    /// Changes the features of clips of one length.
    fn adapt(&self, clips: &mut [Heard], device: &Device) -> Result<()>;

    fn weights(&self) -> Arrays;
}

/// A clip at test time.
#[derive(Clone, Default)]
pub struct Heard {
    /// `[frames, bands]`.
    pub features: Vec<f32>,
    pub file: PathBuf,
    /// Only a method that declares `Need::TestDevice` reads it.
    pub device: Option<String>,
}

impl Heard {
    pub fn of(corpus: &Corpus, clip: usize, features: Vec<f32>) -> Self {
        Self { features, file: corpus.path(clip), device: Some(corpus.devices[corpus.clips[clip].device].name.clone()) }
    }
}

impl AsRef<[f32]> for Heard {
    fn as_ref(&self) -> &[f32] {
        &self.features
    }
}

/// The note in a file of weights: all that it takes to use them.
#[derive(Serialize, Deserialize)]
pub struct Card {
    /// The epoch that validation chose.
    pub epoch: Option<usize>,
    pub classes: Vec<String>,
    pub settings: Value,
}

impl Pipeline {
    /// The model of a finished attempt, with its settings and classes.
    pub fn load(attempt: &Attempt, device: &Device) -> Result<(Self, Settings, Vec<String>)> {
        let (weights, Card { classes, settings, .. }) = arrays::load(&attempt.weights())?;
        let unusable = || format!("cannot use {}", attempt.weights().display());
        let settings = Settings::deserialize(settings).with_context(unusable)?;
        let pipeline = Self::from_weights(&settings, classes.len(), &weights, device).with_context(unusable)?;
        Ok((pipeline, settings, classes))
    }

    /// The inverse of [`Self::weights`].
    pub fn from_weights(settings: &Settings, class_count: usize, weights: &Arrays, device: &Device) -> Result<Self> {
        match settings.finetune.from {
            None => Resnet::load(settings, class_count, weights, device).map(Self::Resnet),
            Some(_) => Listener::load(settings, class_count, weights, device).map(Self::Eat),
        }
    }

    pub fn weights(&self) -> Arrays {
        match self {
            Self::Resnet(resnet) => resnet.weights(),
            Self::Eat(listener) => listener.weights(),
        }
    }

    /// `[clips, classes]` probabilities for one of [`batches`]. Any adaptation is left in `clips`.
    pub fn hear(&self, clips: &mut [Heard], device: &Device) -> Result<Vec<f32>> {
        let scores = self.compute_scores(clips, device)?;
        ensure!(scores.iter().all(|score| score.is_finite()), "the model's output became NaN; lower the learning rate");
        Ok(match self {
            Self::Eat(Listener { bank: Some(bank), .. }) => bank.vote(&scores),
            _ => scores,
        })
    }

    /// What `device` contributes to [`Self::hear`]: `[clips, classes]` probabilities, or for kNN the
    /// `[clips, bank size]` cosine similarities. Inference runs in full precision, so that labels follow the CPU's.
    pub fn compute_scores(&self, clips: &mut [Heard], device: &Device) -> Result<Vec<f32>> {
        with_full_precision(|| match self {
            Self::Resnet(resnet) => resnet.hear(clips, device),
            Self::Eat(listener) => listener.compute_scores(clips, device),
        })
    }

    /// `[clips, width]` for one of [`batches`]: what the last layer makes its classes from.
    pub fn embed(&self, clips: &mut [Heard], device: &Device) -> Result<Vec<f32>> {
        with_full_precision(|| match self {
            Self::Resnet(resnet) => read_values(resnet.classifier.embed(resnet.input(clips, device)?)),
            Self::Eat(listener) => read_values(listener.embed(clips, device)),
        })
    }

    pub fn adapter(&self) -> Option<&dyn Adapter> {
        if let Self::Resnet(resnet) = self { resnet.adapter.as_deref() } else { None }
    }

    /// LSD is defined on the first paper's features alone.
    pub fn has_lsd(&self) -> bool {
        matches!(self, Self::Resnet(_))
    }
}

/// Stretches of clips of one length that make a pass.
pub fn batches<T>(clips: &[T], frames: impl Fn(&T) -> usize + Copy) -> impl Iterator<Item = &[T]> {
    let alike = clips.chunk_by(move |a, b| frames(a) == frames(b));
    alike.flat_map(move |alike| alike.chunks(per_pass(frames(&alike[0]))))
}

pub fn per_pass(frames: usize) -> usize {
    FRAMES_AT_ONCE.div_ceil(frames)
}

/// Tiles side by side, the last aligned to the clip's end.
pub fn tile_starts(frames: usize, tile: usize) -> Vec<usize> {
    (0..frames).step_by(tile).map(|start| start.min(frames.saturating_sub(tile))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_cover_a_clip_of_any_length() {
        assert_eq!([25, 22, 4].map(|frames| tile_starts(frames, 11)), [vec![0, 11, 14], vec![0, 11], vec![0]]);
    }
}
