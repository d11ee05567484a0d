//! The shortcut of a residual block that shrinks its map and adds channels.

use burn::tensor::{Tensor, module::avg_pool2d, ops::PadMode};

use super::Window;

/// Averages over `window`, not counting the padding, and appends channels of zeros up to `width`.
pub fn pool_and_widen(x: Tensor<4>, window: Window, width: usize) -> Tensor<4> {
    fused!(pool_and_widen(&x, window, width)).unwrap_or_else(|| plain(x, window, width))
}

fn plain(x: Tensor<4>, window: Window, width: usize) -> Tensor<4> {
    let [_, frames, bands, channels] = x.dims();
    let pool = |x: Tensor<4>| {
        let padded = x.permute([0, 3, 1, 2]).pad(window.margins([frames, bands]), PadMode::Constant(0.0));
        avg_pool2d(padded, [window.size; 2], window.stride, [0, 0], true, false).permute([0, 2, 3, 1])
    };
    let share_inside = pool(Tensor::ones([1, frames, bands, 1], &x.device()));
    (pool(x) / share_inside).pad([(0, width - channels)], PadMode::Constant(0.0))
}

#[cfg(test)]
mod tests {
    use super::{
        super::{Padding, compare::assert_same},
        *,
    };

    #[test]
    fn the_fused_form_equals_the_plain_one() {
        let window = Window { size: 3, stride: [2, 1], padding: Padding::Same };
        for (shape, width) in [([3, 7, 5, 3], 11), ([2, 8, 2, 8], 16), ([1, 1, 1, 1], 11)] {
            assert_same([shape], |[x]| fused!(pool_and_widen(&x, window, width)), |[x]| plain(x, window, width));
        }
    }
}
