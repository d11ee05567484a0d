//! The changes of basis of F(4x4, 3x3), on all of a square's channels at once.

use pulp::{Arch, Simd, WithSimd};

/// The side of a square of outputs, of a kernel, and of the inputs that they cover.
pub const TILE: usize = 4;
pub const KERNEL: usize = 3;
pub const SPAN: usize = TILE + KERNEL - 1;

/// Polynomials are evaluated at 0, ±A, ±B and infinity. These round less than the textbook's 1 and 2.
const A: f32 = 0.625;
const B: f32 = 1.5;
const AA: f32 = A * A;
const BB: f32 = B * B;
const FINITE_POINTS: [f32; SPAN - 1] = [0.0, A, -A, B, -B];

/// For each point, the polynomial that is zero at all the others, from its lowest power.
const INPUT: [[f32; SPAN]; SPAN] = [
    [AA * BB, 0.0, -AA - BB, 0.0, 1.0, 0.0],
    [0.0, -A * BB, -BB, A, 1.0, 0.0],
    [0.0, A * BB, -BB, -A, 1.0, 0.0],
    [0.0, -AA * B, -AA, B, 1.0, 0.0],
    [0.0, AA * B, -AA, -B, 1.0, 0.0],
    [0.0, AA * BB, 0.0, -AA - BB, 0.0, 1.0],
];
/// The value of each of those at its own point.
const PEAKS: [f32; SPAN - 1] =
    [AA * BB, 2.0 * AA * (AA - BB), 2.0 * AA * (AA - BB), 2.0 * BB * (BB - AA), 2.0 * BB * (BB - AA)];

/// What place `at` of a line of `side` values gives to a `point`, or takes from it.
#[inline(always)]
const fn weight(side: usize, point: usize, at: usize) -> f32 {
    if side == SPAN {
        return INPUT[point][at];
    }
    if point == FINITE_POINTS.len() {
        return if at == side - 1 { 1.0 } else { 0.0 };
    }
    let x = FINITE_POINTS[point];
    [1.0, x, x * x, x * x * x][at] / if side == KERNEL { PEAKS[point] } else { 1.0 }
}

/// Where the channels of each pixel of a square start. A pixel off the map has none.
pub type Square<const SIDE: usize> = [[Option<usize>; SIDE]; SIDE];

/// Takes inputs, outputs or a kernel to the points, or either of the last two back; the sides tell which.
/// There must be enough `channels` to fill a vector.
pub fn transform<const FROM: usize, const TO: usize>(
    (source, from): (&[f32], &Square<FROM>),
    (output, to): (&mut [f32], &Square<TO>),
    channels: usize,
) {
    Arch::new().dispatch(Transform { source, from, output, to, channels });
}

struct Transform<'a, const FROM: usize, const TO: usize> {
    source: &'a [f32],
    from: &'a Square<FROM>,
    output: &'a mut [f32],
    to: &'a Square<TO>,
    channels: usize,
}

impl<const FROM: usize, const TO: usize> WithSimd for Transform<'_, FROM, TO> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self { source, from, output, to, channels }, zero) = (self, simd.splat_f32s(0.0));
        for first in (0..channels).step_by(S::F32_LANES) {
            // The last vector overlaps the one before it.
            let first = first.min(channels - S::F32_LANES);
            let mut rows = [[zero; TO]; FROM];
            for (row, pixels) in rows.iter_mut().zip(from) {
                let mut values = [zero; FROM];
                for (value, pixel) in values.iter_mut().zip(pixels) {
                    if let Some(start) = pixel {
                        *value = S::as_simd_f32s(&source[start + first..][..S::F32_LANES]).0[0];
                    }
                }
                *row = line(simd, values);
            }
            for column in 0..TO {
                let mut values = [zero; FROM];
                for (value, row) in values.iter_mut().zip(&rows) {
                    *value = row[column];
                }
                for (value, pixels) in line::<S, FROM, TO>(simd, values).into_iter().zip(to) {
                    if let Some(start) = pixels[column] {
                        S::as_mut_simd_f32s(&mut output[start + first..][..S::F32_LANES]).0[0] = value;
                    }
                }
            }
        }
    }
}

/// The transform along one axis. The loops unroll, and the zeros drop out.
#[inline(always)]
fn line<S: Simd, const FROM: usize, const TO: usize>(simd: S, values: [S::f32s; FROM]) -> [S::f32s; TO] {
    let mut sums = [simd.splat_f32s(0.0); TO];
    for (to, sum) in sums.iter_mut().enumerate() {
        for (from, value) in values.into_iter().enumerate() {
            let weight = if TO == SPAN { weight(FROM, to, from) } else { weight(TO, from, to) };
            if weight != 0.0 {
                *sum = simd.mul_add_e_f32s(simd.splat_f32s(weight), value, *sum);
            }
        }
    }
    sums
}
