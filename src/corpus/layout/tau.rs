//! TUT 2016 to 2018 and TAU 2019 to 2022, which share a layout, as they unzip.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::{Itertools, iproduct};

use super::table::{self, Table};
use super::{Layout, children, has_extension, manifest, name};
use crate::corpus::listing::{Entry, Listing};
use crate::corpus::provenance::ColumnUsage;
use crate::corpus::{Problem, Settings, Split};
use crate::text;

pub const META: &str = "meta.csv";
/// TUT 2016 and 2017 have the second.
pub const META_NAMES: [&str; 2] = [META, "meta.txt"];
pub const SETUP: &str = "evaluation_setup";

/// Where lists may lie. The DCASE 2024 baseline keeps its subsets in the last.
const LIST_FOLDERS: [&str; 3] = [SETUP, "", "split_setup"];
const LIST_EXTENSIONS: [&str; 2] = ["csv", "txt"];
/// Of TUT's lists, which have no header.
const DEFAULT_COLUMNS: [&str; 3] = ["filename", "scene_label", "identifier"];
const SUBSETS: [&str; 5] = ["split5", "split10", "split25", "split50", "split100"];

pub fn is_in(folder: &Path) -> bool {
    folder.join(SETUP).is_dir() || find_list(folder, &SUBSETS).is_some()
}

pub fn read(root: &Path, settings: &Settings) -> Result<Listing> {
    let mut listing = read_fold(root, settings, 1)?;
    let fold_count = (1..).take_while(|&fold| find_test_list(root, fold).is_some()).count();
    if fold_count > 1 && !matches!(listing.layout, Layout::Tau2020 | Layout::Tau2022) {
        listing = read_fold(root, settings, fold_count)?;
        listing.provenance.fold_splits.insert(Split::Test, fold_count.to_string());
        // With two folds, the one before the last is all of the training list.
        if fold_count > 2 {
            hold_out_validation_fold(&mut listing, fold_count - 1)?;
        }
    }
    add_meta(&mut listing)?;
    Ok(listing)
}

fn read_fold(root: &Path, settings: &Settings, fold: usize) -> Result<Listing> {
    let train_name = match &settings.subset {
        Some(subset) => subset.trim_end_matches(".csv").to_owned(),
        None => format!("fold{fold}_train"),
    };
    let train_list = find_list(root, &[&train_name]).with_context(|| no_list(root, &train_name))?;
    // The DCASE 2024 baseline has a `test.csv`.
    let test_list = find_test_list(root, fold).or_else(|| find_list(root, &["test"]));
    let test_list = test_list.with_context(|| no_list(root, &format!("fold{fold}_evaluate")))?;
    let mut columns = ColumnUsage::default();
    let mut entries = list(&train_list, Some(Split::Train), &mut columns)?;
    entries.extend(list(&test_list, Some(Split::Test), &mut columns)?);
    let layout = identify_edition(root, &train_list, &entries);
    let mut listing = Listing::new(root.into(), layout, entries);
    listing.provenance.columns = columns;
    listing.provenance.groups_from_file_names = listing.entries.iter().any(|entry| entry.pair.is_some());
    Ok(listing)
}

fn hold_out_validation_fold(listing: &mut Listing, fold: usize) -> Result<()> {
    let root = &listing.root;
    let path = find_test_list(root, fold).with_context(|| no_list(root, &format!("fold{fold}_evaluate")))?;
    let entries = list(&path, None, &mut listing.provenance.columns)?;
    let files: HashSet<_> = entries.iter().map(|entry| &entry.file).collect();
    listing.entries.retain(|entry| entry.split == Some(Split::Test) || !files.contains(&entry.file));
    listing.entries.extend(entries.into_iter().map(|entry| Entry { split: Some(Split::Validation), ..entry }));
    listing.provenance.fold_splits.insert(Split::Validation, fold.to_string());
    Ok(())
}

/// Adds the clips that only the list of all clips has, which most test clips' partners are, and what it says of the rest.
fn add_meta(listing: &mut Listing) -> Result<()> {
    let Some(path) = META_NAMES.iter().map(|name| listing.root.join(name)).find(|path| path.exists()) else {
        if listing.entries.iter().any(|entry| entry.pair.is_some()) {
            listing.problems.push(Problem::warning(format!("{META} is missing, so most test clips have no partner")));
        }
        return Ok(());
    };
    let all = list(&path, None, &mut listing.provenance.columns)?;
    let by_file: HashMap<_, _> = all.iter().map(|entry| (entry.file.as_str(), entry)).collect();
    listing.entries.retain_mut(|entry| {
        // The first release of TAU 2020 lists five files that later releases removed.
        let Some(meta) = by_file.get(entry.file.as_str()) else {
            let message = format!("left out, since {} does not have it", name(&path));
            listing.problems.push(Problem::warning(message).about(&entry.file));
            return false;
        };
        entry.label = entry.label.take().or_else(|| meta.label.clone());
        entry.device = entry.device.take().or_else(|| meta.device.clone());
        entry.group = entry.group.take().or_else(|| meta.group.clone());
        true
    });
    let listed: HashSet<_> = listing.entries.iter().map(|entry| entry.file.clone()).collect();
    listing.entries.extend(all.into_iter().filter(|entry| !listed.contains(&entry.file)));
    Ok(())
}

