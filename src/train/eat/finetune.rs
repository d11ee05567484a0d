//! The `finetune` stage, which each round of self-training repeats with more labels.

use std::path::{Path, PathBuf};
use std::ptr;

use anyhow::{Context, Result};
use burn::module::AutodiffModule;
use burn::optim::ModuleOptimizer;
use burn::tensor::Device;
use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};

use super::blend::{Blend, Example, Other, OtherCorpus};
use super::listener::{Listener, tagger};
use super::scale::Scale;
use super::{Labels, update};
use crate::compute::ops::Precision;
use crate::corpus::Split;
use crate::models::eat::Tagger;
use crate::models::eat::published::{self, FeatureStatistics};
use crate::models::{loss, state};
use crate::runs::arrays::{Arrays, nest};
use crate::text::count;
use crate::train::augment;
use crate::train::batch::one_hot;
use crate::train::data::{Data, Dice};
use crate::train::exam::Exam;
use crate::train::feed::{Batch, Clip, Draw};
use crate::train::lesson::{Lesson, Loss, Outcome, Schedule};
use crate::train::monitor::Monitor;
use crate::train::optimizer::adamw;
use crate::train::pipeline::Pipeline;
use crate::train::settings::{Invalid, bounds, require, within};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Without one, the experiment has no stage of EAT.
    pub from: Option<Start>,
    pub checkpoint: Option<PathBuf>,
    /// The share of the labelled training groups whose labels are read.
    pub labels: f64,
    pub steps: usize,
    pub batch: usize,
    pub at_once: usize,
    pub balanced: bool,
    pub learning_rate: f64,
    pub final_learning_rate: f64,
    pub warmup: f64,
    pub layer_decay: f64,
    pub beta1: f64,
    pub beta2: f64,
    pub weight_decay: f64,
    pub gradient_limit: f64,
    pub drop_path: f64,
    pub validate_every: usize,
    pub augment: augment::Settings,
    pub corpora: Vec<OtherCorpus>,
}

/// Where the encoder's first weights come from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Start {
    Scratch,
    Pretrain,
    Published,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            from: None,
            checkpoint: None,
            labels: 1.0,
            steps: 3000,
            batch: 48,
            at_once: 6,
            balanced: true,
            learning_rate: 5e-5,
            final_learning_rate: 1e-6,
            warmup: 0.1,
            layer_decay: 0.65,
            beta1: 0.9,
            beta2: 0.95,
            weight_decay: 0.05,
            gradient_limit: 4.0,
            drop_path: 0.1,
            validate_every: 100,
            augment: augment::Settings { mixup: 0.8, spec_augment: 0.2, mixstyle: 0.4, ..Default::default() },
            corpora: Vec::new(),
        }
    }
}

impl Settings {
    pub fn validate(&self) -> Result<(), Invalid> {
        let (is_published, is_named) = (self.from == Some(Start::Published), self.checkpoint.is_some());
        require("finetune.from", is_named || !is_published, "name the folder or file in finetune.checkpoint")?;
        require("finetune.checkpoint", is_published || !is_named, "is read only with finetune.from = \"published\"")?;
        within("finetune.labels", self.labels, 1e-6..=1.0)?;
        within("finetune.steps", self.steps, bounds::STEPS)?;
        within("finetune.batch", self.batch, bounds::BATCH)?;
        within("finetune.at_once", self.at_once, bounds::BATCH)?;
        within("finetune.learning_rate", self.learning_rate, bounds::RATE)?;
        within("finetune.final_learning_rate", self.final_learning_rate, bounds::RATE)?;
        within("finetune.warmup", self.warmup, 0.0..=1.0)?;
        within("finetune.layer_decay", self.layer_decay, 0.0..=1.0)?;
        within("finetune.beta1", self.beta1, bounds::BETA)?;
        within("finetune.beta2", self.beta2, bounds::BETA)?;
        within("finetune.weight_decay", self.weight_decay, 0.0..=1.0)?;
        within("finetune.gradient_limit", self.gradient_limit, bounds::GRADIENT_LIMIT)?;
        within("finetune.drop_path", self.drop_path, 0.0..=0.9)?;
        within("finetune.validate_every", self.validate_every, bounds::STEPS)?;
        self.augment.validate("finetune")?;
        self.corpora.iter().try_for_each(|other| other.validate("finetune.corpora"))
    }

