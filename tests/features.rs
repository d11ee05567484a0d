//! From audio files to cached features.
#![allow(clippy::unwrap_used)]

mod common;

use std::f64::consts::TAU;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;
use sceneshift::audio::{self, Depth, Sound};
use sceneshift::corpus::{self, Corpus, fingerprint};
use sceneshift::features::{self, Kind, Settings, Store, write_npy};
use tempfile::{TempDir, tempdir};

use common::test_data;

fn tone(rate: u32, hz: f64, samples: usize) -> Sound {
    Sound { rate, samples: (0..samples).map(|n| 0.5 * (TAU * hz * n as f64 / f64::from(rate)).sin() as f32).collect() }
}

fn mel() -> Kind {
    Kind::Mel(Settings::default())
}

fn mel40(sound: &Sound) -> Vec<f32> {
    mel().extractor().compute(sound)
}

fn fbank128(sound: &Sound) -> Vec<f32> {
    Kind::Fbank.extractor().compute(sound)
}

fn noise(n: u64) -> f64 {
    (n * n * 7919 % 10_007) as f64 / 10_007.0 - 0.5
}

fn largest_difference(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip_eq(b).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap()
}

fn read_npy(bytes: &[u8]) -> (Vec<u64>, Vec<f32>) {
    let npy = npyz::NpyFile::new(bytes).unwrap();
    (npy.shape().to_vec(), npy.into_vec().unwrap())
}

fn wav(sound: &Sound, depth: Depth) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    audio::write(file.path(), sound, depth).unwrap();
    fs::read(file).unwrap()
}

fn refusal(bytes: &[u8]) -> String {
    audio::decode(bytes).unwrap_err().to_string()
}

#[test]
fn written_sound_reads_back() {
    let sound = tone(22_050, 440.0, 3000);
    assert_eq!(audio::decode(&wav(&sound, Depth::Float32)).unwrap(), sound);
    let rounded = audio::decode(&wav(&sound, Depth::Int16)).unwrap();
    assert!(largest_difference(&rounded.samples, &sound.samples) <= 0.5 / 32768.0);
}

#[test]
fn a_truncated_wav_is_refused() {
    let bytes = wav(&tone(8000, 440.0, 1500), Depth::Int16);
    // At 3,000 bytes the data size equals the file size, as in the whole files of writers that count the header.
    assert_eq!((0..bytes.len()).filter(|&length| audio::decode(&bytes[..length]).is_ok()).collect_vec(), [3000]);
    assert!(refusal(&bytes[..2000]).contains("cut off"));
}

#[test]
fn a_wav_written_to_a_pipe_reads_to_its_end() {
    let mut bytes = wav(&tone(8000, 440.0, 1500), Depth::Int16);
    for (writer, size) in [("ffmpeg", u32::MAX), ("sox", 0x7fff_f000), ("arecord", 0x8000_0000)] {
        bytes[4..8].copy_from_slice(&size.saturating_add(36).to_le_bytes());
        bytes[40..44].copy_from_slice(&size.to_le_bytes());
        assert_eq!(audio::decode(&bytes).unwrap().samples.len(), 1500, "{writer}");
    }
}

#[test]
fn samples_with_unstated_padding_are_refused() {
    let mut bytes = wav(&tone(8000, 440.0, 1500), Depth::Int16);
    // As arecord saves 24 bits in four bytes.
    bytes[32..36].copy_from_slice(&[4, 0, 24, 0]);
    assert!(refusal(&bytes).contains("padding"));
}

#[test]
fn a_damaged_header_never_panics() {
    let bytes = wav(&tone(8000, 440.0, 100), Depth::Float32);
    for (start, width, value) in itertools::iproduct!(0..68, [1, 2, 4], [0, 1, 0x80, 0xff]) {
        let mut damaged = bytes.clone();
        damaged[start..start + width].fill(value);
        audio::decode(&damaged).ok();
    }
}

