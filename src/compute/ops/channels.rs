//! Making a few channels from a spectrogram, and scaling them.

use burn::tensor::Tensor;

/// A channel for each filter, which slides along the frames of `[clips, frames, bands]` without padding.
pub fn filter_frames<const TAPS: usize, const N: usize>(x: Tensor<3>, filters: [[f32; TAPS]; N]) -> Tensor<4> {
    let x = x.unsqueeze_dim(3);
    fused!(filter_frames(&x, filters)).unwrap_or_else(|| plain_filter(x, filters))
}

/// With a scale and a shift for each channel.
pub fn scale_and_shift(x: Tensor<4>, scale: Tensor<1>, shift: Tensor<1>) -> Tensor<4> {
    let [scale, shift] = [scale, shift].map(Tensor::unsqueeze);
    fused!(scale_and_shift(&x, &scale, &shift)).unwrap_or_else(|| x * scale + shift)
}

fn plain_filter<const TAPS: usize, const N: usize>(x: Tensor<4>, filters: [[f32; TAPS]; N]) -> Tensor<4> {
    let (kept, taps) = (x.dims()[1] + 1 - TAPS, Tensor::<2>::from_floats(filters, &x.device()).transpose());
    let term = |tap| x.clone().narrow(1, tap, kept) * taps.clone().narrow(0, tap, 1).unsqueeze();
    (1..TAPS).fold(term(0), |sum, tap| sum + term(tap))
}

#[cfg(test)]
mod tests {
    use super::{super::compare::assert_same, *};

    #[test]
    fn the_fused_forms_equal_the_plain_ones() {
        let filters = [[0.0, 1.0, 0.0], [-0.5, 0.25, 2.0]];
        for frames in [3, 11] {
            assert_same([[4, frames, 7, 1]], |[x]| fused!(filter_frames(&x, filters)), |[x]| plain_filter(x, filters));
        }
        assert_same(
            [[4, 5, 7, 3], [1, 1, 1, 3], [1, 1, 1, 3]],
            |[x, scale, shift]| fused!(scale_and_shift(&x, &scale, &shift)),
            |[x, scale, shift]| x * scale + shift,
        );
    }
}
