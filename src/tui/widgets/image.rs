//! Pictures in half blocks, which pass through tmux and SSH.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Color;
use ratatui::text::{Line, Span};

use super::axes::axes;
use crate::report::figure::Image;
use crate::tui::theme::{Ink, Theme};

/// From faint to strong, where there are no colours or no half blocks.
const SHADES: [char; 9] = [' ', '.', ':', '-', '=', '+', '*', '#', '@'];

/// Without its title.
pub fn image(theme: &Theme, frame: &mut Frame, area: Rect, image: &Image) {
    let area = axes(theme, frame, area, [&image.x, &image.y], &image.y.label);
    let [width, height] = [area.width, area.height].map(usize::from);
    if has_colours(theme) {
        return half_blocks(frame, area, |at| Some(theme.ramp(Ink::Shades, image.pixel(at, [width, 2 * height]))));
    }
    for (y, row) in area.rows().enumerate() {
        frame.render_widget(String::from_iter((0..width).map(|x| shade(image.pixel([x, y], [width, height])))), row);
    }
}

/// What the shades of `images` mean.
pub fn scales(theme: &Theme, images: &[Image]) -> Line<'static> {
    const STEPS: u32 = 12;
    let bar = || {
        (0..STEPS).map(|step| (f64::from(step) + 0.5) / f64::from(STEPS)).map(|fraction| match has_colours(theme) {
            true => Span::styled("█", theme.ramp(Ink::Shades, fraction)),
            false => Span::raw(shade(fraction).to_string()),
        })
    };
    let scales = images.iter().map(|image| &image.scale).dedup().flat_map(|scale| {
        let [before, after] = [format!("{} {} ", scale.label, scale.range[0]), format!(" {}    ", scale.range[1])];
        itertools::chain!(
            [Span::styled(before, theme.ink(Ink::Dim))],
            bar(),
            [Span::styled(after, theme.ink(Ink::Dim))]
        )
    });
    scales.collect()
}

/// Each cell holds two pixels, one above the other. One without a colour keeps the background.
pub(super) fn half_blocks(frame: &mut Frame, area: Rect, colour: impl Fn([usize; 2]) -> Option<Color>) {
    for at in area.positions() {
        let (x, y, cell) = (usize::from(at.x - area.x), 2 * usize::from(at.y - area.y), &mut frame.buffer_mut()[at]);
        match (colour([x, y]), colour([x, y + 1])) {
            (Some(upper), Some(lower)) => cell.set_char('▀').set_fg(upper).set_bg(lower),
            (Some(upper), None) => cell.set_char('▀').set_fg(upper),
            (None, Some(lower)) => cell.set_char('▄').set_fg(lower),
            (None, None) => cell,
        };
    }
}

fn has_colours(theme: &Theme) -> bool {
    theme.has(Ink::Shades) && !theme.is_ascii
}

fn shade(fraction: f64) -> char {
    SHADES[((fraction * SHADES.len() as f64) as usize).min(SHADES.len() - 1)]
}