#[test]
fn what_is_not_sound_is_refused_with_its_cause() {
    let holding = |samples: &[f32]| wav(&Sound { rate: 8000, samples: samples.to_vec() }, Depth::Float32);
    assert_eq!(refusal(&[]), "the file is empty");
    assert_eq!(refusal(&holding(&[])), "the file holds no samples");
    assert!(refusal(&holding(&[0.0, f32::NAN])).starts_with("sample 1 is NaN"));
    assert!(refusal(&holding(&[f32::INFINITY])).starts_with("sample 0 is inf"));
    assert!(refusal(&wav(&tone(10, 1.0, 5), Depth::Int16)).contains("10 Hz"));
    assert!(refusal(b"<html>not found</html>").starts_with("not WAV"));
    assert!(audio::read(Path::new("absent.wav")).unwrap_err().to_string().contains("absent.wav"));
}

#[test]
#[ignore = "needs SCENESHIFT_TEST_DATA"]
fn every_form_of_wav_reads_as_libsndfile_reads_it() {
    let folder = test_data().join("wav-forms");
    for line in fs::read_to_string(folder.join("expected.tsv")).unwrap().lines().skip(1) {
        let [file, expect, rate, _, frames, rms] = line.split('\t').collect_array().unwrap();
        let Ok(sound) = audio::read(&folder.join(file)) else {
            assert_ne!(expect, "read", "{file}");
            continue;
        };
        assert_ne!(expect, "refuse", "{file}");
        assert_eq!((sound.rate, sound.samples.len()), (rate.parse().unwrap(), frames.parse().unwrap()), "{file}");
        let power = sound.samples.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>() / sound.samples.len() as f64;
        let rms: f64 = rms.parse().unwrap();
        assert!((power.sqrt() - rms).abs() <= 1e-4 * rms, "{file}: {} for {rms}", power.sqrt());
    }
}

#[test]
#[ignore = "needs SCENESHIFT_TEST_DATA"]
fn an_ogg_reads_whole_or_not_at_all() {
    let bytes = fs::read(test_data().join("esc10/010 - Fire crackling/5-189212-A.ogg")).unwrap();
    assert_eq!(audio::decode(&bytes).unwrap().samples.len(), 220_544);
    assert!(refusal(&bytes[..bytes.len() / 2]).contains("cut off"));
    for start in (0..bytes.len() - 100).step_by(bytes.len() / 10) {
        let mut holed = bytes.clone();
        holed[start..start + 100].fill(0xaa);
        assert!(audio::decode(&holed).is_err(), "a hole at {start}");
    }
}

#[test]
fn resampling_keeps_pitch_timing_and_length() {
    for (from, to) in [(48_000, 44_100), (8000, 44_100), (44_100, 16_000), (192_000, 8000), (22_050, 44_100)] {
        let resampled = tone(from, 1000.0, from as usize / 2).resampled(to).into_owned();
        let expected = tone(to, 1000.0, to as usize / 2);
        assert_eq!((resampled.rate, resampled.samples.len()), (to, expected.samples.len()));
        let middle = to as usize / 8..to as usize * 3 / 8;
        let error = largest_difference(&resampled.samples[middle.clone()], &expected.samples[middle]);
        assert!(error < 1e-4, "{from} to {to}: {error}");
    }
}

#[test]
fn resampling_does_not_alias() {
    let resampled = tone(44_100, 9000.0, 22_050).resampled(16_000).into_owned();
    assert!(resampled.samples[2000..6000].iter().all(|sample| sample.abs() < 1e-4));
}

#[test]
fn mel40_matches_librosa() {
    // The signal of `reference/mel40.py`.
    let sample = |n: u64| {
        let t = n as f64 / 44_100.0;
        let sweep = (TAU * (100.0 * t + 2000.0 * t * t)).sin();
        if (12_000..16_000).contains(&n) { 0.0 } else { (0.9 * sweep + 0.2 * noise(n) * (-40.0 * t).exp()) as f32 }
    };
    let ours = mel40(&Sound { rate: 44_100, samples: (0..22_050).map(sample).collect() });
    let (_, librosa) = read_npy(include_bytes!("reference/mel40.npy"));
    assert!(largest_difference(&ours, &librosa) < 1e-4);
}

#[test]
fn fbank128_matches_torchaudio() {
    // The signal of `reference/fbank128.py`.
    let sample = |n: u64| {
        let t = n as f64 / 16_000.0;
        let sweep = (TAU * (100.0 * t + 15_000.0 * t * t)).sin();
        if (1600..2200).contains(&n) { 0.0 } else { (0.5 * sweep + 0.4 * noise(n) + 0.1) as f32 }
    };
    let ours = fbank128(&Sound { rate: 16_000, samples: (0..3200).map(sample).collect() });
    let (_, torchaudio) = read_npy(include_bytes!("reference/fbank128.npy"));
    let difference = largest_difference(&ours, &torchaudio);
    assert!(difference < 1e-3, "{difference}");
}

