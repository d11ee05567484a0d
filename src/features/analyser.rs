//! From frames of samples to the level in each band.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2};
use std::f64::consts::TAU;
use std::sync::Arc;

use pulp::Arch;
use realfft::{RealFftPlanner, RealToComplex};

use super::filters::{Bank, Filter, LANES};

pub struct Analyser {
    /// As long as a frame, which zeros then pad to the size of the FFT.
    window: Vec<f64>,
    hop: usize,
    /// In single precision, rounding noise from a loud band would rise above the floor of a silent one.
    fft: Arc<dyn RealToComplex<f64>>,
    filters: Vec<Filter>,
}

impl Analyser {
    pub fn new(window: Vec<f64>, hop: usize, bank: &Bank) -> Self {
        Self { window, hop, fft: RealFftPlanner::new().plan_fft_forward(bank.fft), filters: bank.filters() }
    }

    pub fn frame_length(&self) -> usize {
        self.window.len()
    }

    /// The logarithm of each band's power in each whole frame, row by row.
    ///
    /// `weigh` fills its first argument from a frame and the window. `floor` must make a power positive.
    pub fn levels(
        &self,
        samples: &[f32],
        weigh: impl Fn(&mut [f64], &[f32], &[f64]),
        floor: impl Fn(f32) -> f32,
    ) -> Vec<f32> {
        let bands = self.filters.len();
        let mut levels = vec![0.0; self.frames(samples).len() * bands];
        Arch::new().dispatch(
            #[inline(always)]
            || {
                self.powers(
                    samples,
                    weigh,
                    #[inline(always)]
                    |frame, power| {
                        for (band, filter) in levels[frame * bands..].iter_mut().zip(&self.filters) {
                            *band = filter.apply(power);
                        }
                    },
                );
                for level in &mut levels {
                    *level = ln(floor(*level));
                }
            },
        );
        levels
    }

    /// The power in each bin of the FFT, as a mean over the frames.
    pub fn spectrum(&self, samples: &[f32], weigh: impl Fn(&mut [f64], &[f32], &[f64])) -> Vec<f32> {
        let (mut means, frames) = (vec![0.0; self.fft.complex_len()], self.frames(samples).len() as f32);
        self.powers(samples, weigh, |_, power| {
            means.iter_mut().zip(power).for_each(|(mean, bin)| *mean += bin / frames)
        });
        means
    }

    /// As if the power in each bin were first multiplied by its gain.
    pub fn amplify(&mut self, gains: &[f32]) {
        self.filters.iter_mut().for_each(|filter| filter.amplify(gains));
    }

    fn frames<'a>(&self, samples: &'a [f32]) -> impl ExactSizeIterator<Item = &'a [f32]> + use<'a> {
        samples.windows(self.window.len()).step_by(self.hop)
    }

    /// Shows `visit` each frame's number and its power in each bin, followed by [`LANES`] zeros.
    #[inline(always)]
    #[expect(clippy::expect_used, reason = "the transform fails only on buffers of the wrong size")]
    fn powers(
        &self,
        samples: &[f32],
        weigh: impl Fn(&mut [f64], &[f32], &[f64]),
        mut visit: impl FnMut(usize, &[f32]),
    ) {
        let (mut input, mut bins) = (self.fft.make_input_vec(), self.fft.make_output_vec());
        let (mut scratch, mut power) = (self.fft.make_scratch_vec(), vec![0.0; bins.len() + LANES]);
        for (number, samples) in self.frames(samples).enumerate() {
            let (frame, padding) = input.split_at_mut(samples.len());
            weigh(frame, samples, &self.window);
            padding.fill(0.0);
            self.fft.process_with_scratch(&mut input, &mut bins, &mut scratch).expect("the plan made the buffers");
            for (power, bin) in power.iter_mut().zip(&bins) {
                *power = bin.norm_sqr() as f32;
            }
            visit(number, &power);
        }
    }
}

/// For positive, normal numbers. Unlike the C library's, it turns into vector instructions.
#[inline(always)]
fn ln(x: f32) -> f32 {
    const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
    let exponent = (x.to_bits() as i32 - FRAC_1_SQRT_2.to_bits() as i32) >> FRACTION_BITS;
    let near_one = f32::from_bits((x.to_bits() as i32 - (exponent << FRACTION_BITS)) as u32);
    // The series of 2 atanh(s).
    let s = (near_one - 1.0) / (near_one + 1.0);
    let series = [7.0, 5.0, 3.0, 1.0].iter().fold(0.0, |sum, odd| sum * (s * s) + 2.0 / odd);
    exponent as f32 * LN_2 + s * series
}

/// A Hann window: periodic if `period` is `length`, and symmetric if it is one less.
pub fn hann(length: usize, period: usize) -> Vec<f64> {
    (0..length).map(|n| 0.5 - 0.5 * (TAU * n as f64 / period as f64).cos()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logarithms_are_accurate() {
        for x in (-80_000..80_000).map(|step| (step as f32 / 1000.0).exp()) {
            assert!((ln(x) - x.ln()).abs() <= 2e-7 * x.ln().abs().max(1.0), "{x}");
        }
    }
}
