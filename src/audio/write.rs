//! Samples to WAV files.

use std::fs::File;
use std::io::{Cursor, Write};
use std::path::Path;

use anyhow::{Context, Result};
use hound::{SampleFormat, WavSpec, WavWriter};

use super::Sound;
use crate::files;

/// How a sample is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Depth {
    /// Rounded, and clipped at full scale.
    Int16,
    /// Exactly.
    Float32,
}

/// Writes a mono WAV file, and the folders above it.
pub fn write(path: &Path, sound: &Sound, depth: Depth) -> Result<()> {
    let describe_failure = || format!("cannot write {}", path.display());
    let bytes = encode(sound, depth).with_context(describe_failure)?;
    path.parent().map_or(Ok(()), files::create_directories).with_context(describe_failure)?;
    let mut file = files::open_for_writing(path, File::options().create(true).write(true).truncate(true))?;
    file.write_all(&bytes).with_context(describe_failure)
}

fn encode(sound: &Sound, depth: Depth) -> hound::Result<Vec<u8>> {
    let (bits_per_sample, sample_format) = match depth {
        Depth::Int16 => (16, SampleFormat::Int),
        Depth::Float32 => (32, SampleFormat::Float),
    };
    let spec = WavSpec { channels: 1, sample_rate: sound.rate, bits_per_sample, sample_format };
    let mut bytes = Cursor::new(Vec::new());
    let mut wav = WavWriter::new(&mut bytes, spec)?;
    match depth {
        Depth::Int16 => {
            let mut block = wav.get_i16_writer(sound.samples.len() as u32);
            sound.samples.iter().for_each(|sample| block.write_sample((sample * 32768.0).round() as i16));
            block.flush()?;
        }
        Depth::Float32 => sound.samples.iter().try_for_each(|&sample| wav.write_sample(sample))?,
    }
    wav.finalize()?;
    Ok(bytes.into_inner())
}
