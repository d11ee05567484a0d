//! Which columns of an imported table hold the prediction. The true labels often lie beside it.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::layout::table::{self, ColumnView, Table, column_name};
use super::names;
use crate::text::suggestion;

/// Wins over any other column, except a variant of itself such as `predicted_v2`.
const PREDICTED: &str = "predicted";
/// Each wins over a column whose heading suits the true labels, but not over another prediction.
const PREDICTION_NAMES: [&str; 5] = ["prediction", "predictions", "predicted_label", "pred", "y_pred"];
/// Parts of a heading that state that it is a prediction.
const PREDICTION_MARKS: [&str; 3] = ["pred", "y_hat", "yhat"];
/// Parts of a heading that suggest a prediction.
const PREDICTION_HINTS: [&str; 8] = ["guess", "output", "estimat", "hyp", "argmax", "top1", "result", "logit"];
/// May head the prediction or the true labels.
const LABEL_NAMES: [&str; 3] = ["scene_label", "label", "class"];
/// Words of a heading that mark the true labels.
const TRUTH_WORDS: [&str; 10] =
    ["true", "truth", "groundtruth", "gt", "actual", "target", "reference", "ref", "expected", "gold"];
/// Words of a heading that mark a score of the prediction.
const CONFIDENCE_WORDS: [&str; 5] = ["confidence", "conf", "probability", "prob", "score"];
/// Their values may look like classes or class indices.
const METADATA_NAMES: [&str; 7] = ["fold", "seed", "epoch", "device", "group", "pair", "split"];
/// Before a class's name, in the heading of its probabilities.
const PROBABILITY_PREFIXES: [&str; 4] = ["", "p_", "prob_", "probability_"];

const REMEDY: &str = "choose one with --column, name it \"predicted\", or name a column after each class";

pub struct PredictionColumns<'a> {
    /// The predicted class. Absent only beside probabilities.
    pub label: Option<ColumnView<'a>>,
    /// One for each class, or none.
    pub probabilities: Vec<ColumnView<'a>>,
    /// Whether the user or a heading states that these columns are a prediction.
    pub is_confirmed: bool,
    /// Further columns of class names beside unconfirmed probabilities. One that disagrees may be the prediction.
    pub alternatives: Vec<ColumnView<'a>>,
}

impl<'a> PredictionColumns<'a> {
    /// `requested` is the heading that the user chose, where any class's column stands for all of them.
    /// Fails if more than one column could be the prediction.
    pub fn select(table: &'a Table, classes: &[String], requested: Option<&str>) -> Result<Self> {
        let mut columns = table.list_columns();
        let probabilities = if table.has_header() { select_probabilities(&columns, classes)? } else { Vec::new() };
        columns.retain(|column| probabilities.iter().all(|probability| probability.index != column.index));
        let label = match requested {
            Some(heading) if probabilities.iter().any(|column| column.name == column_name(heading)) => None,
            Some(heading) => Some(find_requested(&columns, heading)?),
            None if probabilities.is_empty() => Some(select_label(&columns, classes)?),
            None => select_label_beside_probabilities(&columns, classes),
        };
        if let Some(label) = label {
            let same_name_count = columns.iter().filter(|column| column.name == label.name).count();
            ensure!(same_name_count == 1, "two columns are named {:?}", label.heading);
        }
        let is_confirmed = requested.is_some() || label.is_some_and(is_named_prediction);
        let mut alternatives = Vec::new();
        if !is_confirmed && !probabilities.is_empty() {
            let others = columns.iter().filter(|column| label.is_none_or(|label| label.index != column.index));
            let others = others.filter(|column| !is_metadata(column) && !is_named_truth(column));
            alternatives.extend(others.filter(|column| holds_class_names(column, classes)).cloned());
        }
        Ok(Self { label: label.cloned(), probabilities, is_confirmed, alternatives })
    }
}

fn select_probabilities<'a>(columns: &[ColumnView<'a>], classes: &[String]) -> Result<Vec<ColumnView<'a>>> {
    let mut selected = Vec::new();
    let mut absent = Vec::new();
    for class in classes {
        let names = PROBABILITY_PREFIXES.map(|prefix| column_name(&format!("{prefix}{class}")));
        match columns.iter().filter(|column| names.iter().any(|name| name == column.name)).collect_vec()[..] {
            [] => absent.push(class),
            [only] => selected.push(only.clone()),
            ref several => {
                bail!("the probability of {class} could be in {}; keep one column per class", join_headings(several))
            }
        }
    }
    ensure!(
        selected.is_empty() || absent.is_empty(),
        "it has columns for some classes, but none for {}",
        absent.iter().join(", ")
    );
    Ok(selected)
}

fn find_requested<'a, 'b>(columns: &'b [ColumnView<'a>], heading: &str) -> Result<&'b ColumnView<'a>> {
    columns.iter().find(|column| column.name == column_name(heading)).with_context(|| {
        let nearest = suggestion(heading, columns.iter().map(|column| column.heading));
        format!("--column: there is no column {heading:?}{nearest}")
    })
}

