//! Mezza et al.'s band-wise statistics matching: each band gets the source device's mean and spread.

use anyhow::Result;
use itertools::Itertools;

use super::correction::Correction;
use crate::features::Settings;
use crate::train::pipeline::Heard;

pub const CORRECTION: Correction = Correction { profile, correct };

/// Keeps a band that never moves from being blown up.
const LEAST_VARIANCE: f32 = 1e-6;

/// Each band's mean, then each band's mean square.
fn profile(clip: &Heard, &Settings { bands, .. }: &Settings) -> Result<Vec<f32>> {
    let frames = clip.features.chunks(bands);
    let moment = |(power, band): (i32, usize)| {
        frames.clone().map(|frame| frame[band].powi(power)).sum::<f32>() / frames.len() as f32
    };
    Ok([1, 2].into_iter().cartesian_product(0..bands).map(moment).collect())
}

fn correct(clip: &Heard, profiles: [&[f32]; 2], &Settings { bands, .. }: &Settings) -> Result<Vec<f32>> {
    let [source, own] = profiles.map(|profile| {
        let moments = profile.iter().zip(profile.iter().skip(bands));
        moments.map(|(&mean, square)| (mean, (square - mean * mean).max(LEAST_VARIANCE).sqrt())).cycle()
    });
    let matched = itertools::izip!(&clip.features, source, own);
    Ok(matched.map(|(x, (mean, spread), (own_mean, own_spread))| (x - own_mean) / own_spread * spread + mean).collect())
}
