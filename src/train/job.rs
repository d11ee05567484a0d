//! Where, and for whom, a stage is carried out.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use burn::tensor::Device;
use itertools::Itertools;

use super::data::Data;
use super::monitor::Monitor;
use super::pipeline::{Card, Heard, batches};
use crate::compute::Compute;
use crate::runs::arrays::{self, Arrays};
use crate::runs::{Attempt, Folder, Run};

/// What training needs to know of its workspace.
pub struct Site {
    pub root: PathBuf,
    pub runs: Folder,
    pub cache: PathBuf,
    pub checkpoint_every: Duration,
}

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub run: &'a Run,
    pub attempt: &'a Attempt,
    pub data: &'a Data,
    /// Without autodiff.
    pub device: &'a Device,
    pub compute: Compute,
    pub monitor: &'a Monitor,
    pub checkpoint_every: Duration,
}

impl Job<'_> {
    /// Hands `hear` batches of whole clips of one length, with their features, until done or asked to stop.
    pub fn listen(
        self,
        activity: &str,
        clips: impl Iterator<Item = usize>,
        mut hear: impl FnMut(&[usize], Vec<Heard>) -> Result<()> + Send,
    ) -> Result<()> {
        let store = &self.data.store;
        let (clips, mut done) = (clips.sorted_by_key(|&clip| store.frames(clip)).collect_vec(), 0);
        for batch in batches(&clips, |&clip| store.frames(clip)) {
            self.monitor.proceed()?;
            self.monitor.count(activity, done, clips.len());
            let heard = batch.iter().map(|&clip| Heard::of(&self.data.corpus, clip, store.clip(clip).into_owned()));
            self.compute.attend(|| hear(batch, heard.collect()))?;
            done += batch.len();
        }
        Ok(())
    }

    pub fn save_weights(self, path: &Path, weights: &Arrays, epoch: Option<usize>) -> Result<()> {
        let card = Card { epoch, classes: self.data.corpus.classes.clone(), settings: self.run.spec.settings.clone() };
        arrays::save(path, weights, &card)
    }
}
