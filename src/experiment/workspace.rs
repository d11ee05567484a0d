//! A folder with `sceneshift.toml`, `experiments/`, `themes/` and `runs/`.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;

use super::fault::{self, Place};
use super::layers::Layers;
use super::shipped::{self, Size};
use super::{Entry, Experiment, Fault, Override, Slurm, Sources, naming};
use crate::compute::Compute;
use crate::corpus::{self, Corpus};
use crate::text::suggestion;
use crate::train::{Settings, Site};
use crate::{files, runs};

const FILE: &str = "sceneshift.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    runs: Option<PathBuf>,
    cache: Option<PathBuf>,
    compute: Option<Compute>,
    theme: Option<String>,
    ascii: Option<bool>,
    gpus: Option<NonZeroUsize>,
    #[serde(default)]
    slurm: Slurm,
    checkpoint_seconds: Option<f64>,
    corpus: corpus::Settings,
}

#[derive(Clone, Debug)]
pub struct Workspace {
    pub root: PathBuf,
    pub runs: runs::Folder,
    pub cache: PathBuf,
    /// For whatever does not set its own.
    pub corpus: corpus::Settings,
    pub compute: Option<Compute>,
    /// Of one host, at once.
    pub most_gpus: Option<usize>,
    pub slurm: Slurm,
    pub theme: String,
    /// Unset, the locale decides.
    pub ascii: Option<bool>,
    pub checkpoint_every: Duration,
}

impl Workspace {
    pub fn exists(root: &Path) -> bool {
        root.join(FILE).is_file()
    }

    /// The workspace in `folder`, or in one above it.
    pub fn open(folder: &Path) -> Result<Self> {
        let folder = fs::canonicalize(folder).with_context(|| format!("cannot open {}", folder.display()))?;
        let Some(root) = folder.ancestors().find(|root| Self::exists(root)) else {
            let advice = "name one with -C, make one with `sceneshift init`, or try `sceneshift demo`";
            bail!("{} is not a workspace; {advice}", folder.display());
        };
        let layers = Layers::read(&root.join(FILE), FILE)?;
        let config: Config =
            fault::deserialize(layers.tree(json!({}))?).map_err(|bad| layers.blame(bad, &Place::whole(FILE)))?;
        let checkpoint_every = Duration::try_from_secs_f64(config.checkpoint_seconds.unwrap_or(120.0))
            .with_context(|| format!("{FILE}: checkpoint_seconds"))?;
        Ok(Self {
            checkpoint_every,
            root: root.into(),
            runs: runs::Folder::new(root.join(config.runs.unwrap_or("runs".into())), Settings::understands),
            cache: root.join(config.cache.unwrap_or("cache".into())),
            compute: config.compute,
            corpus: config.corpus,
            ascii: config.ascii,
            most_gpus: config.gpus.map(usize::from),
            slurm: config.slurm,
            theme: config.theme.unwrap_or("dark".into()),
        })
    }

    /// Keeps any experiment or theme that is already there.
    pub fn create(root: &Path, corpus: &Path, size: Size, compute: Option<Compute>) -> Result<Self> {
        ensure!(!Self::exists(root), "{} is a workspace already", root.display());
        let clips = Corpus::open(&corpus::Settings { path: corpus.into(), ..Default::default() })?;
        let experiments = size.experiments(&clips).map(|file| ("experiments", file));
        let themes = shipped::THEMES.map(|(name, text)| ("themes", (name, text.into())));
        for (folder, (name, text)) in experiments.chain(themes) {
            let path = root.join(folder).join(format!("{name}.toml"));
            if !path.exists() {
                files::replace(&path, |file| file.write_all(text.as_bytes()))?;
            }
        }
        // A corpus inside the workspace moves with it.
        let corpus = path::absolute(corpus)?;
        let corpus = corpus.strip_prefix(path::absolute(root)?).unwrap_or(&corpus);
        let corpus = toml::Value::from(corpus.to_str().context("the corpus's path is not UTF-8")?);
        let compute = compute.map_or("# compute = \"cuda\"".into(), |compute| format!("compute = \"{compute}\""));
        files::replace(&root.join(FILE), |file| write!(file, include_str!("sceneshift.toml.in"), compute, corpus))?;
        Self::open(root)
    }

