//! One model's view of the unlabelled clips, ready for any policy.

use itertools::Itertools;

use super::calibration::{Reliability, temperature, tempered};
use super::pool::{Guess, Pool};
use super::pseudo_label::Census;
use super::{Part, Policy, Tally, Turnover, most_probable};

/// What a model made of one clip.
#[derive(Clone, Copy)]
pub struct Opinion<'a> {
    pub probabilities: &'a [f32],
    pub device: usize,
    pub truth: Option<usize>,
    /// The pseudo-label that the model itself was trained on.
    pub earlier: Option<usize>,
}

#[derive(Debug)]
pub struct Guesswork {
    pub temperature: f64,
    /// As the model gave them, and calibrated.
    scales: [Scale; 2],
}

#[derive(Debug)]
struct Scale {
    pool: Pool,
    census: Census,
    reliability: Reliability,
}

fn guesses(clips: &[Opinion], scaled: &[Vec<f32>]) -> Vec<Guess> {
    let guesses = clips.iter().zip(scaled).filter_map(|(&Opinion { device, truth, earlier, .. }, probabilities)| {
        most_probable(probabilities).map(|(class, confidence)| Guess { class, confidence, device, truth, earlier })
    });
    guesses.collect()
}

impl Guesswork {
    /// `None` without unlabelled clips.
    pub fn new(unlabelled: &[Opinion], validation: &[Opinion]) -> Option<Self> {
        unlabelled.first()?;
        let known = validation.iter().filter_map(|clip| Some((clip.probabilities, clip.truth?))).collect_vec();
        let fitted = temperature(&known);
        let scale = |temperature| {
            let scaled =
                |clips: &[Opinion]| clips.iter().map(|clip| tempered(clip.probabilities, temperature)).collect_vec();
            let pool = scaled(unlabelled);
            Scale {
                pool: Pool::new(&guesses(unlabelled, &pool), &guesses(validation, &scaled(validation))),
                census: Census::of(&pool),
                reliability: Reliability::of(&known, temperature),
            }
        };
        Some(Self { temperature: fitted, scales: [None, Some(fitted)].map(scale) })
    }

    /// One for each class.
    pub fn thresholds(&self, policy: Policy) -> Vec<f64> {
        self.scale(policy.calibrated).census.thresholds(policy)
    }

    pub fn tally(&self, part: Part, policy: Policy) -> Tally {
        self.scale(policy.calibrated).pool.tally(part, &self.thresholds(policy))
    }

    pub fn turnover(&self, policy: Policy) -> Turnover {
        self.scale(policy.calibrated).pool.turnover(&self.thresholds(policy))
    }

    /// On validation clips.
    pub fn reliability(&self, calibrated: bool) -> Reliability {
        self.scale(calibrated).reliability
    }

    fn scale(&self, calibrated: bool) -> &Scale {
        &self.scales[usize::from(calibrated)]
    }
}
