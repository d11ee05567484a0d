//! Which runs were trained on inputs that have changed since.

mod corpora;
mod files;
mod status;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::slice;

use itertools::{Itertools, chain};

use super::find_experiment;
use crate::corpus::{self, Progress};
use crate::experiment::{Entry, Index, Workspace};
use crate::runs::{Attempt, Run, Scan, Stage};
use crate::train::Settings;
use corpora::CurrentCorpora;
use files::CurrentFiles;
pub use status::{InputStatus, Outdated, Unverified};

/// By run id. A run whose inputs are unchanged has no entry.
pub type InputStatuses = HashMap<String, InputStatus>;

/// Where the inputs of runs are looked up.
#[derive(Clone, Copy)]
pub struct InputContext<'a> {
    pub workspace: &'a Workspace,
    pub catalog: &'a [Entry],
    pub scan: &'a Scan,
    /// Called while audio is hashed.
    pub progress: Progress<'a>,
}

/// Reads each input once, and again after a run appears with a fingerprint that no earlier run had.
#[derive(Default)]
pub struct InputChecker {
    corpora: CurrentCorpora,
    files: CurrentFiles,
    run_fingerprints: HashSet<String>,
}

/// An input as it is now, against what a run was trained on. Ordered by the evidence for a change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Comparison {
    Equal,
    /// With the number of audio files that were not hashed.
    Unverified(usize),
    Missing,
    Changed,
}

/// A file or directory that a stage reads.
#[derive(Clone, Copy)]
enum Input {
    Corpus,
    /// With its index in [`Settings::other_corpora`].
    OtherCorpus(usize),
    Responses,
    Checkpoint,
}

impl Input {
    /// Those that `stage` may read itself.
    fn list(settings: &Settings, stage: Stage) -> impl Iterator<Item = Self> {
        chain!(
            [Self::Corpus],
            (0..settings.other_corpora(stage).len()).map(Self::OtherCorpus),
            (stage == Stage::Classifier).then_some(Self::Responses),
            (stage == Stage::Finetune).then_some(Self::Checkpoint),
        )
    }

    fn get_path(self, settings: &Settings, stage: Stage) -> Option<&Path> {
        match self {
            Self::Corpus => Some(&settings.corpus.path),
            Self::OtherCorpus(index) => Some(&settings.other_corpora(stage).get(index)?.path),
            Self::Responses => settings.classifier.responses.folder.as_deref(),
            Self::Checkpoint => settings.finetune.checkpoint.as_deref(),
        }
    }

    fn describe_change(self, path: &Path) -> Outdated {
        match self {
            Self::Corpus => Outdated::Corpus,
            Self::OtherCorpus(_) => Outdated::OtherCorpus(path.into()),
            Self::Responses => Outdated::Responses,
            Self::Checkpoint => Outdated::Checkpoint,
        }
    }
}

impl InputChecker {
    /// `runs` must be in the scan of `context`.
    pub fn check_runs<'a>(&mut self, context: InputContext, runs: impl IntoIterator<Item = &'a Run>) -> InputStatuses {
        let scan = context.scan;
        let fingerprints = scan.runs.iter().flat_map(|run| chain!([&run.spec.corpus], &run.spec.inputs));
        let run_fingerprints: HashSet<_> = fingerprints.unique().cloned().collect();
        if !run_fingerprints.is_subset(&self.run_fingerprints) {
            *self = Self { run_fingerprints, ..Self::default() };
        }
        let index = Index::new(scan);
        let statuses = runs.into_iter().map(|run| (run.id().to_owned(), self.check_run(context, &index, run)));
        statuses.filter(|(_, status)| *status != InputStatus::default()).collect()
    }

    /// Covers the runs that `run` is built on too.
    fn check_run(&mut self, context: InputContext, index: &Index, run: &Run) -> InputStatus {
        let mut unverified = None;
        for stage_run in chain!([run], context.scan.ancestors(run)) {
            let settings = &index.configuration(stage_run).settings;
            let stage = stage_run.spec.stage;
            for input in Input::list(settings, stage) {
                let Some(stored_path) = input.get_path(settings, stage) else { continue };
                let mut compare_at = |path| self.compare_input(context, stage_run, settings, input, path);
                let mut comparison = compare_at(stored_path);
                if comparison == Comparison::Missing {
                    let current_paths = list_current_paths(context, stage_run, input);
                    comparison = current_paths.into_iter().map(compare_at).min().unwrap_or(Comparison::Missing);
                }
                match comparison {
                    Comparison::Changed => {
                        return InputStatus { outdated: Some(input.describe_change(stored_path)), unverified: None };
                    }
                    Comparison::Unverified(file_count) => unverified = Some(Unverified { file_count }),
                    Comparison::Equal | Comparison::Missing => {}
                }
            }
        }
        InputStatus { outdated: find_retrained_upstream(run, context.scan).map(Outdated::Upstream), unverified }
    }

    /// Compares what is at `path` with the `input` of `run`, which has `settings`.
    fn compare_input(
        &mut self,
        context: InputContext,
        run: &Run,
        settings: &Settings,
        input: Input,
        path: &Path,
    ) -> Comparison {
        let InputContext { workspace, progress, .. } = context;
        let mut compare_corpus = |stored_settings, expected| {
            let corpus_settings = corpus::Settings { path: path.into(), ..stored_settings };
            self.corpora.compare(workspace, corpus_settings, expected, progress)
        };
        let compare_file = |fingerprint: Option<String>| match fingerprint {
            None => Comparison::Missing,
            Some(fingerprint) if run.spec.inputs.contains(&fingerprint) => Comparison::Equal,
            Some(_) => Comparison::Changed,
        };
        match input {
            Input::Corpus => compare_corpus(settings.corpus.clone(), slice::from_ref(&run.spec.corpus)),
            Input::OtherCorpus(index) => {
                compare_corpus(settings.other_corpora(run.spec.stage)[index].settings(), &run.spec.inputs)
            }
            Input::Responses => compare_file(self.files.get_responses_fingerprint(workspace, settings, path)),
            Input::Checkpoint => compare_file(self.files.get_checkpoint_fingerprint(workspace, path)),
        }
    }
}

/// Where the experiments of `run` now have `input`. An import has the workspace's corpus.
fn list_current_paths<'a>(context: InputContext<'a>, run: &Run, input: Input) -> Vec<&'a Path> {
    if run.spec.stage == Stage::Import {
        return vec![&context.workspace.corpus.path];
    }
    let experiments = run.experiments.iter().filter_map(|name| find_experiment(context.catalog, name));
    let points = experiments.flat_map(|experiment| &experiment.settings);
    points.filter_map(|settings| input.get_path(settings, run.spec.stage)).unique().collect()
}

/// The stage of the nearest run in the chain that has been trained again since the next was built on it.
fn find_retrained_upstream(run: &Run, scan: &Scan) -> Option<Stage> {
    let is_outdated = |(later, earlier): &(&Run, &Run)| {
        let used_another = |result: &Attempt| result.built_on(&earlier.path) != earlier.result;
        earlier.request.since > 1 && later.result.as_ref().is_some_and(used_another)
    };
    let mut links = chain!([run], scan.ancestors(run)).tuple_windows();
    links.find(is_outdated).map(|(_, earlier)| earlier.spec.stage)
}
