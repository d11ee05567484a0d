//! Hugging Face's audiofolder: a directory of audio with a `metadata.csv` or `metadata.jsonl`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::split_names::are_splits_or_folds;
use super::table::Table;
use super::{Layout, audio_files, cas, manifest, name};
use crate::corpus::Problem;
use crate::corpus::finder::Finder;
use crate::corpus::listing::{Entry, Listing};
use crate::text::{self, count};

const LIST_NAMES: [&str; 2] = ["metadata.csv", "metadata.jsonl"];

/// A file of this name without a file column is about something else. One that cannot be read counts, to be reported.
pub fn find_list(directory: &Path) -> Option<PathBuf> {
    let mut finder = Finder::new(directory);
    let has_no_header =
        |path: &Path| text::read(path).is_ok_and(|text| Table::parse(path, &text).is_ok_and(|table| table.is_none()));
    LIST_NAMES.iter().map(|name| directory.join(finder.find(name))).find(|path| path.is_file() && !has_no_header(path))
}

pub fn has_list_name(path: &Path) -> bool {
    LIST_NAMES.contains(&name(path).to_lowercase().as_str())
}

pub fn read(directory: &Path) -> Result<Listing> {
    let list = find_list(directory).with_context(|| format!("{} has no {}", directory.display(), LIST_NAMES[0]))?;
    let table = Table::read(&list)?;
    if cas::is_list(&table) {
        return cas::read_list(&table);
    }
    let mut listing = manifest::read(&table)?;
    listing.layout = Layout::AudioFolder;
    if listing.entries.iter().all(|entry| entry.label.is_none()) {
        label_by_directory(&mut listing.entries);
    }
    let listed: HashSet<_> = listing.entries.iter().map(|entry| listing.root.join(&entry.file)).collect();
    let mut unlisted = audio_files(&listing.root, usize::MAX)?;
    unlisted.retain(|path| !listed.contains(path));
    if let Some(example) = unlisted.iter().min() {
        listing.problems.push(Problem::warning(format!(
            "left out {} that {} does not list, such as {}",
            count(unlisted.len(), "audio file"),
            name(&list),
            name(example)
        )));
    }
    Ok(listing)
}

/// Labels each clip with the name of its directory, if that gives several classes and they are not splits or folds.
fn label_by_directory(entries: &mut [Entry]) {
    let directories = entries.iter().map(|entry| Path::new(&entry.file).parent().map(name).unwrap_or_default());
    let directories = directories.collect_vec();
    let are_splits = are_splits_or_folds(directories.iter().map(String::as_str));
    if are_splits || directories.iter().all_equal() || directories.iter().any(String::is_empty) {
        return;
    }
    for (entry, directory) in entries.iter_mut().zip(directories) {
        entry.label = Some(directory);
    }
}
