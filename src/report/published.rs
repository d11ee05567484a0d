//! Kacprzak and Kowalczyk's figures (EUSIPCO 2021), for the test split of TAU 2020 Mobile.

use super::{Measure, Row};
use crate::corpus::{Layout, Split, SplitRule};
use crate::train::Batches::{Paired, Unpaired};
use crate::train::Model;

pub const NOTE: &str = "Paper: Kacprzak and Kowalczyk's source / target / new, from their own draw of the split.";

/// Source, target and new, if `row` is one of their models on their data.
pub fn figures(row: &Row, split: Split, measure: Measure) -> Option<String> {
    let (corpus, adapt) = (&row.settings.corpus, &row.settings.adapt);
    let is_their_data = row.listing()?.layout == Some(Layout::Tau2020) && corpus.split == SplitRule::Paper;
    let is_their_method = row.has_lsd() && row.settings.classifier.is_plain() && adapt.kl == 0.0;
    if !is_their_data || !is_their_method || split != Split::Test {
        return None;
    }
    let weights = [adapt.identity, adapt.pair, if adapt.model == Some(Model::Cyclegan) { adapt.cycle } else { 0.0 }];
    let (accuracy, lsd) = match (adapt.model, adapt.batches, weights) {
        (None, ..) => ("74.89 / 25.06 / 15.55", "0.000 / 1.399 / 1.668"),
        (Some(Model::Generator), _, [1.0, 1.0, _]) => ("70.04 / 19.23 / 19.87", "0.073 / 0.723 / 1.188"),
        (Some(Model::Gan), Paired, [5.0, 0.0, _]) => ("75.33 / 25.88 / 15.76", "0.055 / 1.375 / 1.640"),
        (Some(Model::Gan), Paired, [5.0, 5.0, _]) => ("63.00 / 40.19 / 28.51", "0.120 / 0.766 / 1.216"),
        (Some(Model::Gan), Unpaired, [5.0, 0.0, _]) => ("75.33 / 25.39 / 16.84", "0.054 / 1.387 / 1.650"),
        (Some(Model::Cyclegan), Paired, [5.0, 0.0, 10.0]) => ("70.48 / 41.56 / 24.62", "0.082 / 0.813 / 1.138"),
        (Some(Model::Cyclegan), Unpaired, [5.0, 0.0, 10.0]) => ("70.04 / 39.87 / 27.00", "0.081 / 0.790 / 1.062"),
        _ => return None,
    };
    Some(if measure == Measure::Accuracy { accuracy } else { lsd }.into())
}
