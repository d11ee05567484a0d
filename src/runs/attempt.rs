//! `attempt-N/`: the files of one process's go at a run. While that process lives, no other writes there.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use itertools::{Itertools, chain};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Status, spec};
use crate::compute::{self, Compute};
use crate::files;

const UPSTREAM: &str = "upstream.json";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub step: usize,
    pub steps: usize,
    pub epoch: usize,
    pub epochs: usize,
    pub steps_per_second: Option<f64>,
    /// What is going on other than training steps, such as `features 120/3600`.
    pub activity: Option<String>,
}

impl Progress {
    pub fn fraction(&self) -> f64 {
        self.step as f64 / self.steps.max(1) as f64
    }

    pub fn time_left(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.steps.saturating_sub(self.step) as f64 / self.steps_per_second?).ok()
    }
}

/// `status.json`, rewritten for as long as the attempt lives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Heartbeat {
    pub status: Status,
    pub host: String,
    pub pid: u32,
    pub compute: Compute,
    #[serde(flatten)]
    pub progress: Progress,
    pub error: Option<String>,
    /// What the user should know of a run that is otherwise well.
    pub note: Option<String>,
}

impl Heartbeat {
    /// From this process.
    pub fn new(status: Status, compute: Compute, progress: Progress) -> Self {
        Self { status, host: compute::host(), pid: std::process::id(), compute, progress, error: None, note: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attempt {
    run: PathBuf,
    pub number: u32,
}

impl Attempt {
    pub(super) fn new(run: &Path, number: u32) -> Self {
        Self { run: run.into(), number }
    }

    /// A run's attempts, newest first.
    pub(super) fn all(run: &Path) -> Vec<Self> {
        numbered(run, "attempt-", "").map(|number| Self::new(run, number)).collect()
    }

    /// Whether this process is the one that gets to make the attempt.
    pub fn claim(&self) -> Result<bool> {
        match files::create_directory(&self.path()) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            made => made.map(|()| true).with_context(|| format!("cannot create {}", self.path().display())),
        }
    }

    /// Whether a later attempt has been asked for.
    pub fn is_superseded(&self) -> bool {
        spec::read(&self.run).is_ok_and(|(_, request)| request.attempt > self.number)
            || Self::all(&self.run).first().is_some_and(|newest| newest.number > self.number)
    }

    pub fn ask_to_stop(&self) -> Result<()> {
        files::replace(&self.stop_request(), |_| Ok(()))
    }

    pub fn is_asked_to_stop(&self) -> bool {
        self.stop_request().exists()
    }

    /// Puts it before all that is queued, and before what was put there earlier.
    pub fn ask_to_go_first(&self, now: Timestamp) -> Result<()> {
        files::write_json(&self.first_request(), &now)
    }

    pub(super) fn asked_to_go_first(&self) -> Option<Timestamp> {
        files::read_json(&self.first_request()).ok()
    }

    pub fn beat(&self, heartbeat: &Heartbeat) -> Result<()> {
        files::write_json(&self.status(), heartbeat).or_else(|why| match why.downcast_ref().map(io::Error::kind) {
            Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => self.beat_in_place(heartbeat),
            _ => Err(why),
        })
    }

    /// A full disk has no room for a new file, but the old one has its block.
    fn beat_in_place(&self, heartbeat: &Heartbeat) -> Result<()> {
        let (mut file, json) = (File::options().write(true).open(self.status())?, serde_json::to_vec(heartbeat)?);
        file.write_all(&json)?;
        Ok(file.set_len(json.len() as u64)?)
    }

    pub fn heartbeat(&self) -> Option<Heartbeat> {
        files::read_json(&self.status()).ok()
    }

    /// When the attempt last gave a sign of life, by the file system's clock.
    pub(super) fn last_seen(&self) -> Option<SystemTime> {
        fs::metadata(self.status()).or_else(|_| fs::metadata(self.path())).and_then(|file| file.modified()).ok()
    }

    /// Notes which attempt of the upstream run this one builds on, since that run may be trained again.
    pub fn build_on(&self, upstream: &Self) -> Result<()> {
        files::write_json(&self.path().join(UPSTREAM), &upstream.number)
    }

    pub fn built_on(&self, upstream: &Path) -> Option<Self> {
        files::read_json(&self.path().join(UPSTREAM)).ok().map(|number| Self::new(upstream, number))
    }

    pub fn path(&self) -> PathBuf {
        self.run.join(format!("attempt-{}", self.number))
    }

    pub fn log(&self) -> PathBuf {
        self.path().join("log")
    }

    pub fn metrics(&self) -> PathBuf {
        self.path().join("metrics.jsonl")
    }

    pub fn checkpoint(&self, step: usize) -> PathBuf {
        self.path().join(format!("checkpoint-{step}.safetensors"))
    }

    /// Newest first.
    pub fn checkpoints(&self) -> impl Iterator<Item = PathBuf> {
        numbered(&self.path(), "checkpoint-", ".safetensors").map(|step| self.checkpoint(step))
    }

    /// Deletes this and the earlier attempts' checkpoints and snapshots but for those `kept`, and what a killed one half wrote.
    pub fn prune(&self, kept: &[&Path]) {
        let is_unfinished = |name: &String| name.starts_with(files::UNFINISHED);
        for attempt in Self::all(&self.run).iter().filter(|attempt| attempt.number <= self.number) {
            let litter = files::names(&attempt.path()).filter(|name| attempt != self && is_unfinished(name));
            let files =
                chain!(attempt.checkpoints(), [attempt.snapshot()], litter.map(|name| attempt.path().join(name)));
            // What stays only takes room.
            files.filter(|file| !kept.contains(&file.as_path())).for_each(|file| drop(fs::remove_file(file)));
        }
    }

    pub fn weights(&self) -> PathBuf {
        self.path().join("weights.safetensors")
    }

    /// The generator as it was at a recent validation, until the run has finished.
    pub fn snapshot(&self) -> PathBuf {
        self.path().join("snapshot.safetensors")
    }

    pub(super) fn status(&self) -> PathBuf {
        self.path().join("status.json")
    }

    fn first_request(&self) -> PathBuf {
        self.run.join(format!("first-{}", self.number))
    }

    fn stop_request(&self) -> PathBuf {
        self.run.join(format!("stop-{}", self.number))
    }
}

/// The numbers that stand between `start` and `end` in the names in `folder`, highest first.
fn numbered<N: FromStr + Ord + Copy>(folder: &Path, start: &str, end: &str) -> impl Iterator<Item = N> + use<N> {
    let numbers =
        files::names(folder).filter_map(|name| name.strip_prefix(start)?.strip_suffix(end)?.parse::<N>().ok());
    numbers.sorted_by_key(|&number| Reverse(number))
}
