//! Average pooling into the first channels of a wider map.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::{
    super::Window,
    Gpu, On,
    buffer::{Buffer, CUBE, vector_size},
    slide::Slide,
};

impl<R: Gpu> On<R> {
    pub fn pool_and_widen(input: &Tensor<4>, window: Window, width: usize) -> Option<Tensor<4>> {
        let (x, [clips, frames, bands, channels]) = (Buffer::<R>::of(input)?, input.dims());
        let (map, length, vector) = ([frames, bands], x.len(), vector_size([channels, width]));
        let ([frames, bands], narrow, wide) = (window.output(map), channels / vector, width / vector);
        let y = x.room(clips * frames * bands * width);
        let (threads, slide) = (x.threads(y.len() / vector), Slide::arg(window, map));
        pool::launch(x.client(), threads, CUBE, vector, x.arg(), y.arg(), slide, narrow, wide);
        y.result_of([clips, frames, bands, width], [input], move |dy, _| {
            let (dx, threads, slide) = (dy.room(length), dy.threads(length / vector), Slide::arg(window, map));
            unpool::launch(dy.client(), threads, CUBE, vector, dy.arg(), dx.arg(), slide, narrow, wide);
            [Some(dx)]
        })
    }
}

#[cube(launch)]
fn pool<N: Size>(x: &[Vector<f32, N>], y: &mut [Vector<f32, N>], slide: &Slide, narrow: usize, wide: usize) {
    if ABSOLUTE_POS < y.len() {
        let channel = ABSOLUTE_POS % wide;
        let mut sum = Vector::new(0.0);
        #[unroll]
        for tap in 0..comptime![slide.size * slide.size] {
            let source = slide.source(ABSOLUTE_POS / wide, tap);
            if source.exists && channel < narrow {
                sum += x[source.index * narrow + channel];
            }
        }
        y[ABSOLUTE_POS] = sum / Vector::new(covered(slide, ABSOLUTE_POS / wide));
    }
}

#[cube(launch)]
fn unpool<N: Size>(dy: &[Vector<f32, N>], dx: &mut [Vector<f32, N>], slide: &Slide, narrow: usize, wide: usize) {
    if ABSOLUTE_POS < dx.len() {
        let mut sum = Vector::new(0.0);
        #[unroll]
        for tap in 0..comptime![slide.size * slide.size] {
            let target = slide.target(ABSOLUTE_POS / narrow, tap);
            if target.exists {
                sum += dy[target.index * wide + ABSOLUTE_POS % narrow] / Vector::new(covered(slide, target.index));
            }
        }
        dx[ABSOLUTE_POS] = sum;
    }
}

/// How many taps of `output` lie on the map.
#[cube]
fn covered(slide: &Slide, output: usize) -> f32 {
    let mut count = 0.0;
    #[unroll]
    for tap in 0..comptime![slide.size * slide.size] {
        count += f32::cast_from(slide.source(output, tap).exists);
    }
    count
}
