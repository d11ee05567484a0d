//! `import`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use itertools::Itertools;

use super::output;
use crate::experiment::{ImportRequest, Imported, Workspace};
use crate::text::count;

#[derive(Args)]
pub struct Import {
    /// What the tables call the model
    name: String,
    /// A table with a file column, and a label column or one of probabilities for each class
    predictions: PathBuf,
    /// The column of the prediction: its heading, any class's heading for probabilities, or 2 without a header
    #[arg(long, value_name = "HEADING")]
    column: Option<String>,
    /// Import each training of the model under a seed of its own
    #[arg(long, default_value = "1")]
    seed: u64,
    /// Replace what this name and seed hold
    #[arg(long)]
    again: bool,
}

impl Import {
    pub fn run(self, workspace: &Workspace) -> Result<()> {
        let Self { name, predictions, column, seed, again } = self;
        let request = ImportRequest { name: &name, seed, file: &predictions, column: column.as_deref(), again };
        let Imported { id, listing, source, warnings } =
            output::with_progress("checking", |progress| workspace.import(request, progress))?;
        output::print_warnings(&warnings);
        let splits = listing.clips.iter().map(|clip| clip.split).sorted().dedup_with_count();
        let clips = splits.map(|(clips, split)| count(clips, &format!("{split} clip"))).join(", ");
        let kind = if listing.labels_only { "labels" } else { "probabilities" };
        output::note(format!("Imported {kind} for {clips}, from {source}."));
        output::print(format!("{id}\n"))
    }
}
