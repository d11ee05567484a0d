//! A small workspace for tests of the real program.
#![allow(dead_code, reason = "each test file uses its own part")]

pub mod process;
pub mod terminal;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rand::{RngExt, SeedableRng};
use sceneshift::runs::{Attempt, Entry, Folder, RecordReader, Run, Status, arrays};
use serde_json::Value;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_sceneshift");
pub const CLASSES: [&str; 3] = ["metro", "metro_station", "park"];

/// Only bounds a failure; nothing that passes waits for it.
pub const PATIENCE: Duration = Duration::from_secs(180);

const TINY: &str = "
classifier = { width = 4, blocks = 1, epochs = 6, batch = 6, crop = 8 }
adapt = { width = 4, blocks = 1, discriminator_width = 4, epochs = 4, batch = 6 }
eat = { width = 16, blocks = 2, heads = 2, frames = 64 }
pretrain = { steps = 20, batch = 4, masks = 2, mask_block = 2, decoder_layers = 1, decoder_groups = 2, ema = 0.9, allow_random_teacher = true }
finetune = { labels = 0.5, steps = 60, batch = 6, learning_rate = 0.01, validate_every = 20, augment.mixstyle = 0 }
";

/// Other people's recordings and lists, which only `#[ignore]`d tests read.
pub fn test_data() -> PathBuf {
    std::env::var_os("SCENESHIFT_TEST_DATA").unwrap().into()
}

/// What `find` gives, once it gives something.
pub fn until<T>(what: &str, mut find: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = find() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "never saw {what}");
        thread::sleep(Duration::from_millis(2));
    }
}

pub fn weights(attempt: &Path) -> (Vec<(String, Vec<u8>)>, Value) {
    let (arrays, note) = arrays::load(&attempt.join("weights.safetensors")).unwrap();
    (arrays.into_iter().map(|(name, array)| (name, array.as_bytes().to_vec())).collect(), note)
}

/// Without the times, which differ from run to run.
pub fn logged(attempt: &Path) -> Vec<(usize, Entry)> {
    let records = RecordReader::new(attempt.join("metrics.jsonl")).read().unwrap();
    records.into_iter().map(|record| (record.epoch, record.entry)).collect()
}

/// Every loss that `attempt` logged, in order.
pub fn read_losses(attempt: &Attempt) -> Vec<f32> {
    let losses = logged(&attempt.path()).into_iter().filter_map(|(_, entry)| match entry {
        Entry::Step { losses, .. } => Some(losses.into_values().flatten()),
        Entry::Validation { .. } => None,
    });
    losses.flatten().collect()
}

pub fn assert_same_result(actual: &Attempt, expected: &Attempt) {
    let (paths, name) = ([actual.path(), expected.path()], actual.path().display().to_string());
    assert!(weights(&paths[0]) == weights(&paths[1]), "the weights of {name} differ");
    assert!(!expected.metrics().exists() || logged(&paths[0]) == logged(&paths[1]), "the losses of {name} differ");
}

/// Three classes of noisy tones, heard by the source `a`, the target `b` and the new device `c`.
pub struct Bench {
    folder: tempfile::TempDir,
    /// Added to the environment of every command.
    variables: BTreeMap<String, OsString>,
}

impl Bench {
    pub fn empty() -> Self {
        Self::in_directory(tempfile::tempdir().unwrap())
    }

    fn in_directory(folder: tempfile::TempDir) -> Self {
        let user_cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        Self { folder, variables: [("XDG_CACHE_HOME".into(), user_cache.into())].into() }
    }

    pub fn new() -> Self {
        Self::named(".tmp")
    }

    /// In a folder whose name starts so.
    pub fn named(start: &str) -> Self {
        let bench = Self::in_directory(tempfile::TempDir::with_prefix(start).unwrap());
        let corpus = bench.corpus();
        write_corpus(&corpus);
        bench.ok(&["init", bench.path().to_str().unwrap(), "--corpus", corpus.to_str().unwrap(), "--size", "small"]);
        bench.write("experiments/base.toml", TINY);
        bench.configure("");
        bench
    }

    /// `lines` go at the top of `sceneshift.toml`.
    pub fn configure(&self, lines: &str) {
        self.write("sceneshift.toml", &format!("{lines}\ncompute = 'cpu'\n[corpus]\npath = 'corpus'\n"));
    }

    pub fn runs(&self) -> Folder {
        Folder::new(self.path().join("runs"), |_| true)
    }

