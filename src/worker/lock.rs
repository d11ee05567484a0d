//! Locks, which the system lets go of when their holder ends.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::queue::{worker_file, workers_folder};
use crate::experiment::Workspace;
use crate::files;

pub struct Lock {
    path: PathBuf,
    file: File,
}

impl Lock {
    /// Held by this host's worker.
    pub fn of_worker(workspace: &Workspace) -> Result<Self> {
        let path = worker_file(workspace, "lock");
        Ok(Self { file: files::open_for_appending(&path)?, path })
    }

    /// Waits until nobody else is changing the queue, so that no run is submitted twice, or loses its upstream run.
    pub fn on_queue(workspace: &Workspace) -> Result<Self> {
        let path = workers_folder(workspace).join("queue");
        let file = files::open_for_appending(&path)?;
        // Some clusters' disks have no locks. There a second job for a run only fails.
        file.lock().ok();
        Ok(Self { path, file })
    }

    pub fn take(&self) -> Result<bool> {
        match self.file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(false),
            taken => taken.map(|()| true).with_context(|| format!("cannot lock {}", self.path.display())),
        }
    }

    pub fn release(&self) -> Result<()> {
        Ok(self.file.unlock()?)
    }
}
