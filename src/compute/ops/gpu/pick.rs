//! Gathering rows, and adding their gradients back in order.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::{
    Gpu, On,
    buffer::{Buffer, CUBE, vector_size},
};

impl<R: Gpu> On<R> {
    pub fn pick_rows(input: &Tensor<2>, rows: &[usize]) -> Option<Tensor<2>> {
        let [count, width] = input.dims();
        let x = Buffer::<R>::of(input).filter(|x| x.could_hold(rows.len() * width))?;
        let (rows, vector): (Vec<_>, _) = (rows.iter().map(|&row| row as u32).collect(), vector_size([width]));
        let (y, columns) = (x.room(rows.len() * width), width / vector);
        pick::launch(
            x.client(),
            x.threads(y.len() / vector),
            CUBE,
            vector,
            x.arg(),
            x.upload(&rows).arg(),
            y.arg(),
            columns,
        );
        y.result_of([rows.len(), width], [input], move |dy, _| {
            let (dx, chains) = (dy.room(count * width), dy.upload(&chains(&rows, count)));
            unpick::launch(
                dy.client(),
                dy.threads(dx.len() / vector),
                CUBE,
                vector,
                dy.arg(),
                chains.arg(),
                dx.arg(),
                columns,
            );
            [Some(dx)]
        })
    }
}

/// Links each of `count` rows, and then each pick, to the next pick of the same row. 0 ends a chain.
fn chains(rows: &[u32], count: usize) -> Vec<u32> {
    let mut next = vec![0; count + rows.len()];
    for (pick, &row) in rows.iter().enumerate().rev() {
        next[count + pick] = std::mem::replace(&mut next[row as usize], (count + pick) as u32);
    }
    next
}

#[cube(launch)]
fn pick<N: Size>(x: &[Vector<f32, N>], rows: &[u32], y: &mut [Vector<f32, N>], columns: usize) {
    if ABSOLUTE_POS < y.len() {
        y[ABSOLUTE_POS] = x[rows[ABSOLUTE_POS / columns] as usize * columns + ABSOLUTE_POS % columns];
    }
}

#[cube(launch)]
fn unpick<N: Size>(dy: &[Vector<f32, N>], chains: &[u32], dx: &mut [Vector<f32, N>], columns: usize) {
    if ABSOLUTE_POS < dx.len() {
        let mut sum = Vector::new(0.0);
        let mut link = chains[ABSOLUTE_POS / columns] as usize;
        while link != 0 {
            sum += dy[(link - dx.len() / columns) * columns + ABSOLUTE_POS % columns];
            link = chains[link] as usize;
        }
        dx[ABSOLUTE_POS] = sum;
    }
}
