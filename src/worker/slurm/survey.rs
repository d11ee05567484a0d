//! Says for a run whose job ended without a word what became of it.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;

use super::submit::log;
use super::{Answers, cancel, cluster};
use crate::experiment::Workspace;
use crate::runs::{Heartbeat, Job, Run, Status};
use crate::worker::lock::Lock;

/// The states that a job never leaves, but for COMPLETED, after which the run has spoken for itself.
const ENDINGS: [(&str, Status); 8] = [
    ("CANCELLED", Status::Stopped),
    ("PREEMPTED", Status::Stopped),
    ("TIMEOUT", Status::Stopped),
    ("DEADLINE", Status::Stopped),
    ("NODE_FAIL", Status::Lost),
    ("BOOT_FAIL", Status::Lost),
    ("OUT_OF_MEMORY", Status::Failed),
    ("FAILED", Status::Failed),
];

/// Whether it has a job, whose end has not been recorded.
pub fn is_open(run: &Run) -> bool {
    let is_silent =
        run.status == Status::Lost && run.heartbeat.as_ref().is_none_or(|beat| beat.status == Status::Running);
    run.request.job.is_some() && (run.status.is_live() || is_silent)
}

/// A silent run whose job is only suspended, or will be started again, is as good as live.
pub fn may_go_on(run: &Run) -> bool {
    run.status.is_live() || is_open(run)
}

/// Tells whether Slurm was asked. Why that failed is kept with its answers.
pub fn survey_if_due(workspace: &Workspace) -> bool {
    // A host without Slurm must leave the turn to one that has it.
    let lock = (Answers::are_due(workspace) && cluster().is_ok()).then(|| Lock::on_queue(workspace).ok()).flatten();
    lock.is_some_and(|lock| Answers::are_due(workspace) && survey(workspace, &lock).is_ok())
}

/// Asks Slurm about the open runs. The queue must not change meanwhile.
pub fn survey(workspace: &Workspace, _queue: &Lock) -> Result<()> {
    let scan = &workspace.runs.scan();
    let here = if scan.runs.iter().any(is_open) { cluster()? } else { return Ok(()) };
    let job_of = |run: &Run| run.request.job.filter(|job| job.cluster == here);
    let open = scan.runs.iter().filter(|run| is_open(run)).filter_map(|run| Some((run, job_of(run)?)));
    let open = open.sorted_by_key(|(run, _)| run.spec.stage).collect_vec();
    let unfinished = |run| scan.ancestors(run).next().filter(|upstream| !upstream.is_ready());
    let jobs = open.iter().flat_map(|&(run, job)| [Some(job), unfinished(run).and_then(job_of)]).flatten();
    let answers = Answers::ask(workspace, &jobs.map(|job| job.id).unique().collect_vec())?;
    let is_alive =
        |job: Job| answers.jobs.get(&job.id).is_some_and(|(state, _)| ENDINGS.iter().all(|(name, _)| name != state));

    let (mut ended, mut doomed) = (HashSet::new(), Vec::new());
    for (seen, job) in open {
        let is_mine = job.user == rustix::process::getuid().as_raw();
        let dead_end = unfinished(seen).filter(|upstream| {
            let is_over = !may_go_on(upstream) && !job_of(upstream).is_some_and(is_alive);
            is_mine && (is_over || ended.contains(upstream.id()))
        });
        let state = answers.jobs.get(&job.id).map(|(state, _)| state.as_str());
        let ending = ENDINGS.iter().find(|(name, _)| Some(*name) == state);
        let is_forgotten = state.is_none() && is_mine;
        let is_back = state == Some("PENDING") && seen.status == Status::Lost;
        if !(dead_end.is_some() || ending.is_some() || is_forgotten || is_back) {
            continue;
        }
        // It may have spoken since the scan. While it beats, it still may.
        let run = workspace.runs.open(seen.id())?;
        if !is_open(&run) || run.request != seen.request || run.status == Status::Running {
            continue;
        }
        let Job { id, .. } = job;
        let (status, words) = match (dead_end, ending) {
            // Slurm would cancel it too, but only at its next round.
            (Some(upstream), _) => {
                doomed.push(job);
                (
                    Status::Stopped,
                    format!("Slurm job {id} was cancelled, as run {} before it did not finish", upstream.id()),
                )
            }
            (_, Some(&("FAILED", status))) => {
                (status, format!("Slurm job {id} failed; see {}", log(&run.path).display()))
            }
            (_, Some(&("OUT_OF_MEMORY", status))) => {
                (status, format!("Slurm job {id} ended as OUT_OF_MEMORY; request more with --mem in slurm.flags"))
            }
            (_, Some(&(state, status))) => (status, format!("Slurm job {id} ended as {state}")),
            _ if is_back => {
                workspace.runs.queue(Some(job), &run.spec, Some(&run), run.request.compute, false)?;
                continue;
            }
            _ => (Status::Lost, format!("Slurm no longer knows job {id}")),
        };
        conclude(&run, status, words)?;
        ended.insert(seen.id());
    }
    cancel(doomed.into_iter())
}

fn conclude(run: &Run, status: Status, words: String) -> Result<()> {
    let attempt = run.requested();
    if run.status == Status::Queued && !attempt.claim()? {
        return Ok(());
    }
    let mut beat = Heartbeat::new(status, run.compute(), run.progress());
    *if status == Status::Stopped { &mut beat.note } else { &mut beat.error } = Some(words);
    attempt.beat(&beat)
}
