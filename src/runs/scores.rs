//! The scores that follow from a run's outputs.

use std::borrow::Borrow;

use serde::{Deserialize, Serialize};

use super::{Listing, Outputs};
use crate::corpus::{Role, Split};
use crate::metrics::Confusion;

/// A column of the tables.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Devices {
    All,
    Source,
    /// All but the source, the new ones too.
    Target,
    New,
    One(usize),
}

impl Devices {
    pub fn include(self, device: usize, role: Role) -> bool {
        match self {
            Self::All => true,
            Self::Source => role == Role::Source,
            Self::Target => role != Role::Source,
            Self::New => role == Role::New,
            Self::One(one) => device == one,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scores {
    pub confusion: Confusion,
    pub lsd: Option<f64>,
    pub pairs: usize,
}

/// The clips of one split, counted by device, so that any column is a short sum.
#[derive(Debug)]
pub struct Tallies {
    classes: usize,
    devices: Vec<Tally>,
}

#[derive(Debug)]
struct Tally {
    role: Role,
    confusion: Confusion,
    distance: f64,
    pairs: usize,
}

impl<L: Borrow<Listing>> Outputs<L> {
    pub fn tallies(&self, split: Split) -> Tallies {
        let listing: &Listing = self.listing.borrow();
        let classes = listing.classes.len();
        let empty = |role| Tally { role, confusion: Confusion::new(classes), distance: 0.0, pairs: 0 };
        let mut devices: Vec<_> = listing.devices.iter().map(|device| empty(device.role)).collect();
        for (index, clip) in listing.clips.iter().enumerate().filter(|(_, clip)| clip.split == split) {
            let tally = &mut devices[clip.device];
            if let Some(label) = clip.label {
                tally.confusion.count(label, &self.probabilities[index * classes..][..classes]);
            }
            if !self.distances[index].is_nan() {
                tally.distance += f64::from(self.distances[index]);
                tally.pairs += 1;
            }
        }
        Tallies { classes, devices }
    }
}

impl Tallies {
    pub fn scores(&self, devices: Devices) -> Scores {
        let included = |&(device, tally): &(usize, &Tally)| devices.include(device, tally.role);
        let (mut confusion, mut distance, mut pairs) = (Confusion::new(self.classes), 0.0, 0);
        for (_, tally) in self.devices.iter().enumerate().filter(included) {
            confusion += &tally.confusion;
            distance += tally.distance;
            pairs += tally.pairs;
        }
        Scores { confusion, pairs, lsd: (pairs > 0).then(|| distance / pairs as f64) }
    }
}
