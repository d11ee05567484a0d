//! Checks on MP4 files that symphonia would decode to the wrong length.

use anyhow::Result;
use symphonia::core::formats::{MediaInfo, Track};
use symphonia::core::units::{Duration, TimeBase};

use super::errors::{make_damage_error, make_unsupported_error};

/// Above an AAC encoder's delay and padding, which an edit list also removes.
const MAX_EDIT_SECONDS: f64 = 0.3;

/// The bytes after the top-level boxes of an MP4 file.
///
/// Fails if the file ends within a box. symphonia drops the incomplete last fragment without an error.
pub fn skip_boxes(bytes: &[u8]) -> Result<&[u8]> {
    let mut remaining = bytes;
    while let [size, box_type, ..] = remaining.as_chunks::<4>().0 {
        let size = u32::from_be_bytes(*size) as usize;
        let starts_next_file = box_type == b"ftyp" && remaining.len() < bytes.len();
        // The sizes 0 and 1 stand for the rest of the file and for a 64-bit size. Fragments have neither.
        if size < 8 || starts_next_file {
            break;
        }
        match remaining.get(size..) {
            Some(rest) => remaining = rest,
            None if matches!(box_type, b"mdat" | b"moof" | b"moov") => return Err(make_damage_error("cut off")),
            None => break,
        }
    }
    Ok(remaining)
}

/// symphonia ignores edit lists, so it would return the audio that an editor has trimmed off.
pub fn check_edit_list(movie: &MediaInfo, track: &Track) -> Result<()> {
    let movie_seconds = convert_to_seconds(movie.duration, movie.time_base);
    let track_seconds = convert_to_seconds(track.duration, track.time_base);
    // A fragmented file states a duration of 0.
    if movie_seconds > 0.0 && track_seconds > movie_seconds + MAX_EDIT_SECONDS {
        return Err(make_unsupported_error("MP4 that is trimmed by an edit list"));
    }
    Ok(())
}

fn convert_to_seconds(duration: Option<Duration>, time_base: Option<TimeBase>) -> f64 {
    let (Some(duration), Some(time_base)) = (duration, time_base) else { return 0.0 };
    duration.get() as f64 * f64::from(time_base.numer.get()) / f64::from(time_base.denom.get())
}
