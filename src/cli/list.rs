//! `list`.

use anyhow::Result;
use clap::Args;
use itertools::{Itertools, chain};
use serde_json::{Value, json};

use super::output;
use crate::experiment::Workspace;
use crate::report::{Cell, Format, Table};
use crate::runs::{Run, Scan, Status, UnreadableRun};
use crate::text::{count, duration};
use crate::worker::Queue;
use crate::worker::slurm;

/// The status of a run whose directory cannot be opened.
const UNREADABLE: &str = "unreadable";

#[derive(Args)]
pub struct List {
    #[arg(long, default_value = "text")]
    format: Format,
}

impl List {
    pub fn run(self, workspace: &Workspace) -> Result<()> {
        let mut scan = scan_runs(workspace)?;
        if scan.runs.iter().any(slurm::is_open) && slurm::survey_if_due(workspace) {
            scan = workspace.runs.scan();
        }
        let queue = Queue::read(workspace, &scan);
        if self.format == Format::Json {
            let unreadable = scan.problems.iter().map(|run| convert_unreadable_to_json(run, workspace));
            let runs: Value = scan.runs.iter().map(|run| as_json(run, &queue)).chain(unreadable).collect();
            return output::print(format!("{runs:#}\n"));
        }
        let cells = |run: &Run| {
            let progress = run.progress();
            vec![
                Cell::text(run.id()),
                Cell::text(run.spec.stage),
                run.spec.stage.round().map_or(Cell::Empty, Cell::Count),
                Cell::text(run.spec.seed),
                Cell::text(run.status),
                Cell::Count(progress.step),
                Cell::Count(progress.steps),
                Cell::text(run.compute()),
                Cell::text(run.experiments.join(" ")),
                Cell::text(detail(run, &queue)),
            ]
        };
        let columns = ["id", "stage", "round", "seed", "status", "step", "steps", "compute", "experiments", "detail"];
        let create_unreadable_row = |run: &UnreadableRun| {
            let cells = columns.map(|column| match column {
                "id" => Cell::text(&run.id),
                "status" => Cell::text(UNREADABLE),
                "detail" => Cell::text(&run.message),
                _ => Cell::Empty,
            });
            cells.into()
        };
        let rows = scan.runs.iter().map(cells).chain(scan.problems.iter().map(create_unreadable_row)).collect();
        output::tables(&[Table { columns: columns.map(Into::into).into(), rows, ..Table::default() }], self.format)
    }
}

/// Scans the runs of `workspace`, and names the unreadable ones on standard error.
pub fn scan_runs(workspace: &Workspace) -> Result<Scan> {
    workspace.runs.check_access()?;
    let scan = workspace.runs.scan();
    report_unreadable_runs(&scan);
    Ok(scan)
}

pub fn report_unreadable_runs(scan: &Scan) {
    if !scan.problems.is_empty() {
        let messages = scan.problems.iter().map(|run| &run.message).join("\n  ");
        output::note(format!("{}:\n  {messages}", count(scan.problems.len(), "unreadable run")));
    }
}

fn convert_unreadable_to_json(run: &UnreadableRun, workspace: &Workspace) -> Value {
    json!({
        "id": run.id,
        "experiments": [],
        "stage": null,
        "round": null,
        "seed": null,
        "status": UNREADABLE,
        "step": null,
        "steps": null,
        "compute": null,
        "job": null,
        "detail": run.message,
        "path": workspace.runs.path().join(&run.id).to_string_lossy(),
    })
}

fn as_json(run: &Run, queue: &Queue) -> Value {
    json!({
        "id": run.id(),
        "experiments": run.experiments,
        "stage": run.spec.stage.to_string(),
        "round": run.spec.stage.round(),
        "seed": run.spec.seed,
        "status": run.status,
        "step": run.progress().step,
        "steps": run.progress().steps,
        "compute": run.compute(),
        "job": run.request.job.map(|job| job.id),
        "detail": detail(run, queue),
        "path": run.path.to_string_lossy(),
    })
}

/// What a run is doing, what it waits for or why it failed, then any note of its own.
pub fn detail(run: &Run, queue: &Queue) -> String {
    let progress = run.progress();
    let state = match (run.status, progress.time_left()) {
        (Status::Running, Some(left)) => {
            Some(format!("epoch {}/{}, {} left", progress.epoch, progress.epochs, duration(left)))
        }
        (Status::Running, None) => progress.activity,
        _ => queue.waiting(run.id()).or(run.error()).map(Into::into),
    };
    let job = run.request.job.filter(|_| slurm::is_open(run)).map(|job| format!("Slurm job {}", job.id));
    chain!(job.as_deref(), run.first.map(|_| "moved to the front"), state.as_deref(), run.note()).join("; ")
}
