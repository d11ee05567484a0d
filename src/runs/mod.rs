//! The run folder, which is all that training and viewing share. `docs/runs.md` describes its files.

pub mod arrays;
mod attempt;
mod chosen_policy;
mod folder;
mod outputs;
mod records;
mod run;
mod scanner;
mod scores;
mod spec;
mod stage;
mod unreadable;
mod verified_corpora;

pub use attempt::{Attempt, Heartbeat, Progress};
pub use folder::{Folder, Scan};
pub use outputs::{Listing, Listings, Outputs, Scored};
pub use records::{Entry, Record, RecordReader, RecordWriter, Validation};
pub use run::{Run, Status};
pub use scanner::{Change, Scanner};
pub use scores::{Devices, Scores, Tallies};
pub use spec::{Job, Request, Spec};
pub use stage::Stage;
pub use unreadable::UnreadableRun;
pub use verified_corpora::CorpusIdentity;
