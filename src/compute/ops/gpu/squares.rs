//! Sums of squares over whole tensors.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::{
    Gpu, On,
    buffer::{Buffer, CUBE, THREADS, vector_size},
    elementwise::Term,
    sheet::column_sums,
    tree::{Merge, across},
};

/// Each tensor's share of the partial sums.
const CUBES: usize = 256;

impl<R: Gpu> On<R> {
    /// Off autodiff.
    pub fn sum_of_squares(tensors: &[Tensor<2>]) -> Option<Tensor<1>> {
        let buffers: Vec<_> = tensors.iter().map(Buffer::<R>::of).collect::<Option<_>>()?;
        Some(total(&buffers, 1.0)?.into_tensor([1]))
    }

    /// The result is `[1, 1]`.
    pub fn squared_error(input: &Tensor<2>, target: &Tensor<2>) -> Option<Tensor<2>> {
        let errors = Term::Sum.of([&Buffer::<R>::of(input)?, &Buffer::of(target)?], -1.0);
        let share = 1.0 / errors.len() as f32;
        total(std::slice::from_ref(&errors), share)?.result_of(
            [1, 1],
            [input, target],
            move |dy, [for_input, for_target]| {
                let times = |slope| Term::Product.of([&errors, &dy], slope);
                [for_input.then(|| times(2.0 * share)), for_target.then(|| times(-2.0 * share))]
            },
        )
    }
}

fn total<R: Gpu>(buffers: &[Buffer<R>], factor: f32) -> Option<Buffer<R>> {
    let parts = buffers.first()?.room(buffers.len() * CUBES);
    for (index, x) in buffers.iter().enumerate() {
        let cubes = CubeCount::new_1d(CUBES as u32);
        squares::launch(x.client(), cubes, CUBE, vector_size([x.len()]), x.arg(), parts.arg(), index * CUBES, factor);
    }
    let [total, _] = column_sums(&parts, &parts, 1);
    Some(total)
}

#[cube(launch)]
fn squares<N: Size>(x: &[Vector<f32, N>], parts: &mut [f32], first_part: usize, factor: f32) {
    let mut sum = Vector::new(0.0);
    for at in range_stepped(ABSOLUTE_POS, x.len(), (CUBES * THREADS).runtime()) {
        sum += x[at] * x[at];
    }
    let sum = across(sum, THREADS, 1_usize, Merge::Sum);
    if UNIT_POS == 0 {
        parts[first_part + CUBE_POS] = sum.vector_sum() * factor;
    }
}
