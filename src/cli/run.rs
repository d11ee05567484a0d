//! `run`, `stop`, `first` and `resume`.

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use itertools::Itertools;

use super::follow::follow;
use super::output;
use crate::compute::Compute;
use crate::experiment::{Index, Need, Override, Workspace};
use crate::report::{Cell, Format, Note, Table};
use crate::runs::{self, Heartbeat, Status};
use crate::text::count;
use crate::worker::{self, Launch, Launched, Wish};

#[derive(Args)]
pub struct Run {
    /// Files in experiments/, without .toml
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
    /// Change a setting, such as adapt.identity=2.5
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Override>,
    /// Train once with each of these
    #[arg(long, value_delimiter = ',', value_name = "1,2,3")]
    seeds: Vec<u64>,
    /// Train the last stage anew; its old result stands until then
    #[arg(long)]
    again: bool,
    /// Queue nothing, and list the runs that this needs and which of them are there
    #[arg(long, conflicts_with_all = ["again", "save_as"])]
    dry_run: bool,
    /// Queue nothing, and save the changes as experiments/NAME.toml
    #[arg(long, value_name = "NAME", conflicts_with_all = ["again", "compute", "slurm"])]
    save_as: Option<String>,
    #[command(flatten)]
    how: How,
}

#[derive(Args)]
struct How {
    /// cpu, cuda (any free GPU), cuda:N, cuda:N:shared (even if it is busy) or wgpu
    #[arg(long)]
    compute: Option<Compute>,
    /// Submit each run to Slurm, as [slurm] in sceneshift.toml says
    #[arg(long)]
    slurm: bool,
    /// Train without Slurm, where that is the default or the run was submitted before
    #[arg(long, conflicts_with = "slurm")]
    local: bool,
    /// Queue, print the runs' ids, and return
    #[arg(long)]
    detach: bool,
}

#[derive(Args)]
pub struct Stop {
    /// Ids, or experiments' names
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<String>,
}

#[derive(Args)]
pub struct First {
    /// An id, or an experiment's name
    run: String,
}

#[derive(Args)]
pub struct Resume {
    /// Ids, or experiments' names
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<String>,
    #[command(flatten)]
    how: How,
}

impl Run {
    pub fn run(self, workspace: &Workspace) -> Result<()> {
        let mut overrides = self.set;
        overrides.extend((!self.seeds.is_empty()).then(|| Override::seeds(&self.seeds)));
        if self.dry_run {
            return forecast(workspace, &self.names, &overrides);
        }
        if let Some(name) = self.save_as {
            let [original] = &self.names[..] else { bail!("--save-as takes one experiment") };
            output::note(format!("Saved experiments/{}.toml.", workspace.save_as(&name, original, &overrides)?));
            return Ok(());
        }
        let launch = Launch { overrides, wish: self.how.wish(), again: self.again };
        let Launched { ids, warnings } =
            output::with_progress("checking", |progress| worker::launch(workspace, &self.names, &launch, progress))?;
        output::print_warnings(&warnings);
        self.how.finish(workspace, &ids)
    }
}

fn forecast(workspace: &Workspace, names: &[String], overrides: &[Override]) -> Result<()> {
    let forecast = workspace.forecast(names, overrides, &Index::new(&workspace.runs.scan()))?;
    let row = |need: &Need| {
        [&need.experiment, &need.stage.title(), &need.variant, &need.seed.to_string(), need.fate()]
            .map(Cell::text)
            .into()
    };
    let table = Table {
        title: forecast.summary(),
        notes: vec![Note::new("A run is reused only if its corpus has not changed, which launching checks.")],
        columns: ["experiment", "stage", "variant", "seed", "is"].map(Into::into).into(),
        rows: forecast.needs.iter().map(row).collect(),
    };
    output::tables(&[table], Format::Text)
}

impl How {
    fn wish(&self) -> Wish {
        Wish { compute: self.compute, slurm: (self.slurm || self.local).then_some(self.slurm) }
    }

    fn finish(&self, workspace: &Workspace, ids: &[String]) -> Result<()> {
        if self.detach {
            ids.iter().try_for_each(|id| output::print(format!("{id}\n")))
        } else {
            follow(workspace, ids)
        }
    }
}

impl Stop {
    /// Returns once the runs have saved their checkpoints. Fails if the heartbeat of a running one times out first.
    pub fn run(self, workspace: &Workspace) -> Result<()> {
        let initial_scan = workspace.runs.scan();
        let mut ids = BTreeSet::new();
        for target in &self.runs {
            ids.extend(worker::stop(workspace, target)?);
        }
        for id in &ids {
            while workspace.runs.find(id)?.is_some_and(|run| run.status == Status::Running) {
                thread::sleep(Duration::from_millis(100));
            }
        }

        let scan = workspace.runs.scan();
        let selected = self.runs.iter().flat_map(|target| worker::select(&scan, target)).flatten();
        let mut stopped_count = 0;
        let mut unresponsive_count = 0;
        for run in selected.unique_by(|run| run.id()) {
            let was_stop_requested = ids.contains(run.id());
            let was_running = initial_scan.get(run.id()).is_some_and(|run| run.status == Status::Running);
            match run.status {
                Status::Stopped => stopped_count += usize::from(was_stop_requested),
                Status::Lost => {
                    unresponsive_count += usize::from(was_stop_requested && was_running);
                    output::note(describe_lost_run(run));
                }
                status if was_stop_requested => output::note(format!("Run {} is {status}.", run.id())),
                status if status.is_live() => {
                    output::note(format!("Run {} goes on: other experiments need it.", run.id()));
                }
                _ => {}
            }
        }
        if unresponsive_count > 0 {
            bail!("{} did not respond, and saved no new checkpoint", count(unresponsive_count, "run"));
        }
        output::note(format!("Stopped {}.", count(stopped_count, "run")));
        Ok(())
    }
}

fn describe_lost_run(run: &runs::Run) -> String {
    match &run.heartbeat {
        Some(Heartbeat { status: Status::Running, pid, host, .. }) => format!(
            "Run {} is lost: process {pid} on {host} writes no heartbeat. If it is suspended, `kill -CONT {pid}` \
             there lets it checkpoint and stop.",
            run.id()
        ),
        _ => format!("Run {} is lost: {}.", run.id(), run.error().unwrap_or_default()),
    }
}

impl First {
    pub fn run(self, workspace: &Workspace) -> Result<()> {
        output::note(format!("Moved {} to the front.", count(worker::hurry(workspace, &self.run)?, "run")));
        Ok(())
    }
}

impl Resume {
    pub fn run(self, workspace: &Workspace) -> Result<()> {
        let resume = |target: &String| worker::resume(workspace, target, self.how.wish());
        let resumed: Vec<_> = self.runs.iter().map(resume).try_collect()?;
        output::note(format!("Resuming {}.", count(resumed.iter().map(|it| it.queued).sum(), "run")));
        self.how.finish(workspace, &resumed.into_iter().flat_map(|it| it.ids).unique().collect_vec())
    }
}
