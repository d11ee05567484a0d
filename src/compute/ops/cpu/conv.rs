//! Convolution, its transpose and their gradients, all as one kind of product.

use burn::tensor::Tensor;
use itertools::iproduct;
use rayon::prelude::*;

use super::{
    super::Window,
    array::Array,
    in_parts,
    matrix::Matrix,
    product::{Panels, TILE_ROWS},
    regions::Sweep,
    spread,
    sums::add_up,
    winograd,
};

/// On maps of fewer pixels, edges and corners matter, so a task takes enough clips to fill their tiles.
const SMALL_MAP: usize = 128;
/// Each task sums a kernel gradient of its own, which is only worth it over this many pixels.
const PIXELS_PER_GRADIENT: usize = 1024;
pub const MOST_GRADIENTS: usize = 8;

pub fn conv(x: &Tensor<4>, kernel: &Tensor<4>, window: Window) -> Option<Tensor<4>> {
    let [_, frames, bands, inputs] = x.dims();
    apply(x, kernel, Sweep { window, map: [frames, bands], transposed: false }, inputs / kernel.dims()[2])
}

pub fn conv_transposed(x: &Tensor<4>, kernel: &Tensor<4>, window: Window, map: [usize; 2]) -> Option<Tensor<4>> {
    apply(x, kernel, Sweep { window, map, transposed: true }, 1)
}

fn apply(input: &Tensor<4>, weights: &Tensor<4>, sweep: Sweep, groups: usize) -> Option<Tensor<4>> {
    let (x, kernel) = (Array::of(input)?, Array::of(weights)?);
    convolve(&x, &kernel, sweep, groups).result_of([input, weights], move |gradient, [for_x, for_kernel]| {
        let (before, after) = if sweep.transposed { (&gradient, &x) } else { (&x, &gradient) };
        [
            for_x.then(|| convolve(&gradient, &kernel, sweep.reversed(), groups)),
            for_kernel.then(|| {
                if winograd::suits(sweep, &kernel, groups) {
                    winograd::kernel_gradient(before, after, groups)
                } else {
                    kernel_gradient(before, after, sweep.window, groups)
                }
            }),
        ]
    })
}

fn convolve(x: &Array, kernel: &Array, sweep: Sweep, groups: usize) -> Array {
    let kernel = if sweep.transposed { &swap_channels(kernel, groups) } else { kernel };
    let ([clips, ..], [.., inputs, outputs]) = (x.dims(), kernel.dims());
    let [frames, bands] = sweep.output();
    assert_eq!(x.dims()[1..], [sweep.reversed().output()[0], sweep.reversed().output()[1], groups * inputs]);
    if winograd::suits(sweep, kernel, groups) {
        return winograd::convolve(x, kernel, sweep.transposed, groups);
    }

    let pixels = frames * bands;
    let per_task = if pixels < SMALL_MAP { TILE_ROWS } else { 1 };
    let regions = sweep.regions(per_task, groups * inputs, groups);
    let panels: Vec<_> = (0..groups).map(|group| Panels::new(kernel.matrix().part(group, groups))).collect();
    let (y, _) = in_parts(clips * pixels * outputs, per_task * pixels * outputs, kernel.len() / outputs, |task, y| {
        let (clips, x) = (y.len() / (pixels * outputs), &x[task * per_task * x.clip(0).len()..]);
        for (group, panels) in panels.iter().enumerate() {
            let (x, y) = (&x[group * inputs..], &mut y[group * outputs / groups..]);
            for region in &regions {
                panels.multiply(x, region.pixels(clips), &region.taps, y, outputs);
            }
        }
    });
    Array::new(y, [clips, frames, bands, outputs])
}

/// From the maps on both sides of a convolution, of which one holds values and the other a gradient.
fn kernel_gradient(before: &Array, after: &Array, window: Window, groups: usize) -> Array {
    let ([clips, frames, bands, inputs], [.., outputs]) = (before.dims(), after.dims());
    let dims = [window.size, window.size, inputs / groups, outputs];
    let (weights, pixels) = (dims.iter().product(), after.clip(0).len() / outputs);

    let tasks = (clips * pixels / PIXELS_PER_GRADIENT).next_power_of_two().clamp(2, MOST_GRADIENTS);
    let per_task = clips.div_ceil(tasks);
    let regions = Sweep { window, map: [frames, bands], transposed: false }.regions(per_task, inputs, groups);
    let tasks = before.par_chunks(per_task * before.clip(0).len()).zip(after.par_chunks(per_task * pixels * outputs));
    let parts = spread(tasks, per_task * pixels * weights).map(|(before, after)| {
        let (clips, mut part) = (after.len() / (pixels * outputs), vec![0.0; weights]);
        for group in 0..groups {
            let panels = Panels::new(Matrix::new(after, outputs).part(group, groups));
            let (before, part) = (&before[group * inputs / groups..], &mut part[group * outputs / groups..]);
            for region in &regions {
                panels.multiply(before, &region.taps, region.pixels(clips), part, outputs);
            }
        }
        part
    });
    Array::new(add_up(&parts.collect::<Vec<_>>()), dims)
}

/// Transposes each group's matrix at each position of a kernel.
fn swap_channels(kernel: &Array, groups: usize) -> Array {
    let [height, width, rows, columns] = kernel.dims();
    let (swapped, _) = in_parts(kernel.len(), rows * columns, 8, |position, swapped| {
        let matrix = &kernel[position * rows * columns..][..rows * columns];
        let sources = iproduct!(0..columns / groups, (0..columns).step_by(columns / groups));
        for (line, (column, first)) in swapped.chunks_exact_mut(rows).zip(sources) {
            line.iter_mut().zip(matrix.chunks_exact(columns)).for_each(|(value, row)| *value = row[first + column]);
        }
    });
    Array::new(swapped, [height, width, columns / groups, groups * rows])
}
