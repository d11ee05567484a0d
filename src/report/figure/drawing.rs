//! Shapes and text in SVG, measured in points from the upper left.

use std::sync::LazyLock;

use itertools::Itertools;
use svg::Node;
use svg::node::element::{Element, Group, Text};
use ttf_parser::Face;

use super::Point;
use crate::text::one_line;

pub const FONT: &str = "DejaVu Sans";
pub const FONT_SIZE: f64 = 7.0;
pub const LINE_HEIGHT: f64 = 9.5;

static FACE: LazyLock<Option<Face>> = LazyLock::new(|| Face::parse(dejavu::sans::regular(), 0).ok());

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Anchor {
    Start,
    Middle,
    End,
}

/// Knows how far its text and shapes reach, so that a page can be cut around them.
#[derive(Default)]
pub struct Drawing {
    pub group: Group,
    pub low: Point,
    pub high: Point,
}

impl Drawing {
    pub fn reach(&mut self, (x, y): Point) {
        (self.low, self.high) = ((self.low.0.min(x), self.low.1.min(y)), (self.high.0.max(x), self.high.1.max(y)));
    }

    pub fn add(&mut self, name: &str, attributes: &[(&str, &dyn ToString)]) {
        self.group.append(element(name, attributes));
    }

    pub fn rectangle(&mut self, (x, y): Point, (width, height): Point, fill: &str, stroke: &str) {
        self.path(
            &[(x, y), (x + width, y), (x + width, y + height), (x, y + height)],
            &[("fill", &fill), ("stroke", &stroke)],
        );
        self.reach((x, y));
        self.reach((x + width, y + height));
    }

    /// Closed if it has a fill.
    pub fn path(&mut self, points: &[Point], style: &[(&str, &dyn ToString)]) {
        let name = if style.iter().any(|(key, _)| *key == "fill") { "polygon" } else { "polyline" };
        let points = points.iter().map(|(x, y)| format!("{x:.2},{y:.2}")).join(" ");
        self.add(name, &[&[("points", &points as &dyn ToString), ("fill", &"none")], style].concat());
    }

    /// With its middle at the height of `at`, and turned about that point against the clock.
    pub fn text(&mut self, text: &str, at: Point, anchor: Anchor, degrees: f64, colour: &str) {
        // XML allows neither of these two.
        let text = one_line(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
        let (width, (sin, cos)) = (width(&text), degrees.to_radians().sin_cos());
        let start = -width * anchor as u8 as f64 / 2.0;
        for (along, across) in
            [start, start + width].into_iter().cartesian_product([-0.7, 0.7].map(|it| it * FONT_SIZE))
        {
            self.reach((at.0 + along * cos + across * sin, at.1 - along * sin + across * cos));
        }
        let place = format!("translate({:.2} {:.2}) rotate({})", at.0, at.1, -degrees);
        let text = Text::new(text).set("y", 0.35 * FONT_SIZE as f32).set("text-anchor", anchor.to_string());
        self.group.append(text.set("transform", place).set("fill", colour));
    }

    pub fn label(&mut self, text: &str, at: Point, anchor: Anchor) {
        self.text(text, at, anchor, 0.0, "black");
    }

    /// Above an area of this width, in as many lines as it takes.
    pub fn title(&mut self, title: &str, room: f64) {
        let joined = |line: String, word: String| {
            let longer = format!("{line} {word}");
            if width(&longer) <= room.max(120.0) { Ok(longer) } else { Err((line, word)) }
        };
        let lines = title.split(' ').map(String::from).coalesce(joined).collect_vec();
        for (above, line) in lines.iter().rev().enumerate() {
            self.label(line, (room / 2.0, -7.0 - above as f64 * LINE_HEIGHT), Anchor::Middle);
        }
    }

    /// Puts the origin of `other` at `(x, y)`.
    pub fn place(&mut self, other: Self, (x, y): Point) {
        self.reach((x + other.low.0, y + other.low.1));
        self.reach((x + other.high.0, y + other.high.1));
        self.group.append(other.group.set("transform", format!("translate({x:.2} {y:.2})")));
    }
}

pub fn element(name: &str, attributes: &[(&str, &dyn ToString)]) -> Element {
    let mut element = Element::new(name);
    attributes.iter().for_each(|(key, value)| element.assign(*key, value.to_string()));
    element
}

/// A character that the font lacks is taken to be square.
pub fn width(text: &str) -> f64 {
    let ems = |character| {
        let face = FACE.as_ref()?;
        Some(f64::from(face.glyph_hor_advance(face.glyph_index(character)?)?) / f64::from(face.units_per_em()))
    };
    FONT_SIZE * text.chars().map(|character| ems(character).unwrap_or(1.0)).sum::<f64>()
}
