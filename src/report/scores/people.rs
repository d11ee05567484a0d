//! The table that is read.

use itertools::{Itertools, chain};
use rayon::prelude::*;

use super::{Columns, Question, devices};
use crate::corpus::Split;
use crate::report::versus::Baseline;
use crate::report::{Cell, Column, Measure, Row, Table, published};

pub fn table(question: &Question, rows: &[&Row], baseline: Option<&Baseline>) -> Table {
    let measure = question.measure;
    let each =
        |cell: &dyn Fn(&Row, Split) -> Cell| rows.iter().map(|row| cell(row, question.get_split(row))).collect_vec();
    let mut columns = vec![("experiment".into(), each(&|row, _| Cell::text(row.title())))];
    if question.get_common_split(rows).is_none() {
        columns.push(("split".into(), each(&|_, split| Cell::text(split))));
    }
    columns.push(("seeds".into(), each(&seeds)));
    if let Some(baseline) = baseline {
        let (leads, verdicts) = rows.par_iter().map(|row| against(question, baseline, row)).unzip();
        columns.extend([("difference".into(), leads), ("verdict".into(), verdicts)]);
    }
    for column in scored(question.columns, rows) {
        // With both kinds of column, the table has no room for the devices' spread.
        let is_bare = question.columns == Columns::Both && matches!(column, Column::Device(_));
        let mut cells = each(&|row, _| {
            let spread = question.spread(row, &column);
            let cell = if is_bare {
                Cell::figure(spread.map(|it| it.mean), measure.decimals())
            } else {
                Cell::spread(spread, measure.decimals())
            };
            cell.with_caveat(question.get_partial_coverage(row, &column))
        });
        mark_best(&mut cells, rows, question);
        // Validation has no new devices.
        if cells.iter().any(|cell| *cell != Cell::Empty) || rows.iter().all(|row| row.seeds() == 0) {
            columns.push((column.to_string(), cells));
        }
    }
    let closed = each(&|row, split| Cell::figure(row.gap_closed(split).filter(|_| measure == Measure::Accuracy), 0));
    let paper = each(&|row, split| published::figures(row, split, measure).map_or(Cell::Empty, Cell::Text));
    let worst = each(&|row, split| Cell::spread(row.is_eat().then(|| row.worst_recall(split)).flatten(), 1));
    let has_resnet = rows.iter().any(|row| row.has_lsd());
    let needs = each(&|row, _| {
        Some(row.needs()).filter(|needs| has_resnet && !needs.is_empty()).map_or(Cell::Empty, Cell::Text)
    });
    let selection = each(&|row, _| row.selection.map_or(Cell::Empty, Cell::text));
    let extras =
        [("gap closed", closed), ("worst class", worst), ("needs", needs), ("paper", paper), ("selection", selection)];
    let extras = extras.map(|(name, cells)| (name.into(), cells));
    columns.extend(extras.into_iter().filter(|(_, cells)| cells.iter().any(|cell| *cell != Cell::Empty)));
    Table::of_columns(columns)
}

fn scored(wanted: Columns, rows: &[&Row]) -> Vec<Column> {
    let groups = vec![Column::Source, Column::Target, Column::New, Column::All];
    let devices = devices(rows);
    match wanted {
        _ if devices.len() < 2 => vec![Column::All],
        Columns::Groups => groups,
        Columns::Devices => devices,
        Columns::Both => chain!(groups, devices).collect(),
    }
}

/// `3`, `2/3 (1 failed)` or `2/3 (1 unreadable)`.
fn seeds(row: &Row, split: Split) -> Cell {
    let scored_count = row.count_scored_seeds(split);
    let planned_count = row.count_planned_seeds();
    let planned = if scored_count == planned_count { String::new() } else { format!("/{planned_count}") };
    let causes = [(row.failed, "failed"), (row.unreadable_count, "unreadable")];
    let causes =
        causes.iter().filter(|(count, _)| *count > 0).map(|(count, cause)| format!("{count} {cause}")).join(", ");
    let causes = if causes.is_empty() { causes } else { format!(" ({causes})") };
    Cell::text(format!("{scored_count}{planned}{causes}"))
}

fn against(question: &Question, baseline: &Baseline, row: &Row) -> (Cell, Cell) {
    let Some(lead) = question.compute_difference(row, baseline) else { return (Cell::Empty, Cell::Empty) };
    let difference =
        if row.ids == baseline.row.ids { Cell::Empty } else { Cell::Lead(lead, question.measure.decimals()) };
    (difference, Cell::text(baseline.verdict(row, lead)))
}

/// Among the rows that [can rank first](Row::can_rank_first), within each corpus and split.
pub(in crate::report) fn mark_best(cells: &mut [Cell], rows: &[&Row], question: &Question) {
    let measure = question.measure;
    let candidates = rows.iter().zip(cells).filter(|(row, _)| row.can_rank_first(question.get_split(row)));
    for (_, rivals) in candidates.map(|(row, cell)| (question.get_ranking_key(row), cell)).into_group_map() {
        let merits = rivals.iter().filter_map(|cell| cell.value()).map(|value| measure.merit(value)).collect_vec();
        let top = merits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        for cell in rivals {
            if let Cell::Figure { value, best, .. } = cell {
                *best = merits.len() > 1 && measure.merit(*value) == top;
            }
        }
    }
}
