//! Runs grouped so that only seeds are ever averaged.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::{Itertools, chain};

use super::{Cell, Column, Measure, Note, Outdated, Scorecard, Selection, Unverified};
use crate::corpus::{Role, Split};
use crate::experiment::Flat;
use crate::metrics::{ClassCoverage, Confusion, Spread};
use crate::runs::{Devices, Listing, Stage};
use crate::train::{Need, Settings, Start};

/// One resolved configuration of an experiment, at one stage, on one corpus.
#[derive(Clone, Debug)]
pub struct Row {
    pub experiment: String,
    pub variant: String,
    pub stage: Stage,
    pub settings: Settings,
    /// Those that decide its result.
    pub flat: Arc<Flat>,
    /// Whether no run of the experiment builds on it.
    pub last: bool,
    /// Whether it is `last`, and the experiment's file calls for no later stage either.
    pub is_final: bool,
    /// Test, unless it has no labelled test clips.
    pub default_split: Split,
    /// Set if it competes with other variants of the experiment.
    pub selection: Option<Selection>,
    /// The corpus's fingerprint.
    pub corpus: String,
    pub ids: Vec<String>,
    /// One for each finished seed.
    pub scorecards: Vec<Arc<Scorecard>>,
    /// The other seeds, each with why it has no result.
    pub unfinished: Vec<String>,
    /// How many of those have failed, are lost or have damaged outputs.
    pub failed: usize,
    /// How many of those have a run directory that cannot be read. They are not among `ids`.
    pub unreadable_count: usize,
    /// Of every finished seed of the plain classifier that it sets out to improve on.
    pub unadapted: Vec<Arc<Scorecard>>,
    pub outdated: Option<Outdated>,
    pub unverified: Option<Unverified>,
}

impl Row {
    pub fn is_eat(&self) -> bool {
        self.settings.finetune.from.is_some()
    }

    /// EAT adapts no spectrogram, and an import brings none.
    pub fn has_lsd(&self) -> bool {
        self.stage <= Stage::Adapt
    }

    /// `cyclegan`, `cyclegan (classifier)`, `eat-self-training (round 2 at 0.85 + kNN) finetune.labels=0.5`.
    pub fn title(&self) -> String {
        let stage = if self.omits_stage_from_title() { String::new() } else { format!("({})", self.model()) };
        let outdated = if self.outdated.is_some() { "(outdated)" } else { "" };
        [&self.experiment, &stage, &self.particulars(), outdated].into_iter().filter(|part| !part.is_empty()).join(" ")
    }

    fn omits_stage_from_title(&self) -> bool {
        self.is_final && !self.is_eat()
    }

    /// The stage, in words that tell EAT's models apart.
    pub fn model(&self) -> String {
        let Settings { finetune, self_train, .. } = &self.settings;
        let model = match (finetune.from, self_train.rounds) {
            _ if self.stage == Stage::Import => "imported".into(),
            (None, _) => self.stage.title(),
            (Some(Start::Scratch), 0) => "scratch".into(),
            (Some(_), 0) => "fine-tuned".into(),
            (Some(_), round) => format!("round {round} {}", self_train.policy()),
        };
        if self.stage == Stage::Knn { model + " + kNN" } else { model }
    }

    /// The variant, less what [`Self::model`] says.
    pub fn particulars(&self) -> String {
        let keys = chain!(Settings::POLICY_KEYS, ["self_train.rounds"]);
        let is_said = |part: &str| part.split_once('=').is_some_and(|(key, _)| keys.clone().contains(&key));
        self.variant.split(' ').filter(|part| !is_said(part)).join(" ")
    }

    pub fn seeds(&self) -> usize {
        self.scorecards.len()
    }

    /// The seeds that are scored on `split`. A seed of an import may lack one of the splits.
    pub fn count_scored_seeds(&self, split: Split) -> usize {
        self.scorecards.iter().filter(|card| card.has_labels(split)).count()
    }

    /// Finished or not.
    pub fn count_planned_seeds(&self) -> usize {
        self.ids.len() + self.unreadable_count
    }

    /// What it is ranked on: the target devices, or all where `split` has no others than the source.
    pub fn get_default_column(&self, split: Split) -> Column {
        if self.spread(split, Devices::Target, Measure::Accuracy).is_some() { Column::Target } else { Column::All }
    }

    /// An outdated row never can, and test clips do not choose among variants.
    pub fn can_rank_first(&self, split: Split) -> bool {
        self.outdated.is_none() && (split != Split::Test || self.selection != Some(Selection::Rejected))
    }

    /// For the `outdated` column of CSV and JSON.
    pub(super) fn create_outdated_cell(&self) -> Cell {
        self.outdated.as_ref().map_or(Cell::Empty, Cell::text)
    }

    /// The row of that run alone, if it is one of these and has finished.
    pub fn of_seed(&self, run: &str) -> Option<Self> {
        let scorecards = vec![self.scorecards.iter().find(|card| card.run == run)?.clone()];
        Some(Self {
            ids: vec![run.into()],
            scorecards,
            unfinished: Vec::new(),
            failed: 0,
            unreadable_count: 0,
            ..self.clone()
        })
    }

