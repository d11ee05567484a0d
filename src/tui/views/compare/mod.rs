//! Which model is better: the accuracy and LSD tables, the settings that differ, and a sweep as a heat map.

mod answers;

use itertools::{Itertools, chain};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Line;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

pub use answers::Memo;
use answers::{remembered, sweep, table};

use super::View;
use crate::report::figure::Figure;
use crate::report::{Column, Row, Sort};
use crate::tui::keys::{COPY, EXPORT, FILTER, LEFT_RIGHT, PAGES, SPLIT, UP_DOWN, bind};
use crate::tui::selection::neighbour;
use crate::tui::state::State;
use crate::tui::theme::Ink;
use crate::tui::widgets::{Grid, advice, panel, panes, scrolled, wrap};

pub static VIEW: View = View {
    tables: |state, audience| table(state, audience).into_iter().collect(),
    figure: |state| {
        Some(Figure::Heat(sweep(state).ok().filter(|_| state.place.compare.pane == Pane::Sweep)?.heat.into()))
    },
    ..View::new(
        "Compare",
        &[
            bind("[ ]", "table", "accuracy, LSD, the settings that differ, or the row's sweep", move_pane),
            bind("o", "sort", "sort by the column: best first, last, or not at all", sort),
            bind("b", "baseline", "measure the other rows against this one, on this column", set_baseline),
            bind("d", "devices", "groups of devices, or each", |state, _| state.place.compare.each_device ^= true),
            SPLIT,
            EXPORT,
            COPY,
            bind(UP_DOWN, "row", "previous or next row", move_row),
            bind(LEFT_RIGHT, "column", "previous or next column", |state, by| state.columns.shift(by)),
            bind("enter", "judge on", "name the winner, and take differences, on this column", |state, _| {
                judge_on_column(state)
            }),
            bind(PAGES, "notes", "scroll the notes", |state, by| state.rows.shift(3 * by)),
            FILTER,
        ],
        draw,
    )
};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pane: Pane,
    each_device: bool,
    /// A row's title.
    pub baseline: Option<String>,
    on: Option<Column>,
    sort: Option<Sort>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, strum::Display, VariantArray)]
enum Pane {
    #[default]
    Accuracy,
    #[strum(to_string = "LSD")]
    Lsd,
    Settings,
    Sweep,
}

pub fn is_showing_sweep(state: &State) -> bool {
    std::ptr::eq(state.view(), &VIEW) && state.place.compare.pane == Pane::Sweep
}

/// The title of the row at the cursor.
fn cursor(state: &State) -> Option<String> {
    let rows = state.shown_results().into_iter().filter(|row| state.place.compare.pane != Pane::Lsd || row.has_lsd());
    state.result_among(&Row::distinct(rows)).map(Row::title)
}

fn column(state: &State) -> Option<String> {
    let table = remembered(state);
    let columns = &table.as_ref().as_ref().ok()?.0.columns;
    columns.get(state.columns.at_most(columns.len().saturating_sub(1))).cloned()
}

fn move_pane(state: &mut State, by: isize) {
    let pane = &mut state.place.compare.pane;
    *pane = *neighbour(Pane::VARIANTS, |other| other == pane, by).unwrap_or(pane);
    state.rewind();
}

fn move_row(state: &mut State, by: isize) {
    let (table, present) = (remembered(state), cursor(state));
    let titles = match (state.place.compare.pane, &*table) {
        (Pane::Sweep, _) | (_, Err(_)) => {
            Row::distinct(state.shown_results().into_iter()).into_iter().map(Row::title).collect()
        }
        (_, Ok((table, _))) => table.rows.iter().map(|row| row[0].to_string()).collect_vec(),
    };
    neighbour(&titles, |title| Some(title) == present.as_ref(), by)
        .inspect(|&title| state.choose_result(title.clone()));
}

fn sort(state: &mut State, _: isize) {
    let Some(column) = column(state) else { return };
    let sort = &mut state.place.compare.sort;
    *sort = match sort.take().filter(|sort| sort.column == column) {
        None => Some(Sort { column, reversed: false }),
        Some(sort) => (!sort.reversed).then_some(Sort { column, reversed: true }),
    };
}

fn set_baseline(state: &mut State, _: isize) {
    judge_on_column(state);
    state.place.compare.baseline = cursor(state).filter(|title| Some(title) != state.place.compare.baseline.as_ref());
    state.rewind();
}

/// Only a column of scores will do.
fn judge_on_column(state: &mut State) {
    let Some(name) = column(state) else { return };
    let devices = state.results.iter().filter_map(Row::listing).flat_map(|listing| &listing.devices);
    let devices = devices.filter(|_| state.place.compare.each_device).map(|device| Column::Device(device.name.clone()));
    let on = chain!(devices, Column::GROUPS).find(|column| column.to_string() == name);
    state.place.compare.on = on.or(state.place.compare.on.take());
}

fn draw(state: &State, frame: &mut Frame, area: Rect) {
    let (theme, choices, table) = (&state.theme, &state.place.compare, remembered(state));
    let inner = panel(theme, frame, area, "");
    panes(theme, frame, area, Pane::VARIANTS, &choices.pane);
    let (table, sweep) = match &*table {
        Ok(answer) => answer,
        Err(why) => return advice(theme, frame, inner, why),
    };
    let title = wrap(&table.title, inner.width).style(theme.ink(Ink::Accent).bold());
    let notes = table.notes.iter().flat_map(|note| {
        let ink = if note.is_important { Ink::Text } else { Ink::Dim };
        wrap(&note.text, inner.width).into_iter().map(move |line| line.style(theme.ink(ink)))
    });
    let notes: Vec<Line> = notes.collect();
    let least = (notes.len() as u16 + 1).min(inner.height / 4);
    let [top, body, _] = inner.layout(&Layout::vertical([Length(title.height() as u16), Fill(1), Length(least)]));
    frame.render_widget(title, top);

    let present = cursor(state);
    let own_line = || table.rows.iter().position(|row| Some(row[0].to_string()) == present);
    let row = sweep.as_ref().map_or_else(own_line, |sweep| sweep.line);
    let column = Some(state.columns.at_most(table.columns.len().saturating_sub(1)));
    let grid =
        Grid { table, row, column, sort: choices.sort.as_ref(), scale: sweep.as_ref().map(|sweep| &sweep.heat.scale) };
    let end = body.y + grid.draw(theme, frame, body) + 1;
    scrolled(state, frame, Rect { y: end, height: inner.bottom().saturating_sub(end), ..inner }, notes);
}
