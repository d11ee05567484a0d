//! The `[adapt]` table.

use std::sync::Arc;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Model;
use crate::corpus::{Corpus, Split};
use crate::models::{GeneratorShape, Output};
use crate::train::resnet::labelled_source;
use crate::train::settings::{Invalid, bounds, require, within};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Without one, the experiment has no such stage.
    pub model: Option<Model>,
    pub batches: Batches,
    pub identity: f64,
    pub pair: f64,
    pub cycle: f64,
    /// The weight of the divergence between what the frozen classifier makes of an adapted clip and of its partner.
    pub kl: f64,
    /// How many pairs of each batch that is taken on.
    pub kl_batch: usize,
    pub width: usize,
    pub blocks: usize,
    pub output: Output,
    pub discriminator_width: usize,
    pub frames: usize,
    pub epochs: usize,
    pub flat_epochs: usize,
    pub batch: usize,
    pub learning_rate: f64,
    pub beta1: f64,
    pub beta2: f64,
    pub validate_every: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Batches {
    /// A target clip and its partner, cut at the same frames.
    Paired,
    /// A target clip and any source clip of its class.
    Unpaired,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: None,
            batches: Batches::Paired,
            identity: 5.0,
            pair: 0.0,
            cycle: 10.0,
            kl: 0.0,
            kl_batch: 8,
            width: 32,
            blocks: 9,
            output: Output::Residual,
            discriminator_width: 64,
            frames: 11,
            epochs: 200,
            flat_epochs: 15,
            batch: 32,
            learning_rate: 0.002,
            beta1: 0.5,
            beta2: 0.999,
            validate_every: 3,
        }
    }
}

/// A target clip with the source clips that it may be batched with.
pub type Example = (usize, Arc<[usize]>);

impl Settings {
    pub fn validate(&self) -> Result<(), Invalid> {
        let weights = [("identity", self.identity), ("pair", self.pair), ("cycle", self.cycle), ("kl", self.kl)];
        weights.into_iter().try_for_each(|(key, weight)| within(&format!("adapt.{key}"), weight, 0.0..=1e6))?;
        within("adapt.kl_batch", self.kl_batch, bounds::BATCH)?;
        within("adapt.width", self.width, 1..=256)?;
        within("adapt.blocks", self.blocks, 0..=64)?;
        within("adapt.discriminator_width", self.discriminator_width, 1..=512)?;
        within("adapt.frames", self.frames, 1..=10_000)?;
        within("adapt.epochs", self.epochs, 1..=1_000_000)?;
        within("adapt.batch", self.batch, bounds::BATCH)?;
        within("adapt.learning_rate", self.learning_rate, bounds::RATE)?;
        within("adapt.beta1", self.beta1, bounds::BETA)?;
        within("adapt.beta2", self.beta2, bounds::BETA)?;
        within("adapt.validate_every", self.validate_every, 1..=1_000_000)?;
        let is_paired = self.batches == Batches::Paired;
        require(
            "adapt.batches",
            is_paired || self.pair == 0.0,
            "a pair loss needs paired batches; set adapt.pair to 0",
        )?;
        require("adapt.batches", is_paired || self.kl == 0.0, "the KL loss needs paired batches; set adapt.kl to 0")?;
        self.model.map_or(Ok(()), |model| model.method().validate(self))
    }

    pub fn shape(&self) -> GeneratorShape {
        GeneratorShape { width: self.width, blocks: self.blocks, output: self.output }
    }

    pub fn examples(&self, corpus: &Corpus) -> Result<Vec<Example>> {
        if self.batches == Batches::Paired {
            let pairs = corpus.train_pairs();
            ensure!(
                !pairs.is_empty(),
                "paired batches need training clips that two devices heard; the corpus has none"
            );
            return Ok(pairs.into_iter().map(|(target, source)| (target, [source].into())).collect());
        }
        let sources = labelled_source(corpus, Split::Train);
        let of_class = |class| sources.iter().filter(|(_, label)| *label == class).map(|&(clip, _)| clip).collect();
        let by_class: Vec<Arc<[usize]>> = (0..corpus.classes.len()).map(of_class).collect();
        let targets = corpus.indices(Split::Train).filter(|&clip| !corpus.is_source(clip));
        let examples = targets.filter_map(|clip| Some((clip, by_class[corpus.clips[clip].label?].clone())));
        let examples = examples.filter(|(_, sources)| !sources.is_empty()).collect_vec();
        ensure!(
            !examples.is_empty(),
            "adaptation needs labelled training clips of a second device; the corpus has none"
        );
        Ok(examples)
    }

    /// Flat, then falling in a line to 0 at the end.
    pub fn rate(&self, epochs: f64) -> f64 {
        let falling = self.epochs.saturating_sub(self.flat_epochs) as f64;
        self.learning_rate * ((self.epochs as f64 - epochs) / falling).min(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_is_flat_for_15_epochs_then_falls_to_zero() {
        assert_eq!(
            [0.0, 15.0, 107.5, 200.0].map(|epochs| Settings::default().rate(epochs)),
            [0.002, 0.002, 0.001, 0.0]
        );
        assert_eq!(Settings { epochs: 2, ..Settings::default() }.rate(1.5), 0.002);
    }
}
