//! Multi-head self-attention.

use burn::tensor::{Tensor, activation::softmax};

use super::precision::product;

/// From `[clips, tokens, 3 * width]` to `[clips, asking, width]`, for the first `asking` tokens. A token holds the
/// queries of all heads, then their keys, then their values.
pub fn attention(qkv: Tensor<3>, heads: usize, asking: usize) -> Tensor<3> {
    fused!(attention(&qkv, heads, asking)).unwrap_or_else(|| plain(qkv, heads, asking))
}

fn plain(qkv: Tensor<3>, heads: usize, asking: usize) -> Tensor<3> {
    let [clips, tokens, channels] = qkv.dims();
    let (width, depth) = (channels / 3, channels / 3 / heads);
    let [queries, keys, values] = [0, 1, 2]
        .map(|part| qkv.clone().narrow(2, part * width, width).reshape([clips, tokens, heads, depth]).swap_dims(1, 2));
    let scores = product(queries.narrow(2, 0, asking) / (depth as f32).sqrt(), keys.transpose());
    product(softmax(scores, 3), values).swap_dims(1, 2).reshape([clips, asking, width])
}

#[cfg(test)]
mod tests {
    use super::{
        super::compare::{assert_close_in_bf16, assert_same},
        *,
    };

    #[test]
    fn the_fused_form_equals_the_plain_one() {
        // The last gain makes scores whose plain exponential overflows.
        let cases =
            [(1, 1, 1, 1, 1.0), (2, 5, 3, 1, 2.0), (3, 49, 2, 32, 2.0), (2, 301, 3, 7, 3.0), (1, 16, 1, 4, 12.0)];
        for (clips, tokens, heads, depth, gain) in cases {
            for asking in [1, tokens] {
                assert_same(
                    [[clips, tokens, 3 * heads * depth]],
                    |[qkv]| fused!(attention(&(qkv.clone() * gain), heads, asking)),
                    |[qkv]| plain(qkv * gain, heads, asking),
                );
            }
        }
    }

    #[test]
    fn bf16_is_close_to_f32() {
        for (clips, tokens, heads, depth) in [(1, 3, 1, 3), (2, 5, 2, 6)] {
            assert_close_in_bf16([[clips, tokens, 3 * heads * depth]], |[qkv]| attention(qkv, heads, tokens));
        }
    }
}
