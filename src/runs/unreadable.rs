//! Run directories that cannot be opened.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::run::EXPERIMENTS;
use super::{Attempt, Run, Status, spec};
use crate::text::count;

const ID_LENGTH: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnreadableRun {
    /// The name of its directory.
    pub id: String,
    /// The path and the cause.
    pub message: String,
}

impl UnreadableRun {
    /// One sentence that counts and names `runs`, unless there are none.
    pub fn summarize(runs: &[Self]) -> Option<String> {
        let ids = runs.iter().map(|run| &run.id).join(", ");
        (!runs.is_empty()).then(|| format!("Left out {}: {ids}.", count(runs.len(), "unreadable run")))
    }
}

/// Whether `directory`, which failed to open as a run, is one. A run that is still being created is not.
pub(super) fn is_run_directory(directory: &Path) -> bool {
    if spec::exists(directory) {
        return true;
    }
    let name = directory.file_name().unwrap_or_default().as_encoded_bytes();
    let is_id = name.len() == ID_LENGTH && name.iter().all(u8::is_ascii_hexdigit);
    // Resolving `.` needs the search permission, which listing does not.
    let is_inaccessible = ignore_missing(fs::read_dir(directory.join("."))).is_err();
    let lacks_only_spec = || Attempt::all(directory).iter().any(|attempt| attempt.log().exists());
    is_id && (is_inaccessible || lacks_only_spec())
}

/// Fails if a permission or I/O error, and not the state of `run`, is why it shows no result or no experiment.
pub(super) fn check_access(run: &Run) -> Result<()> {
    if run.status == Status::Finished && !run.experiments.is_empty() {
        return Ok(());
    }
    for path in [run.path.clone(), run.path.join(EXPERIMENTS), run.requested().status()] {
        ignore_missing(File::open(&path)).with_context(|| format!("cannot read {}", path.display()))?;
    }
    Ok(())
}

pub(super) fn ignore_missing<T>(result: io::Result<T>) -> io::Result<()> {
    match result {
        Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle) => Err(error),
        _ => Ok(()),
    }
}
