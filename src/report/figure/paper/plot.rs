//! Lines, dots and bars.

use std::f64::consts::TAU;

use itertools::Itertools;
use svg::Node;

use super::{PANEL, axes};
use crate::report::figure::drawing::{Anchor, Drawing, LINE_HEIGHT, element, width};
use crate::report::figure::{COLOURS, Plot, Point, Series, Stroke};

/// Okabe and Ito's, which the colour-blind can tell apart, then three of Tol's.
const PALETTE: [&str; COLOURS] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#882255", "#999933", "#332288"];
/// Dashes and shapes keep series apart in grey.
const DASHES: [&str; 4] = ["none", "4 1.5", "1.2 1.2", "5 1.2 1.2 1.2"];
/// A line with more points is too jagged for dashes to show.
const MOST_DASHED: usize = 150;

pub fn draw((index, plot): (usize, &Plot)) -> Drawing {
    let place = |point| plot.place(point).map(|(x, y)| (x * PANEL.0, (1.0 - y) * PANEL.1));
    let mut data = Drawing::default();
    for (fraction, _) in plot.y.marks(6) {
        data.path(&[0.0, PANEL.0].map(|x| (x, (1.0 - fraction) * PANEL.1)), &[("stroke", &"#e6e6e6")]);
    }
    for series in &plot.series {
        let (colour, points) = (colour(series), series.points.iter().copied().filter_map(place).collect_vec());
        let floor = |value: f64| value.max(plot.y.range[0]);
        if series.stroke == Stroke::Dots {
            for (x, low, high) in series.band() {
                data.path(
                    &[(x, floor(low)), (x, high)].into_iter().filter_map(place).collect_vec(),
                    &[("stroke", &colour)],
                );
            }
        } else if !series.spreads.is_empty() {
            let outline = series
                .band()
                .map(|(x, _, high)| (x, high))
                .chain(series.band().rev().map(|(x, low, _)| (x, floor(low))));
            data.path(&outline.filter_map(place).collect_vec(), &[("fill", &colour), ("fill-opacity", &0.2)]);
        }
        stroke(&mut data, series, &points, PANEL.1);
        for &x in &series.breaks {
            data.text("×", (plot.x.fraction(x) * PANEL.0, 4.0), Anchor::Middle, 0.0, colour);
        }
    }

    let (mut drawing, mut clip) = (Drawing::default(), element("clipPath", &[("id", &format!("panel-{index}"))]));
    clip.append(element("rect", &[("width", &PANEL.0), ("height", &PANEL.1)]));
    drawing.group.append(clip);
    drawing.group.append(data.group.set("clip-path", format!("url(#panel-{index})")));
    axes(&mut drawing, [&plot.x, &plot.y], PANEL);
    drawing.title(&plot.title, PANEL.0);
    drawing
}

pub fn legend(entries: &[&Series], room: f64) -> Drawing {
    const SAMPLE: f64 = 16.0;
    let (mut drawing, (mut x, mut y)) = (Drawing::default(), (0.0, 0.0));
    for series in entries {
        let length = SAMPLE + 3.0 + width(&series.name);
        if x > 0.0 && x + length > room {
            (x, y) = (0.0, y + LINE_HEIGHT);
        }
        let sample = match series.stroke {
            Stroke::Dots => vec![(x + SAMPLE - 3.0, y)],
            Stroke::Line => vec![(x, y), (x + SAMPLE, y)],
            Stroke::Bars => vec![(x, y - 2.0), (x + SAMPLE, y)],
        };
        stroke(&mut drawing, series, &sample, y + 2.0);
        drawing.label(&series.name, (x + SAMPLE + 3.0, y), Anchor::Start);
        x += length + 10.0;
    }
    drawing
}

/// Bars stand on `ground`.
fn stroke(drawing: &mut Drawing, series: &Series, points: &[Point], ground: f64) {
    let colour = colour(series);
    match (series.stroke, points) {
        (Stroke::Bars, _) => {
            for (&(from, top), &(to, _)) in points.iter().tuple_windows() {
                drawing.rectangle((from, top), (to - from, ground - top), colour, "white");
            }
        }
        (Stroke::Dots, _) | (_, [_]) => {
            let corners = [12, 3, 4][series.colour % 3];
            let turn = if series.colour.is_multiple_of(2) { 0.0 } else { TAU / 2.0 / f64::from(corners) };
            let radius = 1.3 + 2.4 / f64::from(corners);
            let angles = (0..corners).map(|corner| (turn + TAU * f64::from(corner) / f64::from(corners)).sin_cos());
            for (x, y) in points {
                let outline = angles.clone().map(|(sin, cos)| (x + radius * sin, y - radius * cos)).collect_vec();
                drawing.path(&outline, &[("fill", &colour), ("fill-opacity", &0.85)]);
            }
        }
        (Stroke::Line, _) => {
            let is_dense = series.points.len() > MOST_DASHED;
            let (dashes, weight) =
                if is_dense { (DASHES[0], 0.6) } else { (DASHES[series.colour % DASHES.len()], 1.0) };
            drawing.path(
                points,
                &[
                    ("stroke", &colour),
                    ("stroke-width", &weight),
                    ("stroke-dasharray", &dashes),
                    ("stroke-linejoin", &"round"),
                ],
            );
        }
    }
}

fn colour(series: &Series) -> &'static str {
    PALETTE[series.colour % COLOURS]
}
