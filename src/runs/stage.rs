//! The kinds of run.

use serde::{Deserialize, Serialize};

/// In the order in which they follow one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
#[serde(tag = "stage", content = "round", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    Classifier,
    Adapt,
    Pretrain,
    Finetune,
    /// With its round, from 1.
    SelfTrain(usize),
    Knn,
    /// Predictions from elsewhere. It stands alone.
    Import,
}

impl Stage {
    pub fn round(self) -> Option<usize> {
        if let Self::SelfTrain(round) = self { Some(round) } else { None }
    }

    /// For people. Unlike the name, it tells rounds apart.
    pub fn title(self) -> String {
        self.round().map_or_else(|| self.to_string(), |round| format!("round {round}"))
    }
}
