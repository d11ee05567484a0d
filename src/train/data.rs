//! A corpus's spectrograms, and the random draws that turn them into batches.

use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use itertools::Itertools;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::feed::Clip;
use super::inputs::Checked;
use super::monitor::Monitor;
use crate::corpus::{Corpus, Fingerprint};
use crate::features::{Kind, Store};

pub struct Data {
    pub corpus: Corpus,
    pub fingerprint: Fingerprint,
    pub store: Store,
}

impl Data {
    pub fn open(
        Checked { corpus, fingerprint, .. }: &Checked,
        kind: &Kind,
        cache: &Path,
        monitor: &Monitor,
    ) -> Result<Self> {
        let progress = |done, total| monitor.count("features", done, total);
        let store = Store::open(&fingerprint.clips, |clip| corpus.reload(clip, fingerprint), kind, cache, &progress)?;
        Ok(Self { corpus: corpus.clone(), fingerprint: fingerprint.clone(), store })
    }

    /// The name of the corpus's folder.
    pub fn name(&self) -> String {
        self.corpus.root.file_name().unwrap_or(self.corpus.root.as_os_str()).to_string_lossy().into()
    }

    /// Where a cut of `frames` frames starts in each of `clips`, and where all count as ended, so that they repeat in step.
    pub fn random_span(&self, clips: &[usize], frames: usize, rng: &mut ChaCha8Rng) -> Range<usize> {
        let shortest = clips.iter().map(|&clip| self.store.frames(clip)).min().unwrap_or(0);
        rng.random_range(0..=shortest.saturating_sub(frames))..shortest
    }

    /// The frames of the longest of `clips`.
    pub fn longest(&self, clips: impl Iterator<Item = usize>) -> usize {
        clips.map(|clip| self.store.frames(clip)).max().unwrap_or(0)
    }

    pub fn clip(&self, index: usize) -> Clip<'_> {
        Clip(&self.store, index)
    }
}

/// The devices that heard `clips`.
pub fn device_names(corpus: &Corpus, clips: impl Iterator<Item = usize>) -> Vec<String> {
    let devices = clips.map(|clip| corpus.clips[clip].device).sorted().dedup();
    devices.map(|device| corpus.devices[device].name.clone()).collect()
}

/// A run's randomness. Every draw follows from the seed and the step alone, so resuming needs no saved state.
#[derive(Clone, Copy)]
pub struct Dice(pub u64);

impl Dice {
    pub fn rng(self, purpose: &str, index: usize) -> ChaCha8Rng {
        ChaCha8Rng::from_seed(blake3::hash(format!("{} {purpose} {index}", self.0).as_bytes()).into())
    }
}

/// Examples that are dealt in a new order each epoch.
pub struct Deck<T> {
    pub examples: Vec<T>,
    dice: Dice,
    /// The last epoch asked for, and its order.
    shuffled: Mutex<Option<(usize, Vec<usize>)>>,
}

impl<T> Deck<T> {
    pub fn new(examples: Vec<T>, dice: Dice) -> Self {
        Self { examples, dice, shuffled: Mutex::default() }
    }

    pub fn steps_per_epoch(&self, batch: usize) -> usize {
        self.examples.len().div_ceil(batch)
    }

    /// The examples of a step. An epoch sees each once, and a few twice to fill its last batch.
    pub fn batch(&self, batch: usize, step: usize) -> Vec<&T> {
        let (epoch, first) = (step / self.steps_per_epoch(batch), step % self.steps_per_epoch(batch) * batch);
        let mut shuffled = self.shuffled.lock().unwrap_or_else(PoisonError::into_inner);
        shuffled.take_if(|(known, _)| *known != epoch);
        let (_, order) = shuffled.get_or_insert_with(|| {
            let mut order = (0..self.examples.len()).collect_vec();
            order.shuffle(&mut self.dice.rng("order", epoch));
            (epoch, order)
        });
        (first..first + batch).map(|at| &self.examples[order[at % order.len()]]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_epoch_sees_every_example_in_its_own_order() {
        let deck = Deck::new((0..10).collect_vec(), Dice(1));
        let epoch = |epoch: usize| (0..3).flat_map(|step| deck.batch(4, 3 * epoch + step)).collect_vec();
        assert_eq!((epoch(0).len(), epoch(0).iter().unique().count()), (12, 10));
        assert_ne!(epoch(0), epoch(1));
        assert_eq!(Deck::new(vec![7], Dice(1)).batch(3, 5), [&7; 3]);
    }
}
