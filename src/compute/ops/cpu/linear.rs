//! A dense layer and its gradients.

use burn::tensor::Tensor;
use rayon::prelude::*;

use super::{
    array::Array,
    in_parts,
    matrix::Matrix,
    product::{BLOCK_DEPTH, BLOCK_ROWS, Panels, TILE_ROWS},
    spread,
    sums::{add_up, column_sums},
};

/// The bias is a single row.
pub fn linear(input: &Tensor<2>, weight: &Tensor<2>, bias: &Tensor<2>) -> Option<Tensor<2>> {
    let (x, w, b) = (Array::factor(input)?, Array::of(weight)?, Array::of(bias)?);
    let y = product(x.matrix(), w.matrix(), Some(&b));
    y.result_of([input, weight, bias], move |dy, [for_x, for_weight, for_bias]| {
        let [_, outputs] = dy.dims();
        [
            for_x.then(|| product(dy.matrix(), w.matrix().transposed(), None)),
            for_weight.then(|| weight_gradient(&x, &dy)),
            for_bias.then(|| Array::new(column_sums(&dy, outputs), [1, outputs])),
        ]
    })
}

fn product(left: Matrix, right: Matrix, bias: Option<&[f32]>) -> Array<2> {
    let ([rows, _], [depth, columns], panels) = (left.dims, right.dims, Panels::new(right));
    // As many blocks for each thread. A row's sums are the same in any block.
    let blocks = rows.div_ceil(BLOCK_ROWS).next_multiple_of(rayon::current_num_threads());
    let height = rows.div_ceil(blocks).next_multiple_of(TILE_ROWS);
    let (sums, _) = in_parts(rows * columns, height * columns, depth, |block, sums| {
        if let Some(bias) = bias {
            sums.chunks_exact_mut(columns).for_each(|row| row.copy_from_slice(bias));
        }
        panels.multiply_matrix(left.rows(block * height..(block + 1) * height), sums, columns);
    });
    Array::new(sums, [rows, columns])
}

/// A narrow layer has too few blocks of inputs to share out, so parts of the batch also get a sum each.
fn weight_gradient(x: &Array<2>, dy: &Array<2>) -> Array<2> {
    let ([rows, inputs], [_, outputs]) = (x.dims(), dy.dims());
    let (weights, per_part) = (inputs * outputs, BLOCK_DEPTH * inputs.div_ceil(BLOCK_ROWS));
    let parts = spread((0..rows).into_par_iter().step_by(per_part), per_part * weights).map(|first| {
        let [x, dy] = [x, dy].map(|array| array.matrix().rows(first..first + per_part));
        product(x.transposed(), dy, None)
    });
    match parts.collect::<Vec<_>>().as_slice() {
        [whole] => whole.clone(),
        parts => Array::new(add_up(parts), [inputs, outputs]),
    }
}
