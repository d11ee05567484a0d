//! Compares corpora, as they are now, with the fingerprints of runs.

use super::Comparison;
use crate::corpus::{self, Progress};
use crate::experiment::Workspace;
use crate::runs::CorpusIdentity;

/// Opens each corpus once.
#[derive(Default)]
pub struct CurrentCorpora {
    entries: Vec<Entry>,
}

struct Entry {
    settings: corpus::Settings,
    /// `None` if the corpus cannot be opened.
    identity: Option<CorpusIdentity>,
}

impl CurrentCorpora {
    /// Whether the corpus of `settings` has one of the `expected` fingerprints.
    pub fn compare(
        &mut self,
        workspace: &Workspace,
        settings: corpus::Settings,
        expected: &[String],
        progress: Progress,
    ) -> Comparison {
        let index = self.entries.iter().position(|entry| entry.settings == settings).unwrap_or_else(|| {
            let corpus = settings.open_from(&workspace.root);
            let identity =
                corpus.and_then(|corpus| workspace.runs.identify_corpus(&corpus, &workspace.cache, progress));
            self.entries.push(Entry { settings, identity: identity.ok() });
            self.entries.len() - 1
        });
        let has_expected = |fingerprints: &[String]| expected.iter().any(|it| fingerprints.contains(it));
        match &self.entries[index].identity {
            None => Comparison::Missing,
            Some(CorpusIdentity::Verified(fingerprints)) if has_expected(fingerprints) => Comparison::Equal,
            Some(CorpusIdentity::Verified(_)) => Comparison::Changed,
            Some(CorpusIdentity::Unverified { unhashed_count, excluded_fingerprints }) => {
                if expected.iter().all(|fingerprint| excluded_fingerprints.contains(fingerprint)) {
                    Comparison::Changed
                } else {
                    Comparison::Unverified(*unhashed_count)
                }
            }
        }
    }
}
