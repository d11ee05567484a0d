//! The chain, round and policy that the user is trying out.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::selection::neighbour;
use super::state::State;
use crate::metrics::{Policy, Rule};
use crate::report::{Chain, Preview};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tuning {
    /// A run of the chosen chain, which still names it once it has grown.
    run: Option<String>,
    round: usize,
    /// Until these are changed, each chain shows its own.
    threshold: Option<f64>,
    rule: Option<Rule>,
    calibrated: Option<bool>,
    pub shows_reliability: bool,
}

/// What is showing.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub chain: &'a Chain,
    /// The chain's among all.
    pub place: usize,
    pub preview: &'a Preview,
    pub policy: Policy,
}

impl State {
    pub fn shown_chains(&self) -> Vec<&Chain> {
        self.chains
            .iter()
            .filter(|chain| self.admits([chain.title().as_str(), &chain.end.variant].into_iter()))
            .collect()
    }

    /// The chosen chain of the selected experiment, or its first, or else the longest of any.
    pub fn trial(&self) -> Option<Trial<'_>> {
        let tuning = &self.place.tuning;
        let merit = |(_, chain): &(usize, &Chain)| {
            let is_chosen = tuning.run.as_ref().is_some_and(|run| chain.ids.contains(run));
            (chain.end.experiment == self.place.selected, is_chosen, chain.end.outdated.is_none(), chain.previews.len())
        };
        let (place, chain) = self.shown_chains().into_iter().enumerate().rev().max_by_key(merit)?;
        let preview =
            chain.previews.iter().rfind(|preview| preview.round <= tuning.round).or(chain.previews.first())?;
        let own = chain.policy();
        let policy = Policy {
            rule: tuning.rule.unwrap_or(own.rule),
            calibrated: tuning.calibrated.unwrap_or(own.calibrated),
            threshold: tuning.threshold.unwrap_or(own.threshold),
        };
        Some(Trial { chain, place, preview, policy })
    }

    pub fn move_chain(&mut self, by: isize) {
        let Some(Trial { chain, .. }) = self.trial() else { return };
        let end = &neighbour(&self.shown_chains(), |&other| std::ptr::eq(other, chain), by).unwrap_or(&chain).end;
        let (run, experiment) = (end.ids.first().cloned(), end.experiment.clone());
        self.place.tuning.run = run;
        self.select(experiment);
    }

    pub fn move_round(&mut self, by: isize) {
        let Some(Trial { chain, preview, .. }) = self.trial() else { return };
        self.place.tuning.round =
            neighbour(&chain.previews, |other| other.round == preview.round, by).unwrap_or(preview).round;
    }

    /// In hundredths.
    pub fn move_threshold(&mut self, by: isize) {
        let Some(Trial { policy, .. }) = self.trial().filter(|trial| trial.policy.reads_threshold()) else { return };
        self.place.tuning.threshold = Some(((policy.threshold * 100.0).round() + by as f64).clamp(0.0, 99.0) / 100.0);
    }

    pub fn switch_rule(&mut self, _: isize) {
        let Some(Trial { policy, .. }) = self.trial() else { return };
        self.place.tuning.rule = Some(Rule::VARIANTS[(policy.rule as usize + 1) % Rule::VARIANTS.len()]);
    }

    pub fn switch_calibration(&mut self, _: isize) {
        self.place.tuning.calibrated = self.trial().map(|trial| !trial.policy.calibrated);
    }
}
