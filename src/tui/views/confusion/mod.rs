//! A heat map for each device, or its difference from another model's or device's.

mod cells;
mod maps;

use itertools::{Itertools, chain};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Text;
use serde::{Deserialize, Serialize};

pub use cells::Memo;

use super::{View, no_results};
use crate::metrics::Confusion;
use crate::report::figure::Figure;
use crate::report::{self, Audience, Matrix, Reference, Row, Table};
use crate::runs::Devices;
use crate::tui::keys::{Binding, COPY, EXPORT, LEFT_RIGHT, PAGES, SPLIT, UP_DOWN, bind};
use crate::tui::selection::neighbour;
use crate::tui::state::State;
use crate::tui::theme::Ink;
use crate::tui::widgets::{advice, entries, panel, wrap};

pub static VIEW: View = View {
    tables,
    figure,
    ..View::new(
        "Confusion",
        &[
            bind(UP_DOWN, "result", "previous or next row of the accuracy table", move_result),
            bind(LEFT_RIGHT, "device", "previous or next device", move_device),
            bind("enter", "cells", "move among the device's cells, starting at its worst", |state, _| {
                cells::open(state)
            }),
            WORST,
            bind(
                "b",
                "baseline",
                "take differences from this model, or in it from this device; again ends that",
                set_reference,
            ),
            SPLIT,
            EXPORT,
            COPY,
            bind(PAGES, "classes", "scroll the classes", |state, by| state.rows.shift(5 * by)),
        ],
        draw,
    )
};

const WORST: Binding = bind("w", "worst", "go to the device and class with the lowest recall", |state, _| {
    state.place.confusion.device = worst(&matrices(state)).map(|matrix| matrix.devices);
    cells::open(state);
});

#[derive(Default, Serialize, Deserialize)]
pub struct Choices {
    device: Option<Devices>,
    /// A row's title, and a device's name.
    pub reference: Option<(String, String)>,
    /// The true class and the predicted.
    cell: (usize, usize),
}

fn rows(state: &State) -> Vec<&Row> {
    Row::distinct(state.shown_results().into_iter().filter(|row| row.seeds() > 0))
}

fn matrices(state: &State) -> Vec<Matrix<'_>> {
    let Some(row) = state.result_among(&rows(state)) else { return Vec::new() };
    let reference = state.place.confusion.reference.as_ref().and_then(|(title, device)| match *title == row.title() {
        true => Some(Reference::Device(device)),
        false => state.result_named(title).map(Reference::Model),
    });
    Matrix::all(row, state.place.split.unwrap_or(row.default_split), reference)
}

fn selected(state: &State, matrices: &[Matrix]) -> usize {
    matrices.iter().position(|matrix| Some(matrix.devices) == state.place.confusion.device).unwrap_or(0)
}

fn matrix(state: &State) -> Option<Matrix<'_>> {
    let matrices = matrices(state);
    let selected = selected(state, &matrices);
    matrices.into_iter().nth(selected)
}

/// Of equally bad classes, the one on the worse device.
fn worst<'a, 'b>(matrices: &'a [Matrix<'b>]) -> Option<&'a Matrix<'b>> {
    let each = matrices.iter().filter(|matrix| matrix.devices != Devices::All);
    let scored = each.filter_map(|matrix| Some((matrix.worst()?.1, matrix.read(Confusion::accuracy)?, matrix)));
    scored.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|(.., matrix)| matrix)
}

fn move_result(state: &mut State, by: isize) {
    let rows = rows(state);
    let present = state.result_among(&rows).map(std::ptr::from_ref);
    if let Some(title) = neighbour(&rows, |&row| Some(std::ptr::from_ref(row)) == present, by).map(|row| row.title()) {
        state.choose_result(title);
    }
}

fn move_device(state: &mut State, by: isize) {
    let present = state.place.confusion.device;
    state.place.confusion.device =
        neighbour(&matrices(state), |it| Some(it.devices) == present, by).map(|it| it.devices);
}

fn set_reference(state: &mut State, _: isize) {
    let here = matrix(state).map(|matrix| (matrix.row.title(), matrix.device().into()));
    state.place.confusion.reference = here.filter(|_| state.place.confusion.reference.is_none());
}

fn tables(state: &State, audience: Audience) -> Vec<Table> {
    report::confusion(matrix(state).as_slice(), audience)
}

fn figure(state: &State) -> Option<Figure> {
    matrix(state).map(|matrix| matrix.figure())
}

fn draw(state: &State, frame: &mut Frame, area: Rect) {
    draw_with(state, frame, area, None);
}

fn draw_with(state: &State, frame: &mut Frame, area: Rect, cell: Option<(usize, usize)>) {
    let theme = &state.theme;
    let rows = rows(state);
    let matrices = matrices(state);
    let Some(row) = state.result_among(&rows) else {
        let inner = panel(theme, frame, area, "Confusion");
        return advice(theme, frame, inner, no_results(state));
    };
    let split = state.place.split.unwrap_or(row.default_split);
    let place = rows.iter().position(|&other| std::ptr::eq(other, row)).unwrap_or(0) + 1;
    let inner = panel(theme, frame, area, &format!("{} · {place}/{}", row.title(), rows.len()));
    let Some(matrix) = matrices.get(selected(state, &matrices)) else {
        return advice(
            theme,
            frame,
            inner,
            &format!("The {split} split has no labelled clips. Press v for the other."),
        );
    };

    let less = matrix.subtrahend().map(|less| format!(", {less} (b ends that)"));
    let unmatched =
        state.place.confusion.reference.as_ref().map(|_| "; the baseline has no such clips (b ends that)".into());
    let facts = format!("{split} split · {} · % of true class (row) by prediction", matrix.describe_seeds());
    let legend = wrap(&(facts + &less.or(unmatched).unwrap_or_default()), inner.width).style(theme.ink(Ink::Dim));
    let finding = cell.map_or_else(|| worst_in_words(&matrices), |cell| cells::in_words(matrix, cell));
    let overview = matrices.iter().map(|matrix| {
        format!("{} {}{}", maps::device(matrix), maps::percent(matrix, Confusion::accuracy), matrix.describe_coverage())
    });
    let finding = wrap(&finding, inner.width).into_iter().map(|line| line.style(theme.ink(Ink::Warning)));
    let below = Text::from_iter(chain!(finding, entries(overview, 3, inner.width)));
    let heights = [Length(legend.height() as u16), Fill(1), Length((below.height() as u16).min(inner.height / 3))];
    let [top, body, bottom] = inner.layout(&Layout::vertical(heights));
    frame.render_widget(legend, top);
    maps::draw(state, frame, body, &matrices, (selected(state, &matrices), cell));
    frame.render_widget(below, bottom);
}

fn worst_in_words(matrices: &[Matrix]) -> String {
    let Some((matrix, (truth, _, guess))) = worst(matrices).and_then(|it| Some((it, it.worst()?))) else {
        return String::new();
    };
    let (classes, recall) = (&matrix.listing.classes, maps::percent(matrix, |counts| counts.recall(truth)));
    let instead = (guess != truth).then(|| format!("taken most for {}", classes[guess]));
    chain!([format!("Worst: {} on {}", classes[truth], matrix.device()), format!("recall {recall}")], instead)
        .join(", ")
}
