//! Gathering rows, and adding their gradients back in order.

use burn::tensor::Tensor;

use super::{add_scaled, array::Array, in_parts};

const VALUES_PER_TASK: usize = 8192;

pub fn pick_rows(input: &Tensor<2>, rows: &[usize]) -> Option<Tensor<2>> {
    let x = Array::of(input)?;
    let (dims @ [count, width], rows) = (x.dims(), rows.to_vec());
    let matrix = x.matrix();
    let per_task = VALUES_PER_TASK.div_ceil(width);
    let (picked, _) = in_parts(rows.len() * width, per_task * width, 4, |task, picked| {
        let rows = picked.chunks_exact_mut(width).zip(&rows[task * per_task..]);
        rows.for_each(|(picked, &row)| picked.copy_from_slice(matrix.row(row)));
    });
    Array::new(picked, [rows.len(), width]).result_of([input], move |dy, _| {
        let mut dx = vec![0.0; count * width];
        for (row, dy) in rows.iter().zip(dy.chunks_exact(width)) {
            add_scaled(&mut dx[row * width..], dy, 1.0);
        }
        [Some(Array::new(dx, dims))]
    })
}
