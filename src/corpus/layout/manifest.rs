//! A list of files, with whatever is known of their labels, devices, pairs, groups and splits.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use super::locate::locate_files;
use super::split_column::{SPLIT, SplitColumn, find_split_column};
use super::split_names::parse_splits;
use super::table::{self, Column, ColumnView, Row, Table};
use super::{Layout, folder_of};
use crate::corpus::Split;
use crate::corpus::listing::{Entry, Listing};
use crate::files;
use crate::text::csv;

pub const NAME: &str = "manifest.csv";
/// The manifest's name while the audio of a generated corpus is being written.
pub const UNFINISHED: &str = "manifest.unfinished";

const DEVICE: Column = &["device", "source_label"];
const PAIR: Column = &["pair"];
const GROUP: Column = &["group", "identifier"];
/// The headings of a column that names the recording which a clip was cut from.
const RECORDING_NAMES: [&str; 9] = [
    "src_file",
    "source_file",
    "original_file",
    "fsid",
    "group_id",
    "recording_id",
    "recording_name",
    "source_recording",
    "recording",
];
/// A column `recording` with this few values may describe the recordings, as indoor, outdoor and vehicle do.
const MAX_RECORDING_KINDS: usize = 3;
const FOLD: &str = "fold";
/// The columns that [`write`] writes.
const HEADINGS: [&str; 6] = ["file", table::LABEL[0], DEVICE[0], PAIR[0], GROUP[0], SPLIT];
/// The columns of [`ParsedList::roles`], in the order of a row's cells. A recording serves as a group.
const ROLES: [&str; 7] = [table::LABEL[0], DEVICE[0], PAIR[0], GROUP[0], GROUP[0], SPLIT, FOLD];

pub struct ParsedList {
    /// One for each row.
    pub entries: Vec<Entry>,
    /// What the column at each index was read as.
    pub roles: BTreeMap<usize, &'static str>,
}

pub fn read(table: &Table) -> Result<Listing> {
    let ParsedList { mut entries, roles } = parse_list(table)?;
    let root = locate_files(folder_of(&table.path), &mut entries);
    let mut listing = Listing::new(root, identify_layout(table), entries);
    listing.provenance.columns = table.summarize_columns(&roles);
    Ok(listing)
}

pub fn parse_list(table: &Table) -> Result<ParsedList> {
    let indices = find_columns(table).with_context(|| table::unreadable(&table.path))?;
    let rows = table.read_rows(indices)?;
    let has_devices = rows.iter().any(|Row { cells: [_, device, ..], .. }| device.is_some());
    let splits =
        parse_splits(rows.iter().map(|Row { cells: [.., split, _], .. }| split.as_deref().unwrap_or_default()));
    let entries = rows.into_iter().zip(splits).map(|(row, split)| {
        let line = row.line;
        entry(row, split, has_devices).with_context(|| format!("cannot read {}: line {line}", table.path.display()))
    });
    let roles = indices.into_iter().zip(ROLES).filter_map(|(index, role)| Some((index?, role)));
    Ok(ParsedList { entries: entries.try_collect()?, roles: roles.collect() })
}

pub fn write(path: &Path, entries: &[Entry]) -> Result<()> {
    let header = csv::row(HEADINGS);
    let rows = entries.iter().cloned().map(|Entry { file, label, device, pair, group, split, .. }| {
        let cells = [Some(file), label, device, pair, group, split.map(|split| split.to_string())];
        csv::row(cells.map(Option::unwrap_or_default))
    });
    files::replace(path, |file| [header].into_iter().chain(rows).try_for_each(|row| file.write_all(row.as_bytes())))
}

/// The index of the column for each of [`ROLES`].
fn find_columns(table: &Table) -> Result<[Option<usize>; 7]> {
    let label = table.find_column(table::LABEL)?;
    let device = table.find_column(DEVICE)?;
    let pair = table.find_column(PAIR)?;
    let group = table.find_column(GROUP)?;
    let recording = find_recording_column(table, label, group);
    let used_indices = [label, device, pair, group, recording].into_iter().flatten().collect_vec();
    let SplitColumn { split, fold } = find_split_column(table, &used_indices)?;
    Ok([label, device, pair, group, recording, split, fold])
}

/// `None` if the group column, at `group_index`, leaves no row blank.
fn find_recording_column(table: &Table, label_index: Option<usize>, group_index: Option<usize>) -> Option<usize> {
    let columns = table.list_columns();
    let find_at = |index| columns.iter().find(|column| Some(column.index) == index);
    if find_at(group_index).is_some_and(|column| column.iter_values().count() == column.cells.len()) {
        return None;
    }
    let count_distinct = |column: &ColumnView| column.iter_values().unique().count();
    let max_kind_count = find_at(label_index).map_or(0, count_distinct).max(MAX_RECORDING_KINDS);
    let holds_kinds = |column: &ColumnView| {
        let has_digits = column.iter_values().any(|value| value.contains(char::is_numeric));
        column.name == "recording" && !has_digits && count_distinct(column) <= max_kind_count
    };
    let mut candidates = RECORDING_NAMES.iter().filter_map(|name| columns.iter().find(|column| column.name == *name));
    candidates.find(|column| !holds_kinds(column)).map(|column| column.index)
}

fn identify_layout(table: &Table) -> Layout {
    let has_columns = |names: &[&str]| names.iter().all(|name| table.has(name));
    if has_columns(&["category", "esc10", "src_file"]) {
        Layout::Esc50
    } else if has_columns(&["slice_file_name", "fsid"]) {
        Layout::UrbanSound8k
    } else {
        Layout::Manifest
    }
}

/// `split` is the one that the row's split cell names, if any.
fn entry(row: Row<7>, split: Option<Split>, has_devices: bool) -> Result<Entry> {
    let Row { file, cells: [label, device, pair, group, recording, split_name, fold], .. } = row;
    if has_devices && device.is_none() {
        bail!("the device is blank, though other rows name theirs");
    }
    if let (Some(name), None) = (split_name, split) {
        bail!("unknown split {name:?}; write train, validation or test, or nothing to leave the clip out");
    }
    Ok(Entry { file, label, device, pair, group, recording, split, fold })
}
