//! What Slurm last said of the workspace's jobs. All who watch share it, so that Slurm is asked seldom.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::call;
use crate::experiment::Workspace;
use crate::files;
use crate::runs::Job;
use crate::worker::queue::workers_folder;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Answers {
    /// Each job's state and the reason for it. Slurm forgets a job some minutes after its end.
    pub(super) jobs: BTreeMap<u64, (String, String)>,
    /// Why asking failed.
    problem: Option<String>,
    is_expired: bool,
}

pub(super) fn file(workspace: &Workspace) -> PathBuf {
    workers_folder(workspace).join("slurm")
}

impl Answers {
    pub fn last(workspace: &Workspace) -> Self {
        files::read_json(&file(workspace)).unwrap_or_default()
    }

    pub fn are_due(workspace: &Workspace) -> bool {
        let pause = Duration::from_secs(workspace.slurm.poll_seconds.get());
        files::age(&file(workspace), workspace.runs.now()).is_none_or(|age| age > pause)
            || Self::last(workspace).is_expired
    }

    /// For one who knows that they no longer hold.
    pub(super) fn expire(workspace: &Workspace) -> Result<()> {
        let last = Self::last(workspace);
        if last.is_expired { Ok(()) } else { Self { is_expired: true, ..last }.keep(workspace) }
    }

    /// About all of `ids` in one call.
    pub(super) fn ask(workspace: &Workspace, ids: &[u64]) -> Result<Self> {
        if ids.is_empty() {
            return Ok(Self::default());
        }
        // Others do not ask meanwhile, and nobody asks who could not tell them.
        Self { is_expired: false, ..Self::last(workspace) }.keep(workspace)?;
        let flags = [
            "--noheader".into(),
            "--states=all".into(),
            "--format=%i|%T|%r".into(),
            format!("--jobs={}", ids.iter().join(",")),
        ];
        let lines = match call("squeue", &flags, "") {
            // Its answer for a single job that it has forgotten.
            Err(why) if why.to_string().contains("Invalid job id") => String::new(),
            Err(why) => {
                Self { problem: Some(format!("{why:#}")), ..Self::default() }.keep(workspace)?;
                return Err(why);
            }
            Ok(lines) => lines,
        };
        let jobs = lines.lines().filter_map(|line| {
            let [id, state, reason] = line.trim().splitn(3, '|').collect_array()?;
            Some((id.parse().ok()?, (state.into(), reason.into())))
        });
        let answers = Self { jobs: jobs.collect(), ..Self::default() };
        answers.keep(workspace).map(|()| answers)
    }

    /// Why a run's job is not training it.
    pub fn explain(&self, job: Job) -> String {
        match (self.jobs.get(&job.id), &self.problem) {
            (_, Some(problem)) => format!("waits for Slurm, which cannot be asked: {problem}"),
            (Some((state, reason)), _) if reason == "None" => format!("waits for Slurm: {}", state.to_lowercase()),
            (Some((state, reason)), _) => format!("waits for Slurm: {} ({reason})", state.to_lowercase()),
            (None, _) if job.user != rustix::process::getuid().as_raw() => {
                "waits for Slurm, which does not show this user's job; if it is gone, stop the run and resume it".into()
            }
            (None, _) => "waits for Slurm".into(),
        }
    }

    fn keep(&self, workspace: &Workspace) -> Result<()> {
        files::write_json(&file(workspace), self)
    }
}
