//! `export`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args};
use itertools::{Itertools, chain};

use super::figures::Style;
use super::predict::trained;
use super::report::ensure_scored;
use super::{gpu, output};
use crate::compute::Compute;
use crate::corpus::Split;
use crate::experiment::{Index, Workspace};
use crate::report::album;
use crate::runs::{RecordReader, Scan, Stage};
use crate::train::Settings;
use crate::{export, features, files, infer, text, worker};

#[derive(Args)]
#[command(group(ArgGroup::new("form").args(["figures", "tensorboard", "weights", "embeddings"]).required(true).multiple(true)))]
pub struct Export {
    /// An experiment's name, or a run's id
    run: String,
    /// Write curves, matrices, spectra, sweeps and threshold plots here, each as SVG and PDF
    #[arg(long, value_name = "DIR")]
    figures: Option<PathBuf>,
    /// Write event files here, in a folder for each run
    #[arg(long, value_name = "DIR")]
    tensorboard: Option<PathBuf>,
    /// Write one model as safetensors, in PyTorch's layout
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// Write one model's embedding of each clip as .npy, and the clips beside it as .clips.csv
    #[arg(long, value_name = "FILE")]
    embeddings: Option<PathBuf>,
    /// Of figures and embeddings [default: for figures as for report; for embeddings all]
    #[arg(long)]
    split: Option<Split>,
    /// For embeddings: cpu, cuda (any free GPU), cuda:N, cuda:N:shared (even if it is busy) or wgpu
    #[arg(long, requires = "embeddings")]
    compute: Option<Compute>,
    #[command(flatten)]
    style: Style,
}

impl Export {
    pub fn run(self, workspace: &Workspace) -> Result<()> {
        ensure_scored(self.split.filter(|_| self.figures.is_some()))?;
        let scan = workspace.runs.scan();
        // First, as taking a GPU starts the program over.
        if let Some(file) = &self.embeddings {
            self.embeddings(workspace, &scan, file)?;
        }
        if let Some(file) = &self.weights {
            let (run, attempt) = trained(workspace, &scan, &self.run)?;
            export::write_weights((attempt, run.spec.stage), file)?;
            written(file)?;
        }
        if let Some(folder) = &self.tensorboard {
            self.events(workspace, &scan, folder)?;
        }
        self.figures.as_ref().map_or(Ok(()), |folder| self.style.draw(workspace, &scan, &self.run, self.split, folder))
    }

    fn events(&self, workspace: &Workspace, scan: &Scan, folder: &Path) -> Result<()> {
        let experiment = workspace.experiment(&self.run, &[]).map(|(_, experiment)| experiment).unwrap_or_default();
        let (index, runs) = (Index::new(scan), worker::select(scan, &self.run)?);
        let recorded = runs.into_iter().filter_map(|run| Some((run, run.recorded()?))).collect_vec();
        ensure!(!recorded.is_empty(), "{} has recorded no curves", self.run);
        for (run, attempt) in recorded {
            let (spec, is_named) = (&run.spec, run.experiments.contains(&self.run));
            let variant = if is_named { experiment.variant(index.configuration(run)) } else { String::new() };
            let name = album::name(&[&spec.stage.title(), &variant, "seed", &spec.seed.to_string()]);
            let folder = folder.join(album::name(&[&self.run])).join(format!("{name}-{}", spec.id));
            export::write_events(&folder, run.request.queued, || RecordReader::new(attempt.metrics()).all())?;
            written(&folder)?;
        }
        Ok(())
    }

    fn embeddings(&self, workspace: &Workspace, scan: &Scan, file: &Path) -> Result<()> {
        let (run, attempt) = trained(workspace, scan, &self.run)?;
        ensure!(
            run.spec.stage != Stage::Pretrain,
            "run {} only pre-trains; name a fine-tuned one, or export its --weights",
            run.id()
        );
        let compute = gpu::acquire_compute(self.compute.or(workspace.compute))?;
        let corpus = Settings::of(&run.spec)?.corpus.open_from(&workspace.root)?;
        let is_wanted = |split: Option<Split>| split.is_some() && (self.split.is_none() || split == self.split);
        let (paths, clips): (Vec<_>, Vec<_>) = corpus
            .clips
            .iter()
            .enumerate()
            .filter(|(_, clip)| is_wanted(clip.split))
            .map(|(at, clip)| (corpus.path(at), clip))
            .unzip();
        ensure!(!clips.is_empty(), "the corpus has no such clips");
        let devices = clips.iter().map(|clip| Some(corpus.devices[clip.device].name.as_str()));
        let paths = paths.iter().map(PathBuf::as_path).zip(devices).collect_vec();
        let model = infer::Trained { attempt, stage: run.spec.stage, compute, cache: &workspace.cache };
        let values = gpu::report_failures(gpu::FIXED_MEMORY_ADVICE, || {
            output::with_progress("embedding", |progress| model.embed(&paths, progress))
        })?;

        let rows = clips.iter().map(|clip| {
            let (label, split) = (clip.label.map_or("", |label| &corpus.classes[label]), clip.split.iter().join(""));
            text::csv::row([&clip.file, label, &corpus.devices[clip.device].name, &split])
        });
        let (list, rows) =
            (file.with_extension("clips.csv"), chain!([text::csv::row(["file", "label", "device", "split"])], rows));
        features::write_npy(file, &values, values.len() / clips.len())?;
        files::write_export(&list, |list| list.write_all(rows.collect::<String>().as_bytes()))?;
        written(file).and(written(&list))
    }
}

fn written(path: &Path) -> Result<()> {
    output::print(format!("{}\n", path.display()))
}
