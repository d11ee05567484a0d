//! Operations on each value by itself.

use std::f32::consts::LOG2_E;

use burn::tensor::Tensor;
use itertools::izip;
use rayon::prelude::*;

use super::{
    super::Adam,
    array::Array,
    in_parts,
    reduce::{dot, sum},
    spread,
    vector::{exp2, vectorised},
};

const VALUES_PER_TASK: usize = 8192;
/// Roughly the operations spent on each value.
const COST: usize = 10;

/// `term` of each three values. An operation on fewer passes one array twice.
pub fn combine<const D: usize>(
    [a, b, c]: [&Array<D>; 3],
    term: impl Fn(f32, f32, f32) -> f32 + Copy + Sync,
) -> Array<D> {
    let (values, _) = in_parts(a.len(), VALUES_PER_TASK, COST, |task, y| {
        let ([a, b, c], term) = ([a, b, c].map(|array| &array[task * VALUES_PER_TASK..]), term);
        vectorised(
            #[inline(always)]
            || {
                for (y, &a, &b, &c) in izip!(y, a, b, c) {
                    *y = term(a, b, c);
                }
            },
        );
    });
    Array::new(values, a.dims())
}

pub fn tanh<const D: usize>(input: &Tensor<D>) -> Option<Tensor<D>> {
    let y = combine([&Array::of(input)?; 3], |x, _, _| {
        let fade = exp2(-2.0 * LOG2_E * x.abs());
        ((1.0 - fade) / (1.0 + fade)).copysign(x)
    });
    y.clone().result_of([input], move |dy, _| [Some(combine([&dy, &y, &y], |dy, y, _| dy * (1.0 - y * y)))])
}

pub fn add<const D: usize>(a: &Tensor<D>, b: &Tensor<D>) -> Option<Tensor<D>> {
    let (x, y) = (Array::of(a)?, Array::of(b)?);
    combine([&x, &y, &y], |x, y, _| x + y).result_of([a, b], |gradient, _| [Some(gradient.clone()), Some(gradient)])
}

pub fn affine<const D: usize>(input: &Tensor<D>, factor: f32, offset: f32) -> Option<Tensor<D>> {
    let y = combine([&Array::of(input)?; 3], move |x, _, _| factor * x + offset);
    y.result_of([input], move |dy, _| [Some(combine([&dy; 3], move |dy, _, _| factor * dy))])
}

/// The result is `[1, 1]`.
pub fn squared_error(input: &Tensor<2>, target: &Tensor<2>) -> Option<Tensor<2>> {
    let (x, y) = (Array::of(input)?, Array::of(target)?);
    let (errors, count) = (combine([&x, &y, &y], |x, y, _| x - y), x.len() as f32);
    let parts: Vec<_> =
        spread(errors.par_chunks(VALUES_PER_TASK), VALUES_PER_TASK).map(|part| dot(part, part)).collect();
    Array::new(vec![sum(&parts) / count], [1, 1]).result_of([input, target], move |dy, [for_input, for_target]| {
        let times = |slope: f32| combine([&errors; 3], move |error, _, _| slope * error);
        [for_input.then(|| times(2.0 * dy[0] / count)), for_target.then(|| times(-2.0 * dy[0] / count))]
    })
}

/// `factors` has one for each clip, for each of its rows, or for each of its columns.
pub fn scale(input: &Tensor<3>, factors: &Tensor<3>) -> Option<Tensor<3>> {
    let factors = Array::of(factors)?;
    let apply = move |x: &Array<3>| {
        let [_, rows, columns] = factors.dims();
        Array::by_clip(x.dims(), |clip, y| {
            let factors = factors.clip(clip).chunks_exact(columns).cycle();
            let width = if rows * columns == 1 { y.len() } else { x.dims()[2] };
            for (y, x, factors) in izip!(y.chunks_exact_mut(width), x.clip(clip).chunks_exact(width), factors) {
                match *factors {
                    [factor] => y.iter_mut().zip(x).for_each(|(y, x)| *y = x * factor),
                    _ => izip!(y, x, factors).for_each(|(y, x, factor)| *y = x * factor),
                }
            }
        })
    };
    apply(&Array::of(input)?).result_of([input], move |dy, _| [Some(apply(&dy))])
}

/// Takes and gives tensors off autodiff: the value and the two moments.
pub fn adam<const D: usize>(step: Adam, state: &[Tensor<D>; 3], gradient: &Tensor<D>) -> Option<[Tensor<D>; 3]> {
    let Adam { betas: [beta1, beta2], kept, rate, epsilon } = step;
    let ([value, mean, square], gradient) = (state.each_ref().map(Array::of), &Array::of(gradient)?);
    let mean = combine([&mean?, gradient, gradient], move |mean, g, _| beta1 * mean + (1.0 - beta1) * g);
    let square = combine([&square?, gradient, gradient], move |square, g, _| beta2 * square + (1.0 - beta2) * g * g);
    let value = combine([&value?, &mean, &square], move |value, mean, square| {
        kept * value - rate * mean / (square.sqrt() + epsilon)
    });
    Some([value, mean, square].map(Array::into_tensor))
}
