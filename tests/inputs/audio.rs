//! Compressed, odd and over-long clips.

use std::f32::consts::TAU;
use std::io::Write;

use sceneshift::audio::{self, Depth, Sound};

use super::*;

/// Half a second of 440 Hz at 22,050 Hz, at 0.75 on the left and 0.25 on the right, encoded by libsndfile 1.2.2.
const TONES: [(&str, &[u8], f32); 3] = [
    ("FLAC", include_bytes!("../reference/tone.flac"), 1e-4),
    ("Ogg", include_bytes!("../reference/tone.ogg"), 0.03),
    ("MP3", include_bytes!("../reference/tone.mp3"), 0.03),
];

#[test]
fn flac_ogg_and_mp3_give_the_mean_of_their_channels_without_delay() {
    for (format, bytes, tolerance) in TONES {
        let sound = audio::decode(bytes).unwrap();
        assert_eq!((sound.rate, sound.samples.len()), (22_050, 11_025), "{format}");
        let error = |n: usize| (sound.samples[n] - 0.5 * (TAU * 440.0 * n as f32 / 22_050.0).sin()).abs();
        let worst = (1000..10_000).map(error).fold(0.0, f32::max);
        assert!(worst < tolerance, "{format}: {worst}");
    }
}

#[test]
fn a_compressed_file_that_is_cut_off_never_reads_short() {
    for (format, bytes, _) in TONES {
        for length in (0..bytes.len()).step_by(7) {
            let found = audio::decode(&bytes[..length]).map(|sound| sound.samples.len());
            assert!(matches!(found, Err(_) | Ok(11_025)), "{format} cut at {length}: {found:?}");
        }
    }
}

#[test]
fn a_damaged_compressed_file_never_panics() {
    for (_, bytes, _) in TONES {
        for (at, value) in itertools::iproduct!((0..200).chain((200..bytes.len()).step_by(31)), [0, 0x80, 0xff]) {
            let mut damaged = bytes.to_vec();
            damaged[at] = value;
            audio::decode(&damaged).ok();
        }
    }
}

/// The header of a 16-bit WAV at 1 kHz with this many bytes of samples.
fn header(bytes: u32) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    audio::write(file.path(), &Sound { rate: 1000, samples: Vec::new() }, Depth::Int16).unwrap();
    let mut header = fs::read(file).unwrap();
    header[4..8].copy_from_slice(&bytes.saturating_add(36).to_le_bytes());
    header[40..44].copy_from_slice(&bytes.to_le_bytes());
    header
}

#[test]
fn a_clip_may_last_an_hour() {
    const HOUR: u32 = 2 * 3_600_000;
    let decode =
        |stated, held| audio::decode(&[header(stated), vec![0; held as usize]].concat()).map_err(|why| why.to_string());
    assert_eq!(decode(HOUR, HOUR).unwrap().seconds(), 3600.0);
    for stated in [HOUR + 2, u32::MAX] {
        assert!(decode(stated, HOUR + 2).unwrap_err().contains("longer than 60 minutes"));
    }
    assert!(decode(10 * HOUR, 1000).unwrap_err().contains("cut off"));
}

#[test]
fn a_huge_file_is_refused_without_being_read() {
    let mut file = tempfile::Builder::new().suffix(".wav").tempfile().unwrap();
    file.write_all(&header(4_000_000_000)).unwrap();
    // A hole, which takes no room on the disk and would not fit in memory.
    file.as_file().set_len(1 << 40).unwrap();
    assert!(format!("{:#}", audio::read(file.path()).unwrap_err()).contains("longer than 60 minutes"));
    assert!(sceneshift::text::read(file.path()).unwrap_err().to_string().contains("over 1 GB"));
}

#[test]
fn silent_tiny_loud_and_long_clips_train_together_and_nan_stops_them() {
    let bench = Bench::new();
    let record = |file: &str, rate, length: usize, level: f32| {
        let samples = (0..length).map(|n| level * (n as f32 + 1.0).sin()).collect();
        audio::write(&bench.corpus().join(file), &Sound { rate, samples }, Depth::Float32).unwrap();
    };
    // Takes 0 to 3 train, 4 is for validation and 6 for the test.
    for (take, device) in itertools::iproduct!([0, 4, 6], ["a", "b"]) {
        record(&format!("metro-{take}-{device}.wav"), 44_100, 26_000, 0.0);
        record(&format!("metro_station-{take}-{device}.wav"), 8000, 1, 0.5);
        record(
            &format!("park-{take}-{device}.wav"),
            48_000,
            if device == "a" { 150_001 } else { 700 },
            30_000.0 + take as f32,
        );
    }
    assert!(bench.ok(&["data", "check", bench.corpus().to_str().unwrap()]).contains("park-0-b.wav: it lasts 0.01 s"));
    bench.ok(&["run", "cyclegan", "eat-finetune"]);
    for (table, rows) in [("accuracy", 4), ("lsd", 2)] {
        let figures = bench.json(&["report", table]).into_iter().filter(|row| row["all"].is_f64());
        assert_eq!(figures.count(), rows, "{table}");
    }

    record("park-1-a.wav", 44_100, 100, f32::NAN);
    assert!(bench.refused(&["run", "na"]).contains("park-1-a.wav: sample 0 is NaN"));
}
