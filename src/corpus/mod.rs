//! Clips with their labels, devices, pairs, groups and splits.
//!
//! A layout reads its lists into a `Listing` of names, which is then resolved into a [`Corpus`] of indices.

mod cached_fingerprint;
mod check;
mod class_map;
mod clips;
mod finder;
mod fingerprint;
mod folds;
mod generate;
mod layout;
mod listing;
mod names;
mod naming_schemes;
mod numbered_slices;
mod path_index;
mod prediction_columns;
mod predictions;
mod problem;
mod progress;
mod provenance;
mod recordings;
mod split;

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

pub use cached_fingerprint::{CachedFingerprint, Snapshot};
pub use check::{Check, Counts, check, check_sample};
pub use class_map::class_map;
pub use clips::Clips;
pub use fingerprint::{Content, Fingerprint, Listener, fingerprint};
pub use generate::{LONG_CLIP_SECONDS, made_up_responses, measured_responses, noise, simulate, synthesize};
pub use layout::Layout;
pub use predictions::Predictions;
pub use problem::Problem;
pub(crate) use progress::Counter;
pub use progress::Progress;
pub use provenance::Provenance;

use crate::audio::{self, Sound};

/// The `[corpus]` table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub path: PathBuf,
    pub split: SplitRule,
    pub split_seed: u64,
    /// By default `a`, or else the device with the most training clips.
    pub source_device: Option<String>,
    /// A TAU list to train on in place of the full one, such as `split5`.
    pub subset: Option<String>,
    /// Accepts a corpus in which the clips of one recording may lie in different splits. It changes no split.
    pub allow_ungrouped: bool,
    /// For a corpus that nothing is scored on: cuts no split that its lists do not give.
    #[serde(skip)]
    pub whole: bool,
}

impl Settings {
    /// Opens the corpus, taking a relative path from `root`.
    pub fn open_from(&self, root: &Path) -> Result<Corpus> {
        ensure!(!self.path.as_os_str().is_empty(), "no corpus is set: give `path` under [corpus]");
        let settings = Self { path: root.join(&self.path), ..self.clone() };
        layout::read(&settings)?.resolve(&settings)
    }
}

/// Where TAU's validation clips come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SplitRule {
    /// From the test list, as in Kacprzak and Kowalczyk.
    #[default]
    Paper,
    /// From the training list, which leaves the challenge's test list whole.
    Dcase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Split {
    Train,
    Validation,
    Test,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Source,
    Target,
    /// Not the source, and in neither training nor validation.
    New,
}

/// A recording device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clip {
    /// Relative to the root, with forward slashes and composed accents. [`Corpus::path`] gives the file itself.
    pub file: String,
    pub label: Option<usize>,
    pub device: usize,
    /// Clips of one group are too alike to be in different splits.
    pub group: usize,
    /// A clip without one is never trained on or scored, but may be another's partner.
    pub split: Option<Split>,
    /// The source device's clip of the same recording. A source clip is its own partner.
    pub partner: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Corpus {
    pub root: PathBuf,
    pub layout: Layout,
    /// In natural order.
    pub classes: Vec<String>,
    /// The source first, then the others in natural order.
    pub devices: Vec<Device>,
    /// In the order of their names, however they were listed.
    pub clips: Vec<Clip>,
    /// Whether the clips of one recording may lie in different splits, so that scores may be too high.
    pub ungrouped: bool,
    pub provenance: Provenance,
    /// False for a corpus that only adds training clips to another.
    is_scored: bool,
    groups: Vec<String>,
    /// The files that the disk spells otherwise than [`Clip::file`] does, as it does those from macOS.
    on_disk: HashMap<String, String>,
    /// What was found amiss while reading the lists.
    problems: Vec<Problem>,
}

/// The folder of the demo's corpus.
pub const SYNTHETIC: &str = "synthetic-scenes";
/// The source's place in [`Corpus::devices`].
const SOURCE: usize = 0;

/// Whether all samples of `sound` are equal.
pub fn is_silent(sound: &Sound) -> bool {
    sound.samples.iter().all_equal()
}

impl Corpus {
    /// Reads the lists, and no audio.
    pub fn open(settings: &Settings) -> Result<Corpus> {
        settings.open_from(Path::new(""))
    }

