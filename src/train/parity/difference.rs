//! Relative differences from the CPU, and their tolerances.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

/// The values of several tensors, by name.
pub type NamedValues = BTreeMap<String, Vec<f32>>;

/// A quantity that is compared.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Quantity {
    #[strum(to_string = "loss")]
    Loss,
    /// Of a model without ReLU or L1 terms.
    #[strum(to_string = "gradients")]
    SmoothGradients,
    /// Rounding moves a few activations across the non-differentiable point of a ReLU or an L1 term.
    #[strum(to_string = "gradients")]
    PiecewiseGradients,
    /// After two optimizer steps on the CPU's gradients, with running statistics and any teacher.
    #[strum(to_string = "updated weights")]
    Weights,
    #[strum(to_string = "TF32 loss")]
    Tf32Loss,
    #[strum(to_string = "bf16 loss")]
    Bf16Loss,
    /// All gradients as one vector, with TF32 or bf16 products.
    #[strum(to_string = "reduced-precision gradient")]
    ReducedPrecisionGradient,
    #[strum(to_string = "outputs")]
    Outputs,
}

impl Quantity {
    fn get_tolerance(self) -> f64 {
        match self {
            Self::Weights => 1e-5,
            Self::Loss => 1e-4,
            Self::Outputs | Self::SmoothGradients => 1e-3,
            Self::Tf32Loss => 1e-2,
            Self::PiecewiseGradients | Self::Bf16Loss => 5e-2,
            Self::ReducedPrecisionGradient => 0.5,
        }
    }
}

/// The largest relative L2 difference among the tensors of a quantity.
#[derive(Debug)]
pub struct Difference {
    quantity: Quantity,
    /// The tensor that differs most.
    tensor_name: String,
    /// NaN if a tensor is missing, or has another length or a NaN.
    relative_error: f64,
}

impl Difference {
    pub fn measure(quantity: Quantity, expected: &NamedValues, actual: &NamedValues) -> Self {
        // A bias before a norm has no gradient but rounding noise, so a small tensor is measured against all of them.
        let min_norm = (1e-3 * compute_norm(expected.values().flatten().copied())).max(f64::MIN_POSITIVE);
        let measure_tensor = |name: &String| match (expected.get(name), actual.get(name)) {
            (Some(expected), Some(actual)) if expected.len() == actual.len() => {
                let error_norm = compute_norm(expected.iter().zip(actual).map(|(expected, actual)| expected - actual));
                // `abs` clears the sign of a NaN, which then sorts last.
                (error_norm / compute_norm(expected.iter().copied()).max(min_norm)).abs()
            }
            _ => f64::NAN,
        };
        let names = expected.keys().merge(actual.keys()).dedup();
        let differences =
            names.map(|name| Self { quantity, tensor_name: name.clone(), relative_error: measure_tensor(name) });
        let largest = differences.max_by(|a, b| a.relative_error.total_cmp(&b.relative_error));
        largest.unwrap_or(Self { quantity, tensor_name: "no tensor".into(), relative_error: f64::NAN })
    }

    pub fn is_within_tolerance(&self) -> bool {
        self.relative_error <= self.quantity.get_tolerance()
    }

    /// Whether rounding at non-differentiable points could have caused it, so that another batch may not show it.
    pub fn may_be_rounding(&self) -> bool {
        let is_gradient = matches!(self.quantity, Quantity::PiecewiseGradients | Quantity::ReducedPrecisionGradient);
        is_gradient && self.relative_error < 1.0
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { quantity, tensor_name, relative_error } = self;
        let tolerance = quantity.get_tolerance();
        write!(
            f,
            "relative difference {relative_error:.1e} in the {quantity} ({tensor_name}), tolerance {tolerance:.0e}"
        )
    }
}

/// Fails if the CPU's own values are not finite, which is no fault of the GPU.
pub fn ensure_finite(expected: &NamedValues) -> Result<()> {
    let is_finite = expected.values().flatten().all(|value| value.is_finite());
    ensure!(is_finite, "the model's output is NaN or infinite, on the CPU too; lower the learning rate");
    Ok(())
}

fn compute_norm(values: impl Iterator<Item = f32>) -> f64 {
    values.map(|value| f64::from(value).powi(2)).sum::<f64>().sqrt()
}

/// Differences that are all within their tolerances.
#[derive(Debug)]
pub struct Parity {
    differences: Vec<Difference>,
    /// The number of earlier batches whose gradients exceeded the tolerance.
    retry_count: usize,
}

impl Parity {
    /// Fails, naming the quantity and the tensor, if one of `differences` exceeds its tolerance.
    pub fn verify(differences: Vec<Difference>, retry_count: usize) -> Result<Self> {
        if let Some(difference) = differences.iter().find(|difference| !difference.is_within_tolerance()) {
            bail!("the GPU disagrees with the CPU: {difference}; use another GPU or --compute cpu");
        }
        Ok(Self { differences, retry_count })
    }
}

impl fmt::Display for Parity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let format_difference =
            |difference: &Difference| format!("{} {:.1e}", difference.quantity, difference.relative_error);
        write!(f, "matches the CPU ({})", self.differences.iter().map(format_difference).join(", "))?;
        if self.retry_count > 0 {
            write!(f, " on batch {}", self.retry_count + 1)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare_gradients(actual: &[f32]) -> Result<Parity> {
        let name_values =
            |values: &[f32]| (0..).zip(values).map(|(index, &x)| (format!("p{index}"), vec![x])).collect();
        let expected = name_values(&[10.0, 0.1, 1e-9]);
        Parity::verify(vec![Difference::measure(Quantity::PiecewiseGradients, &expected, &name_values(actual))], 0)
    }

    #[test]
    fn rounding_passes() {
        assert_eq!(compare_gradients(&[10.001, 0.1, -1e-8]).unwrap().to_string(), "matches the CPU (gradients 1.0e-4)");
    }

    #[test]
    fn a_wrong_missing_extra_or_nan_tensor_fails_by_name() {
        for (actual, expected) in [
            (&[10.0, 0.09, 0.0][..], "1.0e-1 in the gradients (p1)"),
            (&[10.0, 0.1], "NaN in the gradients (p2)"),
            (&[10.0, 0.1, 0.0, 0.0], "NaN in the gradients (p3)"),
            (&[10.0, -f32::NAN, 0.0], "NaN in the gradients (p1)"),
        ] {
            let message = compare_gradients(actual).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
