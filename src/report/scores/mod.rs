//! The paper's two tables, accuracy and LSD, and which row wins them.

mod notes;
mod people;
mod programs;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub(super) use notes::{describe_selection, winners};
pub(super) use people::mark_best;
pub(super) use programs::{KEYS, keys, round};

use super::versus::Baseline;
use super::{Audience, Cell, Column, Measure, Row, Table};
use crate::corpus::Split;
use crate::metrics::{ClassCoverage, Difference, Spread};

#[derive(Clone, Debug)]
pub struct Question<'a> {
    pub measure: Measure,
    /// Unset, each row is scored on its [default split](Row::default_split).
    pub split: Option<Split>,
    pub columns: Columns,
    pub baseline: Option<&'a Row>,
    /// What rows are judged on, if not [their default](Row::get_default_column).
    pub on: Option<Column>,
    pub sort: Option<Sort>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Columns {
    Groups,
    Devices,
    Both,
}

/// The best first, and text in its own order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sort {
    pub column: String,
    pub reversed: bool,
}

impl Question<'_> {
    pub fn new(measure: Measure, split: Option<Split>) -> Self {
        Self { measure, split, columns: Columns::Both, baseline: None, on: None, sort: None }
    }

    pub fn table(&self, rows: &[&Row], audience: Audience) -> Table {
        let rows = match audience {
            Audience::Programs => rows.to_vec(),
            Audience::People => {
                Row::distinct(rows.iter().copied().filter(|row| self.measure == Measure::Accuracy || row.has_lsd()))
            }
        };
        let baseline = self.baseline.and_then(|row| self.create_baseline(row));
        let mut table = match audience {
            Audience::People => people::table(self, &rows, baseline.as_ref()),
            Audience::Programs => programs::table(self, &rows, baseline.as_ref()),
        };
        table.title = self.format_title(&rows, baseline.as_ref());
        if audience == Audience::People {
            table.notes = notes::all(self, &rows, &table);
        }
        if let Some(sort) = &self.sort {
            let merit = |column: &str, value| match column {
                "seeds" | "gap closed" | "gap_closed" | "worst_recall" => value,
                _ => self.measure.merit(value),
            };
            sort.apply(&mut table, &rows, merit, |row| Some(self.get_split(row)));
        }
        table
    }

    pub fn get_split(&self, row: &Row) -> Split {
        self.split.unwrap_or(row.default_split)
    }

    /// `None` if the finished ones of `rows` are scored on different splits.
    pub fn get_common_split(&self, rows: &[&Row]) -> Option<Split> {
        let splits = rows.iter().filter(|row| row.seeds() > 0).map(|row| self.get_split(row)).unique().collect_vec();
        match splits[..] {
            [] => Some(self.split.unwrap_or(Split::Test)),
            [split] => Some(split),
            _ => None,
        }
    }

    /// What `row` is ranked on: its default also where it has no clips of the requested column.
    pub fn get_column(&self, row: &Row) -> Column {
        let requested = self.on.clone().filter(|column| self.spread(row, column).is_some());
        requested.unwrap_or_else(|| row.get_default_column(self.get_split(row)))
    }

    pub(super) fn spread(&self, row: &Row, column: &Column) -> Option<Spread> {
        row.spread(self.get_split(row), column.devices(row.listing()?)?, self.measure)
    }

    /// Set if the score of `row` in `column` is a mean over fewer classes than the corpus has.
    pub(super) fn get_partial_coverage(&self, row: &Row, column: &Column) -> Option<ClassCoverage> {
        let coverage = row.get_partial_coverage(self.get_split(row), column.devices(row.listing()?)?);
        coverage.filter(|_| self.measure == Measure::Accuracy)
    }

    /// Rows compete only with those that have the same key.
    fn get_ranking_key<'a>(&self, row: &'a Row) -> (&'a str, Split) {
        (&row.corpus, self.get_split(row))
    }

    fn create_baseline<'a>(&self, row: &'a Row) -> Option<Baseline<'a>> {
        Baseline::new(row, self.get_split(row), &self.get_column(row), self.measure)
    }

    /// `None` unless `row` is shown on the baseline's split.
    fn compute_difference(&self, row: &Row, baseline: &Baseline) -> Option<Difference> {
        (self.get_split(row) == baseline.split).then(|| baseline.lead_of(row))?
    }

    fn format_title(&self, rows: &[&Row], baseline: Option<&Baseline>) -> String {
        let split = self.get_common_split(rows).map_or("each row's".into(), |split| format!("the {split}"));
        let difference = baseline.map(|it| format!("; difference on {} from {}", it.column, it.row.title()));
        format!("{} on {split} split{}", self.subject(), difference.unwrap_or_default())
    }

    fn subject(&self) -> &'static str {
        match self.measure {
            Measure::Accuracy => "Accuracy in %, the mean over classes,",
            Measure::Lsd => "Log-spectral distance",
        }
    }
}

impl Sort {
    /// A column has one name for people, and perhaps another for programs.
    pub fn place(&self, table: &Table) -> Option<usize> {
        let names = [self.column.clone(), self.column.replace(' ', "_"), format!("device_{}", self.column)];
        names.iter().find_map(|name| table.columns.iter().position(|column| column.eq_ignore_ascii_case(name)))
    }

    /// `table` has a line for each of `rows`, and `get_split` gives the split of its scores, if it has any.
    ///
    /// Rows of different corpora or splits stay apart. Within each group, the variants that validation rejected
    /// follow the ranked rows, and empty cells follow those. Outdated rows go last of all.
    pub(super) fn apply(
        &self,
        table: &mut Table,
        rows: &[&Row],
        merit: impl Fn(&str, f64) -> f64,
        get_split: impl Fn(&Row) -> Option<Split>,
    ) {
        let Some(at) = self.place(table) else { return };
        let groups = rows.iter().map(|row| (&row.corpus, get_split(row))).unique().collect_vec();
        let lines = std::mem::take(&mut table.rows).into_iter().zip(rows).map(|(line, row)| {
            let cell = &line[at];
            let split = get_split(row);
            let group_index = groups.iter().position(|group| *group == (&row.corpus, split));
            let is_unranked = split.is_some_and(|split| !row.can_rank_first(split));
            let section = (row.outdated.is_some(), group_index, *cell == Cell::Empty, is_unranked);
            let value = cell.value().or(cell.to_string().parse().ok()).map(|value| -merit(&self.column, value));
            (section, value.unwrap_or(f64::INFINITY), cell.to_string(), line)
        });
        let lines = lines.sorted_by(|a, b| {
            let order = a.1.total_cmp(&b.1).then_with(|| a.2.cmp(&b.2));
            a.0.cmp(&b.0).then(if self.reversed { order.reverse() } else { order })
        });
        table.rows = lines.map(|(.., line)| line).collect();
    }
}

fn devices(rows: &[&Row]) -> Vec<Column> {
    let devices = rows.iter().filter_map(|row| row.listing()).flat_map(|listing| &listing.devices);
    devices.map(|device| &device.name).unique().cloned().map(Column::Device).collect()
}
