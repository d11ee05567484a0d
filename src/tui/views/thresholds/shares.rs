//! What the threshold accepts of each class and device.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::{precision, whole};
use crate::metrics::Rule;
use crate::report::{STARVED, Share};
use crate::tui::state::State;
use crate::tui::theme::{Ink, Theme};
use crate::tui::tuning::Trial;
use crate::tui::widgets::{fit, panel, scrolled};

/// The headings after the name, where there is room and where there is not.
const FULL: [&str; 3] = ["accepted", "coverage", "precision"];
const BRIEF: [&str; 3] = ["clips", "cov%", "prec%"];
const SHORTEST_NAME: usize = 3;

pub fn draw(state: &State, frame: &mut Frame, area: Rect, Trial { preview, policy, .. }: Trial) {
    let theme = &state.theme;
    let inner = panel(theme, frame, area, "Accepted, by given class and by device");
    let (mut classes, devices) = (preview.classes(policy), preview.devices(policy));
    classes.iter_mut().for_each(|class| class.threshold = class.threshold.filter(|_| policy.rule != Rule::Fixed));
    let width = usize::from(inner.width);
    let headings = if width > longest_name(&classes) + 36 { FULL } else { BRIEF };

    let mut lines = list(theme, "class", &classes, headings, width, false);
    let spare = usize::from(inner.height).saturating_sub(lines.len());
    if spare > devices.len() + 1 {
        lines.push(Line::default());
    }
    lines.extend(list(theme, "device", &devices, headings, width, spare <= devices.len()));
    if classes.iter().any(|class| class.starved) {
        let rule = Span::styled(format!("! starved: {STARVED} "), theme.ink(Ink::Warning));
        frame.render_widget(rule, Rect { y: inner.bottom(), height: 1, ..inner });
    }
    scrolled(state, frame, inner, lines);
}

fn longest_name(shares: &[Share]) -> usize {
    shares.iter().map(|share| share.name.width()).fold(SHORTEST_NAME, usize::max)
}

/// A header and a line for each share, or with `abreast` as many shares a line as fit.
fn list(
    theme: &Theme,
    noun: &str,
    shares: &[Share],
    headings: [&str; 3],
    width: usize,
    abreast: bool,
) -> Vec<Line<'static>> {
    let mut widths = headings.map(str::len);
    widths[0] = shares.iter().map(|share| whole(share.figures.clips).len()).fold(widths[0], usize::max);
    let cells = |cells: [&str; 3]| cells.iter().zip(widths).map(|(cell, width)| format!(" {cell:>width$}")).join("");
    // The figures, and the mark before the name.
    let above = if shares.iter().any(|share| share.threshold.is_some()) { " above" } else { "" };
    let fixed = above.len() + cells(headings).len() + 1;
    let columns = if abreast { (width / (longest_name(shares) + fixed)).min(shares.len()).max(1) } else { 1 };
    let room = (width / columns).saturating_sub(fixed);
    let name = longest_name(shares).min(room);

    let decimals = usize::from(headings == FULL);
    let most = shares.iter().map(|share| share.figures.accepted).fold(1.0, f64::max);
    let entry = |&Share { name: title, threshold, figures, starved }: &Share| {
        let (mark, style) = if starved { ('!', theme.ink(Ink::Warning)) } else { (' ', Style::new()) };
        let coverage = figures.coverage.map_or("–".into(), |value| format!("{value:.decimals$}"));
        let bar = blocks(figures.accepted / most * (room - name).saturating_sub(1) as f64);
        [
            Span::styled(format!("{mark}{}", fit(title, name)), style),
            Span::styled(fit(&format!(" {bar}"), room - name), theme.ink(Ink::Accent)),
            Span::styled(threshold.map(|own| format!(" {own:5.2}")).unwrap_or_default(), theme.ink(Ink::Warning)),
            Span::styled(cells([&whole(figures.accepted), &coverage, &precision(figures, decimals)]), style),
        ]
    };
    let noun = if noun.len() > room { &noun[..SHORTEST_NAME] } else { noun };
    let header = Line::styled(format!(" {noun:room$}{above}{}", cells(headings)).repeat(columns), theme.ink(Ink::Dim));
    [header].into_iter().chain(shares.chunks(columns).map(|row| row.iter().flat_map(entry).collect())).collect()
}

/// A bar `cells` long, to an eighth of a cell.
fn blocks(cells: f64) -> String {
    let eighths = (8.0 * cells).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
