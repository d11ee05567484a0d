//! From run folders to rows, reading and sorting each run's outputs once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::selection::select_variants;
use super::unreadable::add_unreadable_seeds;
use super::{InputChecker, InputContext, InputStatuses, Row, Scorecard};
use crate::corpus::Split;
use crate::experiment::{Entry, Experiment, Index, shipped};
use crate::metrics::{Guesswork, Opinion, Policy};
use crate::runs::{Attempt, Listing, Listings, Outputs, Run, Scan, Spec, Stage, Status};
use crate::train::Settings;

/// The experiment whose device gap, as its file now stands, the others close.
const PLAIN: &str = "na";

/// A run that is removed and trained again has the same path, but not the same time.
type Key = (Attempt, jiff::Timestamp);
type Loaded<T> = HashMap<Key, Result<Arc<T>>>;

/// Equal for runs that differ only in their seed.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct RowKey<'a> {
    stage: Stage,
    corpus: &'a String,
    inputs: &'a [String],
    revision: u32,
    settings_digest: [u8; blake3::OUT_LEN],
}

impl<'a> RowKey<'a> {
    fn new(run: &'a Run, index: &Index) -> Self {
        let Spec { stage, corpus, inputs, revision, .. } = &run.spec;
        Self { stage: *stage, corpus, inputs, revision: *revision, settings_digest: index.configuration(run).digest }
    }
}

#[derive(Default)]
pub struct Results {
    listings: Listings,
    scorecards: Loaded<Scorecard>,
    pools: Loaded<Option<Arc<Guesswork>>>,
    input_statuses: InputStatuses,
}

impl Results {
    /// Checks the runs that the rows and chains of the experiments in `names` show, or all runs if it is empty.
    /// Later rows are marked with the result. Returns whether that differs from the previous one.
    pub fn check_inputs(&mut self, checker: &mut InputChecker, context: InputContext, names: &[String]) -> bool {
        let scan = context.scan;
        let is_named = |run: &Run| names.is_empty() || run.experiments.iter().any(|name| names.contains(name));
        // A chain also shows the rounds that other experiments trained from its fine-tuned model.
        let is_in_chain = |run: &Run| {
            let mut models = scan.ancestors(run).filter(|model| model.spec.stage == Stage::Finetune);
            run.spec.stage.round().is_some() && models.any(is_named)
        };
        let statuses = checker.check_runs(context, scan.runs.iter().filter(|run| is_named(run) || is_in_chain(run)));
        let has_changed = statuses != self.input_statuses;
        self.input_statuses = statuses;
        has_changed
    }

    /// For the experiments in `names`, or for all if it is empty.
    pub fn rows(&mut self, catalog: &[Entry], scan: &Scan, names: &[String]) -> Vec<Row> {
        let all = scan.runs.iter().flat_map(|run| &run.experiments).sorted_by_cached_key(|name| shipped::order(name));
        let names = if names.is_empty() { all.collect_vec() } else { names.iter().collect() };
        let (index, gone, mut rows) = (Index::new(scan), Experiment::default(), Vec::new());
        for name in names.into_iter().unique() {
            let runs = scan.runs.iter().filter(|run| run.experiments.contains(name));
            let experiment = find_experiment(catalog, name);
            let mut experiment_rows = self.group(name, experiment.unwrap_or(&gone), runs, &index);
            experiment_rows.iter_mut().for_each(|row| row.is_final = row.last && is_final_stage(experiment, row.stage));
            select_variants(&mut experiment_rows, experiment);
            rows.extend(experiment_rows);
        }
        if let Some(plain) = find_experiment(catalog, PLAIN).filter(|_| rows.iter().any(Row::changes_the_classifier)) {
            let is_as_filed =
                |run: &&Run| run.spec.stage == Stage::Classifier && plain.variant(index.configuration(run)).is_empty();
            let plain = self.group(PLAIN, plain, scan.runs.iter().filter(is_as_filed), &index);
            rows.iter_mut().filter(|row| row.changes_the_classifier()).for_each(|row| row.measure_against(&plain));
        }
        add_unreadable_seeds(&mut rows, catalog, scan);
        add_corpus_to_variants(&mut rows);
        inherit_default_splits(&mut rows);
        rows
    }