    pub fn indices(&self, split: Split) -> impl Iterator<Item = usize> {
        (0..self.clips.len()).filter(move |&index| self.clips[index].split == Some(split))
    }

    /// Its group, if the lists name one.
    pub fn group_name(&self, clip: usize) -> Option<&str> {
        let Clip { group, file, .. } = &self.clips[clip];
        Some(self.groups[*group].as_str()).filter(|name| name != file)
    }

    pub fn is_source(&self, clip: usize) -> bool {
        self.clips[clip].device == SOURCE
    }

    /// For each clip, whether training may read its label when only `share` of the labelled groups keep theirs.
    ///
    /// The choice is blind to classes, or the hidden labels would have a say in training.
    pub fn shown(&self, share: f64, seed: u64) -> Vec<bool> {
        let teaches = |clip: &Clip| clip.split == Some(Split::Train) && clip.label.is_some();
        let labelled: HashSet<_> = self.clips.iter().filter(|clip| teaches(clip)).map(|clip| clip.group).collect();
        let wanted = ((share * labelled.len() as f64).round() as usize).max(1);
        let order = self.shuffled_groups(&[b"shown".as_slice(), &seed.to_le_bytes()].concat());
        let kept: HashSet<_> = order.filter(|group| labelled.contains(group)).take(wanted).collect();
        self.clips.iter().map(|clip| teaches(clip) && kept.contains(&clip.group)).collect()
    }

    /// Ordering by a hash gives the same order whatever the platform or the version of a random number crate.
    fn shuffled_groups(&self, seed: &[u8]) -> impl Iterator<Item = usize> + use<> {
        let draw = |name: &str| *blake3::Hasher::new().update(seed).update(name.as_bytes()).finalize().as_bytes();
        (0..self.groups.len()).sorted_by_cached_key(|&group| draw(&self.groups[group]))
    }

    /// `(target, source)` for each training clip whose partner is another training clip.
    pub fn train_pairs(&self) -> Vec<(usize, usize)> {
        let trains = |index: usize| self.clips[index].split == Some(Split::Train);
        self.pairs().filter(|&(target, source)| trains(target) && trains(source)).collect()
    }

    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        let partners = self.clips.iter().enumerate().filter_map(|(index, clip)| Some((index, clip.partner?)));
        partners.filter(|(target, source)| target != source)
    }

    /// The clips that have a split, and their partners, in order.
    fn in_use(&self) -> Vec<usize> {
        let with_split = self.clips.iter().enumerate().filter(|(_, clip)| clip.split.is_some());
        let mut used: Vec<_> = with_split.flat_map(|(index, clip)| [index, clip.partner.unwrap_or(index)]).collect();
        used.sort_unstable();
        used.dedup();
        used
    }

    pub fn path(&self, index: usize) -> PathBuf {
        let file = &self.clips[index].file;
        self.root.join(self.on_disk.get(file).unwrap_or(file))
    }

    /// Decodes and hashes one reading of a clip's file, so that the two agree. Errors do not name the file.
    pub(crate) fn load(&self, index: usize) -> Result<(Sound, Content)> {
        self.metadata(index)?;
        let audio::HashedSound { sound, hash } = audio::load(&self.path(index))?;
        let content = Content { hash, seconds: sound.seconds(), silent: is_silent(&sound) };
        Ok((sound, content))
    }

    /// A clip as it was when it was checked. Features kept under the hash of other audio would mislead every later run.
    pub fn reload(&self, index: usize, checked: &Fingerprint) -> Result<Sound> {
        let path = self.path(index);
        let (sound, content) = self.load(index).with_context(|| format!("cannot read {}", path.display()))?;
        let is_same = checked.clips[index].as_ref().is_some_and(|expected| expected.hash == content.hash);
        ensure!(is_same, "{} has changed since it was checked; touch it and start again", path.display());
        Ok(sound)
    }

    fn metadata(&self, index: usize) -> Result<fs::Metadata> {
        match fs::metadata(self.path(index)) {
            Err(error) if error.kind() == ErrorKind::NotFound => bail!("the file is missing"),
            Ok(metadata) if !metadata.is_file() => bail!("this is not a file"),
            result => Ok(result?),
        }
    }
}
