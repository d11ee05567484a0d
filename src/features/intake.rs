//! Caches the features of clips that a check decodes anyway, which spares reading a new corpus twice.

use std::collections::{BTreeMap, HashSet};
use std::mem;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::Result;
use itertools::Itertools;
use rayon::Scope;

use super::pack::{self, Pack};
use super::{Extractor, Kind};
use crate::audio::Sound;
use crate::corpus::{self, Content, Corpus, Fingerprint, Listener, Progress};
use crate::files;

/// Longer clips are left to the store, which has few of them in memory at once.
const LONGEST_SECONDS: f64 = 60.0;
/// Whether all the features fit is known only after the check, which must leave room for a large run's checkpoints.
const SPARE_BYTES: u64 = 5 << 30;

/// [`corpus::fingerprint`], which also caches the features of the files that it has to read.
pub fn fingerprint(corpus: &Corpus, kind: &Kind, cache_dir: &Path, progress: Progress) -> Result<Fingerprint> {
    let (folder, extractor) = (&pack::folder(cache_dir, kind), kind.extractor());
    rayon::in_place_scope(|writers| {
        let intake = Intake { kind, extractor, folder, writers, cached: OnceLock::new(), held: Mutex::default() };
        let fingerprint = corpus::fingerprint(corpus, cache_dir, progress, &intake);
        intake.write();
        fingerprint
    })
}

struct Intake<'a, 'scope> {
    kind: &'scope Kind,
    extractor: Extractor,
    folder: &'scope Path,
    writers: &'a Scope<'scope>,
    /// A corpus that has moved is read again, but its features are there.
    cached: OnceLock<HashSet<String>>,
    /// By content hash.
    held: Mutex<BTreeMap<String, Vec<u8>>>,
}

impl Listener for Intake<'_, '_> {
    fn hear(&self, content: &Content, sound: &Sound) {
        let cached = self.cached.get_or_init(|| pack::hashes(self.folder));
        if content.seconds <= LONGEST_SECONDS && !cached.contains(&content.hash) {
            let bytes = self.extractor.encoded(sound);
            self.held().insert(content.hash.clone(), bytes);
        }
    }

    /// Packs end only here, so that processes which check one corpus at once write the same ones.
    fn pause(&self) {
        if self.held().values().map(Vec::len).sum::<usize>() >= pack::BYTES {
            self.write();
        }
    }
}

impl Intake<'_, '_> {
    fn held(&self) -> MutexGuard<'_, BTreeMap<String, Vec<u8>>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) {
        let (clips, folder, kind) = (mem::take(&mut *self.held()).into_iter().collect_vec(), self.folder, self.kind);
        if !clips.is_empty() && files::disk(folder).is_none_or(|disk| disk.free > SPARE_BYTES) {
            // The run that misses these computes them, and reports it if it cannot write them either.
            self.writers.spawn(move |_| drop(Pack::write(folder, &clips, kind)));
        }
    }
}
