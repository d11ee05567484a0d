//! What keys do. The help and the footer are written from this, and from each view's own bindings.

use crossterm::event::KeyCode;
use itertools::Itertools;

use super::command::Command;
use super::prompt::Prompt;
use super::state::{Effect, State};
use super::views::{HELP, VIEWS};

pub struct Binding {
    /// Names, apart by spaces. Several come in pairs: backward, then forward.
    pub keys: &'static str,
    /// For the footer.
    pub hint: &'static str,
    pub help: &'static str,
    /// Gets -1 for backward and 1 for forward.
    pub act: fn(&mut State, isize),
}

pub const fn bind(keys: &'static str, hint: &'static str, help: &'static str, act: fn(&mut State, isize)) -> Binding {
    Binding { keys, hint, help, act }
}

impl Binding {
    pub fn direction(&self, key: &str) -> Option<isize> {
        self.keys.split(' ').position(|name| name == key).map(|at| if at % 2 == 0 { -1 } else { 1 })
    }

    /// As in `↑/↓`.
    pub fn label(&self) -> String {
        self.keys.split(' ').take(2).join("/")
    }
}

pub const UP_DOWN: &str = "↑ ↓ k j";
pub const LEFT_RIGHT: &str = "← → h l";
pub const PAGES: &str = "pgup pgdn";
/// How far a page key goes.
pub const PAGE: isize = 10;

pub const ASK_FOR_HELP: Binding = bind("?", "help", "this help", |state, _| state.toggle_page(&HELP));
pub const QUIT: Binding = bind("q", "quit", "quit, as does ctrl-c; runs go on", |state, _| state.quit());
pub const BACK: Binding =
    bind("esc", "back", "go back; in Runs, drop the picked run, then the filter", |state, _| state.back());

/// Where a view has not bound the key. A digit goes straight to a view.
pub const EVERYWHERE: &[Binding] = &[
    bind("shift-tab tab", "", "previous or next view; a digit goes straight to one", |state, by| {
        state.show((state.place.view + VIEWS.len()).wrapping_add_signed(by) % VIEWS.len());
    }),
    FILTER,
    bind("u", "", "unmark all", |state, _| state.place.marks.clear()),
    bind("t", "", "next theme", |state, _| state.switch_theme()),
    ASK_FOR_HELP,
    BACK,
    QUIT,
];

pub const FILTER: Binding =
    bind("/", "filter", "show only the experiments and variants with these words", |state, _| {
        state.prompt = Some(Prompt::Filter(state.place.filter.as_str().into()));
    });
pub const EXPERIMENT: Binding = bind(UP_DOWN, "experiment", "previous or next experiment", State::move_experiment);
pub const RUN: Binding = bind(LEFT_RIGHT, "run", "pick one of its runs", State::move_job);
pub const MARK: Binding =
    bind("space", "mark", "mark the experiment, or the picked run, to overlay and compare", |state, _| {
        state.toggle_mark();
    });
pub const STOP: Binding = bind("s", "stop", "stop the experiment, or the run picked in it", |state, _| {
    state.order(state.target().map(Command::Stop));
});
pub const RESUME: Binding = bind("r", "resume", "resume the experiment, or the run picked in it", |state, _| {
    state.order(state.target().map(Command::Resume));
});
pub const EDIT: Binding = bind("e", "edit", "edit the experiment in $VISUAL or $EDITOR", |state, _| {
    state.effect = state.experiment().and_then(|listed| listed.path.clone()).map(Effect::Edit);
});
pub const SPLIT: Binding = bind("v", "split", "switch between test and validation", |state, _| state.switch_split());
pub const EXPORT: Binding =
    bind("x", "export", "save what shows, as a table or a figure", |state, _| Prompt::export(state));
pub const COPY: Binding =
    bind("c", "copy", "copy the table to the clipboard", |state, _| state.prompt = Some(Prompt::Copy));

pub fn name(key: KeyCode) -> String {
    match key {
        KeyCode::Up => "↑".into(),
        KeyCode::Down => "↓".into(),
        KeyCode::Left => "←".into(),
        KeyCode::Right => "→".into(),
        KeyCode::PageUp => "pgup".into(),
        KeyCode::PageDown => "pgdn".into(),
        KeyCode::BackTab => "shift-tab".into(),
        KeyCode::Enter => "enter".into(),
        KeyCode::Char(character) if character != ' ' => character.into(),
        other => other.to_string().to_lowercase(),
    }
}
