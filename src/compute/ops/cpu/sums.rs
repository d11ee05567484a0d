//! Sums of rows, in an order that depends on their shape alone.

use std::ops::Deref;

use rayon::prelude::*;

use super::{in_parts, spread, vector::vectorised};

const VALUES_PER_TASK: usize = 16_384;
/// Moving a value costs more than adding it.
const COST: usize = 4;

#[inline(always)]
pub fn add_scaled(sums: &mut [f32], values: &[f32], factor: f32) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// Adds up rows of `width` values on this thread.
pub fn sum_rows<'a>(rows: impl IntoIterator<Item = &'a [f32]>, width: usize) -> Vec<f32> {
    let mut sums = vec![0.0; width];
    vectorised(
        #[inline(always)]
        || {
            for row in rows {
                add_scaled(&mut sums, row, 1.0);
            }
        },
    );
    sums
}

/// Adds up many short rows.
pub fn column_sums(values: &[f32], width: usize) -> Vec<f32> {
    let blocks = spread(values.par_chunks(VALUES_PER_TASK.next_multiple_of(width)), COST * VALUES_PER_TASK);
    add_up(&blocks.map(|block| sum_rows(block.chunks_exact(width), width)).collect::<Vec<_>>())
}

/// Adds up a few long rows, of which there must be one.
pub fn add_up(rows: &[impl Deref<Target = [f32]> + Sync]) -> Vec<f32> {
    let add = |task: usize, sums: &mut [f32]| {
        rows.iter().for_each(|row| add_scaled(sums, &row[task * VALUES_PER_TASK..], 1.0));
    };
    in_parts(rows[0].len(), VALUES_PER_TASK, COST * rows.len(), add).0
}
