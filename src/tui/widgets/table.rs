//! A table whose header and first column stay, while the rest follows the cursor.

use itertools::{Itertools, chain};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};
use unicode_width::UnicodeWidthStr;

use super::{fit, shorten, wrap};
use crate::report::figure::Axis;
use crate::report::{Cell, Sort, Table};
use crate::tui::theme::{Ink, Theme};

#[derive(Clone, Copy)]
pub struct Grid<'a> {
    pub table: &'a Table,
    pub row: Option<usize>,
    pub column: Option<usize>,
    pub sort: Option<&'a Sort>,
    /// Makes it a heat map.
    pub scale: Option<&'a Axis>,
}

impl<'a> Grid<'a> {
    pub fn of(table: &'a Table) -> Self {
        Self { table, row: None, column: None, sort: None, scale: None }
    }

    /// Returns how many lines it took.
    pub fn draw(self, theme: &Theme, frame: &mut Frame, area: Rect) -> u16 {
        let (width, room) = (usize::from(area.width), usize::from(area.height.saturating_sub(1)));
        let header =
            self.table.columns.iter().enumerate().map(|(at, name)| self.heading(theme, at, name)).collect_vec();
        let body = self.table.rows.iter().map(|row| row.iter().map(|cell| self.cell(theme, cell)).collect_vec());
        let rows = chain!([header], body).collect_vec();
        let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
        let mut widths = (0..rows[0].len()).map(|column| (widest(column) + 1).min(width / 2)).collect_vec();
        let Some((title, others)) = widths.split_first_mut() else { return 0 };
        // Three cells are kept for the cursor and the arrows.
        *title = widest(0).min((width * 2 / 5).max(width.saturating_sub(others.iter().sum::<usize>() + 3)));
        let shown = self.shown(&widths, width.saturating_sub(widths[0] + 3));

        let lines = |(index, row): (usize, &Vec<Span<'static>>)| {
            let arrow = |sign, more: bool| Span::raw(if more && index == 0 { sign } else { " " });
            let is_cursor = self.row.is_some_and(|row| row + 1 == index);
            let style = if is_cursor { theme.ink(Ink::Accent).bold() } else { row[0].style };
            let mut titles = hanging(&row[0].content, widths[0]).into_iter().map(|text| Span::styled(text, style));
            let cursor = Span::styled(if is_cursor { "▸" } else { " " }, theme.ink(Ink::Accent));
            let cells = shown.clone().map(|at| {
                let text = shorten(&row[at].content, widths[at] - 1);
                Span::styled(" ".repeat(widths[at] - text.width()) + &text, row[at].style)
            });
            let first = chain!(
                [cursor],
                titles.next(),
                [arrow("◂", shown.start > 1)],
                cells,
                [arrow("▸", shown.end < widths.len())]
            );
            chain!([first.collect::<Line>()], titles.map(|title| Span::raw(" ") + title)).collect_vec()
        };
        // Only the rows near the cursor can be on the screen.
        let (cursor, mut all) = (self.row.unwrap_or(0), rows.iter().enumerate());
        let header = all.next().map(lines).unwrap_or_default();
        let near = all.skip(cursor.saturating_sub(room)).take(2 * room + 1).map(lines).collect_vec();
        let above: usize = near.iter().take(cursor.min(room)).map(Vec::len).sum();
        let (near, room) = (near.concat(), (room + 1).saturating_sub(header.len()));
        let first = above.saturating_sub(room / 2).min(near.len().saturating_sub(room));
        let (lines, mut body) = (near.len(), near.into_iter().skip(first).take(room).collect_vec());
        let ends = [(0, "↑", first > 0 || cursor > room), (body.len().wrapping_sub(1), "↓", first + room < lines)];
        for (at, sign, _) in ends.into_iter().filter(|&(.., is_cut)| is_cut) {
            if let Some(margin) = body.get_mut(at).map(|line| &mut line.spans[0]).filter(|span| span.content == " ") {
                *margin = Span::styled(sign, theme.ink(Ink::Dim));
            }
        }
        let text = Text::from_iter(chain!(header, body));
        let height = (text.height() as u16).min(area.height);
        frame.render_widget(text, area);
        height
    }

    /// The columns after the first that fit in `room`, with the cursor's among them.
    fn shown(self, widths: &[usize], room: usize) -> std::ops::Range<usize> {
        let fits = |columns: std::ops::Range<usize>| widths[columns].iter().sum::<usize>() <= room;
        let needed = (self.column.unwrap_or(0).max(1) + 1).min(widths.len());
        let first = (1..needed).find_or_last(|&first| fits(first..needed)).unwrap_or(1);
        first..(needed..=widths.len()).rfind(|&end| fits(first..end)).unwrap_or(needed)
    }

    fn heading(self, theme: &Theme, index: usize, name: &str) -> Span<'static> {
        let sort = self.sort.filter(|sort| sort.column == name);
        let sign = sort.map_or(' ', |sort| if sort.reversed { '↑' } else { '↓' });
        let style =
            if self.column == Some(index) { theme.ink(Ink::Accent).bold().underlined() } else { theme.ink(Ink::Dim) };
        Span::styled(crate::text::one_line(&format!("{name}{sign}")), style)
    }

    fn cell(self, theme: &Theme, cell: &Cell) -> Span<'static> {
        let style = match (cell, self.scale.zip(cell.value())) {
            (_, Some((scale, value))) => theme.heat(100.0 * scale.fraction(value)),
            (Cell::Lead(lead, _), _) if !lead.is_beyond_noise() => theme.ink(Ink::Dim),
            _ if cell.is_best() => theme.ink(Ink::Good).bold(),
            _ => Style::new(),
        };
        Span::styled(crate::text::one_line(&format!("{cell}{}", if cell.is_best() { '*' } else { ' ' })), style)
    }
}

/// Wrapped, not shortened: the middle of a title may be all that tells it from the next.
fn hanging(title: &str, width: usize) -> Vec<String> {
    let lines = |text: &str, width: usize| wrap(text, width.max(1) as u16).iter().map(Line::to_string).collect_vec();
    let first = lines(title, width).into_iter().next().unwrap_or_default();
    let rest = lines(title.strip_prefix(&first).unwrap_or_default().trim(), width.saturating_sub(2));
    chain!([first.clone()], rest.iter().map(|line| format!("  {line}"))).map(|line| fit(&line, width)).collect()
}
