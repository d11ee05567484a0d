//! One training loop, and folders with the stages that it teaches.

mod adapt;
mod augment;
mod batch;
pub mod bench;
mod checkpoint;
mod data;
mod eat;
mod effects;
mod exam;
mod feed;
mod footprint;
mod inputs;
mod job;
mod journal;
mod learner;
mod lesson;
mod monitor;
mod optimizer;
mod parity;
pub mod pipeline;
mod process;
mod resnet;
mod settings;
mod stages;
mod trainer;

pub use adapt::{Batches, Model, Need};
pub use eat::Scale;
pub use eat::finetune::Start;
pub use footprint::{Footprint, estimate_host_memory, suggest_memory_keys};
pub use inputs::{Checked, Inputs};
pub use job::Site;
pub use parity::{InferenceCheck, check_every_model};
pub use pipeline::Adapter;
pub use process::attempt;
pub use settings::Settings;
