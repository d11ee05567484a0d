//! From a queued run to its stage's lesson: the data, and what the runs before it left.

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;
use serde::de::IgnoredAny;

use super::adapt::Lab;
use super::data::{Data, Dice};
use super::eat::finetune::{self, Finetune, Start};
use super::eat::{Other, knn, pretrain::Pretrain};
use super::job::{Job, Site};
use super::monitor::Monitor;
use super::pipeline::Pipeline;
use super::resnet::classifier::Classify;
use super::trainer::teach;
use super::{Inputs, Settings};
use crate::compute::{self, Compute};
use crate::runs::arrays::{self, Arrays};
use crate::runs::{Attempt, Folder, Outputs, Run, Stage};

pub fn train(run: &Run, compute: Compute, site: &Site, monitor: &Monitor) -> Result<()> {
    let Site { root, runs, cache, checkpoint_every } = site;
    let (spec, dice) = (&run.spec, Dice(run.spec.seed));
    ensure!(spec.revision == Settings::revision(spec.stage), "another version queued this; run its experiment again");
    let (settings, device) = (&Settings::of(spec)?, &compute::open(compute, cache)?);
    settings.validate().map_err(|(key, why)| anyhow!("{key}: {why}"))?;

    let checking = |done, total| monitor.count("checking", done, total);
    let (mut inputs, kind) = (Inputs::new(root, cache, &checking), &settings.features(spec.stage));
    let unchanged = inputs.corpus(&settings.corpus, kind)?.fingerprint.corpus == spec.corpus
        && spec.inputs.ends_with(&inputs.others(settings, spec.stage)?);
    ensure!(unchanged, "a corpus, checkpoint or response changed after this was queued; run its experiment again");
    let mut open = |corpus: &_| Data::open(&*inputs.corpus(corpus, kind)?, kind, cache, monitor);
    let data = &open(&settings.corpus)?;
    let others = settings.other_corpora(spec.stage).iter();
    let others: Vec<_> =
        others.map(|it| open(&it.settings()).map(|own| Other::new(it, own, data, monitor))).try_collect()?;

    let job =
        Job { run, attempt: &run.requested(), data, device, compute, monitor, checkpoint_every: *checkpoint_every };
    let lineage = lineage(job, runs)?;
    let before = || lineage.first().context("the run names none before it");
    match spec.stage {
        Stage::Classifier => {
            let copies = inputs.responses(&settings.classifier.responses)?.copy(data, kind, cache, monitor)?;
            teach(&Classify::new(&settings.classifier, data, Some(&copies), dice), job)
        }
        Stage::Adapt => {
            let (Pipeline::Resnet(resnet), ..) = Pipeline::load(before()?, device)? else { bail!("it needs a ResNet") };
            let model = settings.adapt.model.context("the run names no adaptation model")?;
            model.method().train(Lab { all: settings, data, dice, classifier: resnet.classifier }, job)
        }
        Stage::Pretrain => teach(&Pretrain::new(settings, data, &others, dice)?, job),
        Stage::Finetune | Stage::SelfTrain(_) => {
            let is_round = spec.stage != Stage::Finetune;
            let origin = match lineage.last() {
                _ if is_round && !settings.self_train.restart => weights(before()?)?,
                Some(pretrained) if settings.finetune.from == Some(Start::Pretrain) => weights(pretrained)?,
                _ => finetune::own_origin(settings, data, root, monitor)?,
            };
            let outputs = is_round.then(|| Outputs::load(before()?)).transpose()?;
            let guessed = outputs.map(|outputs| settings.self_train.guesses(&outputs, &data.corpus, monitor));
            let lesson = Finetune::new(settings, data, &others, dice, origin, guessed.unwrap_or_default())?;
            lesson.note().into_iter().for_each(|note| monitor.note(note));
            teach(&lesson, job)
        }
        Stage::Import => bail!("imported predictions cannot be trained"),
        Stage::Knn => {
            let (Pipeline::Eat(listener), ..) = Pipeline::load(before()?, device)? else { bail!("it needs an EAT") };
            knn::run(settings, listener, Outputs::load(before()?)?.listing.labels_from, job)
        }
    }
}

/// The attempts that this one builds on, nearest first. They stay the same if their runs are trained again meanwhile.
fn lineage(job: Job, runs: &Folder) -> Result<Vec<Attempt>> {
    let (mut lineage, mut run, mut attempts) = (Vec::new(), job.run.clone(), job.run.attempts.clone());
    while let Some(id) = run.spec.upstream.first() {
        let upstream = runs.open(id)?;
        ensure!(upstream.spec.stage < run.spec.stage, "run {id} cannot come before run {}", run.id());
        let used = attempts.iter().find_map(|attempt| attempt.built_on(&upstream.path)).or(upstream.result.clone());
        attempts = vec![used.with_context(|| format!("run {id}, which it builds on, is unfinished"))?];
        lineage.extend(attempts.clone());
        run = upstream;
    }
    lineage.first().map_or(Ok(()), |nearest| job.attempt.build_on(nearest))?;
    Ok(lineage)
}

fn weights(attempt: &Attempt) -> Result<Arrays> {
    arrays::load(&attempt.weights()).map(|(weights, IgnoredAny)| weights)
}
