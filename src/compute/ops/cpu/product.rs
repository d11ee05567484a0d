//! A matrix product whose left factor is never built, but read from a feature map through two tables of offsets.
//!
//! With pixels as rows and kernel taps as depth it is a convolution. With the tables swapped it is the kernel's
//! gradient.

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::{add_scaled, matrix::Matrix, spread};

/// Six rows of two vectors, with their operands, fill AVX2's sixteen registers. With thirty-two, four vectors fit.
pub const TILE_ROWS: usize = 6;
/// A block of a panel and a block of the source stay in the nearest caches.
pub const BLOCK_DEPTH: usize = 288;
pub const BLOCK_ROWS: usize = 16 * TILE_ROWS;

/// The columns over which it pays to rearrange the left factor.
const FEWEST_TO_GATHER: usize = 128;

/// One row, or one step of the depth.
#[derive(Clone, Copy, PartialEq)]
pub struct Index {
    /// Its share of the offset into the source.
    pub source: usize,
    /// A row's line in the output, or a step's line in the right factor.
    pub line: usize,
}

/// The right factor, cut into panels of columns that are a tile wide. The last is only padded to whole vectors.
pub struct Panels {
    panels: Vec<Vec<f32>>,
    lines: usize,
    columns: usize,
}

impl Panels {
    pub fn new(matrix: Matrix) -> Self {
        let ([lines, columns], (lanes, width)) = (matrix.dims, Arch::new().dispatch(Widths));
        let panels = spread((0..columns).into_par_iter().step_by(width), lines * width).map(|first| {
            let piece = matrix.columns(first..first + width);
            piece.padded(piece.dims[1].next_multiple_of(lanes))
        });
        Self { panels: panels.collect(), lines, columns }
    }

    /// For each row and each step: `output[row.line] += source[row.source + step.source] * self[step.line]`.
    /// The lines of `output` are `pitch` apart.
    pub fn multiply(&self, source: &[f32], rows: &[Index], depth: &[Index], output: &mut [f32], pitch: usize) {
        let furthest = |table: &[Index]| table.iter().map(|index| index.source).max();
        if let (Some(row), Some(step)) = (furthest(rows), furthest(depth)) {
            assert!(row.saturating_add(step) < source.len() && depth.iter().all(|step| step.line < self.lines));
            Arch::new().dispatch(Product { right: self, source, rows, depth, output, pitch });
        }
    }

    /// `output += left * self`.
    pub fn multiply_matrix(&self, left: Matrix, output: &mut [f32], pitch: usize) {
        assert_eq!(left.dims[1], self.lines);
        let [mut rows, mut depth] = left.tables();
        if left.strides[1] == 1 || self.columns < FEWEST_TO_GATHER {
            return self.multiply(left.values, &rows, &depth, output, pitch);
        }
        // Each step of a transposed matrix would be in another cache line.
        for Index { source, line } in &mut rows {
            *source = *line / TILE_ROWS * TILE_ROWS * self.lines + *line % TILE_ROWS;
        }
        depth.iter_mut().for_each(|step| step.source = step.line * TILE_ROWS);
        self.multiply(left.transposed().strips::<TILE_ROWS>().as_flattened(), &rows, &depth, output, pitch);
    }
}

/// Finds the floats in a vector and in a row of a tile.
struct Widths;

impl WithSimd for Widths {
    type Output = (usize, usize);

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> (usize, usize) {
        (S::F32_LANES, S::F32_LANES * if S::REGISTER_COUNT < 32 { 2 } else { 4 })
    }
}

