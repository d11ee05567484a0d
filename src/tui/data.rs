//! What the views show of the workspace, as plain values.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::compute::Compute;
use crate::experiment::{Entry, Index};
use crate::runs::{Progress, Run, Scan, Stage, Status};
use crate::worker::Queue;

/// An experiment's file and its runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub name: String,
    /// An import has no file.
    pub path: Option<PathBuf>,
    /// Or what is wrong with the file.
    pub description: Result<String, String>,
    pub jobs: Vec<Job>,
}

/// A place for a run in an experiment.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub key: JobKey,
    pub run: Option<Launched>,
}

/// Tells an experiment's jobs apart, before and after they are launched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobKey {
    pub stage: Stage,
    pub seed: u64,
    pub variant: String,
    /// The id of a run launched with other settings than the file now has.
    pub unplanned: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Launched {
    pub id: String,
    /// Differs between runs of the same settings that must not be averaged.
    pub origin: String,
    pub status: Status,
    pub compute: Compute,
    /// Slurm's.
    pub job: Option<u64>,
    /// Whether it was moved to the front of the queue.
    pub is_first: bool,
    pub progress: Progress,
    /// Why it waits, or why it failed.
    pub reason: Option<String>,
    /// A remark from training.
    pub note: Option<String>,
}

impl Listed {
    pub fn new(entry: &Entry, index: &Index, queue: &Queue) -> Self {
        let launched = |run| Launched::new(run, queue);
        let slots = entry.experiment.as_ref().map(|experiment| experiment.slots(index)).unwrap_or_default();
        let planned = slots.iter().map(|slot| Job {
            key: JobKey { stage: slot.stage, seed: slot.seed, variant: slot.variant.clone(), unplanned: None },
            run: slot.run.map(launched),
        });
        // Editing or breaking the file must not hide what it has set going.
        let placed: HashSet<_> = slots.iter().filter_map(|slot| slot.run).map(Run::id).collect();
        let others =
            index.scan.runs.iter().filter(|run| run.experiments.contains(&entry.name) && !placed.contains(run.id()));
        let seeds: HashSet<_> = slots.iter().map(|slot| slot.seed).collect();
        let others = others.sorted_by_key(|run| run.spec.seed).map(|run| {
            let variant = entry.experiment.as_ref().map(|experiment| experiment.variant(index.configuration(run))).ok();
            // Where neither its settings nor its seed set it apart, its id must.
            let variant = variant
                .filter(|variant| !variant.is_empty() || !seeds.contains(&run.spec.seed))
                .unwrap_or_else(|| run.id().into());
            let key = JobKey { stage: run.spec.stage, seed: run.spec.seed, variant, unplanned: Some(run.id().into()) };
            Job { key, run: Some(launched(run)) }
        });
        Self {
            name: entry.name.clone(),
            path: Some(entry.path.clone()),
            description: entry.experiment.as_ref().map(|it| it.description.clone()).map_err(ToString::to_string),
            jobs: planned.chain(others).collect(),
        }
    }

    /// One for each name that predictions were imported under.
    pub fn imported(scan: &Scan, queue: &Queue) -> impl Iterator<Item = Self> {
        let runs = scan.runs.iter().filter(|run| run.spec.stage == Stage::Import).sorted_by_key(|run| run.spec.seed);
        let jobs = runs.flat_map(|run| {
            let key = JobKey { stage: Stage::Import, seed: run.spec.seed, variant: String::new(), unplanned: None };
            run.experiments
                .iter()
                .map(move |name| (name.clone(), Job { key: key.clone(), run: Some(Launched::new(run, queue)) }))
        });
        let listed = |(name, jobs)| Self { name, path: None, description: Ok("Imported predictions".into()), jobs };
        jobs.into_group_map().into_iter().map(listed).sorted_by(|a, b| a.name.cmp(&b.name))
    }

    /// Follows the progress of its runs.
    pub fn refresh(&mut self, scan: &Scan, queue: &Queue) {
        for job in self.jobs.iter_mut().filter(|job| job.status().is_some_and(|status| status != Status::Finished)) {
            job.run = job.run.as_ref().and_then(|run| scan.get(&run.id)).map(|run| Launched::new(run, queue));
        }
    }

    /// The job that best tells how the experiment is doing.
    pub fn foremost(&self) -> Option<&Job> {
        let urgency = |job: &&Job| match job.status() {
            Some(Status::Running) => 0,
            Some(Status::Failed | Status::Lost) => 1,
            Some(Status::Queued) => 2,
            Some(Status::Stopped) => 3,
            None => 4,
            Some(Status::Finished) => 5,
        };
        let unfinished = self.counted().min_by_key(urgency).filter(|job| job.status() != Some(Status::Finished));
        unfinished.or_else(|| self.counted().last())
    }

    /// How much is done, with every run weighing the same.
    pub fn fraction(&self) -> f64 {
        let done: f64 = self.counted().filter_map(|job| job.run.as_ref()).map(Launched::fraction).sum();
        done / self.counted().count().max(1) as f64
    }

    /// Until the runs that are training now have finished.
    pub fn time_left(&self) -> Option<Duration> {
        self.jobs.iter().filter_map(|job| job.run.as_ref()?.time_left()).max()
    }

    pub fn variants(&self) -> impl Iterator<Item = &str> + Clone {
        self.jobs.iter().map(|job| job.key.variant.as_str())
    }

    pub fn has(&self, status: Status) -> bool {
        self.counted().any(|job| job.status() == Some(status))
    }

    fn counted(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().filter(|job| job.key.unplanned.is_none() || job.status().is_some_and(Status::is_live))
    }
}

impl Job {
    pub fn status(&self) -> Option<Status> {
        self.run.as_ref().map(|run| run.status)
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.key.stage.title(), self.point())
    }

    /// Its seed and variant: `seed 1 threshold=0.85`.
    pub fn point(&self) -> String {
        format!("seed {} {}", self.key.seed, self.variant().join(" ").replace("self_train.", "")).trim_end().into()
    }

    /// The settings that set it apart. The runs before it show how many rounds there are.
    pub fn variant(&self) -> impl Iterator<Item = &str> {
        self.key.variant.split(' ').filter(|part| !part.is_empty() && !part.starts_with("self_train.rounds="))
    }
}

impl Launched {
    fn new(run: &Run, queue: &Queue) -> Self {
        Self {
            id: run.id().into(),
            origin: run.spec.origin(),
            status: run.status,
            compute: run.compute(),
            job: run.request.job.map(|job| job.id),
            is_first: run.first.is_some(),
            progress: run.progress(),
            reason: queue.waiting(run.id()).or(run.error()).map(String::from),
            note: run.note().map(String::from),
        }
    }

    pub fn fraction(&self) -> f64 {
        if self.status == Status::Finished { 1.0 } else { self.progress.fraction().min(1.0) }
    }

    pub fn time_left(&self) -> Option<Duration> {
        self.progress.time_left().filter(|_| self.status == Status::Running)
    }
}
