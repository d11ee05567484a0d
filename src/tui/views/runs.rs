//! Every experiment, and beside the list how the selected one is doing.

use itertools::Itertools;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};
use unicode_width::UnicodeWidthStr;

use super::{View, launch};
use crate::report::curves::{Lens, Strand, terms};
use crate::runs::{Status, Validation};
use crate::text::duration;
use crate::tui::command::Command;
use crate::tui::data::{Job, Listed};
use crate::tui::keys::{EDIT, EXPERIMENT, FILTER, MARK, PAGE, PAGES, RESUME, RUN, STOP, bind};
use crate::tui::state::State;
use crate::tui::theme::{Ink, Theme};
use crate::tui::widgets::{Charts, advice, fit, headline, mark, no_history, panel, shorten, summary, wrap};
use crate::worker::{Launch, Wish};

pub static VIEW: View = View::new(
    "Runs",
    &[
        bind("enter", "launch", "queue the runs that the experiment lacks", |state, _| {
            state.order(state.experiment().map(|listed| Command::launch(&listed.name, Vec::new())));
        }),
        bind("n", "change", "launch it with other settings, seeds or compute, or save those", launch::open),
        STOP,
        MARK,
        FILTER,
        RESUME,
        bind("S", "Slurm", "submit the runs that the experiment lacks to Slurm", |state, _| {
            let how = Launch { wish: Wish { slurm: Some(true), compute: None }, ..Launch::default() };
            state.order(state.experiment().map(|listed| Command::Launch { experiment: listed.name.clone(), how }));
        }),
        bind("f", "first", "move the experiment, or the run picked in it, to the front of the queue", |state, _| {
            state.order(state.target().map(Command::Hurry));
        }),
        EDIT,
        RUN,
        EXPERIMENT,
        bind(PAGES, "", "ten experiments up or down", |state, by| state.move_experiment(PAGE * by)),
    ],
    draw,
);

fn draw(state: &State, frame: &mut Frame, area: Rect) {
    let theme = &state.theme;
    let [left, right] = area.layout(&Layout::horizontal([Length((area.width / 2).min(54)), Fill(1)]));
    let inner = panel(theme, frame, left, "Experiments");
    list(state, frame, inner);

    let about = about(state, right.width - 2);
    let latest = state.history().and_then(|history| history.validation.as_ref());
    let scores = latest.map(|(epoch, validation)| (epoch, scores(theme, validation, right.width - 2)));
    let scores_height = scores.as_ref().map_or(0, |(_, text)| (text.height() as u16 + 2).min(area.height / 2));
    let [top, bottom] = right.layout(&Layout::vertical([Fill(1), Length(scores_height)]));
    // The list names the experiment, so that can go before any of the run's name does.
    let headline = headline(state);
    let title = state.job().filter(|_| headline.width() + 4 > top.width.into()).map_or(headline, Job::title);
    let inner = panel(theme, frame, top, &title);
    let [words, charts] = inner.layout(&Layout::vertical([Length(about.height() as u16), Fill(1)]));
    frame.render_widget(about, words);
    let strands = [Strand { name: String::new(), colour: 0, seeds: state.history().into_iter().collect() }];
    match &terms(&strands)[..] {
        [] => advice(theme, frame, charts, no_history(state)),
        terms => Charts { strands: &strands, terms, lens: Lens::default(), cursor: None, focus: None }
            .draw(theme, frame, charts, inner),
    }
    if let Some((epoch, text)) = scores {
        let inner = panel(theme, frame, bottom, &format!("Validation, epoch {epoch}"));
        frame.render_widget(text, inner);
    }
}

