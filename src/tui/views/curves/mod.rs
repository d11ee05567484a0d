//! Every loss term and the validation accuracy, of the marked experiments and of the selected one.

mod cursor;

use itertools::{Itertools, chain};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span, Text};
use serde::{Deserialize, Serialize};
use unicode_width::UnicodeWidthStr;

use super::View;
use crate::metrics::Spread;
use crate::report::curves::{Clock, Lens, Strand, Term, terms};
use crate::report::figure::{Figure, brief};
use crate::text::count;
use crate::tui::keys::{EXPERIMENT, EXPORT, MARK, RESUME, RUN, STOP, bind};
use crate::tui::selection::neighbour;
use crate::tui::state::State;
use crate::tui::theme::Ink;
use crate::tui::widgets::{Charts, advice, fit, headline, no_history, panel, summary, swatch, wrap};

pub static VIEW: View = View {
    figure,
    ..View::new(
        "Curves",
        &[
            bind(", .", "cursor", "move the cursor", |state, by| cursor::shift(state, by, false)),
            bind("- + _ =", "zoom", "zoom out or in, around the cursor", cursor::zoom),
            bind("[ ]", "chart", "previous or next chart", move_chart),
            bind("f", "full", "that chart alone", |state, _| state.place.curves.alone ^= true),
            bind("a", "smooth", "average each loss over 10, 100 or 1,000 steps", smooth),
            bind("y", "log", "logarithmic losses", |state, _| state.place.curves.lens.logarithmic ^= true),
            bind("w", "time", "steps or wall time", switch_clock),
            bind("m", "seeds", "seeds as a mean with a band of one sd, or each by itself", |state, _| {
                state.place.curves.apart ^= true;
            }),
            EXPORT,
            MARK,
            EXPERIMENT,
            RUN,
            bind("< >", "", "move the cursor by one point", |state, by| cursor::shift(state, by, true)),
            bind("z", "", "drop the zoom and the cursor", |state, _| state.place.curves.reset()),
            STOP,
            RESUME,
        ],
        draw,
    )
};

#[derive(Default, Serialize, Deserialize)]
pub struct Choices {
    pub apart: bool,
    lens: Lens,
    cursor: Option<f64>,
    /// A term's name.
    chart: String,
    alone: bool,
}

impl Choices {
    fn reset(&mut self) {
        (self.lens.window, self.cursor) = (None, None);
    }

    fn focus(&self, terms: &[&Term]) -> usize {
        terms.iter().position(|term| term.name() == self.chart).unwrap_or(0)
    }

    fn shown<'a, 'b>(&self, terms: &'a [&'b Term]) -> &'a [&'b Term] {
        if self.alone { terms.get(self.focus(terms)..=self.focus(terms)).unwrap_or(terms) } else { terms }
    }
}

fn move_chart(state: &mut State, by: isize) {
    let terms = terms(&state.overlay.strands(state));
    let next = neighbour(&terms, |term| term.name() == state.place.curves.chart, by);
    state.place.curves.chart = next.map(|term| term.name().into()).unwrap_or_default();
}

fn smooth(state: &mut State, _: isize) {
    let lens = &mut state.place.curves.lens;
    lens.smoothing = [10, 100, 1000].into_iter().find(|&steps| steps > lens.smoothing).unwrap_or(0);
}

fn switch_clock(state: &mut State, _: isize) {
    let choices = &mut state.place.curves;
    choices.lens.clock = if choices.lens.clock == Clock::Steps { Clock::Seconds } else { Clock::Steps };
    choices.reset();
}

fn figure(state: &State) -> Option<Figure> {
    let (choices, strands) = (&state.place.curves, state.overlay.strands(state));
    choices.lens.figure(&strands, choices.shown(&terms(&strands)))
}

fn draw(state: &State, frame: &mut Frame, area: Rect) {
    let (theme, choices, strands) = (&state.theme, &state.place.curves, state.overlay.strands(state));
    let is_one_run = state.overlay.runs().eq(state.run().map(|run| &run.id));
    let title = match strands.iter().any(|strand| strand.seeds.len() > 1) {
        _ if is_one_run || strands.is_empty() => headline(state),
        true => "Mean over seeds, with a band of ± sd".into(),
        false => "Each run".into(),
    };
    let inner = panel(theme, frame, area, &title);
    let (status, terms) = (
        wrap(&status(state, is_one_run || strands.is_empty()), inner.width).style(theme.ink(Ink::Dim)),
        terms(&strands),
    );
    let [top, body] = inner.layout(&Layout::vertical([Length(status.height() as u16), Fill(1)]));
    frame.render_widget(status, top);
    let Some(term) = terms.get(choices.focus(&terms)) else { return advice(theme, frame, body, no_history(state)) };

    let legend = legend(state, &strands, term, inner.width.into());
    let height = (legend.height() as u16).min(body.height.saturating_sub(5));
    let [charts, bottom] = body.layout(&Layout::vertical([Fill(1), Length(height)]));
    let terms = choices.shown(&terms);
    Charts { strands: &strands, terms, lens: choices.lens, cursor: choices.cursor, focus: Some(choices.focus(terms)) }
        .draw(theme, frame, charts, inner);
    frame.render_widget(legend, bottom);
}

/// How the run is doing, and whatever makes the charts other than plain.
fn status(state: &State, is_titled: bool) -> String {
    let (Lens { smoothing, logarithmic, window, .. }, left_out) = (state.place.curves.lens, state.overlay.left_out);
    let mut parts = chain!(
        (!is_titled).then(|| headline(state)),
        state.run().map(summary),
        (smoothing > 1).then(|| format!("mean of {smoothing} steps")),
        logarithmic.then(|| "log scale".into()),
        window.map(|_| "zoomed (z)".into()),
        (left_out > 0).then(|| format!("{} more: filter with /", count(left_out, "line"))),
    );
    parts.join(" · ")
}

/// Each line with its exact value on the chart in focus, at the cursor or at its end.
fn legend(state: &State, strands: &[Strand], term: &Term, width: usize) -> Text<'static> {
    let Choices { lens, cursor, .. } = state.place.curves;
    let value = |strand| match lens.reading(strand, term, cursor.unwrap_or(f64::INFINITY)) {
        Some((Spread { mean, sd: Some(sd) }, seeds)) => format!("{} ± {} ({seeds} seeds)", mean as f32, brief(sd)),
        Some((Spread { mean, .. }, _)) => (mean as f32).to_string(),
        None => "–".into(),
    };
    let values = strands.iter().map(value).collect_vec();
    let room = width.saturating_sub(values.iter().map(|value| value.width()).max().unwrap_or(0) + 4);
    let names = strands.iter().map(|strand| strand.name.width()).max().unwrap_or(0).min(room);
    let lines = strands.iter().zip(values).map(|(strand, value)| {
        swatch(&state.theme, strand.colour) + Span::raw(format!("{}  {value}", fit(&strand.name, names)))
    });
    let end =
        strands.iter().flat_map(|strand| strand.curves(term)).map(|curve| curve.end(lens.clock)).fold(0.0, f64::max);
    let time = cursor.unwrap_or(end);
    let when = if lens.clock == Clock::Steps { format!("step {time}") } else { format!("{time:.2} s") };
    let heading = Line::styled(fit(&format!("{} at {when}", term.name()), width), state.theme.ink(Ink::Warning));
    chain!([heading], lines).collect()
}
