//! Clips of several corpora, drawn by weight.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use itertools::{Itertools, chain};
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::corpus::{self, Corpus, Split};
use crate::text::count;
use crate::train::batch::Length;
use crate::train::data::Data;
use crate::train::feed::{Clip, Draw};
use crate::train::monitor::Monitor;
use crate::train::settings::{Invalid, within};

/// An entry of `pretrain.corpora` or `finetune.corpora`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OtherCorpus {
    pub path: PathBuf,
    /// Of each of its clips.
    #[serde(default = "one")]
    pub weight: f64,
    /// Its names for the target's classes, where they differ.
    #[serde(default)]
    pub classes: BTreeMap<String, String>,
}

fn one() -> f64 {
    1.0
}

impl OtherCorpus {
    pub fn validate(&self, key: &str) -> Result<(), Invalid> {
        within(key, self.weight, 1e-6..=1e6).map_err(|(key, why)| (key, format!("the weight {why}")))
    }

    pub fn settings(&self) -> corpus::Settings {
        corpus::Settings { path: self.path.clone(), whole: true, ..corpus::Settings::default() }
    }

    pub fn class_map(&self, own: &Corpus, target: &Corpus) -> Result<Vec<Option<usize>>> {
        let map = corpus::class_map(own, target, &self.classes);
        map.with_context(|| format!("cannot learn from the labels of {}", self.path.display()))
    }
}

/// Such a corpus, opened.
pub struct Other<'a> {
    pub settings: &'a OtherCorpus,
    pub data: Data,
    /// Its training clips, less those that the target has too: they may be held out, or their labels hidden.
    pub clips: Vec<usize>,
}

impl<'a> Other<'a> {
    pub fn new(settings: &'a OtherCorpus, data: Data, target: &Data, monitor: &Monitor) -> Self {
        let taken: HashSet<_> = (0..target.corpus.clips.len()).flat_map(|clip| marks(target, clip)).collect();
        let training = data.corpus.indices(Split::Train);
        let (shared, clips): (Vec<_>, _) =
            training.partition(|&clip| marks(&data, clip).any(|mark| taken.contains(&mark)));
        if !shared.is_empty() {
            let (shared, name) = (count(shared.len(), "clip"), data.name());
            monitor.note(format!("left out {shared} of {name} whose file, contents or group the target corpus has"));
        }
        Self { settings, data, clips }
    }
}

/// What a clip may be known by in another corpus.
#[derive(PartialEq, Eq, Hash)]
enum Mark<'a> {
    File(PathBuf),
    Contents(&'a str),
    Group(&'a str),
}

fn marks(data: &Data, clip: usize) -> impl Iterator<Item = Mark<'_>> {
    let file = data.corpus.path(clip).canonicalize().ok().map(Mark::File);
    let contents = data.fingerprint.clips[clip].as_ref().map(|content| Mark::Contents(&content.hash));
    chain!(file, contents, data.corpus.group_name(clip).map(Mark::Group))
}

pub struct Example<'a> {
    pub data: &'a Data,
    pub clip: usize,
    pub label: Option<usize>,
    pub weight: f64,
}

pub struct Blend<'a> {
    examples: Vec<Example<'a>>,
    weights: WeightedIndex<f64>,
}

impl<'a> Blend<'a> {
    /// Logs each corpus's share of the draws. A corpus's examples must lie together.
    pub fn new(examples: Vec<Example<'a>>) -> Result<Self> {
        let weights = WeightedIndex::new(examples.iter().map(|example| example.weight));
        let weights = weights.context("there are no clips to train on")?;
        for clips in examples.chunk_by(|a, b| std::ptr::eq(a.data, b.data)) {
            let share = 100.0 * clips.iter().map(|example| example.weight).sum::<f64>() / weights.total_weight();
            log::info!("{share:.1}% of the draws are from {} clips of {}", clips.len(), clips[0].data.name());
        }
        Ok(Self { examples, weights })
    }

    pub fn steps_per_epoch(&self, batch: usize) -> usize {
        self.examples.len().div_ceil(batch)
    }

    pub fn clips(&self) -> impl Iterator<Item = Clip<'_>> {
        self.examples.iter().map(|example| example.data.clip(example.clip))
    }

    /// With replacement. A longer clip is cut at random.
    pub fn draw(&self, clips: usize, frames: usize, rng: &mut ChaCha8Rng) -> Draw<'a> {
        let drawn = (0..clips).map(|_| &self.examples[rng.sample(&self.weights)]).collect_vec();
        let cut =
            |&&Example { data, clip, .. }: &&Example<'a>| (data.clip(clip), data.random_span(&[clip], frames, rng));
        let labels = drawn.iter().filter_map(|example| example.label).collect();
        Draw { cuts: drawn.iter().map(cut).collect(), length: Length::Padded(frames), labels }
    }
}
