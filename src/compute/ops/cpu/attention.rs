//! Attention, a few queries at a time, so that their scores stay in the cache.
//!
//! The backward pass computes the scores again. Only the logarithm of each softmax's denominator is kept for it.

use std::f32::consts::LOG2_E;

use burn::tensor::Tensor;
use itertools::izip;
use rayon::prelude::*;

use super::{
    array::Array,
    in_parts,
    matrix::Matrix,
    product::{Panels, TILE_ROWS},
    reduce::{dot, largest, sum},
    spread,
    vector::{exp2, vectorised},
};

const QUERIES_PER_BLOCK: usize = 8 * TILE_ROWS;
/// The floats in the widest vector.
const LANES: usize = 16;

pub fn attention(input: &Tensor<3>, heads: usize, asking: usize) -> Option<Tensor<3>> {
    let qkv = Array::factor(input)?;
    let [clips, tokens, channels] = qkv.dims();
    assert!(channels.is_multiple_of(3 * heads));
    let width = channels / 3;
    // However few ask, every key and value is copied.
    let cost = 2 * (asking + TILE_ROWS) * tokens * width;

    let (y, logs) = by_head([clips, asking, width], heads, cost, |clip, head| {
        Head::new(&qkv, clip, [head, heads], asking).forward()
    });
    y.clone().result_of([input], move |dy, _| {
        let (gradient, _) = by_head(qkv.dims(), heads, cost, |clip, head| {
            let [y, dy] = [&y, &dy].map(|array| Matrix::new(array.clip(clip), width).part(head, heads));
            (Head::new(&qkv, clip, [head, heads], asking).backward(y, dy, &logs[clip][head]), ())
        });
        [Some(gradient)]
    })
}

/// Lays the `N` matrices that `work` makes of each clip and head side by side: the first of every head, then the
/// second. Also returns its other results. `cost` is a clip's.
fn by_head<const N: usize, T: Send>(
    dims @ [clips, tokens, channels]: [usize; 3],
    heads: usize,
    cost: usize,
    work: impl Fn(usize, usize) -> ([Vec<f32>; N], T) + Sync,
) -> (Array<3>, Vec<Vec<T>>) {
    let (depth, per_clip) = (channels / N / heads, tokens * channels);
    let (values, others) = in_parts(clips * per_clip, per_clip, cost.div_ceil(per_clip), |clip, values| {
        let (matrices, others): (Vec<_>, Vec<_>) =
            spread((0..heads).into_par_iter(), cost / heads).map(|head| work(clip, head)).unzip();
        for (token, row) in values.chunks_exact_mut(channels).enumerate() {
            for (index, piece) in row.chunks_exact_mut(depth).enumerate() {
                piece.copy_from_slice(&matrices[index % heads][index / heads][token * depth..][..depth]);
            }
        }
        others
    });
    (Array::new(values, dims), others)
}

/// One head on one clip.
struct Head<'a> {
    queries: Matrix<'a>,
    keys: Matrix<'a>,
    values: Matrix<'a>,
    /// The length of a row of scores: the tokens, padded to whole vectors.
    pitch: usize,
    /// What the softmax multiplies scores by.
    scale: f32,
}

impl<'a> Head<'a> {
    fn new(qkv: &'a Array<3>, clip: usize, [head, heads]: [usize; 2], asking: usize) -> Self {
        let all = Matrix::new(qkv.clip(clip), qkv.dims()[2]);
        let [queries, keys, values] = [0, 1, 2].map(|which| all.part(which, 3).part(head, heads));
        let (queries, [tokens, depth]) = (queries.rows(0..asking), keys.dims);
        Self { queries, keys, values, pitch: tokens.next_multiple_of(LANES), scale: (depth as f32).sqrt().recip() }
    }

    /// The output, and the base-2 logarithm of each query's denominator.
    fn forward(&self) -> ([Vec<f32>; 1], Vec<f32>) {
        let ([asking, depth], tokens, rate) = (self.queries.dims, self.keys.dims[0], self.scale * LOG2_E);
        let (keys_across, values) = (Panels::new(self.keys.transposed()), Panels::new(self.values));
        let (mut y, mut logs) = (vec![0.0; asking * depth], Vec::with_capacity(asking));
        for (first, y) in (0..).step_by(QUERIES_PER_BLOCK).zip(y.chunks_mut(QUERIES_PER_BLOCK * depth)) {
            let mut weights = self.scores(self.queries.rows(first..first + QUERIES_PER_BLOCK), &keys_across);
            let mut totals = [0.0; QUERIES_PER_BLOCK];
            vectorised(
                #[inline(always)]
                || {
                    for (row, total) in weights.chunks_exact_mut(self.pitch).zip(&mut totals) {
                        row[tokens..].fill(f32::NEG_INFINITY);
                        let peak = largest(row);
                        for score in &mut *row {
                            *score = exp2((*score - peak) * rate);
                        }
                        *total = sum(row);
                        logs.push(peak * rate + total.log2());
                    }
                },
            );
            values.multiply_matrix(self.unpadded(&weights), y, depth);
            for (y, total) in y.chunks_exact_mut(depth).zip(totals) {
                let share = total.recip();
                y.iter_mut().for_each(|y| *y *= share);
            }
        }
        ([y], logs)
    }

    /// The gradients of the queries, the keys and the values.
    fn backward(&self, y: Matrix, dy: Matrix, logs: &[f32]) -> [Vec<f32>; 3] {
        let ([tokens, depth], scale, rate) = (self.keys.dims, self.scale, self.scale * LOG2_E);
        let [keys, keys_across, values_across] =
            [self.keys, self.keys.transposed(), self.values.transposed()].map(Panels::new);
        let [mut dqueries, mut dkeys, mut dvalues] = std::array::from_fn(|_| vec![0.0; tokens * depth]);
        for first in (0..self.queries.dims[0]).step_by(QUERIES_PER_BLOCK) {
            let [queries, y, dy] = [self.queries, y, dy].map(|matrix| matrix.rows(first..first + QUERIES_PER_BLOCK));
            let (mut weights, mut slopes) = (self.scores(queries, &keys_across), self.scores(dy, &values_across));
            vectorised(
                #[inline(always)]
                || {
                    let rows = izip!(weights.chunks_exact_mut(self.pitch), slopes.chunks_exact_mut(self.pitch));
                    for (index, (weights, slopes)) in rows.enumerate() {
                        // The weighted mean of a row's slopes, without a pass over the row.
                        let (mean, log) = (dot(y.row(index), dy.row(index)), logs[first + index]);
                        for (weight, slope) in weights.iter_mut().zip(slopes) {
                            *weight = exp2(weight.mul_add(rate, -log));
                            *slope = *weight * (*slope - mean) * scale;
                        }
                    }
                },
            );
            keys.multiply_matrix(self.unpadded(&slopes), &mut dqueries[first * depth..], depth);
            Panels::new(queries).multiply_matrix(self.unpadded(&slopes).transposed(), &mut dkeys, depth);
            Panels::new(dy).multiply_matrix(self.unpadded(&weights).transposed(), &mut dvalues, depth);
        }
        [dqueries, dkeys, dvalues]
    }

    /// A product with a column for each token, in padded rows.
    fn scores(&self, left: Matrix, right: &Panels) -> Vec<f32> {
        let mut scores = vec![0.0; left.dims[0] * self.pitch];
        right.multiply_matrix(left, &mut scores, self.pitch);
        scores
    }

    fn unpadded<'b>(&self, scores: &'b [f32]) -> Matrix<'b> {
        Matrix::new(scores, self.pitch).columns(0..self.keys.dims[0])
    }
}