    pub fn listing(&self) -> Option<&Listing> {
        self.scorecards.first().map(|card| &*card.listing)
    }

    /// Summed over seeds; `None` if there are no such clips.
    pub fn confusion(&self, split: Split, devices: Devices) -> Option<Confusion> {
        let matrices = self.scorecards.iter().map(|card| card.scores(split, devices).confusion);
        let sum = matrices.reduce(|mut sum, matrix| {
            sum += &matrix;
            sum
        });
        sum.filter(|sum| sum.clips() > 0)
    }

    /// Set if its accuracy is a mean over fewer classes than the corpus has.
    pub fn get_partial_coverage(&self, split: Split, devices: Devices) -> Option<ClassCoverage> {
        self.scorecards.iter().find_map(|card| card.get_partial_coverage(split, devices))
    }

    /// A score over seeds.
    pub fn spread(&self, split: Split, devices: Devices, measure: Measure) -> Option<Spread> {
        Spread::of(self.scorecards.iter().filter_map(|card| card.score(split, devices, measure)))
    }

    /// The recall of each seed's worst class, on all devices.
    pub fn worst_recall(&self, split: Split) -> Option<Spread> {
        Spread::of(self.scorecards.iter().filter_map(|card| card.scores(split, Devices::All).confusion.worst_recall()))
    }

    /// `pairs`, or `target labels, test device`.
    pub fn needs(&self) -> String {
        let read_target_labels = |listing: &&Listing| {
            listing
                .devices
                .iter()
                .any(|device| device.role != Role::Source && listing.labels_from.contains(&device.name))
        };
        let labels = self.listing().filter(read_target_labels).map(|_| Need::TargetLabels);
        labels.into_iter().chain(self.settings.needs()).unique().join(", ")
    }

    pub(super) fn changes_the_classifier(&self) -> bool {
        !self.settings.classifier.is_plain()
    }

    /// Takes its device gap from the row of `plain` that has its corpus and its network.
    pub(super) fn measure_against(&mut self, plain: &[Self]) {
        let basis = |row: &Self| {
            let Settings { features, classifier, .. } = &row.settings;
            (row.corpus.clone(), features.clone(), classifier.width, classifier.blocks)
        };
        let reference = plain.iter().find(|row| row.seeds() > 0 && basis(row) == basis(self));
        self.unadapted = reference.map(|row| row.scorecards.clone()).unwrap_or_default();
    }

    /// The percentage that it wins back of what its classifiers lose on the target devices, if they lose any.
    pub fn gap_closed(&self, split: Split) -> Option<f64> {
        let before =
            |devices| Spread::of(self.unadapted.iter().filter_map(|it| it.score(split, devices, Measure::Accuracy)));
        let source = before(Devices::Source)?.mean;
        let target = before(Devices::Target)?.mean;
        let after = self.spread(split, Devices::Target, Measure::Accuracy)?.mean;
        (source > target).then(|| 100.0 * (after - target) / (source - target))
    }

    /// What a reader of its figures must know.
    pub fn caveats(&self) -> impl Iterator<Item = Note> {
        let title = self.title();
        let outdated = self.outdated.as_ref();
        let outdated =
            outdated.map(|cause| format!("{title}: {cause}; {}.", cause.suggest_remedy(&self.experiment, self.stage)));
        // A row that only waits shows that as 0 seeds, and needs no note.
        let lacking = self.unfinished.iter().any(|why| self.seeds() > 0 || !why.ends_with("queued"));
        let lacking = lacking.then(|| format!("Not in {title}: {}.", self.unfinished.join(", ")));
        let unverified = self.unverified.map(|unverified| unverified.to_string());
        chain!(outdated, unverified, lacking).map(Note::new_important)
    }

    /// Leaves out a row whose runs another shows, unless its title is just the experiment's name or it is the chosen
    /// variant. A rejected variant hides no row, which would lose its rank with it.
    pub fn distinct<'a>(rows: impl Iterator<Item = &'a Self>) -> Vec<&'a Self> {
        let mut rows = rows.collect_vec();
        let by_run = |row: &'a Self| {
            row.ids.iter().filter(|_| row.selection != Some(Selection::Rejected)).map(move |id| (id, row))
        };
        let mut shown: HashMap<_, Vec<_>> =
            rows.iter().copied().filter(|row| row.omits_stage_from_title()).flat_map(by_run).into_group_map();
        rows.retain(|&row| {
            let mut sharers = row.ids.first().and_then(|id| shown.get(id)).into_iter().flatten();
            let is_new = !sharers.any(|other| row.ids.iter().all(|id| other.ids.contains(id)));
            by_run(row).filter(|_| is_new).for_each(|(id, row)| shown.entry(id).or_default().push(row));
            is_new || row.omits_stage_from_title() || row.selection == Some(Selection::Chosen)
        });
        rows
    }
}
