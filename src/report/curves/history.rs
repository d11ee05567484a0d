//! What one run has recorded, curve by curve.

use std::collections::BTreeMap;

use super::Curve;
use crate::runs::{Entry, Record, RecordReader, Run, Validation};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Term {
    Loss(String),
    Accuracy,
}

impl Term {
    pub fn name(&self) -> &str {
        if let Self::Loss(name) = self { name } else { "val accuracy" }
    }
}

#[derive(Clone, Debug, Default)]
pub struct History {
    pub curves: BTreeMap<Term, Curve>,
    /// The latest, and its epoch.
    pub validation: Option<(usize, Validation)>,
}

impl History {
    pub fn read(run: &Run) -> Self {
        run.recorded().into_iter().flat_map(|attempt| RecordReader::new(attempt.metrics()).all()).collect()
    }

    pub fn append(&mut self, later: Self) {
        later.curves.into_iter().for_each(|(term, curve)| self.curves.entry(term).or_default().append(curve));
        self.validation = later.validation.or(self.validation.take());
    }
}

impl FromIterator<Record> for History {
    fn from_iter<I: IntoIterator<Item = Record>>(records: I) -> Self {
        let mut history = Self::default();
        for Record { step, epoch, seconds, entry } in records {
            let mut push = |term, value| history.curves.entry(term).or_default().push(step, seconds, value);
            match entry {
                Entry::Step { losses, .. } => {
                    losses.into_iter().for_each(|(name, loss)| push(Term::Loss(name), loss.unwrap_or(f32::NAN)));
                }
                Entry::Validation { validation } => {
                    push(Term::Accuracy, validation.accuracy as f32);
                    history.validation = Some((epoch, validation));
                }
            }
        }
        history
    }
}
