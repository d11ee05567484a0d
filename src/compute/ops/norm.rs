//! Batch and instance normalisation, with the ReLU that follows it.

use burn::tensor::{Tensor, activation::relu};

/// Where each channel's mean and variance come from.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "a short-lived argument, and large only in GPU builds")]
pub enum Statistics {
    /// Each clip's own: instance normalisation.
    Clip,
    /// The whole batch's.
    Batch,
    /// Constants, as `[1, 2, channels]`: the means, then the variances.
    Given(Tensor<3>),
}

impl Statistics {
    pub(super) fn groups(&self, [clips, ..]: [usize; 4]) -> usize {
        if matches!(self, Self::Clip) { clips } else { 1 }
    }

    /// What a variance is multiplied by before it is returned.
    pub(super) fn correction(&self, [clips, frames, bands, _]: [usize; 4]) -> f32 {
        let count = (clips * frames * bands) as f32;
        if matches!(self, Self::Batch) { count / (count - 1.0).max(1.0) } else { 1.0 }
    }
}

/// Normalisation to zero mean and unit variance, without a learned scale or shift.
#[derive(Clone, Copy, Debug)]
pub struct Norm {
    pub epsilon: f32,
    pub relu: bool,
}

impl Norm {
    /// Also returns the means and variances that it used, detached, as `[clips or 1, 2, channels]`. A batch's variances
    /// come unbiased, as running statistics want them.
    pub fn apply(self, x: Tensor<4>, statistics: Statistics) -> (Tensor<4>, Tensor<3>) {
        fused!(normalise(&x, self, &statistics)).unwrap_or_else(|| self.plain(x, statistics))
    }

    fn plain(self, x: Tensor<4>, statistics: Statistics) -> (Tensor<4>, Tensor<3>) {
        let dims @ [.., channels] = x.dims();
        let (groups, correction) = (statistics.groups(dims), statistics.correction(dims));
        let pixels = x.shape().num_elements() / (groups * channels);
        let x = x.reshape([groups, pixels, channels]);
        let (centred, variance, moments) = if let Statistics::Given(moments) = statistics {
            (x - moments.clone().narrow(1, 0, 1), moments.clone().narrow(1, 1, 1), moments)
        } else {
            let mean = x.clone().mean_dim(1);
            let centred = x - mean.clone();
            let variance = centred.clone().square().mean_dim(1);
            (centred, variance.clone(), Tensor::cat(vec![mean.detach(), variance.detach() * correction], 1))
        };
        let y = (centred / (variance + self.epsilon).sqrt()).reshape(dims);
        (if self.relu { relu(y) } else { y }, moments)
    }
}

#[cfg(test)]
mod tests {
    use super::{super::compare::assert_same, *};

    #[test]
    fn the_fused_form_equals_the_plain_one() {
        let shapes = [[3, 5, 7, 11], [1, 9, 1, 1], [4, 1, 3, 33], [3, 70, 21, 20]];
        for (shape, relu) in itertools::iproduct!(shapes, [false, true]) {
            let norm = Norm { epsilon: 1e-3, relu };
            let given = |x: &Tensor<4>| Statistics::Given(Tensor::full([1, 2, x.dims()[3]], 0.3, &x.device()));
            for statistics in [|_: &_| Statistics::Clip, |_: &_| Statistics::Batch, given] as [fn(&Tensor<4>) -> _; 3] {
                // Folding the moments into the output compares them too.
                let both = |(y, moments): (Tensor<4>, Tensor<3>)| y + moments.sum_dim(1).unsqueeze_dim(1);
                assert_same(
                    [shape],
                    |[x]| fused!(normalise(&x, norm, &statistics(&x))).map(both),
                    |[x]| both(norm.plain(x.clone(), statistics(&x))),
                );
            }
        }
    }
}
