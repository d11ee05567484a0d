//! What a threshold would give one round to train on, as means over seeds.

use std::sync::Arc;

use itertools::Itertools;

use crate::metrics::{Basis, Guesswork, Part, Policy, Reliability, Rule, Spread, Tally};
use crate::report::{Note, Row};
use crate::runs::Status;
use crate::text::count;

pub const STARVED: &str = "< 1/4 of an even share";

#[derive(Clone, Debug)]
pub struct Preview {
    /// The model that gives the labels.
    pub model: Row,
    /// The round that would train on them.
    pub round: usize,
    /// The real runs of that round, with every round under their policy, by rule and threshold.
    pub retrained: Vec<Retrained>,
    pub(super) seeds: Vec<u64>,
    /// One for each finished seed. Never empty.
    pub(super) pools: Vec<Arc<Guesswork>>,
}

#[derive(Clone, Debug)]
pub struct Retrained {
    pub policy: Policy,
    /// On validation clips, once a seed has finished.
    pub accuracy: Option<Spread>,
    /// Of its first seed.
    pub status: Status,
    pub row: Row,
}

#[derive(Clone, Copy, Debug)]
pub struct Figures {
    pub clips: f64,
    pub accepted: f64,
    pub coverage: Option<f64>,
    pub precision: Option<f64>,
    pub basis: Basis,
    /// How many clips the precision rests on.
    pub judged: f64,
}

/// The fitted temperature, and the calibration error without it and with it.
#[derive(Clone, Copy)]
pub struct Calibration {
    pub temperature: f64,
    pub before: f64,
    pub after: f64,
}

/// A class or a device.
pub struct Share<'a> {
    pub name: &'a str,
    /// Only a class has one.
    pub threshold: Option<f64>,
    pub figures: Figures,
    pub starved: bool,
}

impl Preview {
    pub fn figures(&self, part: Part, policy: Policy) -> Figures {
        let tallies = self.pools.iter().map(|pool| pool.tally(part, policy)).collect_vec();
        let percent = |of: fn(Tally) -> Option<f64>| Some(Spread::of(tallies.iter().copied().filter_map(of))?.mean);
        Figures {
            clips: mean(&tallies, |tally| tally.clips),
            accepted: mean(&tallies, |tally| tally.accepted),
            coverage: percent(Tally::coverage),
            precision: percent(Tally::precision),
            basis: tallies.iter().map(|tally| tally.basis).max().unwrap_or(Basis::Validation),
            judged: mean(&tallies, |tally| tally.judged),
        }
    }

    /// The figures of all the clips, with the policy's threshold at each of `edges`.
    pub fn sweep(&self, policy: Policy, edges: impl Iterator<Item = f64>) -> Vec<(f64, Figures)> {
        edges.map(|edge| (edge, self.figures(Part::All, policy.at(edge)))).collect()
    }

