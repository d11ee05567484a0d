//! Containers, tags, concatenated streams and channels that cancel.

use std::f32::consts::TAU;

use sceneshift::audio::{self, DECODER_REVISION};

use super::wave_headers::{make_samples, make_wave, scale_samples, set_sizes};
use super::*;

const FLAC: &[u8] = include_bytes!("../reference/tone.flac");
const OGG: &[u8] = include_bytes!("../reference/tone.ogg");
const MP3: &[u8] = include_bytes!("../reference/tone.mp3");
const M4A: &[u8] = include_bytes!("../reference/audio/aac.m4a");
const FRAGMENTED_M4A: &[u8] = include_bytes!("../reference/audio/fragmented.m4a");
const ADTS: &[u8] = include_bytes!("../reference/audio/adts.aac");
const CAF: &[u8] = include_bytes!("../reference/audio/alac.caf");
const HIGH_RATE_M4A: &[u8] = include_bytes!("../reference/audio/96khz.m4a");
const MATROSKA: &[u8] = include_bytes!("../reference/audio/aac.mka");
const PIPED_MATROSKA: &[u8] = include_bytes!("../reference/audio/piped.mka");
const OPUS: &[u8] = include_bytes!("../reference/audio/opus.ogg");
const TRIMMED_OGG: &[u8] = include_bytes!("../reference/audio/trimmed.ogg");

pub fn decode_error(bytes: &[u8]) -> String {
    audio::decode(bytes).unwrap_err().to_string()
}

/// Whether the file's cache key differs from the plain hash, under which decoder revision 1 stored its features.
pub fn is_hash_salted(bytes: &[u8]) -> bool {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    audio::load(file.path()).unwrap().hash != blake3::hash(bytes).to_string()
}

fn decode_samples(bytes: &[u8]) -> Vec<f32> {
    audio::decode(bytes).unwrap().samples
}

