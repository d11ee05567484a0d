//! Formats that symphonia cannot read, recognised by the first bytes of a file.

use anyhow::Result;
use memchr::memmem;

use super::errors::make_unsupported_error;

/// The number of bytes that are examined. The data chunk of a CAF file often starts at 4 kB.
pub const HEADER_SIZE: usize = 8192;

struct Signature {
    offset: usize,
    magic: &'static [u8],
    format_name: &'static str,
}

/// Formats without a reader. symphonia would scan them for MPEG frames, and may find some.
const UNSUPPORTED_SIGNATURES: [Signature; 17] = [
    Signature { offset: 0, magic: b"#!AMR", format_name: "AMR" },
    Signature { offset: 0, magic: b"\x30\x26\xb2\x75", format_name: "WMA (ASF)" },
    Signature { offset: 0, magic: b".snd", format_name: "Sun AU" },
    Signature { offset: 0, magic: b"RIFX", format_name: "big-endian WAV (RIFX)" },
    Signature { offset: 0, magic: b"riff", format_name: "Wave64" },
    Signature { offset: 0, magic: b"NIST_1A", format_name: "NIST SPHERE" },
    Signature { offset: 0, magic: b"wvpk", format_name: "WavPack" },
    Signature { offset: 0, magic: b"MAC ", format_name: "Monkey's Audio" },
    Signature { offset: 0, magic: b"MPCK", format_name: "Musepack" },
    Signature { offset: 0, magic: b"TTA1", format_name: "True Audio" },
    Signature { offset: 0, magic: b"DSD ", format_name: "DSD" },
    Signature { offset: 0, magic: b"\x0b\x77", format_name: "AC-3" },
    Signature { offset: 0, magic: b"FLV\x01", format_name: "Flash Video" },
    Signature { offset: 0, magic: b"\0\0\x01\xba", format_name: "MPEG program stream" },
    Signature { offset: 0, magic: b"\x47\x40", format_name: "MPEG transport stream" },
    Signature { offset: 8, magic: b"AVI LIST", format_name: "AVI" },
    Signature { offset: 28, magic: b"Speex   ", format_name: "Speex" },
];

/// Fails if `bytes`, a file or its first [`HEADER_SIZE`] bytes, has a format that symphonia cannot read.
pub fn check_signature(bytes: &[u8]) -> Result<()> {
    let header = &bytes[..bytes.len().min(HEADER_SIZE)];
    let is_match =
        |signature: &&Signature| header.get(signature.offset..).is_some_and(|rest| rest.starts_with(signature.magic));
    let format_name = UNSUPPORTED_SIGNATURES.iter().find(is_match).map(|signature| signature.format_name);
    match format_name.or_else(|| get_unsupported_variant_name(header)) {
        Some(name) => Err(make_unsupported_error(name)),
        None => Ok(()),
    }
}

/// For valid files that symphonia's reader of their format reports as damaged, or does not recognise.
fn get_unsupported_variant_name(header: &[u8]) -> Option<&'static str> {
    match header {
        [b'c', b'a', b'f', b'f', ..] if memmem::find(header, b"data\xff\xff\xff\xff\xff\xff\xff\xff").is_some() => {
            Some("CAF that states no size, as when written to a pipe,")
        }
        [0x1a, 0x45, 0xdf, 0xa3, ..] if matches!(find_matroska_segment(header), Some([0xff, ..] | [1, 0xff, ..])) => {
            Some("Matroska that states no size, as when written to a pipe,")
        }
        [0xff, version @ (0xfc | 0xfd | 0xf4 | 0xf5), rates, mode, ..] => {
            let is_mpeg1 = version & 8 != 0;
            let is_mono = mode >> 6 == 3;
            let rejected_bitrate_indices: &[u8] = match (is_mpeg1, is_mono) {
                (true, true) => &[11, 12, 13, 14],
                (true, false) => &[1, 2, 3, 5],
                (false, true) => &[],
                (false, false) => &[4, 6, 7, 9],
            };
            let is_rejected = rejected_bitrate_indices.contains(&(rates >> 4));
            is_rejected.then_some("MP2 in mono above 192 kbit/s, or in stereo at 32, 48, 56 or 80 kbit/s,")
        }
        _ => None,
    }
}

/// The bytes after the id of a Matroska file's segment. They start with its size.
pub fn find_matroska_segment(bytes: &[u8]) -> Option<&[u8]> {
    const SEGMENT_ID: &[u8] = b"\x18\x53\x80\x67";
    let offset = memmem::find(bytes, SEGMENT_ID)?;
    Some(&bytes[offset + SEGMENT_ID.len()..])
}
