//! Opening and probing the back ends that this build has.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use burn::tensor::{Device, Tensor};

use super::failure::{self, Failure};
use super::{Compute, ops};

/// Readies this process for training, keeping compiled kernels in `cache`.
/// A CUDA process must have called [`super::cuda::activate_toolkit`].
pub fn open(compute: Compute, cache: &Path) -> Result<Device> {
    super::memory::keep_freed();
    ops::flush_denormals();
    // This fails only when an earlier call has set the pool up.
    let _ = rayon::ThreadPoolBuilder::new().start_handler(|_| ops::flush_denormals()).build_global();
    match compute {
        Compute::Cpu => Ok(Device::flex()),
        Compute::Cuda(_) | Compute::SharedCuda(_) => open_cuda(&cache.join("kernels").join(super::host())),
        Compute::Wgpu => wgpu(),
    }
}

/// Waits for `tensor`, and copies its values to the host.
pub fn read_values<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>> {
    let data = tensor.try_into_data();
    failure::ensure_no_panic()?;
    let data = data.map_err(Failure::from_report)?;
    Ok(data.into_vec().map_err(|error| Failure::from_report(format!("{error:?}")))?)
}

/// Waits for all work that is queued on `device`.
pub fn synchronize(device: &Device) -> Result<()> {
    let result = device.sync();
    failure::ensure_no_panic()?;
    Ok(result.map_err(Failure::from_report)?)
}

/// Runs a matrix multiplication and a kernel that has to be compiled on `device`, and checks the result.
pub fn probe_kernel(device: &Device) -> Result<()> {
    let input = Tensor::<2>::from_floats([[1.0], [2.0]], device);
    let weight = Tensor::from_floats([[1.0, 2.0, 3.0]], device);
    let bias = Tensor::from_floats([10.0, 20.0, 30.0], device);
    let actual = read_values(ops::linear(input, weight, bias))?;
    let expected = [11.0, 22.0, 33.0, 12.0, 24.0, 36.0];
    ensure!(actual == expected, "a test kernel returned {actual:?}, expected {expected:?}");
    Ok(())
}

#[cfg(feature = "cuda")]
use super::cuda::runtime::open_device as open_cuda;

#[cfg(not(feature = "cuda"))]
fn open_cuda(_kernel_cache: &Path) -> Result<Device> {
    super::cuda::ensure_built().map(|()| Device::flex())
}

pub fn probe_wgpu() -> Result<()> {
    wgpu().map(drop)
}

#[cfg(feature = "wgpu")]
fn wgpu() -> Result<Device> {
    use burn::backend::{Backend, Wgpu};
    use burn::tensor::DeviceKind;

    // `Device::enumerate` would count discrete GPUs alone.
    const ANY_ADAPTER: u16 = 4;
    if <Wgpu>::device_count(ANY_ADAPTER) == 0 {
        bail!("wgpu finds no adapter; install a Vulkan driver");
    }
    Ok(Device::wgpu(DeviceKind::default()))
}

#[cfg(not(feature = "wgpu"))]
fn wgpu() -> Result<Device> {
    bail!("this build has no wgpu; install sceneshift with --features wgpu")
}
