//! The hash that identifies a file's samples in the feature cache and in run ids.

use std::io::Cursor;

use symphonia::core::formats::TrackType;
use symphonia::core::formats::well_known::{FORMAT_ID_FLAC, FORMAT_ID_MP3, FORMAT_ID_WAVE};

use super::read::DecodedFile;
use super::{framing, stream, tags};

/// BLAKE3 of the file, in hex. It is salted if an earlier decoder revision gave other samples, whose features and
/// runs are stored under the hash without that salt.
pub fn hash_file(bytes: &[u8], decoded: &DecodedFile) -> String {
    let mut hasher = blake3::Hasher::new();
    hasher.update(bytes);
    if decoded.has_cancelling_channels || was_read_short(bytes, decoded.sound.samples.len() as u64) {
        hasher.update(b"decoder revision 2");
    }
    if has_streams_after_leading_tag(bytes) {
        hasher.update(b"decoder revision 3");
    }
    hasher.finalize().to_string()
}

/// Whether decoder revision 1, which passed the unmodified file to symphonia, returned fewer than `frame_count` frames.
fn was_read_short(bytes: &[u8], frame_count: u64) -> bool {
    let Ok(reader) = stream::probe(Cursor::new(bytes)) else { return false };
    let Some(track) = reader.default_track(TrackType::Audio) else { return false };
    match reader.format_info().format {
        // It stopped at the stated or estimated length.
        FORMAT_ID_WAVE | FORMAT_ID_MP3 => track.num_frames.is_some_and(|limit| limit < frame_count),
        // It dropped the last frame if anything followed.
        FORMAT_ID_FLAC => tags::strip_trailing_tags(framing::get_first_stream(bytes)).len() < bytes.len(),
        _ => false,
    }
}

/// Decoder revisions 1 and 2 returned only the first stream of a concatenation that starts with an ID3v2 tag.
fn has_streams_after_leading_tag(bytes: &[u8]) -> bool {
    let untagged = tags::strip_leading_tags(bytes);
    untagged.len() < bytes.len() && framing::get_first_stream(untagged).len() < untagged.len()
}
