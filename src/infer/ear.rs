//! A corpus's clips as a run hears them, before and after its adaptation.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use burn::tensor::Device;

use crate::audio;
use crate::corpus::Corpus;
use crate::features::{self, Extractor, Kind};
use crate::runs::{Run, Stage, Status, arrays};
use crate::train::pipeline::{Card, Heard};
use crate::train::{Adapter, Settings};

/// The file that holds a run's adapter now, and when it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Version(PathBuf, SystemTime);

impl Version {
    /// `None` for a run that adapts nothing, or has yet to validate.
    pub fn of(run: &Run) -> Option<Self> {
        let mut unfinished = run.attempts.iter().filter(|_| run.status != Status::Finished);
        unfinished.find_map(|attempt| Self::at(attempt.snapshot())).or_else(|| Self::finished(run))
    }

    /// The one that gave the run's results, even if it is training again.
    pub fn finished(run: &Run) -> Option<Self> {
        Self::at(run.result.as_ref().filter(|_| run.spec.stage == Stage::Adapt)?.weights())
    }

    fn at(file: PathBuf) -> Option<Self> {
        Some(Self(file.clone(), fs::metadata(file).ok()?.modified().ok()?))
    }
}

pub struct Ear {
    pub corpus: Arc<Corpus>,
    /// EAT has none, and is shown with the default ones.
    pub features: features::Settings,
    /// Of the generator's weights, if there is a generator.
    pub epoch: Option<usize>,
    extractor: Extractor,
    adapter: Option<Box<dyn Adapter>>,
}

impl Ear {
    /// It works on the CPU: a few clips are not worth taking a GPU from training.
    pub fn new(run: &Run, version: Option<&Version>, root: &Path) -> Result<Self> {
        let settings = Settings::of(&run.spec)?;
        let (mut adapter, mut epoch) = (None, None);
        if let Some(Version(file, _)) = version {
            let (weights, card): (_, Card) = arrays::load(file)?;
            (adapter, epoch) = (settings.adapter(&weights, &Device::flex())?, card.epoch);
        }
        let (corpus, features) = (settings.corpus.open_from(root)?.into(), settings.features);
        Ok(Self { corpus, extractor: Kind::Mel(features.clone()).extractor(), features, epoch, adapter })
    }

    /// `[frames, bands]`, from 0 to 1.
    pub fn spectrogram(&self, clip: usize) -> Result<Vec<f32>> {
        Ok(self.extractor.compute(&audio::read(&self.corpus.path(clip))?))
    }

    pub fn adapted(&self, clip: usize, spectrogram: &[f32]) -> Result<Option<Vec<f32>>> {
        let Some(adapter) = &self.adapter else { return Ok(None) };
        let mut heard = Heard::of(&self.corpus, clip, spectrogram.into());
        adapter.adapt(std::slice::from_mut(&mut heard), &Device::flex())?;
        Ok(Some(heard.features))
    }
}
