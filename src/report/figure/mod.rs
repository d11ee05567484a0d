//! Figures as plain values, which the workbench draws in a terminal, and `paper` for a paper.

mod axis;
mod drawing;
mod heat;
mod image;
mod paper;
mod pdf;
mod plot;
mod raster;

use crate::corpus::Split;
pub use axis::{Axis, Ticks, brief};
pub use heat::Heat;
pub use image::Image;
pub use plot::{Plot, Point, Series, Stroke};
pub use raster::Raster;

/// How many series can have a colour of their own.
pub const COLOURS: usize = 10;

#[derive(Clone, Debug, PartialEq)]
pub enum Figure {
    /// A colour means the same in each, so they share a legend.
    Plots(Vec<Plot>),
    Images(Vec<Image>),
    Heat(Box<Heat>),
    Raster(Box<Raster>),
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Medium {
    Pdf,
    Svg,
}

impl Figure {
    /// For plots that are saved without the screen around them, which names `split`.
    pub fn with_split_in_titles(mut self, split: Split) -> Self {
        if let Self::Plots(plots) = &mut self {
            plots.iter_mut().for_each(|plot| plot.title += &format!(", {split} split"));
        }
        self
    }

    /// A figure of `synthetic` data says so.
    pub fn render(&self, medium: Medium, synthetic: bool) -> anyhow::Result<Vec<u8>> {
        let svg = paper::document(self, synthetic)?;
        if medium == Medium::Svg { Ok(svg.into()) } else { pdf::from_svg(&svg) }
    }
}
