//! The figures that judge a model, on plain arrays.

mod calibration;
mod confidences;
mod confusion;
mod difference;
mod guesswork;
mod lsd;
mod pool;
mod pseudo_label;
mod spread;

pub use calibration::Reliability;
pub use confusion::{ClassCoverage, Confusion};
pub use difference::{Cluster, Difference};
pub use guesswork::{Guesswork, Opinion};
pub use lsd::{LSD_DEFINITION, lsd};
pub use pool::{Basis, Part, Tally, Turnover};
pub use pseudo_label::{Policy, Rule, most_probable};
pub use spread::Spread;
