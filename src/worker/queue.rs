//! Why each queued run has not started.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::detach;
use super::slurm::{self, Answers};
use crate::compute;
use crate::experiment::Workspace;
use crate::files;
use crate::runs::{Run, Scan, Status};

/// A worker rewrites its notes more often than this.
const STALE: Duration = Duration::from_secs(15);

/// What a worker says that each run waits for, by id.
pub(super) type Notes = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Queue {
    reasons: BTreeMap<String, String>,
    /// Queued, but behind a run that will not finish unless someone acts.
    stuck: BTreeSet<String>,
    unserved: bool,
    has_jobs: bool,
}

/// How a note starts if its worker can never take the run.
pub(super) const ANOTHER_HOST: &str = "a host with";

pub(super) fn workers_folder(workspace: &Workspace) -> PathBuf {
    workspace.runs.path().join("workers")
}

/// Each host's worker keeps its lock, notes and log under this name.
pub(super) fn worker_file(workspace: &Workspace, extension: &str) -> PathBuf {
    workers_folder(workspace).join(format!("{}.{extension}", compute::host()))
}

pub(super) fn is_from(run: &Run, host: &str) -> bool {
    run.request.host.as_ref().is_none_or(|asker| asker == host)
}

pub(super) fn for_workers(scan: &Scan) -> impl Iterator<Item = &Run> + Clone {
    scan.runs.iter().filter(|run| run.status == Status::Queued && run.request.job.is_none())
}

/// The runs that a worker could start now, in the order of their turns.
pub(super) fn ready(scan: &Scan) -> impl Iterator<Item = &Run> {
    for_workers(scan).filter(|run| awaited(run, scan).is_none()).sorted_by_key(|run| Reverse(run.first))
}

/// Those that will be ready without anyone's help.
pub(super) fn coming(scan: &Scan) -> impl Iterator<Item = &Run> + Clone {
    for_workers(scan)
        .filter(|run| cause(run, scan).is_some_and(|cause| cause.status == Status::Running || slurm::is_open(cause)))
}

/// The run at the head of the line that `run` waits in.
fn cause<'a>(run: &'a Run, scan: &'a Scan) -> Option<&'a Run> {
    let mut line = scan.ancestors(run).take_while(|upstream| !upstream.is_ready());
    line.find(|upstream| upstream.status != Status::Queued || awaited(upstream, scan).is_none())
}

fn awaited<'a>(run: &'a Run, scan: &Scan) -> Option<&'a String> {
    run.spec.upstream.iter().find(|id| !scan.get(id).is_some_and(Run::is_ready))
}

impl Queue {
    pub fn read(workspace: &Workspace, scan: &Scan) -> Self {
        let mut queue = Self::default();
        for run in scan.runs.iter().filter(|run| run.status == Status::Queued) {
            let Some(id) = awaited(run, scan) else { continue };
            let cause = cause(run, scan);
            let reason = match cause {
                Some(run) => format!("waits for run {} ({}, {})", run.id(), run.spec.stage.title(), run.status),
                None => format!("waits for run {id}, but a run before it is missing"),
            };
            queue.reasons.insert(run.id().into(), reason);
            queue.stuck.extend(cause.is_none_or(|run| !slurm::may_go_on(run)).then(|| run.id().into()));
        }
        queue.has_jobs = scan.runs.iter().any(slurm::is_open);
        let answers = queue.has_jobs.then(|| Answers::last(workspace));
        for run in scan.runs.iter().filter(|run| slurm::is_open(run) && run.status != Status::Running) {
            let Some((job, answers)) = run.request.job.zip(answers.as_ref()) else { continue };
            queue.reasons.entry(run.id().into()).or_insert_with(|| answers.explain(job));
        }
        if ready(scan).next().is_some() && workspace.runs.is_full() {
            let reason = format!("waits for room on the disk of {}", workspace.runs.path().display());
            queue.reasons.extend(ready(scan).map(|run| (run.id().into(), reason.clone())));
            return queue;
        }
        let host = compute::host();
        for run in ready(scan) {
            // Looking from a login node must not make it train what was queued elsewhere.
            let asker = run.request.host.as_ref().filter(|_| !is_from(run, &host));
            let place = asker.map(|asker| format!(" on {asker}, or `sceneshift worker` on another host"));
            queue.reasons.insert(run.id().into(), format!("waits for a worker{}", place.unwrap_or_default()));
            queue.unserved |= asker.is_none();
        }
        if let Some(notes) = ready(scan).next().and_then(|_| fresh_notes(workspace)) {
            queue.unserved = false;
            let noted =
                ready(scan).filter_map(|run| Some((run.id().into(), format!("waits for {}", notes.get(run.id())?))));
            queue.reasons.extend(noted);
        }
        queue
    }

    pub fn waiting(&self, id: &str) -> Option<&str> {
        self.reasons.get(id).map(String::as_str)
    }

    pub fn is_stuck(&self, id: &str) -> bool {
        self.stuck.contains(id)
    }

    /// Asks Slurm, if that is due. Starts a worker if runs could start and none has been heard from, as after a reboot.
    pub fn revive(&self, workspace: &Workspace) -> Result<()> {
        if self.has_jobs && Answers::are_due(workspace) {
            // A busy controller may take a minute.
            let workspace = workspace.clone();
            thread::spawn(move || slurm::survey_if_due(&workspace));
        }
        if self.unserved { detach::start(workspace) } else { Ok(()) }
    }
}

/// Of all the hosts whose worker is up. One that could take a run has the last word.
fn fresh_notes(workspace: &Workspace) -> Option<Notes> {
    let (now, files) = (workspace.runs.now(), files::paths(&workers_folder(workspace)));
    let is_fresh = |file: &PathBuf| files::age(file, now).is_some_and(|age| age < STALE);
    let files = files.filter(|file| file.extension().is_some_and(|ending| ending == "json")).filter(is_fresh).sorted();
    let hosts = files.filter_map(|file| files::read_json::<Notes>(&file).ok()).collect_vec();
    (!hosts.is_empty())
        .then(|| hosts.into_iter().flatten().sorted_by_key(|(_, why)| !why.starts_with(ANOTHER_HOST)).collect())
}
