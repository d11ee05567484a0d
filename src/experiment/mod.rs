//! From a workspace's TOML files to a checked plan of runs.

mod configuration;
mod draft;
mod effects;
mod fault;
mod file;
mod import;
mod layers;
mod naming;
mod plan;
mod point;
pub mod shipped;
mod slurm;
mod sources;
mod syntax;
mod workspace;

pub use configuration::{Configuration, Index};
pub use draft::{Forecast, Need};
pub use fault::Fault;
pub use file::{Entry, Experiment, Slot, shipped_settings};
pub use import::{ImportRequest, Imported};
pub use layers::Override;
pub use plan::{Planned, list_corpus_warnings, plan};
pub use point::{Flat, Point, flatten, spell};
pub use slurm::Slurm;
pub use sources::Sources;
pub use workspace::Workspace;