fn select_label<'a, 'b>(columns: &'b [ColumnView<'a>], classes: &[String]) -> Result<&'b ColumnView<'a>> {
    let is_named = |column: &ColumnView| {
        LABEL_NAMES.contains(&column.name) || has_prediction_hint(column) && !is_confidence(column)
    };
    let mut candidates = columns.iter().filter(|column| !is_metadata(column)).collect_vec();
    if columns.iter().any(|column| column.name == PREDICTED) {
        let is_variant = |column: &ColumnView| column.name.starts_with(PREDICTED) && holds_class_names(column, classes);
        candidates.retain(|column| column.name == PREDICTED || is_variant(column));
    } else if columns.iter().any(|column| PREDICTION_NAMES.contains(&column.name)) {
        candidates.retain(|column| {
            let may_be_truth = table::LABEL.contains(&column.name) || column.name == "y" || is_named_truth(column);
            PREDICTION_NAMES.contains(&column.name) || !may_be_truth && holds_class_names(column, classes)
        });
    } else {
        let has_class_scores = candidates.iter().filter(|column| holds_numbers(column)).count() >= classes.len();
        candidates.retain(|column| {
            is_named(column)
                || holds_class_names(column, classes)
                || holds_class_indices(column, classes.len()) && !is_confidence(column)
                || has_class_scores && holds_numbers(column)
        });
    }
    match candidates[..] {
        [only] if is_named_truth(only) => {
            bail!(
                "by its name, column {:?} holds the true labels; if it is the prediction, pass --column",
                only.heading
            )
        }
        [only] if is_named(only) || holds_class_names(only, classes) => Ok(only),
        [] | [_] => bail!("expected a column \"predicted\" of class names, or one for each of {}", classes.join(", ")),
        ref several => bail!("the prediction could be in {}; {REMEDY}", join_headings(several)),
    }
}

/// The probabilities decide. The label only has to agree with them, and resolves ties.
fn select_label_beside_probabilities<'a, 'b>(
    columns: &'b [ColumnView<'a>],
    classes: &[String],
) -> Option<&'b ColumnView<'a>> {
    let find_named = |name: &&str| columns.iter().find(|column| column.name == *name);
    let hinted = || columns.iter().find(|column| has_prediction_hint(column) && holds_class_names(column, classes));
    let explicit = [PREDICTED].iter().chain(&PREDICTION_NAMES).find_map(find_named);
    explicit.or_else(hinted).or_else(|| LABEL_NAMES.iter().find_map(find_named))
}

fn is_named_truth(column: &ColumnView) -> bool {
    column.has_heading_word(&TRUTH_WORDS)
}

fn is_named_prediction(column: &ColumnView) -> bool {
    PREDICTION_MARKS.iter().any(|mark| column.name.contains(mark)) && !is_named_truth(column)
}

fn has_prediction_hint(column: &ColumnView) -> bool {
    let has_hint = PREDICTION_MARKS.iter().chain(&PREDICTION_HINTS).any(|hint| column.name.contains(hint));
    has_hint && !is_named_truth(column)
}

fn is_metadata(column: &ColumnView) -> bool {
    METADATA_NAMES.contains(&column.name) || is_row_number(column)
}

fn is_confidence(column: &ColumnView) -> bool {
    column.has_heading_word(&CONFIDENCE_WORDS) && holds_numbers(column)
}

/// As pandas and R write their index.
fn is_row_number(column: &ColumnView) -> bool {
    let numbers: Option<Vec<usize>> = column.cells.iter().map(|cell| cell.parse().ok()).collect();
    let is_unnamed = column.name.is_empty() || column.name.starts_with("unnamed");
    is_unnamed && numbers.is_some_and(|numbers| numbers.iter().all_unique())
}

/// One class name is enough: the other cells may be blank, misspelled or `unknown`.
fn holds_class_names(column: &ColumnView, classes: &[String]) -> bool {
    let keys: HashSet<_> = classes.iter().map(|class| names::key(class)).collect();
    column.iter_values().any(|value| keys.contains(&names::key(value)))
}

/// Whether most cells count classes from 0 or from 1.
fn holds_class_indices(column: &ColumnView, class_count: usize) -> bool {
    let numbers = column.iter_values().filter_map(parse_number);
    let indices = numbers.filter(|number| number.fract() == 0.0 && (0.0..=class_count as f32).contains(number));
    2 * indices.count() > column.cells.len()
}

fn holds_numbers(column: &ColumnView) -> bool {
    2 * column.iter_values().filter_map(parse_number).count() > column.cells.len()
}

/// Accepts a decimal comma and a percent sign.
pub fn parse_number(cell: &str) -> Option<f32> {
    cell.trim_end_matches(['%', ' ']).replace(',', ".").parse().ok()
}

fn join_headings(columns: &[&ColumnView]) -> String {
    columns
        .iter()
        .map(|column| if column.heading.is_empty() { "an unnamed column" } else { column.heading })
        .join(" or ")
}
