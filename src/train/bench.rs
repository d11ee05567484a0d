//! Timing the real training step, inference, and features.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use burn::tensor::Device;
use itertools::Itertools;

use super::adapt::{Adapt, Lab, Model};
use super::data::{Data, Dice};
use super::eat::finetune::{self, Finetune};
use super::eat::pretrain::Pretrain;
use super::feed::feed;
use super::learner::Learner;
use super::lesson::{Lesson, Outcome};
use super::monitor::Monitor;
use super::pipeline::{Heard, Pipeline};
use super::resnet::{Resnet, classifier::Classify};
use super::{Inputs, Settings};
use crate::compute::Compute;
use crate::compute::{read_values, synchronize};
use crate::features::Kind;
use crate::models::adapt::cyclegan;
use crate::runs::Stage;

/// Each phase lasts at least so long, and so many calls.
const WARM_UP: (Duration, usize) = (Duration::from_millis(300), 1);
const MEASURE: (Duration, usize) = (Duration::from_secs(2), 3);

/// Medians.
pub struct Timing {
    pub work: Duration,
    pub inference: Option<Duration>,
    pub clips: usize,
}

/// Checks the corpus and fills an empty cache.
pub fn features(settings: &Settings, kind: &Kind) -> Result<Timing> {
    let (cache, start) = (tempfile::tempdir()?, Instant::now());
    let data = open(settings, kind, cache.path())?;
    Ok(Timing { work: start.elapsed(), inference: None, clips: data.fingerprint.clips.iter().flatten().count() })
}

pub fn step(settings: &Settings, stage: Stage, device: &Device, compute: Compute) -> Result<Timing> {
    let (cache, dice) = (tempfile::tempdir()?, Dice(1));
    let data = &open(settings, &settings.features(stage), cache.path())?;
    settings.fit(&data.corpus)?;
    match stage {
        Stage::Classifier => time(&Classify::new(&settings.classifier, data, None, dice), device, compute),
        Stage::Adapt => {
            ensure!(settings.adapt.model == Some(Model::Cyclegan), "this benchmark is of CycleGAN; leave adapt.model");
            let classifier = settings.classifier.model(data.corpus.classes.len(), dice, device);
            time(&Adapt::new(&cyclegan::OBJECTIVE, Lab { all: settings, data, dice, classifier })?, device, compute)
        }
        Stage::Pretrain => time(&Pretrain::new(settings, data, &[], dice)?, device, compute),
        Stage::Finetune | Stage::SelfTrain(_) | Stage::Knn | Stage::Import => {
            let origin = finetune::own_origin(settings, data, Path::new(""), &Monitor::default())?;
            time(&Finetune::new(settings, data, &[], dice, origin, Vec::new())?, device, compute)
        }
    }
}

fn open(settings: &Settings, kind: &Kind, cache: &Path) -> Result<Data> {
    let corpus = Inputs::new(Path::new(""), cache, &|_, _| {}).corpus(&settings.corpus, kind)?;
    Data::open(&corpus, kind, cache, &Monitor::default())
}

fn time(lesson: &impl Lesson, device: &Device, compute: Compute) -> Result<Timing> {
    let (mut learner, monitor) = (Learner::new(lesson, device)?, Monitor::default());
    feed(lesson, 0..usize::MAX, (&device.clone().autodiff(), compute.room_for_features()), |batches| {
        let mut next = || batches.next().context("the batches ran out");
        let first = next()?.input;
        let work = median(|| {
            let batch = next()?;
            compute.attend(|| learner.step(lesson, batch, &monitor))?;
            synchronize(device)
        })?;

        let [clips, frames, bands] = first.dims();
        let clip = |features: &[f32]| Heard { features: features.into(), ..Heard::default() };
        let mut heard = read_values(first)?.chunks(frames * bands).map(clip).collect_vec();
        let Outcome::Exam(exam) = lesson.outcome(&learner.model) else {
            return Ok(Timing { work, inference: None, clips });
        };
        let inference = match &exam.pipeline {
            Pipeline::Resnet(Resnet { adapter: Some(adapter), .. }) => {
                // The batch holds both sides of each pair.
                heard.truncate(clips / 2);
                median(|| compute.attend(|| adapter.adapt(&mut heard.clone(), device)))
            }
            pipeline => median(|| compute.attend(|| pipeline.hear(&mut heard, device)).map(drop)),
        };
        Ok(Timing { work, inference: Some(inference?), clips: heard.len() })
    })
}

fn median(mut call: impl FnMut() -> Result<()>) -> Result<Duration> {
    let mut times = Vec::new();
    for (lasting, calls) in [WARM_UP, MEASURE] {
        times.clear();
        while times.len() < calls || times.iter().sum::<Duration>() < lasting {
            let start = Instant::now();
            call()?;
            times.push(start.elapsed());
        }
    }
    times.sort();
    Ok(times[times.len() / 2])
}
