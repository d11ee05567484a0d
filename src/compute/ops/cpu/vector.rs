//! Arithmetic without branches or calls, which the compiler turns into vector instructions inside [`vectorised`].

use std::f32::consts::LN_2;

use pulp::Arch;

/// Runs `work` with the processor's widest instructions. That reaches only inlined code, so `work` and what it calls
/// must be `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    Arch::new().dispatch(work)
}

/// `coefficients` start at the highest power.
#[inline(always)]
pub fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    coefficients[1..].iter().fold(coefficients[0], |sum, &coefficient| sum.mul_add(x, coefficient))
}

/// Two to the power of `x`, for `x` up to 127. It is 0 where that would be denormal.
#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    // Adding this rounds to a whole number, and leaves that in the lowest bits with the exponent's bias.
    const ROUNDER: f32 = (3 << 22) as f32 + 127.0;
    // Close to the minimax fit between -0.5 and 0.5.
    const FIT: [f32; 6] = [0.001_326_472_6, 0.009_671_513, 0.055_507_336, 0.240_222_42, LN_2, 1.0];
    // Unlike `max`, this lets NaN through, so that a diverged run shows.
    let x = if x < -127.0 { -127.0 } else { x };
    let rounded = x + ROUNDER;
    polynomial(x - (rounded - ROUNDER), FIT) * f32::from_bits(rounded.to_bits() << 23)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powers_are_accurate() {
        for x in (-125_000..=127_000).map(|step| step as f32 / 1000.0) {
            assert!((f64::from(exp2(x)) / f64::from(x).exp2() - 1.0).abs() < 5e-7, "{x}");
        }
        assert_eq!([exp2(f32::NEG_INFINITY), exp2(-200.0), exp2(0.0)], [0.0, 0.0, 1.0]);
        assert!(exp2(f32::NAN).is_nan());
    }
}
