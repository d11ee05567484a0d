//! A dense layer.

use burn::tensor::Tensor;

use super::{precision::product, rows::on_rows};

/// Multiplies the last axis by a `weight` of `[inputs, outputs]`, and adds `bias`.
pub fn linear<const D: usize>(x: Tensor<D>, weight: Tensor<2>, bias: Tensor<1>) -> Tensor<D> {
    let bias = bias.unsqueeze();
    on_rows(x, |x| fused!(linear(&x, &weight, &bias)).unwrap_or_else(|| plain(x, weight, bias)))
}

/// `left` of `[m, k]` times the transpose of `right` of `[n, k]`, without gradients.
pub fn matmul_transposed(left: Tensor<2>, right: Tensor<2>) -> Tensor<2> {
    let fused: Option<Tensor<2>> = on_gpu!(matmul_transposed(&left, &right));
    fused.unwrap_or_else(|| left.matmul(right.transpose()))
}

fn plain(x: Tensor<2>, weight: Tensor<2>, bias: Tensor<2>) -> Tensor<2> {
    product(x, weight) + bias
}

#[cfg(test)]
mod tests {
    use super::{
        super::compare::{assert_close_in_bf16, assert_same, devices},
        *,
    };

    #[test]
    fn the_fused_form_equals_the_plain_one() {
        for [rows, inputs, outputs] in
            [[1, 1, 1], [5, 1, 7], [7, 33, 48], [601, 20, 65], [100, 300, 150], [2001, 8, 36]]
        {
            assert_same(
                [[rows, inputs], [inputs, outputs], [1, outputs]],
                |[x, weight, bias]| fused!(linear(&x, &weight, &bias)),
                |[x, weight, bias]| plain(x, weight, bias),
            );
        }
    }

    #[test]
    fn bf16_is_close_to_f32() {
        for [rows, inputs, outputs] in [[1, 3, 3], [5, 6, 7], [3, 12, 20]] {
            assert_close_in_bf16([[rows, inputs], [inputs, outputs], [1, outputs]], |[x, weight, bias]| {
                linear(x, weight, bias.reshape([outputs]))
            });
        }
    }

    #[test]
    fn a_transposed_product_takes_the_dot_product_of_each_pair_of_rows() {
        for device in devices() {
            let left = Tensor::from_floats([[1.0, 2.0, 3.0], [0.0, -1.0, 1.0]], device);
            let right = Tensor::from_floats([[1.0, 0.0, 0.0], [1.0, 1.0, 1.0], [0.0, 4.0, 2.0]], device);
            let product = matmul_transposed(left, right).into_data().to_vec::<f32>().unwrap();
            assert_eq!(product, [1.0, 6.0, 14.0, 0.0, 0.0, -2.0]);
        }
    }
}