    pub fn classes(&self, policy: Policy) -> Vec<Share<'_>> {
        let names = self.model.listing().map_or(&[][..], |listing| &listing.classes);
        let even_share = self.figures(Part::All, policy).accepted / names.len() as f64;
        let thresholds = self.thresholds(policy);
        let share = |(class, name)| {
            let figures = self.figures(Part::Class(class), policy);
            Share {
                name,
                threshold: thresholds.get(class).copied(),
                figures,
                starved: figures.accepted == 0.0 || figures.accepted < even_share / 4.0,
            }
        };
        names.iter().map(String::as_str).enumerate().map(share).collect()
    }

    /// Those that have unlabelled clips.
    pub fn devices(&self, policy: Policy) -> Vec<Share<'_>> {
        let names = self.model.listing().into_iter().flat_map(|listing| &listing.devices).map(|it| it.name.as_str());
        let share = |(at, name)| Share {
            name,
            threshold: None,
            figures: self.figures(Part::Device(at), policy),
            starved: false,
        };
        names.enumerate().map(share).filter(|share| share.figures.clips > 0.0).collect()
    }

    /// How many labels came, went and changed, against those that the model was trained on.
    pub fn turnover(&self, policy: Policy) -> [f64; 3] {
        let seeds = self.pools.iter().map(|pool| pool.turnover(policy)).collect_vec();
        [mean(&seeds, |seed| seed.came), mean(&seeds, |seed| seed.went), mean(&seeds, |seed| seed.changed)]
    }

    /// How many clips have a confidence between each two of `edges`.
    pub fn histogram(&self, policy: Policy, edges: impl Iterator<Item = f64>) -> Vec<f64> {
        let above =
            edges.map(|threshold| self.figures(Part::All, Policy { rule: Rule::Fixed, threshold, ..policy }).accepted);
        above.tuple_windows().map(|(from, to)| from - to).collect()
    }

    /// One for each class.
    pub fn thresholds(&self, policy: Policy) -> Vec<f64> {
        let seeds = self.pools.iter().map(|pool| pool.thresholds(policy)).collect_vec();
        let class = |class: usize| seeds.iter().map(|seed| seed[class]).sum::<f64>() / seeds.len() as f64;
        (0..seeds[0].len()).map(class).collect()
    }

    /// The one that the rule lowers for some classes: the policy's own, or else what the rule found, to two decimals.
    pub fn threshold(&self, policy: Policy) -> f64 {
        let highest = |pool: &Arc<Guesswork>| pool.thresholds(policy).into_iter().fold(0.0, f64::max);
        let found = Spread::of(self.pools.iter().map(highest)).filter(|_| !policy.reads_threshold());
        found.map_or(policy.threshold, |found| (100.0 * found.mean).round() / 100.0)
    }

    /// Of the validation clips of all seeds together.
    pub fn reliability(&self, calibrated: bool) -> Reliability {
        self.pools.iter().map(|pool| pool.reliability(calibrated)).fold(Reliability::default(), Reliability::and)
    }

    pub fn calibration(&self) -> Option<Calibration> {
        let mean = |of: fn(&Arc<Guesswork>) -> Option<f64>| Some(Spread::of(self.pools.iter().filter_map(of))?.mean);
        Some(Calibration {
            temperature: mean(|it| Some(it.temperature))?,
            before: mean(|it| it.reliability(false).error())?,
            after: mean(|it| it.reliability(true).error())?,
        })
    }

    /// The runs that differ from `policy` in their threshold at most.
    pub fn retrained_like(&self, policy: Policy) -> impl Iterator<Item = &Retrained> {
        self.retrained.iter().filter(move |real| real.policy == policy.at(real.policy.threshold))
    }

    /// The runs that were trained on exactly the labels that `policy` gives.
    pub fn outcome(&self, policy: Policy) -> Option<&Retrained> {
        self.retrained.iter().find(|real| self.is_exact(policy) && real.policy.is_like(policy))
    }

    /// Rounds share a policy, so under another one a later round's labels would come from another model.
    pub fn is_exact(&self, policy: Policy) -> bool {
        self.round == 1 || policy.is_like(self.model.settings.self_train.policy())
    }

    /// What a reader of its figures must know.
    pub fn caveats(&self) -> impl Iterator<Item = Note> {
        let rows = || self.retrained.iter().map(|real| &real.row);
        let fewer = rows().filter(|row| row.unfinished.is_empty() && row.seeds() != self.model.seeds());
        let fewer = fewer.map(|row| format!("{} has {}.", row.title(), count(row.seeds(), "seed")));
        [&self.model].into_iter().chain(rows()).flat_map(Row::caveats).chain(fewer.map(Note::new_important)).unique()
    }
}

fn mean<T>(seeds: &[T], clips: fn(&T) -> usize) -> f64 {
    seeds.iter().map(clips).sum::<usize>() as f64 / seeds.len() as f64
}
