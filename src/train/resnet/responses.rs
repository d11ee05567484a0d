//! Impulse-response augmentation: the source device's training clips, as other microphones would have heard them.
//!
//! Convolving takes longer than the step that would wait for it, so each clip has a few copies in the feature cache.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::{Itertools, chain};
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::labelled_source;
use crate::audio::Sound;
use crate::corpus::{self, Content, Corpus, Fingerprint, Split};
use crate::features::{Kind, Store};
use crate::train::data::{Data, Dice};
use crate::train::feed::Clip;
use crate::train::monitor::Monitor;
use crate::train::settings::{Invalid, require, within};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Of the source device's drawn clips. At 0, there is no such augmentation.
    pub share: f64,
    /// Without one, the responses are made up.
    pub folder: Option<PathBuf>,
    /// Of each clip, through different responses.
    pub copies: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { share: 0.0, folder: None, copies: 4 }
    }
}

impl Settings {
    pub fn validate(&self) -> Result<(), Invalid> {
        within("classifier.responses.share", self.share, 0.0..=1.0)?;
        within("classifier.responses.copies", self.copies, 1..=256)?;
        let is_used = self.folder.is_none() || self.share > 0.0;
        require("classifier.responses.folder", is_used, "has no effect while classifier.responses.share is 0")
    }

    /// A relative folder starts at `root`.
    pub fn open(&self, root: &Path) -> Result<Responses> {
        let sounds = match &self.folder {
            _ if self.share == 0.0 => Vec::new(),
            Some(folder) => corpus::measured_responses(&root.join(folder))?,
            None => corpus::made_up_responses(),
        };
        let hashed = |sound: Sound| {
            let bytes = chain!(sound.rate.to_le_bytes(), sound.samples.iter().flat_map(|sample| sample.to_le_bytes()));
            (blake3::hash(&bytes.collect_vec()).to_string(), sound)
        };
        // By their contents, so that renaming a file changes nothing.
        let sounds = sounds.into_iter().map(hashed).sorted_by(|a, b| a.0.cmp(&b.0)).collect();
        Ok(Responses { settings: self.clone(), sounds })
    }
}

pub struct Responses {
    settings: Settings,
    /// Each after its hash.
    sounds: Vec<(String, Sound)>,
}

impl Responses {
    /// Of those from a folder.
    pub fn fingerprint(&self) -> Option<String> {
        let hashes = || self.sounds.iter().map(|(hash, _)| hash).join(" ");
        self.settings.folder.as_ref().map(|_| blake3::hash(hashes().as_bytes()).to_string())
    }

    /// Each copy's clip and response, and what the cache knows it by. No seed has a say, so that all share the copies.
    pub fn plan(&self, corpus: &Corpus, checked: &Fingerprint) -> (Vec<(usize, usize)>, Vec<Option<Content>>) {
        let clips = labelled_source(corpus, Split::Train).into_iter();
        let copies =
            clips.filter_map(|(clip, _)| Some((clip, checked.clips[clip].as_ref()?))).flat_map(|(clip, own)| {
                let mut order = (0..self.sounds.len()).collect_vec();
                order.shuffle(&mut Dice(0).rng(&own.hash, 0));
                order.into_iter().take(self.settings.copies).map(move |response| {
                    let hash = blake3::hash(format!("{} through {}", own.hash, self.sounds[response].0).as_bytes());
                    ((clip, response), Some(Content { hash: hash.to_string(), ..own.clone() }))
                })
            });
        copies.unzip()
    }

    pub fn copy(&self, data: &Data, kind: &Kind, cache: &Path, monitor: &Monitor) -> Result<Copies> {
        let (Data { corpus, fingerprint, .. }, rate) = (data, kind.rate());
        let (plan, contents) = self.plan(corpus, fingerprint);
        let responses = self.sounds.iter().map(|(_, sound)| sound.resampled(rate)).collect_vec();
        let sound = |copy: usize| {
            monitor.proceed()?;
            let (clip, response) = plan[copy];
            corpus.reload(clip, fingerprint)?.resampled(rate).through(&responses[response])
        };
        let store =
            Store::open(&contents, sound, kind, cache, &|done, total| monitor.count("convolving", done, total))?;
        let of_clip = (0..plan.len()).into_group_map_by(|&copy| plan[copy].0);
        Ok(Copies { share: self.settings.share, store, of_clip })
    }
}

pub struct Copies {
    share: f64,
    store: Store,
    of_clip: HashMap<usize, Vec<usize>>,
}

impl Copies {
    pub fn all(&self) -> impl Iterator<Item = Clip<'_>> {
        self.of_clip.values().flatten().map(|&copy| Clip(&self.store, copy))
    }

    /// Now and then, a copy of `clip`, if the source device heard it.
    pub fn stand_in(&self, clip: usize, rng: &mut impl Rng) -> Option<Clip<'_>> {
        let copies = self.of_clip.get(&clip).filter(|_| rng.random_bool(self.share))?;
        Some(Clip(&self.store, copies[rng.random_range(0..copies.len())]))
    }
}
