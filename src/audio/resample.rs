//! Changing the sample rate.

use std::borrow::Cow;
use std::cell::Cell;

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler};

use super::Sound;

/// The least length of the anti-aliasing filter, in samples at the lower rate.
const TAPS: usize = 1024;

thread_local! {
    /// Designing the filter takes a tenth as long as running it over a clip, and a corpus's clips share their rate.
    static LAST: Cell<Option<([usize; 2], Fft<f32>)>> = const { Cell::new(None) };
}

impl Sound {
    /// The same sound at `rate`, not delayed, with its length rounded up to a whole sample.
    ///
    /// # Panics
    /// If either rate is zero, which no file or valid setting gives.
    #[expect(clippy::expect_used, reason = "rubato refuses only a zero rate or a buffer of the wrong size")]
    pub fn resampled(&self, rate: u32) -> Cow<'_, Sound> {
        if rate == self.rate {
            return Cow::Borrowed(self);
        }
        let samples = resample(&self.samples, self.rate as usize, rate as usize).expect("rates are positive");
        Cow::Owned(Sound { rate, samples })
    }
}

fn resample(samples: &[f32], from: usize, to: usize) -> anyhow::Result<Vec<f32>> {
    // The delay is half a chunk. An even number of the rates' common periods makes that a whole sample at both.
    let common = gcd(from, to);
    let periods = TAPS.div_ceil(from.min(to) / common).next_multiple_of(2);
    let mut resampler = match LAST.take() {
        Some((rates, resampler)) if rates == [from, to] => resampler,
        _ => Fft::new(from, to, periods * from / common, 1, FixedSync::Both)?,
    };
    let input = InterleavedSlice::new(samples, 1, samples.len())?;
    let mut output = resampler.process_all(&input, samples.len(), None)?.take_data();
    output.resize((samples.len() * to).div_ceil(from), 0.0);
    resampler.reset();
    LAST.set(Some(([from, to], resampler)));
    Ok(output)
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
