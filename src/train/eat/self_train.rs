//! The `self_train` stage: the model before labels the pool, and fine-tuning is done again with what it is sure of.

use std::collections::HashMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::corpus::{Corpus, Split};
use crate::metrics::{Policy, Rule};
use crate::runs::Outputs;
use crate::text::count;
use crate::train::monitor::Monitor;
use crate::train::settings::{Invalid, within};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub rounds: usize,
    pub threshold: f64,
    pub rule: Rule,
    pub calibrated: bool,
    /// Whether a round starts where fine-tuning started, or where the run before it ended.
    pub restart: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { rounds: 0, threshold: 0.85, rule: Rule::Fixed, calibrated: false, restart: true }
    }
}

impl Settings {
    pub fn validate(&self) -> Result<(), Invalid> {
        within("self_train.rounds", self.rounds, 0..=100)?;
        within("self_train.threshold", self.threshold, 0.0..=1.0)
    }

    pub fn policy(&self) -> Policy {
        Policy { rule: self.rule, calibrated: self.calibrated, threshold: self.threshold }
    }

    /// `(clip, label)` for each clip of the pool that `before` is sure enough of.
    pub fn guesses(&self, before: &Outputs, corpus: &Corpus, monitor: &Monitor) -> Vec<(usize, usize)> {
        let clips: HashMap<_, _> = corpus.clips.iter().map(|clip| &clip.file).zip(0..).collect();
        let accepted = before.pseudo_labels(self.policy()).into_iter();
        let guessed = accepted.filter_map(|(clip, label)| Some((*clips.get(&clip.file)?, label))).collect_vec();

        let pool = format!("of {} {}", count(before.clips(Split::Train).count(), "unlabelled clip"), self.policy());
        let classes = guessed.iter().map(|&(_, label)| &corpus.classes[label]).unique().collect_vec();
        match classes.as_slice() {
            [] => monitor.note(format!("accepted none {pool}, so it trains on the true labels alone")),
            [only] => monitor.note(format!("accepted {} {pool}, all of one class, {only}", guessed.len())),
            _ => log::info!("accepted {} {pool}, in {} classes", guessed.len(), classes.len()),
        }
        guessed
    }
}
