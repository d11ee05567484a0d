//! The files that runs read, each checked and fingerprinted once.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use itertools::chain;

use super::Settings;
use super::eat::OtherCorpus;
use super::resnet::responses::{self, Responses};
use crate::corpus::{self, Corpus, Fingerprint, Progress, Split};
use crate::features::{self, Kind};
use crate::models::eat::{Shape, published};
use crate::runs::Stage;

pub struct Checked {
    pub corpus: Corpus,
    pub fingerprint: Fingerprint,
    /// The seconds of the source device's longest training clip.
    pub(super) longest: f64,
    /// How many clips are held out.
    pub(super) scored: usize,
}

impl Checked {
    pub fn new(corpus: Corpus, fingerprint: Fingerprint) -> Self {
        let source = corpus.indices(Split::Train).filter(|&clip| corpus.is_source(clip));
        let longest = source.filter_map(|clip| Some(fingerprint.clips[clip].as_ref()?.seconds)).fold(0.0, f64::max);
        let scored = [Split::Validation, Split::Test].map(|split| corpus.indices(split).count()).iter().sum();
        Self { corpus, fingerprint, longest, scored }
    }

    /// The corpus's problems that do not stop training, each after the name of its directory.
    pub fn list_warnings(&self) -> Vec<String> {
        let root = &self.corpus.root;
        let name = root.file_name().unwrap_or(root.as_os_str()).display();
        self.fingerprint.warnings.iter().map(|warning| format!("{name}: {warning}")).collect()
    }
}

#[derive(Clone)]
struct CheckedCheckpoint {
    fingerprint: String,
    has_feature_statistics: bool,
}

pub struct Inputs<'a> {
    /// Where relative paths start.
    root: &'a Path,
    cache: &'a Path,
    progress: Progress<'a>,
    corpora: Vec<(corpus::Settings, Rc<Checked>)>,
    responses: Vec<(responses::Settings, Rc<Responses>)>,
    checkpoints: HashMap<(PathBuf, [usize; 3]), CheckedCheckpoint>,
}

impl<'a> Inputs<'a> {
    pub fn new(root: &'a Path, cache: &'a Path, progress: Progress<'a>) -> Self {
        Self { root, cache, progress, corpora: Vec::new(), responses: Vec::new(), checkpoints: HashMap::new() }
    }

    /// The files that the check has to read leave their features of this `kind` in the cache.
    pub fn corpus(&mut self, settings: &corpus::Settings, kind: &Kind) -> Result<Rc<Checked>> {
        if let Some((_, checked)) = self.corpora.iter().find(|(known, _)| known == settings) {
            return Ok(checked.clone());
        }
        let corpus = settings.open_from(self.root)?;
        let fingerprint = features::fingerprint(&corpus, kind, self.cache, self.progress)?;
        let checked = Rc::new(Checked::new(corpus, fingerprint));
        self.corpora.push((settings.clone(), checked.clone()));
        Ok(checked)
    }

    /// The target corpus, then the others that `stage` reads.
    pub fn corpora(&mut self, settings: &Settings, stage: Stage) -> Result<Vec<Rc<Checked>>> {
        let others = settings.other_corpora(stage).iter().map(OtherCorpus::settings);
        chain!([settings.corpus.clone()], others).map(|it| self.corpus(&it, &settings.features(stage))).collect()
    }

    /// The fingerprints of what `stage` reads besides the target corpus. Fails if any of it does not fit.
    pub fn others(&mut self, settings: &Settings, stage: Stage) -> Result<Vec<String>> {
        let (corpora, mut fingerprints) = (self.corpora(settings, stage)?, Vec::new());
        let learns_classes = matches!(stage, Stage::Finetune | Stage::SelfTrain(_));
        for (other, checked) in settings.other_corpora(stage).iter().zip(&corpora[1..]) {
            if learns_classes {
                other.class_map(&checked.corpus, &corpora[0].corpus)?;
            }
            fingerprints.push(checked.fingerprint.corpus.clone());
        }
        if stage == Stage::Classifier {
            fingerprints.extend(self.responses(&settings.classifier.responses)?.fingerprint());
        }
        if let Some(path) = settings.finetune.checkpoint.as_ref().filter(|_| learns_classes) {
            let checkpoint = self.checkpoint(self.root.join(path), settings.eat.shape())?;
            fingerprints.push(checkpoint.fingerprint);
            // Format-1 runs normalized such a checkpoint's input with AudioSet's statistics, and must not be reused.
            if checkpoint.has_feature_statistics && (settings.eat.mean.is_none() || settings.eat.std.is_none()) {
                fingerprints.push("checkpoint statistics".into());
            }
        }
        Ok(fingerprints)
    }

    pub(super) fn responses(&mut self, settings: &responses::Settings) -> Result<Rc<Responses>> {
        if let Some((_, responses)) = self.responses.iter().find(|(known, _)| known == settings) {
            return Ok(responses.clone());
        }
        let responses = Rc::new(settings.open(self.root)?);
        self.responses.push((settings.clone(), responses.clone()));
        Ok(responses)
    }

    /// The content hash of the published checkpoint at `path`.
    pub fn fingerprint_checkpoint(path: &Path) -> Result<String> {
        let file = published::file(path)?;
        let mut hasher = blake3::Hasher::new();
        let hashed = File::open(&file).and_then(|file| hasher.update_reader(file).map(drop));
        hashed.with_context(|| format!("cannot read {}", file.display()))?;
        Ok(hasher.finalize().to_string())
    }

    fn checkpoint(&mut self, path: PathBuf, shape: Shape) -> Result<CheckedCheckpoint> {
        let key = (path.clone(), [shape.width, shape.blocks, shape.heads]);
        if !self.checkpoints.contains_key(&key) {
            let has_feature_statistics = published::load(&path, shape)?.feature_statistics.is_some();
            let fingerprint = Self::fingerprint_checkpoint(&path)?;
            self.checkpoints.insert(key.clone(), CheckedCheckpoint { fingerprint, has_feature_statistics });
        }
        Ok(self.checkpoints[&key].clone())
    }
}
