//! EAT: a transformer over the patches of a spectrogram, with its pre-training objective and its classifier.
//!
//! Input is `[clips, frames, BANDS]`, already normalised, with a multiple of [`PATCH`] frames. Linear weights have
//! rank 2, kernels rank 4, and whatever takes no weight decay rank 1.

mod block;
mod decoder;
mod encoder;
mod grid;
mod layers;
mod masking;
mod pretrainer;
pub mod published;
mod tagger;
mod teacher;

pub use decoder::DecoderShape;
pub use encoder::{Encoder, Shape};
pub use grid::{BANDS, PATCH};
pub use masking::{Mask, Masking};
pub use pretrainer::{Objective, Pretrainer};
pub use tagger::Tagger;