/// A product whose tables [`Panels::multiply`] has found to be in bounds.
struct Product<'a> {
    right: &'a Panels,
    source: &'a [f32],
    rows: &'a [Index],
    depth: &'a [Index],
    output: &'a mut [f32],
    pitch: usize,
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (lanes, width) = Widths.with_simd(simd);
        for rows in self.rows.chunks(BLOCK_ROWS) {
            for depth in self.depth.chunks(BLOCK_DEPTH) {
                for (panel, first) in self.right.panels.iter().zip((0..).step_by(width)) {
                    match width.min(self.right.columns - first).div_ceil(lanes) {
                        1 => self.block::<S, 1>(simd, rows, depth, panel, first),
                        2 => self.block::<S, 2>(simd, rows, depth, panel, first),
                        3 => self.block::<S, 3>(simd, rows, depth, panel, first),
                        _ => self.block::<S, 4>(simd, rows, depth, panel, first),
                    }
                }
            }
        }
    }
}

impl Product<'_> {
    /// Multiplies parts of the tables by the panel that starts at column `first`.
    #[inline(always)]
    fn block<S: Simd, const VECTORS: usize>(
        &mut self,
        simd: S,
        rows: &[Index],
        depth: &[Index],
        panel: &[f32],
        first: usize,
    ) {
        let panel = &S::as_simd_f32s(panel).0.as_chunks::<VECTORS>().0[..self.right.lines];
        let width = (VECTORS * S::F32_LANES).min(self.right.columns - first);
        for rows in rows.chunks(TILE_ROWS) {
            // SAFETY: these are parts of the tables that `multiply` checked, and `panel` has every line.
            let sums = unsafe { tile(simd, self.source, rows, depth, panel) };
            for (row, sums) in rows.iter().zip(sums) {
                add(simd, &mut self.output[row.line * self.pitch + first..][..width], sums);
            }
        }
    }
}

/// Multiplies up to [`TILE_ROWS`] rows by one panel, in registers.
///
/// # Safety
/// Each `row.source + step.source` must lie in `source`, and each `step.line` in `panel`.
#[inline(always)]
unsafe fn tile<S: Simd, const VECTORS: usize>(
    simd: S,
    source: &[f32],
    rows: &[Index],
    depth: &[Index],
    panel: &[[S::f32s; VECTORS]],
) -> [[S::f32s; VECTORS]; TILE_ROWS] {
    // A short tile repeats its last row.
    let starts: [_; TILE_ROWS] = std::array::from_fn(|row| &source[rows[row.min(rows.len() - 1)].source..]);
    let mut sums = [[simd.splat_f32s(0.0); VECTORS]; TILE_ROWS];
    for step in depth {
        // SAFETY: the caller's promise.
        let line = unsafe { panel.get_unchecked(step.line) };
        for row in 0..TILE_ROWS {
            // SAFETY: the caller's promise.
            let factor = simd.splat_f32s(unsafe { *starts[row].get_unchecked(step.source) });
            for vector in 0..VECTORS {
                sums[row][vector] = simd.mul_add_e_f32s(factor, line[vector], sums[row][vector]);
            }
        }
    }
    sums
}

/// Adds as many of `sums` as `output` has room for.
#[inline(always)]
fn add<S: Simd, const VECTORS: usize>(simd: S, output: &mut [f32], sums: [S::f32s; VECTORS]) {
    if output.len() == VECTORS * S::F32_LANES {
        for (output, sum) in S::as_mut_simd_f32s(output).0.iter_mut().zip(sums) {
            *output = simd.add_f32s(*output, sum);
        }
    } else {
        add_scaled(output, bytemuck::cast_slice(&sums), 1.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn multiply(step: Index) -> [f32; 2] {
        let mut output = [1.0; 2];
        let row = Index { source: 1, line: 0 };
        Panels::new(Matrix::new(&[2.0, 3.0], 2)).multiply(&[0.0, 0.0, 5.0], &[row], &[step], &mut output, 2);
        output
    }

    #[test]
    fn the_last_value_can_be_read() {
        assert_eq!(multiply(Index { source: 1, line: 0 }), [11.0, 16.0]);
    }

    #[test]
    fn tables_that_reach_further_are_refused() {
        for step in [Index { source: 2, line: 0 }, Index { source: 1, line: 1 }] {
            assert!(std::panic::catch_unwind(|| multiply(step)).is_err());
        }
    }
}
