//! Everything that an experiment file can set, but the seed.

use std::fmt::Display;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use burn::tensor::Device;
use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};

use super::adapt::{self, Need};
use super::eat::{self, finetune, finetune::Start, knn, pretrain, self_train};
use super::pipeline::Adapter;
use super::resnet::{self, classifier};
use crate::compute::Compute;
use crate::corpus::{self, Corpus, Split};
use crate::features;
use crate::runs::arrays::Arrays;
use crate::runs::{Spec, Stage};

/// The most frames that a small run has in memory together.
const SMALL_PASS: usize = 16_384;

/// A bad setting's dotted key, and what is wrong with it.
pub type Invalid = (String, String);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub corpus: corpus::Settings,
    pub features: features::Settings,
    pub classifier: classifier::Settings,
    pub adapt: adapt::Settings,
    pub eat: eat::Settings,
    pub pretrain: pretrain::Settings,
    pub finetune: finetune::Settings,
    pub self_train: self_train::Settings,
    pub knn: knn::Settings,
}

impl Settings {
    /// The keys that decide which stages there are.
    pub const SWITCHES: [&str; 4] = ["adapt.model", "finetune.from", "self_train.rounds", "knn.neighbours"];
    /// The keys that make a self-training policy.
    pub const POLICY_KEYS: [&str; 3] = ["self_train.threshold", "self_train.rule", "self_train.calibrated"];

    pub fn of(spec: &Spec) -> Result<Self> {
        Self::deserialize(&spec.settings).with_context(|| format!("cannot read the settings of run {}", spec.id))
    }

    pub fn understands(spec: &Spec) -> bool {
        spec.revision <= Self::revision(spec.stage) && Self::of(spec).is_ok()
    }

    /// The chain of stages, each built on the one before.
    pub fn stages(&self) -> Vec<Stage> {
        let Some(start) = self.finetune.from else {
            return chain!([Stage::Classifier], self.adapt.model.map(|_| Stage::Adapt)).collect();
        };
        let pretrain = (start == Start::Pretrain).then_some(Stage::Pretrain);
        let rounds = (1..=self.self_train.rounds).map(Stage::SelfTrain);
        chain!(pretrain, [Stage::Finetune], rounds, (self.knn.neighbours > 0).then_some(Stage::Knn)).collect()
    }

    /// Raised whenever the same settings would give another result, which includes changing a default.
    pub fn revision(stage: Stage) -> u32 {
        match stage {
            Stage::Classifier | Stage::Adapt => 2,
            Stage::Pretrain | Stage::Finetune | Stage::SelfTrain(_) | Stage::Knn => 2,
            Stage::Import => 1,
        }
    }

