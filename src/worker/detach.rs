//! Starting this program again, out of the terminal's reach.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, thread};

use anyhow::{Context, Result};

use super::lock::Lock;
use super::queue::worker_file;
use crate::experiment::Workspace;
use crate::files;

/// Starts a worker, which leaves at once if this host has one.
pub fn start(workspace: &Workspace) -> Result<()> {
    start_as(&program()?, workspace)
}

/// Where this program is, even if it has been installed anew since it started.
pub(super) fn program() -> Result<PathBuf> {
    let path = env::current_exe()?;
    Ok(path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or(path.clone(), PathBuf::from))
}

pub(super) fn start_as(program: &Path, workspace: &Workspace) -> Result<()> {
    // On a disk without locks the worker would fail unseen.
    let lock = Lock::of_worker(workspace)?;
    if lock.take()? {
        lock.release()?;
    }
    let mut command = command(program, workspace)?;
    // The worker leaves the terminal's session before `spawn` returns, so no hang-up can reach it.
    // SAFETY: setsid is one system call, which neither allocates nor locks between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    let mut worker = command.arg("worker").spawn().context("cannot start a worker")?;
    thread::spawn(move || worker.wait());
    Ok(())
}

/// Holds none of the caller's terminal or pipes.
pub(super) fn command(program: &Path, workspace: &Workspace) -> Result<Command> {
    let log = files::open_for_appending(&worker_file(workspace, "log"))?;
    let mut command = files::make_program_command(program);
    command.current_dir(&workspace.root).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
    Ok(command)
}
