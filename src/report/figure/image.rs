//! A spectrogram, or the like.

use super::Axis;

#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    /// Of the colours.
    pub scale: Axis,
    pub rows: usize,
    /// Column by column, each from the bottom. Never empty.
    pub values: Vec<f32>,
}

impl Image {
    pub fn columns(&self) -> usize {
        self.values.len() / self.rows
    }

    /// From 0 to 1 on its scale: the mean of what one pixel covers, in a picture of this size. The top row is 0.
    pub fn pixel(&self, [x, y]: [usize; 2], [width, height]: [usize; 2]) -> f64 {
        let covered = |at: usize, pixels: usize, values: usize| {
            let first = at * values / pixels;
            first..((at + 1) * values / pixels).max(first + 1)
        };
        let (columns, rows) = (covered(x, width, self.columns()), covered(height - 1 - y, height, self.rows));
        let count = columns.len() * rows.len();
        let sum: f32 = columns.flat_map(|column| &self.values[column * self.rows..][rows.clone()]).sum();
        self.scale.fraction(f64::from(sum) / count as f64).clamp(0.0, 1.0)
    }
}
