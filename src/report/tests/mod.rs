//! Tables against figures worked out by hand.

mod comparing;
mod eat;
mod ranking;

use itertools::Itertools;

use super::sample::{Clip, Study};
use super::*;
use crate::corpus::Split::{self, Test, Train, Validation};
use crate::runs::{Spec, Stage};

fn table(measure: Measure, rows: &[Row], split: Split, audience: Audience) -> Table {
    Question::new(measure, Some(split)).table(&rows.iter().collect_vec(), audience)
}

fn get_common_split(rows: &[Row]) -> Option<Split> {
    Question::new(Measure::Accuracy, None).get_common_split(&rows.iter().collect_vec())
}

/// The cells of `columns` in the rows that have all of `wanted`.
fn cells(table: &Table, wanted: &[(&str, &str)], columns: &str) -> Vec<String> {
    let cell = |row: &[Cell], name| row[table.columns.iter().position(|column| column == name).unwrap()].to_string();
    let rows = table.rows.iter().filter(|row| wanted.iter().all(|&(name, value)| cell(row, name) == value));
    rows.map(|row| columns.split(',').map(|name| cell(row, name)).join(",")).collect()
}
