//! What a pseudo-label threshold would accept, and what it really did.

mod plots;
mod shares;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::text::{Line, Span, Text};
use unicode_width::UnicodeWidthStr;

use super::View;
use crate::metrics::{Part, Policy, Rule};
use crate::report::{self, Figures, Inquiry};
use crate::text::count;
use crate::tui::command::Command;
use crate::tui::keys::{COPY, EXPORT, LEFT_RIGHT, PAGE, PAGES, UP_DOWN, bind};
use crate::tui::state::State;
use crate::tui::theme::Ink;
use crate::tui::tuning::Trial;
use crate::tui::widgets::{advice, panel, shorten};

pub static VIEW: View = View {
    tables: |state, audience| {
        let tables = |Trial { chain, policy: Policy { rule, calibrated, .. }, .. }| {
            report::thresholds(std::slice::from_ref(chain), Inquiry { rule, calibrated, threshold: None }, audience)
        };
        state.trial().map(tables).unwrap_or_default()
    },
    figure: |state| state.trial().map(|trial| trial.chain.figure(trial.preview, trial.policy)),
    ..View::new(
        "Thresholds",
        &[
            bind(LEFT_RIGHT, "threshold", "move the threshold by 0.01", State::move_threshold),
            bind("enter", "train", "queue self-training on these labels", train),
            bind("m", "rule", "one threshold for all classes, FlexMatch's or FreeMatch's", State::switch_rule),
            bind(
                "a",
                "calibrate",
                "scale confidences by a temperature fitted on validation",
                State::switch_calibration,
            ),
            bind("p", "reliability", "is the model as sure as it is right?", |state, _| {
                state.place.tuning.shows_reliability ^= true
            }),
            bind("[ ]", "round", "previous or next round of self-training", State::move_round),
            bind(UP_DOWN, "experiment", "previous or next experiment or variant", State::move_chain),
            EXPORT,
            COPY,
            bind(PAGES, "classes", "scroll the classes and devices", |state, by| state.rows.shift(PAGE * by)),
        ],
        draw,
    )
};

const NO_POOL: &str = "No fine-tuned model with unlabelled clips has finished yet. Press 1, choose eat-finetune and \
    press enter. If every clip has a label, finetune.labels = 0.25 hides most of them.";
const FILTERED: &str = "No model with unlabelled clips has those words. Press / to change the filter.";

fn train(state: &mut State, _: isize) {
    // The chain that this adds must not take the place of the one showing.
    state.move_chain(0);
    let command =
        |Trial { chain, preview, policy, .. }| Command::launch(&chain.end.experiment, chain.overrides(preview, policy));
    state.order(state.trial().filter(|trial| trial.chain.can_train()).map(command));
}

fn draw(state: &State, frame: &mut Frame, area: Rect) {
    let theme = &state.theme;
    let Some(trial) = state.trial() else {
        let inner = panel(theme, frame, area, "Thresholds");
        return advice(theme, frame, inner, if state.chains.is_empty() { NO_POOL } else { FILTERED });
    };
    let [top, body] = area.layout(&Layout::vertical([Length(3), Fill(1)]));
    let top = top.inner(Margin::new(1, 0));
    let lines =
        [heading(state, trial, top.width.into()), verdict(state, trial), turnover(state, trial, top.width.into())];
    frame.render_widget(Text::from_iter(lines), top);

    let right = (area.width * 2 / 5).clamp(44, 72).min(area.width * 3 / 5);
    let [left, right] = body.layout(&Layout::horizontal([Fill(1), Length(right)]));
    let [first, second, third] = left.layout(&Layout::vertical([Fill(6), Fill(6), Fill(7)]));
    plots::histogram(theme, frame, first, trial);
    let middle = if state.place.tuning.shows_reliability { plots::reliability } else { plots::preview };
    middle(theme, frame, second, trial);
    plots::retrained(theme, frame, third, trial);
    shares::draw(state, frame, right, trial);
}

fn heading(state: &State, Trial { chain, place, preview, policy }: Trial, width: usize) -> Line<'static> {
    let model = &preview.model;
    let seeds = match model.unfinished.len() {
        0 => count(model.seeds(), "seed"),
        _ => format!("{} of {} seeds", model.seeds(), model.count_planned_seeds()),
    };
    let outdated = if model.outdated.is_some() { " · outdated" } else { "" };
    let facts = format!(" · {seeds}{outdated} · {}/{}", place + 1, state.shown_chains().len());
    let warning = if preview.is_exact(policy) { "" } else { " · approximate: round 1 would change" };
    let title = shorten(&chain.title(), width.saturating_sub(facts.width() + warning.width()));
    Line::from(vec![
        Span::styled(title + &facts, state.theme.base().bold()),
        Span::styled(warning, state.theme.ink(Ink::Warning)),
    ])
}

fn verdict(state: &State, Trial { preview, policy, .. }: Trial) -> Line<'static> {
    let figures = preview.figures(Part::All, policy);
    let strong = |text: String| Span::styled(text, state.theme.ink(Ink::Accent).bold());
    let rule = if policy.rule == Rule::Fixed { "above".into() } else { policy.rule.to_string() };
    let mut line = Line::from(vec![
        format!("Round {}, {rule} ", preview.round).into(),
        strong(setting(preview.threshold(policy))),
        ": ".into(),
        strong(whole(figures.accepted)),
        " accepted · coverage ".into(),
        strong(format!("{:.1}%", figures.coverage.unwrap_or_default())),
    ]);
    if figures.precision.is_some() {
        line.extend([" · precision ".into(), strong(format!("{}%", precision(figures, 1)))]);
    }
    line
}

/// How the labels compare with the last round's, and how they are judged.
fn turnover(state: &State, Trial { preview, policy, .. }: Trial, width: usize) -> Line<'static> {
    let basis = preview.figures(Part::All, policy).basis;
    let basis = if basis.is_estimate() {
        Span::styled(format!(" · ~ estimated on {basis}"), state.theme.ink(Ink::Warning))
    } else {
        format!(" · judged by {basis}").into()
    };
    let [came, went, changed] = preview.turnover(policy).map(whole);
    let counts = format!("{came} came, {went} went, {changed} changed");
    let labels = match preview.round - 1 {
        0 => format!("Labels from the {} model", preview.model.model()),
        round => format!("Since round {round}: {counts}"),
    };
    let labels = if labels.width() + basis.width() > width { counts } else { labels };
    Line::from(vec![labels.into(), basis]).style(state.theme.ink(Ink::Dim))
}

/// Two decimals, or all that it was given.
fn setting(threshold: f64) -> String {
    let short = format!("{threshold:.2}");
    if short.parse() == Ok(threshold) { short } else { threshold.to_string() }
}

/// A mean of counts.
fn whole(clips: f64) -> String {
    indicatif::HumanCount(clips.round_ties_even() as u64).to_string()
}

fn precision(figures: Figures, decimals: usize) -> String {
    let mark = if figures.basis.is_estimate() { "~" } else { "" };
    figures.precision.map_or("–".into(), |value| format!("{mark}{value:.decimals$}"))
}
