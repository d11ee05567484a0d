//! Splits from cross-validation folds.

use itertools::Itertools;

use super::listing::Listing;
use super::{Corpus, Problem, Split, names};
use crate::text::count;

/// Folds that overlap in a larger fraction of the clips ignore the groups, and are refused as a leak.
const MAX_EXCLUDED_FRACTION: f64 = 0.1;

/// Makes the last fold the test split and the one before it validation, as long as a fold remains for training.
pub fn assign_splits(listing: &mut Listing) {
    let mut folds = names::distinct(listing.entries.iter().filter_map(|entry| entry.fold.as_deref()));
    if folds.len() < 2 {
        return;
    }
    let fold_splits = &mut listing.provenance.fold_splits;
    for split in [Split::Test, Split::Validation] {
        if folds.len() > 1 {
            fold_splits.extend(folds.pop().map(|fold| (split, fold)));
        }
    }
    for entry in &mut listing.entries {
        let Some(fold) = &entry.fold else { continue };
        let held_out = fold_splits.iter().find(|(_, held_out_fold)| *held_out_fold == fold);
        entry.split = Some(held_out.map_or(Split::Train, |(&split, _)| split));
    }
}

/// Keeps a group that spans folds in one split only: test before validation, and validation before training.
///
/// Folds that were drawn class by class separate the clips of a recording that holds two classes.
pub fn exclude_overlaps(corpus: &mut Corpus) {
    let last_splits = corpus.clips.iter().map(|clip| (clip.group, clip.split)).into_grouping_map().max();
    let overlapping =
        corpus.clips.iter().positions(|clip| clip.split.is_some() && clip.split < last_splits[&clip.group]);
    let overlapping = overlapping.collect_vec();
    if overlapping.is_empty() || overlapping.len() as f64 > MAX_EXCLUDED_FRACTION * corpus.clips.len() as f64 {
        return;
    }
    for &index in &overlapping {
        corpus.clips[index].split = None;
    }
    corpus.problems.push(Problem::warning(format!(
        "left out {} whose group is also in a later, held-out fold, such as {}",
        count(overlapping.len(), "clip"),
        corpus.clips[overlapping[0]].file
    )));
}
