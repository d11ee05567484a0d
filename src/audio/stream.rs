//! One audio stream, demuxed and decoded by symphonia and checked against its stated length.

use std::io::{Cursor, Read, Seek};

use anyhow::{Context, Result, bail, ensure};
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::well_known::{
    FORMAT_ID_ADTS, FORMAT_ID_CAF, FORMAT_ID_ISOMP4, FORMAT_ID_MP2, FORMAT_ID_MP3, FORMAT_ID_OGG,
};
use symphonia::core::formats::{FormatReader, Track, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadBytes, ReadOnlySource};

use super::errors::{self, CONVERSION_ADVICE, convert_error, make_damage_error, make_unsupported_error};
use super::wave::WaveHeader;
use super::{RATES, mp4, pcm, signatures};

const MAX_MINUTES: u64 = 60;
/// Samples of one channel.
const MAX_MPEG_FRAME_LENGTH: u64 = 1152;
/// In frames. A decoder allocates this many, whatever the size of the file.
const MAX_PACKET_LENGTH: u64 = 1 << 20;
/// The core of an HE-AAC stream has half the output's sample rate.
const MAX_HE_AAC_CORE_RATE: u32 = 24_000;

/// Whole frames of interleaved samples.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub samples: &'a [f32],
    pub channel_count: usize,
    /// A capacity hint for the whole stream.
    pub expected_frame_count: usize,
}

impl Block<'_> {
    pub fn count_frames(&self) -> usize {
        self.samples.len() / self.channel_count
    }
}

/// What the container states about the length of a stream, in frames.
#[derive(Clone, Copy)]
enum Length {
    Unstated,
    /// The reader goes on past the end.
    Exact(u64),
    /// Encoder padding may follow.
    AtLeast(u64),
    /// From a Xing or VBRI tag. Another stream may follow the padding.
    MpegTag {
        frame_count: u64,
        padding: Option<u32>,
    },
}

impl Length {
    fn get_min_frame_count(self) -> u64 {
        match self {
            Self::Unstated => 0,
            Self::Exact(frame_count) | Self::AtLeast(frame_count) => frame_count,
            Self::MpegTag { frame_count, padding: Some(_) } => frame_count,
            // Encoders that state no padding may count the tag's own MPEG frame.
            Self::MpegTag { frame_count, padding: None } => frame_count.saturating_sub(MAX_MPEG_FRAME_LENGTH),
        }
    }
}

/// A stream whose header has been read and is within the limits.
pub struct Stream<'a> {
    pub format_name: &'static str,
    pub rate: u32,
    /// Whether it is an Ogg stream that starts after frame 0: it was trimmed, or its first pages were skipped as damaged.
    pub has_late_start: bool,
    reader: Box<dyn FormatReader + 'a>,
    decoder: Box<dyn AudioDecoder>,
    track_id: u32,
    length: Length,
    /// From a WAV header, where the decoder is told of one channel only.
    wave_channel_count: Option<usize>,
}

impl<'a> Stream<'a> {
    pub fn open(mut source: impl MediaSource + 'a) -> Result<Self> {
        let mut signature = Vec::new();
        source.by_ref().take(signatures::HEADER_SIZE as u64).read_to_end(&mut signature)?;
        source.rewind()?;
        signatures::check_signature(&signature)?;

        let stream = if WaveHeader::matches_signature(&signature) {
            let header = WaveHeader::read(&mut source)?;
            let reader = probe(ReadOnlySource::new(header.normalize(source)?)).map_err(convert_error)?;
            Self {
                length: Length::Exact(header.count_frames()),
                wave_channel_count: Some(header.get_channel_count()),
                ..Self::from_reader(reader)?
            }
        } else {
            Self::from_reader(open_reader(source)?)?
        };
        check_length(stream.length.get_min_frame_count(), stream.rate)?;
        Ok(stream)
    }

