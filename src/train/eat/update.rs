//! What an update is made of, in pre-training and fine-tuning alike.

use std::f64::consts::PI;
use std::ops::Range;

use rand_chacha::ChaCha8Rng;

use crate::train::data::Dice;
use crate::train::lesson::Loss;

/// A line up to `peak` over the share `warmup` of the steps, then a cosine down to `floor`.
pub fn learning_rate(step: usize, steps: usize, warmup: f64, [peak, floor]: [f64; 2]) -> f64 {
    let (step, steps, rising) = (step as f64, steps as f64, (warmup * steps as f64).round());
    if step < rising {
        return peak * (step + 1.0) / rising;
    }
    floor + (peak - floor) * (1.0 + (PI * (step - rising) / (steps - rising)).cos()) / 2.0
}

/// The loss of a batch, `at_once` clips at a time. Each clip has a generator of its own, so the cut changes no draw.
pub fn passes(
    dice: Dice,
    step: usize,
    [batch, at_once]: [usize; 2],
    mut pass: impl FnMut(Range<usize>, &mut [ChaCha8Rng]) -> Loss,
) -> impl Iterator<Item = Loss> {
    (0..batch).step_by(at_once).map(move |first| {
        let clips = first..batch.min(first + at_once);
        let mut rngs: Vec<_> = clips.clone().map(|clip| dice.rng("clip", step * batch + clip)).collect();
        pass(clips, &mut rngs).weighted(rngs.len() as f64 / batch as f64)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_warms_up_then_follows_a_cosine() {
        for (step, rate) in [(0, 0.3), (4, 1.5), (9, 3.0), (10, 3.0), (55, 2.0), (100, 1.0)] {
            assert!((learning_rate(step, 100, 0.1, [3.0, 1.0]) - rate).abs() < 1e-9, "at {step}");
        }
        assert_eq!(learning_rate(0, 1, 0.0, [3.0, 1.0]), 3.0);
    }
}
