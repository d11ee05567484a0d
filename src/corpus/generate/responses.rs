//! The impulse responses of microphones, measured or made up.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::filter::{Peak, colour, limit_band};
use super::scenes::RATE;
use crate::audio::{self, Sound};
use crate::corpus::layout::audio_files;
use crate::corpus::names;

const SAMPLES: usize = 4096;
const MADE_UP: u64 = 256;

/// One for each audio file in `folder`, in the order of their names.
pub fn measured_responses(folder: &Path) -> Result<Vec<Sound>> {
    let mut files = audio_files(folder, 1)?;
    ensure!(
        !files.is_empty(),
        "{} holds no impulse responses: expected an audio file for each microphone",
        folder.display()
    );
    files.sort_by_cached_key(|file| names::natural(&file.to_string_lossy()));
    let responses = files.iter().map(|file| {
        let response = audio::read(file)?;
        ensure!(response.peak() > 0.0, "the impulse response {} is silent", file.display());
        Ok(response)
    });
    responses.collect()
}

/// The same every time. Each loses bass and treble, gently or steeply, and has resonances and dips of its own.
pub fn made_up_responses() -> Vec<Sound> {
    let response = |number| {
        let rng = &mut ChaCha8Rng::seed_from_u64(number);
        let peak = |_| Peak(by_ratio(80.0..16_000.0, rng), rng.random_range(-12.0..12.0), by_ratio(0.4..4.0, rng));
        let mut response = response(std::array::from_fn::<_, 6, _>(peak));
        for _ in 0..rng.random_range(1..=2) {
            limit_band(&mut response, [20.0..500.0, 3000.0..20_000.0].map(|hertz| by_ratio(hertz, rng)));
        }
        response
    };
    (0..MADE_UP).map(response).collect()
}

/// Of a device with these `peaks`.
pub(super) fn response<const N: usize>(peaks: [Peak; N]) -> Sound {
    let mut impulse = Sound { rate: RATE, samples: vec![0.0; SAMPLES] };
    impulse.samples[0] = 1.0;
    colour(&mut impulse, peaks);
    impulse
}

/// Every octave of the range is as likely.
fn by_ratio(Range { start, end }: Range<f64>, rng: &mut ChaCha8Rng) -> f64 {
    rng.random_range(start.ln()..end.ln()).exp()
}