    pub fn site(&self) -> Site {
        let Self { root, runs, cache, checkpoint_every, .. } = self.clone();
        Site { root, runs, cache, checkpoint_every }
    }

    pub fn name(&self) -> String {
        self.root.file_name().unwrap_or_default().to_string_lossy().into()
    }

    pub fn is_demo(&self) -> bool {
        self.root.join(corpus::SYNTHETIC).is_dir()
    }

    pub fn experiments_dir(&self) -> PathBuf {
        self.root.join("experiments")
    }

    pub fn themes_dir(&self) -> PathBuf {
        self.root.join("themes")
    }

    /// Each experiment's name and file.
    pub(super) fn files(&self) -> Vec<(String, PathBuf)> {
        let files = naming::files(&self.experiments_dir()).filter(|(name, _)| naming::is_listed(name));
        files.sorted_by_cached_key(|(name, _)| shipped::order(name)).collect()
    }

    pub fn catalog(&self) -> Vec<Entry> {
        self.catalog_and_sources().0
    }

    pub fn catalog_and_sources(&self) -> (Vec<Entry>, Sources) {
        let (files, mut sources) = (self.files(), Sources::default());
        sources.files.clone_from(&files);
        let entry = |(name, path): (_, PathBuf)| Entry { experiment: self.load(&path, &[], &mut sources), name, path };
        (files.into_iter().map(entry).collect(), sources)
    }

    /// Whether the catalog may differ from the one that came from `sources`.
    pub fn has_changed(&self, sources: &Sources) -> bool {
        self.files() != sources.files || sources.have_changed()
    }

    /// `typed` may be a name, or a path as a shell completes it.
    pub fn experiment(&self, typed: &str, overrides: &[Override]) -> Result<(String, Experiment)> {
        let (file, files) = (typed.trim_start_matches("experiments/"), self.files());
        let name = naming::stem(file).unwrap_or(file);
        let Some((_, path)) = files.iter().find(|(known, _)| known == name) else {
            bail!("there is no experiment {typed:?}{}", suggestion(name, files.iter().map(|(name, _)| name.as_str())));
        };
        Ok((name.into(), self.load(path, overrides, &mut Sources::default())?))
    }

    /// The experiments as they would be launched, each with those `overrides` that affect it. Fails if an override
    /// would affect none of them, or one of their own keys has no effect.
    pub(super) fn experiments(&self, names: &[String], overrides: &[Override]) -> Result<Vec<(String, Experiment)>> {
        let modified: Vec<_> = names.iter().map(|name| self.experiment(name, overrides)).try_collect()?;
        for Override { key, .. } in overrides {
            let conditions: Option<Vec<_>> =
                modified.iter().map(|(_, experiment)| experiment.explain_no_effect(key)).collect();
            if let Some(condition) = conditions.as_ref().and_then(|conditions| conditions.first()) {
                bail!("--set {key} would have no effect on {} {condition}", names.join(" or "));
            }
        }
        let resolve = |(name, experiment): (String, Experiment)| {
            let is_effective = |set: &&Override| experiment.explain_no_effect(&set.key).is_none();
            let effective = overrides.iter().filter(is_effective).cloned().collect_vec();
            let experiment = if effective == overrides { experiment } else { self.experiment(&name, &effective)?.1 };
            let unmodified = self.experiment(&name, &[]).ok();
            experiment.validate_stated_keys(unmodified.as_ref().map(|(_, unmodified)| unmodified))?;
            Ok((name, experiment))
        };
        modified.into_iter().map(resolve).collect()
    }

    fn load(&self, path: &Path, overrides: &[Override], sources: &mut Sources) -> Result<Experiment, Fault> {
        sources.note(&self.root.join(FILE));
        let mut floor = Layers::read(&self.root.join(FILE), FILE)?;
        floor.0.retain(|key, _| key.starts_with("corpus."));
        Experiment::load(path, &self.root, &floor, overrides, sources)
    }
}
