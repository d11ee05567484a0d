//! One file of the feature cache: safetensors, with a tensor for each clip, named by the clip's content hash.
//!
//! A pack is named by its own hash and never changes. So damage shows, and processes need no lock to share a cache.

use std::collections::HashSet;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;
use memmap2::Mmap;
use safetensors::SafeTensors;
use safetensors::tensor::TensorView;

use super::Kind;
use crate::files;

/// Raise this when the same settings come to give other values.
const REVISION: u32 = 2;
const EXTENSION: &str = "safetensors";
/// About this size bounds both the memory in use and the work that an interruption loses.
pub const BYTES: usize = 16_000_000;

pub fn folder(cache_dir: &Path, kind: &Kind) -> PathBuf {
    cache_dir.join("features").join(format!("{}-r{REVISION}", kind.name()))
}

pub fn paths(folder: &Path) -> Vec<PathBuf> {
    let paths = files::paths(folder);
    paths.filter(|path| path.extension().is_some_and(|ending| ending == EXTENSION)).sorted().collect()
}

/// The content hashes of the clips in `folder`, without checking for damage.
pub fn hashes(folder: &Path) -> HashSet<String> {
    let packs = paths(folder).into_iter().flat_map(|path| Pack::open(&path));
    packs.flat_map(|pack| pack.clips).map(|(hash, _)| hash).collect()
}

pub struct Pack {
    path: PathBuf,
    map: Mmap,
    /// Each clip's content hash, and its place in the file in bytes.
    pub clips: Vec<(String, Range<usize>)>,
}

impl Pack {
    pub fn write(folder: &Path, clips: &[(String, Vec<u8>)], kind: &Kind) -> Result<Pack> {
        let tensors = clips.iter().map(|(hash, bytes)| {
            let shape = vec![bytes.len() / kind.frame_bytes(), kind.bands()];
            TensorView::new(kind.precision().dtype(), shape, bytes).map(|view| (hash, view))
        });
        let bytes = safetensors::serialize(tensors.try_collect::<_, Vec<_>, _>()?, None)?;
        let path = folder.join(file_name(&bytes));
        // Another process may have been quicker. On NFS, replacing its pack would pull the file from under its map.
        if let Some(pack) = Pack::open(&path).ok().filter(Pack::is_intact) {
            return Ok(pack);
        }
        files::replace(&path, |file| file.write_all(&bytes))?;
        Pack::open(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Reads only the table of contents.
    pub fn open(path: &Path) -> Result<Pack> {
        // SAFETY: the bytes under the map never change: a pack arrives whole, by rename, and is only ever unlinked.
        let map = unsafe { Mmap::map(&File::open(path)?)? };
        let (header, contents) = SafeTensors::read_metadata(&map)?;
        let start = size_of::<u64>() + header;
        let tensors = contents.tensors().into_iter();
        let clips = tensors.map(|(hash, info)| (hash, start + info.data_offsets.0..start + info.data_offsets.1));
        Ok(Pack { path: path.to_owned(), clips: clips.collect(), map })
    }

    /// Reads all of it.
    pub fn is_intact(&self) -> bool {
        self.path.ends_with(file_name(&self.map))
    }

    /// The values of the `clip`th of [`Self::clips`].
    pub fn bytes(&self, clip: usize) -> &[u8] {
        // A map starts on a page, and safetensors pads its header to eight bytes, so the floats are aligned.
        &self.map[self.clips[clip].1.clone()]
    }
}

fn file_name(bytes: &[u8]) -> String {
    format!("{}.{EXTENSION}", blake3::hash(bytes))
}
