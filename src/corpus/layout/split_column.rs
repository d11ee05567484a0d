//! Finds a list's splits or folds, whatever their column is called. Ignoring it would train on the test clips.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::split_names::{SplitName, parse_splits};
use super::table::{ColumnView, Table};
use crate::corpus::{Split, names};

pub const SPLIT: &str = "split";
/// Words of a heading that suggest a split.
const SPLIT_HEADING_WORDS: [&str; 7] = ["split", "splits", "subset", "set", "partition", "fold", "usage"];
const FOLD_HEADING_WORDS: [&str; 3] = ["fold", "folds", "kfold"];
/// A column with more distinct values holds something other than splits.
const MAX_SPLIT_CODES: usize = 20;
/// Before a split's name in the heading of a flag, as in `isTest`.
const FLAG_PREFIXES: [&str; 6] = ["", "is", "in_", "for_", "use_for_", "used_for_"];
const BOOLEANS: [&str; 13] = ["0", "1", "0.0", "1.0", "true", "false", "t", "f", "yes", "no", "y", "n", "x"];
/// Alone, as a heading or a value, it is more often a verdict on quality than a split.
const VALID: &str = "valid";

const REMEDY: &str = "write train, validation or test in a column \"split\", or remove the column";

/// By column index.
#[derive(Default)]
pub struct SplitColumn {
    pub split: Option<usize>,
    pub fold: Option<usize>,
}

/// A column named `split` that has values wins. `used_indices` are the columns that are read as something else.
pub fn find_split_column(table: &Table, used_indices: &[usize]) -> Result<SplitColumn> {
    let named_index = table.find_column(&[SPLIT])?;
    let mut columns = table.list_columns();
    columns.retain(|column| !used_indices.contains(&column.index) && column.iter_values().next().is_some());
    if columns.iter().any(|column| Some(column.index) == named_index) {
        return Ok(SplitColumn { split: named_index, fold: None });
    }
    if let Some(column) = select_one(&columns, holds_split_names, "split")? {
        let has_training = parse_splits(column.iter_values().unique()).contains(&Some(Split::Train));
        ensure!(has_training, "column {:?} holds split names, but no row says train; {REMEDY}", column.heading);
        return Ok(SplitColumn { split: Some(column.index), fold: None });
    }
    let holds_folds = |column: &ColumnView| column.has_heading_word(&FOLD_HEADING_WORDS);
    if let Some(column) = columns.iter().find(|column| !holds_folds(column) && holds_split_codes(column)) {
        bail!("column {:?} seems to assign splits by codes; {REMEDY}", column.heading);
    }
    Ok(match select_one(&columns, holds_folds, "fold")? {
        Some(column) => SplitColumn { split: None, fold: Some(column.index) },
        None => SplitColumn { split: named_index, fold: None },
    })
}

fn select_one<'a, 'b>(
    columns: &'b [ColumnView<'a>],
    predicate: impl Fn(&ColumnView) -> bool,
    role: &str,
) -> Result<Option<&'b ColumnView<'a>>> {
    let mut candidates = columns.iter().filter(|column| predicate(column)).collect_vec();
    if candidates.iter().any(|column| column.name == role) {
        candidates.retain(|column| column.name == role);
    }
    ensure!(
        candidates.iter().map(|column| &column.cells).all_equal(),
        "the {role} could be in {}; name one of them {role:?}",
        candidates.iter().map(|column| column.heading).join(" or ")
    );
    Ok(candidates.first().copied())
}

/// `train` or `valid` alone does not count under another heading, as each has another meaning.
fn holds_split_names(column: &ColumnView) -> bool {
    let split_names = column.iter_values().unique().map(SplitName::parse).unique().collect_vec();
    match split_names.into_iter().flatten().collect_vec()[..] {
        [] => false,
        [only] => {
            let values = column.iter_values().map(names::key).unique().collect_vec();
            let is_unambiguous = values.len() == 1 && only != SplitName::Train && values[0] != VALID;
            has_split_heading(column) || is_unambiguous
        }
        _ => true,
    }
}

/// Such as `is_test` with true and false, or `partition` with 0 to 5.
fn holds_split_codes(column: &ColumnView) -> bool {
    let code_count = column.cells.iter().map(|cell| names::key(cell)).unique().count();
    // A flag with one value counts too: a list may name only the test clips.
    is_split_flag(column) || (has_split_heading(column) && (2..=MAX_SPLIT_CODES).contains(&code_count))
}

/// `dataSplit` has no separator between its words.
fn has_split_heading(column: &ColumnView) -> bool {
    column.has_heading_word(&SPLIT_HEADING_WORDS) || column.name.contains(SPLIT)
}

fn is_split_flag(column: &ColumnView) -> bool {
    let mut unprefixed_names = FLAG_PREFIXES.iter().filter_map(|prefix| column.name.strip_prefix(prefix));
    let names_split = column.name != VALID && unprefixed_names.any(|name| SplitName::parse(name).is_some());
    names_split && column.iter_values().all(|value| BOOLEANS.contains(&names::key(value).as_str()))
}
