//! Pieces that several views draw.

mod axes;
mod charts;
mod image;
mod plot;
mod run;
mod table;
mod text;

use std::fmt::Display;

use ratatui::Frame;
use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, BorderType, Paragraph};
use tui_input::Input;

use super::state::State;
use super::theme::{Ink, Theme};
use crate::text::one_line;
pub use charts::Charts;
pub use image::{image, scales};
pub use plot::{legend, plot, swatch};
pub use run::{headline, mark, no_history, summary};
pub use table::Grid;
pub use text::{entries, fit, shorten, wrap};

/// Draws a titled border, and returns the area within it.
pub fn panel(theme: &Theme, frame: &mut Frame, area: Rect, title: &str) -> Rect {
    let title = if title.is_empty() {
        title.into()
    } else {
        format!(" {} ", shorten(title, area.width.saturating_sub(4).into()))
    };
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(theme.ink(Ink::Border));
    let inner = block.inner(area);
    frame.render_widget(block.title(Span::styled(title, theme.ink(Ink::Text).bold())), area);
    inner
}

/// Names the parts of a view on the upper border of its panel.
pub fn panes<T: Display + PartialEq>(theme: &Theme, frame: &mut Frame, area: Rect, all: &[T], showing: &T) {
    let style = |pane| if pane == showing { theme.ink(Ink::Text).bold().reversed() } else { theme.ink(Ink::Dim) };
    let line: Line = all.iter().map(|pane| Span::styled(format!(" {pane} "), style(pane))).collect();
    frame.render_widget(line, area.inner(Margin::new(1, 0)));
}

/// A line that is typed in.
pub fn field(frame: &mut Frame, area: Rect, input: &Input, has_cursor: bool) {
    let scroll = input.visual_scroll(usize::from(area.width.saturating_sub(1)));
    frame.render_widget(Paragraph::new(one_line(input.value())).scroll((0, scroll as u16)), area);
    let cursor =
        Rect { x: area.x + input.visual_cursor().saturating_sub(scroll) as u16, width: has_cursor.into(), ..area };
    frame.buffer_mut().set_style(cursor.intersection(area), Style::new().reversed());
}

/// Writes on the lower border of the panel around `inner`, at the right.
pub fn footnote(frame: &mut Frame, inner: Rect, note: Line) {
    frame.render_widget(note.right_aligned(), Rect { y: inner.bottom(), height: 1, ..inner });
}

/// Fills a panel with `lines`, from the one that the user has scrolled to.
pub fn scrolled(state: &State, frame: &mut Frame, inner: Rect, mut lines: Vec<Line>) {
    let hidden = lines.len().saturating_sub(inner.height.into());
    let first = state.rows.at_most(hidden);
    frame.render_widget(Text::from(lines.split_off(first)), inner);
    if first < hidden {
        footnote(frame, inner, Line::styled(" ↓ more ", state.theme.ink(Ink::Dim)));
    }
}

/// Fills an area that has nothing to show with what to do about it.
pub fn advice(theme: &Theme, frame: &mut Frame, area: Rect, advice: &str) {
    let area = area.inner(Margin::new(1, 0));
    let text = wrap(advice, area.width).centered().style(theme.ink(Ink::Dim));
    let height = Constraint::Length(text.height() as u16);
    frame.render_widget(text, area.centered_vertically(height));
}
