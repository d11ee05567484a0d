//! Convolution and its transpose.

use burn::tensor::{
    Tensor, module,
    ops::{ConvTransposeOptions, PaddedConvOptions},
};

use super::Window;

/// Convolves `x` with a kernel of `[size, size, inputs / groups, outputs]`. The shapes give the number of groups.
pub fn conv(x: Tensor<4>, kernel: Tensor<4>, window: Window) -> Tensor<4> {
    fused!(conv(&x, &kernel, window)).unwrap_or_else(|| plain(x, kernel, window))
}

/// The transpose of [`conv`] on a map of `map` frames and bands. The kernel is `[size, size, outputs, inputs]`.
pub fn conv_transposed(x: Tensor<4>, kernel: Tensor<4>, window: Window, map: [usize; 2]) -> Tensor<4> {
    fused!(conv_transposed(&x, &kernel, window, map)).unwrap_or_else(|| plain_transposed(x, kernel, window, map))
}

fn plain(x: Tensor<4>, kernel: Tensor<4>, window: Window) -> Tensor<4> {
    let [_, frames, bands, inputs] = x.dims();
    let groups = inputs / kernel.dims()[2];
    let [(top, bottom), (left, right)] = window.margins([frames, bands]);
    let options = PaddedConvOptions::asymmetric(window.stride, [top, left], [bottom, right], [1, 1], groups);
    module::conv2d(x.permute([0, 3, 1, 2]), kernel.permute([3, 2, 0, 1]), None, options).permute([0, 2, 3, 1])
}

fn plain_transposed(x: Tensor<4>, kernel: Tensor<4>, window: Window, map: [usize; 2]) -> Tensor<4> {
    let [(top, _), (left, _)] = window.margins(map);
    let options = ConvTransposeOptions::new(window.stride, [0, 0], [0, 0], [1, 1], 1);
    let padded = module::conv_transpose2d(x.permute([0, 3, 1, 2]), kernel.permute([3, 2, 0, 1]), None, options);
    padded.permute([0, 2, 3, 1]).narrow(1, top, map[0]).narrow(2, left, map[1])
}

#[cfg(test)]
mod tests {
    use super::{
        super::{Padding, compare::assert_same},
        *,
    };

    /// Windows with the shape of their input and their output channels: around every tile and block size of the
    /// CPU's product, with maps smaller than the kernel, and with maps and channels enough for Winograd's way.
    fn cases() -> impl Iterator<Item = (Window, [usize; 4], usize)> {
        let windows = [
            Window { size: 1, stride: [1, 1], padding: Padding::Same },
            Window { size: 3, stride: [2, 1], padding: Padding::Same },
            Window { size: 4, stride: [1, 1], padding: Padding::Same },
            Window { size: 4, stride: [2, 2], padding: Padding::Same },
            Window { size: 3, stride: [1, 1], padding: Padding::Centred },
            Window { size: 3, stride: [2, 2], padding: Padding::Centred },
        ];
        let shapes = [([7, 5, 6, 1], 8), ([1, 1, 2, 3], 1), ([3, 18, 21, 5], 17), ([13, 3, 4, 37], 35)];
        let large = [([9, 8, 8, 16], 16), ([5, 33, 26, 19], 21), ([1, 4, 17, 300], 70)];
        itertools::iproduct!(windows, itertools::chain(shapes, large))
            .map(|(window, (input, outputs))| (window, input, outputs))
    }

    #[test]
    fn the_fused_convolution_equals_the_plain_one() {
        for (window, input, outputs) in cases() {
            assert_same(
                [input, [window.size, window.size, input[3], outputs]],
                |[x, kernel]| fused!(conv(&x, &kernel, window)),
                |[x, kernel]| plain(x, kernel, window),
            );
        }
    }

    #[test]
    fn the_fused_grouped_convolution_equals_the_plain_one() {
        for (window, [clips, frames, bands, inputs], outputs) in cases() {
            assert_same(
                [[clips, frames, bands, 3 * inputs], [window.size, window.size, inputs, 3 * outputs]],
                |[x, kernel]| fused!(conv(&x, &kernel, window)),
                |[x, kernel]| plain(x, kernel, window),
            );
        }
    }

    #[test]
    fn the_fused_transpose_equals_the_plain_one() {
        for (window, [clips, frames, bands, outputs], inputs) in cases() {
            let map = [frames, bands];
            let [frames, bands] = window.output(map);
            assert_same(
                [[clips, frames, bands, inputs], [window.size, window.size, outputs, inputs]],
                |[x, kernel]| fused!(conv_transposed(&x, &kernel, window, map)),
                |[x, kernel]| plain_transposed(x, kernel, window, map),
            );
        }
    }
}