/// Silent MPEG-1 layer III frames of 1,152 samples at 48 kHz, without a Xing tag.
fn make_mp3_frames(frame_count: usize, kilobits: usize, channel_count: usize) -> Vec<u8> {
    let bitrates = [0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
    let bitrate_index = bitrates.iter().position(|&bitrate| bitrate == kilobits).unwrap() as u8;
    let channel_mode = if channel_count == 1 { 0xc0 } else { 0 };
    let mut frame = vec![0xff, 0xfb, bitrate_index << 4 | 4, channel_mode];
    frame.resize(3 * kilobits, 0);
    frame.repeat(frame_count)
}

/// Mono, at 8 kHz.
fn make_aiff(samples: &[i16]) -> Vec<u8> {
    let make_chunk = |id: &[u8], body: &[u8]| [id, &(body.len() as u32).to_be_bytes(), body].concat();
    let common = [&[0, 1][..], &(samples.len() as u32).to_be_bytes(), b"\0\x10\x40\x0b\xfa\0\0\0\0\0\0\0"].concat();
    let sound = [vec![0; 8], samples.iter().flat_map(|sample| sample.to_be_bytes()).collect()].concat();
    make_chunk(b"FORM", &[b"AIFF".to_vec(), make_chunk(b"COMM", &common), make_chunk(b"SSND", &sound)].concat())
}

fn make_id3v1_tag() -> Vec<u8> {
    let mut tag = b"TAGpark".to_vec();
    tag.resize(128, 0);
    tag
}

/// An ID3v2.3 tag with a title and 2 kB of padding.
pub fn make_id3v2_tag() -> Vec<u8> {
    let mut tag = b"ID3\x03\0\0\0\0\x10\0TIT2\0\0\0\x05\0\0\0park".to_vec();
    tag.resize(10 + 2048, 0);
    tag
}

/// `ADTS` with another sampling frequency index in each frame header.
fn set_adts_rate(rate_index: u8) -> Vec<u8> {
    let mut bytes = ADTS.to_vec();
    for offset in memchr::memmem::find_iter(ADTS, &ADTS[..3]) {
        bytes[offset + 2] = (bytes[offset + 2] & 0xc3) | (rate_index << 2);
    }
    bytes
}

/// With a header, and one binary item of MPEG frames in another channel mode, as cover art may seem to hold.
fn make_ape_tag() -> Vec<u8> {
    let value = make_mp3_frames(3, 32, 1);
    let item = [&(value.len() as u32).to_le_bytes()[..], &[2, 0, 0, 0], b"Art\0", &value].concat();
    let make_boundary = |flags: u32| {
        let fields = [2000, item.len() as u32 + 32, 1, flags, 0, 0];
        [b"APETAGEX".to_vec(), fields.map(u32::to_le_bytes).concat()].concat()
    };
    [make_boundary(0xa000_0000), item.clone(), make_boundary(0x8000_0000)].concat()
}

#[test]
fn aac_and_alac_give_the_tone_within_the_encoder_delay() {
    // The sample entry's rate is 0 from ffmpeg 5.1, and half the true rate from other writers.
    let mut halved_rate_m4a = HIGH_RATE_M4A.to_vec();
    let rate_offset = memchr::memmem::find(HIGH_RATE_M4A, b"mp4a").unwrap() + 28;
    halved_rate_m4a[rate_offset..][..2].copy_from_slice(&48_000_u16.to_be_bytes());
    let cases = [
        ("M4A", M4A, 22_050, 2048),
        ("fragmented M4A", FRAGMENTED_M4A, 22_050, 2048),
        ("96 kHz M4A", HIGH_RATE_M4A, 96_000, 2048),
        ("96 kHz M4A that states 48 kHz", &halved_rate_m4a, 96_000, 2048),
        ("Matroska", MATROSKA, 22_050, 2048),
        ("ADTS", ADTS, 44_100, 2048),
        ("CAF", CAF, 8000, 0),
    ];
    for (name, bytes, expected_rate, max_extra_count) in cases {
        let sound = audio::decode(bytes).unwrap();
        assert_eq!(sound.rate, expected_rate, "{name}");
        let tone_length = sound.rate as usize / 2;
        assert!((tone_length..=tone_length + max_extra_count).contains(&sound.samples.len()), "{name}");
        // The amplitude at 440 Hz, whatever the delay.
        let window = &sound.samples[tone_length / 2..][..tone_length / 5];
        let correlate = |wave: fn(f32) -> f32| {
            let products = window.iter().zip(0..).map(|(x, n)| x * wave(TAU * 440.0 * n as f32 / sound.rate as f32));
            2.0 * products.sum::<f32>() / window.len() as f32
        };
        let amplitude = correlate(f32::sin).hypot(correlate(f32::cos));
        assert!((amplitude - 0.5).abs() < 0.05, "{name}: {amplitude}");
    }
}

#[test]
fn aiff_gives_its_samples() {
    let samples = make_samples(3000);
    let sound = audio::decode(&make_aiff(&samples)).unwrap();
    assert_eq!(sound, audio::Sound { rate: 8000, samples: scale_samples(&samples) });
}

#[test]
fn a_variable_bitrate_mp3_without_a_xing_tag_is_read_to_its_end() {
    // The first frames are the largest, so a length that is estimated from them is too short.
    let variable = [make_mp3_frames(20, 320, 2), make_mp3_frames(80, 32, 2)].concat();
    assert_eq!(decode_samples(&variable).len(), 100 * 1152);
    assert!(is_hash_salted(&variable));
}

#[test]
fn concatenated_files_give_all_their_streams() {
    let wave = make_wave(1, &make_samples(3000));
    let aiff = make_aiff(&make_samples(3000));
    let tagged_mp3 = [MP3, &make_id3v1_tag()].concat();
    let cases = [
        ("WAV", &wave[..]),
        ("AIFF", &aiff),
        ("FLAC", FLAC),
        ("Ogg", OGG),
        ("MP3", MP3),
        ("tagged MP3", &tagged_mp3),
        ("M4A", M4A),
        ("CAF", CAF),
    ];
    for (name, bytes) in cases {
        let tripled = bytes.repeat(3);
        assert!(decode_samples(&tripled) == decode_samples(bytes).repeat(3), "{name}");
        assert!(decode_error(&tripled[..tripled.len() - 500]).contains("cut off"), "{name}");
    }
    assert!([&wave, FLAC, MP3].iter().all(|bytes| is_hash_salted(&bytes.repeat(2))));
    let mixed_rates = decode_error(&[OGG, TRIMMED_OGG].concat());
    assert!(mixed_rates.contains("at 22050 Hz and 8000 Hz") && mixed_rates.contains("ffmpeg -i"), "{mixed_rates}");
}

#[test]
fn concatenated_files_with_leading_tags_give_all_their_streams() {
    let tag = make_id3v2_tag();
    let flac_with_both_tags = [FLAC, &make_id3v1_tag()].concat();
    for (name, bytes) in [("FLAC", FLAC), ("FLAC with ID3v1", &flac_with_both_tags), ("MP3", MP3)] {
        let tagged = [&tag, bytes].concat();
        let expected = decode_samples(bytes).repeat(3);
        assert!(decode_samples(&tagged.repeat(3)) == expected, "{name}");
        assert!(decode_samples(&[bytes, &tag, &tagged, bytes].concat()) == expected, "{name}");
        assert!(is_hash_salted(&tagged.repeat(3)), "{name}");
    }
    let tagged_adts = [&tag, ADTS].concat();
    assert_eq!(decode_samples(&tagged_adts.repeat(3)).len(), 3 * decode_samples(ADTS).len());
    assert!(!is_hash_salted(&tagged_adts.repeat(3)));
    assert!(!is_hash_salted(&[&tag, FLAC].concat()));
}

#[test]
fn a_concatenation_that_cannot_be_split_is_refused() {
    let wave = make_wave(1, &make_samples(3000));
    let aiff = make_aiff(&make_samples(3000));
    let check_refusal = |name: &str, parts: &[&[u8]]| {
        let error = audio::decode(&parts.concat()).map(|sound| sound.samples.len()).expect_err(name).to_string();
        assert!(error.contains("is a concatenation") && error.contains("concat=v=0:a=1"), "{name}: {error}");
    };
    let files = [
        ("WAV", &wave[..]),
        ("AIFF", &aiff),
        ("FLAC", FLAC),
        ("Ogg", OGG),
        ("MP3", MP3),
        ("ADTS", ADTS),
        ("M4A", M4A),
        ("CAF", CAF),
        ("Matroska", MATROSKA),
    ];
    for ((first_name, first), (second_name, second)) in itertools::iproduct!(files, files) {
        let name = format!("{first_name} and {second_name}");
        if matches!((first_name, second_name), ("FLAC" | "CAF", "MP3" | "ADTS")) {
            // Neither a header nor a stated size marks the boundary.
            assert!(decode_error(&[first, second].concat()).contains("ffmpeg -i"), "{name}");
        } else if first_name != second_name {
            check_refusal(&name, &[first, second]);
            check_refusal(&name, &[first, &make_id3v1_tag(), &make_id3v2_tag(), second]);
        }
    }
    let short_riff = set_sizes(wave.clone(), 6028, 6000);
    let piped_wave = set_sizes(wave.clone(), u32::MAX, u32::MAX);
    check_refusal("RIFF size 8 short", &[&short_riff, &short_riff]);
    check_refusal("piped WAV", &[&piped_wave, &piped_wave]);
    check_refusal("FLAC after zeros", &[&[0; 100], FLAC, &[0; 100], FLAC]);
    check_refusal("two MP4 brands", &[M4A, FRAGMENTED_M4A]);
    for tag in [make_id3v1_tag(), make_id3v2_tag(), make_ape_tag()] {
        for (name, bytes) in [("tagged WAV", &wave[..]), ("tagged AIFF", &aiff), ("tagged Ogg", OGG)] {
            check_refusal(name, &[bytes, &tag, bytes, &tag]);
        }
    }
}

#[test]
fn an_aiff_header_that_omits_samples_is_refused() {
    let aiff = make_aiff(&make_samples(3000));
    assert!(decode_error(&[&aiff[..], &[0; 2000], &[1; 2000]].concat()).contains("omits 4000 bytes"));
    assert!(decode_error(&[b"FORM\0\0\0\0", &aiff[8..]].concat()).contains("to a file instead of a pipe"));
    assert!(decode_samples(&[&aiff[..], &make_id3v2_tag()].concat()) == decode_samples(&aiff));
}

#[test]
fn trailing_tags_change_no_sample() {
    let untagged_mp3 = make_mp3_frames(30, 64, 2);
    let files = [("FLAC", FLAC), ("Ogg", OGG), ("MP3", MP3), ("MP3 without Xing", &untagged_mp3), ("ADTS", ADTS)];
    let tags = [make_id3v1_tag(), make_ape_tag(), [make_ape_tag(), make_id3v1_tag()].concat()];
    for ((name, bytes), tag) in itertools::iproduct!(files, &tags) {
        assert!(decode_samples(&[bytes, tag].concat()) == decode_samples(bytes), "{name}");
    }
}

#[test]
fn a_trimmed_ogg_is_read_but_one_with_a_damaged_page_is_not() {
    assert_eq!(decode_samples(TRIMMED_OGG).len(), 7552);
    for offset in (0..TRIMMED_OGG.len()).step_by(13) {
        let mut damaged = TRIMMED_OGG.to_vec();
        damaged[offset] ^= 0x10;
        assert!(audio::decode(&damaged).is_err(), "damage at {offset}");
    }
}

#[test]
fn a_truncated_container_never_reads_short() {
    let aiff = make_aiff(&make_samples(3000));
    for (name, bytes) in [("M4A", M4A), ("CAF", CAF), ("AIFF", &aiff)] {
        let expected = decode_samples(bytes).len();
        for size in (0..bytes.len()).step_by(11) {
            let decoded = audio::decode(&bytes[..size]);
            assert!(decoded.ok().is_none_or(|sound| sound.samples.len() == expected), "{name} cut at {size}");
        }
    }
    assert!(decode_error(&FRAGMENTED_M4A[..FRAGMENTED_M4A.len() - 300]).contains("cut off"));
}

#[test]
fn a_damaged_container_never_panics() {
    for bytes in [M4A, FRAGMENTED_M4A, ADTS, CAF, MATROSKA, &make_aiff(&make_samples(100))] {
        for (offset, value) in itertools::iproduct!((0..bytes.len()).filter(|at| *at < 150 || at % 7 == 0), [0, 0xff]) {
            let mut damaged = bytes.to_vec();
            damaged[offset] = value;
            audio::decode(&damaged).ok();
        }
    }
}

#[test]
fn an_unsupported_format_is_named_with_a_conversion_command() {
    // A reader that scans for MPEG frames would decode these.
    let prefix_frames = |header: &[u8]| [header, &make_mp3_frames(20, 64, 2)].concat();
    let mut edited_m4a = M4A.to_vec();
    let movie_duration_offset = memchr::memmem::find(M4A, b"mvhd").unwrap() + 20;
    edited_m4a[movie_duration_offset..][..4].copy_from_slice(&100_u32.to_be_bytes());
    let mut piped_caf = CAF.to_vec();
    let data_size_offset = memchr::memmem::find(CAF, b"data").unwrap() + 4;
    piped_caf[data_size_offset..][..8].fill(0xff);
    let make_mp2 = |header: [u8; 4], frame_size: usize| [&header[..], &vec![0; frame_size - 4]].concat().repeat(20);
    let cases = [
        ("Opus in Ogg", OPUS.to_vec()),
        ("AMR", prefix_frames(b"#!AMR\n")),
        ("Sun AU", prefix_frames(b".snd")),
        ("AVI", prefix_frames(b"RIFF\0\0\0\0AVI LIST")),
        ("MP3 whose channel count", [make_mp3_frames(20, 64, 1), make_mp3_frames(20, 64, 2)].concat()),
        ("MP4 that is trimmed by an edit list", edited_m4a),
        ("may be HE-AAC", set_adts_rate(7)),
        ("AAC whose sample rate changes", [ADTS, &set_adts_rate(3)].concat()),
        ("AAC whose sample rate changes", [&ADTS[100..], &make_id3v2_tag(), &set_adts_rate(3), ADTS].concat()),
        ("Matroska that states no size", PIPED_MATROSKA.to_vec()),
        ("CAF that states no size", piped_caf),
        ("MP2 in mono above 192 kbit/s", make_mp2([0xff, 0xfd, 0xe4, 0xc0], 1152)),
        ("in stereo at 32, 48", make_mp2([0xff, 0xfd, 0x24, 0], 144)),
        ("in stereo at 32, 48", make_mp2([0xff, 0xf5, 0x64, 0], 288)),
        ("Monkey's Audio", [&make_id3v2_tag()[..], b"MAC ", &make_wave(1, &[])].concat()),
    ];
    for (expected, bytes) in cases {
        let error = decode_error(&bytes);
        assert!(error.contains(expected) && error.contains("`ffmpeg -i INPUT OUTPUT.wav`"), "{expected}: {error}");
    }
}

#[test]
fn channels_that_cancel_give_the_loudest_one() {
    let signal = make_samples(3000);
    let mix = |gains: &[f32]| {
        let frames = signal.iter().flat_map(|&sample| gains.iter().map(move |gain| (gain * f32::from(sample)) as i16));
        make_wave(gains.len() as u16, &frames.collect_vec())
    };
    for gains in [&[1.0, -1.0][..], &[1.0, -0.8], &[-0.9, 1.0], &[0.0, 1.0, -1.0], &[-0.5, -0.5, 1.0, 0.0]] {
        assert!(decode_samples(&mix(gains)) == scale_samples(&signal), "{gains:?}");
        assert!(is_hash_salted(&mix(gains)), "{gains:?}");
    }
    let halved = scale_samples(&signal).iter().map(|sample| sample / 2.0).collect_vec();
    assert!(decode_samples(&mix(&[1.0, 0.0])) == halved);
    assert_eq!(decode_samples(&mix(&[0.0, 0.0])), [0.0; 3000]);
}

#[test]
fn files_that_always_decoded_correctly_keep_their_hash() {
    let wave = make_wave(2, &make_samples(3000));
    let constant_mp3 = make_mp3_frames(100, 128, 2);
    let tagged_mp3 = [MP3, &make_id3v1_tag()].concat();
    for (index, bytes) in [&wave, FLAC, OGG, MP3, &constant_mp3, &tagged_mp3].into_iter().enumerate() {
        assert!(!is_hash_salted(bytes), "file {index}");
    }
}

#[test]
fn check_results_of_an_earlier_decoder_revision_are_discarded() {
    let bench = Bench::new();
    let expected_id = bench.ok(&["run", "na", "--detach"]);
    let cache_path = fs::read_dir(bench.path().join("cache/contents")).unwrap().next().unwrap().unwrap().path();
    // Revision 1 named the file without a suffix. Its hashes would give another id.
    let stale_contents = fs::read_to_string(&cache_path).unwrap().replace(r#""hash":""#, r#""hash":"0"#);
    fs::remove_file(&cache_path).unwrap();
    fs::write(cache_path.to_str().unwrap().replace(&format!("-r{DECODER_REVISION}.json"), ".json"), stale_contents)
        .unwrap();
    assert_eq!(bench.ok(&["run", "na", "--detach"]), expected_id);
}

#[test]
#[ignore = "needs SCENESHIFT_TEST_DATA"]
fn published_forms_of_audio_decode_to_the_duration_that_ffmpeg_gives() {
    let directory = common::test_data().join("../cases/audio");
    for line in fs::read_to_string(directory.join("expected.tsv")).unwrap().lines().skip(1) {
        let [file, expectation, seconds] = line.split('\t').collect_array().unwrap();
        match audio::read(&directory.join(file)) {
            Ok(sound) => {
                // One AAC frame of encoder delay remains.
                let tolerance = if file == "aac.m4a" { 0.024 } else { 0.001 };
                let difference = sound.seconds() - seconds.parse::<f64>().unwrap();
                assert!(difference.abs() < tolerance, "{file}: {difference}");
            }
            Err(error) => {
                let cause = error.root_cause().to_string();
                assert_eq!(expectation, "either", "{file}: {cause}");
                let format_name = ["amr", "mp3", "opus"].into_iter().find(|name| file.contains(name)).unwrap();
                assert!(cause.to_lowercase().contains(format_name) && cause.contains("ffmpeg -i"), "{file}: {cause}");
            }
        }
    }
}
