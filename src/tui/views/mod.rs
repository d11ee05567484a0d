//! The views. A new one is a file here and an entry in [`VIEWS`].

pub mod compare;
pub mod confusion;
pub mod curves;
mod help;
pub mod launch;
mod log;
mod runs;
pub mod spectra;
mod thresholds;

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::Rect;

pub use help::HELP;
pub use spectra::probe;

use super::keys::Binding;
use super::state::State;
use crate::report::figure::Figure;
use crate::report::{Audience, Table};

/// A tab, or a page that opens over one.
pub struct View {
    pub name: &'static str,
    /// The footer shows as many as fit.
    pub keys: &'static [Binding],
    pub draw: fn(&State, &mut Frame, Rect),
    /// What can be taken away.
    pub tables: fn(&State, Audience) -> Vec<Table>,
    pub figure: fn(&State) -> Option<Figure>,
    /// Takes every key but its own, in a view that is typed in.
    pub write: Option<fn(&mut State, KeyEvent)>,
}

impl View {
    const fn new(name: &'static str, keys: &'static [Binding], draw: fn(&State, &mut Frame, Rect)) -> Self {
        Self { name, keys, draw, tables: |_, _| Vec::new(), figure: |_| None, write: None }
    }
}

pub static VIEWS: [&View; 7] =
    [&runs::VIEW, &curves::VIEW, &confusion::VIEW, &compare::VIEW, &thresholds::VIEW, &spectra::VIEW, &log::VIEW];
pub const HOME: usize = 0;
pub const CURVES: usize = 1;
const SPECTRA: usize = 5;

fn no_results(state: &State) -> &'static str {
    match state.results.iter().any(|row| row.seeds() > 0) {
        true => "No finished run is among those that show. Press u to unmark all, or / to change the filter.",
        false => "No run has finished yet. Press 1, choose an experiment and press enter.",
    }
}
