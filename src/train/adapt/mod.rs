//! The `adapt` stage: making any device's clips look like the source's, before a frozen classifier.
//!
//! A new method is one file here, and its lines in this one.

mod band_matching;
mod correction;
mod equaliser;
mod lesson;
mod method;
mod network;
mod settings;
mod spectrum_correction;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

pub use lesson::Adapt;
pub use method::{Lab, Method, Need};
pub use settings::{Batches, Settings};

use crate::models::adapt::{cyclegan, gan, generator};

/// The values of `adapt.model`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumIter)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Model {
    Generator,
    Gan,
    Cyclegan,
    Equaliser,
    BandMatching,
    SpectrumCorrection,
}

impl Model {
    pub(super) fn method(self) -> &'static dyn Method {
        match self {
            Self::Generator => &generator::OBJECTIVE,
            Self::Gan => &gan::OBJECTIVE,
            Self::Cyclegan => &cyclegan::OBJECTIVE,
            Self::Equaliser => &equaliser::OBJECTIVE,
            Self::BandMatching => &band_matching::CORRECTION,
            Self::SpectrumCorrection => &spectrum_correction::CORRECTION,
        }
    }
}
