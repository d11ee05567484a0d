//! The figures of the Thresholds view, as tables.

use itertools::{Itertools, chain};

use super::{Calibration, Chain, Figures, Preview, Retrained, STARVED};
use crate::corpus::Split;
use crate::metrics::{Part, Policy, Rule, Spread};
use crate::report::scores::{KEYS, keys, round};
use crate::report::{Audience, Cell, Note, Table};
use crate::runs::Devices;
use crate::text::count;

const GRID: [f64; 11] = [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.99];

/// What is asked of each model.
#[derive(Clone, Copy, Default)]
pub struct Inquiry {
    pub rule: Rule,
    pub calibrated: bool,
    /// With one, each class and device gets a row. Without, a grid of thresholds and every real run do.
    pub threshold: Option<f64>,
}

impl Inquiry {
    fn at(self, threshold: f64) -> Policy {
        Policy { rule: self.rule, calibrated: self.calibrated, threshold }
    }

    fn only(self) -> Option<Policy> {
        let policy = self.at(self.threshold.unwrap_or_default());
        (self.threshold.is_some() || !policy.reads_threshold()).then_some(policy)
    }
}

/// One row, for all the clips or for those of a class or a device.
#[derive(Clone, Copy)]
struct Line<'a> {
    preview: &'a Preview,
    policy: Policy,
    class: Option<&'a str>,
    /// That class's.
    own_threshold: Option<f64>,
    device: Option<&'a str>,
    figures: Figures,
    starved: usize,
}

/// People get a table for each model; programs get one.
pub fn thresholds(chains: &[Chain], inquiry: Inquiry, audience: Audience) -> Vec<Table> {
    let previews = chains.iter().flat_map(|chain| &chain.previews).unique_by(|preview| {
        let retrained = preview.retrained.iter().map(|real| &real.row.ids).collect_vec();
        ((audience == Audience::Programs).then_some(&preview.model.experiment), &preview.model.ids, retrained)
    });
    let lines = |preview| inquiry.only().map_or_else(|| grid(preview, inquiry), |policy| breakdown(preview, policy));
    match audience {
        Audience::People => previews.map(|preview| for_people(preview, &lines(preview), inquiry.only())).collect(),
        Audience::Programs => vec![for_programs(previews.flat_map(lines))],
    }
}

fn grid(preview: &Preview, inquiry: Inquiry) -> Vec<Line<'_>> {
    let policies =
        chain!(GRID.map(|threshold| inquiry.at(threshold)), preview.retrained.iter().map(|real| real.policy));
    policies
        .sorted_by(Policy::total_cmp)
        .dedup_by(|a, b| a.is_like(*b))
        .map(|policy| Line::whole(preview, policy))
        .collect()
}

fn breakdown(preview: &Preview, policy: Policy) -> Vec<Line<'_>> {
    let whole = Line::whole(preview, policy);
    let classes = preview.classes(policy).into_iter().map(|class| Line {
        class: Some(class.name),
        own_threshold: class.threshold,
        figures: class.figures,
        starved: class.starved.into(),
        ..whole
    });
    let devices = preview.devices(policy).into_iter();
    let devices = devices.map(|device| Line { device: Some(device.name), figures: device.figures, ..whole });
    chain!([whole], classes, devices).collect()
}

impl<'a> Line<'a> {
    fn whole(preview: &'a Preview, policy: Policy) -> Self {
        let (starved, figures) =
            (preview.classes(policy).iter().filter(|class| class.starved).count(), preview.figures(Part::All, policy));
        Self { preview, policy, class: None, own_threshold: None, device: None, figures, starved }
    }

    /// With every digit that it was given.
    fn threshold(&self) -> Cell {
        let threshold = self.preview.threshold(self.policy);
        Cell::figure(Some(threshold), threshold.to_string().len().saturating_sub("0.".len()).max(2))
    }

    fn worst_recall(&self) -> Option<Spread> {
        self.outcome()?.row.worst_recall(Split::Validation)
    }

    fn is_whole(&self) -> bool {
        self.class.or(self.device).is_none()
    }

    fn starved(&self) -> Cell {
        if self.device.is_some() { Cell::Empty } else { Cell::Count(self.starved) }
    }

    fn turnover(&self, decimals: usize) -> [Cell; 3] {
        let counts = self.preview.turnover(self.policy);
        counts.map(|mean| if self.is_whole() { clips(mean, decimals) } else { Cell::Empty })
    }

    fn outcome(&self) -> Option<&Retrained> {
        self.preview.outcome(self.policy).filter(|_| self.is_whole())
    }

    fn name(&self) -> String {
        let part = self.class.map(String::from).or(self.device.map(|device| format!("device {device}")));
        part.unwrap_or("all".into())
    }
}

/// A mean of counts.
fn clips(mean: f64, decimals: usize) -> Cell {
    if mean.fract() == 0.0 { Cell::Count(mean as usize) } else { Cell::figure(Some(mean), decimals) }
}

