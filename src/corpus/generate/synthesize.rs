//! The demo's corpus: synthetic scenes through paired, unpaired and new devices.

use std::path::Path;

use anyhow::Result;
use itertools::iproduct;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::filter::Peak;
use super::responses::response;
use super::scenes::{self, SCENES};
use super::{Microphone, Plan, Recording};
use crate::audio::Depth;
use crate::corpus::{Progress, Split};

/// Devices `s1` to `s5`. Like small microphones, all lose bass and treble; each has a resonance and a dip of its own.
const DEVICES: [[Peak; 4]; 5] = [
    [Peak(60.0, -14.0, 0.3), Peak(2500.0, 7.0, 0.9), Peak(600.0, -4.0, 1.0), Peak(16_000.0, -13.0, 0.6)],
    [Peak(50.0, -8.0, 0.4), Peak(900.0, 7.0, 0.9), Peak(4000.0, -5.0, 1.0), Peak(13_000.0, -17.0, 0.8)],
    [Peak(90.0, -17.0, 0.4), Peak(5000.0, 7.0, 0.9), Peak(1400.0, -4.0, 1.0), Peak(18_000.0, -10.0, 0.8)],
    [Peak(70.0, -13.0, 0.3), Peak(3200.0, 7.0, 0.9), Peak(900.0, -4.0, 1.0), Peak(17_000.0, -14.0, 0.6)],
    [Peak(55.0, -10.0, 0.4), Peak(1200.0, 7.0, 0.9), Peak(5000.0, -4.0, 1.0), Peak(14_000.0, -14.0, 0.7)],
];

/// So many recordings of each scene, in this split, heard by these devices.
/// `s3` trains unpaired; `s4` and `s5` are new.
const BATCHES: [(usize, Split, &[usize]); 6] = [
    (30, Split::Train, &[0]),
    (15, Split::Train, &[0, 1]),
    (15, Split::Train, &[0, 2]),
    (12, Split::Train, &[3]),
    (6, Split::Validation, &[0, 1, 2, 3]),
    (8, Split::Test, &[0, 1, 2, 3, 4, 5]),
];

/// Writes the same corpus every time. `out` must be new, empty, or left by an interrupted call.
pub fn synthesize(out: &Path, progress: Progress) -> Result<()> {
    let takes = BATCHES.iter().flat_map(|&(count, split, devices)| {
        iproduct!(0..count, &SCENES).map(move |(_, scene)| (scene, split, devices))
    });
    let recordings = takes.enumerate().map(|(index, (scene, split, devices))| {
        let name = format!("{}-{index:03}", scene.name);
        Recording { group: name.clone(), name, label: Some(scene.name.to_owned()), split, devices: devices.to_vec() }
    });
    let microphones = DEVICES.into_iter().zip(1..).map(|(peaks, number)| Microphone::new(number, response(peaks)));
    let plan = Plan { recordings: recordings.collect(), microphones: microphones.collect(), depth: Depth::Int16 };
    plan.write(
        out,
        |index| Ok(scenes::record(index % SCENES.len(), &mut ChaCha8Rng::seed_from_u64(index as u64))),
        progress,
    )
}
