//! Compiling and launching a kernel before a run is queued for CUDA.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail};

use super::detach::program;
use super::placement::{Demand, Machine, Placement, Seat, place};
use crate::compute::cuda::Inventory;
use crate::compute::{Compute, nvidia};
use crate::files;

/// Runs `sceneshift probe` on the GPU that a run for `compute` would get now, unless a probe by this process has passed.
///
/// If every GPU is busy nothing is launched, because a CUDA context takes memory from the GPU's user.
pub fn probe_gpu(compute: Compute) -> Result<()> {
    static HAS_PASSED: AtomicBool = AtomicBool::new(false);
    if !compute.is_cuda() || HAS_PASSED.load(Ordering::Relaxed) {
        return Ok(());
    }
    let Placement::Start(Seat { compute, gpu: Some(uuid), .. }) = place_command(compute)? else { return Ok(()) };
    let mut command = files::make_program_command(&program()?);
    command.arg("probe").env("CUDA_VISIBLE_DEVICES", uuid).stdin(Stdio::null());
    let output = command.output().context("cannot start the GPU probe")?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let message = stderr.lines().rev().find_map(|line| line.strip_prefix("error: "));
        let status = format!("its process ended with {}", output.status);
        bail!("cannot use {compute}: a test kernel failed: {}", message.unwrap_or(&status));
    }
    HAS_PASSED.store(true, Ordering::Relaxed);
    Ok(())
}

/// Where a command that needs a CUDA GPU to itself could start now, within this process's `CUDA_VISIBLE_DEVICES`.
pub fn place_command(compute: Compute) -> Result<Placement> {
    let visible = nvidia::visible_devices();
    let gpus = Inventory::load()?.list_gpus(visible.as_deref())?;
    let demand = Demand { compute, visible: visible.as_deref(), small: false };
    Ok(place(&[demand], &[], Machine { cores: 1, gpus: &gpus, most_gpus: None }).remove(0))
}
