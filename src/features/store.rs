//! The features of a corpus, computed once and then mapped from disk.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::Kind;
use super::pack::{self, Pack};
use crate::audio::Sound;
use crate::corpus::{Content, Counter, Progress};

/// So that the cores have work while a pack is written.
const PACKS_AT_ONCE: usize = 4;

pub struct Store {
    packs: Vec<Pack>,
    /// For each clip in use, its pack and its place there.
    places: Vec<Option<(usize, usize)>>,
    kind: Kind,
}

impl Store {
    /// A clip for each of `contents`. Computes, on all cores, those that `cache_dir` lacks, from their `sound`.
    /// `progress` counts only those.
    pub fn open(
        contents: &[Option<Content>],
        sound: impl Fn(usize) -> Result<Sound> + Sync,
        kind: &Kind,
        cache_dir: &Path,
        progress: Progress,
    ) -> Result<Store> {
        let folder = pack::folder(cache_dir, kind);
        let in_use = contents.iter().enumerate().filter_map(|(index, content)| Some((index, content.as_ref()?)));
        let mut packs = cached(&folder, &in_use.clone().map(|(_, content)| content.hash.as_str()).collect());

        let found = places(&packs);
        let missing = in_use.filter(|(_, content)| !found.contains_key(content.hash.as_str()));
        let missing = missing.unique_by(|(_, content)| &content.hash).collect_vec();
        let (extractor, counter) = (kind.extractor(), Counter::new(missing.len(), progress));
        let pack = |batch: &Vec<(usize, &Content)>| {
            let features =
                batch.par_iter().map(|&(index, content)| Ok((content.hash.clone(), extractor.encoded(&sound(index)?))));
            Pack::write(&folder, &features.inspect(|_| counter.tick()).collect::<Result<Vec<_>>>()?, kind)
        };
        for batches in batches(&missing, kind).chunks(PACKS_AT_ONCE) {
            packs.extend(batches.par_iter().map(pack).collect::<Result<Vec<_>>>()?);
        }

        let found = places(&packs);
        let places = contents.iter().map(|content| found.get(content.as_ref()?.hash.as_str()).copied()).collect();
        Ok(Store { packs, places, kind: kind.clone() })
    }

    /// `[frames, bands]`, row by row.
    ///
    /// # Panics
    /// If the clip is not in use: it has no split, and is not the partner of one that has.
    pub fn clip(&self, index: usize) -> Cow<'_, [f32]> {
        self.kind.precision().decode(self.bytes(index))
    }

    /// The first `frame_count` frames of a clip. Panics if it is shorter.
    pub fn read_first_frames(&self, index: usize, frame_count: usize) -> Cow<'_, [f32]> {
        self.kind.precision().decode(&self.bytes(index)[..frame_count * self.kind.frame_bytes()])
    }

    /// Reads none of the clip's values. Panics as [`Self::clip`] does.
    pub fn frames(&self, index: usize) -> usize {
        self.bytes(index).len() / self.kind.frame_bytes()
    }

    pub fn bands(&self) -> usize {
        self.kind.bands()
    }

    fn bytes(&self, index: usize) -> &[u8] {
        let Some((pack, place)) = self.places[index] else { panic!("clip {index} is not in use") };
        self.packs[pack].bytes(place)
    }
}

/// About the bytes that the cache will grow by.
pub fn uncached_bytes(contents: &[Option<Content>], kind: &Kind, cache_dir: &Path) -> usize {
    let cached = pack::hashes(&pack::folder(cache_dir, kind));
    let missing = contents.iter().flatten().filter(|content| !cached.contains(&content.hash));
    missing.unique_by(|content| &content.hash).map(|content| kind.bytes(content.seconds)).sum()
}

/// The intact packs that hold any of the `wanted` clips.
fn cached(folder: &Path, wanted: &HashSet<&str>) -> Vec<Pack> {
    let packs = pack::paths(folder).into_par_iter().filter_map(|path| match Pack::open(&path) {
        Ok(pack) if !pack.clips.iter().any(|(hash, _)| wanted.contains(hash.as_str())) => None,
        Ok(pack) if pack.is_intact() => Some(pack),
        // Failing to open or map a file says nothing against its contents.
        Err(error) if error.is::<std::io::Error>() => None,
        _ => {
            log::warn!("{} is damaged; its features are computed again", path.display());
            fs::remove_file(path).ok();
            None
        }
    });
    packs.collect()
}

fn places(packs: &[Pack]) -> HashMap<&str, (usize, usize)> {
    let mut places = HashMap::new();
    for (number, pack) in packs.iter().enumerate() {
        places.extend(pack.clips.iter().enumerate().map(|(place, (hash, _))| (hash.as_str(), (number, place))));
    }
    places
}

/// Cuts `clips` into stretches whose features fill about one pack.
fn batches<'a>(clips: &[(usize, &'a Content)], kind: &Kind) -> Vec<Vec<(usize, &'a Content)>> {
    let mut bytes = 0;
    let batches = clips.iter().copied().chunk_by(|(_, content)| {
        bytes += kind.bytes(content.seconds);
        bytes / pack::BYTES
    });
    batches.into_iter().map(|(_, batch)| batch.collect()).collect()
}
