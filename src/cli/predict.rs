//! `predict`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use itertools::Itertools;

use super::list::scan_runs;
use super::model_selection::select_model;
use super::{gpu, output};
use crate::compute::Compute;
use crate::corpus::Clips;
use crate::experiment::Workspace;
use crate::infer::{self, Prediction};
use crate::report::{Cell, Format, Table};
use crate::runs::{Attempt, Outputs, Run, Scan, Stage};
use crate::train::{Need, Settings};

#[derive(Args)]
pub struct Predict {
    /// An id, or an experiment's name for its last stage
    run: String,
    /// Audio files, folders, or lists of files; a challenge's list comes back as its submission
    #[arg(required = true, value_name = "FILES-OR-LIST")]
    inputs: Vec<PathBuf>,
    /// The device that recorded them, for a method that must be told
    #[arg(long)]
    device: Option<String>,
    /// cpu, cuda (any free GPU), cuda:N, cuda:N:shared (even if it is busy) or wgpu
    #[arg(long)]
    compute: Option<Compute>,
    /// [default: text, but csv for a submission]
    #[arg(long)]
    format: Option<Format>,
}

impl Predict {
    pub fn run(self, workspace: &Workspace) -> Result<()> {
        let scan = scan_runs(workspace)?;
        let (run, attempt) = trained(workspace, &scan, &self.run)?;
        let (id, stage) = (run.id(), run.spec.stage);
        ensure!(stage != Stage::Pretrain, "run {id} only pre-trains and knows no classes; name a fine-tuned one");
        let device = recorder(run, attempt, self.device.as_deref())?;
        let compute = gpu::acquire_compute(self.compute.or(workspace.compute))?;

        let clips = Clips::gather(&self.inputs)?;
        output::print_warnings(&clips.warnings);
        output::note(format!("Predicting with run {id} ({}, seed {}) on {compute}.", stage.title(), run.spec.seed));
        let files = clips.files.iter().map(|(_, path)| (path.as_path(), device.as_deref())).collect_vec();
        let model = infer::Trained { attempt, stage, compute, cache: &workspace.cache };
        let predictions = gpu::report_failures(gpu::FIXED_MEMORY_ADVICE, || {
            output::with_progress("predicting", |progress| model.predict(&files, progress))
        })?;
        let silent_clips = clips.files.iter().zip(&predictions).filter(|(_, prediction)| prediction.is_silent);
        let warnings =
            silent_clips.map(|((name, _), _)| format!("{name}: the clip is silent, so its label is arbitrary"));
        output::print_warnings(&warnings.collect_vec());

        let submission = clips.submission(&predictions.iter().map(|it| it.label.as_str()).collect_vec());
        if let (Some(submission), None | Some(Format::Csv)) = (submission, self.format) {
            return output::print(submission);
        }
        let row = |((name, _), Prediction { label, confidence, .. }): (&(String, _), _)| {
            vec![Cell::text(name), Cell::text(label), Cell::figure(Some(confidence.into()), 4)]
        };
        let rows = clips.files.iter().zip(predictions).map(row).collect();
        let table = Table { columns: ["file", "label", "confidence"].map(Into::into).into(), rows, ..Table::default() };
        output::tables(&[table], self.format.unwrap_or_default())
    }
}

/// The device that was `named`, as the run's corpus spells it. A misspelt one must not pass for a new one.
fn recorder(run: &Run, attempt: &Attempt, named: Option<&str>) -> Result<Option<String>> {
    if !Settings::of(&run.spec)?.needs().contains(&Need::TestDevice) {
        ensure!(named.is_none(), "run {} is never told a clip's device; leave out --device", run.id());
        return Ok(None);
    }
    let names = Outputs::load(attempt)?.listing.devices.into_iter().map(|device| device.name).collect_vec();
    let found = names.iter().find(|name| named.is_some_and(|named| name.eq_ignore_ascii_case(named)));
    let advice =
        || format!("run {} must be told the clips' device: pass --device with one of {}", run.id(), names.join(", "));
    found.cloned().map(Some).with_context(advice)
}

/// The run that `target` resolves to, and the attempt that holds its weights.
pub fn trained<'a>(workspace: &Workspace, scan: &'a Scan, target: &str) -> Result<(&'a Run, &'a Attempt)> {
    let run = select_model(workspace, scan, target)?;
    ensure!(run.spec.stage != Stage::Import, "{target} holds imported predictions, and no model");
    let unfinished = || format!("run {} ({}) is {}", run.id(), run.spec.stage.title(), run.status);
    Ok((run, run.result.as_ref().with_context(unfinished)?))
}
