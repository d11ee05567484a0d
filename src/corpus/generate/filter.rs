//! The filters that colour synthetic scenes and devices.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use crate::audio::Sound;

/// A peak or a dip: its centre in hertz, its gain there in decibels, and its Q (higher is narrower).
#[derive(Clone, Copy)]
pub struct Peak(pub f64, pub f64, pub f64);

/// Passes `sound` through each of `peaks`.
pub fn colour<const N: usize>(sound: &mut Sound, peaks: [Peak; N]) {
    pass(sound, peaks.map(|peak| Biquad::peak(peak, sound.rate)));
}

/// Takes 12 dB an octave from what lies below the first frequency, and above the second.
pub fn limit_band(sound: &mut Sound, [low_hz, high_hz]: [f64; 2]) {
    pass(sound, [Biquad::edge(low_hz, -1.0, sound.rate), Biquad::edge(high_hz, 1.0, sound.rate)]);
}

fn pass<const N: usize>(sound: &mut Sound, mut sections: [Biquad; N]) {
    for sample in &mut sound.samples {
        *sample = sections.iter_mut().fold(f64::from(*sample), |x, section| section.step(x)) as f32;
    }
}

/// A filter of Bristow-Johnson's cookbook, in transposed direct form II.
struct Biquad {
    b: [f64; 3],
    a: [f64; 2],
    state: [f64; 2],
}

impl Biquad {
    fn peak(Peak(hz, db, q): Peak, rate: u32) -> Self {
        let gain = 10f64.powf(db / 40.0);
        let (sin, cos) = (TAU * hz / f64::from(rate)).sin_cos();
        let alpha = sin / (2.0 * q);
        Self::new([1.0 + alpha * gain, -2.0 * cos, 1.0 - alpha * gain], cos, alpha / gain)
    }

    /// Butterworth's low-pass if `sign` is 1, and his high-pass if it is -1.
    fn edge(hz: f64, sign: f64, rate: u32) -> Self {
        let (sin, cos) = (TAU * hz / f64::from(rate)).sin_cos();
        let outer = (1.0 - sign * cos) / 2.0;
        Self::new([outer, 2.0 * sign * outer, outer], cos, sin * FRAC_1_SQRT_2)
    }

    fn new(b: [f64; 3], cos: f64, damping: f64) -> Self {
        let scaled = |coefficient: f64| coefficient / (1.0 + damping);
        Self { b: b.map(scaled), a: [-2.0 * cos, 1.0 - damping].map(scaled), state: [0.0; 2] }
    }

    fn step(&mut self, x: f64) -> f64 {
        let y = self.b[0] * x + self.state[0];
        self.state = [self.b[1] * x + self.state[1] - self.a[0] * y, self.b[2] * x - self.a[1] * y];
        y
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_band_loses_3_db_at_its_edges_and_12_db_an_octave_beyond() {
        let gain = |hz: f64| {
            let samples = (0..44_100).map(|at| (TAU * hz * f64::from(at) / 44_100.0).sin() as f32).collect();
            let mut tone = Sound { rate: 44_100, samples };
            limit_band(&mut tone, [100.0, 2000.0]);
            (10.0 * (tone.samples[22_050..].iter().map(|x| x * x).sum::<f32>() / 11_025.0).log10()).round()
        };
        assert_eq!([26.0, 100.0, 450.0, 2000.0, 4000.0].map(gain), [-23.0, -3.0, 0.0, -3.0, -13.0]);
    }
}