fn for_people(preview: &Preview, lines: &[Line], one: Option<Policy>) -> Table {
    let has_rules = lines.iter().any(|line| line.policy.rule != Rule::Fixed || line.policy.calibrated);
    let cells = |line: &Line| {
        let Figures { accepted, coverage, precision, basis, .. } = line.figures;
        let rule =
            Cell::text(format!("{}{}", line.policy.rule, if line.policy.calibrated { ", calibrated" } else { "" }));
        let names = match one {
            Some(_) => {
                chain!([Cell::text(line.name())], has_rules.then(|| Cell::figure(line.own_threshold, 2))).collect_vec()
            }
            None => chain!(has_rules.then_some(rule), [line.threshold()]).collect(),
        };
        let precision = precision.map_or(Cell::Empty, |value| {
            if basis.is_estimate() { Cell::Estimate(value) } else { Cell::figure(Some(value), 1) }
        });
        let accuracy = line.outcome().map_or(Cell::Empty, |real| {
            let coverage = real.row.get_partial_coverage(Split::Validation, Devices::All);
            let outdated = real.row.outdated.as_ref().map(|_| "outdated");
            Cell::spread(real.accuracy, 1).with_caveat(coverage).with_caveat(outdated)
        });
        let outcome = [accuracy, Cell::spread(line.worst_recall(), 1)];
        let starved = if line.starved == 0 { Cell::Empty } else { line.starved() };
        let figures = [clips(accepted, 0), Cell::figure(coverage, 1), precision, starved];
        chain!(names, figures, line.turnover(0), outcome).collect()
    };
    let names: &[_] = match (one, has_rules) {
        (Some(_), true) => &["clips", "threshold"],
        (Some(_), false) => &["clips"],
        (None, true) => &["rule", "threshold"],
        (None, false) => &["threshold"],
    };
    let columns =
        ["accepted", "coverage", "precision", "starved", "came", "went", "changed", "accuracy", "worst class"];
    let (model, above) = (&preview.model, one.map(|policy| format!(" {policy}")).unwrap_or_default());
    let pool = count(lines[0].figures.clips as usize, "unlabelled clip");
    let bases = lines.iter().map(|line| line.figures.basis).sorted().dedup();
    let bases = bases
        .map(|basis| if basis.is_estimate() { format!("~ estimated on {basis}") } else { format!("from {basis}") });
    let notes = [
        format!("{pool}, {}. Precision: {}.", count(model.seeds(), "seed"), bases.format("; ")),
        format!("Starved: how many classes get {STARVED} of the accepted clips."),
        format!(
            "Accuracy and the worst class's recall: on the validation split, after round {} really trained on these labels.",
            preview.round
        ),
    ];
    let calibration = preview.calibration().map(|Calibration { temperature, before, after }| {
        format!("Calibration error on validation clips: {before:.1} points, and {after:.1} at the temperature {temperature:.2} fitted on them.")
    });
    Table {
        title: format!(
            "Pseudo-labels{above} for round {}, from {}; accuracy on the validation split",
            preview.round,
            model.title()
        ),
        notes: notes.into_iter().chain(calibration).map(Note::new).chain(preview.caveats()).collect(),
        columns: chain!(names, &columns).map(|&name| name.into()).collect(),
        rows: lines.iter().map(cells).collect(),
    }
}

fn for_programs<'a>(lines: impl Iterator<Item = Line<'a>>) -> Table {
    let cells = |line: Line| {
        let (Preview { model, round: for_round, .. }, figures, real) = (line.preview, line.figures, line.outcome());
        let (accuracy, calibration) = (real.and_then(|real| real.accuracy), line.preview.calibration());
        let cells = chain!(
            keys(model, Split::Validation),
            [line.threshold(), clips(figures.accepted, 3)],
            [figures.coverage, figures.precision].map(|percent| Cell::figure(percent, 3)),
            [Cell::text(figures.basis), clips(figures.judged, 3), clips(figures.clips, 3), line.starved()],
            line.turnover(3),
            [accuracy.map(|spread| spread.mean), accuracy.and_then(|spread| spread.sd)].map(|it| Cell::figure(it, 3)),
            [real.map_or(Cell::Empty, |real| Cell::Count(real.row.seeds())), round(model), Cell::Count(*for_round)],
            [line.class, line.device].map(|name| name.map_or(Cell::Empty, Cell::text)),
            [Cell::text(line.policy.rule), Cell::text(line.policy.calibrated)],
            [line.own_threshold, line.worst_recall().map(|recall| recall.mean)].map(|it| Cell::figure(it, 3)),
            calibration
                .map_or([None; 3], |it| [it.temperature, it.before, it.after].map(Some))
                .map(|it| Cell::figure(it, 3)),
            [real.map(|real| &real.row).filter(|_| model.outdated.is_none()).unwrap_or(model).create_outdated_cell()],
        );
        cells.collect()
    };
    let columns = chain!(
        KEYS,
        ["threshold", "accepted", "coverage", "precision", "precision_from", "judged", "clips", "starved"],
        ["came", "went", "changed", "accuracy", "accuracy_sd", "accuracy_seeds", "round", "for_round"],
        ["class", "device", "rule", "calibrated", "class_threshold", "worst_recall"],
        ["temperature", "calibration_error", "calibrated_error", "outdated"],
    );
    Table { columns: columns.map(Into::into).collect(), rows: lines.map(cells).collect(), ..Table::default() }
}
