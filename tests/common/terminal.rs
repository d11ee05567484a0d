//! The real workbench in a terminal, with keys to press and a screen to read.

use std::io::{Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Instant;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use super::{Bench, PATIENCE, PROGRAM};

pub const SIZE: PtySize = PtySize { rows: 24, cols: 80, pixel_width: 0, pixel_height: 0 };

pub struct Workbench {
    pub child: Box<dyn Child + Send + Sync>,
    terminal: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    sent: Vec<u8>,
    /// The terminal's modes before the program started.
    modes: String,
}

impl Workbench {
    pub fn open(bench: &Bench) -> Self {
        Self::showing(command(bench), "cyclegan-all")
    }

    pub fn showing(command: CommandBuilder, text: &str) -> Self {
        let pty = portable_pty::native_pty_system().openpty(SIZE).unwrap();
        let modes = format!("{:?}", pty.master.get_termios());
        let child = pty.slave.spawn_command(command).unwrap();
        let (mut reader, (sender, output)) = (pty.master.try_clone_reader().unwrap(), mpsc::channel());
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(length @ 1..) = reader.read(&mut bytes) {
                sender.send(bytes[..length].to_vec()).ok();
            }
        });
        let (keyboard, parser) = (pty.master.take_writer().unwrap(), vt100::Parser::default());
        let mut workbench = Self { child, terminal: pty.master, keyboard, output, parser, sent: Vec::new(), modes };
        workbench.see(text);
        workbench
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn wait<T>(&mut self, what: &str, find: impl Fn(&str) -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let screen = self.parser.screen().contents();
            if let Some(found) = find(&screen) {
                return found;
            }
            let bytes = self.output.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            assert!(bytes.is_ok() && Instant::now() < deadline, "never saw {what}:\n{screen}");
            self.take(&bytes.unwrap());
        }
    }

    pub fn see(&mut self, text: &str) -> &mut Self {
        self.wait(text, |screen| screen.contains(text).then_some(()));
        self
    }

    /// The step of the curves' last point, once that is past `earlier`.
    pub fn curve_beyond(&mut self, earlier: usize) -> usize {
        self.wait("a longer curve", |screen| {
            let digits = screen.split_once("at step ")?.1.split(|c: char| !c.is_ascii_digit()).next()?;
            digits.parse().ok().filter(|&step| step > earlier)
        })
    }

    /// Once `text` has been sent, whatever the screen made of it.
    pub fn receive(&mut self, text: &str) -> &mut Self {
        while !String::from_utf8_lossy(&self.sent).contains(text) {
            let bytes = self.output.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("never got {text:?}"));
            self.take(&bytes);
        }
        self
    }

    /// The screen's words, without borders and line breaks.
    pub fn read(&mut self, words: &str) -> &mut Self {
        let prose = |screen: &str| screen.replace('│', " ").split_whitespace().collect::<Vec<_>>().join(" ");
        self.wait(words, |screen| prose(screen).contains(words).then_some(()));
        self
    }

    fn take(&mut self, bytes: &[u8]) {
        self.parser.process(bytes);
        self.sent.extend(bytes);
    }

    pub fn ends_with_the_terminal_restored(&mut self) {
        while let Ok(bytes) = self.output.recv_timeout(PATIENCE) {
            self.parser.process(&bytes);
        }
        assert!(self.child.wait().unwrap().success());
        assert!(!self.parser.screen().alternate_screen() && !self.parser.screen().hide_cursor());
        assert_eq!(format!("{:?}", self.terminal.get_termios()), self.modes);
    }
}

impl Drop for Workbench {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            self.child.kill().ok();
        }
    }
}

pub fn command(bench: &Bench) -> CommandBuilder {
    let mut command = CommandBuilder::new(PROGRAM);
    command.cwd(bench.path());
    command.env("TERM", "xterm-256color");
    command.env("LC_ALL", "C.UTF-8");
    command.env("XDG_STATE_HOME", bench.path().join("state"));
    command.env("VISUAL", r#"sh -c 'echo editing; read -r line; echo "$line" > "$0"'"#);
    command
}
