//! Two labelled axes, in as little room as a terminal allows.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::report::figure::Axis;
use crate::tui::theme::{Ink, Theme};

/// Draws them along the left and lower edges of `area`, and returns what is left. `corner` labels the upright one.
pub fn axes(theme: &Theme, frame: &mut Frame, area: Rect, [x, y]: [&Axis; 2], corner: &str) -> Rect {
    let (dim, border, height) = (theme.ink(Ink::Dim), theme.ink(Ink::Border), area.height.saturating_sub(1));
    let marks = y.marks(usize::from(height / 3 + 1).min(8));
    let gutter = marks.iter().map(|(_, text)| text.len()).fold(corner.len(), usize::max);
    let inner =
        Rect { x: area.x + gutter as u16 + 1, width: area.width.saturating_sub(gutter as u16 + 1), height, ..area };
    if inner.is_empty() {
        return Rect::ZERO;
    }
    for (row, line) in (0..).zip(Rect { height, ..area }.rows()) {
        let mark = marks.iter().find(|(fraction, _)| cell(1.0 - fraction, height) == row);
        let (text, tick) = mark.map_or(("", "│"), |(_, text)| (text, "┤"));
        frame.render_widget(Span::styled(format!("{text:>gutter$}"), dim) + Span::styled(tick, border), line);
    }

    let foot = Rect { y: inner.bottom(), height: 1, ..area };
    let rule = Span::styled(format!("└{}", "─".repeat(inner.width.into())), border);
    frame.render_widget(Span::styled(format!("{corner:>gutter$}"), dim) + rule, foot);
    let foot = Rect { x: inner.x, width: inner.width, ..foot };
    let ticks = x.marks(usize::from(inner.width / 9).min(8));
    let place = |centre: u16, text: &str| {
        Rect { x: (foot.x + centre).saturating_sub(text.len() as u16 / 2), width: text.len() as u16, ..foot }
            .clamp(foot)
    };
    let mut taken: Vec<Rect> = Vec::new();
    let mut put = |place: Rect, text: &str| {
        let is_free = taken.iter().all(|other| place.right() < other.x || other.right() < place.x);
        if is_free {
            frame.render_widget(Line::styled(text, dim), place);
            taken.push(place);
        }
        is_free
    };
    for (fraction, text) in &ticks {
        put(place(cell(*fraction, inner.width), text), text);
    }
    // In the last gap that holds it.
    (0..inner.width).rev().any(|centre| put(place(centre, &x.label), &x.label));
    inner
}

/// Which of `cells` a fraction falls in.
pub fn cell(fraction: f64, cells: u16) -> u16 {
    ((fraction * f64::from(cells)) as u16).min(cells.saturating_sub(1))
}
