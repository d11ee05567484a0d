//! A run in words.

use itertools::Itertools;

use crate::runs::Status;
use crate::text::duration;
use crate::tui::data::Launched;
use crate::tui::state::State;
use crate::tui::theme::Ink;
use crate::tui::views::HOME;

/// Each status has a sign of its own, so none depends on colour.
pub fn mark(status: Option<Status>) -> (char, Ink) {
    match status {
        None => (' ', Ink::Dim),
        Some(Status::Queued) => ('◌', Ink::Dim),
        Some(Status::Running) => ('●', Ink::Accent),
        Some(Status::Stopped) => ('■', Ink::Warning),
        Some(Status::Finished) => ('✓', Ink::Good),
        Some(Status::Failed) => ('✗', Ink::Bad),
        Some(Status::Lost) => ('?', Ink::Bad),
    }
}

/// Names the run that is showing.
pub fn headline(state: &State) -> String {
    let experiment = state.experiment().map_or("No experiment", |listed| &listed.name);
    [experiment.into()].into_iter().chain(state.job().map(|job| job.title())).join(" · ")
}

/// `running on cuda:0 · epoch 57/200 · 96.0 steps/s · 2m 56s left`.
pub fn summary(run: &Launched) -> String {
    let (progress, running) = (&run.progress, run.status == Status::Running);
    let preposition = if run.status == Status::Queued { "for" } else { "on" };
    let parts = [
        Some(format!("{} {preposition} {}", run.status, run.compute)),
        run.job.map(|job| format!("Slurm job {job}")),
        (progress.epochs > 0).then(|| format!("epoch {}/{}", progress.epoch, progress.epochs)),
        progress.steps_per_second.filter(|_| running).map(|speed| format!("{speed:.1} steps/s")),
        run.time_left().map(|left| format!("{} left", duration(left))),
        progress.activity.clone().filter(|_| running),
    ];
    parts.into_iter().flatten().join(" · ")
}

/// Why the run that is showing has written nothing, and what to press.
pub fn no_history(state: &State) -> &'static str {
    let at_home = state.place.view == HOME;
    match (state.experiment(), state.run().map(|run| run.status)) {
        (None, _) if !state.experiments.is_empty() => "No experiment has those words. Press / to change the filter.",
        (None, _) => "There are no experiments. Save a TOML file in experiments/, and it appears here.",
        (Some(listed), None) if listed.description.is_err() && at_home => "Press e to correct the file.",
        (Some(listed), None) if listed.description.is_err() => "Press 1, then e, to correct the file.",
        (_, None) if at_home => "Press enter to launch this experiment.",
        (_, None) => "This has not been launched. Press 1, then enter.",
        (_, Some(status)) if status.can_resume() && at_home => "Nothing was recorded. Press r to resume.",
        (_, Some(status)) if status.can_resume() => "Nothing was recorded. Press 1, then r, to resume.",
        (_, Some(Status::Finished)) if state.run().is_some_and(|run| run.progress.steps == 0) => {
            "Nothing was trained here. Press 4 for its accuracy."
        }
        (_, Some(_)) => "Nothing is recorded yet.",
    }
}
