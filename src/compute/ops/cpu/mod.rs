//! The operations on the CPU, each with its own backward pass. They return `None` for tensors that live elsewhere.
//!
//! Sums are cut by shape alone, and their parts add in order, so no result depends on the thread count.

mod array;
mod attention;
mod bias;
mod channels;
mod conv;
mod elementwise;
mod gelu;
mod layer_norm;
mod linear;
mod matrix;
mod norm;
mod pick;
mod pool;
mod product;
mod reduce;
mod regions;
mod sums;
mod tasks;
mod vector;
mod winograd;

pub use attention::attention;
pub use bias::bias_leaky_relu;
pub use channels::{filter_frames, scale_and_shift};
pub use conv::{conv, conv_transposed};
pub use elementwise::{adam, add, affine, scale, squared_error, tanh};
pub use gelu::gelu;
pub use layer_norm::layer_norm;
pub use linear::linear;
pub use norm::normalise;
pub use pick::pick_rows;
pub use pool::pool_and_widen;
use sums::{add_scaled, sum_rows};
use tasks::{in_parts, spread};
