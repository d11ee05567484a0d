//! A bias and a leaky ReLU in one pass.

use burn::tensor::Tensor;
use itertools::izip;

use super::{array::Array, sum_rows, sums::column_sums, vector::vectorised};

pub fn bias_leaky_relu(input: &Tensor<4>, bias: &Tensor<4>, slope: f32) -> Option<Tensor<4>> {
    let x = Array::of(input)?;
    let [_, _, bands, channels] = x.dims();
    let frame = Array::of(bias)?.repeat(bands);
    let y = gated(&x, &frame, slope, &x, |x, bias| x + bias);
    y.result_of([input, bias], move |gradient, [_, for_bias]| {
        let dx = gated(&x, &frame, slope, &gradient, |dy, _| dy);
        let dbias = for_bias.then(|| {
            let columns = column_sums(&dx, frame.len());
            Array::new(sum_rows(columns.chunks_exact(channels), channels), [1, 1, 1, channels])
        });
        [Some(dx), dbias]
    })
}

/// `term(values, bias)`, times `slope` wherever `x + bias` is negative. `frame` holds the biases of a whole frame.
fn gated(x: &Array, frame: &[f32], slope: f32, values: &Array, term: impl Fn(f32, f32) -> f32 + Sync) -> Array {
    Array::by_clip(x.dims(), |clip, output| {
        vectorised(
            #[inline(always)]
            || {
                // Read through the closure's reference, the slope would turn the choice below into a branch.
                let negative = slope;
                for (output, x, values) in izip!(output.chunks_mut(frame.len()), x.frames(clip), values.frames(clip)) {
                    for (output, x, &value, &bias) in izip!(output, x, values, frame) {
                        *output = term(value, bias) * if x + bias < 0.0 { negative } else { 1.0 };
                    }
                }
            },
        );
    })
}
