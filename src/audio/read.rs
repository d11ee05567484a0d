//! Audio files to samples: all of a file, or an error that says why not.

use std::fs::{self, File};
use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use pulp::Arch;

use super::downmix::{ChannelMean, LoudestChannel};
use super::errors::{CONVERSION_ADVICE, make_damage_error};
use super::hash::hash_file;
use super::stream::{self, Block, Stream};
use super::{Sound, framing, ogg, remainder, tags};

/// How the names of readable files end, in lower case.
pub const EXTENSIONS: [&str; 13] =
    ["wav", "flac", "ogg", "oga", "mp3", "mp2", "m4a", "aac", "aif", "aiff", "aifc", "caf", "mka"];

/// A file of more bytes has its header checked before the rest is read.
const LARGE: u64 = 50_000_000;
/// Leaves room for floats stored at the scale of 32-bit integers.
const MAX_SAMPLE: f32 = 1e10;

pub struct HashedSound {
    pub sound: Sound,
    /// Identifies the samples in the feature cache and in run ids. BLAKE3, in hex.
    pub hash: String,
}

pub(super) struct DecodedFile {
    pub sound: Sound,
    pub has_cancelling_channels: bool,
}

/// Reads a file as the mean of its channels, or as its loudest channel if they cancel.
pub fn read(path: &Path) -> Result<Sound> {
    let sound = read_bytes(path).and_then(|bytes| decode(&bytes));
    sound.with_context(|| format!("cannot read {}", path.display()))
}

/// As [`read`], with a hash of the same reading of the file. Errors do not name the file.
pub fn load(path: &Path) -> Result<HashedSound> {
    let bytes = read_bytes(path)?;
    let decoded = decode_file(&bytes)?;
    let hash = hash_file(&bytes, &decoded);
    Ok(HashedSound { sound: decoded.sound, hash })
}

/// As [`read`], for a file's contents.
pub fn decode(bytes: &[u8]) -> Result<Sound> {
    Ok(decode_file(bytes)?.sound)
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    if fs::metadata(path)?.len() > LARGE {
        Stream::open(File::open(path)?)?;
    }
    Ok(fs::read(path)?)
}

fn decode_file(bytes: &[u8]) -> Result<DecodedFile> {
    ensure!(!bytes.is_empty(), "the file is empty");
    let mut mean = ChannelMean::default();
    let rate = decode_streams(bytes, |block| mean.push(block))?;
    ensure!(!mean.samples.is_empty(), "the file holds no samples");

    let has_cancelling_channels = mean.has_cancelled();
    let samples = if has_cancelling_channels {
        let mut loudest = LoudestChannel::default();
        decode_streams(bytes, |block| loudest.push(block))?;
        loudest.into_samples()
    } else {
        mean.samples
    };
    check_samples(&samples)?;
    Ok(DecodedFile { sound: Sound { rate, samples }, has_cancelling_channels })
}

/// Decodes each of the streams that are concatenated in `bytes`, and returns their sample rate.
fn decode_streams(bytes: &[u8], mut consume: impl FnMut(Block)) -> Result<u32> {
    let mut remaining = bytes;
    let mut first_rate = None;
    let mut frame_count = 0;
    loop {
        remaining = tags::strip_leading_tags(remaining);
        let tagged = framing::get_first_stream(remaining);
        let untagged = tags::strip_trailing_tags(tagged);
        remainder::check_stream(untagged)?;
        let stream = Stream::open(Cursor::new(untagged))?;
        if stream.has_late_start && !ogg::is_intact(untagged) {
            return Err(make_damage_error("damaged: an Ogg page is invalid"));
        }
        let rate = *first_rate.get_or_insert(stream.rate);
        ensure!(
            rate == stream.rate,
            "the file joins {} streams at {rate} Hz and {} Hz; {CONVERSION_ADVICE}",
            stream.format_name,
            stream.rate
        );
        let end_offset = stream.decode(|block| {
            frame_count += block.count_frames() as u64;
            consume(block);
            stream::check_length(frame_count, rate)
        })?;
        remaining = match end_offset {
            Some(offset) if stream::contains_mpeg_stream(&untagged[offset..]) => &remaining[offset..],
            _ => &remaining[tagged.len()..],
        };
        if remaining.is_empty() {
            return Ok(rate);
        }
    }
}

fn check_samples(samples: &[f32]) -> Result<()> {
    // A search stops early, and so cannot use vector instructions. Most files need none.
    let is_wild = |x: &f32| x.is_nan() | (x.abs() > MAX_SAMPLE);
    if Arch::new().dispatch(|| samples.iter().fold(false, |any, x| any | is_wild(x)))
        && let Some((index, sample)) = samples.iter().copied().find_position(is_wild)
    {
        bail!("sample {index} is {sample:e}, which is not sound");
    }
    Ok(())
}
