//! What someone else's model made of a corpus's clips, as in a DCASE output file.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::layout::table::{Row, Table};
use super::path_index::PathIndex;
use super::prediction_columns::{PredictionColumns, parse_number};
use super::{Corpus, Split, names};
use crate::metrics::most_probable;
use crate::text::{self, count, suggestion};

/// Of a row's sum, for rounding.
const TOLERANCE: f32 = 0.03;
/// A column that matches the true labels in this fraction of the scored clips may be a copy of them.
const SUSPICIOUS_AGREEMENT: f64 = 0.98;
/// In a table without a header, the prediction goes by its column number.
const DEFAULT_HEADINGS: [&str; 2] = ["file", "2"];

pub struct Predictions {
    /// In the corpus's order. Each has a split.
    pub clips: Vec<usize>,
    /// `[clips, classes]`.
    pub probabilities: Vec<f32>,
    pub labels_only: bool,
    /// The columns that were read, such as `column "predicted"`.
    pub source: String,
}

impl Predictions {
    /// A held-out split must be there whole or not at all: a score on part of it would not compare.
    ///
    /// `column` is the heading of the predicted class, if the user chose one.
    pub fn read(path: &Path, corpus: &Corpus, column: Option<&str>) -> Result<Self> {
        let read = || {
            let table = Table::parse_with_default_header(path, &text::read(path)?, &DEFAULT_HEADINGS)?;
            Self::of(&table, corpus, column)
        };
        read().with_context(|| format!("cannot import {}", path.display()))
    }

    fn of(table: &Table, corpus: &Corpus, column: Option<&str>) -> Result<Self> {
        let columns = PredictionColumns::select(table, &corpus.classes, column)?;
        let labels_only = columns.probabilities.is_empty();
        let rows = table.read_rows([columns.label.as_ref().map(|label| label.index)])?;
        let path_index = PathIndex::new(corpus.clips.iter().map(|clip| clip.file.as_str()));
        let mut found = BTreeMap::new();
        for (row_index, Row { line, file, cells: [label] }) in rows.into_iter().enumerate() {
            let cells = columns.probabilities.iter().map(|column| column.cells[row_index]).collect_vec();
            let clip = find_clip(corpus, &path_index, &file).with_context(|| format!("line {line}"))?;
            let prediction =
                parse_prediction(label.as_deref(), &cells, &corpus.classes).with_context(|| format!("line {line}"))?;
            check_alternatives(&columns, row_index, &prediction, &corpus.classes)
                .with_context(|| format!("line {line}"))?;
            let is_consistent = found.insert(clip, prediction.clone()).is_none_or(|earlier| earlier == prediction);
            ensure!(is_consistent, "line {line}: {file} is there twice, with different predictions");
        }
        found.retain(|&clip, _| corpus.clips[clip].split.is_some());

        let mut scored = 0;
        for split in [Split::Validation, Split::Test] {
            let labelled = corpus.indices(split).filter(|&clip| corpus.clips[clip].label.is_some());
            let (given, missing): (Vec<_>, Vec<_>) = labelled.partition(|clip| found.contains_key(clip));
            if let Some(&first) = missing.first().filter(|_| !given.is_empty()) {
                let (has, lacks) = (count(given.len(), &format!("{split} clip")), missing.len());
                bail!(
                    "it has {has} but lacks {lacks}, such as {}; give all of a split or none",
                    corpus.clips[first].file
                );
            }
            scored += given.len();
        }
        ensure!(scored > 0, "it has no validation or test clip of the workspace's corpus");

        let source = describe_source(table, &columns);
        if !columns.is_confirmed && resembles_true_labels(&found, corpus) {
            let column = columns.probabilities.first().or(columns.label.as_ref());
            bail!(
                "at least {:.0}% of the scored clips have their true label in {source}, which may be a copy of the \
                 true labels; pass --column with the prediction's heading, such as --column {:?} if this is it",
                100.0 * SUSPICIOUS_AGREEMENT,
                column.map_or("", |column| column.heading)
            );
        }
        let clips = found.keys().copied().collect();
        let probabilities = found.into_values().flat_map(|prediction| prediction.probabilities).collect();
        Ok(Self { clips, probabilities, labels_only, source })
    }
}

#[derive(Clone, PartialEq)]
struct RowPrediction {
    probabilities: Vec<f32>,
    /// Whether the row's label chose the class, for lack of probabilities or among several that are the highest.
    label_decides: bool,
}

