//! Triangular filters on the HTK mel scale, not normalised.

use std::array;

use itertools::Itertools;

/// A filter sums this many bins side by side.
pub const LANES: usize = 8;

/// A filter's weights, for only the FFT bins that it covers.
pub struct Filter {
    first_bin: usize,
    /// Filled up with zeros.
    weights: Vec<[f32; LANES]>,
}

impl Filter {
    /// `power` must end in [`LANES`] spare values.
    #[inline(always)]
    pub fn apply(&self, power: &[f32]) -> f32 {
        let mut sums = [0.0; LANES];
        for (weights, power) in self.weights.iter().zip(power[self.first_bin..].as_chunks::<LANES>().0) {
            sums = array::from_fn(|lane| sums[lane] + weights[lane] * power[lane]);
        }
        // In pairs, so that no addition waits for seven others.
        let [a, b, c, d] = array::from_fn(|lane| sums[lane] + sums[lane + LANES / 2]);
        (a + c) + (b + d)
    }

    /// `gains` has one for each bin.
    pub fn amplify(&mut self, gains: &[f32]) {
        let weights = self.weights.as_flattened_mut().iter_mut();
        weights.zip(gains.iter().skip(self.first_bin)).for_each(|(weight, gain)| *weight *= gain);
    }

    pub fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }
}

/// Filters at equal steps in mel, up to half the sample rate.
pub struct Bank {
    pub rate: u32,
    pub fft: usize,
    pub bands: usize,
    pub lowest_hz: f64,
    /// From hertz to the scale on which a triangle's sides are straight: hertz in librosa, but mel in Kaldi.
    pub scale: fn(f64) -> f64,
}

impl Bank {
    pub fn filters(&self) -> Vec<Filter> {
        let (lowest, highest) = (mel(self.lowest_hz), mel(f64::from(self.rate) / 2.0));
        let step = (highest - lowest) / (self.bands + 1) as f64;
        let edges = (0..self.bands + 2).map(|edge| hertz(lowest + step * edge as f64));
        edges.array_windows().map(|corners| self.triangle(corners)).collect()
    }

    fn triangle(&self, corners @ [low_hz, _, high_hz]: [f64; 3]) -> Filter {
        let bin_hz = f64::from(self.rate) / self.fft as f64;
        let bins = (low_hz / bin_hz) as usize + 1..(high_hz / bin_hz).ceil() as usize;
        let [low, centre, high] = corners.map(self.scale);
        let places = bins.clone().map(|bin| (self.scale)(bin as f64 * bin_hz));
        let weights = places.map(|x| ((x - low) / (centre - low)).min((high - x) / (high - centre)));
        let weights =
            weights.map(|weight| weight as f32).pad_using(bins.len().next_multiple_of(LANES), |_| 0.0).collect_vec();
        Filter { first_bin: bins.start, weights: weights.as_chunks().0.into() }
    }
}

pub fn mel(hz: f64) -> f64 {
    1127.0 * (hz / 700.0).ln_1p()
}

fn hertz(mel: f64) -> f64 {
    700.0 * (mel / 1127.0).exp_m1()
}
