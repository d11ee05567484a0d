//! Tables and figures from runs, for the screen and for files alike.

pub mod album;
mod clips;
mod confusion;
pub mod curves;
pub mod figure;
mod format;
mod latex;
mod measure;
mod note;
mod outdated;
mod published;
mod results;
mod rows;
#[cfg(test)]
pub mod sample;
mod scorecard;
mod scores;
mod selection;
mod settings;
pub mod spectra;
mod sweep;
mod table;
#[cfg(test)]
mod tests;
mod thresholds;
mod unreadable;
mod versus;

pub use clips::Case;
pub use confusion::{Matrix, Reference, confusion};
pub use format::Format;
pub use measure::{Column, Measure};
pub use note::Note;
pub use outdated::{InputChecker, InputContext, InputStatuses, Outdated, Unverified};
pub use results::{Results, find_experiment, is_final_stage};
pub use rows::Row;
pub use scorecard::Scorecard;
pub use scores::{Columns, Question, Sort};
pub use selection::Selection;
pub use settings::settings;
pub use sweep::Sweep;
pub use table::{Audience, Cell, Table};
pub use thresholds::{Calibration, Chain, Figures, Inquiry, Preview, Retrained, STARVED, Share, thresholds};
pub use unreadable::describe_unreadable_runs;
