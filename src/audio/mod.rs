//! Decoding, resampling and writing sound.

mod adts;
mod convolve;
mod downmix;
mod errors;
mod framing;
mod hash;
mod mp4;
mod ogg;
mod pcm;
mod read;
mod remainder;
mod resample;
mod signatures;
mod stream;
mod tags;
mod wave;
mod write;

use std::ops::RangeInclusive;

pub use read::{EXTENSIONS, HashedSound, decode, load, read};
pub use write::{Depth, write};

/// Raise this when a file comes to give other samples or another error, so that cached check results are discarded.
pub const DECODER_REVISION: u32 = 3;

/// The sample rates that are accepted, in hertz.
pub const RATES: RangeInclusive<u32> = 1_000..=768_000;

/// One channel of sound, with full scale at 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Sound {
    pub rate: u32,
    pub samples: Vec<f32>,
}

impl Sound {
    pub fn seconds(&self) -> f64 {
        self.samples.len() as f64 / f64::from(self.rate)
    }

    pub fn peak(&self) -> f32 {
        self.samples.iter().fold(0.0, |peak, sample| sample.abs().max(peak))
    }

    /// Scales the sound to reach `peak`. Silence stays silent.
    pub fn set_peak(&mut self, peak: f32) {
        let gain = peak / self.peak();
        if gain.is_finite() {
            self.samples.iter_mut().for_each(|sample| *sample *= gain);
        }
    }
}
