//! Runs in the forms that Python's tools read.

mod tensorboard;
mod weights;

pub use tensorboard::write_events;
pub use weights::write_weights;
