//! `run.json`: what a run is, and how it was last asked for.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Stage;
use crate::compute::Compute;
use crate::files;

/// The version of the run folder's layout.
const FORMAT: u32 = 1;
const FILE: &str = "run.json";

/// Everything that decides a run's result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub id: String,
    #[serde(flatten)]
    pub stage: Stage,
    /// Of the stage's code.
    pub revision: u32,
    pub seed: u64,
    /// Resolved, for this stage and those before it.
    pub settings: Value,
    /// The fingerprint of the clips, their labels and their splits.
    pub corpus: String,
    /// The fingerprints of other corpora, a published checkpoint and responses, for this stage and those before it.
    pub inputs: Vec<String>,
    pub upstream: Vec<String>,
}

impl Spec {
    /// The id of the run that `identity` describes.
    pub fn identify(identity: &Value) -> String {
        blake3::hash(identity.to_string().as_bytes()).to_hex()[..12].into()
    }

    /// A few characters that differ between runs of the same settings which must not be averaged.
    pub fn origin(&self) -> String {
        format!("{:.6}", blake3::hash(json!([self.corpus, self.inputs, self.revision]).to_string().as_bytes()).to_hex())
    }
}

/// A call for one attempt. The run is queued until that attempt's folder exists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub attempt: u32,
    /// The first attempt whose checkpoint may be continued. Training again moves it up.
    pub since: u32,
    pub compute: Compute,
    /// The asker's `CUDA_VISIBLE_DEVICES`: the worker may have been started with another.
    pub visible_gpus: Option<String>,
    /// The asker's. GPU numbers mean nothing on another.
    pub host: Option<String>,
    /// With one, no worker takes the run.
    pub job: Option<Job>,
    pub queued: Timestamp,
}

/// A job of Slurm's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: u64,
    /// A cluster may hide a job from all but this user.
    pub user: u32,
    /// A checksum of its name. Clusters that share a disk count their jobs apart.
    pub cluster: u32,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    version: String,
    #[serde(flatten)]
    spec: Spec,
    #[serde(flatten)]
    request: Request,
}

pub(super) fn write(run: &Path, spec: Spec, request: Request) -> Result<()> {
    let version = env!("CARGO_PKG_VERSION").into();
    files::write_json(&run.join(FILE), &Stored { format: FORMAT, version, spec, request })
}

pub(super) fn exists(run: &Path) -> bool {
    run.join(FILE).exists()
}

pub(super) fn text(run: &Path) -> Option<String> {
    fs::read_to_string(run.join(FILE)).ok()
}

pub(super) fn newer(run: &Path) -> String {
    format!("{} is in a newer format; upgrade sceneshift to open it", run.display())
}

pub(super) fn read(run: &Path) -> Result<(Spec, Request)> {
    let path = run.join(FILE);
    let mut json: Value = files::read_json(&path)?;
    ensure!(json["format"].as_u64().is_none_or(|format| format <= FORMAT.into()), newer(run));
    // They are most of the file, and serde would copy them twice on their way into a flattened field.
    let settings = json.get_mut("settings").map(Value::take).unwrap_or_default();
    let stored = Stored::deserialize(json).with_context(|| format!("{} is damaged", path.display()))?;
    Ok((Spec { settings, ..stored.spec }, stored.request))
}
