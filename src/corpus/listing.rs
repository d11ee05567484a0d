//! From the names in a corpus's lists to indices, partners, splits and roles.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::mem;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::{
    Clip, Corpus, Device, Layout, Problem, Provenance, Role, SOURCE, Settings, Split, folds, names, problem,
    recordings, split,
};
use crate::text::{count, suggestion};

/// The device of a corpus that names none, and the source of one that has it.
pub const DEFAULT_DEVICE: &str = "a";

/// A clip as a layout lists it, and a row of a manifest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub file: String,
    pub label: Option<String>,
    pub device: Option<String>,
    /// Shared by the clips of one recording on different devices.
    pub pair: Option<String>,
    pub group: Option<String>,
    /// From a column such as `recording_id`. It takes the place of the recording that the file's name shows.
    pub recording: Option<String>,
    pub split: Option<Split>,
    /// Of a cross-validation, in a list that gives no splits.
    pub fold: Option<String>,
}

impl Entry {
    pub fn get_stem(&self) -> &str {
        Path::new(&self.file).file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
    }

    fn device(&self) -> &str {
        self.device.as_deref().unwrap_or(DEFAULT_DEVICE)
    }
}

#[derive(Clone)]
pub struct Listing {
    pub root: PathBuf,
    pub layout: Layout,
    pub entries: Vec<Entry>,
    pub problems: Vec<Problem>,
    pub provenance: Provenance,
    /// Why the clips of one recording may lie in different splits, and the remedy.
    pub leak_risk: Option<String>,
}

impl Listing {
    pub fn new(root: PathBuf, layout: Layout, entries: Vec<Entry>) -> Self {
        Self { root, layout, entries, problems: Vec::new(), provenance: Provenance::default(), leak_risk: None }
    }

    pub fn has_all_splits(&self) -> bool {
        self.entries.iter().filter_map(|entry| entry.split).unique().count() == 3
    }

    pub fn resolve(mut self, settings: &Settings) -> Result<Corpus> {
        ensure!(!self.entries.is_empty(), "{} lists no clips", settings.path.display());
        let on_disk = self.unify_spellings();
        self.sort_and_drop_repeats();
        if !settings.whole {
            folds::assign_splits(&mut self);
        }
        self.provenance.has_given_splits = self.entries.iter().any(|entry| entry.split.is_some());
        let has_splits_to_protect = !settings.whole && self.entries.iter().any(|entry| entry.label.is_some());
        // CAS's names say nothing about their recordings.
        let corpus = if has_splits_to_protect && self.layout != Layout::Cas2023 {
            self.build_with_inferred_groups(settings)?
        } else {
            self.group_by_listed_recording();
            self.build_corpus(settings)?
        };
        Ok(Corpus { on_disk, ..corpus })
    }

    /// These groups keep a target corpus's recordings out of a corpus that lends it clips.
    fn group_by_listed_recording(&mut self) {
        for entry in &mut self.entries {
            entry.group = entry.group.take().or(entry.recording.take());
        }
    }

    /// Where the inferred groups allow no sound splits, the corpus goes without them and has a leak risk instead.
    fn build_with_inferred_groups(mut self, settings: &Settings) -> Result<Corpus> {
        let mut grouped_listing = self.clone();
        recordings::infer_groups(&mut grouped_listing);
        let grouped = grouped_listing.build_corpus(settings)?;
        let Some(defect) = problem::describe_split_defect(&grouped) else { return Ok(grouped) };
        self.leak_risk = Some(defect);
        let ungrouped = self.build_corpus(settings)?;
        Ok(if problem::describe_split_defect(&ungrouped).is_none() { ungrouped } else { grouped })
    }

    fn build_corpus(mut self, settings: &Settings) -> Result<Corpus> {
        let is_scored = !settings.whole;
        let leak_risk = self.leak_risk.take().filter(|_| is_scored);
        self.problems.extend(leak_risk.as_ref().map(|risk| report_leak_risk(risk, settings.allow_ungrouped)));
        let classes = names::distinct(self.entries.iter().filter_map(|entry| entry.label.as_deref()));
        let devices = self.devices(settings.source_device.as_deref())?;
        let [class_of, device_of] =
            [&classes, &devices].map(|names| names.iter().cloned().zip(0..).collect::<HashMap<_, usize>>());
        let (groups, group_of) = self.groups();
        let clips = self.entries.iter().zip(group_of).map(|(entry, group)| Clip {
            file: entry.file.clone(),
            label: entry.label.as_ref().map(|label| class_of[label]),
            device: device_of[entry.device()],
            group,
            split: entry.split,
            partner: None,
        });
        let mut clips = clips.collect_vec();
        self.find_partners(&mut clips);

        let devices = devices.into_iter().map(|name| Device { name, role: Role::New }).collect();
        let ungrouped = leak_risk.is_some();
        let Listing { root, layout, problems, provenance, .. } = self;
        let mut corpus = Corpus {
            root,
            layout,
            classes,
            devices,
            clips,
            ungrouped,
            provenance,
            is_scored,
            groups,
            on_disk: HashMap::new(),
            problems,
        };
        if !corpus.provenance.fold_splits.is_empty() {
            folds::exclude_overlaps(&mut corpus);
        }
        split::complete(&mut corpus, settings);
        for clip in corpus.clips.iter().filter(|clip| matches!(clip.split, Some(Split::Train | Split::Validation))) {
            corpus.devices[clip.device].role = Role::Target;
        }
        corpus.devices[SOURCE].role = Role::Source;
        Ok(corpus)
    }