    fn from_reader(reader: Box<dyn FormatReader + 'a>) -> Result<Self> {
        let format_name = match reader.format_info().format {
            FORMAT_ID_ISOMP4 => "MP4",
            FORMAT_ID_MP3 => "MP3",
            _ => reader.format_info().long_name,
        };
        let track = reader.default_track(TrackType::Audio).or(reader.first_track(TrackType::Audio));
        let track =
            track.ok_or_else(|| make_unsupported_error(format_args!("{format_name} without a known audio codec")))?;
        let codec = track.codec_params.as_ref().and_then(|codec| codec.audio()).context("the codec is unknown")?;
        let stated_rate = codec.sample_rate.context("the file states no sample rate")?;
        if codec.max_frames_per_packet.is_some_and(|length| length > MAX_PACKET_LENGTH) {
            return Err(make_damage_error("damaged: its packet length is implausible"));
        }
        let decoder = symphonia::default::get_codecs().make_audio_decoder(codec, &AudioDecoderOptions::default());
        let decoder = decoder.map_err(|error| {
            let codec_name = errors::get_unsupported_codec_name(codec.codec);
            match error {
                Error::Unsupported(_) => make_unsupported_error(format_args!("{codec_name} in {format_name}")),
                error => convert_error(error),
            }
        })?;
        let rate = decoder.codec_params().sample_rate.unwrap_or(stated_rate);
        check_rate(rate)?;
        // An MP4 sample entry has 16 bits for the rate. For a higher one, writers state 0 or a fraction of it.
        let contradicts_container = rate != stated_rate && rate <= u32::from(u16::MAX);
        // Neither a sample entry nor an ADTS header tells HE-AAC from its AAC-LC core, which is all that is decoded.
        if contradicts_container || reader.format_info().format == FORMAT_ID_ADTS && rate <= MAX_HE_AAC_CORE_RATE {
            bail!("AAC at {rate} Hz in {format_name} may be HE-AAC, which is not supported; {CONVERSION_ADVICE}");
        }
        let length = get_length(reader.as_ref(), track)?;
        let has_late_start = reader.format_info().format == FORMAT_ID_OGG && get_start_frame(track) > 0;
        Ok(Self {
            format_name,
            rate,
            track_id: track.id,
            length,
            has_late_start,
            decoder,
            reader,
            wave_channel_count: None,
        })
    }

    /// Passes all the samples to `consume`. Returns the byte offset at which a tagged MPEG stream ended.
    pub fn decode(mut self, mut consume: impl FnMut(Block) -> Result<()>) -> Result<Option<usize>> {
        let codec = self.decoder.codec_params().clone();
        let mut decoded_channel_count = codec.channels.as_ref().map_or(0, |channels| channels.count());
        let mut packet_samples = Vec::new();
        // A packet of a WAV stream may end within a frame.
        let mut pending_samples = Vec::new();
        // A damaged header may state any length.
        let expected_frame_count = self.length.get_min_frame_count().min(60 * u64::from(self.rate)) as usize;
        let mut frame_count = 0;
        while let Some(packet) = self.reader.next_packet().map_err(convert_error)? {
            if packet.track_id != self.track_id {
                continue;
            }
            if !pcm::unpack(codec.codec, &packet.data, &mut packet_samples) {
                let decoded = self.decoder.decode(&packet).map_err(convert_error)?;
                decoded.copy_to_vec_interleaved(&mut packet_samples);
                decoded_channel_count = decoded.spec().channels().count();
            }
            let channel_count = self.wave_channel_count.unwrap_or(decoded_channel_count);
            ensure!(channel_count > 0, "the file has no channels");
            pending_samples.extend_from_slice(&packet_samples);

            let mut new_frame_count = (pending_samples.len() / channel_count) as u64;
            if let Length::Exact(total) = self.length {
                new_frame_count = new_frame_count.min(total - frame_count);
            }
            let sample_count = new_frame_count as usize * channel_count;
            consume(Block { samples: &pending_samples[..sample_count], channel_count, expected_frame_count })?;
            pending_samples.drain(..sample_count);
            frame_count += new_frame_count;

            match self.length {
                Length::Exact(total) if frame_count == total => break,
                Length::MpegTag { frame_count: total, padding }
                    if frame_count >= total && packet.trim_end.get() >= padding.unwrap_or(0).into() =>
                {
                    return Ok(Some(self.reader.into_inner().pos() as usize));
                }
                _ => {}
            }
        }
        let expected = self.length.get_min_frame_count();
        if frame_count < expected {
            return Err(make_damage_error(format_args!(
                "cut off, damaged or followed by other data: it gives {frame_count} of its {expected} samples"
            )));
        }
        Ok(None)
    }
}

