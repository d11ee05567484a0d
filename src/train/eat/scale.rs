//! The mean and spread by which features are normalised. They travel with the weights.

use anyhow::{Context, Result};
use burn::tensor::{Tensor, TensorData};
use itertools::Itertools;

use super::Settings;
use crate::compute::ops;
use crate::corpus::Split;
use crate::runs::arrays::Arrays;
use crate::train::data::Data;

const NAME: &str = "features.mean_std";
/// More would change the figures by little, and take long to read.
const CLIPS_MEASURED: usize = 2000;

#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub mean: f32,
    pub std: f32,
}

impl Scale {
    pub const AUDIOSET: Self = Self { mean: -4.268, std: 4.569 };

    pub fn of_training_clips(data: &Data) -> Self {
        let clips = data.corpus.indices(Split::Train).collect_vec();
        let (mut count, mut sum, mut squares) = (0.0, 0.0, 0.0);
        for &clip in clips.iter().step_by(clips.len().div_ceil(CLIPS_MEASURED).max(1)) {
            for value in data.store.clip(clip).iter().map(|&value| f64::from(value)) {
                (count, sum, squares) = (count + 1.0, sum + value, squares + value * value);
            }
        }
        let mean = sum / count;
        // The floor is for a corpus of silence.
        Self { mean: mean as f32, std: (squares / count - mean * mean).max(1e-6).sqrt() as f32 }
    }

    pub fn unless_set(self, settings: &Settings) -> Self {
        let or = |set: Option<f64>, ours| set.map_or(ours, |set| set as f32);
        Self { mean: or(settings.mean, self.mean), std: or(settings.std, self.std) }
    }

    /// As in EAT, this comes after any padding with zeros.
    pub fn apply(self, x: Tensor<3>) -> Tensor<3> {
        ops::affine(x, 0.5 / self.std, -0.5 * self.mean / self.std)
    }

    pub fn array(self) -> (String, TensorData) {
        (NAME.into(), TensorData::from([self.mean, self.std]))
    }

    pub fn load(weights: &Arrays) -> Result<Self> {
        let values = weights.get(NAME).and_then(|array| array.iter().collect_array());
        values.map(|[mean, std]| Self { mean, std }).with_context(|| format!("{NAME} is missing"))
    }
}
