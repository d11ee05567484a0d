//! Finds the audio of a list whose paths do not start at its own directory, such as ESC-50's and UrbanSound8K's.

use std::path::{self, Path, PathBuf};

use itertools::Itertools;

use super::cas::stem;
use super::scan::walk_files;
use super::{is_audio, name};
use crate::corpus::finder::Finder;
use crate::corpus::listing::Entry;
use crate::corpus::path_index::PathIndex;

/// A list in one of these describes the directory above.
const LIST_DIRECTORIES: [&str; 2] = ["meta", "metadata"];
/// Enough for `audio/fold1/clip.wav`, and for `NAME/NAME/clip.wav` as Windows unzips it.
const SEARCH_DEPTH: usize = 3;

/// The audio that a list may describe.
pub struct NearbyAudio {
    pub root: PathBuf,
    /// Sorted, and each starting with `root`. A directory that cannot be listed has none.
    pub paths: Vec<PathBuf>,
}

impl NearbyAudio {
    pub fn search(list_directory: &Path) -> Self {
        let absolute = path::absolute(list_directory).unwrap_or_default();
        let root = match absolute.parent() {
            Some(parent) if LIST_DIRECTORIES.contains(&name(&absolute).to_lowercase().as_str()) => parent,
            _ => list_directory,
        };
        let paths = walk_files(root, SEARCH_DEPTH).flatten().filter(|path| is_audio(path)).sorted().collect();
        Self { root: root.into(), paths }
    }
}

/// Returns the corpus's root, and rewrites each entry's file as the disk spells its path from there.
pub fn locate_files(list_directory: &Path, entries: &mut [Entry]) -> PathBuf {
    let mut finder = Finder::new(list_directory);
    for entry in entries.iter_mut() {
        entry.file = finder.find(&entry.file);
    }
    if entries.iter().any(|entry| list_directory.join(&entry.file).exists()) {
        return list_directory.into();
    }
    let NearbyAudio { root, paths } = NearbyAudio::search(list_directory);
    let files = paths.iter().filter_map(|path| path.strip_prefix(&root).ok()?.to_str()).collect_vec();
    let path_index = PathIndex::new(files.iter().copied());
    for entry in entries {
        let candidates = path_index.find_matches(&entry.file).iter().map(|&index| files[index]);
        let is_match = |file: &&str| [*file, stem(file)].iter().any(|path| Path::new(path).ends_with(&entry.file));
        let only_match = candidates.filter(is_match).exactly_one().ok();
        if let Some(file) = only_match {
            entry.file = file.into();
        }
    }
    root
}