pub fn check_length(frame_count: u64, rate: u32) -> Result<()> {
    let longest = MAX_MINUTES * 60 * u64::from(rate);
    ensure!(frame_count <= longest, "the clip is longer than {MAX_MINUTES} minutes; cut it into shorter ones");
    Ok(())
}

fn check_rate(rate: u32) -> Result<()> {
    let (lowest, highest) = RATES.into_inner();
    ensure!(RATES.contains(&rate), "the sample rate, {rate} Hz, is outside {lowest} to {highest} Hz");
    Ok(())
}

pub fn contains_mpeg_stream(bytes: &[u8]) -> bool {
    probe(Cursor::new(bytes)).is_ok_and(|reader| is_mpeg(reader.as_ref()))
}

fn is_mpeg(reader: &dyn FormatReader) -> bool {
    matches!(reader.format_info().format, FORMAT_ID_MP2 | FORMAT_ID_MP3)
}

pub fn probe<'a>(source: impl MediaSource + 'a) -> Result<Box<dyn FormatReader + 'a>, Error> {
    let stream = MediaSourceStream::new(Box::new(source), Default::default());
    symphonia::default::get_probe().probe(&Hint::new(), stream, Default::default(), Default::default())
}

fn open_reader<'a>(source: impl MediaSource + 'a) -> Result<Box<dyn FormatReader + 'a>> {
    let reader = probe(source).map_err(convert_error)?;
    if !is_mpeg(reader.as_ref()) {
        return Ok(reader);
    }
    // On a seekable source, symphonia estimates a length from the first frames and discards the audio past it.
    let mut source = reader.into_inner();
    source.rewind()?;
    probe(ReadOnlySource::new(source)).map_err(convert_error)
}

fn get_length(reader: &dyn FormatReader, track: &Track) -> Result<Length> {
    let frame_count = track.num_frames;
    Ok(match reader.format_info().format {
        FORMAT_ID_MP2 | FORMAT_ID_MP3 => {
            frame_count.map_or(Length::Unstated, |frame_count| Length::MpegTag { frame_count, padding: track.padding })
        }
        // Its frame count is an estimate.
        FORMAT_ID_ADTS => Length::Unstated,
        // ffmpeg counts a short last packet as a whole one. The reader checks the sizes of the chunks.
        FORMAT_ID_CAF => Length::Unstated,
        FORMAT_ID_OGG => {
            // The frame count is the last granule position, and a trimmed stream does not start at 0.
            let end = frame_count.ok_or_else(|| make_damage_error("damaged or cut off: its end cannot be found"))?;
            Length::AtLeast(end.saturating_sub(get_start_frame(track)))
        }
        FORMAT_ID_ISOMP4 => {
            mp4::check_edit_list(reader.media_info(), track)?;
            frame_count.map_or(Length::Unstated, Length::AtLeast)
        }
        _ => frame_count.map_or(Length::Unstated, Length::AtLeast),
    })
}

/// The position of the first decoded frame of an Ogg stream.
fn get_start_frame(track: &Track) -> u64 {
    track.start_ts.get().saturating_add(track.delay.unwrap_or(0).into()).max(0) as u64
}
