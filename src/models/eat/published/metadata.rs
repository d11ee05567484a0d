//! What `export --weights` records in a checkpoint's metadata, and the tensors' shapes cannot tell.

use anyhow::{Context, Result};
use safetensors::SafeTensors;
use serde::Deserialize;
use serde_json::Value;

/// The mean and standard deviation by which a model's input features were normalized.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct FeatureStatistics {
    pub mean: f32,
    pub std: f32,
}

/// Both fields are `None` for a checkpoint from elsewhere.
pub struct ExportMetadata {
    pub feature_statistics: Option<FeatureStatistics>,
    pub head_count: Option<usize>,
}

impl ExportMetadata {
    /// `bytes` are those of a whole safetensors file.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let (_, header) = SafeTensors::read_metadata(bytes).context("its header is damaged")?;
        let read_json = |key| serde_json::from_str::<Value>(header.metadata().as_ref()?.get(key)?).ok();
        let head_count = read_json("settings").and_then(|settings| settings["eat"]["heads"].as_u64());
        Ok(Self {
            feature_statistics: read_json("features").and_then(|features| serde_json::from_value(features).ok()),
            head_count: head_count.map(|head_count| head_count as usize),
        })
    }
}
