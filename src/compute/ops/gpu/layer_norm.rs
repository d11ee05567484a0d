//! Layer normalisation.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::{
    Gpu, On,
    buffer::{Buffer, CUBE},
    rows::{Row, TEAM, merged},
    tree::Merge,
};

impl<R: Gpu> On<R> {
    /// The scale and the shift are single rows.
    pub fn layer_norm(input: &Tensor<2>, affine: Option<[Tensor<2>; 2]>, epsilon: f32) -> Option<Tensor<2>> {
        let (x, dims @ [rows, width]) = (Buffer::<R>::of(input)?, input.dims());
        let (z, factors, threads) = (x.room(x.len()), x.room(rows), x.threads(rows * TEAM));
        standardise::launch(x.client(), threads.clone(), CUBE, x.arg(), z.arg(), factors.arg(), width, epsilon);
        let z = z.clone().result_of(dims, [input], move |g, _| {
            let dx = z.room(z.len());
            unstandardise::launch(z.client(), threads, CUBE, z.arg(), factors.arg(), g.arg(), dx.arg(), width);
            [Some(dx)]
        })?;
        match affine {
            Some([scale, shift]) => Self::scale_and_shift(&z, &scale, &shift),
            None => Some(z),
        }
    }
}

#[cube(launch)]
fn standardise(x: &[f32], z: &mut [f32], factors: &mut [f32], width: usize, epsilon: f32) {
    let row = Row::among(x.len(), width, width);
    let mut sum = 0.0;
    for at in range_stepped(row.first, row.end, row.step) {
        sum += x[at];
    }
    let mean = merged(sum, Merge::Sum) / width as f32;
    let mut squares = 0.0;
    for at in range_stepped(row.first, row.end, row.step) {
        squares += (x[at] - mean) * (x[at] - mean);
    }
    let factor = (merged(squares, Merge::Sum) / width as f32 + epsilon).inverse_sqrt();
    for at in range_stepped(row.first, row.end, row.step) {
        z[at] = (x[at] - mean) * factor;
    }
    if row.first < row.end && row.first == row.index * width {
        factors[row.index] = factor;
    }
}

/// With g the gradient of z: `factor * (g - mean(g) - z * mean(g * z))`.
#[cube(launch)]
fn unstandardise(z: &[f32], factors: &[f32], g: &[f32], dx: &mut [f32], width: usize) {
    let row = Row::among(z.len(), width, width);
    let mut sum = 0.0;
    let mut products = 0.0;
    for at in range_stepped(row.first, row.end, row.step) {
        sum += g[at];
        products += g[at] * z[at];
    }
    let mean_g = merged(sum, Merge::Sum) / width as f32;
    let mean_gz = merged(products, Merge::Sum) / width as f32;
    for at in range_stepped(row.first, row.end, row.step) {
        dx[at] = factors[row.index] * (g[at] - mean_g - z[at] * mean_gz);
    }
}
