//! Taking the terminal over, and giving it back whatever happens.

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::{env, panic, process, thread};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use crossterm::style::Print;
use crossterm::terminal::{Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, event, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::{DefaultTerminal, Frame};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::Message;

pub struct Terminal {
    /// Its destructor panics if the terminal has vanished, and `restore` does the same work.
    screen: ManuallyDrop<DefaultTerminal>,
    /// The last signal received, or 0.
    signal: Arc<AtomicUsize>,
    go_ahead: Sender<()>,
}

impl Terminal {
    pub fn open(messages: Sender<Message>) -> Result<Self> {
        ensure!(is_attached(), "the workbench needs a terminal; see `sceneshift --help` for the other commands");
        let signal = Arc::default();
        for number in [SIGHUP, SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(number, Arc::clone(&signal), number as usize)?;
        }
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            // Whichever thread it was, the others must not draw over the report.
            process::exit(101);
        }));

        let screen = ManuallyDrop::new(ratatui::Terminal::new(CrosstermBackend::new(io::stdout()))?);
        let (go_ahead, turns) = mpsc::channel();
        let terminal = Self { screen, signal, go_ahead };
        take_over()?;
        // On a thread of its own, because crossterm never returns from reading a terminal that has vanished.
        thread::spawn(move || {
            while let Ok(event) = event::read() {
                if messages.send(Message::Input(event)).is_err() || turns.recv().is_err() {
                    return;
                }
            }
            messages.send(Message::InputEnded).ok();
        });
        Ok(terminal)
    }

    /// Asks for the next input. Until then nothing is read, so an editor gets every key.
    pub fn read_on(&self) {
        self.go_ahead.send(()).ok();
    }

    pub fn is_wanted(&self) -> bool {
        self.signal.load(Ordering::Relaxed) == 0 && is_attached()
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> Result<()> {
        match self.screen.draw(draw) {
            Err(error) if is_attached() => Err(error).context("cannot draw on the terminal"),
            _ => Ok(()),
        }
    }

    /// By OSC 52, which reaches the clipboard at the far end of SSH.
    pub fn copy(&self, text: &str) -> Result<()> {
        Ok(execute!(io::stdout(), Print(format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text))))?)
    }

    /// Lends the terminal to the user's editor.
    pub fn edit(&mut self, file: &Path) -> Result<()> {
        let chosen = ["VISUAL", "EDITOR"].into_iter().flat_map(env::var).find(|editor| !editor.trim().is_empty());
        let editor = chosen.unwrap_or_else(|| "vi".into());
        let words = shlex::split(&editor).unwrap_or_default();
        let (program, arguments) = words.split_first().with_context(|| format!("{editor:?} is not a command"))?;

        restore();
        let status = process::Command::new(program).args(arguments).arg(file).status();
        // A Ctrl-C in the meantime was meant for the editor.
        self.signal.compare_exchange(SIGINT as usize, 0, Ordering::Relaxed, Ordering::Relaxed).ok();
        take_over()?;
        // Forgets the last frame, so that the next is drawn whole.
        self.screen.swap_buffers();

        let status = status.with_context(|| format!("cannot start {program}; set EDITOR to your editor"))?;
        ensure!(status.success(), "{program} ended with {status}");
        Ok(())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

/// A terminal that has hung up no longer answers as one.
fn is_attached() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

fn take_over() -> io::Result<()> {
    crossterm::terminal::enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen, Clear(ClearType::All))
}

/// Fails only where there is no terminal left to restore.
fn restore() {
    crossterm::terminal::disable_raw_mode().ok();
    execute!(io::stdout(), LeaveAlternateScreen, cursor::Show).ok();
}
