//! What identifies a corpus: its lists and the contents of its clips, wherever it lies.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Corpus, Counter, Problem, Progress, problem};
use crate::audio::{DECODER_REVISION, Sound};
use crate::files;
use crate::text::count;

/// The first reading of a large corpus takes long enough to be interrupted.
const SAVE_EVERY: Duration = Duration::from_secs(30);
const FILES_AT_ONCE: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub struct Fingerprint {
    /// A hash, in hex, of everything about the corpus that can change a result.
    pub corpus: String,
    /// A place for each clip, filled for those in use.
    pub clips: Vec<Option<Content>>,
    /// The problems that do not stop training, as [`Problem::summarize_briefly`] words them.
    pub warnings: Vec<String>,
}

/// What a readable audio file holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Content {
    /// See [`crate::audio::HashedSound::hash`].
    pub hash: String,
    pub seconds: f64,
    /// Whether all its samples are the same.
    pub silent: bool,
}

/// Makes further use of the files that have to be decoded. `()` makes none.
pub trait Listener: Sync {
    fn hear(&self, _content: &Content, _sound: &Sound) {}

    /// Comes after every so many clips, when all before have been heard and none after.
    fn pause(&self) {}
}

impl Listener for () {}

/// Identifies the clips in use, or fails if the corpus must not be trained on.
///
/// A file is read only if `cache_dir` has not seen it with this size and time.
pub fn fingerprint(
    corpus: &Corpus,
    cache_dir: &Path,
    progress: Progress,
    listener: &dyn Listener,
) -> Result<Fingerprint> {
    let contents = survey(corpus, cache_dir, progress, listener)?;
    let (fatal, warnings): (Vec<_>, _) =
        problem::find(corpus, &contents).into_iter().partition(|problem| problem.fatal);
    ensure!(
        fatal.is_empty(),
        "the corpus in {} has {}:\n  {}",
        corpus.root.display(),
        count(fatal.len(), "fatal problem"),
        Problem::summarize_briefly(&fatal).join("\n  ")
    );
    let warnings = Problem::summarize_briefly(&warnings);
    let clips = contents.into_iter().map(|content| content?.ok()).collect_vec();
    Ok(Fingerprint { corpus: hash_description(corpus, &clips)?, clips, warnings })
}

/// Hashes everything about `corpus` that can change a result. `clips` has the content of each clip in use.
pub(super) fn hash_description(corpus: &Corpus, clips: &[Option<Content>]) -> Result<String> {
    // Partners go by name, so that clips out of use have no say.
    let described = corpus.clips.iter().zip(clips).filter_map(|(clip, content)| {
        let partner = clip.partner.map(|partner| &corpus.clips[partner].file);
        Some((
            &clip.file,
            &content.as_ref()?.hash,
            clip.label,
            clip.device,
            &corpus.groups[clip.group],
            clip.split,
            partner,
        ))
    });
    let description = serde_json::to_vec(&(&corpus.classes, &corpus.devices, described.collect_vec()))?;
    Ok(blake3::hash(&description).to_string())
}

/// A file's size, and the second and nanosecond of its last change.
pub(super) type Stamp = (u64, i64, i64);
pub(super) type Seen = HashMap<String, (Stamp, Content)>;

pub(super) fn read_stamp(corpus: &Corpus, index: usize) -> Result<Stamp> {
    let metadata = corpus.metadata(index)?;
    Ok((metadata.size(), metadata.mtime(), metadata.mtime_nsec()))
}

fn survey(
    corpus: &Corpus,
    cache_dir: &Path,
    progress: Progress,
    listener: &dyn Listener,
) -> Result<Vec<Option<Result<Content>>>> {
    // Processes may overwrite each other's additions, and a damaged cache is an empty one: both only cost time.
    let cache = cache_file(corpus, cache_dir)?;
    let mut seen: Seen = files::read_json(&cache).unwrap_or_default();
    let (mut saved_at, mut unsaved) = (Instant::now(), false);

    let in_use = corpus.in_use();
    let counter = Counter::new(in_use.len(), progress);
    let mut contents = corpus.clips.iter().map(|_| None).collect_vec();
    for batch in in_use.chunks(FILES_AT_ONCE) {
        let found: Vec<_> =
            batch.par_iter().map(|&index| look(corpus, index, &seen, listener)).inspect(|_| counter.tick()).collect();
        listener.pause();
        for (&index, found) in batch.iter().zip(found) {
            if let Ok(found) = &found {
                unsaved |= seen.insert(corpus.clips[index].file.clone(), found.clone()).as_ref() != Some(found);
            }
            contents[index] = Some(found.map(|(_, content)| content));
        }
        if unsaved && (batch.last() == in_use.last() || saved_at.elapsed() > SAVE_EVERY) {
            files::replace(&cache, |file| Ok(serde_json::to_writer(file, &seen)?))?;
            (saved_at, unsaved) = (Instant::now(), false);
        }
    }
    Ok(contents)
}

fn look(corpus: &Corpus, index: usize, seen: &Seen, listener: &dyn Listener) -> Result<(Stamp, Content)> {
    let stamp = read_stamp(corpus, index)?;
    match seen.get(&corpus.clips[index].file) {
        Some(known) if known.0 == stamp => Ok(known.clone()),
        _ => {
            let (sound, content) = corpus.load(index)?;
            listener.hear(&content, &sound);
            Ok((stamp, content))
        }
    }
}

pub(super) fn cache_file(corpus: &Corpus, cache_dir: &Path) -> Result<PathBuf> {
    let root =
        corpus.root.canonicalize().with_context(|| format!("cannot open the corpus {}", corpus.root.display()))?;
    let root = blake3::hash(root.as_os_str().as_encoded_bytes());
    Ok(cache_dir.join("contents").join(format!("{root}-r{DECODER_REVISION}.json")))
}