    /// The share of the learning rate for the parameter at `path`: less for each block further from the head.
    fn pace(&self, path: &str, blocks: usize) -> f64 {
        let block = path.strip_prefix("encoder.blocks.").and_then(|rest| rest.split('.').next()?.parse().ok());
        block.map_or(1.0, |block: i32| self.layer_decay.powi(blocks as i32 - block))
    }
}

/// First weights with no run behind them: a published checkpoint's, or else none but the features' scale.
pub fn own_origin(settings: &crate::train::Settings, data: &Data, root: &Path, monitor: &Monitor) -> Result<Arrays> {
    let Some(path) = &settings.finetune.checkpoint else {
        return Ok([Scale::of_training_clips(data).unless_set(&settings.eat).array()].into());
    };
    let published = published::load(&root.join(path), settings.eat.shape())?;
    if !published.unused.is_empty() {
        log::warn!("unused tensors of {}: {}", path.display(), published.unused.join(", "));
        monitor.note(format!(
            "{} of the checkpoint went unused; the log names each",
            count(published.unused.len(), "tensor")
        ));
    }
    let encoder = state::export(&published.encoder(&Device::flex())?);
    let scale =
        published.feature_statistics.map_or(Scale::AUDIOSET, |FeatureStatistics { mean, std }| Scale { mean, std });
    Ok(chain!(nest("encoder", encoder), [scale.unless_set(&settings.eat).array()]).collect())
}

pub struct Finetune<'a> {
    eat: &'a super::Settings,
    settings: &'a Settings,
    data: &'a Data,
    dice: Dice,
    /// What replaces the random first weights.
    origin: Arrays,
    scale: Scale,
    blend: Blend<'a>,
    pool: Vec<usize>,
    labels_from: Vec<String>,
    untaught: Vec<&'a str>,
}

impl<'a> Finetune<'a> {
    /// `guessed` holds a `(clip, label)` for each pseudo-label.
    pub fn new(
        all: &'a crate::train::Settings,
        data: &'a Data,
        others: &'a [Other],
        dice: Dice,
        origin: Arrays,
        guessed: Vec<(usize, usize)>,
    ) -> Result<Self> {
        let (eat, settings, labels) = (&all.eat, &all.finetune, Labels::new(&data.corpus, all));
        let mut labels_from = labels.devices(&data.corpus);
        let own =
            chain!(labels.shown, guessed).map(|(clip, label)| Example { data, clip, label: Some(label), weight: 1.0 });
        let mut examples = own.collect_vec();
        for Other { settings, data: theirs, clips } in others {
            let classes = settings.class_map(&theirs.corpus, &data.corpus)?;
            examples.extend(clips.iter().filter_map(|&clip| {
                let label = classes[theirs.corpus.clips[clip].label?]?;
                Some(Example { data: theirs, clip, label: Some(label), weight: settings.weight })
            }));
        }
        let borrowed = examples.iter().map(|example| example.data).filter(|&theirs| !ptr::eq(theirs, data));
        labels_from.extend(borrowed.map(Data::name).dedup());
        let totals = examples.iter().map(|example| (example.label, example.weight)).into_grouping_map().sum();
        if settings.balanced {
            examples.iter_mut().for_each(|example| example.weight /= totals[&example.label]);
        }
        let untaught = data.corpus.classes.iter().enumerate().filter(|&(class, _)| !totals.contains_key(&Some(class)));
        let untaught = untaught.map(|(_, name)| name.as_str()).collect();
        let (scale, blend) = (Scale::load(&origin).context("the first weights are damaged")?, Blend::new(examples)?);
        Ok(Self { eat, settings, data, dice, origin, scale, blend, pool: labels.pool, labels_from, untaught })
    }

