//! The settings of runs, worked out once for all the seeds that share them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;

use super::{Flat, flatten, spell};
use crate::runs::{Run, Scan, Spec, Stage};
use crate::train::Settings;

pub(super) type Digest = [u8; blake3::OUT_LEN];

/// What decides the result of one stage, apart from its seed and its inputs.
pub struct Configuration {
    pub settings: Settings,
    pub flat: Arc<Flat>,
    /// Equal where `flat` is.
    pub digest: Digest,
}

impl Configuration {
    pub(super) fn new(settings: Settings, stage: Stage) -> Self {
        let flat = flatten(&settings, stage);
        Self {
            digest: blake3::hash(&serde_json::to_vec(&flat).unwrap_or_default()).into(),
            settings,
            flat: flat.into(),
        }
    }

    /// A scan holds only runs whose settings can be read.
    pub fn of(spec: &Spec) -> Self {
        Self::new(Settings::of(spec).unwrap_or_default(), spec.stage)
    }

    /// The `wanted` settings, as in `adapt.cycle=5.0 adapt.identity=2.5`.
    pub fn spell<'a>(&'a self, wanted: impl Fn(&'a str) -> bool) -> String {
        self.flat.iter().filter(|(key, _)| wanted(key)).map(|(key, value)| format!("{key}={}", spell(value))).join(" ")
    }

    fn key(&self, stage: Stage, seed: u64) -> Key {
        (stage, seed, self.digest, self.settings.corpus.path.clone())
    }
}

/// Names a run as far as that can be done without reading its corpus.
type Key = (Stage, u64, Digest, PathBuf);

/// The runs of a scan, and their configurations.
pub struct Index<'a> {
    pub scan: &'a Scan,
    by_id: HashMap<&'a str, Rc<Configuration>>,
    newest: HashMap<Key, &'a Run>,
}

impl<'a> Index<'a> {
    pub fn new(scan: &'a Scan) -> Self {
        let (mut index, mut known) = (Self { scan, by_id: HashMap::new(), newest: HashMap::new() }, HashMap::new());
        for run in &scan.runs {
            let spec = &run.spec;
            let shared = known.entry((spec.stage, &spec.settings)).or_insert_with(|| Rc::new(Configuration::of(spec)));
            if spec.revision == Settings::revision(spec.stage) {
                index.newest.insert(shared.key(spec.stage, spec.seed), run);
            }
            index.by_id.insert(run.id(), shared.clone());
        }
        index
    }

    /// `run` must be one of the scan's.
    pub fn configuration(&self, run: &Run) -> &Configuration {
        &self.by_id[run.id()]
    }

    pub(super) fn find(&self, configuration: &Configuration, stage: Stage, seed: u64) -> Option<&'a Run> {
        self.newest.get(&configuration.key(stage, seed)).copied()
    }
}
