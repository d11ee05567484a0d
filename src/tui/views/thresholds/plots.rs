//! Plots over one axis from 0 to 1, with the threshold drawn through them.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::symbols::Marker;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Axis, Chart, Dataset, GraphType, Sparkline, SparklineBar};

use super::{setting, whole};
use crate::metrics::{Part, Rule};
use crate::report::figure::Point;
use crate::report::{Calibration, Preview, Retrained};
use crate::runs::Status;
use crate::text::count;
use crate::tui::theme::{Ink, Theme};
use crate::tui::tuning::Trial;
use crate::tui::widgets::{advice, entries, panel};

/// The room for the labels of the upright axis.
const GUTTER: u16 = 6;

pub fn histogram(theme: &Theme, frame: &mut Frame, area: Rect, Trial { preview, policy, .. }: Trial) {
    let (clips, threshold) = (whole(preview.figures(Part::All, policy).clips), preview.threshold(policy));
    let title =
        if policy.calibrated { format!("{clips} clips, calibrated") } else { format!("Confidence of {clips} clips") };
    let own = if policy.rule == Rule::Fixed { Vec::new() } else { preview.thresholds(policy) };
    let plot = Plot::new(theme, frame, area, &title, u16::from(!own.is_empty()));
    let counts = preview.histogram(policy, plot.edges(1));
    let most = counts.iter().copied().fold(1.0, f64::max);
    let eighths = 8 * plot.area.height;
    let bar = |(column, count): (u16, f64)| {
        let ink = match column {
            _ if column >= plot.column(threshold) => Ink::Accent,
            // Accepted for some classes only.
            _ if own.iter().any(|&own| column >= plot.column(own)) => Ink::Text,
            _ => Ink::Dim,
        };
        // Rounded up, so that a single clip shows.
        SparklineBar::from((count / most * f64::from(eighths)).ceil() as u64).style(theme.ink(ink))
    };
    frame.render_widget(Sparkline::default().data((0..).zip(counts).map(bar)).max(eighths.into()), plot.area);
    plot.label(frame, "confidence", threshold, ["0".into(), whole(most)]);
    if !own.is_empty() {
        frame.render_widget(Span::styled("class", theme.ink(Ink::Dim)), plot.caption);
        let above = Plot { area: Rect { y: plot.caption.y, height: plot.caption.height, ..plot.area }, ..plot };
        above.marks(frame, [0.0, 1.0], own.into_iter().map(|own| (own, 1.0)), '▾', Ink::Warning);
    }
}

/// Points above the diagonal are right more often than they claim.
pub fn reliability(theme: &Theme, frame: &mut Frame, area: Rect, Trial { preview, policy, .. }: Trial) {
    let title = match preview.calibration() {
        Some(Calibration { temperature, after, .. }) if policy.calibrated => {
            format!("Right, at T = {temperature:.2}: error {after:.1}")
        }
        Some(Calibration { before, .. }) => format!("Right on validation: error {before:.1}"),
        None => "No validation clip has a label".into(),
    };
    let plot = Plot::new(theme, frame, area, &title, 0);
    plot.series(frame, [0.0, 100.0], &[(0.0, 0.0), (1.0, 100.0)], Marker::Braille, Ink::Dim);
    plot.marks(frame, [0.0, 100.0], preview.reliability(policy.calibrated).points(), '●', Ink::Good);
    plot.label(frame, "confidence", preview.threshold(policy), ["0%".into(), "100%".into()]);
}

pub fn preview(theme: &Theme, frame: &mut Frame, area: Rect, Trial { preview, policy, .. }: Trial) {
    let mark = if preview.figures(Part::All, policy).basis.is_estimate() { "~" } else { "" };
    let plot = Plot::new(theme, frame, area, &format!("Preview: ⠒ coverage •{mark:1}precision"), 0);
    // A cell is two dots wide.
    let figures = preview.sweep(policy, plot.edges(2));
    let coverage = figures.iter().filter_map(|(edge, figures)| Some((*edge, figures.coverage?))).collect_vec();
    let precision = figures.iter().filter_map(|(edge, figures)| Some((*edge, figures.precision?))).collect_vec();
    plot.series(frame, [0.0, 100.0], &coverage, Marker::Braille, Ink::Accent);
    plot.marks(frame, [0.0, 100.0], precision.into_iter().skip(1).step_by(4), '•', Ink::Good);
    plot.label(frame, "threshold", preview.threshold(policy), ["0%".into(), "100%".into()]);
}

pub fn retrained(theme: &Theme, frame: &mut Frame, area: Rect, Trial { chain, preview, policy, .. }: Trial) {
    let title = "Retrained: validation accuracy";
    let retrained = preview.retrained_like(policy).collect_vec();
    if retrained.is_empty() {
        let inner = panel(theme, frame, area, title);
        let words = format!("Round {} has no such runs. Press enter to train {policy}.", preview.round);
        return advice(
            theme,
            frame,
            inner,
            if chain.can_train() { &words } else { "An import cannot be retrained here." },
        );
    }
    let baseline = chain.baseline.map(|spread| spread.mean);
    let words =
        retrained.iter().map(|real| outcome(real, preview)).chain(baseline.map(|mean| format!("┄ before: {mean:.1}")));
    let words = entries(words, if area.width < 60 { 2 } else { 4 }, area.width.saturating_sub(2));
    let plot = Plot::new(theme, frame, area, title, words.height() as u16);
    frame.render_widget(words, plot.caption);

    let points =
        retrained.iter().filter_map(|real| Some((preview.threshold(real.policy), real.accuracy?.mean))).collect_vec();
    let range = points.iter().map(|point| point.1).chain(baseline).minmax().into_option();
    let (low, high) = range.unwrap_or((0.0, 100.0));
    let bounds = [low.floor().min(99.0), high.ceil().max(low.floor() + 1.0).min(100.0)];
    let level = baseline.into_iter().flat_map(|mean| plot.edges(2).map(move |edge| (edge, mean)));
    plot.marks(frame, bounds, level, '┄', Ink::Dim);
    plot.marks(frame, bounds, points, '●', Ink::Good);
    plot.label(frame, "threshold", preview.threshold(policy), bounds.map(|bound| format!("{bound}%")));
}

