//! Predictions from elsewhere, as a finished run.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use super::Workspace;
use crate::corpus::{Predictions, Progress};
use crate::runs::{Listing, Outputs, Spec, Stage};
use crate::train::{Inputs, Settings};

pub struct ImportRequest<'a> {
    pub name: &'a str,
    pub seed: u64,
    pub file: &'a Path,
    /// The heading of the predicted class, if the user chose one.
    pub column: Option<&'a str>,
    /// Whether to replace what this name and seed hold.
    pub again: bool,
}

pub struct Imported {
    pub id: String,
    /// The clips that the run scores.
    pub listing: Listing,
    /// The columns that were read.
    pub source: String,
    pub warnings: Vec<String>,
}

impl Workspace {
    /// On the workspace's corpus.
    pub fn import(&self, request: ImportRequest, progress: Progress) -> Result<Imported> {
        let ImportRequest { name, seed, file, column, again } = request;
        let (name, stage) = (self.unused_name(name)?, Stage::Import);
        let kind = Settings::default().features(stage);
        let checked = Inputs::new(&self.root, &self.cache, progress).corpus(&self.corpus, &kind)?;
        let Predictions { clips, probabilities, labels_only, source } =
            Predictions::read(file, &checked.corpus, column)?;
        let warnings = checked.list_warnings();

        let corpus = checked.fingerprint.corpus.clone();
        let id = Spec::identify(&json!([stage, name, seed, corpus]));
        let earlier = self.runs.find(&id)?;
        ensure!(
            again || earlier.is_none(),
            "{name} has a seed {seed} already; pass another --seed, or --again to replace it"
        );
        let (settings, revision) = (json!({ "corpus": self.corpus }), Settings::revision(stage));
        let spec = Spec { id, stage, revision, seed, settings, corpus, inputs: Vec::new(), upstream: Vec::new() };

        let distances = vec![f32::NAN; clips.len()];
        let listing = Listing { labels_only, ..Listing::new(&checked.corpus, clips.into_iter(), Vec::new()) };
        let outputs = Outputs { listing, probabilities, distances };
        // Without the record, a report identifies the corpus through the content cache.
        self.runs.record_corpus(&checked.corpus, &spec.corpus, &self.cache).ok();
        self.runs.label(&spec.id, name)?;
        self.runs.deposit(&spec, earlier.as_ref(), &outputs)?;
        Ok(Imported { id: spec.id, listing: outputs.listing, source, warnings })
    }
}
