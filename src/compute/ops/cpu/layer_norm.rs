//! Layer normalisation, a row at a time. The backward pass measures each row again, which costs less than storing it.

use burn::tensor::Tensor;
use itertools::izip;

use super::{
    array::Array,
    in_parts,
    reduce::{dot, sum},
    sum_rows,
    vector::vectorised,
};

const ROWS_PER_TASK: usize = 64;
/// Roughly the operations spent on each value.
const COST: usize = 10;

/// The scale and the shift are single rows.
pub fn layer_norm(input: &Tensor<2>, affine: Option<[Tensor<2>; 2]>, epsilon: f32) -> Option<Tensor<2>> {
    let x = Array::of(input)?;
    let [_, width] = x.dims();
    let affine = affine.unwrap_or_else(|| [1.0, 0.0].map(|value| Tensor::full([1, width], value, &input.device())));
    let (scale, shift) = (Array::of(&affine[0])?, Array::of(&affine[1])?);
    assert_eq!([scale.len(), shift.len()], [width; 2]);

    let task = ROWS_PER_TASK * width;
    let (y, _) = in_parts(x.len(), task, COST, |at, y| forward(&x[at * task..][..y.len()], &scale, &shift, epsilon, y));

    Array::new(y, x.dims()).result_of([input, &affine[0], &affine[1]], move |dy, _| {
        let (dx, parts) = in_parts(x.len(), task, COST, |at, dx| {
            backward(&x[at * task..][..dx.len()], &scale, epsilon, &dy[at * task..], dx)
        });
        let total = |which: usize| Array::new(sum_rows(parts.iter().map(|part| &*part[which]), width), [1, width]);
        [Array::new(dx, x.dims()), total(0), total(1)].map(Some)
    })
}

fn forward(x: &[f32], scale: &[f32], shift: &[f32], epsilon: f32, y: &mut [f32]) {
    vectorised(
        #[inline(always)]
        || {
            let factors = centre(x, scale.len(), epsilon, y);
            for (y, factor) in y.chunks_exact_mut(scale.len()).zip(factors) {
                for (y, scale, shift) in izip!(y, scale, shift) {
                    *y = *y * factor * scale + shift;
                }
            }
        },
    );
}

/// With z the normalised input and g its gradient, `dx` is `factor * (g - mean(g) - z * mean(g * z))`. Returns the
/// gradients of the scale and the shift.
fn backward(x: &[f32], scale: &[f32], epsilon: f32, dy: &[f32], dx: &mut [f32]) -> [Vec<f32>; 2] {
    let width = scale.len();
    let [mut dscale, mut dshift, mut g] = std::array::from_fn(|_| vec![0.0; width]);
    vectorised(
        #[inline(always)]
        || {
            let factors = centre(x, width, epsilon, dx);
            for (row, dy, factor) in izip!(dx.chunks_exact_mut(width), dy.chunks_exact(width), factors) {
                for (z, dy, scale, g, dscale, dshift) in izip!(&mut *row, dy, scale, &mut g, &mut dscale, &mut dshift) {
                    *z *= factor;
                    *g = dy * scale;
                    *dscale += dy * *z;
                    *dshift += dy;
                }
                let (mean_g, mean_gz) = (sum(&g) / width as f32, dot(&g, row) / width as f32);
                for (z, g) in row.iter_mut().zip(&g) {
                    *z = factor * (g - mean_g - *z * mean_gz);
                }
            }
        },
    );
    [dscale, dshift]
}

/// Writes each row less its mean to `centred`, and returns the factors that give them unit variance.
#[inline(always)]
fn centre(x: &[f32], width: usize, epsilon: f32, centred: &mut [f32]) -> [f32; ROWS_PER_TASK] {
    let mut squares = [0.0; ROWS_PER_TASK];
    for (centred, x, squares) in izip!(centred.chunks_exact_mut(width), x.chunks_exact(width), &mut squares) {
        let mean = sum(x) / width as f32;
        for (centred, x) in centred.iter_mut().zip(x) {
            *centred = x - mean;
        }
        *squares = dot(centred, centred);
    }
    squares.map(|squares| (squares / width as f32 + epsilon).sqrt().recip())
}
