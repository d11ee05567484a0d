//! Log-mel spectrograms as in Hu et al.'s DCASE 2020 system, which takes them from librosa.

use std::convert::identity;

use itertools::izip;

use super::Settings;
use super::analyser::{Analyser, hann};
use super::filters::Bank;

/// Added to the power, so that silence has a logarithm.
const FLOOR: f32 = 1e-8;

pub fn bank(&Settings { rate, fft, bands, .. }: &Settings) -> Bank {
    Bank { rate, fft, bands, lowest_hz: 0.0, scale: identity }
}

pub fn analyser(settings: &Settings) -> Analyser {
    Analyser::new(hann(settings.fft, settings.fft), settings.hop, &bank(settings))
}

/// Frames are centred, and values span 0 to 1.
pub fn compute(analyser: &Analyser, samples: &[f32]) -> Vec<f32> {
    let padded = reflect(samples, analyser.frame_length() / 2);
    let mut values = analyser.levels(&padded, weigh, |power| power + FLOOR);
    rescale(&mut values);
    values
}

/// The logarithm of the mean power in each bin of the FFT.
pub fn spectrum(analyser: &Analyser, samples: &[f32]) -> Vec<f32> {
    let powers = analyser.spectrum(&reflect(samples, analyser.frame_length() / 2), weigh);
    powers.into_iter().map(|power| (power + FLOOR).ln()).collect()
}

#[inline(always)]
fn weigh(frame: &mut [f64], samples: &[f32], window: &[f64]) {
    for (x, &sample, weight) in izip!(frame, samples, window) {
        *x = f64::from(sample) * weight;
    }
}

/// Pads both ends with mirror images, as many as it takes, like NumPy's `reflect`.
fn reflect(samples: &[f32], pad: usize) -> Vec<f32> {
    let Some(last) = samples.len().checked_sub(1) else { return Vec::new() };
    let period = (2 * last).max(1);
    let mirrored = |index: usize| samples[(index % period).min(period - index % period)];
    let mut padded = Vec::with_capacity(samples.len() + 2 * pad);
    padded.extend((1..=pad).rev().map(mirrored));
    padded.extend(samples);
    padded.extend((last + 1..=last + pad).map(mirrored));
    padded
}

/// Stretches `values` over 0 to 1. If all are equal, all become 0.
fn rescale(values: &mut [f32]) {
    let (low, high) = values.iter().fold((f32::MAX, f32::MIN), |(low, high), &x| (low.min(x), high.max(x)));
    let span = (high - low).max(f32::MIN_POSITIVE);
    values.iter_mut().for_each(|value| *value = (*value - low) / span);
}