/// Whether the scored clips are nearly all correct, and not by probabilities that vary as a model's do.
fn resembles_true_labels(predictions: &BTreeMap<usize, RowPrediction>, corpus: &Corpus) -> bool {
    let mut correct_count = 0;
    let mut confidences = Vec::new();
    let mut label_decides = false;
    for (&index, prediction) in predictions {
        let clip = &corpus.clips[index];
        let Some(label) = clip.label.filter(|_| clip.split > Some(Split::Train)) else { continue };
        let Some((class, confidence)) = most_probable(&prediction.probabilities) else { continue };
        correct_count += usize::from(class == label);
        confidences.push(format!("{confidence:.4}"));
        label_decides |= prediction.label_decides;
    }
    let is_nearly_all = |clip_count: usize| clip_count as f64 >= SUSPICIOUS_AGREEMENT * confidences.len() as f64;
    // One-hot labels, smoothed or not, have the same confidence in every row.
    let is_one_hot = confidences.iter().counts().into_values().any(is_nearly_all);
    is_nearly_all(correct_count) && (label_decides || is_one_hot)
}

/// Fails if another column names a class that the row's probabilities do not rank first.
fn check_alternatives(
    columns: &PredictionColumns,
    row_index: usize,
    prediction: &RowPrediction,
    classes: &[String],
) -> Result<()> {
    let Some((top, highest)) = most_probable(&prediction.probabilities) else { return Ok(()) };
    for column in &columns.alternatives {
        let Some(class) = find_class(column.cells[row_index], classes) else { continue };
        ensure!(
            prediction.probabilities[class].next_up() >= highest,
            "column {:?} says {}, but {} is the most probable, so either could be the prediction; \
             pass --column {:?} to read the probabilities, or remove the class columns",
            column.heading,
            classes[class],
            classes[top],
            columns.probabilities[top].heading
        );
    }
    Ok(())
}

fn find_class(name: &str, classes: &[String]) -> Option<usize> {
    classes.iter().position(|class| names::key(class) == names::key(name))
}

fn describe_source(table: &Table, columns: &PredictionColumns) -> String {
    match &columns.label {
        _ if !table.has_header() => "the second column".into(),
        Some(label) if columns.probabilities.is_empty() => format!("column {:?}", label.heading),
        _ => format!("columns {}", columns.probabilities.iter().map(|column| column.heading).join(", ")),
    }
}

/// The clip whose path has the longest suffix in common with `listed`.
fn find_clip(corpus: &Corpus, path_index: &PathIndex, listed: &str) -> Result<usize> {
    match path_index.find_matches(listed) {
        [] => bail!("the corpus has no clip {listed}"),
        &[only] => Ok(only),
        several => {
            several.iter().copied().find(|&clip| corpus.clips[clip].file == listed).with_context(|| {
                format!("{listed} could be any of {}; give its folder too", count(several.len(), "clip"))
            })
        }
    }
}

/// From a row's probabilities, or percentages, if it has any, and otherwise from its label.
fn parse_prediction(label: Option<&str>, cells: &[&str], classes: &[String]) -> Result<RowPrediction> {
    let class = label.map(|label| {
        find_class(label, classes).with_context(|| {
            format!("there is no class {label:?}{}", suggestion(label, classes.iter().map(String::as_str)))
        })
    });
    let class = class.transpose()?;
    if cells.is_empty() {
        ensure!(class.is_some(), "the prediction is blank");
        let probabilities = (0..classes.len()).map(|other| f32::from(Some(other) == class)).collect();
        return Ok(RowPrediction { probabilities, label_decides: true });
    }
    let number = |cell: &&str| {
        let number = parse_number(cell).filter(|number| (0.0..=100.0).contains(number));
        number.with_context(|| format!("{cell:?} is not a probability; for logits, take their softmax"))
    };
    let values: Vec<f32> = cells.iter().map(number).try_collect()?;
    let sum: f32 = values.iter().sum();
    ensure!(
        [1.0, 100.0].iter().any(|whole| (sum / whole - 1.0).abs() <= TOLERANCE),
        "the probabilities add up to {sum}, not 1"
    );
    let mut values = values.iter().map(|value| value / sum).collect_vec();
    let label_decides = class.is_some() && values.iter().max_set_by(|a, b| a.total_cmp(b)).len() > 1;
    if let Some((class, (top, highest))) = class.zip(most_probable(&values)) {
        let (named, likeliest) = (&classes[class], &classes[top]);
        ensure!(
            values[class] == highest,
            "the label is {named}, but {likeliest} is the most probable; remove the label's column or the class columns, \
             whichever holds the true labels"
        );
        // Of classes that rounding has made equal, the label's must stay the first.
        values[class] = if class == top { highest } else { highest.next_up() };
    }
    Ok(RowPrediction { probabilities: values, label_decides })
}
