//! Networks and losses.
//!
//! Spectrograms are `[batch, frames, bands]`; inside a network, channels come last. Weights are drawn from the
//! caller's random generator, and convolution kernels are the only parameters of rank 4.

pub mod adapt;
mod batch_norm;
mod classifier;
mod discriminator;
pub mod eat;
mod generator;
mod layers;
mod linear;
pub mod loss;
pub mod state;

pub use batch_norm::Mode;
pub use classifier::{Classifier, ClassifierShape};
pub use discriminator::Discriminator;
pub use generator::{Generator, GeneratorShape, Output};
pub use layers::noise;
pub use linear::Linear;
pub use state::trainable;
