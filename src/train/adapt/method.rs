//! What the rest of the program asks of an adaptation method.

use anyhow::Result;
use burn::tensor::Device;

use super::Settings;
use crate::compute::Compute;
use crate::corpus::{Corpus, Split};
use crate::models::Classifier;
use crate::runs::arrays::Arrays;
use crate::train::data::{Data, Dice, device_names};
use crate::train::exam::Exam;
use crate::train::job::Job;
use crate::train::parity::Parity;
use crate::train::pipeline::{Adapter, Pipeline};
use crate::train::resnet::Resnet;
use crate::train::settings::Invalid;

/// Every `Objective` is one, and so is every `Correction`.
pub trait Method: Sync {
    fn needs(&self, settings: &Settings) -> Need;

    fn validate(&self, _settings: &Settings) -> Result<(), Invalid> {
        Ok(())
    }

    /// Whether it reads the key `name` of the `[adapt]` table.
    fn reads_key(&self, name: &str) -> bool;

    /// Fails if `corpus` lacks the clips that it learns from.
    fn suits(&self, settings: &Settings, corpus: &Corpus) -> Result<()>;

    /// Learns, and hands in an exam.
    fn train(&self, lab: Lab, job: Job) -> Result<()>;

    /// From the `weights` that its adapter gave.
    fn load(&self, all: &crate::train::Settings, weights: &Arrays, device: &Device) -> Result<Box<dyn Adapter>>;

    /// Its first step on `device` against the CPU's, if it takes steps.
    fn check(&self, _lab: Lab, _device: &Device, _compute: Compute) -> Option<Result<Parity>> {
        None
    }

    /// At least so many weights train, and a pass keeps at least so many values.
    fn size(&self, _all: &crate::train::Settings) -> [usize; 2] {
        [0, 0]
    }
}

/// What a method takes beyond the source device's labelled clips.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
pub enum Need {
    #[strum(to_string = "pairs")]
    Pairs,
    #[strum(to_string = "target labels")]
    TargetLabels,
    /// And training audio from it.
    #[strum(to_string = "test device")]
    TestDevice,
}

/// What a method learns from.
pub struct Lab<'a> {
    pub all: &'a crate::train::Settings,
    pub data: &'a Data,
    pub dice: Dice,
    /// Frozen.
    pub classifier: Classifier,
}

impl Lab<'_> {
    /// `labelled` are the clips whose labels the method read.
    pub fn exam(&self, adapter: Box<dyn Adapter>, labelled: impl Iterator<Item = usize>) -> Exam {
        let (corpus, bands) = (&self.data.corpus, self.data.store.bands());
        let taught = self.all.classifier.examples(corpus, Split::Train).into_iter().map(|(clip, _)| clip);
        Exam {
            pipeline: Pipeline::Resnet(Resnet { adapter: Some(adapter), classifier: self.classifier.clone(), bands }),
            validation: corpus.indices(Split::Validation).collect(),
            pool: Vec::new(),
            labels_from: device_names(corpus, taught.chain(labelled)),
        }
    }
}
