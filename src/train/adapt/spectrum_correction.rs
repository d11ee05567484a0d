//! Kosmider's spectrum correction: a gain for each bin of the FFT, the geometric mean of source over target.

use anyhow::Result;
use itertools::Itertools;

use super::correction::Correction;
use crate::audio;
use crate::features::{Bins, Settings};
use crate::train::pipeline::Heard;

pub const CORRECTION: Correction = Correction { profile, correct };

fn profile(clip: &Heard, features: &Settings) -> Result<Vec<f32>> {
    Ok(Bins::new(features).spectrum(&audio::read(&clip.file)?))
}

fn correct(clip: &Heard, [source, own]: [&[f32]; 2], features: &Settings) -> Result<Vec<f32>> {
    let gains = source.iter().zip(own).map(|(source, own)| (source - own).exp()).collect_vec();
    Ok(Bins::new(features).amplified(&gains).spectrogram(&audio::read(&clip.file)?))
}
