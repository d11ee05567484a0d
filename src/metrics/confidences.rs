//! Confidences by the class that was guessed. They are sorted once, so that any count is a binary search a class.

use std::collections::BTreeMap;

/// The highest first.
#[derive(Debug)]
pub struct Confidences(BTreeMap<usize, Vec<f32>>);

impl Confidences {
    pub fn count(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    /// `thresholds` has one for each class.
    pub fn above(&self, thresholds: &[f64]) -> usize {
        self.0.iter().map(|(&class, sorted)| above(sorted, thresholds[class])).sum()
    }

    pub fn of_class_above(&self, class: usize, threshold: f64) -> usize {
        self.0.get(&class).map_or(0, |sorted| above(sorted, threshold))
    }
}

impl FromIterator<(usize, f32)> for Confidences {
    fn from_iter<I: IntoIterator<Item = (usize, f32)>>(guesses: I) -> Self {
        let mut classes = BTreeMap::<_, Vec<_>>::new();
        guesses.into_iter().for_each(|(class, confidence)| classes.entry(class).or_default().push(confidence));
        classes.values_mut().for_each(|confidences| confidences.sort_unstable_by(|a, b| b.total_cmp(a)));
        Self(classes)
    }
}

fn above(sorted: &[f32], threshold: f64) -> usize {
    sorted.partition_point(|&confidence| passes(confidence, threshold))
}

/// Compares in single precision, or a probability of 0.85 would be above a threshold of 0.85.
pub fn passes(confidence: f32, threshold: f64) -> bool {
    confidence > threshold as f32
}
