//! The choice among the variants of an experiment, which only validation clips make.

use itertools::Itertools;

use super::{Measure, Row};
use crate::corpus::Split;
use crate::experiment::Experiment;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Selection {
    #[strum(to_string = "chosen on validation")]
    Chosen,
    #[strum(to_string = "not chosen")]
    Rejected,
}

/// `rows` are those of `experiment`. Variants compete within a corpus, and the first of equals wins.
///
/// The stages at which any variant ends form one group, and every other stage is a group of its own.
pub fn select_variants(rows: &mut [Row], experiment: Option<&Experiment>) {
    let mut last_stages = experiment.map(Experiment::list_last_stages).unwrap_or_default();
    last_stages.extend(rows.iter().filter(|row| row.last && row.outdated.is_none()).map(|row| row.stage));
    let candidates = rows.iter_mut().filter(|row| row.seeds() > 0 && row.outdated.is_none());
    let groups = candidates.into_group_map_by(|row| {
        let intermediate_stage = Some(row.stage).filter(|stage| !last_stages.contains(stage));
        (intermediate_stage, row.corpus.clone())
    });
    for variants in groups.into_values().filter(|variants| variants.len() > 1) {
        let accuracies = variants.iter().map(|row| get_validation_accuracy(row)).collect_vec();
        let scored = accuracies.iter().enumerate().filter_map(|(index, accuracy)| Some((index, (*accuracy)?)));
        let best_index = scored.min_by(|left, right| right.1.total_cmp(&left.1)).map(|(index, _)| index);
        for (index, row) in variants.into_iter().enumerate() {
            row.selection = Some(if Some(index) == best_index { Selection::Chosen } else { Selection::Rejected });
        }
    }
}

fn get_validation_accuracy(row: &Row) -> Option<f64> {
    let devices = row.get_default_column(Split::Validation).devices(row.listing()?)?;
    Some(row.spread(Split::Validation, devices, Measure::Accuracy)?.mean)
}
