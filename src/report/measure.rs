//! What is scored, and on which devices.

use serde::{Deserialize, Serialize};

use crate::runs::{Devices, Listing};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Accuracy,
    Lsd,
}

impl Measure {
    /// For people; programs get two more.
    pub fn decimals(self) -> usize {
        if self == Self::Accuracy { 1 } else { 3 }
    }

    /// Higher is better.
    pub fn merit(self, value: f64) -> f64 {
        if self == Self::Accuracy { value } else { -value }
    }
}

/// A group of devices, or one. Unlike [`Devices`], it means the same in every corpus.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Column {
    All,
    Source,
    Target,
    New,
    #[strum(default)]
    Device(String),
}

impl Column {
    pub const GROUPS: [Self; 4] = [Self::All, Self::Source, Self::Target, Self::New];

    pub fn devices(&self, listing: &Listing) -> Option<Devices> {
        Some(match self {
            Self::All => Devices::All,
            Self::Source => Devices::Source,
            Self::Target => Devices::Target,
            Self::New => Devices::New,
            Self::Device(name) => {
                Devices::One(listing.devices.iter().position(|device| device.name.eq_ignore_ascii_case(name))?)
            }
        })
    }
}
