//! Launching an experiment with changes, or saving them as a new one.

mod typed;

use crossterm::event::{Event, KeyEvent};
use itertools::{Itertools, chain};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span, Text};
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use super::View;
use crate::experiment::{Forecast, Override, spell};
use crate::report::{Cell, Table};
use crate::tui::command::Command;
use crate::tui::keys::{BACK, PAGE, PAGES, bind};
use crate::tui::state::{Notice, State};
use crate::tui::theme::Ink;
use crate::tui::widgets::{Grid, field, footnote, panel, shorten, wrap};
use crate::worker::Launch;

static FORM: View = View {
    write: Some(write),
    ..View::new(
        "Launch",
        &[
            bind("enter", "queue; on Save as, save", "", submit),
            bind("tab", "complete", "", complete),
            bind("↑ ↓", "field", "", |state, by| {
                state.form.focus = state.form.focus.saturating_add_signed(by).min(NAME)
            }),
            BACK,
            bind(PAGES, "runs", "", |state, by| state.rows.shift(PAGE * by)),
        ],
        draw,
    )
};

const CHANGES: usize = 0;
const SEEDS: usize = 1;
const COMPUTE: usize = 2;
const NAME: usize = 3;

#[derive(Default)]
pub struct Form {
    experiment: String,
    fields: [Input; 4],
    focus: usize,
    /// The last that could be made.
    forecast: Forecast,
    problem: Option<String>,
}

impl Form {
    pub fn learn(&mut self, forecast: Result<Forecast, String>) {
        // The same words serve the command line.
        self.problem =
            forecast.as_ref().err().map(|why| why.trim_start_matches("--set").trim_start_matches([':', ' ']).into());
        self.forecast = forecast.unwrap_or_else(|_| std::mem::take(&mut self.forecast));
    }

    /// The start of a key, while that is being typed.
    fn unfinished(&self) -> Option<&str> {
        self.fields[CHANGES].value().rsplit(' ').next().filter(|word| !word.contains('=') && self.focus == CHANGES)
    }

    fn completions(&self) -> Vec<(&String, String)> {
        let typed = self.unfinished().unwrap_or_default().to_lowercase();
        let settings = self.forecast.settings.iter().filter(|(key, _)| key.contains(&typed));
        let settings = settings.sorted_by_key(|(key, _)| !key.starts_with(&typed));
        settings.map(|(key, value)| (key, spell(value))).collect()
    }

    /// While they are being typed, the last may be half done.
    fn overrides(&self, is_final: bool) -> Result<Vec<Override>, String> {
        let mut words = typed::words(self.fields[CHANGES].value());
        words.pop_if(|last| !is_final && self.focus == CHANGES && (!last.contains('=') || last.ends_with('=')));
        let changes = words.iter().map(|word| typed::change(word));
        chain!(changes, typed::seeds(self.fields[SEEDS].value()).transpose()).collect()
    }

    fn command(&self) -> Result<Command, String> {
        let (experiment, overrides) = (self.experiment.clone(), self.overrides(true)?);
        let [compute, name] = [COMPUTE, NAME].map(|field| self.fields[field].value().trim());
        if self.focus == NAME {
            return Ok(Command::SaveAs { name: name.into(), original: experiment, overrides });
        }
        Ok(Command::Launch { experiment, how: Launch { overrides, wish: typed::wish(compute)?, again: false } })
    }
}

/// What was typed for this experiment the last time is still there.
pub fn open(state: &mut State, _: isize) {
    let Some(experiment) = state.experiment().map(|listed| listed.name.clone()) else { return };
    if experiment != state.form.experiment {
        state.form = Form { experiment, ..Form::default() };
    }
    state.form.focus = CHANGES;
    state.toggle_page(&FORM);
}

/// What it needs a forecast of, while it shows.
pub fn draft(state: &State) -> Option<(String, Vec<Override>)> {
    let is_showing = std::ptr::eq(state.view(), &FORM);
    is_showing.then(|| Some((state.form.experiment.clone(), state.form.overrides(false).ok()?)))?
}

fn write(state: &mut State, key: KeyEvent) {
    state.form.fields[state.form.focus].handle_event(&Event::Key(key));
}

