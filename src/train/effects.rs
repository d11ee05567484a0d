//! Which keys can change a run, given the values of the others.

use super::Settings;
use crate::corpus::{Corpus, Layout};

impl Settings {
    /// Whether some stage reads the table that the dotted `key` belongs to.
    pub fn reads_table_of(&self, key: &str) -> bool {
        let Some((table, _)) = key.split_once('.') else { return true };
        let is_read = self.stages().last().is_some_and(|&last| self.tables(last).contains(&table));
        is_read || Self::SWITCHES.contains(&key)
    }

    /// The condition under which `key` changes no run, such as "without adapt.model", if that condition holds.
    pub fn explain_no_effect(&self, key: &str) -> Option<String> {
        let (table, name) = key.split_once('.')?;
        if !self.reads_table_of(key) {
            return Some(explain_unread_table(table).into());
        }
        let Self { classifier, adapt, pretrain, finetune, self_train, .. } = self;
        if let Some(model) =
            adapt.model.filter(|&model| table == "adapt" && name != "model" && !model.method().reads_key(name))
        {
            return Some(format!("with adapt.model = \"{model}\""));
        }
        let condition = match key {
            "adapt.kl_batch" if adapt.kl == 0.0 => "while adapt.kl is 0",
            "classifier.responses.copies" if classifier.responses.share == 0.0 => {
                "while classifier.responses.share is 0"
            }
            "classifier.augment.mixstyle_alpha" if classifier.augment.mixstyle == 0.0 => {
                "while classifier.augment.mixstyle is 0"
            }
            "finetune.augment.mixstyle_alpha" if finetune.augment.mixstyle == 0.0 => {
                "while finetune.augment.mixstyle is 0"
            }
            "pretrain.weight" if pretrain.corpora.is_empty() => "without pretrain.corpora",
            "self_train.threshold" if !self_train.policy().reads_threshold() => "with self_train.rule = \"freematch\"",
            _ => return None,
        };
        Some(condition.into())
    }

    /// As [`Self::explain_no_effect`], for the keys whose effect depends on the target `corpus`.
    pub fn explain_no_effect_on(&self, corpus: &Corpus, key: &str) -> Option<&'static str> {
        let hides_labels = self.finetune.from.is_some() && self.finetune.labels < 1.0;
        match key {
            "corpus.split_seed" if corpus.provenance.created_splits.is_empty() && !hides_labels => {
                Some("as the corpus's lists give every split")
            }
            "corpus.split" if !matches!(corpus.layout, Layout::Tau2020 | Layout::Tau2022) => {
                Some("as the corpus is not TAU 2020 or 2022")
            }
            _ => None,
        }
    }
}

fn explain_unread_table(table: &str) -> &'static str {
    match table {
        "adapt" => "without adapt.model",
        "features" | "classifier" => "on EAT",
        "pretrain" => "without finetune.from = \"pretrain\"",
        "self_train" => "without self_train.rounds",
        _ => "without finetune.from",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_has_an_effect_only_where_a_stage_reads_it() {
        for (lines, key, expected) in [
            ("adapt.model = 'cyclegan'", "adapt.cycle", None),
            ("adapt.model = 'gan'", "adapt.cycle", Some("with adapt.model = \"gan\"")),
            ("adapt.model = 'gan'", "adapt.discriminator_width", None),
            ("adapt.model = 'generator'", "adapt.discriminator_width", Some("with adapt.model = \"generator\"")),
            ("adapt.model = 'equaliser'", "adapt.width", None),
            ("adapt.model = 'equaliser'", "adapt.blocks", Some("with adapt.model = \"equaliser\"")),
            ("adapt.model = 'band-matching'", "adapt.epochs", Some("with adapt.model = \"band-matching\"")),
            ("adapt.model = 'band-matching'", "adapt.model", None),
            ("adapt.model = 'gan'", "adapt.kl_batch", Some("while adapt.kl is 0")),
            ("adapt = { model = 'gan', kl = 1.0 }", "adapt.kl_batch", None),
            ("", "adapt.epochs", Some("without adapt.model")),
            ("finetune.from = 'pretrain'", "pretrain.weight", Some("without pretrain.corpora")),
            ("finetune.from = 'scratch'", "seed", None),
        ] {
            let settings: Settings = toml::from_str(lines).unwrap();
            assert_eq!(settings.explain_no_effect(key).as_deref(), expected, "{key} with {lines}");
        }
    }
}
