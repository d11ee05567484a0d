//! The end of one run's log.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Text;

use super::View;
use crate::tui::keys::{PAGE, PAGES, RUN, UP_DOWN, bind};
use crate::tui::state::State;
use crate::tui::widgets::{advice, headline, no_history, panel, wrap};

// The offset counts from the end, so that the view follows a growing log.
pub static VIEW: View = View::new(
    "Log",
    &[
        bind(UP_DOWN, "scroll", "scroll", |state, by| state.rows.shift(-by)),
        RUN,
        bind(PAGES, "", "scroll by ten lines", |state, by| state.rows.shift(-PAGE * by)),
    ],
    draw,
);

fn draw(state: &State, frame: &mut Frame, area: Rect) {
    let inner = panel(&state.theme, frame, area, &headline(state));
    let (of, log) = &state.log;
    if log.is_empty() || state.run().is_none_or(|run| run.id != *of) {
        return advice(&state.theme, frame, inner, no_history(state));
    }
    // Only the end is wrapped, as far back as the user has scrolled.
    let needed = state.rows.asked().saturating_add(inner.height.into());
    let start = log.rmatch_indices('\n').nth(needed).map_or(0, |(at, _)| at + 1);
    let mut lines = wrap(&log[start..], inner.width).lines;
    let hidden = lines.len().saturating_sub(inner.height.into());
    frame.render_widget(Text::from(lines.split_off(hidden - state.rows.at_most(hidden))), inner);
}
