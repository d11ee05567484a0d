//! The `classifier` stage: the two-path ResNet.

use std::f64::consts::PI;
use std::iter;

use anyhow::Result;
use burn::module::AutodiffModule;
use burn::optim::{ModuleOptimizer, SgdConfig, decay::WeightDecayConfig, momentum::MomentumConfig};
use burn::tensor::Device;
use serde::{Deserialize, Serialize};

use super::responses::{self, Copies};
use super::{Resnet, labelled, labelled_source};
use crate::corpus::{Corpus, Split};
use crate::models::{Classifier, ClassifierShape, Mode, loss};
use crate::train::batch::{Length, one_hot};
use crate::train::data::{Data, Deck, Dice, device_names};
use crate::train::exam::Exam;
use crate::train::feed::{Batch, Clip, Draw};
use crate::train::lesson::{Lesson, Loss, Outcome, Schedule};
use crate::train::pipeline::Pipeline;
use crate::train::settings::{Invalid, bounds, within};
use crate::train::{augment, optimizer};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub devices: Devices,
    pub width: usize,
    pub blocks: usize,
    pub epochs: usize,
    pub batch: usize,
    pub crop: usize,
    pub learning_rate: f64,
    pub final_learning_rate: f64,
    /// At 0, one cosine spans the run.
    pub first_restart: usize,
    pub momentum: f64,
    pub weight_decay: f64,
    pub validate_every: usize,
    pub augment: augment::Settings,
    pub responses: responses::Settings,
}

/// Whose labelled clips train the classifier, and choose its checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Devices {
    Source,
    All,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            devices: Devices::Source,
            width: 48,
            blocks: 2,
            epochs: 200,
            batch: 32,
            crop: 400,
            learning_rate: 0.1,
            final_learning_rate: 1e-5,
            first_restart: 2,
            momentum: 0.9,
            weight_decay: 2e-3,
            validate_every: 1,
            augment: augment::Settings::default(),
            responses: responses::Settings::default(),
        }
    }
}

impl Settings {
    pub fn validate(&self) -> Result<(), Invalid> {
        within("classifier.width", self.width, 1..=256)?;
        within("classifier.blocks", self.blocks, 1..=32)?;
        within("classifier.epochs", self.epochs, 1..=1_000_000)?;
        within("classifier.batch", self.batch, 2..=4096)?;
        within("classifier.crop", self.crop, 1..=100_000)?;
        within("classifier.learning_rate", self.learning_rate, bounds::RATE)?;
        within("classifier.final_learning_rate", self.final_learning_rate, bounds::RATE)?;
        within("classifier.first_restart", self.first_restart, 0..=1_000_000)?;
        within("classifier.momentum", self.momentum, 0.0..=1.0)?;
        within("classifier.weight_decay", self.weight_decay, 0.0..=1.0)?;
        within("classifier.validate_every", self.validate_every, 1..=1_000_000)?;
        self.responses.validate()?;
        self.augment.validate("classifier")
    }

    /// Whether it learns as the paper's does: from the source device's clips, as they are.
    pub fn is_plain(&self) -> bool {
        self.devices == Devices::Source && self.augment == augment::Settings::default() && self.responses.share == 0.0
    }

    /// `(clip, label)`.
    pub fn examples(&self, corpus: &Corpus, split: Split) -> Vec<(usize, usize)> {
        if self.devices == Devices::All { labelled(corpus, split).collect() } else { labelled_source(corpus, split) }
    }

    /// The frames of a training cut, before deltas take some away.
    pub fn frames(&self, longest_clip: usize) -> usize {
        (self.crop + Classifier::MIN_FRAMES - 1).min(longest_clip).max(Classifier::MIN_FRAMES)
    }

    pub fn model(&self, classes: usize, dice: Dice, device: &Device) -> Classifier {
        let shape = ClassifierShape { width: self.width, blocks: self.blocks, classes };
        Classifier::new(shape, &mut dice.rng("classifier", 0), device)
    }

    /// A cosine that restarts, each time twice as long.
    fn rate(&self, mut epochs: f64) -> f64 {
        let mut period = if self.first_restart == 0 { self.epochs } else { self.first_restart } as f64;
        while epochs >= period {
            epochs -= period;
            period *= 2.0;
        }
        let height = (1.0 + (PI * epochs / period).cos()) / 2.0;
        self.final_learning_rate + (self.learning_rate - self.final_learning_rate) * height
    }
}

