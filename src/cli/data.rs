//! `data check`, `data simulate` and `features`, which need no workspace.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand, ValueEnum};

use super::output;
use crate::corpus::{self, Check, Corpus, Counts, Problem, SplitRule};
use crate::report::{Cell, Format, Note, Table};
use crate::text::count;
use crate::{audio, features};

#[derive(Subcommand)]
pub enum Data {
    /// Count clips by split, device and class, and list every bad file
    Check {
        #[command(flatten)]
        corpus: Source,
        #[arg(long, default_value = "text")]
        format: Format,
    },
    /// Hear a corpus through new devices, as TAU's S1-S6 were made
    Simulate {
        #[command(flatten)]
        corpus: Source,
        /// A new or empty folder
        out: PathBuf,
        /// A folder of impulse responses, one for each device
        #[arg(long, value_name = "DIR")]
        responses: PathBuf,
    },
}

#[derive(Args)]
pub struct Source {
    /// A published corpus as it unzips, a manifest, a folder with a folder per class, or a folder of unlabelled audio
    #[arg(value_name = "CORPUS")]
    path: PathBuf,
    /// On TAU: paper or dcase
    #[arg(long, default_value = "paper")]
    split: SplitRule,
    /// Chooses the groups of any split that has to be cut
    #[arg(long, default_value = "0")]
    split_seed: u64,
    /// The device that the others are adapted to [default: a, or the one with most training clips]
    #[arg(long, value_name = "DEVICE")]
    source_device: Option<String>,
    /// A TAU list to train on, such as split5
    #[arg(long)]
    subset: Option<String>,
    /// Accept that the clips of one recording may lie in different splits
    #[arg(long)]
    allow_ungrouped: bool,
}

#[derive(Args)]
pub struct Features {
    file: PathBuf,
    #[arg(long, default_value = "mel40")]
    kind: Kind,
    #[arg(short, long, value_name = "OUT.npy")]
    output: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// 40 log-mel bands on the [0, 1] scale
    Mel40,
    /// Kaldi's 128 log filter banks at 16 kHz, as EAT reads them before padding and normalising
    Fbank128,
}

impl Source {
    fn open(self) -> Result<Corpus> {
        let Self { path, split, split_seed, source_device, subset, allow_ungrouped } = self;
        Corpus::open(&corpus::Settings {
            path,
            split,
            split_seed,
            source_device,
            subset,
            allow_ungrouped,
            whole: false,
        })
    }
}

impl Data {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Check { corpus, format } => {
                let corpus = corpus.open()?;
                let check = output::with_progress("checking", |progress| corpus::check(&corpus, progress));
                if format == Format::Json {
                    output::print(serde_json::to_string_pretty(&check)? + "\n")?;
                } else {
                    output::tables(&[table(&check)], format)?;
                }
                if format == Format::Csv {
                    list_notes(&check).iter().for_each(output::note);
                }
                let fatal = check.problems.iter().filter(|problem| problem.fatal).count();
                ensure!(fatal == 0, "{} must be fixed before training", count(fatal, "problem"));
            }
            Self::Simulate { corpus, out, responses } => {
                let corpus = corpus.open()?;
                output::with_progress("simulating", |progress| corpus::simulate(&corpus, &out, &responses, progress))?;
                output::note(format!("Next: sceneshift init WORKSPACE --corpus {}", output::quoted(&out)));
            }
        }
        Ok(())
    }
}

fn table(check: &Check) -> Table {
    let Check { layout, clips, labelled, train, validation, test, train_pairs, .. } = check;
    let row = |kind: &str, counts: &Counts| {
        let numbers = [counts.train, counts.validation, counts.test, counts.unused].map(Cell::Count);
        [Cell::text(kind), Cell::text(&counts.name)].into_iter().chain(numbers).collect()
    };
    let unused = clips - train - validation - test;
    let total = Counts { name: String::new(), train: *train, validation: *validation, test: *test, unused };
    let devices = check.devices.iter().map(|counts| row("device", counts));
    let classes = check.classes.iter().map(|counts| row("class", counts));
    let unlabelled = (labelled < clips).then(|| row("unlabelled", &check.unlabelled));
    let (clips, labelled) = (count(*clips, "clip"), count(*labelled, "label"));
    Table {
        title: format!("{layout}: {clips}, {labelled}, {}", count(*train_pairs, "training pair")),
        columns: ["kind", "name", "train", "validation", "test", "unused"].map(Into::into).into(),
        rows: [row("all", &total)].into_iter().chain(devices).chain(classes).chain(unlabelled).collect(),
        notes: list_notes(check).into_iter().map(Note::new).collect(),
    }
}

fn list_notes(check: &Check) -> Vec<String> {
    let mut problems = Problem::summary(&check.problems);
    if problems.len() < check.problems.len() {
        problems.push("--format json lists every file".into());
    }
    [check.provenance.describe(), problems].concat()
}

impl Features {
    pub fn run(self) -> Result<()> {
        let kind = match self.kind {
            Kind::Mel40 => features::Kind::Mel(features::Settings::default()),
            Kind::Fbank128 => features::Kind::Fbank,
        };
        let values = kind.extractor().compute(&audio::read(&self.file)?);
        features::write_npy(&self.output, &values, kind.bands())
    }
}
