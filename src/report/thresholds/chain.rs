//! A fine-tuned model and the rounds of self-training that follow it.

use std::collections::HashMap;
use std::iter;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::json;

use super::{Preview, Retrained};
use crate::corpus::Split;
use crate::experiment::{Entry, Experiment, Flat, Index, Override, flatten};
use crate::metrics::{Guesswork, Policy, Spread};
use crate::report::results::find_experiment;
use crate::report::{Measure, Results, Row};
use crate::runs::{Devices, Run, Scan, Stage};
use crate::train::Settings;

#[derive(Clone, Debug)]
pub struct Chain {
    /// Its last round, or the fine-tuned model if it has none.
    pub end: Row,
    /// The validation accuracy before self-training.
    pub baseline: Option<Spread>,
    /// One for each model that has finished, in order. Never empty.
    pub previews: Vec<Preview>,
    /// Of every run in it.
    pub ids: Vec<String>,
    /// What its rounds train with, or would.
    settings: Settings,
    /// What turns each point of its experiment into those settings, apart from the policy.
    recipe_overrides: Flat,
}

impl Chain {
    /// Those that end in one of `rows`, and have a finished model with unlabelled clips.
    pub fn all(results: &mut Results, rows: &[Row], catalog: &[Entry], scan: &Scan) -> Vec<Self> {
        let can_label = |row: &&Row| matches!(row.stage, Stage::Finetune | Stage::SelfTrain(_) | Stage::Import);
        let models = rows.iter().filter(can_label).collect_vec();
        let before = |row: &Row| {
            let upstream = scan.ancestors(scan.get(row.ids.first()?)?).next()?;
            models
                .iter()
                .copied()
                .find(|other| other.experiment == row.experiment && other.ids.contains(&upstream.spec.id))
        };
        let continued = models.iter().filter_map(|row| before(row)).collect_vec();
        let ends = models.iter().filter(|&&row| !continued.iter().any(|&other| std::ptr::eq(row, other)));
        let runs = models.iter().flat_map(|row| &row.ids).unique().filter_map(|id| scan.get(id)).collect_vec();
        let (pools, index, gone) = (results.pools(&runs, scan), Index::new(scan), Experiment::default());
        let chain = |&end: &&Row| {
            let mut models = iter::successors(Some(end), |row| before(row)).collect_vec();
            models.reverse();
            Self::new(results, &models, find_experiment(catalog, &end.experiment).unwrap_or(&gone), &index, &pools)
        };
        ends.filter_map(chain).collect()
    }

    fn new(
        results: &mut Results,
        models: &[&Row],
        experiment: &Experiment,
        index: &Index,
        pools: &HashMap<&str, Arc<Guesswork>>,
    ) -> Option<Self> {
        let (&first, &end, scan) = (models.first()?, models.last()?, index.scan);
        let mut settings = end.settings.clone();
        if end.stage == Stage::Finetune {
            settings.self_train = experiment.settings.first()?.self_train.clone();
        }
        let recipe = recipe(&settings);
        let is_alike = |run: &&Run| {
            scan.ancestors(run).any(|model| first.ids.contains(&model.spec.id))
                && index
                    .configuration(run)
                    .flat
                    .iter()
                    .filter(|(key, _)| !Settings::POLICY_KEYS.contains(&key.as_str()))
                    .eq(&recipe)
        };
        let alike = scan.runs.iter().filter(|run| run.spec.stage.round().is_some()).filter(is_alike);
        let retrained = results.group(&end.experiment, experiment, alike, index).into_iter().filter_map(|row| {
            let status = scan.get(row.ids.first()?)?.status;
            Some(Retrained { policy: row.settings.self_train.policy(), accuracy: accuracy(&row), status, row })
        });
        let retrained = retrained.sorted_by(|a, b| a.policy.total_cmp(&b.policy)).collect_vec();

        let preview = |&model: &&Row| {
            let runs = model.ids.iter().filter_map(|id| scan.get(id)).collect_vec();
            let pools = runs.iter().filter_map(|run| pools.get(run.id()).cloned()).collect_vec();
            let round = model.stage.round().unwrap_or(0) + 1;
            // Chains that share a fine-tuned model may still retrain it differently.
            let variant = if round == 1 { end.particulars() } else { model.variant.clone() };
            (!pools.is_empty()).then(|| Preview {
                model: Row { variant, ..model.clone() },
                round,
                seeds: runs.iter().map(|run| run.spec.seed).collect(),
                pools,
                retrained: retrained.iter().filter(|real| real.row.stage.round() == Some(round)).cloned().collect(),
            })
        };
        let previews = models.iter().filter_map(preview).collect_vec();
        let ids = models.iter().flat_map(|model| model.ids.clone()).collect();
        let recipe_overrides = list_recipe_overrides(&settings, experiment);
        let baseline = accuracy(first);
        (!previews.is_empty()).then(|| Self { end: end.clone(), baseline, previews, ids, settings, recipe_overrides })
    }

    /// `eat-thresholds at 0.85`.
    pub fn title(&self) -> String {
        let at = self.end.stage.round().map(|_| format!(" {}", self.policy())).unwrap_or_default();
        format!("{}{at} {}", self.end.experiment, self.end.particulars()).trim_end().into()
    }

    /// An imported model is not here to train.
    pub fn can_train(&self) -> bool {
        self.end.stage != Stage::Import
    }

    pub fn policy(&self) -> Policy {
        self.settings.self_train.policy()
    }

    /// What makes its experiment this chain under another policy, as far as `preview`'s round at least.
    pub fn overrides(&self, preview: &Preview, policy: Policy) -> Vec<Override> {
        let mut settings = self.recipe_overrides.clone();
        let changes = [
            ("self_train.rounds", json!(self.end.stage.round().unwrap_or(0).max(preview.round))),
            ("corpus.path", json!(self.settings.corpus.path)),
            ("sweep.seed", json!(preview.seeds)),
            ("self_train.rule", json!(policy.rule)),
            ("self_train.calibrated", json!(policy.calibrated)),
        ];
        let threshold = policy.reads_threshold().then(|| ("self_train.threshold", json!(policy.threshold)));
        settings.extend(changes.into_iter().chain(threshold).map(|(key, value)| (key.into(), value)));
        settings.into_iter().map(|(key, value)| Override { key, value }).collect()
    }
}

/// All that decides a round's result but the policy.
fn recipe(settings: &Settings) -> Flat {
    let mut flat = flatten(settings, Stage::SelfTrain(1));
    flat.retain(|key, _| !Settings::POLICY_KEYS.contains(&key.as_str()));
    flat
}

/// The [`recipe`] of `settings`, less what `experiment` has already and a launch may refuse as having no effect.
fn list_recipe_overrides(settings: &Settings, experiment: &Experiment) -> Flat {
    let file_recipes = experiment.settings.iter().map(recipe).collect_vec();
    let mut overrides = recipe(settings);
    overrides.retain(|key, value| {
        // Whether a key of the corpus has an effect is known only once that is opened.
        let may_be_refused = key.starts_with("corpus.") || settings.explain_no_effect(key).is_some();
        !may_be_refused || file_recipes.iter().any(|file_recipe| file_recipe.get(key) != Some(value))
    });
    overrides
}

/// A threshold is a choice, which test clips must not make.
fn accuracy(row: &Row) -> Option<Spread> {
    row.spread(Split::Validation, Devices::All, Measure::Accuracy)
}
