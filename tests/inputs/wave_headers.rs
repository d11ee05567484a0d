//! WAV headers as real writers leave them: slightly wrong, unfinished, or with many channels.

use sceneshift::audio;

use super::audio_formats::{decode_error, is_hash_salted, make_id3v2_tag};
use super::*;

const PCM: u16 = 1;
const FRAME_COUNT: usize = 3000;

pub fn make_samples(sample_count: usize) -> Vec<i16> {
    (0..sample_count).map(|index| (12_000.0 * (0.37 * index as f32).sin()) as i16).collect()
}

pub fn scale_samples(samples: &[i16]) -> Vec<f32> {
    samples.iter().map(|&sample| f32::from(sample) / 32_768.0).collect()
}

fn encode_samples(samples: &[i16]) -> Vec<u8> {
    samples.iter().flat_map(|sample| sample.to_le_bytes()).collect()
}

/// Without a pad byte.
fn make_chunk(id: &[u8], body: &[u8]) -> Vec<u8> {
    [id, &(body.len() as u32).to_le_bytes(), body].concat()
}

/// The body of a `fmt ` chunk at 8 kHz.
fn make_format(tag: u16, channel_count: u16, block_size: u16, bit_count: u16) -> Vec<u8> {
    let fields = [tag, channel_count, 8000, 0, 0, 0, block_size, bit_count];
    fields.iter().flat_map(|field| field.to_le_bytes()).collect()
}

fn make_riff(chunks: &[Vec<u8>]) -> Vec<u8> {
    make_chunk(b"RIFF", &[b"WAVE", chunks.concat().as_slice()].concat())
}

/// A 16-bit file with a 44-byte header.
pub fn make_wave(channel_count: u16, interleaved: &[i16]) -> Vec<u8> {
    let format = make_format(PCM, channel_count, 2 * channel_count, 16);
    make_riff(&[make_chunk(b"fmt ", &format), make_chunk(b"data", &encode_samples(interleaved))])
}

pub fn set_sizes(mut wave: Vec<u8>, riff_size: u32, data_size: u32) -> Vec<u8> {
    wave[4..8].copy_from_slice(&riff_size.to_le_bytes());
    wave[40..44].copy_from_slice(&data_size.to_le_bytes());
    wave
}

#[test]
fn sizes_that_are_slightly_wrong_or_unwritten_give_all_the_samples() {
    let samples = make_samples(FRAME_COUNT);
    let cases = [
        ("RIFF size 8 short", 6028, 6000),
        ("RIFF size 8 over", 6044, 6000),
        ("RIFF size 0", 0, 6000),
        ("data size 44 over", 6080, 6044),
        ("data size equal to the RIFF size", 6036, 6036),
        ("sizes of an empty file", 36, 0),
        ("both sizes 0", 0, 0),
        ("GStreamer's placeholder", 0x7fff_0024, 0x7fff_0000),
    ];
    for (name, riff_size, data_size) in cases {
        let sound = audio::decode(&set_sizes(make_wave(1, &samples), riff_size, data_size));
        assert_eq!(sound.unwrap().samples, scale_samples(&samples), "{name}");
    }
}

#[test]
fn a_data_size_that_omits_samples_is_refused() {
    let wave = set_sizes(make_wave(1, &make_samples(FRAME_COUNT)), 2084, 2048);
    let error = decode_error(&wave);
    assert!(error.contains("states 2048 bytes of samples, but 6000 follow") && error.contains("-ignore_length"));
}

#[test]
fn samples_after_silence_or_a_chunk_are_not_taken_for_metadata() {
    let wave = make_wave(1, &make_samples(FRAME_COUNT));
    let samples = encode_samples(&make_samples(FRAME_COUNT));
    let cases = [
        ("silence", [&[0; 5000][..], &samples].concat()),
        ("silence and few samples", [&[0; 5000][..], &samples[..20]].concat()),
        ("samples that resemble a chunk id", [&b"abcd"[..], &samples].concat()),
        ("chunk", [make_chunk(b"LIST", b"INFO"), samples.clone()].concat()),
        ("second data chunk", make_chunk(b"data", &samples)),
    ];
    for (name, appended) in cases {
        let error = decode_error(&[&wave[..], &appended].concat());
        let expected = format!("states 6000 bytes of samples, but {} follow", 6000 + appended.len());
        assert!(error.contains(&expected), "{name}: {error}");
    }
}

