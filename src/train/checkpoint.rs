//! All that an interrupted run needs to go on as if it had not been.

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use burn::tensor::TensorData;
use serde::{Deserialize, Serialize};

use super::monitor::Monitor;
use crate::runs::Attempt;
use crate::runs::arrays::{self, Arrays, nest, nested};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    /// Steps taken.
    pub step: usize,
    /// The step of the last validation.
    pub validated: usize,
    pub seconds: f32,
    /// The best validation so far: its epoch and its accuracy's bits, which JSON keeps exactly.
    pub best: Option<(usize, u64)>,
    /// How much of `metrics.jsonl` belongs to these steps.
    pub metrics_bytes: u64,
}

pub struct Checkpoint {
    pub position: Position,
    pub model: Arrays,
    pub best: Arrays,
    /// In burn's own format.
    pub optimizer: Vec<u8>,
}

impl Checkpoint {
    pub fn save(self, path: &Path) -> Result<()> {
        let length = self.optimizer.len();
        let optimizer = ("optimizer".into(), TensorData::new(self.optimizer, [length]));
        let arrays = nest("model", self.model).chain(nest("best", self.best)).chain([optimizer]).collect();
        arrays::save(path, &arrays, &self.position)
    }

    fn load(path: &Path) -> Result<Self> {
        let (arrays, position) = arrays::load(path)?;
        let optimizer = arrays.get("optimizer").with_context(|| format!("{} is damaged", path.display()))?;
        let optimizer = optimizer.as_bytes().to_vec();
        Ok(Self { position, model: nested("model", &arrays), best: nested("best", &arrays), optimizer })
    }

    /// The newest intact one among those of `attempts`, with its attempt. `monitor` hears of the damaged ones.
    pub fn newest<'a>(attempts: &'a [Attempt], monitor: &Monitor) -> Result<Option<(&'a Attempt, Self)>> {
        for attempt in attempts {
            for file in attempt.checkpoints() {
                match Self::load(&file) {
                    Ok(checkpoint) => return Ok(Some((attempt, checkpoint))),
                    // The file may be sound, and going on without it would soon prune it.
                    Err(why) if why.is::<io::Error>() => return Err(why),
                    Err(why) => monitor.note(format!("went further back, as {why:#}")),
                }
            }
        }
        Ok(None)
    }
}
