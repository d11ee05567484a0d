//! The page structure of Ogg files, about which symphonia reports nothing.

use std::iter;

use symphonia::core::checksum::Crc32;
use symphonia::core::io::Monitor;

const HEADER_SIZE: usize = 27;
const FLAGS_OFFSET: usize = 5;
const CHECKSUM_OFFSET: usize = 22;
const FIRST_PAGE_FLAG: u8 = 2;

/// The offset of the second stream of a chained file.
pub fn find_next_stream(bytes: &[u8]) -> Option<usize> {
    let mut offset = 0;
    // Multiplexed streams have their first pages next to each other.
    let mut is_past_first_pages = false;
    for page in split_pages(bytes) {
        let is_first_page = page[FLAGS_OFFSET] & FIRST_PAGE_FLAG != 0;
        if is_first_page && is_past_first_pages {
            return Some(offset);
        }
        is_past_first_pages |= !is_first_page;
        offset += page.len();
    }
    None
}

/// Whether `bytes` consists of pages with valid checksums. symphonia skips any other page without an error.
pub fn is_intact(bytes: &[u8]) -> bool {
    split_pages(bytes).take_while(|page| has_valid_checksum(page)).map(<[u8]>::len).sum::<usize>() == bytes.len()
}

/// The bytes after the last of the adjacent complete pages.
pub fn skip_pages(bytes: &[u8]) -> &[u8] {
    let total_size: usize = split_pages(bytes).map(<[u8]>::len).sum();
    &bytes[total_size..]
}

/// Stops at the first position where no complete page starts.
fn split_pages(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    iter::from_fn(move || {
        let header = bytes.first_chunk::<HEADER_SIZE>().filter(|header| header.starts_with(b"OggS"))?;
        let body_offset = HEADER_SIZE + usize::from(header[HEADER_SIZE - 1]);
        let body_size: usize = bytes.get(HEADER_SIZE..body_offset)?.iter().copied().map(usize::from).sum();
        bytes.split_off(..body_offset + body_size)
    })
}

fn has_valid_checksum(page: &[u8]) -> bool {
    let mut checksum = Crc32::new(0);
    checksum.process_buf_bytes(&page[..CHECKSUM_OFFSET]);
    checksum.process_buf_bytes(&[0; 4]);
    checksum.process_buf_bytes(&page[CHECKSUM_OFFSET + 4..]);
    page[CHECKSUM_OFFSET..].starts_with(&checksum.crc().to_le_bytes())
}
