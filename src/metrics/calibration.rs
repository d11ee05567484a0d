//! Whether a model is as sure as it is right, and temperature scaling, which makes it so.

use itertools::Itertools;

use super::most_probable;

/// A clip's probabilities, and its true class.
pub type Known<'a> = (&'a [f32], usize);

/// Where every clip is right, the likelihood would grow without end as the temperature falls.
const TEMPERATURES: [f64; 2] = [0.1, 10.0];
const BINS: usize = 10;

/// The one under which the true classes are most likely. Without clips, 1.
pub fn temperature(clips: &[Known]) -> f64 {
    let logits = clips.iter().map(|&(probabilities, truth)| (logits(probabilities).collect_vec(), truth)).collect_vec();
    // The loss is convex in the inverse temperature, and this has the sign of its slope.
    let is_too_sure = |temperature: f64| {
        let excess = |(logits, truth): &(Vec<f64>, usize)| {
            let weighted = softmax(logits.iter().copied(), temperature).zip(logits).map(|(share, logit)| share * logit);
            weighted.sum::<f64>() - logits[*truth]
        };
        logits.iter().map(excess).sum::<f64>() > 0.0
    };
    let middle = |[low, high]: [f64; 2]| (low * high).sqrt();
    let halve = |range @ [low, high]: [f64; 2], _| {
        if is_too_sure(middle(range)) { [middle(range), high] } else { [low, middle(range)] }
    };
    if clips.is_empty() { 1.0 } else { middle((0..14).fold(TEMPERATURES, halve)) }
}

/// As if the logits had been divided by `temperature`.
pub fn tempered(probabilities: &[f32], temperature: Option<f64>) -> Vec<f32> {
    let Some(temperature) = temperature else { return probabilities.into() };
    softmax(logits(probabilities), temperature).map(|share| share as f32).collect()
}

fn logits(probabilities: &[f32]) -> impl Iterator<Item = f64> + Clone {
    probabilities.iter().map(|probability| f64::from(probability.max(f32::MIN_POSITIVE)).ln())
}

fn softmax(logits: impl Iterator<Item = f64> + Clone, temperature: f64) -> impl Iterator<Item = f64> {
    let top = logits.clone().fold(f64::MIN, f64::max);
    let weights = logits.map(|logit| ((logit - top) / temperature).exp()).collect_vec();
    let sum: f64 = weights.iter().sum();
    weights.into_iter().map(move |weight| weight / sum)
}

/// Clips in ten even bins of confidence.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reliability([Bin; BINS]);

/// Sums.
#[derive(Clone, Copy, Debug, Default)]
struct Bin {
    clips: f64,
    confidence: f64,
    right: f64,
}

impl Reliability {
    pub fn of(clips: &[Known], temperature: Option<f64>) -> Self {
        let mut bins = Self::default();
        for &(probabilities, truth) in clips {
            let Some((class, confidence)) = most_probable(&tempered(probabilities, temperature)) else { continue };
            let bin = Bin { clips: 1.0, confidence: confidence.into(), right: (class == truth).into() };
            bins.0[((confidence * BINS as f32) as usize).min(BINS - 1)].add(bin);
        }
        bins
    }

    /// Of the clips of both.
    pub fn and(mut self, other: Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(bin, other)| bin.add(other));
        self
    }

    /// The mean confidence, and the percentage that is right, of each bin that has clips.
    pub fn points(&self) -> impl Iterator<Item = (f64, f64)> {
        self.0
            .iter()
            .filter(|bin| bin.clips > 0.0)
            .map(|bin| (bin.confidence / bin.clips, 100.0 * bin.right / bin.clips))
    }

    /// The expected calibration error, in percentage points.
    pub fn error(&self) -> Option<f64> {
        let clips: f64 = self.0.iter().map(|bin| bin.clips).sum();
        (clips > 0.0).then(|| 100.0 * self.0.iter().map(|bin| (bin.confidence - bin.right).abs()).sum::<f64>() / clips)
    }
}

impl Bin {
    fn add(&mut self, other: Self) {
        self.clips += other.clips;
        self.confidence += other.confidence;
        self.right += other.right;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A model that says 0.9 each time, and is right about three clips in four.
    const OVERCONFIDENT: [Known; 4] = [(&[0.9, 0.1], 0), (&[0.9, 0.1], 0), (&[0.1, 0.9], 1), (&[0.1, 0.9], 0)];

    #[test]
    fn the_temperature_takes_odds_of_nine_to_the_true_three() {
        let fitted = temperature(&OVERCONFIDENT);
        assert!((fitted - 2.0).abs() < 1e-3, "{fitted}");
        let [before, after] = [None, Some(fitted)].map(|it| Reliability::of(&OVERCONFIDENT, it).error().unwrap());
        assert!((before - 15.0).abs() < 1e-3 && after < 0.01, "{before} {after}");
    }

    #[test]
    fn certainty_and_want_of_clips_give_a_usable_temperature() {
        assert!((temperature(&OVERCONFIDENT[..3]) - 0.1).abs() < 1e-3);
        assert!((temperature(&[(&[1.0, 0.0], 1)]) - 10.0).abs() < 1e-2);
        assert_eq!((temperature(&[]), tempered(&[1.0, 0.0], Some(0.1))), (1.0, vec![1.0, 0.0]));
    }
}
