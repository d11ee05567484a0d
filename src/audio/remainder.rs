//! Refuses a stream that is followed by audio which symphonia would ignore, or decode as a part of that stream.

use std::io::Cursor;

use anyhow::{Result, ensure};
use itertools::Itertools;
use memchr::memmem;

use super::errors::{make_damage_error, make_unsupported_error};
use super::wave::{COMMON_CHUNK_IDS, WaveHeader};
use super::{adts, framing, mp4, ogg, signatures, tags};

/// This many bytes after a WAV or AIFF stream that form no chunk may be samples which the header omits.
const MAX_REMAINDER_SIZE: usize = 1024;
/// In the second byte of an MPEG frame. Both bits are set for layer I.
const LAYER_MASK: u8 = 6;
/// What a container's header is searched by.
const CONTAINER_MAGICS: [&[u8]; 8] =
    [b"RIFF", b"RF64", b"FORM", b"fLaC", b"OggS", b"ftyp", b"caff", b"\x1a\x45\xdf\xa3"];
const CONCATENATION_ERROR: &str = "the file is a concatenation of audio files that cannot be read as one; \
    use the original files, or join them with `ffmpeg -i FIRST -i SECOND -filter_complex concat=v=0:a=1 OUTPUT.wav`";

/// `bytes` is one stream by [`framing::get_first_stream`], without its tags.
pub fn check_stream(bytes: &[u8]) -> Result<()> {
    // An unsupported format may embed the header of a supported one, as WavPack does.
    signatures::check_signature(bytes)?;
    match bytes {
        _ if WaveHeader::matches_signature(bytes) => check_wave(bytes),
        [b'F', b'O', b'R', b'M', a, b, c, d, ..] => check_aiff(bytes, u32::from_be_bytes([*a, *b, *c, *d])),
        [b'O', b'g', b'g', b'S', ..] => check_remainder(ogg::skip_pages(bytes)),
        [_, _, _, _, b'f', b't', b'y', b'p', ..] => check_remainder(mp4::skip_boxes(bytes)?),
        [0x1a, 0x45, 0xdf, 0xa3, ..] => check_remainder(skip_matroska_segment(bytes).unwrap_or_default()),
        // Only decoding tells where these end.
        [b'f', b'L', b'a', b'C', rest @ ..] | [b'c', b'a', b'f', b'f', rest @ ..] => check_no_container(rest),
        _ => check_frames(bytes),
    }
}

fn check_wave(bytes: &[u8]) -> Result<()> {
    let header = WaveHeader::read(&mut Cursor::new(bytes))?;
    let from_data = &bytes[header.data_range.start as usize..];
    let after_data = &bytes[header.data_range.end as usize..];
    if !header.has_stated_size {
        return check_no_container(from_data);
    }
    let remainder = skip_metadata(after_data, u32::from_le_bytes);
    check_remainder(remainder)?;
    ensure!(
        remainder.len() < MAX_REMAINDER_SIZE,
        "the WAV header states {} bytes of samples, but {} follow; \
         to keep them all, convert it with `ffmpeg -ignore_length 1 -i INPUT OUTPUT.wav`",
        from_data.len() - after_data.len(),
        from_data.len()
    );
    Ok(())
}

/// `form_size` counts the bytes after the first eight.
fn check_aiff(bytes: &[u8], form_size: u32) -> Result<()> {
    // ffmpeg cannot convert such a file either.
    ensure!(form_size > 0, "the AIFF header states no size; write the audio again, to a file instead of a pipe");
    let after_form = bytes.get(8 + form_size as usize..).unwrap_or_default();
    let remainder = skip_metadata(after_form, u32::from_be_bytes);
    check_remainder(remainder)?;
    if remainder.len() >= MAX_REMAINDER_SIZE {
        return Err(make_damage_error(format_args!("damaged: its AIFF header omits {} bytes", remainder.len())));
    }
    Ok(())
}

/// For bytes that start with no container's header: MPEG or ADTS frames, or data that symphonia skips.
fn check_frames(bytes: &[u8]) -> Result<()> {
    // After data that it skips, symphonia reads the first container.
    let max_container_count = if starts_frame(bytes) { 0 } else { 1 };
    ensure!(count_containers(bytes) <= max_container_count, CONCATENATION_ERROR);
    let adts_frames = adts::find_frames(bytes);
    let Some(last_frame) = adts_frames.last() else { return Ok(()) };
    // The layer bits of an ADTS header are 0.
    let starts_as_mpeg = starts_frame(bytes) && skip_zeros(bytes)[1] & LAYER_MASK != 0;
    ensure!(!starts_as_mpeg, CONCATENATION_ERROR);
    if !adts_frames.iter().map(|frame| frame.rate_index).all_equal() {
        return Err(make_unsupported_error("AAC whose sample rate changes"));
    }
    check_remainder(bytes.get(last_frame.end_offset..).unwrap_or_default())
}

