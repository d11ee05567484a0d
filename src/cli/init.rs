//! `init`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::output;
use crate::corpus::{self, Problem};
use crate::experiment::Workspace;
use crate::experiment::shipped::Size;
use crate::text::count;

/// Decoding all of a large corpus takes minutes, and the first run does so anyway.
const DECODED_CLIPS_PER_DEVICE: usize = 200;

#[derive(Args)]
pub struct Init {
    /// The directory of the new workspace
    dir: PathBuf,
    /// A published corpus as it unzips, a manifest, or a directory with a subdirectory per class
    #[arg(long, value_name = "PATH")]
    corpus: PathBuf,
    #[arg(long, default_value = "paper")]
    size: Size,
}

impl Init {
    /// Makes the workspace even if its corpus has fatal problems, since a remedy may be a key in `sceneshift.toml`.
    pub fn run(self) -> Result<()> {
        let workspace = Workspace::create(&self.dir, &self.corpus, self.size, None)?;
        let corpus = workspace.corpus.open_from(&workspace.root)?;
        output::note(format!("Found {}: {}.", corpus.layout, count(corpus.clips.len(), "clip")));
        corpus.provenance.describe().iter().for_each(output::note);

        let problems = output::with_progress("checking", |progress| {
            corpus::check_sample(&corpus, DECODED_CLIPS_PER_DEVICE, progress)
        });
        let (fatal, warnings): (Vec<_>, _) = problems.into_iter().partition(|problem| problem.fatal);
        output::print_warnings(&Problem::summarize_briefly(&warnings));
        if !fatal.is_empty() {
            let lines = Problem::summarize_briefly(&fatal).join("\n  ");
            output::note(format!("{} must be fixed before training:\n  {lines}", count(fatal.len(), "problem")));
        }
        output::note(format!("Made a workspace. Open it with: sceneshift -C {}", output::quoted(&self.dir)));
        Ok(())
    }
}