    /// Of this host, until the file is dropped.
    pub fn keep_worker_out(&self) -> fs::File {
        let folder = self.path().join("runs/workers");
        fs::create_dir_all(&folder).unwrap();
        let lock = fs::File::create(folder.join(format!("{}.lock", sceneshift::compute::host()))).unwrap();
        lock.lock().unwrap();
        lock
    }

    /// The run of `na`, finished and then queued again with no worker to take it.
    pub fn queued_again(&self) -> Run {
        self.ok(&["run", "na"]);
        let run = self.runs().scan().runs.remove(0);
        self.runs().queue(None, &run.spec, Some(&run), run.request.compute, true).unwrap();
        run
    }

    /// A run whose attempt of this number has logged a step, and its process.
    pub fn training(&self, attempt: u32) -> (Run, u32) {
        until("a run in training", || {
            self.runs().scan().runs.into_iter().find_map(|run| {
                let beat = run.requested().heartbeat().filter(|beat| beat.status == Status::Running)?;
                let has_logged = fs::metadata(run.requested().metrics()).ok()?.len() > 0;
                (run.request.attempt == attempt && has_logged).then_some((run, beat.pid))
            })
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn corpus(&self) -> PathBuf {
        self.path().join("corpus")
    }

    pub fn write(&self, file: &str, text: &str) {
        fs::write(self.path().join(file), text).unwrap();
    }

    pub fn set_variable(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn output(&self, args: &[&str]) -> Output {
        Command::new(PROGRAM).arg("-C").arg(self.path()).args(args).envs(&self.variables).output().unwrap()
    }

    /// Standard output of a command that must succeed.
    pub fn ok(&self, args: &[&str]) -> String {
        let output = self.output(args);
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Standard error of a command that must fail without a panic.
    pub fn refused(&self, args: &[&str]) -> String {
        let output = self.output(args);
        assert_eq!(output.status.code(), Some(1), "{args:?}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// The rows of a command's table.
    pub fn json(&self, args: &[&str]) -> Vec<Value> {
        serde_json::from_str(&self.ok(&[args, &["--format", "json"]].concat())).unwrap()
    }

    /// The first run in `list` that satisfies `wanted`, once there is one.
    pub fn wait_for(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        until("the run that was waited for", || {
            let found = self.json(&["list"]).into_iter().find(&wanted);
            if found.is_none() {
                thread::sleep(Duration::from_millis(50));
            }
            found
        })
    }

    /// `command` is the one that queued `run`.
    pub fn assert_resumed_equals_unbroken(&self, run: &Run, command: &[&str]) {
        let result = || self.runs().open(run.id()).unwrap().result.unwrap();
        let resumed = result();
        assert!(fs::read_to_string(resumed.log()).unwrap().contains("going on from step"));
        self.ok(&[command, &["--again"]].concat());
        assert_ne!(resumed, result());
        assert_same_result(&resumed, &result());
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        let listed = self.output(&["list", "--format", "json"]);
        for run in serde_json::from_slice::<Vec<Value>>(&listed.stdout).unwrap_or_default().iter().rev() {
            self.output(&["stop", run["id"].as_str().unwrap()]);
        }
    }
}

fn write_corpus(root: &Path) {
    fs::create_dir(root).unwrap();
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut manifest = String::from("file,label,device,pair,group,split\n");
    let splits = ["train", "train", "train", "train", "validation", "validation", "test", "test"];
    for ((class, label), (take, split)) in itertools::iproduct!(CLASSES.iter().enumerate(), splits.iter().enumerate()) {
        let pitch = 0.05 * 3f32.powi(class as i32) * rng.random_range(0.8..1.25);
        let sound: Vec<f32> =
            (0..26_000).map(|t| 0.2 * (pitch * t as f32).sin() + rng.random_range(-0.2..0.2)).collect();
        for (device, dullness) in [("a", 0.0), ("b", 0.9), ("c", 0.7)] {
            if device == "c" && *split != "test" {
                continue;
            }
            let file = format!("{label}-{take}-{device}.wav");
            let spec = hound::WavSpec {
                channels: 1,
                sample_rate: 44_100,
                bits_per_sample: 16,
                sample_format: hound::SampleFormat::Int,
            };
            let (mut wav, mut level) = (hound::WavWriter::create(root.join(&file), spec).unwrap(), 0.0);
            for sample in &sound {
                level = dullness * level + (1.0 - dullness) * sample;
                wav.write_sample((level * 32_767.0) as i16).unwrap();
            }
            manifest += &format!("{file},{label},{device},{label}-{take},{label}-{take},{split}\n");
        }
    }
    fs::write(root.join("manifest.csv"), manifest).unwrap();
}