/// With no key to complete, it goes to the next field.
fn complete(state: &mut State, _: isize) {
    let form = &mut state.form;
    match form.unfinished().filter(|typed| !typed.is_empty()).zip(form.completions().first()) {
        Some((typed, (key, _))) => {
            let before = form.fields[CHANGES].value().strip_suffix(typed).unwrap_or_default();
            form.fields[CHANGES] = format!("{before}{key}=").into();
        }
        None => form.focus = (form.focus + 1) % form.fields.len(),
    }
}

fn submit(state: &mut State, _: isize) {
    match state.form.command() {
        Ok(command) => {
            state.back();
            state.order(Some(command));
        }
        Err(why) => state.notice = Some(Notice::Failure(why)),
    }
}

fn draw(state: &State, frame: &mut Frame, area: Rect) {
    let (theme, form) = (&state.theme, &state.form);
    let [top, bottom] = area.layout(&Layout::vertical([Length(form.fields.len() as u16 + 2), Fill(1)]));
    let inner = panel(theme, frame, top, &format!("Launch {} with changes", form.experiment));
    let seeds = format!("{}, as in the file; or the like of 1-3", form.forecast.seeds.iter().join(","));
    let labels = [
        ("Changes", "key=value, or key=1,5,10 for a sweep"),
        ("Seeds", &seeds),
        ("Compute", "the workspace's; or cpu, cuda, cuda:N, wgpu; slurm or local"),
        ("Save as", "a name, for a new file in experiments/"),
    ];
    for (index, (row, (label, hint))) in inner.rows().zip(labels).enumerate() {
        let [left, right] = row.layout(&Layout::horizontal([Length(10), Fill(1)]));
        let (sign, ink) = if index == form.focus { ('▸', Ink::Accent) } else { (' ', Ink::Text) };
        frame.render_widget(Span::styled(format!("{sign}{label}"), theme.ink(ink).bold()), left);
        if form.fields[index].value().is_empty() {
            frame.render_widget(Span::styled(format!(" {hint}"), theme.ink(Ink::Dim)), right);
        }
        field(frame, right, &form.fields[index], index == form.focus);
    }

    let [left, right] = bottom.layout(&Layout::horizontal([Length((area.width * 2 / 5).min(60)), Fill(1)]));
    settings(state, frame, left);
    match form.overrides(false).err().or(form.problem.clone()) {
        Some(problem) => {
            let inner = panel(theme, frame, right, "Cannot launch");
            frame.render_widget(wrap(&problem, inner.width).style(theme.ink(Ink::Bad)), inner);
        }
        None => runs(state, frame, right),
    }
}

fn settings(state: &State, frame: &mut Frame, area: Rect) {
    let (inner, completions) = (panel(&state.theme, frame, area, "Settings"), state.form.completions());
    let lines = completions.iter().map(|(key, value)| {
        let value = format!(" {}", shorten(value, usize::from(inner.width / 3)));
        let key = shorten(key, usize::from(inner.width).saturating_sub(value.chars().count()));
        Span::raw(key) + Span::styled(value, state.theme.ink(Ink::Dim))
    });
    frame.render_widget(Text::from_iter(lines), inner);
    if completions.len() > inner.height.into() {
        footnote(frame, inner, Line::styled(" type to narrow ", state.theme.ink(Ink::Dim)));
    }
}

/// A line for the seeds of each variant and stage that share a fate.
fn runs(state: &State, frame: &mut Frame, area: Rect) {
    let forecast = &state.form.forecast;
    let inner =
        panel(&state.theme, frame, area, &if forecast.needs.is_empty() { "Runs".into() } else { forecast.summary() });
    let needs = forecast.needs.iter().map(|need| ((need.stage, &need.variant, need.fate()), need.seed));
    let mut seeds = needs.clone().into_group_map();
    let rows = needs.sorted_by_key(|((stage, ..), _)| *stage).filter_map(|(key @ (stage, variant, fate), _)| {
        let run = format!("{} {variant}", stage.title());
        Some([run.trim_end(), &seeds.remove(&key)?.iter().join(","), fate].map(Cell::text).into())
    });
    let table =
        Table { columns: ["run", "seeds", "is"].map(Into::into).into(), rows: rows.collect(), ..Table::default() };
    let row = Some(state.rows.at_most(table.rows.len().saturating_sub(1))).filter(|&row| row > 0);
    Grid { row, ..Grid::of(&table) }.draw(&state.theme, frame, inner);
}
