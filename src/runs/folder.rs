//! The folder of all runs, which is also the queue.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;
use std::{fs, iter, panic, thread};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use jiff::Timestamp;

use super::run::EXPERIMENTS;
use super::unreadable::{self, UnreadableRun};
use super::{Attempt, Heartbeat, Job, Outputs, Progress, Request, Run, Spec, Status, spec};
use crate::compute::{self, Compute, nvidia};
use crate::files;

/// Many runs are read by this many threads, which also overlaps the waits for a network disk.
const READERS: usize = 8;
const FEWEST_A_READER: usize = 64;
const FEWEST_FREE_BYTES: u64 = 1 << 18;

#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    /// Whether this version knows all of a run's settings, and its stage's revision.
    understands: fn(&Spec) -> bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scan {
    /// In the order that they were queued.
    pub runs: Vec<Run>,
    /// The other run directories.
    pub problems: Vec<UnreadableRun>,
    places: HashMap<String, usize>,
}

impl Scan {
    pub(super) fn new(mut runs: Vec<Run>, mut problems: Vec<UnreadableRun>) -> Self {
        runs.sort_by(|a, b| (a.request.queued, a.id()).cmp(&(b.request.queued, b.id())));
        problems.sort();
        Self { places: runs.iter().map(|run| run.id().into()).zip(0..).collect(), runs, problems }
    }

    pub fn get(&self, id: &str) -> Option<&Run> {
        self.runs.get(*self.places.get(id)?)
    }

    /// The runs that `run` is built on, nearest first.
    pub fn ancestors<'a>(&'a self, run: &'a Run) -> impl Iterator<Item = &'a Run> {
        let upstream = |run: &&Run| self.get(run.spec.upstream.first()?).filter(|up| up.spec.stage < run.spec.stage);
        iter::successors(Some(run), upstream).skip(1)
    }
}

