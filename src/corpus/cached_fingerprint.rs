//! The fingerprint of a corpus from its file metadata and the content cache, reading a bounded amount of audio.

use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::fingerprint::{Seen, Stamp, cache_file, hash_description, read_stamp};
use super::{Content, Corpus, Counter, Progress};
use crate::audio::DECODER_REVISION;
use crate::files;

/// No audio is hashed if the files that the cache lacks are larger than this in total.
const MAX_HASHED_BYTES: u64 = 1_000_000_000;

/// The size and modification time of each audio file that a corpus uses, at one moment.
pub struct Snapshot<'a> {
    corpus: &'a Corpus,
    files: Vec<UsedFile>,
}

struct UsedFile {
    clip_index: usize,
    /// `None` if the file is missing.
    stamp: Option<Stamp>,
}

pub enum CachedFingerprint {
    Known(String),
    /// From the cache of decoder revision 1. A launch computes another if a file now decodes differently.
    Legacy(String),
    /// The number of audio files that the cache lacks and that were not hashed.
    UnhashedFiles(usize),
}

impl<'a> Snapshot<'a> {
    pub fn read(corpus: &'a Corpus) -> Self {
        let read_file = |clip_index| UsedFile { clip_index, stamp: read_stamp(corpus, clip_index).ok() };
        Self { corpus, files: corpus.in_use().into_par_iter().map(read_file).collect() }
    }

    /// Hashes all that the fingerprint covers except the audio.
    pub fn hash_lists(&self) -> Result<String> {
        let placeholder = Content { hash: String::new(), seconds: 0.0, silent: false };
        let mut contents = vec![None; self.corpus.clips.len()];
        for file in &self.files {
            contents[file.clip_index] = Some(placeholder.clone());
        }
        hash_description(self.corpus, &contents)
    }

    /// Hashes the sizes and modification times, and the revision of the decoder.
    pub fn hash_metadata(&self) -> Result<String> {
        let stamps = self.files.iter().map(|file| file.stamp).collect_vec();
        let description = serde_json::to_vec(&(DECODER_REVISION, stamps))?;
        Ok(blake3::hash(&description).to_string())
    }

    /// Hashes the files that are modified or not in the cache, and writes nothing. A missing file keeps its cached
    /// content.
    pub fn compute_fingerprint(&self, cache_directory: &Path, progress: Progress) -> Result<CachedFingerprint> {
        let current_path = cache_file(self.corpus, cache_directory)?;
        let legacy_path = get_legacy_cache_path(&current_path);
        let is_legacy = !current_path.exists() && legacy_path.exists();
        let mut cache: Seen =
            files::read_json(if is_legacy { &legacy_path } else { &current_path }).unwrap_or_default();

        let mut contents = vec![None; self.corpus.clips.len()];
        let mut uncached_files = Vec::new();
        for file in &self.files {
            match cache.remove(&self.corpus.clips[file.clip_index].file) {
                Some((cached_stamp, content)) if file.stamp.is_none_or(|stamp| stamp == cached_stamp) => {
                    contents[file.clip_index] = Some(content);
                }
                _ => uncached_files.push(file),
            }
        }
        let Some(hashed_contents) = self.hash_files(&uncached_files, progress) else {
            return Ok(CachedFingerprint::UnhashedFiles(uncached_files.len()));
        };
        for (file, content) in uncached_files.iter().zip(hashed_contents) {
            contents[file.clip_index] = Some(content);
        }
        let fingerprint = hash_description(self.corpus, &contents)?;
        Ok(if is_legacy { CachedFingerprint::Legacy(fingerprint) } else { CachedFingerprint::Known(fingerprint) })
    }

    /// `None` if `files` exceed [`MAX_HASHED_BYTES`], or one cannot be decoded.
    fn hash_files(&self, files: &[&UsedFile], progress: Progress) -> Option<Vec<Content>> {
        let mut byte_count = 0_u64;
        for file in files {
            let (size, ..) = file.stamp?;
            byte_count = byte_count.saturating_add(size);
        }
        if byte_count > MAX_HASHED_BYTES {
            return None;
        }
        let counter = Counter::new(files.len(), progress);
        let hash_file = |file: &&UsedFile| {
            let (_, content) = self.corpus.load(file.clip_index).ok()?;
            counter.tick();
            Some(content)
        };
        files.par_iter().map(hash_file).collect()
    }
}

/// Decoder revision 1 had no revision suffix in the name of its cache file.
fn get_legacy_cache_path(current_path: &Path) -> PathBuf {
    let name = current_path.file_name().unwrap_or_default().to_string_lossy();
    current_path.with_file_name(name.replace(&format!("-r{DECODER_REVISION}"), ""))
}
