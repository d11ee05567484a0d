//! A run as its folder shows it at one moment.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Attempt, Heartbeat, Progress, Request, Spec, spec};
use crate::compute::Compute;
use crate::files;

/// A running attempt that has been silent for this long is lost.
const PATIENCE: Duration = Duration::from_secs(20);
/// Holds an empty file for each experiment that asked for the run.
pub(super) const EXPERIMENTS: &str = "experiments";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Queued,
    Running,
    Stopped,
    Finished,
    Failed,
    Lost,
}

impl Status {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }

    pub fn can_resume(self) -> bool {
        matches!(self, Self::Stopped | Self::Failed | Self::Lost)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub path: PathBuf,
    pub spec: Spec,
    pub request: Request,
    pub experiments: Vec<String>,
    pub status: Status,
    /// When it was moved to the front, while it is queued.
    pub first: Option<Timestamp>,
    /// The attempts that led to the present state, newest first.
    pub attempts: Vec<Attempt>,
    /// The newest of theirs.
    pub heartbeat: Option<Heartbeat>,
    /// The newest attempt that finished. It stands while the run trains again.
    pub result: Option<Attempt>,
}

impl Run {
    pub(super) fn read(path: &Path, now: impl FnOnce() -> SystemTime) -> Result<Self> {
        let (spec, mut request) = spec::read(path)?;
        let beats: Vec<_> = Attempt::all(path).into_iter().map(|attempt| (attempt.heartbeat(), attempt)).collect();
        // A `run.json` that was deleted and written anew knows nothing of the attempts beside it.
        request.attempt = beats.first().map_or(0, |(_, newest)| newest.number).max(request.attempt);
        let finished = |beat: &Option<Heartbeat>| beat.as_ref().is_some_and(|beat| beat.status == Status::Finished);
        let result = beats.iter().find(|(beat, _)| finished(beat)).map(|(_, attempt)| attempt.clone());

        let status = match beats.first().filter(|(_, newest)| newest.number >= request.attempt) {
            None if Attempt::new(path, request.attempt).is_asked_to_stop() => Status::Stopped,
            None => Status::Queued,
            Some((Some(beat), _)) if beat.status != Status::Running => beat.status,
            Some((_, attempt)) => {
                let silence = attempt.last_seen().and_then(|seen| now().duration_since(seen).ok());
                if silence.is_some_and(|silence| silence > PATIENCE) { Status::Lost } else { Status::Running }
            }
        };
        let (beats, attempts): (Vec<_>, _) = beats.into_iter().filter(|(_, at)| at.number >= request.since).unzip();
        let heartbeat = beats.into_iter().flatten().next();

        let experiments = files::names(&path.join(EXPERIMENTS)).sorted().collect();
        let first =
            (status == Status::Queued).then(|| Attempt::new(path, request.attempt).asked_to_go_first()).flatten();
        Ok(Self { path: path.into(), spec, request, experiments, status, first, attempts, heartbeat, result })
    }

    pub fn id(&self) -> &str {
        &self.spec.id
    }

    /// The attempt that was last asked for, which may not have begun.
    pub fn requested(&self) -> Attempt {
        Attempt::new(&self.path, self.request.attempt)
    }

    /// The newest attempt that got as far as training. Each holds the records of those before it.
    pub fn recorded(&self) -> Option<&Attempt> {
        self.attempts.iter().find(|attempt| attempt.metrics().exists())
    }

    /// Whether later stages can build on it now.
    pub fn is_ready(&self) -> bool {
        self.result.is_some() && !self.status.is_live()
    }

    pub fn progress(&self) -> Progress {
        self.heartbeat.as_ref().map(|beat| beat.progress.clone()).unwrap_or_default()
    }

    /// Where it trains or trained; before that, where it was asked to.
    pub fn compute(&self) -> Compute {
        self.heartbeat.as_ref().filter(|_| self.status != Status::Queued).map_or(self.request.compute, |b| b.compute)
    }

    pub fn note(&self) -> Option<&str> {
        self.heartbeat.as_ref()?.note.as_deref()
    }

    /// Why it failed or is lost.
    pub fn error(&self) -> Option<&str> {
        let error = self.heartbeat.as_ref().and_then(|beat| beat.error.as_deref());
        match self.status {
            Status::Failed => error,
            Status::Lost => error.or(Some("it went silent; resume goes on from its last checkpoint")),
            _ => None,
        }
    }
}
