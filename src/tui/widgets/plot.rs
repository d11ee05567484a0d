//! Lines in braille, and dots in half blocks.

use std::collections::HashMap;

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Style};
use ratatui::symbols::Marker;
use ratatui::text::{Line, Span};
use ratatui::widgets::canvas::{self, Canvas};

use super::axes::{axes, cell};
use super::image::half_blocks;
use super::shorten;
use crate::report::figure::{Plot, Point, Series, Stroke};
use crate::tui::theme::{Ink, Theme};

/// Without its title. `cursor` is a value on its level axis.
pub fn plot(theme: &Theme, frame: &mut Frame, area: Rect, plot: &Plot, cursor: Option<f64>) {
    let area = axes(theme, frame, area, [&plot.x, &plot.y], "");
    let sheet = Sheet { theme, plot, area };
    if area.is_empty() {
        return;
    }
    if plot.series.iter().any(|series| series.stroke == Stroke::Dots) {
        return sheet.dots(frame);
    }
    sheet.lines(frame);
    for series in &plot.series {
        sheet.band(frame, series);
        series.breaks.iter().for_each(|&x| sheet.put(frame, (plot.x.fraction(x), 1.0), '×', theme.ink(Ink::Bad)));
    }
    if let Some(x) = cursor.map(|x| plot.x.fraction(x)).filter(|x| (0.0..=1.0).contains(x)) {
        let column = Rect { x: area.x + cell(x, area.width), width: 1, ..area };
        column.positions().for_each(|at| behind(frame, at, '┊', theme.ink(Ink::Warning)));
    }
    // Where colours cannot tell the lines apart, letters along them do.
    for (index, series) in plot.series.iter().enumerate().filter(|_| plot.series.len() > 1 && !theme.has(Ink::Series)) {
        let along = series.points.len() * (index + 1) / (plot.series.len() + 1);
        let point = series.points.get(along).and_then(|&point| plot.place(point));
        point.inspect(|&point| sheet.put(frame, point, letter(series.colour), Style::new().reversed()));
    }
}

/// What stands for a series before its name.
pub fn swatch(theme: &Theme, colour: usize) -> Span<'static> {
    let sign = if theme.has(Ink::Series) { '■' } else { letter(colour) };
    Span::styled(format!("{sign} "), theme.series(colour))
}

/// Side by side, in as many lines as it takes.
pub fn legend(theme: &Theme, plots: &[Plot], width: u16) -> Vec<Line<'static>> {
    let entries = Plot::legend(plots).into_iter().map(|series| {
        let mut sign = swatch(theme, series.colour);
        if series.stroke == Stroke::Dots && needs_letters(theme, &plots[0]) {
            sign.content = format!("{} ", letter(series.colour)).into();
        }
        sign + Span::raw(shorten(&series.name, 24) + "  ")
    });
    let joined = |line: Line<'static>, entry: Line<'static>| match line.width() + entry.width() <= width.into() {
        true => Ok(line.into_iter().chain(entry).collect()),
        false => Err((line, entry)),
    };
    entries.coalesce(joined).collect()
}

fn letter(colour: usize) -> char {
    ('a'..='z').chain('A'..='Z').cycle().nth(colour).unwrap_or('?')
}

fn needs_letters(theme: &Theme, plot: &Plot) -> bool {
    theme.is_ascii || !theme.has(Ink::Series) || !plot.series.iter().map(|it| theme.series(it.colour)).all_unique()
}

/// Draws only where nothing is.
fn behind(frame: &mut Frame, at: Position, sign: char, style: Style) {
    if let Some(cell) = frame.buffer_mut().cell_mut(at).filter(|cell| matches!(cell.symbol(), " " | "·")) {
        cell.set_char(sign).set_style(style);
    }
}

struct Sheet<'a> {
    theme: &'a Theme,
    plot: &'a Plot,
    area: Rect,
}

impl Sheet<'_> {
    fn points(&self, series: &Series) -> impl Iterator<Item = Point> {
        series.points.iter().filter_map(|&point| self.plot.place(point))
    }

    fn put(&self, frame: &mut Frame, (x, y): Point, sign: char, style: Style) {
        let at = (self.area.x + cell(x, self.area.width), self.area.y + cell(1.0 - y, self.area.height));
        if let Some(cell) = frame.buffer_mut().cell_mut(at).filter(|_| [x, y].iter().all(|it| (0.0..=1.0).contains(it)))
        {
            cell.set_char(sign).set_style(style);
        }
    }

    fn lines(&self, frame: &mut Frame) {
        let canvas = Canvas::default().marker(Marker::Braille).x_bounds([0.0, 1.0]).y_bounds([0.0, 1.0]).paint(|pen| {
            // The first, which is the source device or the first to be marked, ends up on top.
            for series in self.plot.series.iter().rev() {
                let (color, points) =
                    (self.theme.series(series.colour).fg.unwrap_or_default(), self.points(series).collect_vec());
                pen.draw(&canvas::Points { coords: &points, color });
                for (&(x1, y1), &(x2, y2)) in points.iter().tuple_windows() {
                    pen.draw(&canvas::Line { x1, y1, x2, y2, color });
                }
            }
        });
        frame.render_widget(canvas.background_color(self.theme.base().bg.unwrap_or_default()), self.area);
    }

    fn band(&self, frame: &mut Frame, series: &Series) {
        let (Rect { x: left, y: top, width, height }, Plot { x, y, .. }) = (self.area, self.plot);
        let edges =
            series.band().map(|(at, low, high)| [x.fraction(at), y.fraction(low.max(y.range[0])), y.fraction(high)]);
        for (from, to) in edges.tuple_windows().filter(|(from, to)| to[0] >= 0.0 && from[0] <= 1.0) {
            for column in cell(from[0], width)..=cell(to[0], width) {
                let along =
                    (((f64::from(column) + 0.5) / f64::from(width) - from[0]) / (to[0] - from[0])).clamp(0.0, 1.0);
                let [low, high] = [1, 2].map(|edge| from[edge] + along * (to[edge] - from[edge]));
                // A band thinner than a cell would only thicken its line.
                let rows = (cell(1.0 - high, height)..=cell(1.0 - low, height))
                    .filter(|_| (high - low) * f64::from(height) > 0.5);
                for at in rows.map(|row| Position::new(left + column, top + row)) {
                    match self.theme.ink(Ink::Band).fg.filter(|&shade| shade != Color::Reset) {
                        Some(shade) => drop(frame.buffer_mut()[at].set_bg(shade)),
                        None => behind(frame, at, '·', self.theme.series(series.colour)),
                    }
                }
            }
        }
    }

    fn dots(&self, frame: &mut Frame) {
        // By turns, so that no series covers all the others.
        let dots = self
            .plot
            .series
            .iter()
            .flat_map(|series| self.points(series).enumerate().map(|(at, dot)| (at, dot, series.colour)));
        let dots = dots.sorted_by_key(|&(at, _, colour)| (at, (colour + at) % self.plot.series.len()));
        if needs_letters(self.theme, self.plot) {
            return dots.for_each(|(_, dot, colour)| self.put(frame, dot, letter(colour), self.theme.series(colour)));
        }
        let pixel = |(x, y): Point| [cell(x, self.area.width), cell(1.0 - y, 2 * self.area.height)].map(usize::from);
        let pixels: HashMap<_, _> = dots.map(|(_, dot, colour)| (pixel(dot), self.theme.series(colour).fg)).collect();
        half_blocks(frame, self.area, |at| *pixels.get(&at)?);
    }
}