    /// `runs` as rows of the experiment `name`, in the order of their stages, the outdated ones of a stage last.
    pub(super) fn group<'a>(
        &mut self,
        name: &str,
        experiment: &Experiment,
        runs: impl Iterator<Item = &'a Run>,
        index: &Index,
    ) -> Vec<Row> {
        let runs =
            runs.filter(|run| run.spec.stage != Stage::Pretrain).sorted_by_key(|run| run.spec.seed).collect_vec();
        let classifiers = group_adapted_classifiers(&runs, index);
        let scored_runs =
            runs.iter().chain(classifiers.values().flatten()).copied().unique_by(|run| run.id()).collect_vec();
        load(&mut self.scorecards, &scored_runs, |run, result| Ok(Scorecard::new(run, self.listings.load(result)?)));
        let built_on: HashSet<_> = runs.iter().flat_map(|run| &run.spec.upstream).collect();

        let groups = runs.iter().copied().into_group_map_by(|&run| RowKey::new(run, index));
        // A setting that sets one row apart is named in the others of its stage too.
        let special = groups.iter().flat_map(|(key, seeds)| {
            experiment.special(index.configuration(seeds[0])).map(|setting| (key.stage, setting))
        });
        let special: HashSet<_> = special.collect();
        let get_statuses =
            |seeds: &[&Run]| seeds.iter().filter_map(|run| self.input_statuses.get(run.id())).collect_vec();
        let groups = groups.into_iter().map(|(key, seeds)| {
            let variant = index.configuration(seeds[0]).spell(|setting| special.contains(&(key.stage, setting)));
            let is_outdated = get_statuses(&seeds).iter().any(|status| status.outdated.is_some());
            ((key.stage, is_outdated, variant, key), seeds)
        });
        let groups: BTreeMap<_, _> = groups.collect();
        let namesakes = groups.keys().map(|(stage, _, variant, key)| (*stage, variant.clone(), key.corpus)).counts();
        let row = |((stage, _, mut variant, _), seeds): ((_, _, String, _), Vec<&Run>)| {
            // Files of the same paths had other contents, or another version trained it.
            if namesakes[&(stage, variant.clone(), &seeds[0].spec.corpus)] > 1 {
                variant = format!("{variant} origin={}", seeds[0].spec.origin()).trim().into();
            }
            let ids = seeds.iter().map(|run| run.spec.id.clone()).collect_vec();
            let (scorecards, unfinished): (Vec<_>, _) = seeds.iter().map(|run| self.scorecard(run)).partition_result();
            let others = seeds.iter().copied().filter(|run| self.scorecard(run).is_err()).collect_vec();
            let classifier_key = seeds.iter().find_map(|run| find_classifier_key(run, index));
            let classifier_seeds = classifier_key.and_then(|key| classifiers.get(&key)).into_iter().flatten();
            let statuses = get_statuses(&seeds);
            let has_failed = |run: &&&Run| !run.status.is_live() && run.status != Status::Stopped;
            let has_test_clips = scorecards.iter().any(|card| card.has_labels(Split::Test));
            Row {
                default_split: if has_test_clips || scorecards.is_empty() { Split::Test } else { Split::Validation },
                is_final: false,
                selection: None,
                unreadable_count: 0,
                experiment: name.into(),
                flat: index.configuration(seeds[0]).flat.clone(),
                failed: others.iter().filter(has_failed).count(),
                unadapted: classifier_seeds.filter_map(|run| self.scorecard(run).ok()).collect(),
                variant,
                stage,
                settings: index.configuration(seeds[0]).settings.clone(),
                last: !ids.iter().any(|id| built_on.contains(id)),
                corpus: seeds[0].spec.corpus.clone(),
                ids,
                scorecards,
                unfinished,
                outdated: statuses.iter().find_map(|status| status.outdated.clone()),
                unverified: statuses.iter().find_map(|status| status.unverified),
            }
        };
        groups.into_iter().map(row).collect()
    }

    /// The unlabelled clips as each finished run's model sees them, by id, where there are any.
    pub(super) fn pools<'a>(&mut self, runs: &[&'a Run], scan: &Scan) -> HashMap<&'a str, Arc<Guesswork>> {
        load(&mut self.pools, runs, |run, result| {
            let teacher = run.spec.stage.round().and_then(|_| result.built_on(&scan.ancestors(run).next()?.path));
            let teacher = teacher.and_then(|teacher| self.listings.load(&teacher).ok());
            Ok(pool(
                run.spec.stage,
                &self.listings.load(result)?,
                teacher.as_ref(),
                Settings::of(&run.spec)?.self_train.policy(),
            ))
        });
        let pool = |run| Option::clone(self.pools.get(&key(run)?)?.as_ref().ok()?);
        runs.iter().filter_map(|&run| Some((run.id(), pool(run)?))).collect()
    }

    /// Or why the run has none.
    fn scorecard(&self, run: &Run) -> Result<Arc<Scorecard>, String> {
        match key(run).and_then(|key| self.scorecards.get(&key)) {
            Some(Ok(scorecard)) => Ok(scorecard.clone()),
            Some(Err(why)) => Err(format!("seed {}: {why:#}", run.spec.seed)),
            None => Err(format!("seed {} {}", run.spec.seed, run.status)),
        }
    }
}

