//! The table or sweep that the view's choices ask for.

use std::rc::Rc;

use itertools::Itertools;

use super::{Choices, Pane};
use crate::corpus::Split;
use crate::report::{self, Audience, Columns, Measure, Question, Row, Sweep, Table};
use crate::tui::memo;
use crate::tui::place::Mark;
use crate::tui::state::State;
use crate::tui::views::no_results;

/// By all that it follows from but the results.
pub type Memo = memo::Memo<
    (Choices, Option<Split>, Vec<Mark>, [String; 2], Option<String>),
    Result<(Table, Option<Sweep>), String>,
>;

pub fn remembered(state: &State) -> Rc<Result<(Table, Option<Sweep>), String>> {
    let (place, is_sweep) = (&state.place, state.place.compare.pane == Pane::Sweep);
    let (selected, result) = if is_sweep { (place.selected.clone(), place.result.clone()) } else { Default::default() };
    let question =
        (place.compare.clone(), state.place.split, place.marks.clone(), [place.filter.clone(), selected], result);
    state
        .comparison
        .answer(question, || Ok((table(state, Audience::People)?, is_sweep.then(|| sweep(state)).transpose()?)))
}

fn question(state: &State) -> Question<'_> {
    let Choices { pane, each_device, baseline, on, sort } = state.place.compare.clone();
    Question {
        measure: if pane == Pane::Lsd { Measure::Lsd } else { Measure::Accuracy },
        split: state.place.split,
        columns: if each_device { Columns::Devices } else { Columns::Groups },
        baseline: baseline.and_then(|title| state.result_named(&title)),
        on,
        sort,
    }
}

/// Or why there is none.
pub fn table(state: &State, audience: Audience) -> Result<Table, String> {
    let (rows, choices) = (state.shown_results(), &state.place.compare);
    let mut table = match choices.pane {
        _ if rows.is_empty() => return Err(no_results(state).into()),
        Pane::Accuracy | Pane::Lsd => question(state).table(&rows, audience),
        Pane::Settings => report::settings(&rows, choices.sort.as_ref()),
        Pane::Sweep => sweep(state)?.table(audience),
    };
    table.notes.extend(report::describe_unreadable_runs(&state.problems));
    if table.rows.is_empty() { Err("EAT and imports have no LSD.".into()) } else { Ok(table) }
}

pub fn sweep(state: &State) -> Result<Sweep, String> {
    let rows = state.shown_results();
    let row = state.result_among(&Row::distinct(rows.iter().copied())).ok_or(no_results(state))?;
    let advice = "Choose a row of a sweep in another table, narrow it with /, or launch one with n in view 1";
    let (question, own) = (question(state), rows.iter().rev().filter(|other| other.experiment == row.experiment));
    let mut stages = own.unique_by(|other| other.stage).map(|other| Sweep::of(&rows, other, &question));
    Sweep::of(&rows, row, &question)
        .or_else(|why| stages.find(Result::is_ok).unwrap_or(Err(why)))
        .map_err(|why| format!("{why}. {advice}."))
}
