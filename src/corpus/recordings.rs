//! Infers which clips are slices of one recording, where a corpus lists no group for them.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use itertools::{Itertools, izip};

use super::Split;
use super::listing::{Entry, Listing};
use super::naming_schemes::{parse_published, parse_tau, strip_slice_suffix};
use super::numbered_slices::find_recording_prefixes;
use crate::text::count;

/// Groups the slices of each recording, and notes a recording that given splits share.
pub fn infer_groups(listing: &mut Listing) {
    let entries = &listing.entries;
    if entries.iter().all(|entry| entry.group.is_some()) {
        return;
    }
    let recordings = adopt_listed_groups(entries, identify_recordings(entries));
    let listed_pairs: HashSet<_> =
        entries.iter().filter_map(|entry| entry.group.as_ref().and(entry.pair.clone())).collect();
    let has_group =
        |entry: &Entry| entry.group.is_some() || entry.pair.as_ref().is_some_and(|pair| listed_pairs.contains(pair));
    let ungrouped = entries.iter().zip(&recordings).filter(|(entry, _)| !has_group(entry));
    let inferred: HashSet<_> = ungrouped.map(|(_, recording)| recording).collect();
    let assignments = recordings.iter().zip(entries.iter().map(|entry| entry.split));
    // Splits that come from folds have their overlaps excluded later, by group.
    let has_folds = !listing.provenance.fold_splits.is_empty();
    let leak_risk = describe_shared_recordings(assignments.filter(|(name, _)| !has_folds && inferred.contains(name)));

    // A recording that is one file or one pair is a group already, and renaming it would move it to another split.
    let slices = entries.iter().map(|entry| entry.pair.as_ref().unwrap_or(&entry.file));
    let slice_counts = recordings.iter().zip(slices).unique().counts_by(|(recording, _)| recording.clone());
    for (entry, recording) in listing.entries.iter_mut().zip(recordings) {
        if !has_group(entry) && (entry.recording.is_some() || slice_counts[&recording] > 1) {
            let scope = entry.split.filter(|_| leak_risk.is_some());
            entry.group = Some(scope.map(|split| format!("{split}/{recording}")).unwrap_or(recording));
            listing.provenance.groups_from_file_names |= entry.recording.is_none();
        }
    }
    listing.leak_risk = listing.leak_risk.take().or(leak_risk);
}

/// The cause and the remedy, if any recording has clips in two splits.
pub fn describe_shared_recordings<'a>(clips: impl Iterator<Item = (&'a String, Option<Split>)>) -> Option<String> {
    let assigned = clips.filter(|(_, split)| split.is_some()).unique();
    let shared = assigned.map(|(recording, _)| recording).duplicates().collect_vec();
    let example = shared.first()?;
    Some(format!(
        "the given splits share {}, such as {example:?}, so scores come out too high; \
         move each recording into one split, or give a manifest with a group column",
        count(shared.len(), "recording")
    ))
}

/// Renames each of `recordings` after the group that its entry lists, or else one that another of its slices lists.
fn adopt_listed_groups(entries: &[Entry], recordings: Vec<String>) -> Vec<String> {
    let listed =
        recordings.iter().zip(entries).filter_map(|(recording, entry)| Some((recording, entry.group.as_ref()?)));
    let group_of_recording: HashMap<_, _> = listed.collect();
    let renamed = recordings.iter().zip(entries).map(|(recording, entry)| {
        entry.group.as_ref().or(group_of_recording.get(recording).copied()).unwrap_or(recording).clone()
    });
    renamed.collect()
}

/// One name for each entry. The clips of a pair share theirs.
fn identify_recordings(entries: &[Entry]) -> Vec<String> {
    let prefixes = find_recording_prefixes(entries);
    let labeled = prefixes.iter().zip(entries).filter_map(|(&prefix, entry)| Some((prefix?, entry.label.as_deref()?)));
    let label_of_prefix: HashMap<_, _> = labeled.collect();
    let mut recording_of_pair = HashMap::new();
    let recordings = izip!(entries, find_tau_locations(entries), &prefixes).map(|(entry, location, &prefix)| {
        let stem = entry.get_stem();
        // Other names than the published ones are often unique only within a class.
        let label = entry.label.as_deref().or_else(|| label_of_prefix.get(prefix?).copied()).unwrap_or_default();
        let recording = (entry.recording.clone())
            .or_else(|| parse_published(stem))
            .or(location)
            .or_else(|| Some(format!("{label}/{}", strip_slice_suffix(stem)?)))
            .or_else(|| Some(scope_to_split(entry, format!("{label}/{}", prefix?))))
            // Files that differ only in extension are one recording in two formats.
            .unwrap_or_else(|| Path::new(&entry.file).with_extension("").to_string_lossy().into());
        match &entry.pair {
            Some(pair) => recording_of_pair.entry(pair).or_insert(recording).clone(),
            None => recording,
        }
    });
    recordings.collect()
}

/// A numbered name is weak evidence, so it never overrules a split or a fold that the corpus gives.
fn scope_to_split(entry: &Entry, recording: String) -> String {
    entry.split.map(|split| format!("{split}/{recording}")).unwrap_or(recording)
}

/// A TAU location has one scene. Where most clips' locations have several, the names only resemble TAU's.
fn find_tau_locations(entries: &[Entry]) -> Vec<Option<String>> {
    let locations = entries.iter().map(|entry| parse_tau(entry.get_stem())).collect_vec();
    let labeled =
        locations.iter().zip(entries).filter_map(|(location, entry)| location.as_ref().zip(entry.label.as_ref()));
    let labels_by_location = labeled.into_group_map();
    let clip_count: usize = labels_by_location.values().map(Vec::len).sum();
    let mixed_count: usize =
        labels_by_location.values().filter(|labels| !labels.iter().all_equal()).map(Vec::len).sum();
    if 2 * mixed_count > clip_count { vec![None; entries.len()] } else { locations }
}
