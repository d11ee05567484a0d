//! The second paper's stages, and what they share.

mod blend;
mod ema;
pub mod finetune;
pub mod knn;
mod labels;
mod listener;
pub mod pretrain;
mod scale;
pub mod self_train;
mod update;

use serde::{Deserialize, Serialize};

pub use blend::{Other, OtherCorpus};
pub use labels::Labels;
pub use listener::Listener;
pub use scale::Scale;

use super::settings::{Invalid, require, within};
use crate::compute::ops::Precision;
use crate::models::eat::{PATCH, Shape};

/// The `[eat]` table: the encoder and its input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub width: usize,
    pub blocks: usize,
    pub heads: usize,
    pub frames: usize,
    /// Of the products in training.
    pub precision: Precision,
    /// Of the features. By default a checkpoint's own, AudioSet's if it states none, and otherwise the training clips'.
    pub mean: Option<f64>,
    pub std: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { width: 768, blocks: 12, heads: 12, frames: 1024, precision: Precision::F32, mean: None, std: None }
    }
}

impl Settings {
    pub fn validate(&self) -> Result<(), Invalid> {
        within("eat.width", self.width, 4..=2048)?;
        require("eat.width", self.width.is_multiple_of(4), "the position table needs a multiple of 4")?;
        within("eat.blocks", self.blocks, 1..=48)?;
        require("eat.heads", self.width.is_multiple_of(self.heads), format!("must divide the width, {}", self.width))?;
        within("eat.frames", self.frames, PATCH..=16_384)?;
        require("eat.frames", self.frames.is_multiple_of(PATCH), format!("must be a multiple of {PATCH}"))?;
        within("eat.mean", self.mean.unwrap_or(0.0), -100.0..=100.0)?;
        within("eat.std", self.std.unwrap_or(1.0), 0.001..=100.0)
    }

    pub fn shape(&self) -> Shape {
        Shape { width: self.width, blocks: self.blocks, heads: self.heads }
    }
}
