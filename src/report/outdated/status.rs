//! What the check of a run's inputs can find, and how that is worded.

use std::fmt;
use std::path::PathBuf;

use crate::runs::Stage;
use crate::text::count;

/// An input that is missing or unreadable counts as unchanged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InputStatus {
    pub outdated: Option<Outdated>,
    pub unverified: Option<Unverified>,
}

/// Why a run's result is outdated.
#[derive(Clone, Debug, PartialEq)]
pub enum Outdated {
    Corpus,
    OtherCorpus(PathBuf),
    Responses,
    Checkpoint,
    /// The stage of an upstream run that has been trained again.
    Upstream(Stage),
}

/// A corpus has audio files whose contents are unknown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unverified {
    pub file_count: usize,
}

impl Outdated {
    /// How to get a current result for the run of `experiment` at `stage`.
    pub fn suggest_remedy(&self, experiment: &str, stage: Stage) -> String {
        match self {
            _ if stage == Stage::Import => "import its predictions again".into(),
            Self::Upstream(Stage::Classifier) => format!("update it with `sceneshift run {experiment} --again`"),
            Self::Upstream(_) => format!("remove {experiment} and run it again"),
            _ => format!("`sceneshift run {experiment}` trains on the current files"),
        }
    }
}

impl fmt::Display for Outdated {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Corpus => write!(formatter, "the corpus has changed"),
            Self::OtherCorpus(path) => write!(formatter, "the corpus {} has changed", path.display()),
            Self::Responses => write!(formatter, "the impulse responses have changed"),
            Self::Checkpoint => write!(formatter, "the checkpoint has changed"),
            Self::Upstream(stage) => write!(formatter, "it used an earlier training of its {} run", stage.title()),
        }
    }
}

impl fmt::Display for Unverified {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "The corpus is unverified: {} may have changed. `sceneshift run` checks the audio, and trains again only \
             if it differs.",
            count(self.file_count, "audio file")
        )
    }
}
