//! Scoring a model on a corpus's clips.

use anyhow::Result;
use itertools::{Itertools, chain};

use super::Settings;
use super::job::Job;
use super::parity::InferenceCheck;
use super::pipeline::Pipeline;
use crate::corpus::Split;
use crate::metrics::lsd;
use crate::runs::{Listing, Outputs};

pub struct Exam {
    pub pipeline: Pipeline,
    /// The clips whose accuracy chooses the checkpoint.
    pub validation: Vec<usize>,
    /// The unlabelled training clips, for which a later round wants the model's guesses.
    pub pool: Vec<usize>,
    /// The devices and other corpora whose labels training read.
    pub labels_from: Vec<String>,
}

impl Exam {
    /// With `is_checked`, inference on a GPU is compared with the CPU's.
    pub fn validate(&self, job: Job, is_checked: bool) -> Result<Outputs> {
        let check = if is_checked { self.create_check(job)? } else { None };
        self.score(self.validation.iter().copied(), job, check)
    }

    /// Saves the weights and each clip's outputs. Test clips are first seen here, once the checkpoint has been chosen.
    pub fn hand_in(&self, job: Job, epoch: Option<usize>) -> Result<()> {
        job.save_weights(&job.attempt.weights(), &self.pipeline.weights(), epoch)?;
        let held_out = [Split::Validation, Split::Test].map(|split| job.data.corpus.indices(split));
        let clips = chain!(held_out.into_iter().flatten(), self.pool.iter().copied());
        self.score(clips, job, self.create_check(job)?)?.save(job.attempt)
    }

    fn create_check<'a>(&'a self, job: Job<'a>) -> Result<Option<InferenceCheck<'a>>> {
        let settings = Settings::of(&job.run.spec)?;
        InferenceCheck::new(&self.pipeline, &settings, job.data.corpus.classes.len(), job.device, job.compute)
    }

    fn score(
        &self,
        clips: impl Iterator<Item = usize>,
        job: Job,
        mut check: Option<InferenceCheck>,
    ) -> Result<Outputs> {
        let (corpus, store) = (&job.data.corpus, &job.data.store);
        let (mut scored, mut probabilities, mut distances) = (Vec::new(), Vec::new(), Vec::new());
        job.listen("scoring", clips, |batch, mut heard| {
            if let Some(check) = &mut check {
                check.check_batch(&heard)?;
            }
            probabilities.extend(self.pipeline.hear(&mut heard, job.device)?);
            for (&index, heard) in batch.iter().zip(&heard) {
                let partner = corpus.clips[index].partner.filter(|_| self.pipeline.has_lsd());
                distances.push(
                    partner.map_or(f32::NAN, |partner| lsd(&heard.features, &store.clip(partner), store.bands())),
                );
            }
            scored.extend(batch);
            Ok(())
        })?;
        let listing = Listing::new(corpus, scored.into_iter(), self.labels_from.iter().unique().cloned().collect());
        Ok(Outputs { listing, probabilities, distances })
    }
}
