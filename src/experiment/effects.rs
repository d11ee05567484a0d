//! Refusing keys that change no run, which would train identical runs under different names.
//!
//! Inherited values are exempt, since one parent file serves several models.

use itertools::{Itertools, chain};

use super::fault::{Fault, Place};
use super::layers::{Override, SWEEP};
use super::{Experiment, flatten};
use crate::corpus::Corpus;
use crate::train::Settings;

impl Experiment {
    /// Why setting or sweeping `key` changes no run, or `None` if it changes some.
    pub(super) fn explain_no_effect(&self, key: &str) -> Option<String> {
        let key = key.trim_start_matches(SWEEP);
        let conditions: Option<Vec<_>> = self.settings.iter().map(|settings| settings.explain_no_effect(key)).collect();
        conditions?.into_iter().next()
    }

    /// Fails, blaming `location`, if `key` changes no run.
    pub(super) fn validate_effect(&self, key: &str, location: &Place) -> Result<(), Fault> {
        match self.explain_no_effect(key) {
            Some(condition) => Err(location.fault(format!("{key} has no effect {condition}"))),
            None => Ok(()),
        }
    }

    /// Fails if one of its own keys has no effect, or a swept key has none at some points. This is checked at launch,
    /// so that the results of such a file can still be viewed.
    ///
    /// `unmodified` is the experiment without `--set`. A key that only an override makes ineffective is accepted.
    pub(super) fn validate_stated_keys(&self, unmodified: Option<&Self>) -> Result<(), Fault> {
        for (key, location) in &self.stated_keys {
            if unmodified.is_none_or(|unmodified| unmodified.explain_no_effect(key).is_some()) {
                self.validate_effect(key, location)?;
            }
            if let Some(condition) = key.strip_prefix(SWEEP).and_then(|key| self.explain_duplicate_points(key)) {
                let message = format!("{key} has no effect {condition}; split the sweep into two experiments");
                return Err(location.fault(message));
            }
        }
        Ok(())
    }

    /// Why `swept_key` has no effect at a point where it is part of a run id. Elsewhere the points share their runs.
    fn explain_duplicate_points(&self, swept_key: &str) -> Option<String> {
        let is_in_run_id = |settings: &Settings| {
            settings.stages().into_iter().any(|stage| flatten(settings, stage).contains_key(swept_key))
        };
        self.settings
            .iter()
            .find_map(|settings| settings.explain_no_effect(swept_key).filter(|_| is_in_run_id(settings)))
    }

    /// Fails if one of its own keys or of `overrides` has no effect, given the corpus of each of its `settings`.
    pub(super) fn validate_keys_on(&self, corpora: &[&Corpus], overrides: &[Override]) -> Result<(), Fault> {
        let command_line = Place::whole("--set");
        for (key, location) in chain(&self.stated_keys, overrides.iter().map(|set| (&set.key, &command_line))) {
            let name = key.trim_start_matches(SWEEP);
            let points = self.settings.iter().zip(corpora);
            let conditions = points.filter_map(|(settings, corpus)| settings.explain_no_effect_on(corpus, name));
            let conditions = conditions.collect_vec();
            let is_refused = key.starts_with(SWEEP) || conditions.len() == self.settings.len();
            if let Some(condition) = conditions.first().filter(|_| is_refused) {
                return Err(location.fault(format!("{key} has no effect, {condition}")));
            }
        }
        Ok(())
    }
}
