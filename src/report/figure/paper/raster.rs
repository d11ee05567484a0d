//! A large matrix as one bitmap.

use anyhow::Result;
use colorous::Color;

use super::axes;
use super::heat::interpolate_color;
use super::image::{bitmap, colour_bar};
use crate::report::figure::drawing::Drawing;
use crate::report::figure::{Axis, Point, Raster, Ticks};

/// With its labels, it fills the width of a page.
const SIZE: Point = (400.0, 400.0);
/// Enough that a viewer's interpolation does not blur the cells.
const MIN_SIDE_PIXELS: usize = 800;
const BLANK: Color = Color { r: 255, g: 255, b: 255 };

pub fn draw(Raster { title, x, y, scale, side_length, values }: &Raster) -> Result<Drawing> {
    let cell_pixels = MIN_SIDE_PIXELS.div_ceil(*side_length);
    let get_cell_color =
        |&value: &f32| if value.is_nan() { BLANK } else { interpolate_color(scale, scale.fraction(value.into())) };
    let colors: Vec<_> = values.iter().map(get_cell_color).collect();
    let mut drawing = Drawing::default();
    bitmap(&mut drawing, (0.0, SIZE), [side_length * cell_pixels; 2], |[column, row]| {
        colors[row / cell_pixels * side_length + column / cell_pixels]
    })?;

    let flipped_ticks = y.marks(6).into_iter().map(|(fraction, text)| (1.0 - fraction, text));
    let flipped_y = Axis::new(&y.label, [0.0, 1.0], Ticks::Named(flipped_ticks.collect()));
    axes(&mut drawing, [x, &flipped_y], SIZE);
    drawing.title(title, SIZE.0);
    colour_bar(&mut drawing, scale, SIZE, |fraction| interpolate_color(scale, fraction))?;
    Ok(drawing)
}
