//! A square matrix that is too large for a label in each cell.

use super::Axis;

#[derive(Clone, Debug, PartialEq)]
pub struct Raster {
    pub title: String,
    pub x: Axis,
    /// Runs from the top down.
    pub y: Axis,
    /// Of the colors. One that starts below 0 has two hues.
    pub scale: Axis,
    pub side_length: usize,
    /// Row by row. NaN is left blank.
    pub values: Vec<f32>,
}
