//! Kaldi's log filter bank, with the options that EAT gives to `torchaudio.compliance.kaldi.fbank`.

use itertools::izip;

use super::analyser::{Analyser, hann};
use super::filters::{self, Bank, LANES};

pub const RATE: u32 = 16_000;
pub const HOP: usize = 160;
pub const BANDS: usize = 128;
const FRAME: usize = 400;
const PRE_EMPHASIS: f64 = 0.97;

pub fn analyser() -> Analyser {
    let bank = Bank { rate: RATE, fft: FRAME.next_power_of_two(), bands: BANDS, lowest_hz: 20.0, scale: filters::mel };
    Analyser::new(hann(FRAME, FRAME - 1), HOP, &bank)
}

/// Only whole frames count, but a clip shorter than one is padded to it.
#[expect(clippy::redundant_closure, reason = "only a closure can be made to inline, and so to use wide vectors")]
pub fn compute(analyser: &Analyser, mut samples: Vec<f32>) -> Vec<f32> {
    let mean = mean(&samples);
    samples.iter_mut().for_each(|sample| *sample -= mean as f32);
    samples.resize(samples.len().max(FRAME), 0.0);
    analyser.levels(
        &samples,
        #[inline(always)]
        |frame, samples, window| centre_and_emphasise(frame, samples, window),
        |power| power.max(f32::EPSILON),
    )
}

#[inline(always)]
fn centre_and_emphasise(frame: &mut [f64], samples: &[f32], window: &[f64]) {
    let offset = (1.0 - PRE_EMPHASIS) * mean(samples);
    let emphasised = |sample: f32, before: f32| f64::from(sample) - (PRE_EMPHASIS * f64::from(before) + offset);
    // The first sample stands in for the one before it.
    frame[0] = emphasised(samples[0], samples[0]) * window[0];
    for (x, &sample, &before, weight) in izip!(&mut frame[1..], &samples[1..], samples, &window[1..]) {
        *x = emphasised(sample, before) * weight;
    }
}

/// In several sums at once: each addition to a single sum waits for the one before.
#[inline(always)]
fn mean(values: &[f32]) -> f64 {
    let (mut sums, (chunks, rest)) = ([0.0; LANES], values.as_chunks::<LANES>());
    for chunk in chunks {
        for (sum, &value) in sums.iter_mut().zip(chunk) {
            *sum += f64::from(value);
        }
    }
    sums.into_iter().chain(rest.iter().copied().map(f64::from)).sum::<f64>() / values.len() as f64
}
