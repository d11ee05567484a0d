//! A small corpus for timing and checking models, where what the clips hold does not matter.

use std::path::Path;

use anyhow::Result;
use itertools::iproduct;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::scenes::RATE;
use super::{Microphone, Plan, Recording};
use crate::audio::{Depth, Sound};
use crate::corpus::Split;

const CLASSES: usize = 10;
/// Longer than any shipped crop.
pub const LONG_CLIP_SECONDS: f64 = 10.5;

/// Noise that swells and fades, in ten classes, heard by the source and one other device.
pub fn noise(out: &Path, seconds: f64) -> Result<()> {
    let takes = iproduct!([Split::Train, Split::Validation, Split::Test], 0..CLASSES);
    let recordings = takes.map(|(split, class)| {
        let name = format!("{split}-{class}");
        Recording { group: name.clone(), name, label: Some(class.to_string()), split, devices: vec![0, 1] }
    });
    let dull = Microphone::new(1, Sound { rate: RATE, samples: vec![0.25; 4] });
    let plan = Plan { recordings: recordings.collect(), microphones: vec![dull], depth: Depth::Int16 };
    let sound = |index: usize| {
        let mut rng = ChaCha8Rng::seed_from_u64(index as u64);
        let sample = |at: usize| rng.random_range(-0.5..0.5) * ((at * (index + 1)) as f32 / RATE as f32).sin();
        Ok(Sound { rate: RATE, samples: (0..(seconds * f64::from(RATE)) as usize).map(sample).collect() })
    };
    plan.write(out, sound, &|_, _| {})
}
