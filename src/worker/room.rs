//! Refuses work that cannot fit in memory or on the disk, before any of it is queued.

use std::fs;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use indicatif::DecimalBytes;
use itertools::Itertools;

use super::dispatch::Venue;
use crate::experiment::{Planned, Workspace};
use crate::runs::{Attempt, Run, Stage};
use crate::train::{Footprint, Settings, suggest_memory_keys};
use crate::{features, files};

/// Each of `runs` comes with what it was before, if it has been queued before.
pub fn check<'a>(
    workspace: &Workspace,
    runs: impl Iterator<Item = &'a (&'a Planned, Option<Run>)>,
    Venue { compute, slurm }: Venue,
) -> Result<()> {
    // This host says nothing of a cluster's nodes.
    let (memory, mut cached) = ((!slurm).then(|| compute.memory()).flatten().unwrap_or(u64::MAX), Vec::new());
    let (mut results, mut checkpoints, mut features, mut copied) = (0, 0, 0, Vec::new());
    for (Planned { experiment, spec, corpora, .. }, earlier) in runs {
        let settings = Settings::of(spec)?;
        settings.validate_new_run(spec.stage).with_context(|| format!("cannot run {experiment}"))?;
        let needs = Footprint::of(&settings, spec.stage, &corpora[0]);
        ensure!(
            needs.memory <= memory,
            "cannot run {experiment}: its {} stage needs at least {} of memory, and {compute} has {}; {}",
            spec.stage,
            DecimalBytes(needs.memory),
            DecimalBytes(memory),
            suggest_memory_keys(&settings, spec.stage),
        );
        // Checkpoints go when their run finishes.
        let saved = earlier.iter().flat_map(|run| &run.attempts).flat_map(Attempt::checkpoints).flat_map(fs::metadata);
        checkpoints = needs.checkpoints.saturating_sub(saved.map(|file| file.len()).sum()).max(checkpoints);
        results += needs.results;
        let responses = &settings.classifier.responses;
        let copying = (Rc::as_ptr(&corpora[0]), settings.features.clone(), responses.folder.clone(), responses.copies);
        if spec.stage == Stage::Classifier && responses.share > 0.0 && !copied.contains(&copying) {
            let (_, copies) = responses.open(&workspace.root)?.plan(&corpora[0].corpus, &corpora[0].fingerprint);
            features += features::uncached_bytes(&copies, &settings.features(spec.stage), &workspace.cache) as u64;
            copied.push(copying);
        }
        for corpus in corpora {
            let entry = (Rc::as_ptr(corpus), settings.features(spec.stage));
            if !cached.contains(&entry) {
                features += features::uncached_bytes(&corpus.fingerprint.clips, &entry.1, &workspace.cache) as u64;
                cached.push(entry);
            }
        }
    }

    let needs = [(workspace.runs.path(), results + checkpoints), (&workspace.cache, features)];
    let needs =
        needs.into_iter().filter_map(|(folder, bytes)| Some((folder, bytes, files::disk(folder)?))).collect_vec();
    for (folder, _, disk) in &needs {
        let needed: u64 = needs.iter().filter(|(.., other)| other.id == disk.id).map(|(_, bytes, _)| bytes).sum();
        ensure!(
            needed <= disk.free,
            "these runs need about {} on the disk of {}, which has {} free; \
             make room, or put `runs` and `cache` elsewhere in sceneshift.toml",
            DecimalBytes(needed),
            folder.display(),
            DecimalBytes(disk.free),
        );
    }
    Ok(())
}
