//! The frame headers of ADTS streams. symphonia takes the sample rate from the first, and ignores that of the others.

use std::iter;

use memchr::memchr;

/// This many adjacent headers do not occur by chance in other data.
const MIN_RUN_LENGTH: usize = 3;
pub const HEADER_SIZE: usize = 7;

pub struct Frame {
    pub rate_index: u8,
    /// The offset of the first byte after the frame. It exceeds the stream's size if the frame is cut off.
    pub end_offset: usize,
}

/// The ADTS frames in `bytes`, without tags and other data between them.
pub fn find_frames(bytes: &[u8]) -> Vec<Frame> {
    let mut frames = Vec::new();
    let mut offset = 0;
    while let Some(distance) = bytes.get(offset..).and_then(|rest| memchr(0xff, rest)) {
        offset += distance;
        let first_frame = parse_frame(bytes, offset);
        let run: Vec<_> = iter::successors(first_frame, |frame| parse_frame(bytes, frame.end_offset)).collect();
        if run.len() < MIN_RUN_LENGTH {
            offset += 1;
            continue;
        }
        offset = run[run.len() - 1].end_offset;
        frames.extend(run);
    }
    frames
}

fn parse_frame(bytes: &[u8], offset: usize) -> Option<Frame> {
    let header: &[u8; HEADER_SIZE] = bytes.get(offset..)?.first_chunk()?;
    let has_sync_word = header[0] == 0xff && header[1] & 0xf6 == 0xf0;
    let rate_index = (header[2] >> 2) & 0xf;
    let size = (u32::from_be_bytes([0, header[3], header[4], header[5]]) as usize >> 5) & 0x1fff;
    (has_sync_word && size >= HEADER_SIZE).then_some(Frame { rate_index, end_offset: offset + size })
}
