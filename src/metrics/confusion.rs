use std::fmt;
use std::ops::AddAssign;

use super::{Spread, most_probable};

/// Clips counted by true class and predicted class.
#[derive(Clone, Debug, PartialEq)]
pub struct Confusion {
    classes: usize,
    counts: Vec<usize>,
    /// The sum of each row of `counts`.
    row_totals: Vec<usize>,
}

impl Confusion {
    pub fn new(classes: usize) -> Self {
        Self { classes, counts: vec![0; classes * classes], row_totals: vec![0; classes] }
    }

    /// Counts a clip under its most probable class, the first of equals.
    pub fn count(&mut self, truth: usize, probabilities: &[f32]) {
        if let Some((predicted, _)) = most_probable(probabilities) {
            self.counts[truth * self.classes + predicted] += 1;
            self.row_totals[truth] += 1;
        }
    }

    pub fn row(&self, truth: usize) -> &[usize] {
        &self.counts[truth * self.classes..][..self.classes]
    }

    pub fn clips(&self) -> usize {
        self.row_totals.iter().sum()
    }

    /// How many classes [`Self::accuracy`] averages over, if that is some but not all of them.
    pub fn get_partial_coverage(&self) -> Option<ClassCoverage> {
        let scored_count = self.row_totals.iter().filter(|&&total| total > 0).count();
        (1..self.classes).contains(&scored_count).then_some(ClassCoverage { scored_count, class_count: self.classes })
    }

    /// The percentage of the clips of `truth` that were called `predicted`, if there are any such clips.
    pub fn share(&self, truth: usize, predicted: usize) -> Option<f64> {
        let clips = self.row_totals[truth];
        (clips > 0).then(|| 100.0 * self.row(truth)[predicted] as f64 / clips as f64)
    }

    pub fn recall(&self, class: usize) -> Option<f64> {
        self.share(class, class)
    }

    pub fn worst_recall(&self) -> Option<f64> {
        (0..self.classes).filter_map(|class| self.recall(class)).reduce(f64::min)
    }

    /// The mean recall of the classes that have clips, in percent.
    pub fn accuracy(&self) -> Option<f64> {
        Spread::of((0..self.classes).filter_map(|class| self.recall(class))).map(|recalls| recalls.mean)
    }
}

impl AddAssign<&Self> for Confusion {
    fn add_assign(&mut self, other: &Self) {
        for label in (0..self.classes).filter(|&label| other.row_totals[label] > 0) {
            let row = &mut self.counts[label * self.classes..][..self.classes];
            row.iter_mut().zip(other.row(label)).for_each(|(count, addend)| *count += addend);
            self.row_totals[label] += other.row_totals[label];
        }
    }
}

/// The classes that have clips, out of those of the corpus.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClassCoverage {
    scored_count: usize,
    class_count: usize,
}

impl fmt::Display for ClassCoverage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{} classes", self.scored_count, self.class_count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accuracy_weighs_classes_equally_and_skips_absent_ones() {
        let mut matrix = Confusion::new(3);
        assert_eq!(matrix.accuracy(), None);
        for _ in 0..3 {
            matrix.count(0, &[0.6, 0.3, 0.1]);
        }
        matrix.count(0, &[0.1, 0.2, 0.7]);
        matrix.count(1, &[0.4, 0.4, 0.2]);
        assert_eq!((matrix.row(0), matrix.row(1)), (&[3, 0, 1][..], &[1, 0, 0][..]));
        assert_eq!([0, 1, 2].map(|class| matrix.recall(class)), [Some(75.0), Some(0.0), None]);
        assert_eq!(matrix.accuracy(), Some(37.5));
        assert_eq!(matrix.get_partial_coverage().unwrap().to_string(), "2/3 classes");
    }
}
