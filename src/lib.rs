//! A terminal workbench for acoustic scene classification across recording devices.
//!
//! `docs/architecture.md` draws the layers; each module uses only those below it.

pub mod audio;
pub mod cli;
pub mod compute;
pub mod corpus;
pub mod experiment;
pub mod export;
pub mod features;
pub mod files;
pub mod infer;
pub mod metrics;
pub mod models;
pub mod report;
pub mod runs;
pub mod text;
pub mod train;
pub mod tui;
pub mod worker;
