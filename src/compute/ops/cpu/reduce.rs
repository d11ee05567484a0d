//! Rows reduced to one number, in explicit vectors: the compiler may not reorder floating-point arithmetic by itself.

use pulp::{Arch, Simd, WithSimd};

#[inline(always)]
pub fn sum(values: &[f32]) -> f32 {
    Arch::new().dispatch(Reduction::Sum(values))
}

/// Of two rows of the same length.
#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    Arch::new().dispatch(Reduction::Dot(a, b))
}

#[inline(always)]
pub fn largest(values: &[f32]) -> f32 {
    Arch::new().dispatch(Reduction::Largest(values))
}

enum Reduction<'a> {
    Sum(&'a [f32]),
    Dot(&'a [f32], &'a [f32]),
    Largest(&'a [f32]),
}

impl WithSimd for Reduction<'_> {
    type Output = f32;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f32 {
        let mut lanes = simd.splat_f32s(0.0);
        match self {
            Self::Sum(values) => {
                let (vectors, rest) = S::as_simd_f32s(values);
                for &vector in vectors {
                    lanes = simd.add_f32s(lanes, vector);
                }
                rest.iter().fold(simd.reduce_sum_f32s(lanes), |sum, value| sum + value)
            }
            Self::Dot(a, b) => {
                let ((a, a_rest), (b, b_rest)) = (S::as_simd_f32s(a), S::as_simd_f32s(b));
                for (&a, &b) in a.iter().zip(b) {
                    lanes = simd.mul_add_e_f32s(a, b, lanes);
                }
                a_rest.iter().zip(b_rest).fold(simd.reduce_sum_f32s(lanes), |sum, (a, b)| sum + a * b)
            }
            Self::Largest(values) => {
                let (vectors, rest) = S::as_simd_f32s(values);
                lanes = simd.splat_f32s(f32::NEG_INFINITY);
                for &vector in vectors {
                    lanes = simd.max_f32s(lanes, vector);
                }
                rest.iter().copied().fold(simd.reduce_max_f32s(lanes), f32::max)
            }
        }
    }
}
