//! Which guesses a round of self-training takes for labels.

use std::cmp::Ordering;
use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::calibration::{Known, temperature, tempered};
use super::confidences::{Confidences, passes};

/// How each class gets its threshold, from the whole pool once a round.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Rule {
    #[default]
    Fixed,
    /// Lower for a class of which few clips pass the fixed one.
    Flexmatch,
    /// The model's mean confidence, and lower for a class that it seldom hears.
    Freematch,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub rule: Rule,
    /// Whether confidences are first scaled by a temperature that is fitted on validation clips.
    pub calibrated: bool,
    pub threshold: f64,
}

impl Policy {
    pub fn at(self, threshold: f64) -> Self {
        Self { threshold, ..self }
    }

    pub fn reads_threshold(self) -> bool {
        self.rule != Rule::Freematch
    }

    pub fn total_cmp(&self, other: &Self) -> Ordering {
        (self.calibrated, self.rule)
            .cmp(&(other.calibrated, other.rule))
            .then(self.threshold.total_cmp(&other.threshold))
    }

    /// Whether they give the same labels.
    pub fn is_like(self, other: Self) -> bool {
        self == if self.reads_threshold() { other } else { other.at(self.threshold) }
    }

    /// For each clip of the `pool`, the class that it is trained on as, if any.
    pub fn labels(self, pool: &[&[f32]], validation: &[Known]) -> Vec<Option<usize>> {
        let temperature = self.calibrated.then(|| temperature(validation));
        let pool = pool.iter().map(|clip| tempered(clip, temperature)).collect_vec();
        let thresholds = Census::of(&pool).thresholds(self);
        let label = |(class, confidence)| passes(confidence, thresholds[class]).then_some(class);
        pool.iter().map(|clip| most_probable(clip).and_then(label)).collect()
    }
}

/// `at 0.85`, `by flexmatch at 0.85`, `by freematch, calibrated`.
impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let rule = (self.rule != Rule::Fixed).then(|| format!("by {}", self.rule));
        let threshold = self.reads_threshold().then(|| format!("at {}", self.threshold));
        write!(f, "{}{}", rule.iter().chain(&threshold).join(" "), if self.calibrated { ", calibrated" } else { "" })
    }
}

/// What the rules ask of a pool.
#[derive(Debug)]
pub(super) struct Census {
    confidences: Confidences,
    mean_confidence: f64,
    /// Each class's probability, summed over the clips.
    masses: Vec<f64>,
}

impl Census {
    pub fn of(pool: &[Vec<f32>]) -> Self {
        let guesses = pool.iter().filter_map(|clip| most_probable(clip)).collect_vec();
        let mass = |class: usize| pool.iter().map(|clip| f64::from(clip[class])).sum();
        Self {
            mean_confidence: guesses.iter().map(|guess| f64::from(guess.1)).sum::<f64>() / pool.len() as f64,
            confidences: guesses.into_iter().collect(),
            masses: (0..pool.first().map_or(0, Vec::len)).map(mass).collect(),
        }
    }

    /// One for each class.
    pub fn thresholds(&self, Policy { rule, threshold, .. }: Policy) -> Vec<f64> {
        let classes = 0..self.masses.len();
        match rule {
            Rule::Fixed => vec![threshold; classes.len()],
            Rule::Flexmatch => {
                let passing = classes.map(|class| self.confidences.of_class_above(class, threshold) as f64);
                shares_of_most(&passing.collect_vec()).map(|share| threshold * share / (2.0 - share)).collect()
            }
            Rule::Freematch => shares_of_most(&self.masses).map(|share| self.mean_confidence * share).collect(),
        }
    }
}

/// Where all are 0, none lags behind another.
fn shares_of_most(values: &[f64]) -> impl Iterator<Item = f64> {
    let most = values.iter().copied().fold(0.0, f64::max);
    values.iter().map(move |value| if most > 0.0 { value / most } else { 1.0 })
}

/// The most probable class, the first of equals, and its probability.
pub fn most_probable(probabilities: &[f32]) -> Option<(usize, f32)> {
    probabilities.iter().copied().enumerate().min_by(|a, b| b.1.total_cmp(&a.1))
}

#[cfg(test)]
mod tests {
    use super::*;

    const POOL: [&[f32]; 4] = [&[0.9, 0.1, 0.0], &[0.9, 0.0, 0.1], &[0.1, 0.9, 0.0], &[0.3, 0.3, 0.4]];

    fn policy(rule: Rule, threshold: f64) -> Policy {
        Policy { rule, threshold, calibrated: false }
    }

    #[test]
    fn a_label_is_the_first_most_probable_class_if_strictly_above_the_threshold() {
        let label = |clip: &[f32], threshold| policy(Rule::Fixed, threshold).labels(&[clip], &[])[0];
        assert_eq!(label(&[0.15, 0.85], 0.84), Some(1));
        assert_eq!(label(&[0.15, 0.85], 0.85), None);
        assert_eq!(label(&[0.2, 0.4, 0.4], 0.3), Some(1));
        assert_eq!(label(&[f32::NAN, f32::NAN], 0.0), None);
    }

    #[test]
    fn each_rule_gives_the_thresholds_of_its_formula() {
        let census = Census::of(&POOL.map(<[f32]>::to_vec));
        let thousandths = |policy| census.thresholds(policy).iter().map(|it| (it * 1000.0).round()).collect_vec();
        // Two, one and no clips pass 0.6.
        assert_eq!(thousandths(policy(Rule::Flexmatch, 0.6)), [600.0, 200.0, 0.0]);
        assert_eq!(thousandths(policy(Rule::Flexmatch, 0.95)), [950.0; 3]);
        // A mean confidence of 0.775, and masses of 2.2, 1.3 and 0.5.
        assert_eq!(thousandths(policy(Rule::Freematch, 0.6)), [775.0, 458.0, 176.0]);
        assert_eq!(policy(Rule::Freematch, 0.99).labels(&POOL, &[]), [0, 0, 1, 2].map(Some));
    }

    #[test]
    fn calibration_holds_back_an_overconfident_model() {
        let validation = [0, 0, 0, 1].map(|truth| (&[0.9, 0.1][..], truth));
        let labels = |calibrated| {
            Policy { calibrated, ..policy(Rule::Fixed, 0.85) }.labels(&[&[0.9, 0.1], &[0.01, 0.99]], &validation)
        };
        assert_eq!([false, true].map(labels), [[Some(0), Some(1)], [None, Some(1)]]);
    }
}
