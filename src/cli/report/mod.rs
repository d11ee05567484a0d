//! `report`.

mod confusion;

use anyhow::{Result, anyhow, bail, ensure};
use clap::{Args, ValueEnum};
use itertools::Itertools;

use super::list::scan_runs;
use super::output;
use crate::corpus::Split;
use crate::experiment::{Entry, Workspace};
use crate::metrics::{Policy, Rule};
use crate::report::{
    self, Audience, Chain, Column, Format, InputChecker, InputContext, Inquiry, Measure, Question, Results, Row, Sort,
    Sweep, Table,
};
use crate::runs::Scan;
use crate::text::suggestion;

#[derive(Args, Default)]
pub struct Report {
    table: Kind,
    /// Experiments; by default all that have runs
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// test or validation [default: test where there is one; validation for sweep]
    #[arg(long)]
    split: Option<Split>,
    /// Add each row's difference from this experiment, or from the row of this title
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,
    /// Judge rows on all, source, target, new or one device [default: target; all for a corpus with one device]
    #[arg(long, value_name = "DEVICES")]
    on: Option<Column>,
    /// Put the best of this column first
    #[arg(long, value_name = "COLUMN")]
    sort: Option<String>,
    /// For confusion and clips: only this device, or all together
    #[arg(long)]
    device: Option<String>,
    /// For confusion: each device's difference from this one
    #[arg(long, value_name = "DEVICE", conflicts_with = "baseline")]
    less: Option<String>,
    /// For clips: only those of this class
    #[arg(long = "true", value_name = "CLASS")]
    truth: Option<String>,
    /// For clips: only those taken for this class [default: any but their own]
    #[arg(long, value_name = "CLASS")]
    predicted: Option<String>,
    /// For thresholds: only this one, with a row for each class and device
    #[arg(long, value_parser = probability)]
    threshold: Option<f64>,
    /// For thresholds: how each class gets its own: fixed, flexmatch or freematch [default: fixed]
    #[arg(long)]
    rule: Option<Rule>,
    /// For thresholds: first scale the confidences by a temperature fitted on validation clips
    #[arg(long)]
    calibrated: bool,
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// By group of devices and by device, with the winner
    #[default]
    Accuracy,
    /// Log-spectral distance, likewise
    Lsd,
    /// A matrix for each device
    Confusion,
    /// The clips behind those matrices
    Clips,
    /// What each pseudo-label threshold accepts
    Thresholds,
    /// The settings in which the rows differ
    Settings,
    /// Accuracy over the one or two settings that an experiment varies
    Sweep,
}

pub fn ensure_scored(split: Option<Split>) -> Result<()> {
    ensure!(split != Some(Split::Train), "training clips are not scored; pass --split validation or test");
    Ok(())
}

fn probability(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.0..=1.0).contains(number)).ok_or("expected a number from 0 to 1")
}

impl Report {
    pub fn of(table: Kind, names: &[String]) -> Self {
        Self { table, names: names.into(), ..Self::default() }
    }

    pub fn run(self, workspace: &Workspace) -> Result<()> {
        self.check()?;
        let scan = scan_runs(workspace)?;
        let catalog = workspace.catalog();
        let known = || scan.runs.iter().flat_map(|run| &run.experiments).map(String::as_str);
        for name in &self.names {
            let is_file = catalog.iter().any(|entry| entry.name == *name);
            let hint = if is_file { format!("; try `sceneshift run {name}`") } else { suggestion(name, known()) };
            ensure!(known().any(|known| known == name), "{name:?} has no runs{hint}");
        }
        let shown_names = self.list_shown_experiments(&scan);
        let mut results = match self.table {
            Kind::Settings => Results::default(),
            _ => create_checked_results(workspace, &catalog, &scan, &shown_names),
        };
        let own = results.rows(&catalog, &scan, &self.names);
        ensure!(!own.is_empty(), "there are no runs yet; try `sceneshift run na`");
        let all = if self.baseline.is_some() { results.rows(&catalog, &scan, &shown_names) } else { Vec::new() };
        let (rows, audience) = (own.iter().collect_vec(), self.format.audience());
        let baseline = self.baseline.as_deref().map(|name| baseline(&all, name)).transpose()?;
        let split = if self.table == Kind::Sweep { self.split.or(Some(Split::Validation)) } else { self.split };
        let question = Question {
            baseline,
            on: self.on.clone(),
            sort: self.sort.clone().map(|column| Sort { column, reversed: false }),
            ..Question::new(if self.table == Kind::Lsd { Measure::Lsd } else { Measure::Accuracy }, split)
        };
        if let Some(on) = self.on.as_ref().filter(|&on| rows.iter().all(|row| question.get_column(row) != *on)) {
            let split = describe_split(&question, &rows);
            bail!("--on {on}: no finished run has such {split} clips; see `sceneshift report accuracy`");
        }

        let mut tables = match self.table {
            Kind::Accuracy | Kind::Lsd => vec![question.table(&rows, audience)],
            Kind::Settings => vec![report::settings(&rows, question.sort.as_ref())],
            Kind::Sweep => sweeps(&rows, &question, audience)?,
            Kind::Confusion => report::confusion(&self.matrices(&rows, &question)?, audience),
            Kind::Clips => self.clips(&self.matrices(&rows, &question)?)?,
            Kind::Thresholds => {
                let chains = Chain::all(&mut results, &own, &catalog, &scan);
                let advice =
                    "try `sceneshift run eat-finetune`, with finetune.labels below 1 if every clip has a label";
                ensure!(!chains.is_empty(), "no finished EAT run has unlabelled clips; {advice}");
                let Self { calibrated, threshold, rule, .. } = self;
                report::thresholds(&chains, Inquiry { rule: rule.unwrap_or_default(), calibrated, threshold }, audience)
            }
        };
        ensure!(
            self.table != Kind::Lsd || !tables[0].rows.is_empty(),
            "EAT and imports have no LSD; try `sceneshift report accuracy`"
        );
        if let Some(Sort { column, .. }) = question.sort.as_ref().filter(|sort| sort.place(&tables[0]).is_none()) {
            bail!(
                "the table has no column {column:?}{}",
                suggestion(column, tables[0].columns.iter().map(String::as_str))
            );
        }
        if let Some(table) = tables.last_mut() {
            table.notes.extend(report::describe_unreadable_runs(&scan.problems));
        }
        if audience == Audience::Programs {
            // CSV and JSON have no notes.
            let unverified = rows.iter().filter_map(|row| row.unverified).map(|unverified| unverified.to_string());
            unverified.unique().for_each(output::note);
            tables = vec![Table::joined(tables)];
        }
        output::tables(&tables, self.format)
    }

