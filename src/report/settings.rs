//! The settings in which rows differ.

use itertools::{Itertools, chain};

use super::{Cell, Note, Row, Sort, Table};
use crate::experiment::spell;
use crate::train::Settings;

/// A stage that only some rows have shows by the key that turns it on, and not by each of its keys.
pub fn differing<'a>(rows: &[&'a Row]) -> Vec<&'a str> {
    let differs = |key: &&String| {
        let values = rows.iter().map(|row| row.flat.get(*key));
        !values.filter(|value| value.is_some() || Settings::SWITCHES.contains(&key.as_str())).all_equal()
    };
    let keys = rows.iter().unique_by(|row| row.stage).chain(rows.iter().unique_by(|row| row.flat.len()));
    keys.flat_map(|row| row.flat.keys()).unique().sorted().filter(differs).map(String::as_str).collect()
}

pub fn settings(rows: &[&Row], sort: Option<&Sort>) -> Table {
    let rows = Row::distinct(rows.iter().copied());
    let column = |key: &str| {
        (key.into(), rows.iter().map(|row| row.flat.get(key).map_or(Cell::Empty, |it| Cell::Text(spell(it)))).collect())
    };
    let titles = ("experiment".into(), rows.iter().map(|row| Cell::text(row.title())).collect());
    let mut table = Table::of_columns(chain!([titles], differing(&rows).into_iter().map(column)).collect());
    table.title = "The settings that differ".into();
    table.notes.extend((table.columns.len() == 1).then(|| Note::new("None does.")));
    sort.inspect(|sort| sort.apply(&mut table, &rows, |_, value| -value, |_| None));
    table
}
