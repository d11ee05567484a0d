//! All that is on the screen, and how keys and updates change it.

use std::cell::Cell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::ptr;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use itertools::{Itertools, chain};

use super::command::Command;
use super::data::Listed;
use super::keys::{self, EVERYWHERE};
use super::overlay::Overlay;
use super::place::Place;
use super::prober::Sighting;
use super::prompt::Prompt;
use super::theme::{Theme, Themes};
use super::views::{self, HOME, VIEWS, View, compare, confusion, launch};
use super::watch::Wants;
use crate::compute::nvidia::Gpu;
use crate::experiment::Forecast;
use crate::report::curves::History;
use crate::report::{Chain, Row};
use crate::runs::{Status, UnreadableRun};

/// News from another thread.
pub enum Update {
    Themes(Themes),
    Experiments {
        experiments: Vec<Listed>,
        problems: Vec<UnreadableRun>,
    },
    Results(Vec<Row>),
    Chains(Vec<Chain>),
    /// More of a run's records.
    Records(String, History),
    /// A run whose records are no longer wanted, or start again.
    Forget(String),
    Log(String, String),
    Gpus(Vec<Gpu>),
    Forecast(Result<Forecast, String>),
    Sighting(Sighting),
    /// An experiment that has just been made.
    Select(String),
    Notice(Notice),
    /// A command has ended.
    Done(Notice),
}

/// What a key needs done outside the state.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Command(Command),
    Edit(PathBuf),
    Copy(String),
}

/// Shown above the footer until the next key.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    News(String),
    Failure(String),
}

impl From<anyhow::Error> for Notice {
    fn from(error: anyhow::Error) -> Self {
        Self::Failure(format!("{error:#}"))
    }
}

/// An offset whose limit only drawing knows.
#[derive(Default)]
pub struct Scroll(Cell<usize>);

impl Scroll {
    pub fn shift(&self, by: isize) {
        self.0.update(|offset| offset.saturating_add_signed(by));
    }

    /// Before any limit.
    pub fn asked(&self) -> usize {
        self.0.get()
    }

    pub fn at_most(&self, limit: usize) -> usize {
        self.0.update(|offset| offset.min(limit));
        self.0.get()
    }
}

#[derive(Default)]
pub struct State {
    pub workspace: String,
    pub theme: Theme,
    pub place: Place,
    /// Opened over the view, the last on top.
    pub pages: Vec<&'static View>,
    pub prompt: Option<Prompt>,
    pub notice: Option<Notice>,
    /// The present view's.
    pub rows: Scroll,
    pub columns: Scroll,
    pub form: launch::Form,
    pub effect: Option<Effect>,

    pub experiments: Vec<Listed>,
    /// Run folders that cannot be opened.
    pub problems: Vec<UnreadableRun>,
    pub gpus: Vec<Gpu>,
    pub results: Vec<Row>,
    pub chains: Vec<Chain>,
    /// By id.
    pub histories: HashMap<String, History>,
    /// A run's id, and its log.
    pub log: (String, String),
    pub sighting: Option<Sighting>,
    pub overlay: Overlay,
    pub comparison: compare::Memo,
    pub clips: confusion::Memo,

    pending_commands: usize,
    quit_requests: usize,
}

impl State {
    pub fn new(workspace: String, mut theme: Theme, mut place: Place) -> Self {
        place.theme.take_if(|(over, _)| *over != theme.name);
        theme.name = place.theme.clone().map_or(theme.name, |(_, chosen)| chosen);
        Self { workspace, theme, place, ..Self::default() }
    }