/// Fails if `remainder`, the bytes after the end of a stream, holds another stream.
fn check_remainder(mut remainder: &[u8]) -> Result<()> {
    while let Some(rest) = tags::skip_tag(remainder) {
        remainder = rest;
    }
    ensure!(!starts_frame(remainder), CONCATENATION_ERROR);
    check_no_container(remainder)
}

fn check_no_container(bytes: &[u8]) -> Result<()> {
    ensure!(count_containers(bytes) == 0, CONCATENATION_ERROR);
    Ok(())
}

fn count_containers(bytes: &[u8]) -> usize {
    let offsets = CONTAINER_MAGICS.into_iter().flat_map(|magic| memmem::find_iter(bytes, magic));
    offsets.filter(|&offset| starts_container(&bytes[offset..])).count()
}

/// Compares enough bytes after one of [`CONTAINER_MAGICS`] to exclude samples and cover art.
fn starts_container(bytes: &[u8]) -> bool {
    match bytes {
        [b'F', b'O', b'R', b'M', _, _, _, _, b'A', b'I', b'F', ..] => true,
        [b'O', b'g', b'g', b'S', 0, 2, 0, 0, ..] => true,
        [b'f', b't', b'y', b'p', brand @ ..] => {
            [b"M4A", b"iso", b"mp4", b"qt ", b"3gp", b"das"].iter().any(|prefix| brand.starts_with(*prefix))
        }
        [b'c', b'a', b'f', b'f', 0, 1, 0, 0, ..] => true,
        // The header's size takes one byte or eight, and its first element is the EBML version.
        [0x1a, 0x45, 0xdf, 0xa3, _, 0x42, 0x86, ..] | [0x1a, 0x45, 0xdf, 0xa3, 1, 0, 0, 0, ..] => true,
        _ => WaveHeader::matches_signature(bytes) || framing::starts_flac_stream(bytes),
    }
}

/// Whether an ADTS, MP2 or MP3 frame follows any zeros. Layer I is excluded, since its sync word matches quiet PCM.
fn starts_frame(bytes: &[u8]) -> bool {
    let Some([0xff, second, ..]) = skip_zeros(bytes).first_chunk::<{ adts::HEADER_SIZE }>() else { return false };
    second & 0xe0 == 0xe0 && second & LAYER_MASK != LAYER_MASK
}

fn skip_zeros(bytes: &[u8]) -> &[u8] {
    let zero_count = bytes.iter().take_while(|&&byte| byte == 0).count();
    &bytes[zero_count..]
}

/// Skips chunks, tags and the padding around them. Zeros before anything else are not padding, and are returned.
fn skip_metadata(mut bytes: &[u8], parse_size: fn([u8; 4]) -> u32) -> &[u8] {
    let skip_item = |bytes| tags::skip_tag(bytes).or_else(|| skip_chunk(bytes, parse_size));
    loop {
        let unpadded = skip_zeros(bytes);
        let Some(after_pad_byte) = unpadded.get(1..) else { return &[] };
        // Some writers leave a pad byte other than zero.
        match skip_item(unpadded).or_else(|| skip_item(after_pad_byte)) {
            Some(rest) => bytes = rest,
            None => return bytes,
        }
    }
}

/// The bytes after the chunk with which `bytes` starts. `None` if that is no chunk, or one that holds audio.
fn skip_chunk(bytes: &[u8], parse_size: fn([u8; 4]) -> u32) -> Option<&[u8]> {
    let [id, size, ..] = bytes.as_chunks::<4>().0 else { return None };
    let is_valid_id = id.iter().all(|byte| byte.is_ascii_alphanumeric() || b" _-".contains(byte));
    if !is_valid_id || id == b"data" || starts_container(bytes) {
        return None;
    }
    let rest = bytes.get(8 + parse_size(*size) as usize..);
    // Metadata that is cut off loses no samples.
    rest.or_else(|| COMMON_CHUNK_IDS.contains(&id.as_slice()).then_some(&[][..]))
}

/// `None` if the segment is missing or cut off.
fn skip_matroska_segment(bytes: &[u8]) -> Option<&[u8]> {
    let from_size = signatures::find_matroska_segment(bytes)?;
    // The first set bit marks the width of the size, and is not a part of it.
    let marker_index = from_size.first()?.leading_zeros() as usize;
    let (size_bytes, body) = from_size.split_at_checked(marker_index + 1)?;
    let marked_size = size_bytes.iter().fold(0, |size, &byte| (size << 8) | usize::from(byte));
    body.get(marked_size ^ (1 << (7 * size_bytes.len()))..)
}
