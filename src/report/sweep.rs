//! An experiment's scores over the one or two settings that it varies.

use itertools::{Itertools, chain};

use super::figure::{Axis, Heat, Ticks};
use super::scores::{describe_selection, mark_best, winners};
use super::settings::differing;
use super::{Audience, Cell, Note, Question, Row, Table};
use crate::corpus::Split;
use crate::experiment::spell;
use crate::text::count;

pub struct Sweep {
    pub heat: Heat,
    /// The line that holds the example.
    pub line: Option<usize>,
    notes: Vec<Note>,
    /// A row for each cell.
    plain: Table,
}

impl Sweep {
    /// Of the rows that are like `example` but for their settings. Fails with why they make no map.
    /// The split is validation unless `question` names one.
    pub fn of(rows: &[&Row], example: &Row, question: &Question) -> Result<Self, String> {
        let split = question.split.unwrap_or(Split::Validation);
        let question = &Question { split: Some(split), ..question.clone() };
        let is_outdated = example.outdated.is_some();
        let is_sibling = |row: &&Row| row.experiment == example.experiment && row.outdated.is_some() == is_outdated;
        let is_alike = |row: &&Row| is_sibling(row) && row.stage == example.stage && row.corpus == example.corpus;
        let has_other_corpora = rows.iter().any(|row| is_sibling(row) && row.corpus != example.corpus);
        let (rows, name) = (rows.iter().copied().filter(is_alike).collect_vec(), &example.experiment);
        let (across, down) = match differing(&rows)[..] {
            [] if has_other_corpora => {
                return Err(format!("{name} varies its corpus or splits, which are never ranked"));
            }
            [] => return Err(format!("{name} varies no setting")),
            [only] => (None, only),
            [down, across] => (Some(across), down),
            ref keys => return Err(format!("{name} varies more than two settings: {}", keys.join(", "))),
        };
        let value = |row: &Row, key: Option<&str>| key.and_then(|key| row.flat.get(key)).map(spell).unwrap_or_default();
        let values = |key| {
            let number = |text: &String| text.parse().unwrap_or(0.0);
            rows.iter()
                .map(|row| value(row, key))
                .sorted()
                .dedup()
                .sorted_by(|a, b| f64::total_cmp(&number(a), &number(b)))
        };
        let on = question.get_column(rows.iter().find(|row| row.seeds() > 0).unwrap_or(&example));
        let create_cell = |row: &&Row| {
            let unreadable =
                (row.unreadable_count > 0).then(|| format!("{} unreadable", count(row.unreadable_count, "seed")));
            let cell = Cell::spread(question.spread(row, &on), question.measure.decimals());
            cell.with_caveat(question.get_partial_coverage(row, &on)).with_caveat(unreadable)
        };
        let mut scores = rows.iter().map(create_cell).collect_vec();
        mark_best(&mut scores, &rows, question);
        let scale = Axis::around("accuracy, %", scores.iter().filter_map(Cell::value), Ticks::Linear);

        let mut scores =
            rows.iter().map(|row| (value(row, Some(down)), value(row, across))).zip(scores).into_group_map();
        if scores.values().any(|cells| cells.len() > 1) {
            return Err(format!("{name} has results from other versions or inputs; remove those"));
        }
        let (sides, heads) = (values(Some(down)).collect_vec(), values(across).collect_vec());
        let mut cell = |side: &String, head: &String| scores.remove(&(side.clone(), head.clone()))?.pop();
        let cells = sides.iter().map(|side| heads.iter().map(|head| cell(side, head).unwrap_or(Cell::Empty)).collect());
        let seeds = rows.iter().map(|row| row.seeds()).sorted().dedup().join(" or ");
        let line = sides.iter().position(|side| *side == value(example, Some(down)));
        let stage =
            if example.is_final || example.is_eat() { String::new() } else { format!(" ({})", example.model()) };
        let outdated = if is_outdated { " (outdated)" } else { "" };
        let heat = Heat {
            title: format!("{name}{stage}{outdated}: accuracy on {on}, {split} split, seeds: {seeds}"),
            cells: cells.collect(),
            rows: (down.into(), sides),
            columns: (across.unwrap_or_default().into(), heads),
            scale,
        };
        let notes = chain!(
            winners(question, &rows),
            rows.iter().filter_map(|row| describe_selection(row)),
            rows.iter().flat_map(|row| row.caveats())
        );
        Ok(Self { heat, line, notes: notes.unique().collect(), plain: question.table(&rows, Audience::Programs) })
    }

    pub fn table(&self, audience: Audience) -> Table {
        if audience == Audience::Programs {
            return self.plain.clone();
        }
        let Heat { title, rows: (down, sides), columns: (across, heads), cells, .. } = &self.heat;
        let heads = heads.iter().map(|head| if across.is_empty() { "accuracy".into() } else { head.clone() });
        let corner = if across.is_empty() { down.clone() } else { format!("{down} \\ {across}") };
        let line = |(side, cells): (_, &Vec<Cell>)| chain!([Cell::text(side)], cells.iter().cloned()).collect();
        Table {
            title: title.clone(),
            notes: self.notes.clone(),
            columns: chain!([corner], heads).collect(),
            rows: sides.iter().zip(cells).map(line).collect(),
        }
    }
}