    /// The tables that decide the result of `stage`: its own, and those of the stages before it.
    pub fn tables(&self, stage: Stage) -> Vec<&'static str> {
        let own = |stage| match stage {
            Stage::Classifier => &["features", "classifier"][..],
            Stage::Adapt => &["features", "classifier", "adapt"],
            Stage::Pretrain => &["eat", "pretrain"],
            Stage::Finetune => &["eat", "finetune"],
            Stage::SelfTrain(_) => &["self_train"],
            Stage::Knn => &["knn"],
            Stage::Import => &[],
        };
        // These have nothing before them, whatever stages their own settings spell.
        let is_first = matches!(stage, Stage::Pretrain | Stage::Import);
        let before = self.stages().into_iter().take_while(|&earlier| earlier < stage && !is_first);
        chain!(&["corpus"], before.chain([stage]).flat_map(own)).copied().unique().collect()
    }

    /// Whether `stage` would leave most of `compute` idle, so that other runs may share it.
    pub fn is_small(&self, stage: Stage, compute: Compute) -> bool {
        let Self { classifier, adapt, eat, pretrain, finetune, .. } = self;
        let (width, widest, frames) = match stage {
            Stage::Classifier => (classifier.width, 16, classifier.batch * classifier.crop),
            Stage::Adapt => {
                let (width, frames) = (adapt.width.max(adapt.discriminator_width / 2), adapt.batch * adapt.frames);
                match compute {
                    // Its gradients pass through the classifier.
                    _ if adapt.kl > 0.0 => {
                        (width.max(classifier.width), 16, frames.max(adapt.kl_batch * classifier.crop))
                    }
                    Compute::Cpu => (width.max(classifier.width), 16, frames),
                    // Its patches are tiny, so that even the paper's networks keep a GPU waiting.
                    _ => (width, 64, frames),
                }
            }
            Stage::Pretrain => (eat.width, 128, pretrain.at_once.min(pretrain.batch) * pretrain.masks * eat.frames),
            Stage::Finetune | Stage::SelfTrain(_) | Stage::Knn => {
                (eat.width, 128, finetune.at_once.min(finetune.batch) * eat.frames)
            }
            Stage::Import => return true,
        };
        width <= widest && frames <= SMALL_PASS
    }

    /// What the models of `stage` hear.
    pub fn features(&self, stage: Stage) -> features::Kind {
        match stage {
            Stage::Classifier | Stage::Adapt | Stage::Import => features::Kind::Mel(self.features.clone()),
            Stage::Pretrain | Stage::Finetune | Stage::SelfTrain(_) | Stage::Knn => features::Kind::Fbank,
        }
    }

    /// The corpora that `stage` trains on besides the target.
    pub fn other_corpora(&self, stage: Stage) -> &[eat::OtherCorpus] {
        match stage {
            Stage::Pretrain => &self.pretrain.corpora,
            Stage::Finetune | Stage::SelfTrain(_) => &self.finetune.corpora,
            Stage::Classifier | Stage::Adapt | Stage::Knn | Stage::Import => &[],
        }
    }

    /// What its ResNet takes beyond the source device's labelled clips.
    pub fn needs(&self) -> Vec<Need> {
        let labels = (self.classifier.devices == classifier::Devices::All).then_some(Need::TargetLabels);
        chain!(labels, self.adapt.model.map(|model| model.method().needs(&self.adapt))).unique().collect()
    }

    /// The one in `weights`, if it adapts.
    pub fn adapter(&self, weights: &Arrays, device: &Device) -> Result<Option<Box<dyn Adapter>>> {
        self.adapt.model.map(|model| model.method().load(self, weights, device)).transpose()
    }

    /// Files go by their contents, not by where they lie.
    pub fn without_paths(mut self) -> Self {
        let others = chain!(&mut self.pretrain.corpora, &mut self.finetune.corpora).map(|other| &mut other.path);
        chain!([&mut self.corpus.path], others).for_each(|path| path.clear());
        (self.finetune.checkpoint, self.classifier.responses.folder) = (None, None);
        self
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        self.features.validate().map_err(|(key, why)| (format!("features.{key}"), why))?;
        self.classifier.validate()?;
        self.adapt.validate()?;
        self.eat.validate()?;
        if self.finetune.from == Some(Start::Pretrain) {
            self.pretrain.validate(&self.eat)?;
        }
        self.finetune.validate()?;
        self.self_train.validate()?;
        let one_paper = self.adapt.model.is_none() || self.finetune.from.is_none();
        require("adapt.model", one_paper, "adaptation serves the ResNet; set this or finetune.from, not both")?;
        let has_eat = self.finetune.from.is_some();
        require("self_train.rounds", has_eat || self.self_train.rounds == 0, "needs finetune.from")?;
        require("knn.neighbours", has_eat || self.knn.neighbours == 0, "needs finetune.from")
    }

    /// Fails for settings that stored runs may have, but with which `stage` must not start training.
    pub fn validate_new_run(&self, stage: Stage) -> Result<()> {
        if stage == Stage::Pretrain { self.pretrain.validate_ema_schedule() } else { Ok(()) }
    }

    /// Fails if `corpus` lacks the clips that a stage needs.
    pub fn fit(&self, corpus: &Corpus) -> Result<()> {
        let classes = corpus.classes.len();
        ensure!(classes > 1, "a classifier needs two classes, and the corpus has {classes}");
        if self.finetune.from.is_some() {
            return eat::Labels::new(corpus, self).suffice(corpus, self.self_train.rounds > 0);
        }
        for split in [Split::Train, Split::Validation] {
            let clips = resnet::labelled_source(corpus, split);
            ensure!(!clips.is_empty(), "the source device has no labelled {split} clips");
        }
        self.adapt.model.map_or(Ok(()), |model| model.method().suits(&self.adapt, corpus))
    }
}

/// Of the settings that several stages have.
pub(super) mod bounds {
    use std::ops::RangeInclusive;

    pub const STEPS: RangeInclusive<usize> = 1..=100_000_000;
    pub const BATCH: RangeInclusive<usize> = 1..=4096;
    pub const RATE: RangeInclusive<f64> = 0.0..=100.0;
    pub const BETA: RangeInclusive<f64> = 0.0..=0.999_999;
    pub const GRADIENT_LIMIT: RangeInclusive<f64> = 1e-6..=1e9;
}

pub(super) fn require(key: &str, holds: bool, otherwise: impl Display) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err((key.into(), otherwise.to_string())) }
}

pub(super) fn within<T: PartialOrd + Display>(key: &str, value: T, range: RangeInclusive<T>) -> Result<(), Invalid> {
    require(key, range.contains(&value), format_args!("{value} is not between {} and {}", range.start(), range.end()))
}
