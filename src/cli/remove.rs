//! `remove`.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use clap::Args;

use super::{follow, output};
use crate::experiment::Workspace;
use crate::text::count;
use crate::worker;

#[derive(Args)]
pub struct Remove {
    /// Ids, or experiments' names. A run that another experiment shares stays
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<String>,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Remove {
    pub fn run(self, workspace: &Workspace) -> Result<()> {
        let asked = workspace.runs.scan();
        let doomed = worker::removable(workspace, &asked, &self.runs)?;
        ensure!(!doomed.is_empty(), "other experiments share those runs; name them too");
        doomed.iter().for_each(|run| output::note(format!("{} {}: {}", run.id(), follow::title(run), run.status)));
        if !self.yes {
            ensure!(io::stdin().is_terminal(), "nothing was removed; pass --yes to delete these");
            output::note(format!("Delete {} with their weights and results? [y/N]", count(doomed.len(), "run")));
            let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
            ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "nothing was removed");
        }
        worker::remove(workspace, &self.runs, &doomed)?;
        output::note(format!("Removed {}.", count(doomed.len(), "run")));
        Ok(())
    }
}
