//! Themes, ASCII, and reopening.

use crate::common::Bench;
use crate::common::terminal::{Workbench, command};

#[test]
fn it_reopens_where_it_was_left() {
    let bench = Bench::new();
    bench.ok(&["run", "generator"]);
    let mut first = Workbench::open(&bench);
    first.press("j /gen\rt4]").see("Log-spectral distance").press("q").ends_with_the_terminal_restored();

    let mut second = Workbench::showing(command(&bench), "Log-spectral distance");
    second.see("filter: gen").see("1 marked").see("▸generator").receive("48;5;231m");
}

#[test]
fn a_theme_of_ones_own_is_read_again_when_saved() {
    let bench = Bench::new();
    bench.write("themes/mine.toml", "accent = [201, 'magenta']");
    bench.configure("theme = 'mine'");
    let mut workbench = Workbench::open(&bench);
    workbench.receive("38;5;201");
    bench.write("themes/mine.toml", "accent = [202, 'red']");
    workbench.receive("38;5;202");
}

#[test]
fn a_locale_without_utf_8_gets_ascii() {
    let bench = Bench::new();
    bench.ok(&["run", "generator"]);
    let mut command = command(&bench);
    command.env("LC_ALL", "C");
    let mut workbench = Workbench::showing(command, "+ generator");
    let screen = workbench.press("j6").wait("spectra", |screen| screen.contains("Adapted").then(|| screen.to_owned()));
    assert!(screen.is_ascii(), "{screen}");
}
