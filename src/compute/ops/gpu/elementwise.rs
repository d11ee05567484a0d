//! Operations on each value by itself.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::{
    Gpu, On,
    buffer::{Buffer, CUBE, vector_size},
};

/// What to make of the values `a`, `b` and `c` and the number `k`. In a gradient, `a` is that of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// `a + k * b`
    Sum,
    /// `k * a * b`
    Product,
    /// `a * b + c`
    MultiplyAdd,
    /// `a + k * (b - a)`
    Towards,
    /// `a + b`, times `k` where that is negative.
    Leaky,
    /// At `b + c`.
    LeakyGradient,
    Tanh,
    /// Where it gave `b`.
    TanhGradient,
    Gelu,
    /// At `b`.
    GeluGradient,
}

impl Term {
    /// The later `operands` repeat along the first.
    pub fn of<R: Gpu, const N: usize>(self, operands: [&Buffer<R>; N], k: f32) -> Buffer<R> {
        let [a, b, c] = std::array::from_fn(|at| operands[at.min(N - 1)]);
        let (y, vector) = (a.room(a.len()), vector_size(operands.map(Buffer::len)));
        combine::launch(
            a.client(),
            a.threads(a.len() / vector),
            CUBE,
            vector,
            a.arg(),
            b.arg(),
            c.arg(),
            y.arg(),
            k,
            self,
        );
        y
    }
}

impl<R: Gpu> On<R> {
    pub fn add<const D: usize>(a: &Tensor<D>, b: &Tensor<D>) -> Option<Tensor<D>> {
        let sum = Term::Sum.of([&Buffer::<R>::of(a)?, &Buffer::of(b)?], 1.0);
        sum.result_of(a.dims(), [a, b], |gradient, _| [Some(gradient.clone()), Some(gradient)])
    }

    pub fn towards<const D: usize>(old: &Tensor<D>, goal: &Tensor<D>, rate: f32) -> Option<Tensor<D>> {
        Some(Term::Towards.of([&Buffer::<R>::of(old)?, &Buffer::of(goal)?], rate).into_tensor(old.dims()))
    }

    pub fn tanh<const D: usize>(input: &Tensor<D>) -> Option<Tensor<D>> {
        let y = Term::Tanh.of([&Buffer::<R>::of(input)?], 0.0);
        y.clone().result_of(input.dims(), [input], move |dy, _| [Some(Term::TanhGradient.of([&dy, &y], 0.0))])
    }

    pub fn gelu<const D: usize>(input: &Tensor<D>) -> Option<Tensor<D>> {
        let x = Buffer::<R>::of(input)?;
        let y = Term::Gelu.of([&x], 0.0);
        y.result_of(input.dims(), [input], move |dy, _| [Some(Term::GeluGradient.of([&dy, &x], 0.0))])
    }
}

#[cube(launch)]
fn combine<N: Size>(
    a: &[Vector<f32, N>],
    b: &[Vector<f32, N>],
    c: &[Vector<f32, N>],
    y: &mut [Vector<f32, N>],
    k: f32,
    #[comptime] term: Term,
) {
    let at = ABSOLUTE_POS;
    if at < y.len() {
        y[at] = evaluate(a[at], b[at % b.len()], c[at % c.len()], Vector::new(k), term);
    }
}

#[cube]
fn evaluate<N: Size>(
    a: Vector<f32, N>,
    b: Vector<f32, N>,
    c: Vector<f32, N>,
    k: Vector<f32, N>,
    #[comptime] term: Term,
) -> Vector<f32, N> {
    match term {
        Term::Sum => a + k * b,
        Term::Product => k * a * b,
        Term::MultiplyAdd => a * b + c,
        Term::Towards => a + k * (b - a),
        Term::Leaky => (a + b) * slope(a + b, k),
        Term::LeakyGradient => a * slope(b + c, k),
        // Some drivers overflow on the way to 1. `clamp` would hide NaN.
        Term::Tanh => select_many(a.abs().greater_than(&Vector::new(20.0)), sign(a), a.tanh()),
        Term::TanhGradient => a - a * b * b,
        Term::Gelu => a * normal_share(a),
        Term::GeluGradient => a * (normal_share(b) + b * normal_density(b)),
    }
}

#[cube]
fn slope<N: Size>(x: Vector<f32, N>, negative: Vector<f32, N>) -> Vector<f32, N> {
    select_many(x.less_than(&Vector::new(0.0)), negative, Vector::new(1.0))
}

#[cube]
fn sign<N: Size>(x: Vector<f32, N>) -> Vector<f32, N> {
    slope(x, Vector::new(-1.0))
}

#[cube]
fn normal_share<N: Size>(x: Vector<f32, N>) -> Vector<f32, N> {
    ((x * Vector::new(FRAC_1_SQRT_2)).erf() + Vector::new(1.0)) * Vector::new(0.5)
}

#[cube]
fn normal_density<N: Size>(x: Vector<f32, N>) -> Vector<f32, N> {
    (x * x * Vector::new(-0.5)).exp() * Vector::new(comptime![0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2])
}
