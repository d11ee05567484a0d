//! Lines, dots and bars on two axes.

use itertools::Itertools;

use super::Axis;

pub type Point = (f64, f64);

#[derive(Clone, Debug, PartialEq)]
pub struct Plot {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series {
    /// Without one, the legend leaves it out.
    pub name: String,
    pub colour: usize,
    pub stroke: Stroke,
    pub points: Vec<Point>,
    /// How far a band reaches above and below each of the first points.
    pub spreads: Vec<f64>,
    /// Where along the first axis it was NaN or infinite.
    pub breaks: Vec<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stroke {
    #[default]
    Line,
    Dots,
    /// Each from its point to the next.
    Bars,
}

impl Series {
    pub fn new(name: impl Into<String>, colour: usize, stroke: Stroke, points: Vec<Point>) -> Self {
        Self { name: name.into(), colour, stroke, points, ..Self::default() }
    }

    /// `(x, low, high)`.
    pub fn band(&self) -> impl DoubleEndedIterator<Item = (f64, f64, f64)> {
        self.points.iter().zip(&self.spreads).map(|(&(x, y), spread)| (x, y - spread, y + spread))
    }

    /// Its points, and the edges of its band.
    pub fn reach(&self) -> impl Iterator<Item = Point> {
        self.points.iter().copied().chain(self.band().flat_map(|(x, low, high)| [(x, low), (x, high)]))
    }
}

impl Plot {
    /// From (0, 0) at the lower left to (1, 1), if the axes can show it at all.
    pub fn place(&self, (x, y): Point) -> Option<Point> {
        Some((self.x.fraction(x), self.y.fraction(y))).filter(|(x, y)| x.is_finite() && y.is_finite())
    }

    /// One series for each name in `plots`.
    pub fn legend(plots: &[Self]) -> Vec<&Series> {
        let named = plots.iter().flat_map(|plot| &plot.series).filter(|series| !series.name.is_empty());
        named.unique_by(|series| &series.name).collect()
    }
}