#[test]
fn fbank128_takes_whole_frames_but_at_least_one() {
    for (rate, samples, frames) in [(44_100, 441_000, 998), (16_000, 560, 2), (16_000, 559, 1), (96_000, 1, 1)] {
        assert_eq!(fbank128(&tone(rate, 440.0, samples)).len(), frames * 128);
    }
    // Padding makes no step of an offset.
    assert_eq!(fbank128(&Sound { rate: 16_000, samples: vec![0.5; 100] }), [f32::EPSILON.ln(); 128]);
}

#[test]
fn the_command_writes_fbank128_at_full_precision_and_the_cache_holds_half() {
    let (folder, sound) = (tempdir().unwrap(), tone(16_000, 440.0, 1000));
    audio::write(&folder.path().join("in.wav"), &sound, Depth::Float32).unwrap();
    let arguments = ["features", "in.wav", "--kind", "fbank128", "-o", "out.npy"];
    assert!(Command::new(common::PROGRAM).current_dir(&folder).args(arguments).status().unwrap().success());
    let (shape, values) = read_npy(&fs::read(folder.path().join("out.npy")).unwrap());
    assert_eq!((shape, &values), (vec![4, 128], &fbank128(&sound)));

    let rounding = largest_difference(&Kind::Fbank.as_cached(values.clone()), &values);
    assert!(rounding > 0.0 && rounding <= 1.0 / 256.0, "{rounding}");
    assert_eq!(mel().as_cached(values.clone()), values);
}

#[test]
fn any_length_and_rate_gives_frames_on_the_unit_scale() {
    for (rate, samples, frames) in [(44_100, 441_000, 431), (16_000, 16_000, 44), (44_100, 2, 1), (96_000, 1, 1)] {
        let values = mel40(&tone(rate, 440.0, samples));
        assert_eq!(values.len(), frames * 40);
        assert!(values.iter().all(|value| (0.0..=1.0).contains(value)));
    }
    assert_eq!(mel40(&tone(44_100, 0.0, 2048)), [0.0; 3 * 40], "silence");
}

#[test]
fn bad_settings_name_their_key() {
    let default = Settings::default;
    let key = |settings: Settings| settings.validate().err().map(|(key, _)| key);
    assert_eq!(key(default()), None);
    assert_eq!(key(Settings { bands: 128, ..default() }), None);
    assert_eq!(key(Settings { rate: 0, ..default() }), Some("rate"));
    assert_eq!(key(Settings { fft: usize::MAX, ..default() }), Some("fft"));
    assert_eq!(key(Settings { hop: 0, ..default() }), Some("hop"));
    assert_eq!(key(Settings { fft: 64, ..default() }), Some("bands"));
}

#[test]
fn npy_files_hold_frames_by_bands() {
    let folder = tempdir().unwrap();
    let (path, values) = (folder.path().join("out.npy"), vec![0.0, 0.1, 0.2, 0.3, 0.4, 0.5]);
    write_npy(&path, &values, 2).unwrap();
    assert_eq!(read_npy(&fs::read(path).unwrap()), (vec![3, 2], values));
}

/// Six clips of different lengths, and a cache.
struct Cached {
    corpus: TempDir,
    cache: TempDir,
}

impl Cached {
    fn new() -> Self {
        let cached = Self { corpus: tempdir().unwrap(), cache: tempdir().unwrap() };
        (0..6).for_each(|clip| cached.record(clip, 2000 * (clip + 1)));
        cached
    }

    fn record(&self, clip: usize, samples: usize) {
        let path = self.corpus.path().join(format!("class{}/{clip}.wav", clip % 2));
        audio::write(&path, &tone(44_100, 300.0 * (clip + 1) as f64, samples), Depth::Int16).unwrap();
    }

    fn corpus(&self) -> Corpus {
        Corpus::open(&corpus::Settings { path: self.corpus.path().into(), ..Default::default() }).unwrap()
    }

