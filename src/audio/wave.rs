//! Normalizes the header of a WAV file. symphonia rejects the small errors that many writers make, and many channels.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;

use anyhow::{Result, ensure};

use super::errors::{make_damage_error, make_unsupported_error};

const TAG_PCM: u16 = 1;
const TAG_MS_ADPCM: u16 = 2;
const TAG_FLOAT: u16 = 3;
const TAG_A_LAW: u16 = 6;
const TAG_MU_LAW: u16 = 7;
const TAG_IMA_ADPCM: u16 = 0x11;
const TAG_EXTENSIBLE: u16 = 0xfffe;

/// The data sizes, about 2 and 4 GiB, that sox, arecord, GStreamer and ffmpeg state when they write to a pipe.
const PLACEHOLDER_SIZES: [Range<u64>; 2] = [0x7fff_0000..0x8000_1000, 0xffff_0000..0x1_0000_0000];
pub const COMMON_CHUNK_IDS: [&[u8]; 8] = [b"fmt ", b"data", b"fact", b"LIST", b"JUNK", b"bext", b"iXML", b"id3 "];
const MAX_FORMAT_SIZE: u64 = 1024;

pub struct WaveHeader {
    format: Format,
    /// In bytes from the start of the file.
    pub data_range: Range<u64>,
    /// If not, the samples are taken to extend to the end of the file.
    pub has_stated_size: bool,
}

impl WaveHeader {
    pub fn matches_signature(header: &[u8]) -> bool {
        let is_riff = [b"RIFF", b"RF64", b"BW64"].iter().any(|id| header.starts_with(*id));
        is_riff && header.get(8..12) == Some(b"WAVE")
    }

    pub fn read(source: &mut (impl Read + Seek)) -> Result<Self> {
        let mut offset = 12;
        let mut format = None;
        let mut rf64_data_size = None;
        loop {
            let Some(chunk) = read_chunk_header(source, offset)? else {
                return Err(make_damage_error("cut off or damaged: it has no data chunk"));
            };
            let body_offset = offset + 8;
            match &chunk.id {
                b"fmt " => format = Some(read_at(source, body_offset, chunk.size.min(MAX_FORMAT_SIZE))?),
                b"ds64" => rf64_data_size = read_at(source, body_offset + 8, 8)?.try_into().ok(),
                b"data" => {
                    let stated_size = rf64_data_size.map_or(chunk.size, u64::from_le_bytes);
                    let data_size = resolve_data_size(source, body_offset, stated_size)?;
                    let format = Format::parse(format.unwrap_or_default())?;
                    let data_range = body_offset..body_offset + data_size;
                    return Ok(Self { format, data_range, has_stated_size: data_size == stated_size });
                }
                _ => {}
            }
            offset = body_offset + chunk.size;
            // A chunk of odd size is followed by a pad byte, which some writers omit.
            if chunk.size % 2 == 1 && !starts_common_chunk(source, offset)? {
                offset += 1;
            }
        }
    }

    pub fn get_channel_count(&self) -> usize {
        self.format.channel_count.into()
    }

    pub fn count_frames(&self) -> u64 {
        self.format.count_frames(self.data_range.end - self.data_range.start)
    }

    /// A WAV stream of unstated length. Its data is followed by zeros, which complete a short last ADPCM block.
    ///
    /// PCM is declared as mono, so the decoder yields interleaved samples for any channel count.
    pub fn normalize<S: Read + Seek>(&self, mut source: S) -> io::Result<impl Read + use<S>> {
        let format = self.format.serialize();
        let format_size = (format.len() as u32).to_le_bytes();
        let unstated_size = u32::MAX.to_le_bytes();
        let header = [&b"RIFF"[..], &unstated_size, b"WAVEfmt ", &format_size, &format, b"data", &unstated_size];
        source.seek(SeekFrom::Start(self.data_range.start))?;
        let data = source.take(self.data_range.end - self.data_range.start);
        Ok(Cursor::new(header.concat()).chain(data).chain(io::repeat(0)))
    }
}

/// The `fmt ` chunk.
struct Format {
    bytes: Vec<u8>,
    /// For an extensible header, that of its subformat.
    tag: u16,
    channel_count: u16,
    block_size: u16,
    /// In bytes. Samples of 12 or 20 bits are left-aligned in 2 or 3.
    sample_size: u16,
}

impl Format {
    fn parse(bytes: Vec<u8>) -> Result<Self> {
        let read_field = |offset: usize| match bytes.get(offset..offset + 2) {
            Some(&[low, high]) => Ok(u16::from_le_bytes([low, high])),
            _ => Err(make_damage_error("damaged: its fmt chunk is missing or incomplete")),
        };
        let tag = match read_field(0)? {
            TAG_EXTENSIBLE => read_field(24)?,
            tag => tag,
        };
        let channel_count = read_field(2)?;
        let block_size = read_field(12)?;
        let sample_size = read_field(14)?.div_ceil(8);
        let format = Self { bytes, tag, channel_count, block_size, sample_size };
        format.validate()?;
        Ok(format)
    }