/// The key of the classifier that `run` adapts, if it adapts one.
fn find_classifier_key<'a>(run: &Run, index: &Index<'a>) -> Option<RowKey<'a>> {
    let upstream_id = run.spec.upstream.first().filter(|_| run.spec.stage == Stage::Adapt)?;
    Some(RowKey::new(index.scan.get(upstream_id)?, index))
}

/// Every seed, in any experiment, of each classifier that one of `runs` adapts.
fn group_adapted_classifiers<'a>(runs: &[&Run], index: &Index<'a>) -> HashMap<RowKey<'a>, Vec<&'a Run>> {
    let keys: HashSet<_> = runs.iter().filter_map(|run| find_classifier_key(run, index)).collect();
    let classifiers = index.scan.runs.iter().filter(|run| run.spec.stage == Stage::Classifier);
    let keyed_classifiers = classifiers.sorted_by_key(|run| run.spec.seed).map(|run| (RowKey::new(run, index), run));
    keyed_classifiers.filter(|(key, _)| keys.contains(key)).into_group_map()
}

/// Reads, on all cores, the results of `runs` that have not been read with success.
fn load<T: Send + Sync>(loaded: &mut Loaded<T>, runs: &[&Run], read: impl Fn(&Run, &Attempt) -> Result<T> + Sync) {
    let finished = runs.iter().filter_map(|&run| Some((key(run)?, run)));
    let missing = finished.filter(|(key, _)| !matches!(loaded.get(key), Some(Ok(_)))).collect_vec();
    loaded.par_extend(missing.into_par_iter().map(|(key, run)| (key.clone(), read(run, &key.0).map(Arc::new))));
}

/// The experiment `name`, unless its file is gone or broken.
pub fn find_experiment<'a>(catalog: &'a [Entry], name: &str) -> Option<&'a Experiment> {
    catalog.iter().find(|entry| entry.name == name)?.experiment.as_ref().ok()
}

fn key(run: &Run) -> Option<Key> {
    Some((run.result.clone()?, run.request.queued))
}

/// `outputs` are those of a model that was trained on what `teacher` labelled by `policy`.
/// Where an import has no training clips, its validation clips stand in.
fn pool(
    stage: Stage,
    outputs: &Outputs<Arc<Listing>>,
    teacher: Option<&Outputs<Arc<Listing>>>,
    policy: Policy,
) -> Option<Arc<Guesswork>> {
    let taught = teacher.into_iter().flat_map(|teacher| teacher.pseudo_labels(policy));
    let taught: HashMap<_, _> = taught.map(|(clip, label)| (&clip.file, label)).collect();
    let [mut unlabelled, validation] = [Split::Train, Split::Validation].map(|split| {
        let opinions = outputs.clips(split).map(|(clip, probabilities)| Opinion {
            probabilities,
            device: clip.device,
            truth: clip.label,
            earlier: taught.get(&clip.file).copied(),
        });
        opinions.collect_vec()
    });
    if stage == Stage::Import && unlabelled.is_empty() {
        unlabelled.extend(validation.iter().map(|&opinion| Opinion { truth: None, ..opinion }));
    }
    Guesswork::new(&unlabelled, &validation).filter(|_| !outputs.listing.labels_only).map(Arc::new)
}

/// Whether `experiment` calls for no stage after `stage`. Without its file, a classifier may be one that it adapts.
pub fn is_final_stage(experiment: Option<&Experiment>, stage: Stage) -> bool {
    match experiment {
        Some(experiment) => experiment.list_last_stages().iter().any(|&last_stage| last_stage <= stage),
        None => stage != Stage::Classifier,
    }
}

/// Tells rows of different corpora apart. Outdated rows alone do not rename the current ones.
fn add_corpus_to_variants(rows: &mut [Row]) {
    let has_one_corpus = rows.iter().map(|row| &row.corpus).all_equal();
    let has_one_current_corpus = rows.iter().filter(|row| row.outdated.is_none()).map(|row| &row.corpus).all_equal();
    for row in rows {
        let is_unambiguous = if row.outdated.is_some() { has_one_corpus } else { has_one_current_corpus };
        if !is_unambiguous {
            row.variant = format!("{} corpus={:.6}", row.variant, row.corpus).trim().into();
        }
    }
}

/// A row without results does not know its corpus's splits, and takes the default of a finished row of that corpus.
fn inherit_default_splits(rows: &mut [Row]) {
    let trained_rows = rows.iter().filter(|row| row.seeds() > 0 && row.stage != Stage::Import);
    let splits: HashMap<_, _> = trained_rows.map(|row| (row.corpus.clone(), row.default_split)).collect();
    for row in rows.iter_mut().filter(|row| row.seeds() == 0) {
        row.default_split = splits.get(&row.corpus).copied().unwrap_or(row.default_split);
    }
}
