//! The table that is parsed: one plain value a cell, and always the same columns.

use itertools::{Itertools, chain};

use super::{Question, devices};
use crate::corpus::Split;
use crate::report::versus::Baseline;
use crate::report::{Cell, Column, Row, Table};
use crate::runs::{Devices, Listing};

/// The columns that say which row this is.
pub const KEYS: [&str; 5] = ["experiment", "variant", "stage", "split", "seeds"];

pub fn keys(row: &Row, split: Split) -> Vec<Cell> {
    let [experiment, variant] = [&row.experiment, &row.variant].map(Cell::text);
    vec![experiment, variant, Cell::text(row.stage), Cell::text(split), Cell::Count(row.count_scored_seeds(split))]
}

pub fn round(row: &Row) -> Cell {
    row.stage.round().map_or(Cell::Empty, Cell::Count)
}

pub fn table(question: &Question, rows: &[&Row], baseline: Option<&Baseline>) -> Table {
    let devices = devices(rows);
    let figure = |value| Cell::figure(value, question.measure.decimals() + 2);
    let cells = |row: &&Row| {
        let split = question.get_split(row);
        let spreads = Column::GROUPS.map(|group| question.spread(row, &group));
        let listed =
            |cell: fn(&Listing) -> String| row.listing().map_or(Cell::Empty, |listing| Cell::Text(cell(listing)));
        let pairs = row.scorecards.first().map(|card| card.scores(split, Devices::Target).pairs);
        let lead = baseline.and_then(|baseline| Some((question.compute_difference(row, baseline)?, baseline)));
        let end = |side: f64| lead.and_then(|(lead, _)| Some(lead.mean + side * lead.margin?));
        let cells = chain!(
            keys(row, split),
            spreads.map(|spread| figure(spread.map(|spread| spread.mean))),
            spreads.map(|spread| figure(spread.and_then(|spread| spread.sd))),
            devices.iter().map(|device| figure(question.spread(row, device).map(|spread| spread.mean))),
            [pairs.map_or(Cell::Empty, Cell::Count), listed(|listing| listing.labels_from.join(" "))],
            [Cell::text(row.unfinished.join(", ")), round(row)],
            [listed(|listing| if listing.ungrouped { "ungrouped" } else { "grouped" }.into())],
            [Cell::figure(row.gap_closed(split), 3)],
            [lead.map(|(lead, _)| lead.mean), end(-1.0), end(1.0)].map(figure),
            [lead.map_or(Cell::Empty, |(lead, _)| Cell::Count(lead.seeds))],
            [
                lead.map_or(Cell::Empty, |(lead, baseline)| Cell::Text(baseline.verdict(row, lead))),
                Cell::text(format!("{:.12}", row.corpus))
            ],
            [Cell::figure(row.worst_recall(split).map(|recall| recall.mean), 3), Cell::text(row.needs())],
            [row.create_outdated_cell(), row.selection.map_or(Cell::Empty, Cell::text)],
            [if row.seeds() > 0 { Cell::Text(format_column_name(&question.get_column(row))) } else { Cell::Empty }],
            [create_partial_means_cell(question, row, &devices)],
        );
        cells.collect()
    };
    let columns = chain!(
        KEYS.map(String::from),
        Column::GROUPS.map(|group| group.to_string()),
        Column::GROUPS.map(|group| format!("{group}_sd")),
        devices.iter().map(format_column_name),
        ["target_pairs", "labels_from", "unfinished", "round", "validation_cut", "gap_closed"].map(String::from),
        ["difference", "difference_low", "difference_high", "difference_seeds", "verdict", "corpus"].map(String::from),
        ["worst_recall", "needs", "outdated", "selection", "ranked_on", "partial_means"].map(String::from),
    );
    Table { columns: columns.collect(), rows: rows.iter().map(cells).collect(), ..Table::default() }
}

fn format_column_name(column: &Column) -> String {
    if let Column::Device(name) = column { format!("device_{name}") } else { column.to_string() }
}

/// The columns whose mean is over fewer classes than the corpus has: `new: 1/3 classes, device_c: 1/3 classes`.
fn create_partial_means_cell(question: &Question, row: &Row, devices: &[Column]) -> Cell {
    let describe = |column: &Column| {
        Some(format!("{}: {}", format_column_name(column), question.get_partial_coverage(row, column)?))
    };
    let text = chain!(&Column::GROUPS, devices).filter_map(describe).join(", ");
    if text.is_empty() { Cell::Empty } else { Cell::Text(text) }
}
