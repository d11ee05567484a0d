//! Errors that name a file's format or defect, and the remedy.

use std::fmt::Display;
use std::io::ErrorKind;

use anyhow::anyhow;
use symphonia::core::codecs::audio::{AudioCodecId, well_known};
use symphonia::core::errors::Error;

pub const CONVERSION_ADVICE: &str = "convert it with `ffmpeg -i INPUT OUTPUT.wav`";

/// For a codec whose decoder is missing or has rejected the track's parameters.
pub fn get_unsupported_codec_name(codec: AudioCodecId) -> &'static str {
    match codec {
        well_known::CODEC_ID_OPUS => "Opus",
        well_known::CODEC_ID_AAC => "AAC other than mono or stereo AAC-LC",
        well_known::CODEC_ID_AC3 | well_known::CODEC_ID_EAC3 => "AC-3",
        well_known::CODEC_ID_DCA => "DTS",
        well_known::CODEC_ID_MP1 => "MPEG layer I",
        _ => "this codec",
    }
}

pub fn make_unsupported_error(format_name: impl Display) -> anyhow::Error {
    anyhow!("{format_name} is not supported; {CONVERSION_ADVICE}")
}

/// `defect` completes the sentence "the file is".
pub fn make_damage_error(defect: impl Display) -> anyhow::Error {
    anyhow!("the file is {defect}; restore it, or to keep what remains, {CONVERSION_ADVICE}")
}

pub fn convert_error(error: Error) -> anyhow::Error {
    match error {
        Error::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => make_damage_error("cut off"),
        Error::DecodeError(reason) if reason.contains("signal spec") => {
            make_unsupported_error("MP3 whose channel count or sample rate changes")
        }
        Error::Unsupported(reason) => anyhow!(
            "not WAV, FLAC, Ogg, MP3, AAC, MP4, AIFF, CAF or Matroska in a supported form ({reason}); \
             if it is audio, {CONVERSION_ADVICE}"
        ),
        error => make_damage_error(format_args!("damaged or cut off ({error})")),
    }
}
