//! Splits and folds from the directories in the clips' paths, such as `audio/test/` and `bus/fold2/`.

use anyhow::{Result, bail};
use itertools::Itertools;

use super::split_names::{SplitName, parse_fold, parse_splits};
use crate::corpus::listing::Entry;
use crate::corpus::names;

/// Applies to labeled entries that have no splits or folds. Fails if the directories assign only some of them.
pub fn assign_splits_by_directory(entries: &mut [Entry]) -> Result<()> {
    let is_assigned = entries.iter().any(|entry| entry.split.is_some() || entry.fold.is_some());
    if is_assigned || entries.iter().all(|entry| entry.label.is_none()) {
        return Ok(());
    }
    let max_depth = entries.iter().map(|entry| entry.file.matches('/').count()).max().unwrap_or(0);
    let Some(depth) = (0..max_depth).find(|&depth| has_split_directories(entries, depth)) else { return Ok(()) };
    let splits = parse_splits(entries.iter().map(|entry| get_directory(entry, depth)));
    let has_splits = splits.iter().any(Option::is_some);
    for (entry, split) in entries.iter_mut().zip(splits) {
        match has_splits {
            true => entry.split = split,
            false => entry.fold = parse_fold(get_directory(entry, depth)).map(|fold| fold.to_string()),
        }
    }
    if let Some(unassigned) = entries.iter().find(|entry| entry.split.is_none() && entry.fold.is_none()) {
        let directories = entries.iter().filter(|entry| is_in_held_out_directory(entry, depth));
        bail!(
            "directories such as {}/ assign splits or folds, but not to {}; move each clip into a split's directory, \
             or give a manifest with a split column (train in every row has the splits cut)",
            directories.map(|entry| get_directory(entry, depth)).next().unwrap_or_default(),
            unassigned.file
        );
    }
    Ok(())
}

/// A name that all paths share, as with `/data/test/` or with `dev1/` and `dev2/`, says nothing about a clip.
fn has_split_directories(entries: &[Entry], depth: usize) -> bool {
    let directories = entries.iter().map(|entry| get_directory(entry, depth));
    let is_shared = directories.map(|directory| (SplitName::parse(directory), parse_fold(directory))).all_equal();
    !is_shared && entries.iter().any(|entry| is_in_held_out_directory(entry, depth))
}

/// `train/` alone may hold a class, as may any directory that is named after the clip's label.
fn is_in_held_out_directory(entry: &Entry, depth: usize) -> bool {
    let directory = get_directory(entry, depth);
    let is_held_out = SplitName::parse(directory).is_some_and(|name| name != SplitName::Train);
    let is_class = entry.label.as_deref().is_some_and(|label| names::key(label) == names::key(directory));
    (is_held_out || parse_fold(directory).is_some()) && !is_class
}

/// Empty if the path has no directory at `depth`.
fn get_directory(entry: &Entry, depth: usize) -> &str {
    entry.file.split('/').dropping_back(1).nth(depth).unwrap_or_default()
}
