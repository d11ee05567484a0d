//! An experiment with changes: what it would need, and a file that keeps them.

use std::fs::File;
use std::io::Write;

use anyhow::{Context, Result, ensure};
use itertools::{Itertools, chain};

use super::{Configuration, Experiment, Flat, Index, Override, Workspace, naming};
use crate::files;
use crate::runs::{Run, Stage, Status};
use crate::text::count;

/// What a launch would do, if no corpus has changed. It reads no audio.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Forecast {
    pub needs: Vec<Need>,
    /// The settings that could be changed, as they would be.
    pub settings: Flat,
    pub seeds: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Need {
    pub experiment: String,
    pub stage: Stage,
    pub variant: String,
    pub seed: u64,
    /// Of the run that is there for it.
    pub status: Option<Status>,
}

impl Need {
    /// What would become of it.
    pub fn fate(&self) -> &'static str {
        match self.status {
            None => "new",
            Some(status) if status.can_resume() => "resumed",
            Some(_) => "reused",
        }
    }
}

impl Forecast {
    /// `10 runs: 9 new, 1 reused`.
    pub fn summary(&self) -> String {
        let fates = self.needs.iter().map(Need::fate).sorted().dedup_with_count();
        format!("{}: {}", count(self.needs.len(), "run"), fates.map(|(runs, fate)| format!("{runs} {fate}")).join(", "))
    }
}

impl Workspace {
    pub fn forecast(&self, names: &[String], overrides: &[Override], index: &Index) -> Result<Forecast> {
        let (mut forecast, mut slots) = (Forecast::default(), Vec::new());
        for (name, experiment) in self.experiments(names, overrides)? {
            validate_new_runs(&experiment, index).with_context(|| format!("cannot run {name}"))?;
            slots.extend(experiment.slots(index).into_iter().map(|slot| (name.clone(), slot)));
            (forecast.settings, forecast.seeds) = (experiment.choices(), experiment.seeds().into());
        }
        let slots = slots.into_iter().unique_by(|(_, slot)| (slot.stage, slot.seed, slot.digest));
        forecast.needs.extend(slots.map(|(experiment, slot)| {
            let status = slot.run.map(|run| run.status);
            Need { experiment, stage: slot.stage, variant: slot.variant, seed: slot.seed, status }
        }));
        Ok(forecast)
    }

    /// `typed`, if an experiment could have that name and no file has.
    pub(super) fn unused_name<'a>(&self, typed: &'a str) -> Result<&'a str> {
        let name = naming::stem(typed.trim()).unwrap_or(typed.trim());
        let is_plain = naming::is_listed(name) && !name.contains(|c: char| c.is_control() || "/\\".contains(c));
        ensure!(
            is_plain,
            "{name:?} cannot name an experiment: it must not be base, start with _ or ., or hold a slash"
        );
        let is_taken = self.files().iter().any(|(other, _)| other.eq_ignore_ascii_case(name));
        ensure!(!is_taken, "there is an experiment {name:?} already");
        Ok(name)
    }

    /// Writes the experiment `typed`, which extends `original` by `overrides`. Returns its name.
    pub fn save_as(&self, typed: &str, original: &str, overrides: &[Override]) -> Result<String> {
        let name = self.unused_name(typed)?;
        let is_imported = |run: &Run| run.spec.stage == Stage::Import && run.experiments.iter().any(|it| it == name);
        ensure!(!self.runs.scan().runs.iter().any(is_imported), "{name:?} names imported predictions already");
        let (original, _) = self.experiments(&[original.into()], overrides)?.remove(0);

        let line = |key: &str, value| anyhow::Ok(format!("{key} = {}\n", toml::Value::try_from(value)?));
        let (description, extends) = (format!("{original}, with changes").into(), format!("{original}.toml").into());
        // A later change of a key wins, as it does over the file, whether or not either is a sweep.
        let changes = overrides.iter().rev().unique_by(|set| set.key.trim_start_matches("sweep.")).collect_vec();
        let changes = changes.into_iter().rev().map(|set| (set.key.as_str(), &set.value));
        let lines = chain!([("description", &description), ("extends", &extends)], changes);
        let text: String = lines.map(|(key, value)| line(key, value)).try_collect()?;

        let path = self.experiments_dir().join(format!("{name}.toml"));
        let written =
            files::open_for_writing(&path, File::options().write(true).create_new(true))?.write_all(text.as_bytes());
        written.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(name.into())
    }
}

/// Fails if launching would refuse a run of `experiment` that `index` lacks.
fn validate_new_runs(experiment: &Experiment, index: &Index) -> Result<()> {
    for settings in &experiment.settings {
        for stage in settings.stages() {
            let Err(error) = settings.validate_new_run(stage) else { continue };
            let configuration = Configuration::new(settings.clone(), stage);
            if experiment.seeds().iter().any(|&seed| index.find(&configuration, stage, seed).is_none()) {
                return Err(error);
            }
        }
    }
    Ok(())
}