fn list(state: &State, frame: &mut Frame, area: Rect) {
    let (theme, width, height) = (&state.theme, usize::from(area.width), usize::from(area.height));
    let (mut lines, mut cursor) = (Vec::new(), 0);
    let showing = state.experiment();
    for listed in state.listed() {
        let selected = showing.is_some_and(|selected| selected.name == listed.name);
        if selected {
            cursor = lines.len();
        }
        lines.push(experiment_row(listed).line(
            theme,
            width,
            selected && state.picked().is_none(),
            state.is_marked(&listed.name, None),
        ));
        if selected {
            // The experiments around it should stay in sight.
            let room = height.saturating_sub(state.listed().count()).max(height / 2);
            let (jobs, shown) = jobs(state, listed, area.width);
            lines.extend(window(theme, jobs, shown, room));
        }
    }
    for problem in &state.problems {
        lines.extend(wrap(&problem.message, area.width).into_iter().map(|line| line.style(theme.ink(Ink::Bad))));
    }
    let first = cursor.saturating_sub(height / 3).min(lines.len().saturating_sub(height));
    frame.render_widget(Text::from(lines.split_off(first)), area);
}

/// The lines of an experiment's jobs, and which of them is the job that is showing.
fn jobs(state: &State, listed: &Listed, width: u16) -> (Vec<Line<'static>>, usize) {
    let (theme, mut lines, mut shown) = (&state.theme, Vec::new(), 0);
    let (showing, picked) = (state.job(), state.picked());
    let points = listed.jobs.chunk_by(|a, b| a.key.seed == b.key.seed && a.variant().eq(b.variant())).collect_vec();
    let has_headings = points.len() > 1;
    for jobs in points {
        if has_headings {
            let heading = wrap(&jobs[0].point(), width.saturating_sub(3));
            lines.extend(heading.iter().map(|line| Line::styled(format!("   {line}"), theme.ink(Ink::Dim))));
        }
        for job in jobs {
            if showing == Some(job) {
                shown = lines.len();
            }
            let name = if has_headings { job.key.stage.title() } else { job.title() };
            lines.push(job_row(job, name).line(
                theme,
                width.into(),
                picked == Some(job),
                state.is_marked(&listed.name, Some(&job.key)),
            ));
        }
    }
    (lines, shown)
}

/// At most `room` of `lines`, around the line `shown`. A dotted line stands for those left out.
fn window(theme: &Theme, mut lines: Vec<Line<'static>>, shown: usize, room: usize) -> Vec<Line<'static>> {
    let hidden = lines.len().saturating_sub(room);
    let first = shown.saturating_sub(room / 2).min(hidden);
    let more = |key| Line::styled(format!("   ⋮ {key} for more"), theme.ink(Ink::Dim));
    lines = lines.into_iter().skip(first).take(room).collect();
    if let Some(line) = lines.first_mut().filter(|_| first > 0) {
        *line = more('←');
    }
    if let Some(line) = lines.last_mut().filter(|_| first < hidden) {
        *line = more('→');
    }
    lines
}

struct Row {
    indent: usize,
    mark: (char, Ink),
    name: String,
    state: String,
}

impl Row {
    fn line(self, theme: &Theme, width: usize, under_cursor: bool, is_marked: bool) -> Line<'static> {
        let (sign, ink) = self.mark;
        let lead = format!("{}{}{sign} ", if under_cursor { '▸' } else { ' ' }, " ".repeat(self.indent));
        let lead = Span::styled(lead, theme.ink(ink));
        let state = Span::styled(format!(" {} ", self.state), theme.ink(ink));
        let name = if is_marked { format!("◆ {}", self.name) } else { self.name };
        let name = fit(&name, width.saturating_sub(lead.width() + state.width()));
        let style = if under_cursor { theme.ink(Ink::Accent).bold() } else { Style::new() };
        Line::from(vec![lead, Span::styled(name, style), state])
    }
}

fn experiment_row(listed: &Listed) -> Row {
    let status = listed.foremost().and_then(Job::status);
    let (mark, state) = match status {
        _ if listed.description.is_err() => (('!', Ink::Bad), "broken file".into()),
        Some(Status::Running) => {
            let more = if listed.has(Status::Queued) { "+" } else { "" };
            let left = listed.time_left().map(|left| format!(" {}{more}", duration(left))).unwrap_or_default();
            (mark(status), format!("{} {}{left}", bar(listed.fraction()), percent(listed.fraction())))
        }
        Some(other) => (mark(status), other.to_string()),
        None => (mark(status), String::new()),
    };
    Row { indent: 0, mark, name: listed.name.clone(), state }
}

