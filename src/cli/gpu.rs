//! A GPU for a command that computes in its own process.

use std::process;

use anyhow::{Result, anyhow, bail};

use crate::compute::failure::{self, Cause, Failure};
use crate::compute::{self, Compute, cuda, nvidia};
use crate::files;
use crate::worker::{self, Placement, Seat};

/// For work whose batch size no key changes.
pub const FIXED_MEMORY_ADVICE: &str = "use a GPU with more free memory, or pass --compute cpu";

/// Chooses the compute. For CUDA it restarts the program, which must see one available GPU alone from its start.
pub fn acquire_compute(requested: Option<Compute>) -> Result<Compute> {
    if cuda::get_active_toolkit().is_some() {
        // The GPU was chosen before the restart, and is the only visible one.
        let visible = nvidia::visible_devices();
        let gpus = nvidia::Driver::load()?.list_gpus(visible.as_deref())?;
        return Ok(Compute::Cuda(nvidia::allowed(&gpus, visible.as_deref(), None).first().map(|gpu| gpu.number)));
    }
    let compute = Compute::choose(requested)?;
    if !compute.is_cuda() {
        return Ok(compute);
    }
    match worker::place_command(compute)? {
        Placement::Start(Seat { compute, gpu, .. }) => cuda::activate_toolkit(gpu.as_deref()).map(|()| compute),
        Placement::Wait(reason) => bail!("this needs {reason}; try later, or pass --compute cuda:shared or cpu"),
        Placement::Impossible(reason) => bail!("cannot use {compute}: {reason}"),
    }
}

/// Runs `work`, and turns a panic or a back end's error into a short message. The library's own text goes to a log in
/// the user's cache directory. `memory_advice` follows the message when the GPU runs out of memory.
pub fn report_failures<T>(memory_advice: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    failure::catch_panics(work).map_err(|error| {
        let Some(Failure { cause, report }) = error.downcast_ref() else { return error };
        let advice = if *cause == Cause::OutOfMemory { format!("; {memory_advice}") } else { String::new() };
        let log = files::get_user_cache_directory().and_then(|cache| {
            let path = cache.join(format!("logs/{}-{}.log", jiff::Timestamp::now().as_second(), process::id()));
            files::replace(&path, |file| writeln!(file, "{report}")).map(|()| path)
        });
        match log {
            Ok(path) => anyhow!("{error:#}{advice}; see {}", path.display()),
            Err(log_error) => anyhow!("{error:#}{advice}; its log is lost: {log_error:#}"),
        }
    })
}

/// The hidden `probe` command: compiles and launches a kernel on the first visible GPU.
pub fn probe_visible_gpu() -> Result<()> {
    cuda::activate_toolkit(nvidia::visible_devices().as_deref())?;
    let kernel_cache = tempfile::tempdir()?;
    report_failures(FIXED_MEMORY_ADVICE, || {
        compute::probe_kernel(&compute::open(Compute::Cuda(None), kernel_cache.path())?)
    })
}
