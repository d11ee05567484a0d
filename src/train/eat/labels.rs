//! Which training clips have a label that may be read. No stage of EAT reads a training label but through this.

use anyhow::{Result, ensure};
use itertools::{Either, Itertools};

use crate::corpus::{Corpus, Split};
use crate::train::Settings;

pub struct Labels {
    /// `(clip, label)`.
    pub shown: Vec<(usize, usize)>,
    /// The clips whose label is missing or hidden.
    pub pool: Vec<usize>,
}

impl Labels {
    pub fn new(corpus: &Corpus, settings: &Settings) -> Self {
        let is_shown = corpus.shown(settings.finetune.labels, settings.corpus.split_seed);
        let (shown, pool) = corpus.indices(Split::Train).partition_map(|clip| {
            let label = corpus.clips[clip].label.filter(|_| is_shown[clip]);
            label.map_or(Either::Right(clip), |label| Either::Left((clip, label)))
        });
        Self { shown, pool }
    }

    pub fn suffice(&self, corpus: &Corpus, self_trains: bool) -> Result<()> {
        ensure!(!self.shown.is_empty(), "no training clip has a label");
        let validates = corpus.indices(Split::Validation).any(|clip| corpus.clips[clip].label.is_some());
        ensure!(validates, "no validation clip has a label");
        ensure!(
            !self_trains || !self.pool.is_empty(),
            "self-training needs unlabelled clips, and every training clip has a label; \
             hide some with finetune.labels = 0.25"
        );
        Ok(())
    }

    pub fn devices(&self, corpus: &Corpus) -> Vec<String> {
        crate::train::data::device_names(corpus, self.shown.iter().map(|&(clip, _)| clip))
    }
}
