//! The fingerprints that impulse responses and published checkpoints have now.
//!
//! Each is cached with the sizes and change times of its files, so that it is computed once for each change.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};

use crate::experiment::Workspace;
use crate::files;
use crate::models::eat::published;
use crate::train::{Inputs, Settings};

#[derive(Default)]
pub struct CurrentFiles {
    /// By the path in the settings.
    fingerprints: HashMap<PathBuf, Option<String>>,
}

#[derive(Serialize, Deserialize)]
struct CacheEntry {
    metadata_hash: String,
    fingerprint: Option<String>,
}

impl CurrentFiles {
    /// Of the responses in `directory`. `None` if it cannot be read.
    pub fn get_responses_fingerprint(
        &mut self,
        workspace: &Workspace,
        settings: &Settings,
        directory: &Path,
    ) -> Option<String> {
        let Workspace { root, cache, .. } = workspace;
        let entry = self.fingerprints.entry(directory.into()).or_insert_with(|| {
            let mut responses = settings.classifier.responses.clone();
            responses.folder = Some(directory.into());
            read_through_cache(&root.join(directory), cache, || Ok(responses.open(root)?.fingerprint())).ok()?
        });
        entry.clone()
    }

    /// Of the checkpoint at `path`. `None` if it cannot be read.
    pub fn get_checkpoint_fingerprint(&mut self, workspace: &Workspace, path: &Path) -> Option<String> {
        let Workspace { root, cache, .. } = workspace;
        let entry = self.fingerprints.entry(path.into()).or_insert_with(|| {
            let path = root.join(path);
            let file = published::file(&path).ok()?;
            read_through_cache(&file, cache, || Inputs::fingerprint_checkpoint(&path).map(Some)).ok()?
        });
        entry.clone()
    }
}

fn read_through_cache(
    path: &Path,
    cache_directory: &Path,
    compute_fingerprint: impl FnOnce() -> Result<Option<String>>,
) -> Result<Option<String>> {
    let metadata_hash = hash_metadata(path);
    let path_hash = blake3::hash(path.as_os_str().as_encoded_bytes());
    let cache_file = cache_directory.join("inputs").join(format!("{path_hash}.json"));
    if let Ok(entry) = files::read_json::<CacheEntry>(&cache_file)
        && entry.metadata_hash == metadata_hash
    {
        return Ok(entry.fingerprint);
    }
    let entry = CacheEntry { metadata_hash, fingerprint: compute_fingerprint()? };
    // A read-only cache only costs time.
    files::write_json(&cache_file, &entry).ok();
    Ok(entry.fingerprint)
}

/// Of the file at `path`, or of the files in that directory.
fn hash_metadata(path: &Path) -> String {
    let mut hasher = blake3::Hasher::new();
    for path in chain!([path.to_owned()], files::paths(path).sorted()) {
        let stamp = fs::metadata(&path).ok().map(|metadata| (metadata.size(), metadata.ctime(), metadata.ctime_nsec()));
        hasher.update(format!("{path:?} {stamp:?}\n").as_bytes());
    }
    hasher.finalize().to_string()
}
