//! `runs/corpora/`: the lists and file metadata that each corpus fingerprint was verified with.
//!
//! These records identify a corpus without the content cache and without reading its audio.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Folder;
use crate::corpus::{CachedFingerprint, Corpus, Progress, Snapshot};
use crate::files;

const DIRECTORY: &str = "corpora";

#[derive(PartialEq, Serialize, Deserialize)]
struct Record {
    fingerprint: String,
    #[serde(flatten)]
    state: State,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct State {
    lists_hash: String,
    metadata_hash: String,
}

/// What is known about the current fingerprint of a corpus.
pub enum CorpusIdentity {
    /// It is one of these. There are several only if corpora with different audio have equal lists and metadata.
    Verified(Vec<String>),
    Unverified {
        unhashed_count: usize,
        /// Those that were verified with other lists, which it therefore cannot have.
        excluded_fingerprints: Vec<String>,
    },
}

impl State {
    fn compute(snapshot: &Snapshot) -> Result<Self> {
        Ok(Self { lists_hash: snapshot.hash_lists()?, metadata_hash: snapshot.hash_metadata()? })
    }
}

impl Folder {
    /// Reads the content cache and audio only if no record has the lists and file metadata of `corpus`.
    pub fn identify_corpus(
        &self,
        corpus: &Corpus,
        cache_directory: &Path,
        progress: Progress,
    ) -> Result<CorpusIdentity> {
        let snapshot = Snapshot::read(corpus);
        let state = State::compute(&snapshot)?;
        let records = self.read_corpus_records();
        let matching_records = records.iter().filter(|record| record.state == state);
        let fingerprints = matching_records.map(|record| record.fingerprint.clone()).collect_vec();
        if !fingerprints.is_empty() {
            return Ok(CorpusIdentity::Verified(fingerprints));
        }
        Ok(match snapshot.compute_fingerprint(cache_directory, progress)? {
            CachedFingerprint::Known(fingerprint) => {
                // In a read-only workspace, the next check hashes the same files again.
                self.write_corpus_record(&Record { fingerprint: fingerprint.clone(), state }).ok();
                CorpusIdentity::Verified(vec![fingerprint])
            }
            CachedFingerprint::Legacy(fingerprint) => CorpusIdentity::Verified(vec![fingerprint]),
            CachedFingerprint::UnhashedFiles(unhashed_count) => {
                let other_records = records.into_iter().filter(|record| record.state.lists_hash != state.lists_hash);
                let excluded_fingerprints = other_records.map(|record| record.fingerprint).collect();
                CorpusIdentity::Unverified { unhashed_count, excluded_fingerprints }
            }
        })
    }

    /// Records that `corpus` has `fingerprint`, unless a file has changed since that was computed.
    pub fn record_corpus(&self, corpus: &Corpus, fingerprint: &str, cache_directory: &Path) -> Result<()> {
        let snapshot = Snapshot::read(corpus);
        let record = Record { fingerprint: fingerprint.into(), state: State::compute(&snapshot)? };
        if self.read_corpus_records().contains(&record) {
            return Ok(());
        }
        match snapshot.compute_fingerprint(cache_directory, &|_, _| ())? {
            CachedFingerprint::Known(current) if current == fingerprint => self.write_corpus_record(&record),
            _ => Ok(()),
        }
    }

    fn read_corpus_records(&self) -> Vec<Record> {
        files::paths(&self.path().join(DIRECTORY)).filter_map(|path| files::read_json(&path).ok()).collect()
    }

    fn write_corpus_record(&self, record: &Record) -> Result<()> {
        let hash = blake3::hash(&serde_json::to_vec(record)?).to_hex();
        files::write_json(&self.path().join(DIRECTORY).join(format!("{}.json", &hash[..16])), record)
    }
}
