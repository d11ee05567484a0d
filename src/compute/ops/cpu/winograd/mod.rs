//! 3x3 convolution by Winograd's minimal filtering, as in Lavin and Gray: a tile of 16 outputs takes 36 products in
//! place of 144. Inputs and kernel are transformed to 36 points, at each of which the convolution is a matrix product.

mod transform;

use std::array::from_fn;

use rayon::prelude::*;

use super::{
    array::Array,
    conv::MOST_GRADIENTS,
    in_parts,
    matrix::Matrix,
    product::{BLOCK_DEPTH, Panels, TILE_ROWS},
    regions::Sweep,
    spread,
    sums::add_up,
};
use transform::{KERNEL, SPAN, Square, TILE, transform};

const POINTS: usize = SPAN * SPAN;
/// With fewer channels in a group, the transforms cost what the products save. This also fills the widest vector.
const FEWEST_CHANNELS: usize = 16;
/// On a smaller map, a batch has too few tiles to repay transforming the kernel.
const FEWEST_PIXELS: usize = 64;
const TILES_PER_TASK: usize = 8 * TILE_ROWS;
/// Each task sums a kernel gradient of its own, which is only worth it over this many blocks of tiles.
const BLOCKS_PER_GRADIENT: usize = 4;
/// A cache line between tiles keeps them from all falling in a few of the cache's sets.
const GAP: usize = 16;
/// Roughly the operations that a transform spends on each value.
const COST: usize = 16;

/// The number of clips has no say, so that a clip gets the same answer in any batch.
pub fn suits(Sweep { window, map, .. }: Sweep, kernel: &Array, groups: usize) -> bool {
    let [.., inputs, outputs] = kernel.dims();
    (window.size, window.stride) == (KERNEL, [1, 1])
        && inputs.min(outputs / groups) >= FEWEST_CHANNELS
        && map[0].min(map[1]) >= TILE
        && map[0] * map[1] >= FEWEST_PIXELS
}

/// With the kernel `turned` by half a circle, as a transposed convolution needs it.
pub fn convolve(x: &Array, kernel: &Array, turned: bool, groups: usize) -> Array {
    let ([clips, frames, bands, inputs], [.., depth, outputs]) = (x.dims(), kernel.dims());
    let (before, after) = (Tiling::of(x.dims()), Tiling::of([clips, frames, bands, outputs]));
    let tap = |at| if turned { KERNEL * KERNEL - 1 - at } else { at };
    let taps = |input| square::<KERNEL>(|at| (tap(at) * depth + input) * outputs);
    let kernel = Points::new(kernel, depth, taps, outputs);
    let parts = spread((0..POINTS * groups).into_par_iter(), COST * depth * outputs / groups);
    let panels: Vec<_> = parts.map(|part| Panels::new(kernel.matrix().part(part, POINTS * groups))).collect();
    drop(kernel);

    let (per_task, per_clip) = ((TILES_PER_TASK / after.tiles()).max(1), frames * bands * outputs);
    let (y, _) = in_parts(clips * per_clip, per_task * per_clip, 2 * depth, |task, y| {
        let (x, tiles) = (&x[task * per_task * frames * bands * inputs..], y.len() / per_clip * after.tiles());
        // Few tiles stay in the nearest caches, but it takes many to repay fetching a wide kernel.
        let at_once = (depth / 4).next_multiple_of(2 * TILE_ROWS).min(tiles);
        let [mut left, mut sums] = [inputs, outputs].map(|channels| Points::zeros(at_once, channels));
        let ([rows, steps], pitch) = (left.matrix().part(0, panels.len()).tables(), Points::pitch(outputs));
        for first in (0..tiles).step_by(at_once) {
            for (tile, row) in (first..tiles).zip(left.values.chunks_exact_mut(Points::pitch(inputs))) {
                transform((x, &before.square::<SPAN>(tile)), (row, &points(inputs)), inputs);
            }
            for (part, panels) in panels.iter().enumerate() {
                let (left, sums) = (&left.values[part * depth..], &mut sums.values[part * outputs / groups..]);
                panels.multiply(left, &rows[..at_once.min(tiles - first)], &steps, sums, pitch);
            }
            for (tile, sums) in (first..tiles).zip(sums.values.chunks_exact_mut(pitch)) {
                transform((sums, &points(outputs)), (y, &after.square::<TILE>(tile)), outputs);
                sums.fill(0.0);
            }
        }
    });
    Array::new(y, [clips, frames, bands, outputs])
}

