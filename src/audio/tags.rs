//! ID3 and APE tags, which taggers put before and after a file of any format.

use memchr::memmem;

const ID3V1_SIZE: usize = 128;
/// Also the size of the optional footer.
const ID3V2_HEADER_SIZE: usize = 10;
/// Also the size of the optional header.
const APE_FOOTER_SIZE: usize = 32;

/// Removes the ID3v2 tags at the start.
pub fn strip_leading_tags(mut bytes: &[u8]) -> &[u8] {
    while let Some(rest) = skip_id3v2(bytes) {
        bytes = rest;
    }
    bytes
}

/// Removes ID3v1 and APEv2 tags, which readers would take for a part of the last frame.
pub fn strip_trailing_tags(bytes: &[u8]) -> &[u8] {
    let bytes = strip_id3v1(bytes).unwrap_or(bytes);
    strip_ape(bytes).unwrap_or(bytes)
}

/// The offset of the ID3v2 tags with which `bytes` ends. The size of `bytes` if there are none.
pub fn find_final_id3v2(bytes: &[u8]) -> usize {
    let extends_to_end = |&offset: &usize| strip_leading_tags(&bytes[offset..]).is_empty();
    memmem::find_iter(bytes, b"ID3").find(extends_to_end).unwrap_or(bytes.len())
}

/// The bytes after the tag with which `bytes` starts. `None` if it starts with no complete tag.
pub fn skip_tag(bytes: &[u8]) -> Option<&[u8]> {
    match bytes {
        [b'T', b'A', b'G', ..] => bytes.get(ID3V1_SIZE..),
        [b'A', b'P', b'E', ..] => bytes.get(APE_FOOTER_SIZE + read_ape_size(bytes)?..),
        _ => skip_id3v2(bytes),
    }
}

fn skip_id3v2(bytes: &[u8]) -> Option<&[u8]> {
    let [b'I', b'D', b'3', 2..=4, _, flags, size_bytes @ ..] = bytes.first_chunk::<ID3V2_HEADER_SIZE>()? else {
        return None;
    };
    let body_size = size_bytes.iter().fold(0, |size, byte| (size << 7) | usize::from(byte & 0x7f));
    let has_footer = flags & 0x10 != 0;
    let footer_size = if has_footer { ID3V2_HEADER_SIZE } else { 0 };
    bytes.get(ID3V2_HEADER_SIZE + body_size + footer_size..)
}

fn strip_id3v1(bytes: &[u8]) -> Option<&[u8]> {
    let (audio, tag) = bytes.split_last_chunk::<ID3V1_SIZE>()?;
    // Three bytes alone would match the samples of one file in 16 million.
    let has_year = tag[93..97].iter().all(|byte| matches!(byte, 0 | b' ' | b'0'..=b'9'));
    (tag.starts_with(b"TAG") && has_year).then_some(audio)
}

fn strip_ape(bytes: &[u8]) -> Option<&[u8]> {
    let footer = bytes.last_chunk::<APE_FOOTER_SIZE>()?;
    let size_without_header = read_ape_size(footer)?;
    let has_header = footer[23] & 0x80 != 0;
    let header_size = if has_header { APE_FOOTER_SIZE } else { 0 };
    bytes.get(..bytes.len().checked_sub(size_without_header + header_size)?)
}

/// The size of a tag without its header, from the header or footer with which `bytes` starts.
fn read_ape_size(bytes: &[u8]) -> Option<usize> {
    let fields = bytes.strip_prefix(b"APETAGEX")?;
    Some(u32::from_le_bytes(*fields.get(4..)?.first_chunk()?) as usize)
}
