//! CAS 2023, with the lists of the ICME 2024 and APSIPA 2025 challenges.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;

use super::locate::NearbyAudio;
use super::table::{Column, Row, Table};
use super::{Layout, children, folder_of, has_extension, is_audio, manifest, name, names};
use crate::corpus::Split;
use crate::corpus::listing::Listing;

pub const LABEL: &str = "scene_label";
const LOCATION: Column = &["location"];
const TIME: Column = &["record_time"];
/// Where the 2025 baseline keeps its lists, beside the folders of audio.
const METADATA: &str = "metadata";
const LEAK_RISK: &str = "without location and record_time in every row, one recording's clips fall on both sides of \
    the split and validation scores come out too high; add the 2025 list, APSIPA2025_GC_ASC_dev_metadata.csv, which \
    has both for the same clips, and give its directory as the corpus";

pub fn is_in(folder: &Path) -> bool {
    !development_lists(folder).is_empty()
}

/// Whether `table` has a challenge list's name or, under any name, its form.
pub fn is_list(table: &Table) -> bool {
    let has_bare_names = || table.names().all(|name| !is_audio(Path::new(name)));
    has_published_name(&table.path) || table.has(LABEL) && (table.has(TIME[0]) || has_bare_names())
}

/// Reads the folder's development list, preferring one that gives groups.
pub fn read(folder: &Path) -> Result<Listing> {
    let lists: Vec<_> = development_lists(folder).iter().map(|path| Table::read(path)).try_collect()?;
    match lists.iter().max_set_by_key(|list| list.has(TIME[0])).as_slice() {
        [only] => read_list(only),
        several => {
            let paths = several.iter().map(|list| &list.path).collect_vec();
            bail!("{} holds several lists; give the path of one of {}", folder.display(), names(&paths))
        }
    }
}

pub fn read_list(list: &Table) -> Result<Listing> {
    let audio = Audio::find(list);
    let manifest::ParsedList { mut entries, mut roles } = manifest::parse_list(list)?;
    let indices = [list.find_column(LOCATION)?, list.find_column(TIME)?];
    for (entry, Row { cells: [location, time], .. }) in entries.iter_mut().zip(list.read_rows(indices)?) {
        entry.file = audio.file(&entry.file);
        let recording = time.map(|time| location.iter().chain([&time]).join(" "));
        entry.group = entry.group.take().or(recording).or(entry.recording.take());
    }
    if list.has(TIME[0]) {
        roles.extend(indices.into_iter().flatten().map(|index| (index, "group")));
    }
    // Bare names alone do not show that a list is CAS's, whose lists give no splits.
    let may_be_other_corpus = !has_published_name(&list.path) && !list.has(TIME[0]);
    let gives_split = |split| entries.iter().any(|entry| entry.split == Some(split) || entry.fold.is_some());
    let is_manifest = may_be_other_corpus && gives_split(Split::Test);
    let has_own_validation = may_be_other_corpus && gives_split(Split::Validation);
    let needs_groups = !is_manifest && !has_own_validation;
    let is_ungrouped = needs_groups && entries.iter().any(|entry| entry.group.is_none());
    let layout = if is_manifest { Layout::Manifest } else { Layout::Cas2023 };
    let mut listing = Listing::new(audio.folder, layout, entries);
    listing.provenance.columns = list.summarize_columns(&roles);
    listing.leak_risk = is_ungrouped.then(|| LEAK_RISK.into());
    Ok(listing)
}

fn development_lists(folder: &Path) -> Vec<PathBuf> {
    let paths = ["", METADATA].iter().flat_map(|lists| children(&folder.join(lists)).unwrap_or_default());
    paths.filter(|path| has_extension(path, ["csv"]) && name(path).to_lowercase().contains("_asc_dev")).collect()
}

fn has_published_name(path: &Path) -> bool {
    let name = name(path).to_lowercase();
    ["icme2024_asc_", "apsipa2025_gc_asc_"].iter().any(|start| name.starts_with(start))
}

/// Where a list's clips are, since it gives neither their folder nor their extension.
pub struct Audio {
    pub folder: PathBuf,
    /// The names of the files there, by their stems.
    files: HashMap<String, String>,
}

impl Audio {
    pub fn find(list: &Table) -> Audio {
        let stems: HashSet<_> = list.names().map(stem).collect();
        let beside = folder_of(&list.path);
        Self::search(beside, &stems).unwrap_or_else(|| Audio { folder: beside.to_owned(), files: HashMap::new() })
    }

    /// The directory near `list_directory` that holds most of `stems`.
    fn search(list_directory: &Path, stems: &HashSet<&str>) -> Option<Audio> {
        let paths = NearbyAudio::search(list_directory).paths.into_iter();
        let by_folder =
            paths.filter(|path| stems.contains(stem(&name(path)))).into_group_map_by(|path| folder_of(path).to_owned());
        let (folder, paths) = by_folder.into_iter().max_by(|a, b| a.1.len().cmp(&b.1.len()).then(b.0.cmp(&a.0)))?;
        let files = paths.iter().map(|path| name(path)).map(|file| (stem(&file).to_owned(), file));
        Some(Audio { folder, files: files.collect() })
    }

    /// A listed clip's file in [`Self::folder`], or the one that it should have.
    pub fn file(&self, listed: &str) -> String {
        match self.files.get(stem(listed)) {
            Some(found) => found.clone(),
            None if is_audio(Path::new(listed)) => listed.to_owned(),
            None => format!("{listed}.wav"),
        }
    }
}

pub fn stem(name: &str) -> &str {
    name.rsplit_once('.').filter(|_| is_audio(Path::new(name))).map_or(name, |(stem, _)| stem)
}
