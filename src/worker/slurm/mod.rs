//! Runs as jobs of Slurm's. The run folder stays the truth, and Slurm is asked only why a run is silent.

mod answers;
mod flags;
mod job;
mod submit;
mod survey;
mod time_limit;

use std::env;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

pub(super) use answers::Answers;
pub use job::work;
pub(super) use submit::{cancel, compute, submit};
pub(super) use survey::survey;
pub use survey::{is_open, may_go_on, survey_if_due};

use crate::experiment::Workspace;

pub(super) fn has_been_used(workspace: &Workspace) -> bool {
    answers::file(workspace).exists()
}

/// Of this host. Once known it is never asked for again, and after a failure not for a minute.
fn cluster() -> Result<u32> {
    static LAST: Mutex<Option<(Result<u32, String>, Instant)>> = Mutex::new(None);
    let ask = || {
        let config = call("scontrol", &["show".into(), "config".into()], "").map_err(|why| format!("{why:#}"))?;
        let name = config.lines().find_map(|line| line.strip_prefix("ClusterName")?.split_once('='));
        Ok(hash_cluster_name(name.map_or("", |(_, name)| name)))
    };
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    last.take_if(|(answer, when)| answer.is_err() && when.elapsed() > Duration::from_secs(60));
    last.get_or_insert_with(|| (ask(), Instant::now())).0.clone().map_err(anyhow::Error::msg)
}

fn hash_cluster_name(name: &str) -> u32 {
    crc32c::crc32c(name.trim().as_bytes())
}

/// Runs one of Slurm's commands, and returns what it prints.
fn call(program: &str, arguments: &[String], input: &str) -> Result<String> {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(flags::is_ignored_variable)) {
        command.env_remove(name);
    }
    let started = command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = started.with_context(|| format!("cannot start {program}; is this a login node of the cluster?"))?;
    // One that refuses its arguments reads nothing, and says why below.
    drop(child.stdin.take().map(|mut pipe| pipe.write_all(input.as_bytes())));
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