    fn validate(&self) -> Result<()> {
        let codec_name = match self.tag {
            TAG_PCM | TAG_FLOAT | TAG_A_LAW | TAG_MU_LAW | TAG_MS_ADPCM | TAG_IMA_ADPCM => None,
            0x31 => Some("GSM 6.10".into()),
            0x50 => Some("MP2".into()),
            0x55 => Some("MP3".into()),
            tag => Some(format!("format tag {tag:#06x}")),
        };
        if let Some(codec_name) = codec_name {
            return Err(make_unsupported_error(format_args!("{codec_name} in WAV")));
        }
        ensure!(self.channel_count > 0, "the file has no channels");
        if self.sample_size == 0 || self.is_adpcm() && self.block_size == 0 {
            return Err(make_damage_error("damaged: its sample or block size is 0"));
        }
        // As arecord saves them. The header does not state on which side the padding is.
        if self.sample_size == 3 && u32::from(self.block_size) == 4 * u32::from(self.channel_count) {
            return Err(make_unsupported_error("WAV with a byte of padding in each 24-bit sample"));
        }
        Ok(())
    }

    fn is_adpcm(&self) -> bool {
        matches!(self.tag, TAG_MS_ADPCM | TAG_IMA_ADPCM)
    }

    fn count_frames(&self, data_size: u64) -> u64 {
        let channel_count = u64::from(self.channel_count);
        if !self.is_adpcm() {
            return data_size / (u64::from(self.sample_size) * channel_count);
        }
        // Each channel of a block has a preamble that holds the first samples, and then 4 bits a sample.
        let count_block_frames = |size: u64| match self.tag {
            TAG_MS_ADPCM => size.checked_sub(7 * channel_count).map_or(0, |size| 2 + 2 * size / channel_count),
            _ => size.checked_sub(4 * channel_count).map_or(0, |size| 1 + 2 * size / channel_count),
        };
        let block_size = u64::from(self.block_size);
        data_size / block_size * count_block_frames(block_size) + count_block_frames(data_size % block_size)
    }

    fn serialize(&self) -> Vec<u8> {
        if self.is_adpcm() {
            return self.bytes.clone();
        }
        let channel_count = 1_u16.to_le_bytes();
        let sample_and_byte_rates = &self.bytes[4..12];
        let block_size = self.sample_size.to_le_bytes();
        let bit_count = self.sample_size.saturating_mul(8).to_le_bytes();
        let extension_size = [0; 2];
        [&self.tag.to_le_bytes(), &channel_count, sample_and_byte_rates, &block_size, &bit_count, &extension_size]
            .concat()
    }
}

struct ChunkHeader {
    id: [u8; 4],
    size: u64,
}

fn read_chunk_header(source: &mut (impl Read + Seek), offset: u64) -> io::Result<Option<ChunkHeader>> {
    let bytes = read_at(source, offset, 8)?;
    let [id, size] = bytes.as_chunks().0 else { return Ok(None) };
    Ok(Some(ChunkHeader { id: *id, size: u32::from_le_bytes(*size).into() }))
}

fn starts_common_chunk(source: &mut (impl Read + Seek), offset: u64) -> io::Result<bool> {
    Ok(COMMON_CHUNK_IDS.contains(&read_at(source, offset, 4)?.as_slice()))
}

/// The number of bytes of samples at `data_offset`. Fails if the file is truncated.
fn resolve_data_size(source: &mut (impl Read + Seek), data_offset: u64, stated_size: u64) -> Result<u64> {
    let file_size = source.seek(SeekFrom::End(0))?;
    let available_size = file_size - data_offset;
    if stated_size > available_size {
        let is_placeholder = PLACEHOLDER_SIZES.iter().any(|sizes| sizes.contains(&stated_size));
        // Some writers include the header in the data size. A truncated file also falls short of its RIFF size.
        let has_riff_size = read_chunk_header(source, 0)?.is_some_and(|riff| riff.size + 8 == file_size);
        let includes_header = stated_size == file_size || has_riff_size && stated_size < file_size;
        if !is_placeholder && !includes_header {
            return Err(make_damage_error(format_args!(
                "cut off: it holds {available_size} of its {stated_size} bytes of samples"
            )));
        }
        return Ok(available_size);
    }
    // A recorder that was interrupted never wrote the size.
    if stated_size == 0 && !starts_common_chunk(source, data_offset)? {
        return Ok(available_size);
    }
    Ok(stated_size)
}

/// Returns fewer than `size` bytes at the end of the file.
fn read_at(source: &mut (impl Read + Seek), offset: u64, size: u64) -> io::Result<Vec<u8>> {
    source.seek(SeekFrom::Start(offset))?;
    let mut bytes = Vec::new();
    source.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}
