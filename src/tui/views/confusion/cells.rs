//! From a matrix to one of its cells, from there to its clips, and from a clip to its spectra.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::{WORST, draw_with, figure, maps, matrix, tables};
use crate::corpus::Split;
use crate::report::{Audience, Case, Matrix, Table};
use crate::runs::Devices;
use crate::text::count;
use crate::tui::keys::{BACK, COPY, EXPORT, LEFT_RIGHT, PAGE, PAGES, UP_DOWN, bind};
use crate::tui::memo;
use crate::tui::state::State;
use crate::tui::theme::Ink;
use crate::tui::views::{View, spectra};
use crate::tui::widgets::{Grid, advice, footnote, panel};

static CELLS: View = View {
    tables,
    figure,
    ..View::new(
        "Confusion",
        &[
            bind(UP_DOWN, "true", "previous or next true class", |state, by| shift(state, (by, 0))),
            bind(LEFT_RIGHT, "predicted", "previous or next predicted class", |state, by| shift(state, (0, by))),
            bind("enter", "clips", "list the cell's clips", |state, _| state.toggle_page(&CLIPS)),
            BACK,
            WORST,
            EXPORT,
            COPY,
        ],
        |state, frame, area| draw_with(state, frame, area, matrix(state).map(|matrix| cell(state, &matrix))),
    )
};

static CLIPS: View = View {
    tables: |state, audience| clips(state, audience).into_iter().collect(),
    ..View::new(
        "Clips",
        &[
            bind(UP_DOWN, "clip", "previous or next clip", |state, by| state.rows.shift(by)),
            bind("enter", "spectra", "show the clip as a seed that predicted this heard it", open_clip),
            BACK,
            EXPORT,
            COPY,
            bind(PAGES, "", "ten clips up or down", |state, by| state.rows.shift(PAGE * by)),
            bind(LEFT_RIGHT, "", "previous or next column", |state, by| state.columns.shift(by)),
        ],
        draw_clips,
    )
};

/// The clips of a cell, by row, split, devices and cell.
pub type Memo = memo::Memo<(String, Split, Devices, (usize, usize)), Option<Table>>;

pub fn open(state: &mut State) {
    if let Some((truth, _, guess)) = matrix(state).and_then(|matrix| matrix.worst()) {
        (state.place.confusion.cell, state.pages) = ((truth, guess), vec![&CELLS]);
    }
}

pub fn in_words(matrix: &Matrix, (truth, guess): (usize, usize)) -> String {
    let (classes, share) = (&matrix.listing.classes, maps::percent(matrix, |counts| counts.share(truth, guess)));
    let times = count(matrix.counts.row(truth)[guess], "time");
    format!("{} taken for {} on {}: {times}, {share}", classes[truth], classes[guess], matrix.device())
}

fn cell(state: &State, matrix: &Matrix) -> (usize, usize) {
    let (last, (truth, guess)) = (matrix.listing.classes.len() - 1, state.place.confusion.cell);
    (truth.min(last), guess.min(last))
}

fn shift(state: &mut State, (down, right): (isize, isize)) {
    let Some((truth, guess)) = matrix(state).map(|matrix| cell(state, &matrix)) else { return };
    state.place.confusion.cell = (truth.saturating_add_signed(down), guess.saturating_add_signed(right));
}

fn cases<'a>(state: &State, matrix: &Matrix<'a>) -> Vec<Case<'a>> {
    let wanted = cell(state, matrix);
    matrix.cases(|truth, guess| (truth, guess) == wanted)
}

fn clips(state: &State, audience: Audience) -> Option<Table> {
    matrix(state).map(|matrix| matrix.clips(&cases(state, &matrix), audience)).filter(|table| !table.rows.is_empty())
}

fn open_clip(state: &mut State, _: isize) {
    let Some(matrix) = matrix(state) else { return };
    let cases = cases(state, &matrix);
    let Some(case) = cases.get(state.rows.at_most(cases.len().saturating_sub(1))) else { return };
    let (title, run, file) = (matrix.row.title(), case.runs[0].to_owned(), case.clip.file.clone());
    state.choose_result(title);
    spectra::open(state, &run, file);
}

fn draw_clips(state: &State, frame: &mut Frame, area: Rect) {
    let Some(matrix) = matrix(state) else { return super::draw(state, frame, area) };
    let inner = panel(&state.theme, frame, area, &in_words(&matrix, cell(state, &matrix)));
    let question = (matrix.row.title(), matrix.split, matrix.devices, cell(state, &matrix));
    let Some(table) = &*state.clips.answer(question, || clips(state, Audience::People)) else {
        return advice(&state.theme, frame, inner, "This cell has no clips. Press esc, and choose another.");
    };
    let (row, column) = (state.rows.at_most(table.rows.len() - 1), state.columns.at_most(table.columns.len() - 1));
    Grid { row: Some(row), column: Some(column), ..Grid::of(table) }.draw(&state.theme, frame, inner);
    let notes: String = table.notes.iter().map(|note| note.text.as_str()).collect();
    let note = format!(" {notes} {}/{} ", row + 1, table.rows.len());
    footnote(frame, inner, Line::styled(note, state.theme.ink(Ink::Dim)));
}
