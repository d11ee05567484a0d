//! The `[slurm]` table of `sceneshift.toml`.

use std::num::{NonZeroU32, NonZeroU64};

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Slurm {
    /// Whether runs are submitted unless the user says otherwise.
    pub always: bool,
    pub partition: Option<String>,
    pub account: Option<Word>,
    pub time: Option<Word>,
    pub gpus: Option<Word>,
    pub cpus: NonZeroU32,
    /// More for `sbatch`.
    pub flags: Vec<String>,
    pub warning_seconds: u16,
    pub poll_seconds: NonZeroU64,
}

/// Passed on as it is.
#[derive(Clone, Debug, Deserialize, strum::Display)]
#[serde(untagged, expecting = "expected a whole number, or text in quotes")]
pub enum Word {
    #[strum(to_string = "{0}")]
    Number(u64),
    #[strum(to_string = "{0}")]
    Text(String),
}

impl Default for Slurm {
    fn default() -> Self {
        Self {
            always: false,
            partition: None,
            account: None,
            time: None,
            gpus: None,
            cpus: const { NonZeroU32::new(4).unwrap() },
            flags: Vec::new(),
            warning_seconds: 120,
            poll_seconds: const { NonZeroU64::new(30).unwrap() },
        }
    }
}