    pub fn update(&mut self, update: Update) {
        match update {
            Update::Themes(themes) => {
                let name = &self.theme.name;
                let missing = (!themes.palettes.contains_key(name)).then(|| format!("there is no theme {name:?}"));
                if let Some(problem) = themes.problems.first().cloned().or(missing) {
                    self.notice = Some(Notice::Failure(problem));
                }
                self.theme.all = themes;
            }
            Update::Experiments { experiments, problems } => {
                if problems != self.problems {
                    self.comparison = compare::Memo::default();
                }
                self.experiments = experiments;
                self.problems = problems;
                if self.place.selected.is_empty() {
                    let running = self.experiments.iter().find(|listed| listed.has(Status::Running));
                    self.place.selected = running.or(self.experiment()).map(|it| it.name.clone()).unwrap_or_default();
                }
                Overlay::refresh(self);
            }
            Update::Results(rows) => (self.results, (self.comparison, self.clips)) = (rows, Default::default()),
            Update::Chains(chains) => self.chains = chains,
            Update::Records(run, more) => self.histories.entry(run).or_default().append(more),
            Update::Forget(run) => drop(self.histories.remove(&run)),
            Update::Log(run, text) => self.log = (run, text),
            Update::Gpus(gpus) => self.gpus = gpus,
            Update::Forecast(forecast) => self.form.learn(forecast),
            Update::Sighting(sighting) => self.sighting = Some(sighting),
            Update::Select(experiment) => {
                self.place.filter.clear();
                self.select(experiment);
            }
            Update::Notice(notice) => self.notice = Some(notice),
            Update::Done(notice) => {
                self.pending_commands = self.pending_commands.saturating_sub(1);
                // Nobody should leave believing that a launch which failed is training.
                if matches!(notice, Notice::Failure(_)) {
                    self.quit_requests = 0;
                }
                self.notice = Some(notice);
            }
        }
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Effect> {
        let (name, asked_to_quit) = (keys::name(key.code), self.quit_requests);
        let bound = chain!(self.view().keys, EVERYWHERE).find_map(|it| Some((it.act, it.direction(&name)?)));
        let is_plain = !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT);
        self.notice = None;
        if (key.code, key.modifiers) == (KeyCode::Char('c'), KeyModifiers::CONTROL) {
            self.quit();
        } else if let Some(prompt) = self.prompt.take() {
            prompt.press(self, key);
        } else if let Some(write) =
            self.view().write.filter(|_| self.view().keys.iter().all(|it| it.direction(&name).is_none()))
        {
            write(self, key);
        } else if let Some((act, by)) = bound.filter(|_| is_plain) {
            act(self, by);
        } else if let Some(number) = name.parse().ok().filter(|number| is_plain && (1..=VIEWS.len()).contains(number)) {
            self.show(number - 1);
        }
        if self.quit_requests == asked_to_quit {
            self.quit_requests = 0;
        }
        Overlay::refresh(self);
        self.effect.take()
    }

    /// What the thread that reads the workspace should read besides.
    pub fn wants(&self) -> Wants {
        let showing = self.run().map(|run| &run.id);
        let overlaid = self.overlay.runs().filter(|_| self.place.view == views::CURVES);
        Wants {
            runs: chain!(showing, overlaid).unique().cloned().collect(),
            log: showing.cloned(),
            draft: launch::draft(self),
        }
    }

    pub fn view(&self) -> &'static View {
        self.pages.last().copied().unwrap_or(VIEWS[self.place.view])
    }

    pub fn show(&mut self, view: usize) {
        (self.place.view, self.pages) = (view, Vec::new());
        self.rewind();
    }

    /// Opens `page`, or closes it if it is on top.
    pub fn toggle_page(&mut self, page: &'static View) {
        if self.pages.pop_if(|top| ptr::eq(*top, page)).is_none() {
            self.pages.push(page);
        }
        self.rewind();
    }

    pub fn back(&mut self) {
        if self.pages.pop().is_some() {
            self.rewind();
        } else if self.place.view != HOME {
            self.show(HOME);
        } else if self.place.picked.take().is_none() {
            self.place.filter.clear();
        }
    }

    pub fn rewind(&mut self) {
        (self.rows, self.columns) = Default::default();
    }

    pub fn order(&mut self, command: Option<Command>) {
        self.pending_commands += usize::from(command.is_some());
        self.effect = command.map(Effect::Command);
    }

    pub fn switch_theme(&mut self) {
        let usual = self.place.theme.take().map_or(self.theme.name.clone(), |(usual, _)| usual);
        self.theme.switch();
        self.place.theme = Some((usual, self.theme.name.clone()));
        self.notice = Some(Notice::News(format!("theme: {}", self.theme.name)));
    }

    pub fn quit(&mut self) {
        self.quit_requests += 1;
    }

    /// Quitting waits for commands to end, unless it is asked for twice.
    pub fn has_quit(&self) -> bool {
        self.quit_requests > self.pending_commands.min(1)
    }

    pub fn is_waiting_to_quit(&self) -> bool {
        self.quit_requests > 0 && !self.has_quit()
    }
}
