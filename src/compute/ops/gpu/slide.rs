//! Which pixels of a batch a window links, as a kernel works it out.

use cubecl::prelude::*;

use super::{super::Window, Gpu};

/// Pixels are counted through the whole batch, and taps through the window by rows.
#[derive(CubeLaunch, CubeType, Clone, Copy)]
pub struct Slide {
    frames: Axis,
    bands: Axis,
    #[cube(comptime)]
    pub size: usize,
}

#[derive(CubeLaunch, CubeType, Clone, Copy)]
struct Axis {
    inputs: usize,
    outputs: usize,
    margin: usize,
    #[cube(comptime)]
    stride: usize,
}

/// A pixel, unless it lies in the padding.
#[derive(CubeType)]
pub struct Link {
    pub exists: bool,
    pub index: usize,
}

impl Slide {
    pub fn arg<R: Gpu>(window: Window, map: [usize; 2]) -> SlideLaunch<R> {
        let (outputs, margins) = (window.output(map), window.margins(map));
        let [frames, bands] = [0, 1].map(|at| AxisLaunch::new(map[at], outputs[at], margins[at].0, window.stride[at]));
        SlideLaunch::new(frames, bands, window.size)
    }
}

#[cube]
impl Slide {
    /// The input that `tap` of `output` reads.
    pub fn source(&self, output: usize, #[comptime] tap: usize) -> Link {
        let line = output / self.bands.outputs;
        let frame = self.frames.source(line % self.frames.outputs, comptime![tap / self.size]);
        let band = self.bands.source(output % self.bands.outputs, comptime![tap % self.size]);
        let top = line / self.frames.outputs * self.frames.inputs;
        Link { exists: frame.exists && band.exists, index: (top + frame.index) * self.bands.inputs + band.index }
    }

    /// The output whose `tap` reads `input`.
    pub fn target(&self, input: usize, #[comptime] tap: usize) -> Link {
        let line = input / self.bands.inputs;
        let frame = self.frames.target(line % self.frames.inputs, comptime![tap / self.size]);
        let band = self.bands.target(input % self.bands.inputs, comptime![tap % self.size]);
        let top = line / self.frames.inputs * self.frames.outputs;
        Link { exists: frame.exists && band.exists, index: (top + frame.index) * self.bands.outputs + band.index }
    }
}

// A position before the first wraps around, to one far beyond the last.
#[cube]
impl Axis {
    fn source(&self, output: usize, #[comptime] tap: usize) -> Link {
        let index = output * self.stride + tap - self.margin;
        Link { exists: index < self.inputs, index }
    }

    fn target(&self, input: usize, #[comptime] tap: usize) -> Link {
        let start = input + self.margin - tap;
        let index = start / self.stride;
        Link { exists: index * self.stride == start && index < self.outputs, index }
    }
}
