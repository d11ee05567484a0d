//! What a model made of each clip.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use burn::tensor::TensorData;
use serde::{Deserialize, Serialize};

use super::Attempt;
use super::arrays::{self, Arrays};
use crate::corpus::{Corpus, Device, Layout, Split};
use crate::files;
use crate::metrics::Policy;

const LISTING: &str = "clips.json";
const ARRAYS: &str = "outputs.safetensors";

/// `clips.json`, which names the rows and columns of the arrays.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub layout: Option<Layout>,
    pub classes: Vec<String>,
    pub devices: Vec<Device>,
    /// The devices and other corpora whose labels training read.
    pub labels_from: Vec<String>,
    /// Whether validation clips were chosen without groups, so that their like may have been trained on.
    pub ungrouped: bool,
    /// Whether an import gave labels alone, so that every probability is 0 or 1.
    #[serde(default)]
    pub labels_only: bool,
    /// Those of the training split are the unlabelled pool, with any hidden labels.
    pub clips: Vec<Scored>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scored {
    pub file: String,
    pub split: Split,
    pub label: Option<usize>,
    pub device: usize,
    pub group: usize,
}

#[derive(Clone, Debug)]
pub struct Outputs<L = Listing> {
    pub listing: L,
    /// `[clips, classes]`.
    pub probabilities: Vec<f32>,
    /// Each clip's LSD from its partner; NaN without one.
    pub distances: Vec<f32>,
}

/// Runs on one corpus list the same clips. This parses each such list once, and shares it.
#[derive(Default)]
pub struct Listings(Mutex<HashMap<blake3::Hash, Arc<Listing>>>);

impl Listing {
    /// Of those of `clips` that have a split.
    pub fn new(corpus: &Corpus, clips: impl Iterator<Item = usize>, labels_from: Vec<String>) -> Self {
        let scored = clips.map(|clip| &corpus.clips[clip]).filter_map(|clip| {
            let (file, label, device, group) = (clip.file.clone(), clip.label, clip.device, clip.group);
            Some(Scored { file, split: clip.split?, label, device, group })
        });
        Self {
            layout: Some(corpus.layout),
            classes: corpus.classes.clone(),
            devices: corpus.devices.clone(),
            labels_from,
            ungrouped: corpus.ungrouped,
            labels_only: false,
            clips: scored.collect(),
        }
    }
}

impl Outputs {
    pub fn save(&self, attempt: &Attempt) -> Result<()> {
        let (clips, classes) = (self.listing.clips.len(), self.listing.classes.len());
        let arrays = Arrays::from([
            ("probabilities".into(), TensorData::new(self.probabilities.clone(), [clips, classes])),
            ("distances".into(), TensorData::new(self.distances.clone(), [clips])),
        ]);
        arrays::save(&attempt.path().join(ARRAYS), &arrays, &())?;
        files::write_json(&attempt.path().join(LISTING), &self.listing)
    }

    pub fn load(attempt: &Attempt) -> Result<Self> {
        Self::of(files::read_json(&attempt.path().join(LISTING))?, attempt)
    }
}

impl<L: Borrow<Listing>> Outputs<L> {
    /// Each with its probabilities.
    pub fn clips(&self, split: Split) -> impl Iterator<Item = (&Scored, &[f32])> {
        let Listing { classes, clips, .. } = self.listing.borrow();
        clips.iter().zip(self.probabilities.chunks(classes.len().max(1))).filter(move |(clip, _)| clip.split == split)
    }

    /// The clips of the pool that `policy` accepts, each with its label. Hidden labels have no say.
    pub fn pseudo_labels(&self, policy: Policy) -> Vec<(&Scored, usize)> {
        let (clips, pool): (Vec<_>, Vec<_>) = self.clips(Split::Train).unzip();
        let validation =
            self.clips(Split::Validation).filter_map(|(clip, probabilities)| Some((probabilities, clip.label?)));
        let labels = policy.labels(&pool, &validation.collect::<Vec<_>>());
        clips.into_iter().zip(labels).filter_map(|(clip, label)| Some((clip, label?))).collect()
    }

    fn of(listing: L, attempt: &Attempt) -> Result<Self> {
        let Listing { classes, devices, clips, .. } = listing.borrow();
        let (arrays, ()) = arrays::load(&attempt.path().join(ARRAYS))?;
        let damaged = || format!("the outputs in {} are damaged", attempt.path().display());
        let values = |name, per_clip: usize| {
            let values = arrays.get(name).and_then(|array| array.to_vec::<f32>().ok());
            values.filter(|values| values.len() == clips.len() * per_clip).with_context(damaged)
        };
        let known = |clip: &Scored| clip.device < devices.len() && clip.label.is_none_or(|label| label < classes.len());
        ensure!(clips.iter().all(known), damaged());
        Ok(Self { probabilities: values("probabilities", classes.len())?, distances: values("distances", 1)?, listing })
    }
}

impl Listings {
    pub fn load(&self, attempt: &Attempt) -> Result<Outputs<Arc<Listing>>> {
        let path = attempt.path().join(LISTING);
        let bytes = files::read(&path)?;
        let (hash, known) = (blake3::hash(&bytes), || self.0.lock().unwrap_or_else(PoisonError::into_inner));
        let shared = known().get(&hash).cloned();
        let listing = shared.map_or_else(|| files::parse_json(&bytes, &path).map(Arc::new), Ok)?;
        known().insert(hash, listing.clone());
        Outputs::of(listing, attempt)
    }
}