pub struct Classify<'a> {
    settings: &'a Settings,
    data: &'a Data,
    copies: Option<&'a Copies>,
    dice: Dice,
    /// `(clip, label)`.
    deck: Deck<(usize, usize)>,
    frames: usize,
}

impl<'a> Classify<'a> {
    pub fn new(settings: &'a Settings, data: &'a Data, copies: Option<&'a Copies>, dice: Dice) -> Self {
        let examples = settings.examples(&data.corpus, Split::Train);
        let frames = settings.frames(data.longest(examples.iter().map(|&(clip, _)| clip)));
        Self { settings, data, copies, dice, deck: Deck::new(examples, dice), frames }
    }
}

impl Lesson for Classify<'_> {
    type Model = Classifier;

    fn schedule(&self) -> Schedule {
        let Settings { epochs, batch, validate_every, .. } = *self.settings;
        Schedule::in_epochs(epochs, self.deck.steps_per_epoch(batch), validate_every)
    }

    fn model(&self, device: &Device) -> Result<Classifier> {
        Ok(self.settings.model(self.data.corpus.classes.len(), self.dice, device))
    }

    fn optimizer(&self, model: &Classifier) -> ModuleOptimizer {
        let momentum = MomentumConfig::new().with_momentum(self.settings.momentum).with_dampening(0.0);
        let plain = SgdConfig::new().with_momentum(Some(momentum));
        let decayed = plain.clone().with_weight_decay(Some(WeightDecayConfig::new(self.settings.weight_decay as f32)));
        plain.init().with_group(optimizer::kernels(model), decayed.build(), None)
    }

    fn learning_rate(&self, step: usize) -> f64 {
        self.settings.rate(self.schedule().elapsed(step))
    }

    fn clips(&self) -> impl Iterator<Item = Clip<'_>> {
        let own = self.deck.examples.iter().map(|&(clip, _)| self.data.clip(clip));
        own.chain(self.copies.into_iter().flat_map(Copies::all))
    }

    fn draw(&self, step: usize) -> Draw<'_> {
        let [mut crops, mut swaps] = ["crop", "response"].map(|purpose| self.dice.rng(purpose, step));
        let cut = |&(clip, label): &(usize, usize)| {
            let copy = self.copies.and_then(|copies| copies.stand_in(clip, &mut swaps));
            let span = self.data.random_span(&[clip], self.frames, &mut crops);
            ((copy.unwrap_or_else(|| self.data.clip(clip)), span), label)
        };
        let (cuts, labels) = self.deck.batch(self.settings.batch, step).into_iter().map(cut).unzip();
        Draw { cuts, length: Length::Repeated(self.frames), labels }
    }

    fn losses(&self, model: &Classifier, Batch { step, input, labels }: Batch) -> impl Iterator<Item = Loss> {
        let targets = one_hot(&labels, self.data.corpus.classes.len(), &input.device());
        let (input, targets) = self.settings.augment.apply(input, targets, &mut self.dice.rng("augment", step));
        let total = loss::cross_entropy(model.forward(input, Mode::Train), targets);
        iter::once(Loss { terms: vec![("cross_entropy", total.clone())], total })
    }

    fn outcome(&self, model: &Classifier) -> Outcome {
        let (corpus, bands) = (&self.data.corpus, self.data.store.bands());
        Outcome::Exam(Exam {
            pipeline: Pipeline::Resnet(Resnet { adapter: None, classifier: model.valid(), bands }),
            validation: self.settings.examples(corpus, Split::Validation).into_iter().map(|(clip, _)| clip).collect(),
            pool: Vec::new(),
            labels_from: device_names(corpus, self.deck.examples.iter().map(|&(clip, _)| clip)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_restarts_after_2_4_and_8_epochs() {
        let expected =
            [(0.0, 0.1), (1.0, 0.050005), (1.9999, 1e-5), (2.0, 0.1), (4.0, 0.050005), (6.0, 0.1), (14.0, 0.1)];
        for (epochs, rate) in expected {
            assert!((Settings::default().rate(epochs) - rate).abs() < 1e-8, "at {epochs}");
        }
    }

    #[test]
    fn without_restarts_one_cosine_spans_the_run() {
        let settings = Settings { first_restart: 0, final_learning_rate: 0.0, ..Settings::default() };
        for (epochs, rate) in [(0.0, 0.1), (100.0, 0.05), (199.999, 0.0)] {
            assert!((settings.rate(epochs) - rate).abs() < 1e-8, "at {epochs}");
        }
    }
}