#[test]
fn unusual_chunks_change_no_sample() {
    let samples = make_samples(FRAME_COUNT);
    let format_body = make_format(PCM, 1, 2, 16);
    let format = || make_chunk(b"fmt ", &format_body);
    let data = || make_chunk(b"data", &encode_samples(&samples));
    let unpadded_info = [b"INFO".to_vec(), make_chunk(b"INAM", b"park\0"), make_chunk(b"ISFT", b"rec1\0")].concat();
    let cases = [
        ("20-byte format", vec![make_chunk(b"fmt ", &[&format_body[..], &[2, 0, 0, 0]].concat()), data()]),
        ("12 bits in 16", vec![make_chunk(b"fmt ", &make_format(PCM, 1, 2, 12)), data()]),
        ("unpadded INFO", vec![format(), make_chunk(b"LIST", &unpadded_info), data()]),
        ("unpadded odd chunk", vec![format(), make_chunk(b"iXML", b"<a/>\n"), data()]),
        ("padded odd chunk", vec![make_chunk(b"iXML", b"<a/>\n"), vec![0], format(), data()]),
        ("8-byte fact", vec![format(), make_chunk(b"fact", &[0; 8]), data()]),
        ("large trailing chunk", vec![format(), data(), make_chunk(b"_PMX", &[0xff; 5000])]),
        ("nonzero pad byte", vec![format(), data(), make_chunk(b"iXML", b"<a/>\n"), vec![1], make_id3v2_tag()]),
        ("embedded WAV", vec![format(), data(), make_chunk(b"id3 ", &make_wave(1, &samples))]),
        ("cut-off trailing chunk", vec![format(), data(), make_chunk(b"LIST", &[1; 5000])[..3000].to_vec()]),
        ("trailing zeros", vec![format(), data(), vec![0; 5000]]),
    ];
    for (name, chunks) in cases {
        assert_eq!(audio::decode(&make_riff(&chunks)).unwrap().samples, scale_samples(&samples), "{name}");
    }
    let empty = make_riff(&[format(), make_chunk(b"data", &[]), make_chunk(b"LIST", &unpadded_info)]);
    assert_eq!(decode_error(&empty), "the file holds no samples");
}

#[test]
fn rf64_takes_its_data_size_from_the_ds64_chunk() {
    let samples = make_samples(FRAME_COUNT);
    let sizes = [0, 2 * FRAME_COUNT as u64, FRAME_COUNT as u64].map(u64::to_le_bytes).concat();
    let data = [b"data\xff\xff\xff\xff".to_vec(), encode_samples(&samples)].concat();
    let format = make_chunk(b"fmt ", &make_format(PCM, 1, 2, 16));
    let mut wave = make_riff(&[make_chunk(b"ds64", &sizes), format, data, make_chunk(b"LIST", b"INFO")]);
    wave[..8].copy_from_slice(b"RF64\xff\xff\xff\xff");
    assert_eq!(audio::decode(&wave).unwrap().samples, scale_samples(&samples));
    assert!(decode_error(&wave[..4000]).contains("cut off"));
}

#[test]
fn any_number_of_channels_gives_their_mean() {
    for channel_count in [3, 19, 25, 27, 64, 1500] {
        // Only the last channel has a signal, so a frame boundary that slips changes the mean.
        let signal = make_samples(200);
        let frames = signal.iter().map(|&sample| [vec![0; channel_count - 1], vec![sample]].concat());
        let interleaved = frames.concat();
        let expected = scale_samples(&signal).iter().map(|sample| sample / channel_count as f32).collect_vec();

        let channel_count = channel_count as u16;
        let extension = b"\x16\0\x10\0\0\0\0\0\x01\0\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71";
        let format = [make_format(0xfffe, channel_count, 2 * channel_count, 16), extension.to_vec()].concat();
        let extensible = make_riff(&[make_chunk(b"fmt ", &format), make_chunk(b"data", &encode_samples(&interleaved))]);
        for wave in [make_wave(channel_count, &interleaved), extensible] {
            assert_eq!(audio::decode(&wave).unwrap().samples, expected, "{channel_count} channels");
        }
    }
}

#[test]
fn a_short_last_adpcm_block_is_decoded() {
    // IMA ADPCM in blocks of 256 bytes: 4 bytes that give the first sample, and then two samples a byte.
    let format = [make_format(0x11, 1, 256, 4), vec![2, 0, 0xf9, 1]].concat();
    let block = [vec![0, 16, 20, 0], [0x35, 0xbd].repeat(126)].concat();
    let make_file = |data_size: usize| {
        make_riff(&[make_chunk(b"fmt ", &format), make_chunk(b"data", &block.repeat(3)[..data_size])])
    };
    let whole_blocks = audio::decode(&make_file(768)).unwrap().samples;
    assert_eq!(whole_blocks.len(), 3 * 505);
    assert_eq!(audio::decode(&make_file(612)).unwrap().samples, whole_blocks[..2 * 505 + 193]);
    assert!(is_hash_salted(&make_file(612)));
    assert!(!is_hash_salted(&make_file(768)));
}

#[test]
fn an_unsupported_codec_in_a_wav_is_named() {
    for (tag, expected) in [(0x55, "MP3 in WAV"), (0x31, "GSM 6.10 in WAV"), (0x28f, "format tag 0x028f in WAV")] {
        let wave = make_riff(&[make_chunk(b"fmt ", &make_format(tag, 1, 1, 0)), make_chunk(b"data", &[1; 100])]);
        let error = decode_error(&wave);
        assert!(error.starts_with(expected) && error.contains("ffmpeg -i"), "{error}");
    }
}
