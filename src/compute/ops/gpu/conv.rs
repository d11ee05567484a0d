//! Convolution, its transpose and their gradients, as products with the map's windows laid out in rows.

use burn::tensor::Tensor;
use cubecl::prelude::*;
use itertools::Either;

use super::{
    super::Window,
    Gpu, On,
    buffer::{Buffer, CUBE, vector_size},
    matrices::Matrices,
    slide::Slide,
};

/// Windows of more values are laid out again for the backward pass, not kept.
const MOST_KEPT: usize = 8 << 20;

impl<R: Gpu> On<R> {
    pub fn conv(input: &Tensor<4>, weights: &Tensor<4>, window: Window) -> Option<Tensor<4>> {
        let x = Buffer::<R>::of(input)?;
        let layer = Layer::new(input.dims(), weights, window)?;
        let ([frames, bands], windows) = (window.output(layer.map), layer.unfold(&x));
        let (y, dims) = (windows.times(&layer.kernel), [input.dims()[0], frames, bands, weights.dims()[3]]);
        let kept = if windows.buffer.len() <= MOST_KEPT { Either::Left(windows) } else { Either::Right(x) };
        y.result_of(dims, [input, weights], move |dy, [for_x, for_kernel]| {
            let dy = layer.outputs(&dy);
            [
                for_x.then(|| layer.spread(&dy)),
                for_kernel.then(|| kept.left_or_else(|x| layer.unfold(&x)).transposed().times(&dy)),
            ]
        })
    }

    pub fn conv_transposed(
        input: &Tensor<4>,
        weights: &Tensor<4>,
        window: Window,
        map: [usize; 2],
    ) -> Option<Tensor<4>> {
        let (x, dims) = (Buffer::<R>::of(input)?, [input.dims()[0], map[0], map[1], weights.dims()[2]]);
        let layer = Layer::new(dims, weights, window)?;
        let x = layer.outputs(&x);
        layer.spread(&x).result_of(dims, [input, weights], move |dy, [for_x, for_kernel]| {
            let windows = layer.unfold(&dy);
            [for_x.then(|| windows.times(&layer.kernel)), for_kernel.then(|| windows.transposed().times(&x))]
        })
    }
}

/// A convolution in its forward direction. It has a matrix of each kind for each group.
struct Layer<R: Gpu> {
    kernel: Matrices<R>,
    window: Window,
    map: [usize; 2],
    /// Of a group.
    inputs: usize,
    input_length: usize,
    windows_length: usize,
}

impl<R: Gpu> Layer<R> {
    fn new(dims @ [clips, frames, bands, channels]: [usize; 4], weights: &Tensor<4>, window: Window) -> Option<Self> {
        let ([.., inputs, outputs], map, kernel) = (weights.dims(), [frames, bands], Buffer::of(weights)?);
        let (groups, input_length) = (channels / inputs, dims.iter().product());
        let pixels = clips * window.output(map).iter().product::<usize>();
        let windows_length = pixels * window.size.pow(2) * channels;
        let fits = kernel.could_hold(windows_length.max(input_length).max(pixels * outputs));
        let kernel = kernel.side_by_side(groups, outputs / groups);
        fits.then_some(Self { kernel, window, map, inputs, input_length, windows_length })
    }

    fn outputs(&self, y: &Buffer<R>) -> Matrices<R> {
        y.side_by_side(self.kernel.count, self.kernel.dims()[1])
    }

    /// Whether the map is its own windows.
    fn is_pointwise(&self) -> bool {
        self.window.size == 1 && self.window.stride == [1, 1]
    }

    /// `[pixels, groups, taps, inputs]`.
    fn unfold(&self, x: &Buffer<R>) -> Matrices<R> {
        let windows = if self.is_pointwise() { x.clone() } else { x.room(self.windows_length) };
        if !self.is_pointwise() {
            let (vector, slide) = (vector_size([self.inputs]), Slide::arg(self.window, self.map));
            let threads = x.threads(windows.len() / self.window.size.pow(2) / vector);
            let (groups, inputs) = (self.kernel.count, self.inputs / vector);
            unfold::launch(x.client(), threads, CUBE, vector, x.arg(), windows.arg(), slide, groups, inputs);
        }
        windows.side_by_side(self.kernel.count, self.kernel.dims()[0])
    }

    /// The transpose of the whole convolution.
    fn spread(&self, y: &Matrices<R>) -> Buffer<R> {
        let windows = y.times(&self.kernel.transposed());
        if self.is_pointwise() {
            return windows;
        }
        let (x, vector) = (windows.room(self.input_length), vector_size([self.inputs]));
        let (threads, slide) = (x.threads(x.len() / vector), Slide::arg(self.window, self.map));
        let (groups, inputs) = (self.kernel.count, self.inputs / vector);
        fold::launch(x.client(), threads, CUBE, vector, windows.arg(), x.arg(), slide, groups, inputs);
        x
    }
}

/// A thread copies one vector of channels at every tap.
#[cube(launch)]
fn unfold<N: Size>(x: &[Vector<f32, N>], windows: &mut [Vector<f32, N>], slide: &Slide, groups: usize, inputs: usize) {
    let taps = comptime![slide.size * slide.size];
    let channels = groups * inputs;
    let first = ABSOLUTE_POS / inputs * taps * inputs + ABSOLUTE_POS % inputs;
    if first < windows.len() {
        #[unroll]
        for tap in 0..taps {
            let source = slide.source(ABSOLUTE_POS / channels, tap);
            let value = x[select(source.exists, source.index * channels + ABSOLUTE_POS % channels, 0)];
            windows[first + tap * inputs] = select(source.exists, value, Vector::new(0.0));
        }
    }
}

/// A thread adds up one vector of channels from every window that holds it.
#[cube(launch)]
fn fold<N: Size>(windows: &[Vector<f32, N>], x: &mut [Vector<f32, N>], slide: &Slide, groups: usize, inputs: usize) {
    let taps = comptime![slide.size * slide.size];
    if ABSOLUTE_POS < x.len() {
        let group = ABSOLUTE_POS / inputs % groups;
        let mut sum = Vector::new(0.0);
        #[unroll]
        for tap in 0..taps {
            let target = slide.target(ABSOLUTE_POS / inputs / groups, tap);
            let at = ((target.index * groups + group) * taps + tap) * inputs + ABSOLUTE_POS % inputs;
            sum += select(target.exists, windows[select(target.exists, at, 0)], Vector::new(0.0));
        }
        x[ABSOLUTE_POS] = sum;
    }
}
