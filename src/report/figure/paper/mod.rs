//! A figure as an SVG document, at the size at which a paper prints it.

mod heat;
mod image;
mod plot;
mod raster;

use anyhow::Result;
use itertools::Itertools;
use svg::Document;

use super::drawing::{Anchor, Drawing, FONT, FONT_SIZE, LINE_HEIGHT, element, width};
use super::{Axis, Figure, Plot, Point};

/// Within the axes. With its labels, a panel fills one column of a two-column paper.
const PANEL: Point = (195.0, 120.0);
const GAP: f64 = 10.0;
const MARGIN: f64 = 2.0;
const TICK: f64 = 2.5;

pub fn document(figure: &Figure, synthetic: bool) -> Result<String> {
    let mut page = match figure {
        Figure::Plots(plots) => {
            let mut page = grid(plots.iter().enumerate().map(plot::draw).collect());
            page.place(plot::legend(&Plot::legend(plots), page.high.0), (0.0, page.high.1 + GAP));
            page
        }
        Figure::Images(images) => grid(images.iter().map(image::draw).try_collect()?),
        Figure::Heat(heat) => heat::draw(heat)?,
        Figure::Raster(raster) => raster::draw(raster)?,
    };
    if synthetic {
        page.text("synthetic data", (page.high.0, page.high.1 + LINE_HEIGHT / 2.0), Anchor::End, 0.0, "gray");
    }
    let (x, y) = ((page.low.0 - MARGIN).floor(), (page.low.1 - MARGIN).floor());
    let (width, height) = ((page.high.0 + MARGIN - x).ceil(), (page.high.1 + MARGIN - y).ceil());
    let sheet = element("rect", &[("x", &x), ("y", &y), ("width", &width), ("height", &height), ("fill", &"white")]);
    let document = Document::new()
        .set("viewBox", (x, y, width, height))
        .set("width", format!("{width}pt"))
        .set("height", format!("{height}pt"))
        .set("xmlns:xlink", "http://www.w3.org/1999/xlink")
        .set("font-family", format!("{FONT}, Helvetica, Arial, sans-serif"))
        .set("font-size", FONT_SIZE)
        .set("stroke-width", 0.5);
    Ok(document.add(sheet).add(page.group).to_string())
}

/// Two abreast, with their axes in line.
fn grid(panels: Vec<Drawing>) -> Drawing {
    let mut cell = Drawing::default();
    panels.iter().flat_map(|panel| [panel.low, panel.high]).for_each(|corner| cell.reach(corner));
    let (mut page, pitch) = (Drawing::default(), (cell.high.0 - cell.low.0 + GAP, cell.high.1 - cell.low.1 + GAP));
    for (index, panel) in panels.into_iter().enumerate() {
        page.place(panel, ((index % 2) as f64 * pitch.0, (index / 2) as f64 * pitch.1));
    }
    page
}

/// The frame of an area of `size`, with its ticks and labels.
fn axes(drawing: &mut Drawing, [x, y]: [&Axis; 2], size: Point) {
    drawing.rectangle((0.0, 0.0), size, "none", "black");
    let marks = x.marks(6);
    for (fraction, text) in &marks {
        let at = fraction * size.0;
        drawing.path(&[(at, size.1), (at, size.1 + TICK)], &[("stroke", &"black")]);
        drawing.label(text, (at, size.1 + TICK + LINE_HEIGHT / 2.0), Anchor::Middle);
    }
    let lines = if marks.is_empty() { 0.5 } else { 1.6 };
    drawing.label(&x.label, (size.0 / 2.0, size.1 + TICK + lines * LINE_HEIGHT), Anchor::Middle);
    upright(drawing, y, (0.0, size.1), -1.0);
}

/// Ticks and a label on the left (`side` -1) or the right (1) of the line that runs down to `foot`.
fn upright(drawing: &mut Drawing, axis: &Axis, foot: Point, side: f64) {
    let (marks, out) = (axis.marks(6), |distance: f64| foot.0 + side * distance);
    for (fraction, text) in &marks {
        let at = (1.0 - fraction) * foot.1;
        drawing.path(&[(foot.0, at), (out(TICK), at)], &[("stroke", &"black")]);
        drawing.label(text, (out(TICK + 1.5), at), if side < 0.0 { Anchor::End } else { Anchor::Start });
    }
    let widest = marks.iter().map(|(_, text)| width(text)).fold(0.0, f64::max);
    drawing.text(&axis.label, (out(widest + LINE_HEIGHT), foot.1 / 2.0), Anchor::Middle, 90.0, "black");
}