    /// Opens a store, checks every clip in it, and says how many it had to compute.
    fn computed(&self, kind: &Kind) -> usize {
        let (corpus, cache, computed) = (self.corpus(), self.cache.path(), AtomicUsize::new(0));
        let fingerprint = fingerprint(&corpus, cache, &|_, _| (), &()).unwrap();
        let progress = |done, _| computed.store(done, Ordering::Relaxed);
        let store =
            Store::open(&fingerprint.clips, |clip| corpus.reload(clip, &fingerprint), kind, cache, &progress).unwrap();
        assert_eq!(store.bands(), kind.bands());
        for clip in 0..corpus.clips.len() {
            let values = kind.extractor().compute(&audio::read(&corpus.path(clip)).unwrap());
            assert_eq!(store.frames(clip) * store.bands(), values.len());
            assert_eq!(store.clip(clip), kind.as_cached(values));
        }
        computed.into_inner()
    }

    fn only_pack(&self) -> PathBuf {
        let paths = walkdir::WalkDir::new(self.cache.path().join("features")).into_iter();
        paths.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()).exactly_one().ok().unwrap()
    }
}

#[test]
fn only_what_changed_is_computed_again() {
    let (cached, kind) = (Cached::new(), mel());
    assert_eq!(cached.computed(&kind), 6);
    assert_eq!(cached.computed(&kind), 0);
    cached.record(3, 777);
    assert_eq!(cached.computed(&kind), 1);
    assert_eq!(cached.computed(&Kind::Mel(Settings { bands: 13, ..Settings::default() })), 6);
    assert_eq!([cached.computed(&Kind::Fbank), cached.computed(&Kind::Fbank)], [6, 0]);
    assert_eq!(cached.computed(&kind), 0);
}

#[test]
fn the_check_leaves_the_features_of_what_it_read_once() {
    let cached = Cached::new();
    let check = || features::fingerprint(&cached.corpus(), &mel(), cached.cache.path(), &|_, _| ()).unwrap();
    check();
    assert_eq!(cached.computed(&mel()), 0);

    // As after a move, every file is read again.
    fs::remove_dir_all(cached.cache.path().join("contents")).unwrap();
    fs::remove_file(cached.corpus().path(0)).unwrap();
    check();
    cached.only_pack();
}

#[test]
fn a_damaged_pack_is_rebuilt() {
    let (cached, kind) = (Cached::new(), mel());
    cached.computed(&kind);
    let good = fs::read(cached.only_pack()).unwrap();
    let mut flipped = good.clone();
    flipped[good.len() - 9] ^= 1;
    for damaged in [&flipped, &good[..good.len() / 2], &[]] {
        fs::write(cached.only_pack(), damaged).unwrap();
        assert_eq!(cached.computed(&kind), 6);
        assert_eq!(fs::read(cached.only_pack()).unwrap(), good);
    }
}

#[test]
fn several_readers_fill_one_cache_at_once() {
    let cached = Cached::new();
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| cached.computed(&mel())))));
    cached.only_pack();
    assert_eq!(cached.computed(&mel()), 0);
}

#[test]
fn an_open_store_outlives_its_cache() {
    let cached = Cached::new();
    let (corpus, cache) = (cached.corpus(), cached.cache.path());
    let fingerprint = fingerprint(&corpus, cache, &|_, _| (), &()).unwrap();
    let store =
        Store::open(&fingerprint.clips, |clip| corpus.reload(clip, &fingerprint), &mel(), cache, &|_, _| ()).unwrap();
    fs::remove_dir_all(cache).unwrap();
    assert_eq!(store.clip(0), mel40(&audio::read(&corpus.path(0)).unwrap()));
}

#[test]
fn a_file_that_changes_after_its_check_is_not_cached_as_the_old_one() {
    let cached = Cached::new();
    let (corpus, cache) = (cached.corpus(), cached.cache.path());
    let fingerprint = fingerprint(&corpus, cache, &|_, _| (), &()).unwrap();
    cached.record(3, 777);
    let error = Store::open(&fingerprint.clips, |clip| corpus.reload(clip, &fingerprint), &mel(), cache, &|_, _| ())
        .err()
        .unwrap();
    assert!(error.to_string().contains("3.wav has changed"));
}