    /// Leaves one spelling of each name, whoever typed it. Returns the disk's spelling of the files that it renames.
    fn unify_spellings(&mut self) -> HashMap<String, String> {
        let merged = [
            ("label", names::unify(self.entries.iter_mut().flat_map(|entry| &mut entry.label))),
            ("device", names::unify(self.entries.iter_mut().flat_map(|entry| &mut entry.device))),
            ("pair", names::unify(self.entries.iter_mut().flat_map(|entry| &mut entry.pair))),
            ("group", names::unify(self.entries.iter_mut().flat_map(|entry| &mut entry.group))),
            ("recording", names::unify(self.entries.iter_mut().flat_map(|entry| &mut entry.recording))),
        ];
        for (column, merged) in merged {
            let Some((rare, common)) = merged.first_key_value() else { continue };
            self.problems.push(Problem::warning(format!(
                "{} merged with others that differ only in letter case or form, such as {rare:?} as {common:?}",
                count(merged.len(), column)
            )));
        }
        let decomposed = self.entries.iter_mut().map(|entry| &mut entry.file).filter(|file| !is_nfc(file));
        let renamed = decomposed.map(|file| {
            let composed: String = file.nfc().collect();
            (composed.clone(), mem::replace(file, composed))
        });
        renamed.collect()
    }

    fn sort_and_drop_repeats(&mut self) {
        self.entries.sort_by(|a, b| a.file.cmp(&b.file));
        self.entries.dedup_by(|repeat, first| {
            let repeated = repeat.file == first.file;
            if repeated && repeat == first {
                self.problems.push(Problem::warning("listed twice, and used once").about(&first.file));
            } else if repeated {
                let message = "listed twice, with another label, device, pair, group or split";
                self.problems.push(Problem::fatal(message).about(&first.file));
            }
            repeated
        });
    }

    /// The devices' names, with the source first.
    fn devices(&self, source: Option<&str>) -> Result<Vec<String>> {
        let mut devices = names::distinct(self.entries.iter().map(Entry::device));
        let find = |name: &str| devices.iter().position(|device| names::key(device) == names::key(name));
        let busiest = || {
            let trainable = self.entries.iter().filter(|entry| matches!(entry.split, None | Some(Split::Train)));
            let counts = trainable.map(Entry::device).counts();
            devices.iter().position_min_by_key(|device| Reverse(counts.get(device.as_str())))
        };
        let source = match source {
            Some(name) => find(name).with_context(|| {
                let nearest = suggestion(name, devices.iter().map(String::as_str));
                format!("source_device: the corpus has no device {name:?}{nearest}")
            })?,
            None => find(DEFAULT_DEVICE).or_else(busiest).unwrap_or(SOURCE),
        };
        devices[..=source].rotate_right(1);
        Ok(devices)
    }

    /// The groups' names, and each entry's group. The clips of a pair always share one.
    fn groups(&mut self) -> (Vec<String>, Vec<usize>) {
        let mut group_of_pair = HashMap::new();
        for entry in &self.entries {
            let (Some(pair), Some(group)) = (&entry.pair, &entry.group) else { continue };
            let first = *group_of_pair.entry(pair).or_insert(group);
            if first != group {
                let message = format!("its pair {pair:?} is in two groups, {first:?} and {group:?}");
                self.problems.push(Problem::fatal(message).about(&entry.file));
            }
        }
        let mut names = Vec::new();
        let mut places = HashMap::new();
        let group_of = self.entries.iter().map(|entry| {
            let group = entry.pair.as_ref().and_then(|pair| group_of_pair.get(pair).copied()).or(entry.group.as_ref());
            let name = group.or(entry.pair.as_ref()).unwrap_or(&entry.file);
            // Group 7 and ungrouped pair 7 have nothing to do with each other.
            *places.entry((name, group.is_some())).or_insert_with(|| {
                names.push(name.clone());
                names.len() - 1
            })
        });
        let group_of = group_of.collect();
        (names, group_of)
    }

    fn find_partners(&mut self, clips: &mut [Clip]) {
        let mut sources = HashMap::new();
        for index in clips.iter().positions(|clip| clip.device == SOURCE) {
            let Some(pair) = &self.entries[index].pair else { continue };
            if let Some(other) = sources.insert(pair, index) {
                let message = format!("its pair {pair:?} already has a source clip, {}", clips[other].file);
                self.problems.push(Problem::fatal(message).about(&clips[index].file));
            }
        }
        for (index, (clip, entry)) in clips.iter_mut().zip(&self.entries).enumerate() {
            let paired = entry.pair.as_ref().and_then(|pair| sources.get(pair).copied());
            clip.partner = if clip.device == SOURCE { Some(index) } else { paired };
        }
    }
}

fn report_leak_risk(risk: &str, allow_ungrouped: bool) -> Problem {
    if allow_ungrouped {
        Problem::warning(format!("ungrouped: {risk}"))
    } else {
        Problem::fatal(format!("ungrouped: {risk}. To accept the leak, set allow_ungrouped = true under [corpus]"))
    }
}
