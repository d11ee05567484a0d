//! A finished run applied to new audio.

use std::path::Path;

use anyhow::{Result, ensure};
use burn::tensor::Device;
use itertools::Itertools;
use rayon::prelude::*;

use crate::audio;
use crate::compute::{self, Compute};
use crate::corpus::{Counter, Progress, is_silent};
use crate::metrics::most_probable;
use crate::runs::{Attempt, Stage};
use crate::text::count;
use crate::train::InferenceCheck;
use crate::train::pipeline::{Heard, Pipeline, batches};

/// Bounds the features in memory.
const FILES_AT_ONCE: usize = 128;

/// An audio file, and the device that recorded it if that is known.
pub type Recorded<'a> = (&'a Path, Option<&'a str>);

pub struct Prediction {
    pub label: String,
    /// The label's probability.
    pub confidence: f32,
    /// Whether the clip is silent, so that its label says nothing about a scene.
    pub is_silent: bool,
}

struct PassOutput {
    /// The rows of all files, concatenated.
    values: Vec<f32>,
    classes: Vec<String>,
    /// Whether each file is silent.
    silence_flags: Vec<bool>,
}

/// A finished run, and where it computes.
#[derive(Clone, Copy)]
pub struct Trained<'a> {
    pub attempt: &'a Attempt,
    pub stage: Stage,
    pub compute: Compute,
    pub cache: &'a Path,
}

impl Trained<'_> {
    /// One for each of `files`.
    pub fn predict(self, files: &[Recorded], progress: Progress) -> Result<Vec<Prediction>> {
        let PassOutput { values: probabilities, classes, silence_flags } =
            self.apply(Pipeline::hear, files, progress)?;
        let best = probabilities.chunks_exact(classes.len()).filter_map(most_probable);
        let predictions = best.zip(silence_flags).map(|((class, confidence), is_silent)| Prediction {
            label: classes[class].clone(),
            confidence,
            is_silent,
        });
        Ok(predictions.collect())
    }

    /// `[files, width]`.
    pub fn embed(self, files: &[Recorded], progress: Progress) -> Result<Vec<f32>> {
        self.apply(Pipeline::embed, files, progress).map(|output| output.values)
    }

    /// What `pass` gives for all `files`. Fails, naming them all, if any cannot be read.
    fn apply(
        self,
        pass: impl Fn(&Pipeline, &mut [Heard], &Device) -> Result<Vec<f32>> + Sync,
        files: &[Recorded],
        progress: Progress,
    ) -> Result<PassOutput> {
        let Self { attempt, stage, compute, cache } = self;
        let device = compute::open(compute, cache)?;
        let (pipeline, settings, classes) = Pipeline::load(attempt, &device)?;
        let (kind, counter) = (settings.features(stage), Counter::new(files.len(), progress));
        let extractor = kind.extractor();
        let mut check = InferenceCheck::new(&pipeline, &settings, classes.len(), &device, compute)?;

        let (mut values, mut unreadable) = (Vec::new(), Vec::new());
        let mut silence_flags = Vec::new();
        for files in files.chunks(FILES_AT_ONCE) {
            let clips = files.par_iter().map(|&(file, device)| {
                let sound = audio::read(file)?;
                let features = kind.as_cached(extractor.compute(&sound));
                Ok((Heard { features, file: file.into(), device: device.map(String::from) }, is_silent(&sound)))
            });
            let clips: Vec<Result<_>> = clips.inspect(|_| counter.tick()).collect();
            let (clips, faults): (Vec<_>, Vec<_>) = clips.into_iter().partition_result();
            let (clips, chunk_flags): (Vec<_>, Vec<bool>) = clips.into_iter().unzip();
            silence_flags.extend(chunk_flags);
            unreadable.extend(faults.into_iter().map(|why| format!("\n  {why:#}")));
            if unreadable.is_empty() {
                for batch in batches(&clips, |clip| clip.features.len() / kind.bands()) {
                    if let Some(check) = &mut check {
                        check.check_batch(batch)?;
                    }
                    values.extend(compute.attend(|| pass(&pipeline, &mut batch.to_vec(), &device))?);
                }
            }
        }
        ensure!(unreadable.is_empty(), "{} cannot be read:{}", count(unreadable.len(), "file"), unreadable.concat());
        Ok(PassOutput { values, classes, silence_flags })
    }
}
