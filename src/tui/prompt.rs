//! Questions on the last line: a filter, a file to save, a format to copy.

use std::path::Path;

use clap::ValueEnum;
use crossterm::event::{Event, KeyCode, KeyEvent};
use itertools::{Itertools, chain};
use strum::VariantArray;
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use super::command::{Command, Content};
use super::state::{Effect, Notice, State};
use crate::report::figure::Medium;
use crate::report::{Audience, Format};

pub enum Prompt {
    Filter(Input),
    /// With the endings that the view can be saved under.
    Export(Input, Vec<String>),
    Copy,
}

const NOTHING: &str = "There is nothing here to take away yet.";

impl Prompt {
    pub fn export(state: &mut State) {
        let view = state.view();
        let has_tables = !(view.tables)(state, Audience::People).is_empty();
        let figures = Medium::VARIANTS.iter().map(Medium::to_string).filter(|_| (view.figure)(state).is_some());
        let tables = Format::value_variants().iter().map(|format| format.extension().into()).filter(|_| has_tables);
        let endings = chain!(figures, tables).sorted_by_key(|ending| ending == Format::Text.extension()).collect_vec();
        match endings.first() {
            Some(ending) => {
                state.prompt =
                    Some(Self::Export(format!("exports/{}.{ending}", view.name.to_lowercase()).into(), endings));
            }
            None => state.notice = Some(Notice::Failure(NOTHING.into())),
        }
    }

    /// What is asked, what has been typed, and what else can be pressed.
    pub fn parts(&self) -> (&'static str, Option<&Input>, String) {
        match self {
            Self::Filter(input) => ("Filter:", Some(input), "enter keep  esc clear".into()),
            Self::Export(input, endings) => ("Save as:", Some(input), format!("tab {}", endings.join(" "))),
            Self::Copy => ("Copy as:", None, "c csv  j json  l latex  m markdown  t text  esc cancel".into()),
        }
    }

    pub fn press(mut self, state: &mut State, key: KeyEvent) {
        match (&mut self, key.code) {
            (Self::Filter(_), KeyCode::Esc) => return state.place.filter.clear(),
            (Self::Filter(_), KeyCode::Enter) | (_, KeyCode::Esc) => return,
            (Self::Filter(_), KeyCode::Up) => state.move_experiment(-1),
            (Self::Filter(_), KeyCode::Down) => state.move_experiment(1),
            (Self::Filter(input), _) => {
                input.handle_event(&Event::Key(key));
                state.place.filter = input.value().into();
            }
            (Self::Export(input, endings), KeyCode::Tab) => {
                let next = endings.iter().position(|it| *it == ending(input)).map_or(0, |at| (at + 1) % endings.len());
                *input = Path::new(input.value()).with_extension(&endings[next]).to_string_lossy().as_ref().into();
            }
            (Self::Export(input, endings), KeyCode::Enter) => match content(state, &ending(input)) {
                Some(content) => return state.order(Some(Command::Export(input.value().trim().into(), content))),
                None => state.notice = Some(Notice::Failure(format!("The name must end in .{}", endings.join(", .")))),
            },
            (Self::Export(input, _), _) => drop(input.handle_event(&Event::Key(key))),
            (Self::Copy, code) => {
                let is_meant = |format: &&Format| code.as_char() == format!("{format:?}").to_lowercase().chars().next();
                if let Some(&format) = Format::value_variants().iter().find(is_meant) {
                    return copy(state, format);
                }
            }
        }
        state.prompt = Some(self);
    }
}

fn ending(input: &Input) -> String {
    Path::new(input.value().trim()).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn content(state: &State, ending: &str) -> Option<Content> {
    match Format::value_variants().iter().find(|format| format.extension() == ending) {
        Some(&format) => text(state, format).map(Content::Text),
        None => Some(Content::Figure((state.view().figure)(state)?, ending.parse().ok()?)),
    }
}

fn text(state: &State, format: Format) -> Option<String> {
    let tables = (state.view().tables)(state, format.audience());
    (!tables.is_empty()).then(|| format.render_all(&tables))
}

fn copy(state: &mut State, format: Format) {
    state.effect = text(state, format).map(Effect::Copy);
    let sent = "Sent to the terminal's clipboard. Inside tmux that needs: set -g set-clipboard on";
    state.notice =
        Some(if state.effect.is_some() { Notice::News(sent.into()) } else { Notice::Failure(NOTHING.into()) });
}
