//! Spectrograms, and the bars that explain colours.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use colorous::Color;
use itertools::iproduct;

use super::{axes, upright};
use crate::report::figure::drawing::Drawing;
use crate::report::figure::{Axis, Image, Point};

const SIZE: Point = (165.0, 80.0);
/// Enough that a viewer's smoothing does not blur the bands.
const PIXELS: [usize; 2] = [864, 320];

pub fn draw(image: &Image) -> Result<Drawing> {
    let (mut drawing, colour) = (Drawing::default(), |fraction| colorous::MAGMA.eval_continuous(fraction));
    bitmap(&mut drawing, (0.0, SIZE), PIXELS, |at| colour(image.pixel(at, PIXELS)))?;
    axes(&mut drawing, [&image.x, &image.y], SIZE);
    drawing.title(&image.title, SIZE.0);
    colour_bar(&mut drawing, &image.scale, SIZE, colour)?;
    Ok(drawing)
}

/// To the right of an area of `size`.
pub fn colour_bar(drawing: &mut Drawing, scale: &Axis, size: Point, colour: impl Fn(f64) -> Color) -> Result<()> {
    const WIDTH: f64 = 5.0;
    let left = size.0 + WIDTH;
    bitmap(drawing, (left, (WIDTH, size.1)), [1, 256], |[_, y]| colour(1.0 - y as f64 / 255.0))?;
    drawing.rectangle((left, 0.0), (WIDTH, size.1), "none", "black");
    upright(drawing, scale, (left + WIDTH, size.1), 1.0);
    Ok(())
}

pub fn bitmap(
    drawing: &mut Drawing,
    (left, size): (f64, Point),
    [columns, rows]: [usize; 2],
    colour: impl Fn([usize; 2]) -> Color,
) -> Result<()> {
    let pixels: Vec<_> = iproduct!(0..rows, 0..columns).flat_map(|(y, x)| colour([x, y]).into_array()).collect();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, columns as u32, rows as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(&pixels)?;
    let link = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(file));
    drawing.add(
        "image",
        &[
            ("x", &left),
            ("width", &size.0),
            ("height", &size.1),
            ("preserveAspectRatio", &"none"),
            ("xlink:href", &link),
        ],
    );
    Ok(())
}