    pub fn note(&self) -> Option<String> {
        (!self.untaught.is_empty()).then(|| format!("no labelled training clip is of {}", self.untaught.join(", ")))
    }
}

impl Lesson for Finetune<'_> {
    type Model = Tagger;

    const IS_SMOOTH: bool = true;

    fn schedule(&self) -> Schedule {
        let Settings { steps, batch, validate_every, .. } = *self.settings;
        Schedule { steps, steps_per_epoch: self.blend.steps_per_epoch(batch), validate_every }
    }

    fn model(&self, device: &Device) -> Result<Tagger> {
        let random = tagger(self.eat, self.data.corpus.classes.len(), self.dice, device);
        let mut weights = state::export(&random);
        // A tensor that a trained encoder lacks must be an error, and not stay random.
        weights.retain(|name, _| self.settings.from == Some(Start::Scratch) || !name.starts_with("encoder."));
        weights.extend(self.origin.clone());
        state::import(random, &weights)
    }

    fn optimizer(&self, model: &Tagger) -> ModuleOptimizer {
        let Settings { beta1, beta2, weight_decay, .. } = *self.settings;
        adamw(model, [beta1, beta2], weight_decay, |path| self.settings.pace(path, self.eat.blocks))
    }

    fn learning_rate(&self, step: usize) -> f64 {
        let Settings { steps, warmup, learning_rate, final_learning_rate, .. } = *self.settings;
        update::learning_rate(step, steps, warmup, [learning_rate, final_learning_rate])
    }

    fn clips(&self) -> impl Iterator<Item = Clip<'_>> {
        self.blend.clips()
    }

    fn draw(&self, step: usize) -> Draw<'_> {
        self.blend.draw(self.settings.batch, self.eat.frames, &mut self.dice.rng("draw", step))
    }

    fn losses(&self, model: &Tagger, Batch { step, input, labels }: Batch) -> impl Iterator<Item = Loss> {
        let Settings { batch, at_once, drop_path, ref augment, .. } = *self.settings;
        let targets = one_hot(&labels, self.data.corpus.classes.len(), &input.device());
        let (input, targets) = augment.apply(self.scale.apply(input), targets, &mut self.dice.rng("augment", step));
        update::passes(self.dice, step, [batch, at_once], move |clips, rngs| {
            let embed = || model.embed(input.clone().slice([clips.clone()]), Some((drop_path, rngs)));
            let total =
                loss::cross_entropy(model.classify(self.eat.precision.during(embed)), targets.clone().slice([clips]));
            Loss { terms: vec![("cross_entropy", total.clone())], total }
        })
    }

    fn outcome(&self, model: &Tagger) -> Outcome {
        let listener = Listener { tagger: model.valid(), scale: self.scale, frames: self.eat.frames, bank: None };
        Outcome::Exam(Exam {
            pipeline: Pipeline::Eat(listener),
            validation: self.data.corpus.indices(Split::Validation).collect(),
            pool: self.pool.clone(),
            labels_from: self.labels_from.clone(),
        })
    }

    fn get_precision(&self) -> Precision {
        self.eat.precision
    }

    fn gradient_limit(&self) -> Option<f64> {
        Some(self.settings.gradient_limit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_block_learns_slower_than_the_one_above_it() {
        let eat = super::super::Settings { width: 8, blocks: 2, heads: 1, ..Default::default() };
        let settings = Settings { layer_decay: 0.5, ..Settings::default() };
        let parameters = state::parameters(&tagger(&eat, 3, Dice(1), &Device::flex()));
        let paces = parameters.iter().map(|(path, ..)| settings.pace(path, 2)).dedup().collect_vec();
        assert_eq!(paces, [1.0, 0.25, 0.5, 1.0]);
    }
}
