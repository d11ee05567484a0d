//! One resolved configuration with one seed.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use crate::runs::{Spec, Stage};
use crate::train::Settings;

/// Settings by dotted key.
pub type Flat = BTreeMap<String, Value>;

#[derive(Clone, Debug, PartialEq)]
pub struct Point {
    pub settings: Settings,
    pub seed: u64,
}

/// A setting's value, for people.
pub fn spell(value: &Value) -> String {
    if value.is_null() { "none".into() } else { value.to_string().trim_matches('"').into() }
}

/// Every setting.
pub(super) fn leaves(settings: &Settings) -> Flat {
    leaves_of(json!(settings))
}

fn leaves_of(tree: Value) -> Flat {
    fn collect(key: String, value: Value, leaves: &mut Vec<(String, Value)>) {
        match value {
            Value::Object(table) => {
                let dot = if key.is_empty() { "" } else { "." };
                table.into_iter().for_each(|(name, value)| collect([&key, dot, &name].concat(), value, leaves));
            }
            value => leaves.push((key, value)),
        }
    }
    let mut leaves = Vec::new();
    collect(String::new(), tree, &mut leaves);
    leaves.into_iter().collect()
}

/// The tables that decide the result of `stage`.
fn tables(settings: &Settings, stage: Stage) -> Value {
    let mut tree = json!(settings);
    settings.tables(stage).into_iter().map(|table| (table, tree[table].take())).collect()
}

pub(super) fn table_of(key: &str) -> &str {
    key.split('.').next().unwrap_or(key)
}

/// The settings that decide the result of `stage`. Where the corpus lies is not one of them.
pub fn flatten(settings: &Settings, stage: Stage) -> Flat {
    let mut flat = leaves_of(tables(settings, stage));
    flat.remove("corpus.path");
    // It only lifts a refusal.
    flat.remove("corpus.allow_ungrouped");
    flat.remove("pretrain.allow_random_teacher");
    if stage.round().is_some() {
        // A round is the same however many follow it.
        flat.remove("self_train.rounds");
    }
    if !settings.self_train.policy().reads_threshold() {
        flat.remove("self_train.threshold");
    }
    flat
}

impl Point {
    /// The runs of its stages, in order, given the fingerprints of the corpus and of each stage's other inputs.
    pub fn specs(&self, corpus: &str, mut others: impl FnMut(Stage) -> Result<Vec<String>>) -> Result<Vec<Spec>> {
        let portable = self.settings.clone().without_paths();
        let (defaults, mut specs) = (leaves(&Settings::default()), Vec::<Spec>::new());
        for stage in self.settings.stages() {
            let (revision, seed) = (Settings::revision(stage), self.seed);
            let inputs =
                [specs.last().map(|before| before.inputs.clone()).unwrap_or_default(), others(stage)?].concat();
            let upstream: Vec<_> = specs.last().map(|before| before.id.clone()).into_iter().collect();

            // Defaults are left out, so that a setting added later does not change old ids.
            let mut chosen = flatten(&portable, stage);
            chosen.retain(|key, value| defaults.get(key) != Some(value));
            let id = Spec::identify(&json!([stage, revision, seed, chosen, upstream, corpus, inputs]));

            let mut settings = tables(&self.settings, stage);
            if let Some(round) = stage.round() {
                settings["self_train"]["rounds"] = round.into();
            }
            specs.push(Spec { id, stage, revision, seed, settings, corpus: corpus.into(), inputs, upstream });
        }
        Ok(specs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Which runs of the experiment `file` keep their ids once it has the line `change` too.
    fn kept(file: &str, change: &str) -> Vec<bool> {
        let ids = |text: &str| {
            let point = Point { settings: toml::from_str(text).unwrap(), seed: 1 };
            point.specs("clips", |_| Ok(vec![])).unwrap().into_iter().map(|spec| spec.id).collect::<Vec<_>>()
        };
        let changed = ids(&format!("{file}\n{change}"));
        ids(file).iter().map(|id| changed.contains(id)).collect()
    }

    #[test]
    fn an_id_follows_only_what_decides_the_result() {
        let gan = "adapt.model = 'gan'";
        assert_eq!(kept(gan, "corpus.path = 'moved'\neat.width = 96"), [true, true]);
        assert_eq!(kept(gan, "adapt.identity = 1.0"), [true, false]);
        assert_eq!(kept(gan, "features.hop = 512"), [false, false]);

        let eat = "finetune.from = 'pretrain'\nself_train.rounds = 2\nknn.neighbours = 10";
        assert_eq!(kept(eat, "features.hop = 512"), [true; 5]);
        assert_eq!(kept(eat, "self_train.threshold = 0.5"), [true, true, false, false, false]);
        assert_eq!(kept(eat, "finetune.labels = 0.5"), [true, false, false, false, false]);
        assert_eq!(kept(&format!("{eat}\nself_train.rule = 'freematch'"), "self_train.threshold = 0.5"), [true; 5]);
        assert_eq!(kept("finetune.from = 'scratch'", "pretrain.steps = 5\nself_train.rounds = 3"), [true]);
    }

    #[test]
    fn the_paper_size_file_states_the_defaults() {
        let mut file: toml::Table = toml::from_str(include_str!("../../experiments/base.toml")).unwrap();
        file.remove("seed");
        assert_eq!(file.try_into::<Settings>().unwrap(), Settings::default());
    }
}
