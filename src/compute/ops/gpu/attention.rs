//! Self-attention, as products of a matrix for each head of each clip.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::{
    super::Precision,
    Gpu, On,
    buffer::{Buffer, CUBE, vector_size},
    rows::{Row, TEAM, merged},
    tree::Merge,
};

/// Keys are padded to a multiple of this, or tensor cores could not read the rows of scores.
const ALIGNMENT: usize = 8;

impl<R: Gpu> On<R> {
    pub fn attention(input: &Tensor<3>, heads: usize, asking: usize) -> Option<Tensor<3>> {
        let ([clips, tokens, channels], precision) = (input.dims(), Precision::current());
        let (count, depth, padded) = (clips * heads, channels / 3 / heads, tokens.next_multiple_of(ALIGNMENT));
        let qkv = Buffer::<R>::of(input).filter(|qkv| qkv.could_hold(count * padded * asking.max(depth)))?;
        let (length, factor) = (qkv.len(), (depth as f32).sqrt().recip());
        let matrices = move |buffer: &Buffer<R>, columns| buffer.stacked(count, columns).at(precision);
        let part = move |part, rows| Heads { clips, tokens, parts: 3, heads, depth, part, rows };
        let (parts, answers) = (
            [part(0, asking), part(1, padded), part(2, padded)],
            Heads { tokens: asking, parts: 1, ..part(0, asking) },
        );

        let [queries, keys, values] = parts.map(|part| matrices(&part.split(&qkv), depth));
        let (weights, threads) = (queries.times(&keys.transposed()), qkv.threads(count * asking * TEAM));
        softmax::launch(qkv.client(), threads.clone(), CUBE, weights.arg(), padded, tokens, factor);
        let (y, shares) = (qkv.room(count * asking * depth), matrices(&weights, padded));
        answers.join(&shares.times(&values), &y);

        y.result_of([clips, asking, heads * depth], [input], move |dy, _| {
            let (dqkv, dy) = (dy.room(length), matrices(&answers.split(&dy), depth));
            let dscores = dy.times(&values.transposed());
            unsoftmax::launch(dqkv.client(), threads, CUBE, weights.arg(), dscores.arg(), padded, factor);
            let dscores = matrices(&dscores, padded);
            parts[0].join(&dscores.times(&keys), &dqkv);
            parts[1].join(&dscores.transposed().times(&queries), &dqkv);
            parts[2].join(&shares.transposed().times(&dy), &dqkv);
            [Some(dqkv)]
        })
    }
}

/// One part of `[clips, tokens, parts, heads, depth]`, and the same as `[clips, heads, rows, depth]`. What either has
/// and the other lacks is zero.
#[derive(CubeLaunch, CubeType, Clone, Copy)]
struct Heads {
    clips: usize,
    tokens: usize,
    parts: usize,
    heads: usize,
    depth: usize,
    part: usize,
    rows: usize,
}

impl Heads {
    fn split<R: Gpu>(self, tokens: &Buffer<R>) -> Buffer<R> {
        let heads = tokens.room(self.clips * self.heads * self.rows * self.depth);
        self.copy(tokens, &heads, true);
        heads
    }

    fn join<R: Gpu>(self, heads: &Buffer<R>, tokens: &Buffer<R>) {
        self.copy(heads, tokens, false);
    }

    fn copy<R: Gpu>(self, from: &Buffer<R>, to: &Buffer<R>, splits: bool) {
        let (Self { clips, tokens, parts, heads, depth, part, rows }, vector) = (self, vector_size([self.depth]));
        let threads = from.threads(clips * heads * depth / vector * if splits { rows } else { tokens });
        let layout = HeadsLaunch::new(clips, tokens, parts, heads, depth / vector, part, rows);
        regroup::launch(from.client(), threads, CUBE, vector, from.arg(), to.arg(), layout, splits);
    }
}

#[cube(launch)]
fn regroup<N: Size>(from: &[Vector<f32, N>], to: &mut [Vector<f32, N>], layout: &Heads, #[comptime] splits: bool) {
    let written = if splits { layout.rows } else { layout.tokens };
    let width = layout.heads * layout.depth;
    let clip = ABSOLUTE_POS / width / written;
    let token = ABSOLUTE_POS / width % written;
    let channel = ABSOLUTE_POS % width;
    let by_token = ((clip * layout.tokens + token) * layout.parts + layout.part) * width + channel;
    let by_head =
        ((clip * layout.heads + channel / layout.depth) * layout.rows + token) * layout.depth + channel % layout.depth;
    if clip < layout.clips {
        let mut value = Vector::new(0.0);
        if token < min(layout.rows, layout.tokens) {
            value = from[if splits { by_token } else { by_head }];
        }
        to[if splits { by_head } else { by_token }] = value;
    }
}

/// In place, of `factor` times the first `used` scores of each row. Those of the padding are zero, and stay so.
#[cube(launch)]
fn softmax(scores: &mut [f32], width: usize, used: usize, factor: f32) {
    let row = Row::among(scores.len(), width, used);
    let mut largest = f32::min_value();
    for at in range_stepped(row.first, row.end, row.step) {
        largest = max(largest, scores[at]);
    }
    let largest = merged(largest, Merge::Largest);
    let mut sum = 0.0;
    for at in range_stepped(row.first, row.end, row.step) {
        sum += ((scores[at] - largest) * factor).exp();
    }
    let share = 1.0 / merged(sum, Merge::Sum);
    for at in range_stepped(row.first, row.end, row.step) {
        scores[at] = ((scores[at] - largest) * factor).exp() * share;
    }
}

/// Turns the gradient of the `weights` into that of the scores, in place.
#[cube(launch)]
fn unsoftmax(weights: &[f32], gradient: &mut [f32], width: usize, factor: f32) {
    let row = Row::among(weights.len(), width, width);
    let mut sum = 0.0;
    for at in range_stepped(row.first, row.end, row.step) {
        sum += weights[at] * gradient[at];
    }
    let mean = merged(sum, Merge::Sum);
    for at in range_stepped(row.first, row.end, row.step) {
        gradient[at] = factor * weights[at] * (gradient[at] - mean);
    }
}
