//! Starting CubeCL's CUDA runtime in a process that sees one GPU.

use std::path::Path;

use anyhow::Result;
use burn::tensor::{Device, Tensor};
use cubecl::Runtime;
use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig, cache::CacheConfig, streaming::StreamPolicy};
use cubecl::cuda::{CudaDevice, CudaRuntime};

use crate::compute::{Version, ops, read_values};

/// Opens the GPU, and keeps compiled kernels below `kernel_cache`.
pub fn open_device(kernel_cache: &Path) -> Result<Device> {
    let mut config = CubeClRuntimeConfig::default();
    // cuBLAS works on one stream, and a run has nothing for a second to do.
    config.streaming.policy = StreamPolicy::Single;
    config.compilation.cache = true;
    // CubeCL's cache key lacks the compiler's version, and a driver rejects the PTX of a newer compiler.
    config.environment.path = CacheConfig::Directory(kernel_cache.join(format!("nvrtc-{}", get_nvrtc_version()?)));
    CubeClRuntimeConfig::set(config);
    let device = Device::cuda(0);
    // Show up in nvidia-smi now: features may take minutes, in which someone else would find the GPU free.
    read_values(Tensor::<1>::from_floats([0.0], &device))?;
    ops::cublas::connect()?;
    Ok(device)
}

/// The size in bytes of the largest tensor that the open GPU can hold: a quarter of its memory.
pub fn get_max_allocation_size() -> u64 {
    CudaRuntime::client(&CudaDevice::default()).properties().memory.max_page_size
}

/// The version of the NVRTC that this process has loaded.
fn get_nvrtc_version() -> Result<Version> {
    let mut version = Version::new(0, 0);
    // SAFETY: both pointers refer to live integers, which the call only writes.
    unsafe { cudarc::nvrtc::sys::nvrtcVersion(&raw mut version.major, &raw mut version.minor) }.result()?;
    Ok(version)
}
