//! A run applied to clips, as plain arrays.

mod ear;
mod predict;

pub use ear::{Ear, Version};
pub use predict::{Prediction, Trained};
