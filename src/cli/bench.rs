//! `bench`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde_json::json;

use super::{gpu, output};
use crate::compute::{self, Compute};
use crate::corpus;
use crate::experiment::shipped::Size;
use crate::experiment::{self, Override};
use crate::report::{Audience, Cell, Format, Table};
use crate::runs::Stage;
use crate::train::bench::{self, Timing};
use crate::train::suggest_memory_keys;

#[derive(Args)]
pub struct Bench {
    /// By default, the eight training steps
    #[arg(value_name = "NAME")]
    names: Vec<Name>,
    /// Change a setting, such as classifier.batch=7
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Override>,
    /// Time on these clips, and not on generated noise
    #[arg(long, value_name = "PATH")]
    corpus: Option<PathBuf>,
    /// cpu, cuda (any free GPU), cuda:N, cuda:N:shared (even if it is busy) or wgpu
    #[arg(long)]
    compute: Option<Compute>,
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
enum Name {
    ClassifierSmall,
    CycleganSmall,
    FinetuneSmall,
    PretrainSmall,
    ClassifierPaper,
    CycleganPaper,
    FinetunePaper,
    PretrainPaper,
    /// Check the corpus and fill an empty cache
    Mel40,
    /// The same for EAT's features
    Fbank128,
}

impl Name {
    fn work(self) -> (Size, Stage, &'static str) {
        match self {
            Self::ClassifierSmall | Self::Mel40 => (Size::Small, Stage::Classifier, ""),
            Self::CycleganSmall => (Size::Small, Stage::Adapt, "adapt.model = 'cyclegan'"),
            Self::FinetuneSmall => (Size::Small, Stage::Finetune, "finetune.from = 'scratch'"),
            Self::PretrainSmall | Self::Fbank128 => (Size::Small, Stage::Pretrain, "finetune.from = 'pretrain'"),
            Self::ClassifierPaper => (Size::Paper, Stage::Classifier, ""),
            Self::CycleganPaper => (Size::Paper, Stage::Adapt, "adapt.model = 'cyclegan'"),
            Self::FinetunePaper => (Size::Paper, Stage::Finetune, "finetune = { from = 'scratch', batch = 2 }"),
            Self::PretrainPaper => (Size::Paper, Stage::Pretrain, "finetune.from = 'pretrain'\npretrain.batch = 2"),
        }
    }

    fn is_step(&self) -> bool {
        !matches!(self, Self::Mel40 | Self::Fbank128)
    }
}

impl Bench {
    pub fn run(self) -> Result<()> {
        let Self { mut names, set, corpus, compute, format } = self;
        if names.is_empty() {
            names = Name::value_variants().iter().copied().filter(Name::is_step).collect();
        }
        let compute = gpu::acquire_compute(compute)?;
        let scratch = tempfile::tempdir()?;
        let device = gpu::report_failures(gpu::FIXED_MEMORY_ADVICE, || compute::open(compute, scratch.path()))?;
        let noise = scratch.path().join("noise");
        let corpus = corpus.map_or_else(|| corpus::noise(&noise, corpus::LONG_CLIP_SECONDS).map(|()| noise), Ok)?;

        let columns = ["name", "ms", "inference_ms", "clips", "compute", "threads", "settings"];
        let shown = columns.len() - usize::from(format.audience() == Audience::People);
        let mut table =
            Table { columns: columns[..shown].iter().map(|&name| name.into()).collect(), ..Table::default() };
        for name in names {
            let (size, stage, lines) = name.work();
            let mut settings = experiment::shipped_settings(size, lines, &set)?;
            settings.corpus.path = corpus.clone();
            output::note(format!("Timing {name}."));
            let Timing { work, inference, clips } = if name.is_step() {
                let advice = suggest_memory_keys(&settings, stage);
                gpu::report_failures(&advice, || bench::step(&settings, stage, &device, compute))?
            } else {
                bench::features(&settings, &settings.features(stage))?
            };
            let ms = |time: Option<Duration>| Cell::figure(time.map(|time| 1e3 * time.as_secs_f64()), 2);
            let threads = Cell::Count(rayon::current_num_threads());
            let (name, compute, settings) = (Cell::text(name), Cell::text(compute), Cell::text(json!(settings)));
            table.rows.push(
                [name, ms(Some(work)), ms(inference), Cell::Count(clips), compute, threads, settings][..shown].into(),
            );
        }
        output::tables(&[table], format)
    }
}
