//! Where the user is in the workbench, which is kept for the next time.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::data::JobKey;
use super::tuning::Tuning;
use super::views::{VIEWS, compare, confusion, curves, spectra};
use crate::corpus::Split;
use crate::files;

/// Selections are held by name, so that they stay put when data arrives.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub view: usize,
    pub selected: String,
    pub picked: Option<JobKey>,
    /// The title of a row of the tables.
    pub result: Option<String>,
    pub marks: Vec<Mark>,
    pub filter: String,
    /// Unset, each row shows its default split, and a sweep validation.
    pub split: Option<Split>,
    /// The workspace's theme, and the one chosen over it.
    pub theme: Option<(String, String)>,
    pub curves: curves::Choices,
    pub confusion: confusion::Choices,
    pub compare: compare::Choices,
    pub tuning: Tuning,
    pub spectra: spectra::Choices,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub experiment: String,
    /// Without one, the whole experiment.
    pub job: Option<JobKey>,
}

impl Place {
    pub fn recall(workspace: &Path) -> Self {
        let place: Self = file(workspace).and_then(|file| files::read_json(&file).ok()).unwrap_or_default();
        // A look at test clips must not become the default for tomorrow's sweep.
        let split = place.split.filter(|&split| split == Split::Validation);
        Self { view: place.view.min(VIEWS.len() - 1), split, ..place }
    }

    /// Failing only costs the user a few keys.
    pub fn remember(&self, workspace: &Path) {
        drop(file(workspace).map(|file| files::write_json(&file, self)));
    }
}

/// Each user's own, as a workspace may be shared or read-only.
fn file(workspace: &Path) -> Option<PathBuf> {
    let directory = files::get_user_directory("XDG_STATE_HOME", ".local/state").ok()?;
    Some(directory.join(format!("{:.16}.json", blake3::hash(workspace.as_os_str().as_bytes()).to_hex())))
}
