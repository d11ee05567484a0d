//! A model with its optimiser, and one step of the two.

use anyhow::Result;
use burn::optim::{GradientsAccumulator, GradientsParams, ModuleOptimizer};
use burn::tensor::{Device, Tensor};

use super::feed::Batch;
use super::lesson::{Lesson, Terms};
use super::monitor::{Monitor, Stopped};
use super::optimizer::{self, with_stable_ids};

pub struct Learner<L: Lesson> {
    pub model: L::Model,
    pub optimizer: ModuleOptimizer,
}

impl<L: Lesson> Learner<L> {
    pub fn new(lesson: &L, device: &Device) -> Result<Self> {
        let model = with_stable_ids(lesson.model(&device.clone().autodiff())?);
        Ok(Self { optimizer: lesson.optimizer(&model), model })
    }

    /// Returns the losses without waiting for them. A stop leaves the model as it was.
    pub fn step(&mut self, lesson: &L, batch: Batch, monitor: &Monitor) -> Result<Terms, Stopped> {
        let (step, mut sum, mut terms) = (batch.step, GradientsAccumulator::new(), Terms::new());
        monitor.proceed()?;
        for (pass, loss) in lesson.losses(&self.model, batch).enumerate() {
            // A step of one pass must go through: its forward pass may have moved a batch norm's statistics.
            if pass > 0 {
                monitor.proceed()?;
            }
            sum.accumulate(&self.model, GradientsParams::from_grads(loss.total.backward(), &self.model));
            let mut so_far = terms.into_iter().map(|(_, term)| term);
            let add = |(name, term): (_, Tensor<1>)| (name, so_far.next().into_iter().fold(term.inner(), Tensor::add));
            terms = loss.terms.into_iter().map(add).collect();
        }
        self.update(lesson, sum.grads(), lesson.learning_rate(step), step);
        Ok(terms)
    }

    /// Clips `gradients`, takes an optimizer step, and updates any teacher.
    pub fn update(&mut self, lesson: &L, mut gradients: GradientsParams, learning_rate: f64, step: usize) {
        if let Some(limit) = lesson.gradient_limit() {
            optimizer::clip(&self.model, &mut gradients, limit);
        }
        let model = self.optimizer.step(learning_rate, self.model.clone(), gradients);
        self.model = lesson.after_step(model, step);
    }
}
