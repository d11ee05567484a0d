//! The teacher's decay, and how much of its random initial weights a schedule leaves in it.

use anyhow::{Result, bail};

use super::pretrain::Settings;

/// A teacher with more of its initial weights gives targets that are mostly a random projection.
const MAX_INITIAL_FRACTION: f64 = 0.1;
/// The step at which the ramp ends in EAT's code, whatever the length of the run.
const REFERENCE_RAMP_STEPS: f64 = 100_000.0;
/// Bounds the time that [`Settings::compute_initial_fraction`] takes for a long run.
const MAX_SAMPLE_COUNT: usize = 200;

impl Settings {
    /// How much of itself the teacher keeps after `step`.
    pub(super) fn compute_decay(&self, step: usize) -> f64 {
        let ramped = (step as f64 / (self.ema_ramp * self.steps as f64)).min(1.0);
        self.ema + (self.final_ema - self.ema) * ramped
    }

    /// The fraction of the initial weights in the final teacher: the product of all decays.
    fn compute_initial_fraction(&self) -> f64 {
        let stride = self.steps.div_ceil(MAX_SAMPLE_COUNT);
        let factors = (0..self.steps).step_by(stride).map(|first_step| {
            let step_count = stride.min(self.steps - first_step);
            self.compute_decay(first_step + step_count / 2).powf(step_count as f64)
        });
        factors.product()
    }

    /// For an experiment that does not set `ema_ramp`: lengthens the ramp to that of EAT's code, if that is what it
    /// takes to train the teacher.
    pub fn choose_ema_ramp(&mut self) {
        let reference = Self { ema_ramp: REFERENCE_RAMP_STEPS / self.steps as f64, ..self.clone() };
        if !self.trains_teacher() && reference.trains_teacher() {
            *self = reference;
        }
    }

    fn trains_teacher(&self) -> bool {
        self.compute_initial_fraction() <= MAX_INITIAL_FRACTION
    }

    /// Fails if the teacher would stay close to its initial weights, unless `allow_random_teacher` is set.
    pub fn validate_ema_schedule(&self) -> Result<()> {
        if self.allow_random_teacher || self.trains_teacher() {
            return Ok(());
        }
        let Self { steps, ema, final_ema, ema_ramp, .. } = self;
        let mut with_default_ramp = self.clone();
        with_default_ramp.choose_ema_ramp();
        let remedy = if with_default_ramp.trains_teacher() {
            "remove pretrain.ema_ramp"
        } else {
            "lower pretrain.ema and pretrain.final_ema, or raise pretrain.steps"
        };
        bail!(
            "the teacher would end with {:.0}% of its random initial weights, over the limit of {:.0}% (pretrain.steps \
             = {steps}, ema = {ema}, final_ema = {final_ema}, ema_ramp = {ema_ramp}); {remedy}, or set \
             pretrain.allow_random_teacher = true",
            100.0 * self.compute_initial_fraction(),
            100.0 * MAX_INITIAL_FRACTION,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_decay_ramps_linearly_and_then_stays() {
        for (step, expected) in [(0, 0.9998), (2500, 0.999895), (5000, 0.99999), (19_999, 0.99999)] {
            assert!((Settings::default().compute_decay(step) - expected).abs() < 1e-12, "at {step}");
        }
        assert!((Settings { ema_ramp: 0.0, ..Settings::default() }.compute_decay(0) - 0.99999).abs() < 1e-12);
    }

    #[test]
    fn paper_size_takes_the_reference_ramp() {
        let mut settings = Settings::default();
        assert!((settings.compute_initial_fraction() - 0.509).abs() < 1e-3);
        assert!(settings.validate_ema_schedule().unwrap_err().to_string().contains("51% of its random"));
        settings.choose_ema_ramp();
        assert_eq!(settings.ema_ramp, 5.0);
        assert!((settings.compute_initial_fraction() - 0.0268).abs() < 1e-4);
        assert!(settings.validate_ema_schedule().is_ok());
    }

    #[test]
    fn the_ramp_stays_where_it_suffices_or_no_ramp_would() {
        let small = Settings { steps: 3000, ema: 0.99, final_ema: 0.999, ..Settings::default() };
        let too_short = Settings { steps: 500, ..Settings::default() };
        for (settings, is_valid) in [(small, true), (too_short, false)] {
            let mut chosen = settings.clone();
            chosen.choose_ema_ramp();
            assert_eq!(chosen, settings);
            assert_eq!(chosen.validate_ema_schedule().is_ok(), is_valid);
            assert!(Settings { allow_random_teacher: true, ..chosen }.validate_ema_schedule().is_ok());
        }
    }
}
