//! The keys of the view underneath, and those that work everywhere.

use itertools::{Itertools, chain};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::{VIEWS, View};
use crate::runs::Status::{Failed, Finished, Lost, Queued, Running, Stopped};
use crate::tui::keys::{BACK, Binding, EVERYWHERE, UP_DOWN, bind};
use crate::tui::state::State;
use crate::tui::theme::Ink;
use crate::tui::widgets::{mark, panel, scrolled, wrap};

pub static HELP: View =
    View::new("Help", &[BACK, bind(UP_DOWN, "scroll", "scroll", |state, by| state.rows.shift(by))], draw);

const KEYS: usize = 13;

fn draw(state: &State, frame: &mut Frame, area: Rect) {
    let (theme, view) = (&state.theme, state.pages.iter().rev().nth(1).unwrap_or(&VIEWS[state.place.view]));
    let inner = panel(theme, frame, area, &format!("Keys in {}", view.name));
    let lines = |binding: &Binding| {
        let help = wrap(binding.help, inner.width.saturating_sub(KEYS as u16 + 2)).lines.into_iter();
        let keys = chain!([binding.keys], std::iter::repeat(""));
        let line = |(keys, help): (&str, Line)| {
            Span::styled(format!("{keys:>KEYS$}  "), theme.ink(Ink::Accent).bold()) + Span::raw(help.to_string())
        };
        keys.zip(help).map(line).collect_vec()
    };
    let own = view.keys.iter().filter(|own| EVERYWHERE.iter().all(|common| common.help != own.help));
    let statuses = [Queued, Running, Stopped, Finished, Failed, Lost].into_iter().map(|status| {
        let (sign, ink) = mark(Some(status));
        Span::styled(format!(" {sign} {status}"), theme.ink(ink))
    });
    let everywhere = Line::styled(" Everywhere", theme.ink(Ink::Text).bold());
    let all = chain!(own.flat_map(lines), [everywhere], EVERYWHERE.iter().flat_map(lines), [statuses.collect()]);
    scrolled(state, frame, inner, all.collect());
}
