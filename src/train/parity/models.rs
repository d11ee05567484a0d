//! The training-step check for every model, on synthetic clips.

use std::path::Path;

use anyhow::Result;
use burn::tensor::Device;
use strum::IntoEnumIterator;

use super::{Parity, check_step};
use crate::compute::Compute;
use crate::runs::Stage;
use crate::train::adapt::{Lab, Model};
use crate::train::data::{Data, Dice};
use crate::train::eat::finetune::{self, Finetune};
use crate::train::eat::pretrain::Pretrain;
use crate::train::monitor::Monitor;
use crate::train::resnet::classifier::Classify;
use crate::train::{Inputs, Settings};

/// Checks a step of each model that `settings` describe on their corpus, and passes its name and result to `on_result`.
pub fn check_every_model(
    settings: &Settings,
    seed: u64,
    device: &Device,
    compute: Compute,
    cache: &Path,
    mut on_result: impl FnMut(&str, Result<Parity>) -> Result<()>,
) -> Result<()> {
    let dice = Dice(seed);
    let monitor = Monitor::default();
    let mel_kind = settings.features(Stage::Classifier);
    let corpus = Inputs::new(Path::new(""), cache, &|_, _| {}).corpus(&settings.corpus, &mel_kind)?;

    let mel = Data::open(&corpus, &mel_kind, cache, &monitor)?;
    let classify = Classify::new(&settings.classifier, &mel, None, dice);
    on_result(&Stage::Classifier.title(), check_step(&classify, device, compute))?;
    for model in Model::iter() {
        let classifier = settings.classifier.model(mel.corpus.classes.len(), dice, device);
        let lab = Lab { all: settings, data: &mel, dice, classifier };
        if let Some(result) = model.method().check(lab, device, compute) {
            on_result(&model.to_string(), result)?;
        }
    }

    let fbank = Data::open(&corpus, &settings.features(Stage::Pretrain), cache, &monitor)?;
    let pretrain = Pretrain::new(settings, &fbank, &[], dice)?;
    on_result(&Stage::Pretrain.title(), check_step(&pretrain, device, compute))?;
    let origin = finetune::own_origin(settings, &fbank, Path::new(""), &monitor)?;
    let finetune = Finetune::new(settings, &fbank, &[], dice, origin, Vec::new())?;
    on_result(&Stage::Finetune.title(), check_step(&finetune, device, compute))
}
