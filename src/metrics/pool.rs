//! What a threshold for each class makes of a model's guesses.

use std::collections::HashMap;

use itertools::Itertools;

use super::confidences::Confidences;

/// A model's most probable class for one clip.
#[derive(Clone, Copy, Debug)]
pub struct Guess {
    pub class: usize,
    pub confidence: f32,
    pub device: usize,
    pub truth: Option<usize>,
    /// The pseudo-label that the model itself was trained on.
    pub earlier: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    All,
    /// The clips that the model takes for this class.
    Class(usize),
    Device(usize),
}

/// What a precision is measured on, from the surest to the least sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Basis {
    #[strum(to_string = "hidden labels")]
    Hidden,
    #[strum(to_string = "some hidden labels")]
    SomeHidden,
    #[strum(to_string = "validation clips")]
    Validation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tally {
    pub clips: usize,
    pub accepted: usize,
    /// The clips of the basis that pass the threshold, and how many of them are guessed right.
    pub judged: usize,
    pub right: usize,
    pub basis: Basis,
}

/// How a round's pseudo-labels differ from those of the round before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Turnover {
    pub came: usize,
    pub went: usize,
    pub changed: usize,
}

/// The unlabelled clips, as one model sees them.
#[derive(Debug)]
pub struct Pool {
    parts: HashMap<Part, Ranking>,
    basis: Basis,
    /// By how the guess compares with the earlier label: there was none, it is the same, or it is another.
    fresh: Confidences,
    same: Confidences,
    other: Confidences,
}

#[derive(Debug)]
struct Ranking {
    clips: Confidences,
    judged: Confidences,
    right: Confidences,
    basis: Basis,
}

impl Pool {
    pub fn new(unlabelled: &[Guess], validation: &[Guess]) -> Self {
        let validation = by_part(validation);
        let rank = |(part, guesses): (Part, Vec<Guess>)| {
            (part, Ranking::new(&guesses, validation.get(&part).map_or(&[], Vec::as_slice)))
        };
        Self {
            parts: by_part(unlabelled).into_iter().map(rank).collect(),
            basis: Basis::of(unlabelled),
            fresh: confidences(unlabelled, |guess| guess.earlier.is_none()),
            same: confidences(unlabelled, |guess| guess.earlier == Some(guess.class)),
            other: confidences(unlabelled, |guess| guess.earlier.is_some_and(|label| label != guess.class)),
        }
    }

    pub fn tally(&self, part: Part, thresholds: &[f64]) -> Tally {
        let Some(Ranking { clips, judged, right, basis }) = self.parts.get(&part) else {
            return Tally { clips: 0, accepted: 0, judged: 0, right: 0, basis: self.basis };
        };
        let [accepted, judged, right] = [clips, judged, right].map(|confidences| confidences.above(thresholds));
        Tally { clips: clips.count(), accepted, judged, right, basis: *basis }
    }

    pub fn turnover(&self, thresholds: &[f64]) -> Turnover {
        let [came, kept, changed] = [&self.fresh, &self.same, &self.other].map(|group| group.above(thresholds));
        Turnover { came, went: self.same.count() + self.other.count() - kept - changed, changed }
    }
}

fn by_part(guesses: &[Guess]) -> HashMap<Part, Vec<Guess>> {
    let places = |&guess: &Guess| [Part::All, Part::Class(guess.class), Part::Device(guess.device)].map(|p| (p, guess));
    guesses.iter().flat_map(places).into_group_map()
}

impl Basis {
    fn of(unlabelled: &[Guess]) -> Self {
        match unlabelled.iter().filter(|guess| guess.truth.is_some()).count() {
            0 => Self::Validation,
            known if known < unlabelled.len() => Self::SomeHidden,
            _ => Self::Hidden,
        }
    }

    pub fn is_estimate(self) -> bool {
        self != Self::Hidden
    }
}

impl Tally {
    /// The percentage of the clips that are accepted.
    pub fn coverage(self) -> Option<f64> {
        percent(self.accepted, self.clips)
    }

    /// The percentage of the accepted labels that are right.
    pub fn precision(self) -> Option<f64> {
        percent(self.right, self.judged).filter(|_| self.accepted > 0)
    }
}

fn percent(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| 100.0 * part as f64 / whole as f64)
}

impl Ranking {
    fn new(unlabelled: &[Guess], validation: &[Guess]) -> Self {
        let basis = Basis::of(unlabelled);
        let judges = if basis == Basis::Validation { validation } else { unlabelled };
        Self {
            clips: confidences(unlabelled, |_| true),
            judged: confidences(judges, |guess| guess.truth.is_some()),
            right: confidences(judges, |guess| guess.truth == Some(guess.class)),
            basis,
        }
    }
}

fn confidences(guesses: &[Guess], wanted: impl Fn(&Guess) -> bool) -> Confidences {
    guesses.iter().filter(|guess| wanted(guess)).map(|guess| (guess.class, guess.confidence)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guess(class: usize, confidence: f32, device: usize, truth: Option<usize>) -> Guess {
        Guess { class, confidence, device, truth, earlier: None }
    }

    #[test]
    fn only_a_part_without_hidden_labels_is_judged_on_validation_clips() {
        let unlabelled = [
            guess(0, 0.9, 0, Some(0)),
            guess(0, 0.85, 0, Some(0)),
            guess(1, 0.95, 0, Some(0)),
            guess(1, 0.99, 1, None),
            guess(1, 0.6, 1, None),
        ];
        let validation = [0.9, 0.9, 0.9, 0.5].map(|confidence| guess(1, confidence, 1, Some(1)));
        let pool = Pool::new(&unlabelled, &[&validation[..], &[guess(0, 0.9, 1, Some(1))]].concat());
        let figures = |part, threshold| {
            let tally = pool.tally(part, &[threshold; 2]);
            (tally.accepted, tally.coverage(), tally.precision(), tally.basis)
        };
        assert_eq!(figures(Part::All, 0.85), (3, Some(60.0), Some(50.0), Basis::SomeHidden));
        assert_eq!(figures(Part::Class(0), 0.85), (1, Some(50.0), Some(100.0), Basis::Hidden));
        assert_eq!(figures(Part::Device(1), 0.85), (1, Some(50.0), Some(75.0), Basis::Validation));
        assert_eq!(figures(Part::Class(2), 0.85), (0, None, None, Basis::SomeHidden));
        assert_eq!(figures(Part::All, 0.99), (0, Some(0.0), None, Basis::SomeHidden));
    }

    #[test]
    fn a_label_comes_goes_changes_or_stays() {
        let clips = [(0.9, None), (0.6, None), (0.9, Some(0)), (0.6, Some(0)), (0.8, Some(1)), (0.6, Some(1))];
        let pool =
            Pool::new(&clips.map(|(confidence, earlier)| Guess { earlier, ..guess(0, confidence, 0, None) }), &[]);
        assert_eq!(pool.turnover(&[0.5]), Turnover { came: 2, went: 0, changed: 2 });
        assert_eq!(pool.turnover(&[0.7]), Turnover { came: 1, went: 2, changed: 1 });
        assert_eq!(pool.turnover(&[0.9]), Turnover { came: 0, went: 4, changed: 0 });
    }
}
