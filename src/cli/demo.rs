//! `demo`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;

use super::follow::follow;
use super::output;
use super::report::{Kind, Report};
use crate::compute::Compute;
use crate::experiment::Workspace;
use crate::experiment::shipped::{self, Size};
use crate::worker::{self, Launch, Wish};
use crate::{corpus, tui};

#[derive(Args)]
pub struct Demo {
    /// Where to make the workspace; an earlier demo there goes on
    #[arg(default_value = "synthetic-demo")]
    dir: PathBuf,
    /// cpu, cuda (any free GPU), cuda:N, cuda:N:shared (even if it is busy) or wgpu
    #[arg(long)]
    compute: Option<Compute>,
}

impl Demo {
    pub fn run(self, from: &Path) -> Result<()> {
        let root = from.join(&self.dir);
        let scenes = root.join(corpus::SYNTHETIC);
        let workspace = if Workspace::exists(&root) {
            ensure!(scenes.is_dir(), "{} is a workspace of your own; give the demo another folder", root.display());
            Workspace::open(&root)?
        } else {
            Compute::choose(self.compute)?;
            output::with_progress("synthesizing", |progress| corpus::synthesize(&scenes, progress))?;
            Workspace::create(&root, &scenes, Size::Demo, self.compute)?
        };
        let names = shipped::PAPERS.map(|(name, _)| name.to_owned());
        let launch = Launch { wish: Wish { compute: self.compute, slurm: None }, ..Launch::default() };
        let ids =
            output::with_progress("checking", |progress| worker::launch(&workspace, &names, &launch, progress))?.ids;

        if io::stdin().is_terminal() && io::stdout().is_terminal() {
            tui::open(workspace)?;
            output::note(format!(
                "Any unfinished runs go on. Look again with: sceneshift -C {}",
                output::quoted(&root)
            ));
            return Ok(());
        }
        follow(&workspace, &ids)?;
        output::print("These figures are for synthetic scenes heard through synthetic devices.\n")?;
        // The sweep comes last, and has a table of its own.
        let (papers, sweep) = names.split_at(names.len() - 1);
        for (table, names) in [(Kind::Accuracy, papers), (Kind::Lsd, papers), (Kind::Thresholds, sweep)] {
            output::print("\n")?;
            Report::of(table, names).run(&workspace)?;
        }
        Ok(())
    }
}
