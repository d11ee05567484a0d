//! What a stage tells the training loop.

use anyhow::Result;
use burn::module::AutodiffModule;
use burn::optim::ModuleOptimizer;
use burn::tensor::{Device, Tensor};

use super::exam::Exam;
use super::feed::{Batch, Clip, Draw};
use crate::compute::ops::Precision;
use crate::runs::arrays::Arrays;

/// Steps count from 0.
pub trait Lesson: Sync {
    type Model: AutodiffModule;

    /// Whether the loss is differentiable everywhere: the model has no ReLU, maximum or L1 term.
    const IS_SMOOTH: bool = false;

    fn schedule(&self) -> Schedule;

    /// The same initial weights on any device.
    fn model(&self, device: &Device) -> Result<Self::Model>;

    fn optimizer(&self, model: &Self::Model) -> ModuleOptimizer;

    fn learning_rate(&self, step: usize) -> f64;

    /// Every clip that a draw may hold.
    fn clips(&self) -> impl Iterator<Item = Clip<'_>>;

    fn draw(&self, step: usize) -> Draw<'_>;

    /// The parts whose sum is the batch's loss. Each is differentiated before the next is made, which bounds memory.
    fn losses(&self, model: &Self::Model, batch: Batch) -> impl Iterator<Item = Loss>;

    fn outcome(&self, model: &Self::Model) -> Outcome;

    /// The precision that [`Self::losses`] requests for its matrix products.
    fn get_precision(&self) -> Precision {
        Precision::F32
    }

    /// The largest norm of all gradients together.
    fn gradient_limit(&self) -> Option<f64> {
        None
    }

    fn after_step(&self, model: Self::Model, _step: usize) -> Self::Model {
        model
    }

    /// What is wrong with `model`, which lives on `device`, if its training has failed in a way that no loss shows.
    fn diagnose_model(&self, _model: &Self::Model, _device: &Device) -> Result<Option<String>> {
        Ok(None)
    }

    /// What the user should be told of a logged value.
    fn warning(&self, _term: &str, _value: f32) -> Option<&'static str> {
        None
    }
}

#[derive(Clone, Copy)]
pub struct Schedule {
    pub steps: usize,
    pub steps_per_epoch: usize,
    /// In steps. The last step is validated too.
    pub validate_every: usize,
}

impl Schedule {
    pub fn in_epochs(epochs: usize, steps_per_epoch: usize, validate_every: usize) -> Self {
        Self { steps: epochs * steps_per_epoch, steps_per_epoch, validate_every: validate_every * steps_per_epoch }
    }

    /// The epoch, from 1, that holds the last of `steps` steps.
    pub fn epoch(self, steps: usize) -> usize {
        steps.div_ceil(self.steps_per_epoch)
    }

    /// The epochs done before `step`, with their fraction.
    pub fn elapsed(self, step: usize) -> f64 {
        step as f64 / self.steps_per_epoch as f64
    }

    pub fn validates_after(self, steps: usize) -> bool {
        steps == self.steps || steps.is_multiple_of(self.validate_every)
    }
}

pub type Terms = Vec<(&'static str, Tensor<1>)>;

pub struct Loss {
    /// What the optimiser lowers.
    pub total: Tensor<1>,
    /// What is logged.
    pub terms: Terms,
}

impl Loss {
    /// As the part of a batch's mean loss that `share` of its clips make up.
    pub fn weighted(self, share: f64) -> Self {
        let terms = self.terms.into_iter().map(|(name, term)| (name, term * share)).collect();
        Self { total: self.total * share, terms }
    }
}

/// What a model is good for.
#[allow(clippy::large_enum_variant, reason = "one exists at a time, and its size depends on the back ends")]
pub enum Outcome {
    /// It labels clips, so validation chooses its checkpoint.
    Exam(Exam),
    /// A later stage starts from it, as it is after the last step.
    Weights(Arrays),
}
