//! Losses. Each is a mean, so its size does not depend on the batch's.

use burn::tensor::{Tensor, activation::log_softmax};

/// Cross-entropy against a distribution over the classes for each clip.
pub fn cross_entropy(logits: Tensor<2>, targets: Tensor<2>) -> Tensor<1> {
    -(log_softmax(logits, 1) * targets).sum_dim(1).mean()
}

/// The Kullback-Leibler divergence of one set of logits from a `teacher`'s, which gets no gradient.
pub fn kl(logits: Tensor<2>, teacher: Tensor<2>) -> Tensor<1> {
    let teacher = log_softmax(teacher.detach(), 1);
    (teacher.clone().exp() * (teacher - log_softmax(logits, 1))).sum_dim(1).mean()
}

/// The mean absolute difference.
pub fn l1<const D: usize>(a: Tensor<D>, b: Tensor<D>) -> Tensor<1> {
    (a - b).abs().mean()
}

/// The mean squared distance of a discriminator's scores from `target`.
pub fn least_squares<const D: usize>(scores: Tensor<D>, target: f32) -> Tensor<1> {
    (scores - target).square().mean()
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;

    use super::*;

    #[test]
    fn the_divergence_is_weighted_by_the_teacher() {
        let logits = |rows: [[f32; 2]; 2]| Tensor::<2>::from_floats(rows, &Device::flex()).log();
        let divergence: f32 = kl(logits([[1.0, 1.0], [1.0, 3.0]]), logits([[9.0, 1.0], [2.0, 6.0]])).into_scalar();
        assert!((divergence - (0.9 * 1.8f32.ln() + 0.1 * 0.2f32.ln()) / 2.0).abs() < 1e-6);
    }
}
