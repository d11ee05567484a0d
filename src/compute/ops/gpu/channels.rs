//! Making channels from a spectrogram, and giving each a scale or a bias.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::{
    Gpu, On,
    buffer::{Buffer, CUBE},
    elementwise::Term,
    sheet::column_sums,
};

impl<R: Gpu> On<R> {
    pub fn bias_leaky_relu(input: &Tensor<4>, bias: &Tensor<4>, slope: f32) -> Option<Tensor<4>> {
        let (x, b) = (Buffer::<R>::of(input)?, Buffer::of(bias)?);
        let y = Term::Leaky.of([&x, &b], slope);
        let gate = (slope != 1.0).then_some(x);
        y.result_of(input.dims(), [input, bias], move |dy, [_, for_bias]| {
            let dx = gate.map_or_else(|| dy.clone(), |x| Term::LeakyGradient.of([&dy, &x, &b], slope));
            let [dbias, _] = if for_bias { column_sums(&dx, &dx, b.len()).map(Some) } else { [None, None] };
            [Some(dx), dbias]
        })
    }

    pub fn scale_and_shift<const D: usize>(
        input: &Tensor<D>,
        scale: &Tensor<D>,
        shift: &Tensor<D>,
    ) -> Option<Tensor<D>> {
        let (x, scales) = (Buffer::<R>::of(input)?, Buffer::of(scale)?);
        let y = Term::MultiplyAdd.of([&x, &scales, &Buffer::of(shift)?], 0.0);
        y.result_of(input.dims(), [input, scale, shift], move |dy, [for_x, ..]| {
            let [dshift, dscale] = column_sums(&dy, &x, scales.len());
            [for_x.then(|| Term::Product.of([&dy, &scales], 1.0)), Some(dscale), Some(dshift)]
        })
    }

    /// The input is one channel.
    pub fn filter_frames<const TAPS: usize, const N: usize>(
        input: &Tensor<4>,
        filters: [[f32; TAPS]; N],
    ) -> Option<Tensor<4>> {
        let (x, [clips, frames, bands, _]) = (Buffer::<R>::of(input)?, input.dims());
        let (kept, length, weights) = (frames + 1 - TAPS, x.len(), x.upload(filters.as_flattened()));
        let (y, bank) = (x.room(clips * kept * bands * N), move || BankLaunch::new(frames * bands, bands, N, TAPS));
        apply_filters::launch(x.client(), x.threads(y.len()), CUBE, x.arg(), weights.arg(), y.arg(), bank());
        y.result_of([clips, kept, bands, N], [input], move |dy, _| {
            let dx = dy.room(length);
            unapply_filters::launch(dy.client(), dy.threads(length), CUBE, dy.arg(), weights.arg(), dx.arg(), bank());
            [Some(dx)]
        })
    }
}

#[derive(CubeLaunch, CubeType)]
struct Bank {
    /// Of a clip, before filtering.
    pixels: usize,
    bands: usize,
    #[cube(comptime)]
    filters: usize,
    #[cube(comptime)]
    taps: usize,
}

#[cube]
impl Bank {
    fn pixels_left(&self) -> usize {
        self.pixels - comptime![self.taps - 1] * self.bands
    }
}

#[cube(launch)]
fn apply_filters(x: &[f32], weights: &[f32], y: &mut [f32], bank: &Bank) {
    if ABSOLUTE_POS < y.len() {
        let pixel = ABSOLUTE_POS / bank.filters;
        let first = pixel / bank.pixels_left() * bank.pixels + pixel % bank.pixels_left();
        let mut sum = 0.0;
        #[unroll]
        for tap in 0..bank.taps {
            sum += x[first + tap * bank.bands] * weights[ABSOLUTE_POS % bank.filters * bank.taps + tap];
        }
        y[ABSOLUTE_POS] = sum;
    }
}

#[cube(launch)]
fn unapply_filters(dy: &[f32], weights: &[f32], dx: &mut [f32], bank: &Bank) {
    if ABSOLUTE_POS < dx.len() {
        let top = ABSOLUTE_POS / bank.pixels * bank.pixels_left();
        let mut sum = 0.0;
        #[unroll]
        for tap in 0..bank.taps {
            // One before the clip wraps around, to far beyond it.
            let pixel = ABSOLUTE_POS % bank.pixels - tap * bank.bands;
            if pixel < bank.pixels_left() {
                #[unroll]
                for filter in 0..bank.filters {
                    sum += dy[(top + pixel) * bank.filters + filter] * weights[filter * bank.taps + tap];
                }
            }
        }
        dx[ABSOLUTE_POS] = sum;
    }
}
