//! The files that a catalog came from, which tell cheaply whether it still stands.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Sources {
    /// Each experiment's name and file.
    pub(super) files: Vec<(String, PathBuf)>,
    contents: BTreeMap<PathBuf, Option<Vec<u8>>>,
}

impl Sources {
    /// Comes before the file is used, so that a change in between is not missed. The file need not exist.
    pub(super) fn note(&mut self, path: &Path) {
        self.contents.entry(path.into()).or_insert_with(|| fs::read(path).ok());
    }

    pub(super) fn have_changed(&self) -> bool {
        self.contents.iter().any(|(path, contents)| fs::read(path).ok() != *contents)
    }
}
