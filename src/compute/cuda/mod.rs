//! Finding a CUDA toolkit that suits this host's driver and GPUs, and making a process use it.

mod activation;
mod inventory;
mod nvrtc;
#[cfg(feature = "cuda")]
pub(super) mod runtime;
mod search;
mod toolkit;

pub use activation::{activate_toolkit, get_active_toolkit};
pub use inventory::Inventory;
pub use toolkit::Toolkit;

/// Fails unless this build has CUDA support.
pub fn ensure_built() -> anyhow::Result<()> {
    anyhow::ensure!(cfg!(feature = "cuda"), "this build has no CUDA; install sceneshift with --features cuda");
    Ok(())
}
