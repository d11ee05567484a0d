//! Parse, call, print.

mod bench;
mod data;
mod demo;
mod doctor;
mod examples;
mod export;
mod figures;
mod follow;
mod gpu;
mod import;
mod init;
mod list;
mod model_selection;
mod output;
mod predict;
mod remove;
mod report;
mod run;

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;

use crate::compute::Compute;
use crate::experiment::Workspace;
use crate::{train, tui, worker};

/// Train acoustic scene classifiers and compare them across recording devices.
///
/// Without a command, opens the workbench. Try `sceneshift demo`.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// The workspace
    #[arg(short = 'C', global = true, value_name = "DIR", default_value = ".")]
    workspace: PathBuf,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Train the experiments of both papers on synthetic scenes, and watch
    Demo(demo::Demo),
    /// Make a workspace with the shipped experiments
    Init(init::Init),
    /// Queue what some experiments lack, and follow it
    Run(run::Run),
    /// List the runs
    List(list::List),
    /// Checkpoint runs and stop them
    Stop(run::Stop),
    /// Go on with stopped, failed or lost runs
    Resume(run::Resume),
    /// Move queued runs to the front
    First(run::First),
    /// Delete runs
    Remove(remove::Remove),
    /// Print a table: accuracy, LSD, confusion, thresholds and more
    Report(report::Report),
    /// Write figures for a paper, or curves, weights and embeddings for Python
    Export(export::Export),
    /// Add the predictions of a model of your own to the comparison
    Import(import::Import),
    /// Label new audio with a finished run
    Predict(predict::Predict),
    /// Check a corpus, or hear it through other devices
    #[command(subcommand)]
    Data(data::Data),
    /// Write a file's spectrogram for numpy, as [frames, bands]
    Features(data::Features),
    /// Say which compute works here, and check each GPU against the CPU
    Doctor(doctor::Doctor),
    /// Time training steps, inference and features
    Bench(bench::Bench),
    /// Print a script that lets a shell complete these commands
    Completions { shell: Shell },
    /// Lend this host to the queue, until it is empty
    Worker {
        /// Go on in the background
        #[arg(long)]
        detach: bool,
    },
    /// Compile and launch a kernel on the first visible GPU
    #[command(hide = true)]
    Probe,
    #[command(hide = true)]
    Train {
        id: String,
        #[arg(long)]
        compute: Compute,
        /// As the job of Slurm's that has this id
        #[arg(long)]
        job: Option<u64>,
    },
}

pub fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&examples::add(Cli::command()).get_matches()).unwrap_or_else(|why| why.exit());
    match cli.run() {
        Ok(()) => ExitCode::SUCCESS,
        // As in `sceneshift list | head`.
        Err(why) if why.downcast_ref::<io::Error>().is_some_and(|io| io.kind() == ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(why) => {
            output::note(format!("error: {why:#}"));
            ExitCode::FAILURE
        }
    }
}

impl Cli {
    fn run(self) -> Result<()> {
        let workspace = || Workspace::open(&self.workspace);
        let Some(command) = self.command else { return tui::open(workspace()?) };
        match command {
            Command::Demo(demo) => demo.run(&self.workspace),
            Command::Init(init) => init.run(),
            Command::Run(run) => run.run(&workspace()?),
            Command::List(list) => list.run(&workspace()?),
            Command::Stop(stop) => stop.run(&workspace()?),
            Command::Resume(resume) => resume.run(&workspace()?),
            Command::Remove(remove) => remove.run(&workspace()?),
            Command::Report(report) => report.run(&workspace()?),
            Command::Export(export) => export.run(&workspace()?),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
                Ok(io::stdout().write_all(&script)?)
            }
            Command::Predict(predict) => predict.run(&workspace()?),
            Command::Data(data) => data.run(),
            Command::Features(features) => features.run(),
            Command::Doctor(doctor) => doctor.run(),
            Command::Probe => gpu::probe_visible_gpu(),
            Command::Bench(bench) => bench.run(),
            Command::First(first) => first.run(&workspace()?),
            Command::Import(import) => import.run(&workspace()?),
            Command::Worker { detach: true } => worker::start(&workspace()?),
            Command::Worker { detach: false } => worker::serve(&workspace()?),
            Command::Train { id, compute, job: Some(job) } => worker::slurm::work(&workspace()?, &id, compute, job),
            Command::Train { id, compute, job: None } => {
                let workspace = workspace()?;
                train::attempt(workspace.runs.open(&id)?, compute, workspace.site(), |_| Ok(()))
            }
        }
    }
}
