//! Sending runs to the workers or to Slurm.

use std::collections::HashSet;

use anyhow::Result;

use super::lock::Lock;
use super::{detach, probe, queue, slurm};
use crate::compute::{self, Compute};
use crate::experiment::Workspace;
use crate::runs::{Run, Spec, Status};

/// What the user has said of where runs should train.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Wish {
    pub compute: Option<Compute>,
    pub slurm: Option<bool>,
}

#[derive(Clone, Copy)]
pub struct Venue {
    pub compute: Compute,
    pub slurm: bool,
}

impl Wish {
    /// What was left unfinished on a cluster must not go on at its login node, unless the user says so.
    pub(super) fn after<'a>(self, earlier: impl IntoIterator<Item = &'a Run>) -> Self {
        let was_submitted = earlier.into_iter().any(|run| run.request.job.is_some() && run.status != Status::Finished);
        Self { slurm: self.slurm.or(was_submitted.then_some(true)), ..self }
    }

    /// What is not said is as in the workspace.
    pub(super) fn venue(self, workspace: &Workspace) -> Result<Venue> {
        let (slurm, asked) = (self.slurm.unwrap_or(workspace.slurm.always), self.compute.or(workspace.compute));
        if slurm {
            return Ok(Venue { compute: slurm::compute(workspace, asked)?, slurm });
        }
        let compute = Compute::choose(asked)?;
        probe::probe_gpu(compute)?;
        Ok(Venue { compute, slurm })
    }
}

/// One change to the queue.
pub struct Dispatch<'a> {
    workspace: &'a Workspace,
    wish: Wish,
    queued: HashSet<String>,
    needs_worker: bool,
    _lock: Lock,
}

impl<'a> Dispatch<'a> {
    /// Whether a run still waits must be known before it is left to wait.
    pub fn begin(workspace: &'a Workspace, wish: Wish) -> Result<Self> {
        let lock = Lock::on_queue(workspace)?;
        if slurm::has_been_used(workspace) {
            // Not every host that shares the folder can ask.
            drop(slurm::survey(workspace, &lock));
        }
        Ok(Self { workspace, wish, queued: HashSet::new(), needs_worker: false, _lock: lock })
    }

    /// Queues it unless it is done or on its way. The run that it builds on must have been sent.
    pub fn send(&mut self, spec: &Spec, venue: impl Fn() -> Result<Venue>, again: bool) -> Result<()> {
        let (runs, earlier) = (&self.workspace.runs, self.workspace.runs.find(&spec.id)?);
        if let Some(run) = earlier.as_ref().filter(|run| self.stands(run, again)) {
            self.needs_worker |= run.status == Status::Queued && run.request.job.is_none();
            return runs.amend(run, spec, self.wish.compute.map(|_| venue().map(|it| it.compute)).transpose()?);
        }
        let venue = venue()?;
        let job = venue.slurm.then(|| slurm::submit(self.workspace, spec, venue.compute)).transpose()?;
        let afresh = again && earlier.as_ref().is_none_or(|run| !run.status.is_live());
        runs.queue(job, spec, earlier.as_ref(), venue.compute, afresh)?;
        // Its old job would only find that the run is no longer its own.
        drop(slurm::cancel(earlier.filter(slurm::is_open).and_then(|run| run.request.job).into_iter()));
        self.needs_worker |= !venue.slurm;
        self.queued.insert(spec.id.clone());
        Ok(())
    }

    /// Returns how many runs it queued. Those go ahead even if not all were `sent`.
    pub fn end(self, sent: Result<()>) -> Result<usize> {
        // Runs queued earlier may have lost their worker.
        let host = compute::host();
        if self.needs_worker || queue::for_workers(&self.workspace.runs.scan()).any(|run| queue::is_from(run, &host)) {
            detach::start(self.workspace)?;
        }
        sent.map(|()| self.queued.len())
    }

    fn stands(&self, run: &Run, again: bool) -> bool {
        match run.status {
            Status::Queued => {
                let is_submitted = run.request.job.is_some();
                let waits_for_old_job = is_submitted && run.spec.upstream.iter().any(|id| self.queued.contains(id));
                let is_elsewhere = self.wish.slurm.is_some_and(|slurm| slurm != is_submitted);
                !waits_for_old_job && !is_elsewhere
            }
            Status::Running => true,
            Status::Finished => !again,
            Status::Stopped | Status::Failed | Status::Lost => false,
        }
    }
}