fn job_row(job: &Job, name: String) -> Row {
    let state = job.run.as_ref().map(|run| match run.status {
        Status::Running => format!("{} {}", run.compute, percent(run.fraction())),
        Status::Finished if run.note.is_some() => format!("see note, {}", run.compute),
        Status::Finished => run.compute.to_string(),
        Status::Queued if run.is_first => "queued first".into(),
        status => status.to_string(),
    });
    Row { indent: 2, mark: mark(job.status()), name, state: state.unwrap_or_default() }
}

fn bar(fraction: f64) -> String {
    const CELLS: usize = 5;
    (0..CELLS).map(|cell| if (cell as f64 + 0.5) < fraction * CELLS as f64 { '█' } else { '░' }).collect()
}

fn percent(fraction: f64) -> String {
    format!("{}%", (100.0 * fraction).floor())
}

/// The experiment's description or fault, then the run's state and the reason for it.
fn about(state: &State, width: u16) -> Text<'static> {
    let mut paragraphs = Vec::new();
    match state.experiment().map(|listed| &listed.description) {
        Some(Ok(description)) => paragraphs.push((description.clone(), Ink::Dim)),
        Some(Err(fault)) => paragraphs.push((fault.clone(), Ink::Bad)),
        None => {}
    }
    if state.job().is_some_and(|job| job.key.unplanned.is_some()) {
        paragraphs.push(("Launched with other settings or seeds than the file has now.".into(), Ink::Warning));
    }
    if let Some(run) = state.run() {
        paragraphs.push((format!("{} · {}", summary(run), run.id), Ink::Text));
        let ink = if run.status == Status::Failed { Ink::Bad } else { Ink::Warning };
        paragraphs.extend(run.reason.clone().map(|reason| (reason, ink)));
        let row = state.results.iter().find(|row| row.outdated.is_some() && row.ids.contains(&run.id));
        paragraphs.extend(
            row.and_then(|row| row.outdated.as_ref()).map(|cause| (format!("Outdated: {cause}."), Ink::Warning)),
        );
        paragraphs.extend(run.note.clone().map(|note| (note, Ink::Warning)));
    }
    let lines =
        |(text, ink): (String, Ink)| wrap(&text, width).into_iter().map(move |line| line.style(state.theme.ink(ink)));
    paragraphs.into_iter().flat_map(lines).collect()
}

/// A column for each device, in as many bands as the width calls for.
fn scores(theme: &Theme, validation: &Validation, width: u16) -> Text<'static> {
    const LABEL: usize = 4;
    let (devices, room) = (&validation.devices, usize::from(width).saturating_sub(LABEL));
    let column = (room / devices.len().max(1)).clamp(5, 12);
    let row = |label: &str, cells: Vec<String>| {
        Line::from(format!("{label:LABEL$}{}", cells.iter().map(|cell| format!("{cell:>column$}")).join("")))
    };
    let figure =
        |value: Option<f64>, decimals: usize| value.map_or("–".into(), |value| format!("{value:.decimals$}"));
    let mut text = Text::default();
    for band in devices.chunks((room / column).max(1)) {
        let names = band.iter().map(|(name, ..)| shorten(name, column - 1)).collect();
        text.push_line(row("", names).style(theme.ink(Ink::Dim)));
        text.push_line(row("acc%", band.iter().map(|&(_, accuracy, _)| figure(accuracy, 1)).collect()));
        if devices.iter().any(|(.., lsd)| lsd.is_some()) {
            text.push_line(row("LSD", band.iter().map(|&(.., lsd)| figure(lsd, 2)).collect()));
        }
    }
    text
}
