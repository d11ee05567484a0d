//! GELU in one pass each way.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LOG2_E};

use burn::tensor::Tensor;

use super::{
    array::Array,
    elementwise::combine,
    vector::{exp2, polynomial},
};

pub fn gelu<const D: usize>(input: &Tensor<D>) -> Option<Tensor<D>> {
    let x = Array::of(input)?;
    let y = combine(
        [&x; 3],
        #[inline(always)]
        |x, _, _| x * normal(x)[0],
    );
    y.result_of([input], move |dy, _| {
        [Some(combine(
            [&dy, &x, &x],
            #[inline(always)]
            |dy, x, _| {
                let [share, density] = normal(x);
                dy * (share + x * density)
            },
        ))]
    })
}

/// The standard normal's share below `x` and its density there, by formula 7.1.26 of Abramowitz and Stegun.
#[inline(always)]
fn normal(x: f32) -> [f32; 2] {
    const ERFC: [f32; 5] = [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6];
    let bell = exp2(x * x * (-0.5 * LOG2_E));
    let t = x.abs().mul_add(0.327_591_1 * FRAC_1_SQRT_2, 1.0).recip();
    let tail = polynomial(t, ERFC) * t * (0.5 * bell);
    [if x < 0.0 { tail } else { 1.0 - tail }, bell * (0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2)]
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;

    use super::*;

    #[test]
    fn the_normal_distribution_is_accurate() {
        let points: Vec<_> = (-9000..=9000).map(|step| step as f32 / 1000.0).chain([-1e30, 1e30]).collect();
        let erf = (Tensor::<1>::from_floats(points.as_slice(), &Device::flex()) * FRAC_1_SQRT_2).erf().into_data();
        for (&x, erf) in points.iter().zip(erf.iter::<f32>()) {
            let [share, density] = normal(x);
            assert!((share - (1.0 + erf) / 2.0).abs() < 5e-7, "{x}");
            assert!((density - (-x * x / 2.0).exp() / std::f32::consts::TAU.sqrt()).abs() < 5e-7, "{x}");
        }
    }
}
