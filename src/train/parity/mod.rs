//! Comparing what a GPU computes with what the CPU computes. `docs/compute.md` gives the method and the measurements
//! behind the tolerances.

mod difference;
mod inference;
mod models;
mod step;

pub use difference::Parity;
pub use inference::InferenceCheck;
pub use models::check_every_model;
pub use step::check_step;
