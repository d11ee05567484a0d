//! Faults that take long to cause, or need more than a compiler. `.ci/slow` runs these.
#![allow(clippy::unwrap_used)]

mod clocks;
#[path = "../common/mod.rs"]
mod common;
mod disks;
mod hosts;
mod kills;
mod latex;
mod python;
mod slurm;
mod ssh;
mod users;
