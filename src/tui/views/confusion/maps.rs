//! As many matrices as fit, with the selected one among them.

use std::ops::Range;

use itertools::{Itertools, chain};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::text::{Line, Span, Text};
use unicode_width::UnicodeWidthStr;

use crate::metrics::Confusion;
use crate::report::Matrix;
use crate::runs::Devices;
use crate::tui::state::State;
use crate::tui::theme::{Ink, Theme};
use crate::tui::widgets::{fit, footnote, panel, shorten};

/// The width of the recall column.
const RECALL: usize = 7;
/// A map's border and header.
const TRIM: usize = 3;

/// `cursor` is the selected matrix, and any cell of it.
pub fn draw(
    state: &State,
    frame: &mut Frame,
    area: Rect,
    matrices: &[Matrix],
    cursor: (usize, Option<(usize, usize)>),
) {
    let (theme, classes, plan) = (&state.theme, &matrices[0].listing.classes, Plan::new(matrices, area));
    let first = cursor.1.map_or(state.rows.asked(), |(truth, _)| truth.saturating_sub(plan.rows / 2));
    let first = state.rows.at_most(classes.len() - plan.rows).max(first).min(classes.len() - plan.rows);
    let (rows, per_page) = (first..first + plan.rows, plan.across * plan.down);
    let page = matrices.iter().enumerate().skip(cursor.0 - cursor.0 % per_page).take(per_page).collect_vec();

    let bands = area.layout_vec(&Layout::vertical(vec![Length((plan.rows + TRIM) as u16); plan.down]));
    for (band, matrices) in bands.into_iter().zip(page.chunks(plan.across)) {
        let [names, maps] = band.layout(&Layout::horizontal([Length(plan.label as u16), Fill(1)]));
        frame.render_widget(labels(classes, rows.clone(), plan.label), names.inner(Margin::new(0, 1)));
        let areas = maps.layout_vec(&Layout::horizontal(vec![Length(plan.map as u16); matrices.len()]));
        for (area, &(index, matrix)) in areas.into_iter().zip(matrices) {
            let figures = format!(" · {} of {}", percent(matrix, Confusion::accuracy), matrix.counts.clips());
            let name = format!("{}{}", if index == cursor.0 { "▸" } else { "" }, device(matrix));
            let inner =
                panel(theme, frame, area, &(shorten(&name, plan.map.saturating_sub(figures.width() + 4)) + &figures));
            let cell = cursor.1.filter(|_| index == cursor.0);
            frame.render_widget(heat_map(theme, matrix, rows.clone(), plan.cell, cell), inner);
            if rows.end < classes.len() {
                footnote(frame, inner, Line::styled(" ↓ more ", theme.ink(Ink::Dim)));
            }
        }
    }
}

/// `s5 (new)`.
pub fn device(matrix: &Matrix) -> String {
    match matrix.devices {
        Devices::One(index) => format!("{} ({})", matrix.device(), matrix.listing.devices[index].role),
        _ => matrix.device().into(),
    }
}

/// A difference has its sign.
pub fn percent(matrix: &Matrix, of: impl Fn(&Confusion) -> Option<f64>) -> String {
    match (matrix.read(of), &matrix.less) {
        (None, _) => "–".into(),
        (Some(value), None) => format!("{value:.1}%"),
        (Some(value), Some(_)) => format!("{value:+.1}"),
    }
}

/// How the maps share an area.
struct Plan {
    label: usize,
    cell: usize,
    map: usize,
    /// The classes that show at once.
    rows: usize,
    across: usize,
    down: usize,
}

impl Plan {
    fn new(matrices: &[Matrix], area: Rect) -> Self {
        let (width, height, classes) =
            (usize::from(area.width), usize::from(area.height), &matrices[0].listing.classes);
        let label = (classes.iter().map(|name| name.width()).max().unwrap_or(0) + 5).min(width * 3 / 10);
        let rows = classes.len().min(height.saturating_sub(TRIM));
        let down = (height / (rows + TRIM)).max(1);
        let plan = |cell: usize| {
            let map = (classes.len() * cell + RECALL + 2).max(32);
            Self { label, cell, map, rows, across: ((width - label) / map).max(1), down }
        };
        // Figures if they fit, and wide cells unless they cost a page. A difference needs room for its sign.
        let pages = |plan: &Self| matrices.len().div_ceil(plan.across * plan.down);
        let cells = if matrices.iter().any(|matrix| matrix.less.is_some()) { [5, 4] } else { [4, 3] };
        cells
            .into_iter()
            .map(plan)
            .filter(|plan| label + plan.map <= width)
            .min_by_key(pages)
            .unwrap_or_else(|| plan(1))
    }
}

/// Numbered, which names the columns and keeps shortened names apart.
fn labels(classes: &[String], rows: Range<usize>, width: usize) -> Text<'static> {
    let label = |class: usize| format!("{:>3} {}", class + 1, fit(&classes[class], width.saturating_sub(5)));
    chain!([String::new()], rows.map(label)).collect()
}

fn heat_map(
    theme: &Theme,
    matrix: &Matrix,
    rows: Range<usize>,
    width: usize,
    cursor: Option<(usize, usize)>,
) -> Text<'static> {
    let classes = matrix.listing.classes.len();
    let numbers =
        (1..=classes).map(|class| format!("{:>width$}", if width == 1 { class % 10 } else { class })).join("");
    let header = Line::styled(format!("{numbers}{:>RECALL$}", "recall"), theme.ink(Ink::Dim));
    let cell = |truth: usize, guess: usize| {
        let (text, style) =
            match (matrix.read(|counts| counts.share(truth, guess)).filter(|share| share.abs() > 1e-9), &matrix.less) {
                (None, _) => ("·".into(), theme.ink(Ink::Border)),
                (Some(share), None) if width == 1 => ((share as usize / 10).min(9).to_string(), theme.heat(share)),
                (Some(share), None) => (format!("{share:.0}"), theme.heat(share)),
                (Some(change), Some(_)) => (format!("{:.width$}", format!("{change:+.0}")), theme.change(change)),
            };
        match cursor == Some((truth, guess)) {
            true => Span::styled(
                format!("{text:▸>0$}", width.min(text.width() + 1)),
                theme.ink(Ink::Warning).reversed().bold(),
            ),
            false => Span::styled(format!("{text:>width$}"), style),
        }
    };
    let padded = |cell: Span<'static>| [Span::raw(" ".repeat(width.saturating_sub(cell.width()))), cell];
    let row = |truth: usize| {
        let recall = Span::raw(format!("{:>RECALL$}", percent(matrix, |counts| counts.recall(truth))));
        (0..classes).flat_map(|guess| padded(cell(truth, guess))).chain([recall]).collect()
    };
    chain!([header], rows.map(row)).collect()
}
