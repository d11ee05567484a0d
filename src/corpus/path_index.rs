//! Looks up clips by the end of their paths, regardless of letter case and audio extension.

use std::collections::HashMap;

use super::layout::cas::stem;
use super::names;

pub struct PathIndex {
    /// The indices of the files that have each suffix, which is a prefix of [`split_path`]'s result.
    indices_by_suffix: HashMap<Vec<String>, Vec<usize>>,
}

impl PathIndex {
    pub fn new<'a>(files: impl Iterator<Item = &'a str>) -> Self {
        let mut indices_by_suffix: HashMap<_, Vec<_>> = HashMap::new();
        for (index, file) in files.enumerate() {
            let components = split_path(file);
            for length in 1..=components.len() {
                indices_by_suffix.entry(components[..length].to_vec()).or_default().push(index);
            }
        }
        Self { indices_by_suffix }
    }

    /// The indices of the files whose paths have the longest suffix in common with `listed`.
    pub fn find_matches(&self, listed: &str) -> &[usize] {
        let components = split_path(listed);
        let mut lengths = (1..=components.len()).rev();
        lengths.find_map(|length| self.indices_by_suffix.get(&components[..length])).map_or(&[], Vec::as_slice)
    }
}

/// From the file's stem to its outermost directory.
fn split_path(file: &str) -> Vec<String> {
    stem(file).rsplit('/').map(names::key).collect()
}
