//! What a reader of the table must know, the most pressing first.

use std::collections::BTreeMap;

use itertools::{Itertools, chain};

use super::Question;
use crate::corpus::{Role, SYNTHETIC, Split};
use crate::metrics::{Difference, LSD_DEFINITION};
use crate::report::versus::{INTERVAL, TOO_FEW};
use crate::report::{Cell, Measure, Note, Row, Selection, Table, published};
use crate::runs::{Devices, Listing};
use crate::text::count;
use crate::train::Need;

const TOLD: &str = "A method that needs the test device leaves devices without training audio unadapted.";

pub fn all(question: &Question, rows: &[&Row], table: &Table) -> Vec<Note> {
    let has = |name: &str| table.columns.iter().any(|column| column == name);
    let winners = winners(question, rows);
    let is_synthetic = rows.iter().any(|row| row.settings.corpus.path.ends_with(SYNTHETIC));
    let findings = chain!(
        is_synthetic.then(|| Note::new("The scenes and the devices are synthetic.")),
        winners.iter().cloned(),
        rows.iter().filter_map(|row| describe_selection(row)),
        rows.iter().flat_map(|row| row.caveats()),
    );
    let explanations = chain!(
        rows.iter().filter_map(|row| describe_missing_stage(row)),
        describe_uncertain_verdicts(table),
        (!winners.is_empty() || has("difference")).then(|| INTERVAL.into()),
        rows.iter().filter_map(|row| roles(row.listing()?)),
        has("gap closed").then(|| "Gap closed: in % of the plain classifier's source less target accuracy.".into()),
        rows.iter().any(|row| row.settings.needs().contains(&Need::TestDevice)).then(|| TOLD.into()),
        has("worst class").then(|| "Worst class: the lowest recall, on all devices.".into()),
        if question.measure == Measure::Accuracy { labels(rows) } else { pairs(question, rows) },
        has("paper").then(|| published::NOTE.into()),
    );
    findings.chain(explanations.map(Note::new)).unique().collect()
}

/// For each corpus and split, the best row against the next.
pub(in crate::report) fn winners(question: &Question, rows: &[&Row]) -> Vec<Note> {
    let measure = question.measure;
    let candidates = rows.iter().filter(|row| row.can_rank_first(question.get_split(row))).collect_vec();
    let winner = |key| {
        let rivals = candidates.iter().filter(|row| question.get_ranking_key(row) == key).unique_by(|row| &row.ids);
        let merits =
            rivals.filter_map(|row| Some((row, measure.merit(question.spread(row, &question.get_column(row))?.mean))));
        let ((best, _), (next, _)) = merits.sorted_by(|a, b| b.1.total_cmp(&a.1)).next_tuple()?;
        let lead = question.create_baseline(next).and_then(|baseline| baseline.lead_of(best));
        let judgement = lead.map_or("not scored on the same clips".into(), |lead| {
            let verdict = match (lead.is_beyond_noise(), lead.covers_seeds()) {
                _ if lead.margin.is_none() => format!("with {TOO_FEW} for an interval"),
                (true, true) => "beyond noise".into(),
                (false, true) => "within noise".into(),
                (true, false) => format!("beyond clip noise, {}", clips_only()),
                (false, false) => format!("within clip noise, {}", clips_only()),
            };
            let seeds = match [best, next].map(|row| row.count_scored_seeds(question.get_split(row))) {
                [best_count, next_count] if best_count != next_count => format!("{best_count} and {next_count} seeds"),
                _ => count(lead.seeds, "seed"),
            };
            format!("{} over {seeds}, {verdict}", Cell::Lead(lead, measure.decimals()))
        });
        let column = question.get_column(best);
        Some(format!("Best on {column}: {}. Against the next, {}: {judgement}.", best.title(), next.title()))
    };
    candidates
        .iter()
        .map(|row| question.get_ranking_key(row))
        .unique()
        .filter_map(winner)
        .map(Note::new_important)
        .collect()
}

pub(in crate::report) fn describe_selection(row: &Row) -> Option<Note> {
    let column = row.get_default_column(Split::Validation);
    let is_chosen = row.selection == Some(Selection::Chosen);
    is_chosen.then(|| Note::new_important(format!("Chosen on validation, by accuracy on {column}: {}.", row.title())))
}

fn describe_missing_stage(row: &Row) -> Option<String> {
    let is_missing = row.last && !row.is_final && row.outdated.is_none() && !row.is_eat();
    is_missing.then(|| format!("{} is unadapted: it has no adapt run.", row.title()))
}

fn clips_only() -> String {
    format!("which is all that an interval covers below {} seeds", Difference::FEWEST_SEEDS)
}

fn describe_uncertain_verdicts(table: &Table) -> Option<String> {
    let lacks_seeds = |cell: &Cell| matches!(cell, Cell::Lead(lead, _) if !lead.covers_seeds());
    let is_uncertain = table.rows.iter().flatten().any(lacks_seeds);
    is_uncertain.then(|| format!("A verdict with ? is beyond clip noise, {}.", clips_only()))
}

fn roles(listing: &Listing) -> Option<String> {
    let named = |role| listing.devices.iter().filter(|device| device.role == role).map(|it| &it.name).join(" ");
    let new = Some(named(Role::New)).filter(|new| !new.is_empty()).unwrap_or("none".into());
    (listing.devices.len() > 1).then(|| format!("Source: {}. Target: all others. New: {new}.", named(Role::Source)))
}

fn labels(rows: &[&Row]) -> Vec<String> {
    let taught = named_by(rows, |listing| listing.labels_from.join(" "));
    let taught = taught.into_iter().map(|(devices, names)| match devices.is_empty() {
        true => format!("Imported, so what it was trained and tuned on is unchecked: {names}."),
        false => format!("Trained on labels of {devices}: {names}."),
    });
    let ungrouped = named_by(rows, |listing| listing.ungrouped).remove(&true);
    let warning = |names| format!("Ungrouped: splits may share recordings, and score too high, in {names}.");
    taught.chain(ungrouped.map(warning)).collect()
}

fn pairs(question: &Question, rows: &[&Row]) -> Vec<String> {
    let cards = rows.iter().filter_map(|row| Some((question.get_ranking_key(row), row.scorecards.first()?)));
    let measured = cards.unique_by(|(key, _)| *key).map(|((_, split), card)| {
        let [source, target, new] = [Devices::Source, Devices::Target, Devices::New]
            .map(|devices| count(card.scores(split, devices).pairs, "pair"));
        format!("Measured on {source} for source, {target} for target and {new} for new.")
    });
    chain!([LSD_DEFINITION.into()], measured).collect()
}

/// The finished rows by some property. An experiment whose rows agree is named once.
fn named_by<T: Clone + Ord>(rows: &[&Row], property: fn(&Listing) -> T) -> BTreeMap<T, String> {
    let mut names = BTreeMap::<_, Vec<_>>::new();
    let values = rows.iter().filter_map(|row| Some((row, property(row.listing()?)))).collect_vec();
    for siblings in values.chunk_by(|(a, _), (b, _)| a.experiment == b.experiment) {
        let agree = siblings.iter().map(|(_, value)| value).all_equal();
        for (row, value) in siblings {
            names.entry(value.clone()).or_default().push(if agree { row.experiment.clone() } else { row.title() });
        }
    }
    names.into_iter().map(|(value, names)| (value, names.iter().unique().join(", "))).collect()
}
