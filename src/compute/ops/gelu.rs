//! The Gaussian error linear unit.

use std::f32::consts::FRAC_1_SQRT_2;

use burn::tensor::Tensor;

/// The form with `erf`, and its exact gradient.
pub fn gelu<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    fused!(gelu(&x)).unwrap_or_else(|| plain(x))
}

/// burn's own `gelu` takes its gradient from the tanh approximation.
fn plain<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    ((x.clone() * FRAC_1_SQRT_2).erf() + 1.0) * x * 0.5
}

#[cfg(test)]
mod tests {
    use super::{super::compare::assert_same, *};

    #[test]
    fn the_fused_form_equals_the_plain_one() {
        for shape in [[1, 1], [3, 7], [301, 131]] {
            assert_same([shape], |[x]| fused!(gelu(&(x.clone() * 6.0))), |[x]| plain(x * 6.0));
        }
    }
}