fn identify_edition(root: &Path, train_list: &Path, entries: &[Entry]) -> Layout {
    let has_tau_names = entries.iter().any(|entry| entry.pair.is_some());
    let is_cut_into_parts = entries.first().is_some_and(|entry| fields(&entry.file).len() == 6);
    // Simulated devices came with the 2020 edition, but a copy of it may have kept only the real ones.
    let has_simulated_device = entries.iter().flat_map(|entry| &entry.device).any(|device| device.starts_with('s'));
    let is_named_2020 = root.canonicalize().is_ok_and(|root| name(&root).contains("2020-mobile"));
    if has_tau_names && is_cut_into_parts {
        Layout::Tau2022
    } else if has_tau_names && (has_simulated_device || is_named_2020) {
        Layout::Tau2020
    } else if has_extension(train_list, ["txt"]) {
        Layout::Tut
    } else if has_tau_names {
        Layout::Tau2019
    } else {
        Layout::DcaseLists
    }
}

fn find_test_list(root: &Path, fold: usize) -> Option<PathBuf> {
    find_list(root, &[&format!("fold{fold}_evaluate"), &format!("fold{fold}_test")])
}

fn find_list(root: &Path, names: &[&str]) -> Option<PathBuf> {
    let candidates = iproduct!(LIST_EXTENSIONS, names, LIST_FOLDERS);
    let mut paths = candidates.map(|(extension, name, folder)| root.join(folder).join(format!("{name}.{extension}")));
    paths.find(|path| path.is_file())
}

fn no_list(root: &Path, name: &str) -> String {
    let mut found =
        LIST_FOLDERS.iter().flat_map(|folder| children(&root.join(folder)).unwrap_or_default()).collect_vec();
    found.retain(|path| has_extension(path, LIST_EXTENSIONS));
    format!(
        "{} looks like TAU or TUT, but {name}.csv or .txt is neither there nor in {SETUP}/.\n  Lists found: {}\n  \
         `subset` under [corpus] chooses the list to train on",
        root.display(),
        super::names(&found)
    )
}

/// Also records the list's columns in `columns`.
fn list(path: &Path, split: Option<Split>, columns: &mut ColumnUsage) -> Result<Vec<Entry>> {
    let text = text::read(path).with_context(|| table::unreadable(path))?;
    let table =
        Table::parse_with_default_header(path, &text, &DEFAULT_COLUMNS).with_context(|| table::unreadable(path))?;
    let manifest::ParsedList { mut entries, mut roles } = manifest::parse_list(&table)?;
    let has_tau_names = entries.first().is_some_and(|entry| parse_name(&entry.file).is_some());
    for entry in &mut entries {
        let parsed = parse_name(&entry.file).filter(|_| has_tau_names);
        ensure!(
            parsed.is_some() == has_tau_names,
            "cannot read {}: {:?} is not named scene-city-location-segment-device",
            path.display(),
            entry.file
        );
        if let Some(parsed) = parsed {
            *entry = Entry { label: entry.label.take().or(parsed.label), ..parsed };
        }
        entry.split = split;
        entry.fold = None;
    }
    // The list that a clip is in gives its split, and a TAU name gives all else but its label.
    roles.retain(|_, role| *role == table::LABEL[0] || !has_tau_names && !["split", "fold"].contains(role));
    columns.merge(table.summarize_columns(&roles));
    Ok(entries)
}

/// What a name of the form `scene-city-location-segment-device` says.
fn parse_name(file: &str) -> Option<Entry> {
    let fields = fields(file);
    let (device, recording) = fields.split_last()?;
    // The 2022 edition cuts each segment into parts.
    let ([scene, city, location, _] | [scene, city, location, _, _]) = recording else { return None };
    Some(Entry {
        file: file.to_owned(),
        label: Some(scene.to_string()),
        device: Some(device.to_string()),
        pair: Some(recording.join("-")),
        group: Some(format!("{city}-{location}")),
        ..Entry::default()
    })
}

fn fields(file: &str) -> Vec<&str> {
    Path::new(file).file_stem().and_then(|stem| stem.to_str()).unwrap_or_default().split('-').collect()
}
