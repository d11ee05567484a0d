//! Confusion matrices and sweeps.

use anyhow::Result;
use colorous::Color;

use super::image::colour_bar;
use crate::report::figure::drawing::{Anchor, Drawing, LINE_HEIGHT, width};
use crate::report::figure::{Axis, Heat};

const ROW: f64 = 15.0;

pub fn draw(Heat { title, rows, columns, cells, scale }: &Heat) -> Result<Drawing> {
    let widest = |texts: &mut dyn Iterator<Item = String>| texts.map(|text| width(&text)).fold(0.0, f64::max);
    let column = (widest(&mut cells.iter().flatten().map(ToString::to_string)) + 4.0).max(ROW);
    // Room for the upright labels on both sides, however few the rows.
    let row = ROW.max(width(&scale.label).max(width(&rows.0)) / rows.1.len() as f64);
    let size = (column * columns.1.len() as f64, row * rows.1.len() as f64);
    let colour = |fraction| interpolate_color(scale, fraction);

    let mut drawing = Drawing::default();
    for (y, (name, cells)) in (0..).map(|at| f64::from(at) * row).zip(rows.1.iter().zip(cells)) {
        drawing.label(name, (-3.0, y + row / 2.0), Anchor::End);
        for (x, cell) in (0..).map(|at| f64::from(at) * column).zip(cells) {
            let Some(shade) = cell.value().map(|value| colour(scale.fraction(value))) else { continue };
            drawing.rectangle((x, y), (column, row), &format!("#{shade:x}"), "white");
            let ink = if is_dark(shade) { "white" } else { "black" };
            drawing.text(&cell.to_string(), (x + column / 2.0, y + row / 2.0), Anchor::Middle, 0.0, ink);
        }
    }
    drawing.rectangle((0.0, 0.0), size, "none", "black");
    let left = -widest(&mut rows.1.iter().cloned()) - LINE_HEIGHT;
    drawing.text(&rows.0, (left, size.1 / 2.0), Anchor::Middle, 90.0, "black");

    let longest = widest(&mut columns.1.iter().cloned());
    let (anchor, degrees, depth) =
        if longest + 2.0 > column { (Anchor::End, 45.0, 0.71 * longest) } else { (Anchor::Middle, 0.0, 0.0) };
    for (x, name) in (0..).map(|at| (f64::from(at) + 0.5) * column).zip(&columns.1) {
        drawing.text(name, (x, size.1 + 6.0), anchor, degrees, "black");
    }
    drawing.label(&columns.0, (size.0 / 2.0, size.1 + depth + 7.0 + LINE_HEIGHT), Anchor::Middle);
    drawing.title(title, size.0);
    colour_bar(&mut drawing, scale, size, colour)?;
    Ok(drawing)
}

/// The color at `fraction` of `scale`.
pub fn interpolate_color(scale: &Axis, fraction: f64) -> Color {
    match scale.range[0] {
        ..0.0 => colorous::RED_BLUE.eval_continuous(1.0 - fraction),
        _ => colorous::BLUES.eval_continuous(fraction),
    }
}

fn is_dark(Color { r, g, b }: Color) -> bool {
    0.3 * f64::from(r) + 0.59 * f64::from(g) + 0.11 * f64::from(b) < 130.0
}
