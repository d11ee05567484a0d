//! Where tensors live, and the operations that each back end runs its own way.

mod backend;
mod choice;
pub mod cuda;
pub mod failure;
pub mod memory;
pub mod nvidia;
pub mod ops;
mod threads;
mod version;

pub use backend::{open, probe_kernel, read_values, synchronize};
pub use choice::Compute;
pub use version::Version;

/// This machine's name, which tells apart the hosts that share a workspace.
pub fn host() -> String {
    gethostname::gethostname().to_string_lossy().into()
}
