//! What a pseudo-label threshold would accept, and what it really did.

mod chain;
mod plots;
mod preview;
mod tables;

pub use chain::Chain;
pub use preview::{Calibration, Figures, Preview, Retrained, STARVED, Share};
pub use tables::{Inquiry, thresholds};