    /// The named experiments and those that the baseline may belong to, or none for all experiments.
    fn list_shown_experiments(&self, scan: &Scan) -> Vec<String> {
        let Some(baseline) = &self.baseline else { return self.names.clone() };
        let is_baseline = |name: &&String| baseline == *name || baseline.starts_with(&format!("{name} "));
        let baseline_names = scan.runs.iter().flat_map(|run| &run.experiments).filter(is_baseline).collect_vec();
        // The error for an unknown baseline suggests a name among all experiments.
        if self.names.is_empty() || baseline_names.is_empty() {
            return Vec::new();
        }
        self.names.iter().chain(baseline_names).unique().cloned().collect()
    }

    fn check(&self) -> Result<()> {
        use Kind::*;
        ensure_scored(self.split)?;
        let is_peeking = self.table == Thresholds && self.split == Some(Split::Test);
        ensure!(!is_peeking, "test clips must not choose a threshold; leave out --split");
        if let (Some(rule), Some(threshold)) = (self.rule, self.threshold) {
            let policy = Policy { rule, threshold, calibrated: self.calibrated };
            ensure!(policy.reads_threshold(), "{rule} finds its own thresholds; leave out --threshold");
        }
        let options: [(_, _, &[_]); 10] = [
            ("baseline", self.baseline.is_some(), &[Accuracy, Lsd, Confusion]),
            ("on", self.on.is_some(), &[Accuracy, Lsd, Sweep]),
            ("sort", self.sort.is_some(), &[Accuracy, Lsd, Settings]),
            ("device", self.device.is_some(), &[Confusion, Clips]),
            ("less", self.less.is_some(), &[Confusion]),
            ("true", self.truth.is_some(), &[Clips]),
            ("predicted", self.predicted.is_some(), &[Clips]),
            ("threshold", self.threshold.is_some(), &[Thresholds]),
            ("rule", self.rule.is_some(), &[Thresholds]),
            ("calibrated", self.calibrated, &[Thresholds]),
        ];
        for (option, is_given, kinds) in options {
            ensure!(!is_given || kinds.contains(&self.table), "--{option} is for `report {}`", kinds.iter().join("|"));
        }
        Ok(())
    }
}

/// Results whose rows are marked if they are outdated, for the experiments in `names`, or for all if it is empty.
pub fn create_checked_results(workspace: &Workspace, catalog: &[Entry], scan: &Scan, names: &[String]) -> Results {
    let mut results = Results::default();
    output::with_progress("checking", |progress| {
        let context = InputContext { workspace, catalog, scan, progress };
        results.check_inputs(&mut InputChecker::default(), context, names)
    });
    results
}

/// The split that `rows` are scored on, for error messages.
fn describe_split(question: &Question, rows: &[&Row]) -> String {
    question.get_common_split(rows).map_or("test or validation".into(), |split| split.to_string())
}

/// The row of this title, or the final stage of the experiment of this name; an outdated one only if it has no other.
fn baseline<'a>(rows: &'a [Row], name: &str) -> Result<&'a Row> {
    let titled = rows.iter().find(|row| row.title() == name);
    let mut ends = rows.iter().filter(|row| row.experiment == name && row.is_final).collect_vec();
    if ends.iter().any(|row| row.outdated.is_none()) {
        ends.retain(|row| row.outdated.is_none());
    }
    let row = match (titled, &ends[..]) {
        (Some(row), _) | (_, &[row]) => row,
        (_, []) => {
            if let Some(row) = rows.iter().rfind(|row| row.experiment == name) {
                bail!("{name} has no run of its final stage; run it, or name the row {:?}", row.title());
            }
            bail!("no row is called {name:?}{}", suggestion(name, rows.iter().map(|row| row.experiment.as_str())))
        }
        _ => {
            bail!("{name} has several rows; name one in quotes:\n  {}", ends.iter().map(|row| row.title()).join("\n  "))
        }
    };
    ensure!(row.seeds() > 0, "the baseline {name:?} has no finished seed");
    if let Some(cause) = &row.outdated {
        output::note(format!("The baseline {name} is outdated: {cause}."));
    }
    Ok(row)
}

/// Of each experiment's last stage that varies.
fn sweeps(rows: &[&Row], question: &Question, audience: Audience) -> Result<Vec<Table>> {
    let ends = rows
        .iter()
        .filter(|row| row.last)
        .unique_by(|row| (&row.experiment, row.stage, &row.corpus, row.outdated.is_some()));
    let (tables, whys): (Vec<_>, Vec<_>) =
        ends.map(|row| Ok(Sweep::of(rows, row, question)?.table(audience))).partition_result::<_, _, _, String>();
    if tables.is_empty() { Err(anyhow!("{}", whys.join("; "))) } else { Ok(tables) }
}
