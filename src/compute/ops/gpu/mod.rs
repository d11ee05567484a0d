//! The operations on a GPU, as CubeCL kernels around the runtime's matrix product. They return `None` for tensors that
//! live elsewhere.
//!
//! The host spends longer on a launch than the GPU does on most kernels, so each operation takes as few as it can.
//! Sums are cut by shape alone, and use no atomics, so that they repeat.

mod adam;
mod attention;
mod buffer;
mod channels;
mod conv;
#[cfg(feature = "cuda")]
pub mod cublas;
mod elementwise;
mod layer_norm;
mod linear;
mod matrices;
mod norm;
mod pick;
mod pool;
mod rows;
mod sheet;
mod slide;
mod squares;
mod tree;
#[cfg(feature = "wgpu")]
mod wgpu;

use std::marker::PhantomData;

use burn::backend::BackendTypes;
use burn_cubecl::{CubeRuntime, tensor::CubeTensor};

use super::tape::Taped;
use buffer::Buffer;
use matrices::Matrices;

/// The operations, on the runtime `R`.
pub struct On<R>(PhantomData<R>);

pub trait Gpu: CubeRuntime {
    type Backend: Taped + BackendTypes<FloatTensorPrimitive = CubeTensor<Self>>;

    /// See [`Matrices::times`], which checks that the factors agree.
    fn multiply(left: &Matrices<Self>, right: &Matrices<Self>) -> Buffer<Self>;
}