/// From the maps on both sides of a convolution, of which one holds values and the other a gradient.
pub fn kernel_gradient(before: &Array, after: &Array, groups: usize) -> Array {
    let (inputs, outputs) = (Tiling::of(before.dims()), Tiling::of(after.dims()));
    let (tiles, depth) = (before.dims()[0] * inputs.tiles(), inputs.channels / groups);
    let (weights, at_once) = (depth * outputs.channels, (2 * depth).min(BLOCK_DEPTH));
    let per_task = tiles.div_ceil((tiles / (BLOCKS_PER_GRADIENT * at_once)).next_power_of_two().min(MOST_GRADIENTS));

    let parts = (0..tiles).into_par_iter().step_by(per_task).map(|start| {
        let (end, mut sums) = (tiles.min(start + per_task), vec![0.0; POINTS * weights]);
        for first in (start..end).step_by(at_once) {
            let count = at_once.min(end - first);
            let before = Points::new(before, count, |tile| inputs.square::<SPAN>(first + tile), inputs.channels);
            let after = Points::new(after, count, |tile| outputs.square::<TILE>(first + tile), outputs.channels);
            spread(sums.par_chunks_mut(weights).enumerate(), count * weights).for_each(|(point, sums)| {
                for group in 0..groups {
                    let [x, dy] = [&before, &after].map(|side| side.matrix().part(point, POINTS).part(group, groups));
                    Panels::new(dy).multiply_matrix(x.transposed(), &mut sums[group * dy.dims[1]..], outputs.channels);
                }
            });
        }
        let mut part = vec![0.0; KERNEL * KERNEL * weights];
        transform((&sums, &points(weights)), (&mut part, &square::<KERNEL>(|tap| tap * weights)), weights);
        part
    });
    Array::new(add_up(&parts.collect::<Vec<_>>()), [KERNEL, KERNEL, depth, outputs.channels])
}

/// `start` numbers the pixels row by row.
fn square<const SIDE: usize>(start: impl Fn(usize) -> usize) -> Square<SIDE> {
    from_fn(|row| from_fn(|column| Some(start(row * SIDE + column))))
}

fn points(channels: usize) -> Square<SPAN> {
    square(|point| point * channels)
}

/// Maps cut into tiles, which are numbered row by row and clip after clip.
struct Tiling {
    map: [usize; 2],
    channels: usize,
}

impl Tiling {
    fn of([_, frames, bands, channels]: [usize; 4]) -> Self {
        Self { map: [frames, bands], channels }
    }

    /// In one clip.
    fn tiles(&self) -> usize {
        self.map.iter().map(|length| length.div_ceil(TILE)).product()
    }

    /// The pixels in and around a tile.
    fn square<const SIDE: usize>(&self, tile: usize) -> Square<SIDE> {
        let ([frames, bands], clip, tile) = (self.map, tile / self.tiles(), tile % self.tiles());
        let (per_row, mut square) = (bands.div_ceil(TILE), [[None; SIDE]; SIDE]);
        let along = |tile: usize, at: usize| (tile * TILE + at).wrapping_sub((SIDE - TILE) / 2);
        for (row, pixels) in square.iter_mut().enumerate() {
            for (column, pixel) in pixels.iter_mut().enumerate() {
                let (frame, band) = (along(tile / per_row, row), along(tile % per_row, column));
                *pixel =
                    (frame < frames && band < bands).then(|| ((clip * frames + frame) * bands + band) * self.channels);
            }
        }
        square
    }
}

/// A row for each of several squares, with all the channels of one point after another.
struct Points {
    values: Vec<f32>,
    channels: usize,
}

impl Points {
    fn new<const SIDE: usize>(
        source: &[f32],
        count: usize,
        squares: impl Fn(usize) -> Square<SIDE> + Sync,
        channels: usize,
    ) -> Self {
        let (pitch, points) = (Self::pitch(channels), points(channels));
        let fill = |index, row: &mut [f32]| transform((source, &squares(index)), (row, &points), channels);
        Self { values: in_parts(count * pitch, pitch, COST, fill).0, channels }
    }

    fn zeros(count: usize, channels: usize) -> Self {
        Self { values: vec![0.0; count * Self::pitch(channels)], channels }
    }

    fn pitch(channels: usize) -> usize {
        POINTS * channels + GAP
    }

    fn matrix(&self) -> Matrix<'_> {
        Matrix::new(&self.values, Self::pitch(self.channels)).columns(0..POINTS * self.channels)
    }
}
