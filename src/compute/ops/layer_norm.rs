//! Layer normalisation.

use burn::tensor::Tensor;

use super::rows::on_rows;

/// Normalises the last axis, then applies the scale and the shift in `affine`.
pub fn layer_norm<const D: usize>(x: Tensor<D>, affine: Option<[Tensor<1>; 2]>, epsilon: f32) -> Tensor<D> {
    let affine = affine.map(|pair| pair.map(Tensor::unsqueeze));
    on_rows(x, |x| fused!(layer_norm(&x, affine.clone(), epsilon)).unwrap_or_else(|| plain(x, affine, epsilon)))
}

fn plain(x: Tensor<2>, affine: Option<[Tensor<2>; 2]>, epsilon: f32) -> Tensor<2> {
    let centred = x.clone() - x.mean_dim(1);
    let y = centred.clone() / (centred.square().mean_dim(1) + epsilon).sqrt();
    match affine {
        Some([scale, shift]) => y * scale + shift,
        None => y,
    }
}

#[cfg(test)]
mod tests {
    use super::{super::compare::assert_same, *};

    #[test]
    fn the_fused_form_equals_the_plain_one() {
        for shape @ [_, width] in [[1, 1], [3, 7], [70, 64], [601, 83]] {
            assert_same([shape], |[x]| fused!(layer_norm(&x, None, 1e-3)), |[x]| plain(x, None, 1e-3));
            assert_same(
                [shape, [1, width], [1, width]],
                |[x, scale, shift]| fused!(layer_norm(&x, Some([scale.clone(), shift.clone()]), 1e-3)),
                |[x, scale, shift]| plain(x, Some([scale, shift]), 1e-3),
            );
        }
    }
}
