//! A chart for each term, as many as there is room for.

use itertools::{Itertools, chain};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect, Size};
use ratatui::text::{Line, Span};

use super::{footnote, plot, shorten};
use crate::report::curves::{Lens, Strand, Term};
use crate::report::figure::brief;
use crate::tui::theme::{Ink, Theme};

const SMALLEST: Size = Size::new(22, 5);

pub struct Charts<'a> {
    pub strands: &'a [Strand<'a>],
    pub terms: &'a [&'a Term],
    pub lens: Lens,
    pub cursor: Option<f64>,
    /// The one that must show.
    pub focus: Option<usize>,
}

impl Charts<'_> {
    /// `panel` is the inside of the panel whose border may take a note.
    pub fn draw(&self, theme: &Theme, frame: &mut Frame, area: Rect, panel: Rect) {
        let cells = grid(area, self.terms.len());
        let first = self.focus.map_or(0, |focus| focus - focus % cells.len());
        if cells.len() < self.terms.len() {
            let note = format!(" {} of {} charts ", cells.len().min(self.terms.len() - first), self.terms.len());
            footnote(frame, panel, Line::styled(note, theme.ink(Ink::Dim)));
        }
        for ((index, term), cell) in self.terms.iter().enumerate().skip(first).zip(cells) {
            let [top, body] = cell.layout(&Layout::vertical([Length(1), Fill(1)]));
            frame.render_widget(self.title(theme, term, Some(index) == self.focus, cell.width.into()), top);
            // A cell is two dots wide.
            plot(theme, frame, body, &self.lens.plot(self.strands, term, 2 * usize::from(body.width)), self.cursor);
        }
    }

    /// With the value of its line, if there is only one.
    fn title(&self, theme: &Theme, term: &Term, is_focus: bool, width: usize) -> Line<'static> {
        let only = self.strands.iter().exactly_one().ok();
        let value = only.and_then(|strand| {
            let (spread, _) = self.lens.reading(strand, term, self.cursor.unwrap_or(f64::INFINITY))?;
            Some(Span::styled(format!(" {}", brief(spread.mean)), theme.series(strand.colour)))
        });
        let breaks: usize = self.strands.iter().map(|strand| strand.breaks(term)).sum();
        let figures = chain!(value, (breaks > 0).then(|| Span::styled(format!(" ×{breaks} NaN"), theme.ink(Ink::Bad))));
        let figures = figures.collect_vec();
        let (sign, style) = if is_focus { ("▸", theme.ink(Ink::Accent)) } else { ("", theme.ink(Ink::Text)) };
        let name =
            shorten(&format!("{sign}{}", term.name()), width.saturating_sub(figures.iter().map(Span::width).sum()));
        chain!([Span::styled(name, style.bold())], figures).collect()
    }
}

/// Up to `count` cells, as large as they can be while about four times as wide as high. Never none.
fn grid(area: Rect, count: usize) -> Vec<Rect> {
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let rows = |columns: usize| count.div_ceil(columns).min(height / usize::from(SMALLEST.height)).max(1);
    let merit =
        |&columns: &usize| (count.min(columns * rows(columns)), (width / columns).min(4 * height / rows(columns)));
    let columns = (1..=count.min(width / usize::from(SMALLEST.width))).max_by_key(merit).unwrap_or(1);
    let across = Layout::horizontal(vec![Fill(1); columns]).spacing(2);
    area.layout_vec(&Layout::vertical(vec![Fill(1); rows(columns)]))
        .iter()
        .flat_map(|row| row.layout_vec(&across))
        .collect()
}
