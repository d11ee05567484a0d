//! Lists that lie in a corpus which was read without them.

use std::path::Path;

use itertools::Itertools;

use super::scan::walk_files;
use super::split_names::SplitName;
use super::table::{self, Table};
use super::{Layout, audiofolder, has_extension, json_lines, manifest, name};
use crate::corpus::listing::{Entry, Listing};
use crate::corpus::path_index::PathIndex;
use crate::corpus::{Problem, Split};
use crate::text;

const TEXT_EXTENSIONS: [&str; 5] = ["csv", "tsv", "txt", "lst", "list"];
/// Enough for `meta/splits/train.txt`.
const SEARCH_DEPTH: usize = 3;
/// In the name of a model's output, such as `test_predictions.csv`.
const OUTPUT_HINTS: [&str; 5] = ["pred", "result", "score", "output", "submission"];
const ALTERNATIVE: &str = "or move the list out of the corpus's directory";

/// Ignoring splits or groups would leak, and is fatal. Labels are not adopted unasked: they may be predictions.
pub fn report_unread_lists(listing: &Listing) -> Vec<Problem> {
    let mut paths = walk_files(&listing.root, SEARCH_DEPTH).flatten().collect_vec();
    paths.retain(|path| has_extension(path, TEXT_EXTENSIONS) || json_lines::is_json(path));
    paths.retain(|path| listing.layout != Layout::AudioFolder || !audiofolder::has_list_name(path));
    paths.retain(|path| !OUTPUT_HINTS.iter().any(|hint| name(path).to_lowercase().contains(hint)));
    if paths.is_empty() {
        return Vec::new();
    }
    let path_index = PathIndex::new(listing.entries.iter().map(|entry| entry.file.as_str()));
    let inspector = ListInspector { listing, path_index };
    let problems = paths.iter().sorted().filter_map(|path| {
        let relative_path = path.strip_prefix(&listing.root).unwrap_or(path);
        Some(inspector.inspect_list(path)?.about(&relative_path.to_string_lossy()))
    });
    problems.collect()
}

struct ListInspector<'a> {
    listing: &'a Listing,
    path_index: PathIndex,
}

impl ListInspector<'_> {
    fn inspect_list(&self, path: &Path) -> Option<Problem> {
        let text = text::read(path).ok()?;
        let table = Table::parse_with_default_header(path, &text, &["file", "label"]).ok();
        let mut files = match &table {
            Some(table) => table.names().map(table::portable).collect_vec(),
            None => text.lines().filter_map(|line| line.split([',', '\t', ' ']).next()).map(table::portable).collect(),
        };
        files.retain(|file| self.find_clips(file).next().is_some());
        if files.is_empty() {
            return None;
        }
        let column_problem = table.and_then(|table| self.inspect_columns(&table));
        column_problem.or_else(|| self.inspect_name(path, &files))
    }

    fn inspect_columns(&self, table: &Table) -> Option<Problem> {
        let parsed = manifest::parse_list(table);
        if self.listing.layout == Layout::Unlabelled {
            let has_labels = parsed.ok()?.entries.iter().any(|row| row.label.is_some());
            let message = "its labels were not read; give this list's path as the corpus to use them";
            return has_labels.then(|| Problem::warning(message));
        }
        match parsed {
            Ok(list) => (self.has_ignored_splits(&list.entries) || self.has_ignored_groups(&list.entries)).then(|| {
                Problem::fatal(format!(
                    "its splits or groups would be ignored; give this list's path as the corpus, {ALTERNATIVE}"
                ))
            }),
            Err(_) if self.listing.has_all_splits() => None,
            // Its splits may be what is wrong with it.
            Err(error) => Some(Problem::fatal(format!("{error:#}; correct the list, {ALTERNATIVE}"))),
        }
    }

    fn has_ignored_splits(&self, rows: &[Entry]) -> bool {
        rows.iter().any(|row| {
            let is_applied = |clip: &Entry| match row.split {
                Some(split) => clip.split == Some(split) || clip.fold.is_some(),
                None => row.fold.is_none() || clip.split.is_some() || clip.fold.is_some(),
            };
            self.find_clips(&row.file).next().is_some() && !self.find_clips(&row.file).any(is_applied)
        })
    }

    /// Groups matter where a split has to be cut, or where the given splits share one.
    fn has_ignored_groups(&self, rows: &[Entry]) -> bool {
        let assignments = rows.iter().filter_map(|row| {
            let group = row.group.as_ref().or(row.recording.as_ref())?;
            let clip = self.find_clips(&row.file).find(|clip| clip.group.is_none() && clip.recording.is_none())?;
            Some((group, clip.split))
        });
        let groups = assignments.unique().map(|(group, _)| group).collect_vec();
        if self.listing.has_all_splits() { !groups.iter().all_unique() } else { !groups.is_empty() }
    }

    /// A list such as `files_test.txt` is a split if it has some, but not all, of the clips that would be trained on.
    fn inspect_name(&self, path: &Path, files: &[String]) -> Option<Problem> {
        let stem = path.file_stem()?.to_string_lossy().to_lowercase();
        if self.listing.layout == Layout::Unlabelled {
            return None;
        }
        let mut words = stem.split(|c: char| !c.is_alphabetic());
        let split_name = SplitName::parse(&stem).or_else(|| words.find_map(SplitName::parse))?;
        let clips = &self.listing.entries;
        if split_name == SplitName::Train && clips.iter().any(|clip| clip.split > Some(Split::Train)) {
            return None;
        }
        let is_trainable = |clip: &Entry| clip.split <= Some(Split::Train);
        let listed_count = files.iter().filter(|file| self.find_clips(file).all(is_trainable)).count();
        let trainable_count = clips.iter().filter(|clip| is_trainable(clip)).count();
        (1..trainable_count).contains(&listed_count).then(|| {
            Problem::fatal(format!(
                "its split would be ignored; write a manifest.csv with a split column, {ALTERNATIVE}"
            ))
        })
    }

    /// The clips that `listed` may name.
    fn find_clips(&self, listed: &str) -> impl Iterator<Item = &Entry> {
        self.path_index.find_matches(listed).iter().map(|&index| &self.listing.entries[index])
    }
}
