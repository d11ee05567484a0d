//! Where a stream ends in a file that also holds tags or further streams.

use memchr::memmem;

use super::{ogg, tags};

/// The bytes before the next stream, in a concatenation of files. All of `bytes` if there is only one.
///
/// `bytes` starts after any leading tags. MPEG streams end where their Xing tag says, which only decoding tells.
pub fn get_first_stream(bytes: &[u8]) -> &[u8] {
    let next_offset = match bytes {
        [b'R', b'I', b'F', b'F', a, b, c, d, ..] => find_next_form(bytes, u32::from_le_bytes([*a, *b, *c, *d])),
        [b'F', b'O', b'R', b'M', a, b, c, d, ..] => find_next_form(bytes, u32::from_be_bytes([*a, *b, *c, *d])),
        [b'f', b'L', b'a', b'C', ..] => find_next_flac_stream(bytes),
        [b'O', b'g', b'g', b'S', ..] => ogg::find_next_stream(bytes),
        // The first 12 bytes of an MP4, CAF or Matroska file hold only its type and version.
        [_, _, _, _, b'f', b't', b'y', b'p', ..] | [b'c', b'a', b'f', b'f', ..] | [0x1a, 0x45, 0xdf, 0xa3, ..] => {
            find_repeated_header(bytes, 12)
        }
        _ => None,
    };
    &bytes[..next_offset.unwrap_or(bytes.len())]
}

/// For WAV and AIFF, where `form_size` counts the bytes after the first eight.
fn find_next_form(bytes: &[u8], form_size: u32) -> Option<usize> {
    let end = 8 + form_size as usize;
    [end, end + 1].into_iter().find(|&offset| bytes.get(offset..).is_some_and(|rest| rest.starts_with(&bytes[..4])))
}

fn find_next_flac_stream(bytes: &[u8]) -> Option<usize> {
    let mut marker_offsets = memmem::find_iter(bytes, b"fLaC").skip(1);
    let offset = marker_offsets.find(|&offset| starts_flac_stream(&bytes[offset..]))?;
    Some(tags::find_final_id3v2(&bytes[..offset]))
}

pub fn starts_flac_stream(bytes: &[u8]) -> bool {
    // The marker is followed by the header of a STREAMINFO block, which has 34 bytes and may be the last.
    matches!(bytes, [b'f', b'L', b'a', b'C', 0 | 0x80, 0, 0, 34, ..])
}

fn find_repeated_header(bytes: &[u8], header_size: usize) -> Option<usize> {
    memmem::find_iter(bytes, bytes.get(..header_size)?).nth(1)
}
