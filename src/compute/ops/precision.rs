//! The precision of matrix products. Weights, norms, softmax and losses stay in `f32`.

use std::cell::Cell;

use burn::tensor::{FloatDType, Tensor};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    F32,
    /// For a GPU's tensor cores. On the CPU it gives up the fused operations, and is far slower.
    Bf16,
}

thread_local!(static CURRENT: Cell<Precision> = const { Cell::new(Precision::F32) });
thread_local!(static IS_FULL_PRECISION: Cell<bool> = const { Cell::new(false) });

/// Runs `work` with every matrix product of this thread in IEEE `f32`: without TF32, and ignoring
/// [`Precision::during`]. A GPU then differs from the CPU only by the order of its sums.
pub fn with_full_precision<T>(work: impl FnOnce() -> T) -> T {
    let previous = IS_FULL_PRECISION.replace(true);
    let result = work();
    IS_FULL_PRECISION.set(previous);
    result
}

pub(super) fn is_full_precision() -> bool {
    IS_FULL_PRECISION.get()
}

impl Precision {
    /// Runs a forward pass at this precision. Its backward pass follows suit.
    pub fn during<T>(self, forward: impl FnOnce() -> T) -> T {
        let before = CURRENT.replace(self);
        let result = forward();
        CURRENT.set(before);
        result
    }

    pub(super) fn current() -> Self {
        if is_full_precision() { Self::F32 } else { CURRENT.get() }
    }
}

pub fn product<const D: usize>(left: Tensor<D>, right: Tensor<D>) -> Tensor<D> {
    match Precision::current() {
        Precision::F32 => left.matmul(right),
        Precision::Bf16 => left.cast(FloatDType::BF16).matmul(right.cast(FloatDType::BF16)).cast(FloatDType::F32),
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;

    use super::{super::*, *};

    #[test]
    fn bf16_keeps_eight_bits_of_a_factor_and_gives_f32_gradients() {
        let (device, _lock) = (Device::flex().autodiff(), backward_lock());
        let [x, bias] = [1.0 + 1.0 / 128.0 + 1.0 / 1024.0, 1.0 / 4096.0];
        for (precision, kept) in [(Precision::Bf16, 1.0 + 1.0 / 128.0), (Precision::F32, x)] {
            let weight = Tensor::<2>::from_floats([[2.0]], &device).require_grad();
            let (x, biases) = (Tensor::<2>::from_floats([[x]], &device), Tensor::from_floats([bias], &device));
            let y = precision.during(|| linear(x, weight.clone(), biases));
            assert_eq!(y.to_data().to_vec::<f32>().unwrap(), [2.0 * kept + bias]);
            assert_eq!(weight.grad(&y.backward()).unwrap().into_data().to_vec::<f32>().unwrap(), [kept]);
        }
    }
}
