//! Decides whether the text before a file's number names a recording, as in `ZOOM0007_012`, or else a class or a device.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::listing::Entry;
use super::names;
use super::naming_schemes::{TimeRange, parse_time_range, strip_number};

/// One for each split. With fewer, a prefix more likely names a class or a device.
const MIN_PREFIXES_PER_CLASS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Prefix<'a> {
    label: &'a str,
    text: &'a str,
}

/// For each entry, the prefix that names its recording. An unlabeled clip has one if a labeled clip has the same.
pub fn find_recording_prefixes(entries: &[Entry]) -> Vec<Option<&str>> {
    let texts = strip_numbers(entries);
    let prefixes =
        entries.iter().zip(&texts).map(|(entry, &text)| Some(Prefix { label: entry.label.as_ref()?, text: text? }));
    let prefixes = prefixes.collect_vec();
    let recordings = select_recordings(prefixes.iter().flatten().copied());
    let recording_texts: HashSet<_> = recordings.iter().map(|prefix| prefix.text).collect();
    let selected = texts.iter().zip(prefixes).map(|(text, prefix)| match prefix {
        Some(prefix) => recordings.contains(&prefix).then_some(prefix.text),
        None => text.filter(|text| recording_texts.contains(text)),
    });
    selected.collect()
}

/// Each entry's stem without its start and end times, or else without its final number.
fn strip_numbers(entries: &[Entry]) -> Vec<Option<&str>> {
    let stems = entries.iter().map(Entry::get_stem);
    let ranges_by_prefix = stems.clone().unique().filter_map(parse_time_range).into_group_map_by(|range| range.prefix);
    // In `take_3_1` and `take_3_2`, the first number belongs to the recording's name.
    let are_times = |ranges: &[TimeRange]| {
        ranges.iter().all(|range| range.start < range.end)
            && ranges.iter().map(|range| range.start.to_bits()).all_unique()
    };
    let timed_prefixes: HashSet<_> =
        ranges_by_prefix.iter().filter(|(_, ranges)| are_times(ranges)).map(|(&prefix, _)| prefix).collect();
    let strip_times =
        |stem| parse_time_range(stem).map(|range| range.prefix).filter(|prefix| timed_prefixes.contains(prefix));
    stems.map(|stem| strip_times(stem).or_else(|| strip_number(stem))).collect()
}

/// `prefixes` has one item for each labeled clip with a numbered name.
fn select_recordings<'a>(prefixes: impl Iterator<Item = Prefix<'a>>) -> HashSet<Prefix<'a>> {
    let clip_counts = prefixes.counts();
    let class_counts = clip_counts.keys().counts_by(|prefix| prefix.text);
    let candidates = clip_counts.keys().filter(|prefix| names::key(prefix.text) != names::key(prefix.label));
    let candidates_by_class: HashMap<_, Vec<_>> = candidates.copied().into_group_map_by(|prefix| prefix.label);

    // A prefix with a digit that no other class has, such as `ZOOM0007`, is hardly a device.
    let is_identifier = |prefix: &&Prefix| class_counts[prefix.text] == 1 && prefix.text.contains(char::is_numeric);
    let has_recordings = |candidates: &[Prefix]| {
        let repeated = candidates.iter().filter(|prefix| clip_counts[*prefix] > 1);
        repeated.clone().count() >= MIN_PREFIXES_PER_CLASS || repeated.filter(is_identifier).count() > 1
    };
    let sliced_class_count = candidates_by_class.values().filter(|candidates| has_recordings(candidates)).count();
    let is_corpus_sliced = 2 * sliced_class_count >= candidates_by_class.len();
    let sliced_classes =
        candidates_by_class.values().filter(|candidates| is_corpus_sliced || has_recordings(candidates));
    sliced_classes.flatten().copied().collect()
}
