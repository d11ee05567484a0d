//! The workbench. Keys and news from the files change one `State`, and the views draw it without any I/O.

mod ascii;
mod command;
mod data;
mod follower;
mod gauges;
mod keys;
mod memo;
mod overlay;
mod place;
mod prober;
mod prompt;
mod scorer;
mod screen;
mod selection;
mod state;
mod terminal;
#[cfg(test)]
mod tests;
mod theme;
mod tuning;
mod views;
mod watch;
mod widgets;

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use anyhow::Result;
use crossterm::event::Event;

use crate::experiment::Workspace;
use place::Place;
use prober::Prober;
use state::{Effect, Notice, State, Update};
use terminal::Terminal;
use theme::{Depth, Theme};
use watch::Watch;

/// How long a signal or a vanished terminal can go unnoticed.
const TICK: Duration = Duration::from_millis(200);

enum Message {
    Input(Event),
    InputEnded,
    Update(Update),
}

/// Shows the workbench until the user quits or the terminal goes away. Runs go on either way.
pub fn open(workspace: Workspace) -> Result<()> {
    let is_ascii = workspace.ascii.unwrap_or_else(ascii::is_needed);
    let theme = Theme::new(workspace.theme.clone(), Depth::of_terminal(), is_ascii);
    let mut state = State::new(workspace.name(), theme, Place::recall(&workspace.root));
    let outcome = attend(&workspace, &mut state, mpsc::channel());
    state.place.remember(&workspace.root);
    outcome
}

fn attend(
    workspace: &Workspace,
    state: &mut State,
    (sender, messages): (Sender<Message>, Receiver<Message>),
) -> Result<()> {
    let mut terminal = Terminal::open(sender.clone())?;
    let mut watch = Watch::start(workspace.clone(), sender.clone());
    gauges::watch(sender.clone());
    let mut prober = Prober::start(workspace.clone(), sender.clone());

    while !state.has_quit() && terminal.is_wanted() {
        let Ok(first) = messages.recv_timeout(TICK) else { continue };
        for message in [first].into_iter().chain(messages.try_iter()) {
            match message {
                Message::Update(update) => {
                    if matches!(update, Update::Done(_)) {
                        watch.hurry();
                    }
                    state.update(update);
                }
                Message::InputEnded => return Ok(()),
                Message::Input(event) => {
                    match event.as_key_press_event().and_then(|key| state.press(key)) {
                        Some(Effect::Command(command)) => command.spawn(workspace.clone(), sender.clone()),
                        Some(Effect::Edit(file)) => state.notice = terminal.edit(&file).err().map(Notice::from),
                        Some(Effect::Copy(text)) => terminal.copy(&text)?,
                        None => {}
                    }
                    terminal.read_on();
                }
            }
        }
        watch.want(state.wants());
        prober.want(views::probe(state));
        terminal.draw(|frame| screen::draw(state, frame))?;
    }
    Ok(())
}
