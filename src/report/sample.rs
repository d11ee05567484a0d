//! A workspace whose runs have finished without training, with the outputs that a test gives them.

use std::fs;

use super::{Chain, Results, Row};
use crate::compute::Compute;
use crate::corpus::{Device, Layout, Role, Split};
use crate::experiment::{Override, Workspace};
use crate::runs::{Heartbeat, Listing, Outputs, Progress, Scored, Spec, Stage, Status};

pub struct Study {
    _folder: tempfile::TempDir,
    pub workspace: Workspace,
    pub layout: Layout,
    classes: &'static [&'static str],
    devices: &'static [&'static str],
}

/// Its split, device and label; then the class that the model takes it for, and how surely.
pub type Clip = (Split, usize, Option<usize>, usize, f32);

impl Study {
    pub fn new(classes: &'static [&'static str], devices: &'static [&'static str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("sceneshift.toml"), "corpus.path = 'corpus'").unwrap();
        fs::create_dir(folder.path().join("experiments")).unwrap();
        Self {
            workspace: Workspace::open(folder.path()).unwrap(),
            _folder: folder,
            layout: Layout::Manifest,
            classes,
            devices,
        }
    }

    pub fn specs(&self, name: &str, overrides: &[Override]) -> Vec<Spec> {
        let (_, experiment) = self.workspace.experiment(name, overrides).unwrap();
        experiment.points().flat_map(|point| point.specs("clips", |_| Ok(Vec::new())).unwrap()).collect()
    }

    pub fn run(&self, name: &str, file: &str, clips: impl Fn(&Spec) -> Vec<Clip>) {
        fs::write(self.workspace.experiments_dir().join(format!("{name}.toml")), file).unwrap();
        let runs = &self.workspace.runs;
        for spec in self.specs(name, &[]) {
            runs.label(&spec.id, name).unwrap();
            if runs.find(&spec.id).unwrap().is_none() {
                runs.queue(None, &spec, None, Compute::Cpu, false).unwrap();
                let attempt = runs.open(&spec.id).unwrap().requested();
                attempt.claim().unwrap();
                for upstream in &spec.upstream {
                    attempt.build_on(&runs.open(upstream).unwrap().requested()).unwrap();
                }
                if spec.stage != Stage::Pretrain {
                    self.outputs(&clips(&spec)).save(&attempt).unwrap();
                }
                attempt.beat(&Heartbeat::new(Status::Finished, Compute::Cpu, Progress::default())).unwrap();
            }
        }
    }

    pub fn read(&self) -> (Vec<Row>, Vec<Chain>) {
        let catalog = self.workspace.catalog();
        let scan = self.workspace.runs.scan();
        let mut results = Results::default();
        let rows = results.rows(&catalog, &scan, &[]);
        let chains = Chain::all(&mut results, &rows, &catalog, &scan);
        (rows, chains)
    }

    fn outputs(&self, clips: &[Clip]) -> Outputs {
        let classes = self.classes.len();
        let device =
            |&name: &&str| Device { name: name.into(), role: if name == "a" { Role::Source } else { Role::Target } };
        let scored = |(at, &(split, device, label, ..)): (usize, &Clip)| Scored {
            file: format!("{at}.wav"),
            split,
            label,
            device,
            group: at,
        };
        let probabilities = |&(.., guess, confidence): &Clip| {
            (0..classes)
                .map(move |class| if class == guess { confidence } else { (1.0 - confidence) / (classes - 1) as f32 })
        };
        Outputs {
            listing: Listing {
                classes: self.classes.iter().map(|&name| name.into()).collect(),
                devices: self.devices.iter().map(device).collect(),
                layout: Some(self.layout),
                labels_only: false,
                labels_from: vec!["a".into()],
                // As in CAS, which has neither groups nor test labels.
                ungrouped: clips.iter().all(|clip| clip.0 != Split::Test),
                clips: clips.iter().enumerate().map(scored).collect(),
            },
            probabilities: clips.iter().flat_map(probabilities).collect(),
            distances: clips
                .iter()
                .map(|clip| clip.1 as f32 / 8.0 + if clip.2 == Some(clip.3) { 0.0 } else { 0.5 })
                .collect(),
        }
    }
}
