//! The `pretrain` stage: a student learns to tell, from a few patches, what its teacher makes of the whole clip.

use anyhow::Result;
use burn::optim::ModuleOptimizer;
use burn::tensor::Device;
use itertools::chain;
use serde::{Deserialize, Serialize};

use super::blend::{Blend, Example, Other, OtherCorpus};
use super::scale::Scale;
use super::update;
use crate::compute::ops::Precision;
use crate::corpus::Split;
use crate::models::eat::{BANDS, DecoderShape, Masking, Objective, PATCH, Pretrainer};
use crate::models::state;
use crate::runs::arrays::nest;
use crate::train::data::{Data, Dice};
use crate::train::feed::{Batch, Clip, Draw};
use crate::train::lesson::{Lesson, Loss, Outcome, Schedule};
use crate::train::optimizer::adamw;
use crate::train::settings::{Invalid, bounds, require, within};

/// The spread of healthy targets is near 1.
const COLLAPSED_SPREAD: f32 = 0.1;
/// Targets that follow from a patch's position alone keep their spread, but leave the decoder next to no error.
const COLLAPSED_FRAME_LOSS: f32 = 0.02;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub steps: usize,
    pub batch: usize,
    pub at_once: usize,
    pub masks: usize,
    pub mask_ratio: f64,
    pub mask_block: usize,
    pub decoder_layers: usize,
    pub decoder_groups: usize,
    pub utterance_weight: f64,
    pub learning_rate: f64,
    pub warmup: f64,
    pub beta1: f64,
    pub beta2: f64,
    pub weight_decay: f64,
    pub gradient_limit: f64,
    pub ema: f64,
    pub final_ema: f64,
    /// The length of the ramp from `ema` to `final_ema`, as a multiple of `steps`.
    pub ema_ramp: f64,
    /// Permits a schedule that leaves the teacher close to its initial weights. It changes no result.
    pub allow_random_teacher: bool,
    /// Of each clip of the target corpus.
    pub weight: f64,
    pub corpora: Vec<OtherCorpus>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            steps: 20_000,
            batch: 48,
            at_once: 2,
            masks: 16,
            mask_ratio: 0.8,
            mask_block: 5,
            decoder_layers: 6,
            decoder_groups: 16,
            utterance_weight: 192.0,
            learning_rate: 5e-4,
            warmup: 0.13,
            beta1: 0.9,
            beta2: 0.95,
            weight_decay: 0.05,
            gradient_limit: 4.0,
            ema: 0.9998,
            final_ema: 0.99999,
            ema_ramp: 0.25,
            allow_random_teacher: false,
            weight: 10.0,
            corpora: Vec::new(),
        }
    }
}

impl Settings {
    pub fn validate(&self, eat: &super::Settings) -> Result<(), Invalid> {
        within("pretrain.steps", self.steps, bounds::STEPS)?;
        within("pretrain.batch", self.batch, bounds::BATCH)?;
        within("pretrain.at_once", self.at_once, bounds::BATCH)?;
        within("pretrain.masks", self.masks, 1..=256)?;
        within("pretrain.mask_ratio", self.mask_ratio, 0.0..=1.0)?;
        let patches = eat.frames / PATCH * BANDS / PATCH;
        let splits = (1..patches).contains(&self.masking().visible(patches));
        require("pretrain.mask_ratio", splits, format!("must hide some of the {patches} patches, but not all"))?;
        within("pretrain.mask_block", self.mask_block, 1..=BANDS / PATCH)?;
        within("pretrain.decoder_layers", self.decoder_layers, 1..=48)?;
        let divides = eat.width.is_multiple_of(self.decoder_groups);
        require("pretrain.decoder_groups", divides, format!("must divide the width, {}", eat.width))?;
        within("pretrain.utterance_weight", self.utterance_weight, 0.0..=1e6)?;
        within("pretrain.learning_rate", self.learning_rate, bounds::RATE)?;
        within("pretrain.warmup", self.warmup, 0.0..=1.0)?;
        within("pretrain.beta1", self.beta1, bounds::BETA)?;
        within("pretrain.beta2", self.beta2, bounds::BETA)?;
        within("pretrain.weight_decay", self.weight_decay, 0.0..=1.0)?;
        within("pretrain.gradient_limit", self.gradient_limit, bounds::GRADIENT_LIMIT)?;
        within("pretrain.ema", self.ema, 0.0..=1.0)?;
        within("pretrain.final_ema", self.final_ema, 0.0..=1.0)?;
        within("pretrain.ema_ramp", self.ema_ramp, 0.0..=1e6)?;
        within("pretrain.weight", self.weight, 1e-6..=1e6)?;
        self.corpora.iter().try_for_each(|other| other.validate("pretrain.corpora"))
    }

