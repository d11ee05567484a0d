//! Tensor operations on feature maps laid out as `[batch, frames, bands, channels]`, and on tokens, whose channels
//! also come last.
//!
//! Each is a plain burn expression, which any back end can run, and faster forms in `cpu` and `gpu` that are tested
//! against it.

/// The faster form of an operation for the back end that its tensors live on, if there is one.
macro_rules! fused {
    ($operation:ident $arguments:tt) => {
        $crate::compute::ops::cpu::$operation $arguments.or_else(|| on_gpu!($operation $arguments))
    };
}

/// The same, where only GPUs have one.
macro_rules! on_gpu {
    ($operation:ident $arguments:tt) => {{
        let result = None;
        #[cfg(feature = "cuda")]
        let result = result.or_else(|| $crate::compute::ops::gpu::On::<cubecl::cuda::CudaRuntime>::$operation $arguments);
        #[cfg(feature = "wgpu")]
        let result = result.or_else(|| $crate::compute::ops::gpu::On::<cubecl::wgpu::WgpuRuntime>::$operation $arguments);
        result
    }};
}

mod attention;
mod bias;
mod channels;
#[cfg(test)]
mod compare;
mod conv;
mod cpu;
mod denormals;
mod elementwise;
mod gelu;
#[cfg(feature = "gpu")]
mod gpu;
mod layer_norm;
mod linear;
mod norm;
mod pick;
mod pool;
mod precision;
mod rows;
mod tape;
mod window;

pub use attention::attention;
pub use bias::bias_leaky_relu;
pub use channels::{filter_frames, scale_and_shift};
pub use conv::{conv, conv_transposed};
pub use denormals::flush_denormals;
pub use elementwise::{Adam, add, affine, constant, scale, squared_error, sum_of_squares, tanh, towards};
pub use gelu::gelu;
#[cfg(feature = "cuda")]
pub(super) use gpu::cublas;
pub use layer_norm::layer_norm;
pub use linear::{linear, matmul_transposed};
pub use norm::{Norm, Statistics};
pub use pick::pick_rows;
pub use pool::pool_and_widen;
pub use precision::{Precision, with_full_precision};
pub use window::{Padding, Window};

/// Held by every test that calls `backward`: concurrent calls in one process lose gradients.
#[cfg(test)]
pub(crate) fn backward_lock() -> std::sync::MutexGuard<'static, ()> {
    static LOCK: std::sync::Mutex<()> = std::sync::Mutex::new(());
    LOCK.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