impl Folder {
    pub fn new(path: PathBuf, understands: fn(&Spec) -> bool) -> Self {
        Self { path, understands }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn open(&self, id: &str) -> Result<Run> {
        self.open_at(id, || self.now())
    }

    fn open_at(&self, id: &str, now: impl FnOnce() -> SystemTime) -> Result<Run> {
        let run = Run::read(&self.path.join(id), now)?;
        ensure!((self.understands)(&run.spec), spec::newer(&run.path));
        Ok(run)
    }

    pub fn find(&self, id: &str) -> Result<Option<Run>> {
        spec::exists(&self.path.join(id)).then(|| self.open(id)).transpose()
    }

    /// Fails if this directory exists but cannot be listed, in which case a scan is empty.
    pub fn check_access(&self) -> Result<()> {
        unreadable::ignore_missing(fs::read_dir(&self.path))
            .with_context(|| format!("cannot read {}", self.path.display()))
    }

    pub fn scan(&self) -> Scan {
        self.read(&self.names())
    }

    /// Of all that may be a run.
    pub(super) fn names(&self) -> Vec<String> {
        files::names(&self.path).collect()
    }

    pub(super) fn read(&self, names: &[String]) -> Scan {
        let now = LazyLock::new(|| self.now());
        let read = |name: &String| {
            let opened = self.open_at(name, || *now).and_then(|run| unreadable::check_access(&run).map(|()| run));
            match opened {
                // A copy under another name would count as one more seed.
                Ok(run) => (run.id() == name).then_some(Ok(run)),
                Err(error) => unreadable::is_run_directory(&self.path.join(name))
                    .then(|| Err(UnreadableRun { id: name.clone(), message: format!("{error:#}") })),
            }
        };
        let (runs, problems) = thread::scope(|scope| {
            let shares = names.chunks(names.len().div_ceil(READERS).max(FEWEST_A_READER));
            let readers = shares.map(|share| scope.spawn(|| share.iter().filter_map(read).collect_vec())).collect_vec();
            let shares = readers.into_iter().map(|it| it.join().unwrap_or_else(|panic| panic::resume_unwind(panic)));
            shares.flatten().partition_result()
        });
        Scan::new(runs, problems)
    }

    /// Asks for the attempt after `earlier`'s. Those who ask at once ask for the same attempt, so it starts once.
    pub fn queue(
        &self,
        job: Option<Job>,
        spec: &Spec,
        earlier: Option<&Run>,
        compute: Compute,
        afresh: bool,
    ) -> Result<()> {
        spec::write(&self.path.join(&spec.id), spec.clone(), Request { job, ..request(earlier, compute, afresh) })
    }

    /// Adds a result that was made elsewhere. It is finished before any worker can see it.
    pub fn deposit(&self, spec: &Spec, earlier: Option<&Run>, outputs: &Outputs) -> Result<()> {
        let (path, mut request) = (self.path.join(&spec.id), request(earlier, Compute::Cpu, true));
        files::create_directories(&path).with_context(|| format!("cannot create {}", path.display()))?;
        while !Attempt::new(&path, request.attempt).claim()? {
            request.attempt += 1;
        }
        let attempt = Attempt::new(&path, request.attempt);
        outputs.save(&attempt)?;
        attempt.beat(&Heartbeat::new(Status::Finished, Compute::Cpu, Progress::default()))?;
        spec::write(&path, spec.clone(), request)
    }

    /// Follows a corpus that has moved, and sends a run that has not started to another compute.
    pub fn amend(&self, run: &Run, spec: &Spec, compute: Option<Compute>) -> Result<()> {
        let mut request = run.request.clone();
        if let Some(compute) = compute.filter(|_| run.status == Status::Queued && request.job.is_none()) {
            (request.compute, request.visible_gpus, request.host) =
                (compute, nvidia::visible_devices(), Some(compute::host()));
        }
        if (spec, &request) == (&run.spec, &run.request) {
            Ok(())
        } else {
            spec::write(&run.path, spec.clone(), request)
        }
    }

    /// Notes that `experiment` uses the run.
    pub fn label(&self, id: &str, experiment: &str) -> Result<()> {
        files::open_for_appending(&self.path.join(id).join(EXPERIMENTS).join(experiment)).map(drop)
    }

    pub fn unlabel(&self, run: &Run, experiment: &str) -> Result<()> {
        let marker = run.path.join(EXPERIMENTS).join(experiment);
        let labelled = run.experiments.iter().any(|name| name == experiment);
        if labelled {
            fs::remove_file(&marker).with_context(|| format!("cannot remove {}", marker.display()))
        } else {
            Ok(())
        }
    }

    /// The text of each `run.json` that `scan` could not open, by its folder's name.
    pub fn unopened(&self, scan: &Scan) -> Vec<(String, String)> {
        let names = self.names().into_iter().filter(|name| scan.get(name).is_none());
        names.filter_map(|name| spec::text(&self.path.join(&name)).map(|text| (name, text))).collect()
    }

    /// Too full for a run to so much as say that it has started.
    pub fn is_full(&self) -> bool {
        files::disk(&self.path).is_some_and(|disk| disk.free < FEWEST_FREE_BYTES)
    }

    pub fn remove(&self, run: &Run) -> Result<()> {
        // Renamed first, so that no reader meets half a run.
        let removed = tempfile::tempdir_in(&self.path).and_then(|bin| {
            fs::rename(&run.path, bin.path().join(run.id()))?;
            bin.close()
        });
        removed.with_context(|| format!("cannot remove {}", run.path.display()))
    }

    /// The time by the clock that stamps these files, which on a network disk is not this host's.
    pub fn now(&self) -> SystemTime {
        let stamped = tempfile::tempfile_in(&self.path).and_then(|file| file.metadata()?.modified());
        stamped.unwrap_or_else(|_| SystemTime::now())
    }
}

fn request(earlier: Option<&Run>, compute: Compute, afresh: bool) -> Request {
    let attempt = earlier.map_or(1, |run| run.request.attempt + 1);
    let since = earlier.filter(|_| !afresh).map_or(attempt, |run| run.request.since);
    let (visible_gpus, host) = (nvidia::visible_devices(), Some(compute::host()));
    Request { attempt, since, compute, visible_gpus, host, job: None, queued: Timestamp::now() }
}
