//! Asking for runs, and what starts them: a detached process on each host, or Slurm.

mod detach;
mod dispatch;
mod inquest;
mod lock;
mod orders;
mod placement;
mod probe;
mod queue;
mod room;
mod serve;
pub mod slurm;

pub use detach::start;
pub use dispatch::Wish;
pub use orders::{Launch, Launched, Resumed, hurry, launch, removable, remove, resume, select, stop};
pub use placement::{Placement, Seat};
pub use probe::place_command;
pub use queue::Queue;
pub use serve::serve;
