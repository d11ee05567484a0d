//! A bias per channel and the activation that follows it.

use burn::tensor::{Tensor, activation::leaky_relu};

/// Adds `bias`, then scales what is negative by `slope`: 0 is ReLU, and 1 is no activation.
pub fn bias_leaky_relu(x: Tensor<4>, bias: Tensor<1>, slope: f32) -> Tensor<4> {
    let bias = bias.unsqueeze();
    fused!(bias_leaky_relu(&x, &bias, slope)).unwrap_or_else(|| plain(x, bias, slope))
}

fn plain(x: Tensor<4>, bias: Tensor<4>, slope: f32) -> Tensor<4> {
    leaky_relu(x + bias, slope.into())
}

#[cfg(test)]
mod tests {
    use super::{super::compare::assert_same, *};

    #[test]
    fn the_fused_form_equals_the_plain_one() {
        for (slope, channels) in [(0.0, 5), (0.2, 19), (1.0, 1), (0.2, 3), (0.2, 12), (0.2, 44)] {
            assert_same(
                [[3, 5, 7, channels], [1, 1, 1, channels]],
                |[x, bias]| fused!(bias_leaky_relu(&x, &bias, slope)),
                |[x, bias]| plain(x, bias, slope),
            );
        }
    }
}