    fn masking(&self) -> Masking {
        Masking { masks: self.masks, ratio: self.mask_ratio, block: self.mask_block }
    }
}

pub struct Pretrain<'a> {
    eat: &'a super::Settings,
    settings: &'a Settings,
    dice: Dice,
    blend: Blend<'a>,
    scale: Scale,
}

impl<'a> Pretrain<'a> {
    pub fn new(all: &'a crate::train::Settings, data: &'a Data, others: &'a [Other], dice: Dice) -> Result<Self> {
        let (eat, settings) = (&all.eat, &all.pretrain);
        let example = |data, weight| move |clip| Example { data, clip, label: None, weight };
        let own = data.corpus.indices(Split::Train).map(example(data, settings.weight));
        let more = |other: &'a Other| other.clips.iter().copied().map(example(&other.data, other.settings.weight));
        let blend = Blend::new(chain!(own, others.iter().flat_map(more)).collect())?;
        Ok(Self { eat, settings, dice, blend, scale: Scale::of_training_clips(data).unless_set(eat) })
    }
}

impl Lesson for Pretrain<'_> {
    type Model = Pretrainer;

    const IS_SMOOTH: bool = true;

    fn schedule(&self) -> Schedule {
        let Settings { steps, batch, .. } = *self.settings;
        Schedule { steps, steps_per_epoch: self.blend.steps_per_epoch(batch), validate_every: steps }
    }

    fn model(&self, device: &Device) -> Result<Pretrainer> {
        let decoder = DecoderShape { layers: self.settings.decoder_layers, groups: self.settings.decoder_groups };
        Ok(Pretrainer::new(self.eat.shape(), decoder, &mut self.dice.rng("encoder", 0), device))
    }

    fn optimizer(&self, model: &Pretrainer) -> ModuleOptimizer {
        adamw(model, [self.settings.beta1, self.settings.beta2], self.settings.weight_decay, |_| 1.0)
    }

    fn learning_rate(&self, step: usize) -> f64 {
        update::learning_rate(step, self.settings.steps, self.settings.warmup, [self.settings.learning_rate, 0.0])
    }

    fn clips(&self) -> impl Iterator<Item = Clip<'_>> {
        self.blend.clips()
    }

    fn draw(&self, step: usize) -> Draw<'_> {
        self.blend.draw(self.settings.batch, self.eat.frames, &mut self.dice.rng("draw", step))
    }

    fn losses(&self, model: &Pretrainer, Batch { step, input, .. }: Batch) -> impl Iterator<Item = Loss> {
        let Settings { batch, at_once, utterance_weight, .. } = *self.settings;
        let input = self.scale.apply(input);
        update::passes(self.dice, step, [batch, at_once], move |clips, rngs| {
            let objective = || model.objective(input.clone().slice([clips]), self.settings.masking(), rngs);
            let Objective { frame, utterance, spread } = self.eat.precision.during(objective);
            let total = (frame.clone() + utterance.clone() * utterance_weight) * (self.eat.width as f64).sqrt();
            Loss { total, terms: vec![("frame", frame), ("utterance", utterance), ("spread", spread)] }
        })
    }

    fn outcome(&self, model: &Pretrainer) -> Outcome {
        Outcome::Weights(chain!(nest("encoder", state::export(&model.student)), [self.scale.array()]).collect())
    }

    fn get_precision(&self) -> Precision {
        self.eat.precision
    }

    fn gradient_limit(&self) -> Option<f64> {
        Some(self.settings.gradient_limit)
    }

    fn after_step(&self, model: Pretrainer, step: usize) -> Pretrainer {
        model.follow(self.settings.compute_decay(step))
    }

    fn warning(&self, term: &str, value: f32) -> Option<&'static str> {
        let collapsed = term == "spread" && value < COLLAPSED_SPREAD || term == "frame" && value < COLLAPSED_FRAME_LOSS;
        collapsed.then_some("the targets have collapsed; lower the learning rate or raise pretrain.ema")
    }
}
