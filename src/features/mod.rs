//! Spectrograms, and their cache on disk.

mod analyser;
mod bins;
mod fbank;
mod filters;
mod intake;
mod kind;
mod mel;
mod pack;
mod precision;
mod store;

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Result, ensure};
use npyz::WriterBuilder;
use serde::{Deserialize, Serialize};

pub use bins::Bins;
pub use fbank::BANDS as FBANK_BANDS;
pub use intake::fingerprint;
pub use kind::{Extractor, Kind};
pub use store::{Store, uncached_bytes};

use crate::{audio, files};

/// The `[features]` table. The default is mel40, as in Kacprzak and Kowalczyk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Clips are resampled to this many hertz.
    pub rate: u32,
    /// Samples in a frame.
    pub fft: usize,
    /// Samples from one frame to the next.
    pub hop: usize,
    pub bands: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { rate: 44_100, fft: 2048, hop: 1024, bands: 40 }
    }
}

impl Settings {
    /// Where a frequency lies among the bands, whose centres are at whole numbers from 0.
    pub fn band_of(&self, hertz: f64) -> f64 {
        filters::mel(hertz) / filters::mel(f64::from(self.rate) / 2.0) * (self.bands + 1) as f64 - 1.0
    }

    /// The key at fault, if any, and why.
    pub fn validate(&self) -> Result<(), (&'static str, String)> {
        within("rate", self.rate, audio::RATES)?;
        within("fft", self.fft, 16..=65_536)?;
        within("hop", self.hop, 8..=65_536)?;
        within("bands", self.bands, 2..=512)?;
        if mel::bank(self).filters().iter().any(filters::Filter::is_empty) {
            return Err(("bands", format!("an FFT of {} leaves some bands empty; lower bands or raise fft", self.fft)));
        }
        Ok(())
    }
}

fn within<T>(key: &'static str, value: T, range: RangeInclusive<T>) -> Result<(), (&'static str, String)>
where
    T: PartialOrd + std::fmt::Display,
{
    if range.contains(&value) {
        return Ok(());
    }
    Err((key, format!("must be from {} to {}, not {value}", range.start(), range.end())))
}

/// Writes `values` as a NumPy array of `[frames, bands]`.
pub fn write_npy(path: impl AsRef<Path>, values: &[f32], bands: usize) -> Result<()> {
    ensure!(bands > 0 && values.len().is_multiple_of(bands), "{} values are not frames of {bands} bands", values.len());
    let shape = [(values.len() / bands) as u64, bands as u64];
    files::write_export(path.as_ref(), |file| {
        let mut npy = npyz::WriteOptions::new().default_dtype().shape(&shape).writer(file).begin_nd()?;
        npy.extend(values.iter().copied())?;
        npy.finish()
    })
}
