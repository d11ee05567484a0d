//! What runs inside a job.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use signal_hook::consts::SIGUSR1;

use super::{Answers, call, time_limit};
use crate::compute::Compute;
use crate::experiment::Workspace;
use crate::runs::{Progress, Run, Status};
use crate::train;

/// `run.json` is written after `sbatch` returns, and a network disk may show it a minute late.
const PATIENCE: Duration = Duration::from_secs(120);

/// Fails unless the run finishes, so that no job after it starts.
pub fn work(workspace: &Workspace, id: &str, compute: Compute, job: u64) -> Result<()> {
    let has_received_usr1 = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(SIGUSR1, has_received_usr1.clone())?;
    let mut run = await_turn(workspace, id, job)?;
    let ask_again = |run: &Run| workspace.runs.queue(run.request.job, &run.spec, Some(run), compute, false);
    // Slurm has started the job anew, and its last process could not say so.
    if !matches!(run.status, Status::Queued | Status::Finished) && !run.requested().is_asked_to_stop() {
        ask_again(&run)?;
        run = workspace.runs.open(id)?;
    }

    let (before, mut goes_on) = (run.progress().step, false);
    train::attempt(run.clone(), compute, workspace.site(), |progress: &Progress| {
        // Slurm also sends USR1 when it pre-empts a job, and a later start may then get further.
        let has_timed_out_without_progress = has_received_usr1.load(Ordering::Relaxed)
            && progress.step <= before
            && time_limit::is_time_limit_near(job, workspace.slurm.warning_seconds);
        ensure!(
            !has_timed_out_without_progress,
            "its job's time ran out before it could take a step; raise slurm.time, and resume"
        );
        goes_on = true;
        ask_again(&run)
    })?;
    if goes_on {
        // This is refused for a job that was cancelled, or that Slurm has requeued itself.
        let requeued = call("scontrol", &["requeue".into(), "Incomplete".into(), job.to_string()], "");
        Answers::expire(workspace)?;
        requeued?;
    }
    let status = workspace.runs.open(id)?.status;
    ensure!(status == Status::Finished, "run {id} is {status}");
    Ok(())
}

/// The run, once it names this job and the run before it shows as finished here.
fn await_turn(workspace: &Workspace, id: &str, job: u64) -> Result<Run> {
    let start = Instant::now();
    loop {
        let is_ready = |id: &String| workspace.runs.open(id).is_ok_and(|upstream| upstream.is_ready());
        let own = workspace.runs.open(id).ok().filter(|run| run.request.job.is_some_and(|named| named.id == job));
        match own {
            Some(run) if run.spec.upstream.iter().all(is_ready) || start.elapsed() > PATIENCE => return Ok(run),
            _ => ensure!(start.elapsed() <= PATIENCE, "run {id} is not this job's"),
        }
        thread::sleep(Duration::from_millis(200));
    }
}