/// `0.85: 73.1`, with its seeds if they are not as many as the preview's.
fn outcome(Retrained { policy, accuracy, status, row }: &Retrained, preview: &Preview) -> String {
    let result = match accuracy {
        Some(accuracy) if row.seeds() == preview.model.seeds() => format!("{:.1}", accuracy.mean),
        Some(accuracy) => format!("{:.1} ({})", accuracy.mean, count(row.seeds(), "seed")),
        None if *status == Status::Finished => "unreadable".into(),
        None => status.to_string(),
    };
    format!(
        "{}: {result}{}",
        setting(preview.threshold(*policy)),
        if row.outdated.is_some() { " outdated" } else { "" }
    )
}

struct Plot<'a> {
    theme: &'a Theme,
    gutter: Rect,
    area: Rect,
    caption: Rect,
    /// The panel's lower border, which carries the level axis.
    axis: Rect,
}

impl<'a> Plot<'a> {
    /// Draws the panel, and keeps `caption` lines free above the plot.
    fn new(theme: &'a Theme, frame: &mut Frame, area: Rect, title: &str, caption: u16) -> Self {
        let inner = panel(theme, frame, area, title);
        let [caption, rest] = inner.layout(&Layout::vertical([Length(caption), Fill(1)]));
        let [gutter, area] = rest.layout(&Layout::horizontal([Length(GUTTER), Fill(1)]));
        Self { theme, gutter, area, caption, axis: Rect { y: inner.bottom(), height: 1, ..inner } }
    }

    /// From 0 to 1, in `parts` steps a column.
    fn edges(&self, parts: u16) -> impl Iterator<Item = f64> + use<> {
        let steps = (self.area.width * parts).max(1);
        (0..=steps).map(move |step| f64::from(step) / f64::from(steps))
    }

    fn column(&self, x: f64) -> u16 {
        ((x * f64::from(self.area.width)) as u16).min(self.area.width.saturating_sub(1))
    }

    fn series(&self, frame: &mut Frame, bounds: [f64; 2], points: &[Point], marker: Marker, ink: Ink) {
        let line =
            Dataset::default().marker(marker).graph_type(GraphType::Line).style(self.theme.ink(ink)).data(points);
        let chart = Chart::new(vec![line]).style(self.theme.base()).x_axis(Axis::default().bounds([0.0, 1.0]));
        frame.render_widget(chart.y_axis(Axis::default().bounds(bounds)), self.area);
    }

    fn marks(
        &self,
        frame: &mut Frame,
        [low, high]: [f64; 2],
        points: impl IntoIterator<Item = Point>,
        sign: char,
        ink: Ink,
    ) {
        for (x, y) in points {
            let row = ((high - y) / (high - low) * f64::from(self.area.height.saturating_sub(1))).round() as u16;
            let cell = Rect::new(self.area.x + self.column(x), self.area.y.saturating_add(row), 1, 1);
            frame.render_widget(Span::styled(sign.to_string(), self.theme.ink(ink)), cell.intersection(self.area));
        }
    }

    /// Labels both axes, and draws the threshold behind what is plotted.
    fn label(&self, frame: &mut Frame, name: &str, threshold: f64, ends: [String; 2]) {
        let (dim, strong) = (self.theme.ink(Ink::Dim), self.theme.ink(Ink::Warning).bold());
        for (end, row) in ends.into_iter().zip([self.gutter.rows().next_back(), self.gutter.rows().next()]) {
            frame.render_widget(Line::styled(format!("{end:>5}"), dim), row.unwrap_or_default());
        }
        let line = Rect { x: self.area.x + self.column(threshold), width: 1, ..self.area };
        for position in line.intersection(self.area).positions() {
            match frame.buffer_mut().cell_mut(position) {
                Some(cell) if cell.symbol() == " " => cell.set_char('│').set_style(strong),
                Some(cell) if cell.symbol() == "█" => cell.set_char('│').set_style(strong.reversed()),
                _ => continue,
            };
        }

        let tick = |x: f64, text: &str| (self.area.x + self.column(x), Span::styled(text.to_owned(), dim));
        let cursor = (line.x, Span::styled(format!("◂{}▸", setting(threshold)), strong));
        let labels = [cursor, tick(0.0, "0"), tick(1.0, "1"), tick(0.25, name), tick(0.5, "0.5"), tick(0.75, "0.75")];
        let mut taken: Vec<Rect> = Vec::new();
        for (centre, label) in labels {
            let width = label.width() as u16;
            let place = Rect { x: centre.saturating_sub(width / 2), width, ..self.axis }.clamp(self.axis);
            if taken.iter().all(|other| place.right() < other.x || other.right() < place.x) {
                frame.render_widget(label, place);
                taken.push(place);
            }
        }
    }
}
