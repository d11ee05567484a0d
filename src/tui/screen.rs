//! The frame around every view: tabs above, a notice and the keys below.

use itertools::{Itertools, chain};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect, Size};
use ratatui::text::{Line, Span};
use ratatui::widgets::Block;

use super::keys::{ASK_FOR_HELP, Binding, QUIT};
use super::prompt::Prompt;
use super::state::{Notice, State};
use super::theme::Ink;
use super::views::VIEWS;
use super::widgets::{field, shorten, wrap};
use super::{ascii, gauges};

const SMALLEST: Size = Size::new(60, 16);
/// Of the workspace's name, which the tabs give way to.
const SHORTEST_NAME: usize = 9;

pub fn draw(state: &State, frame: &mut Frame) {
    let area = frame.area();
    frame.render_widget(Block::new().style(state.theme.base()), area);
    if area.width < SMALLEST.width || area.height < SMALLEST.height {
        frame.render_widget(wrap(&format!("Too small: the workbench needs {SMALLEST}."), area.width), area);
    } else {
        fill(state, frame, area);
    }
    if state.theme.is_ascii {
        ascii::convert(frame.buffer_mut());
    }
}

fn fill(state: &State, frame: &mut Frame, area: Rect) {
    let (text, ink) = match &state.notice {
        _ if state.is_waiting_to_quit() => ("Quitting once the queue is written; q quits now.".into(), Ink::Warning),
        Some(Notice::News(news)) => (news.clone(), Ink::Accent),
        Some(Notice::Failure(failure)) => (failure.clone(), Ink::Bad),
        None => (narrowing(state), Ink::Warning),
    };
    let notice = wrap(&text, area.width - 2).style(state.theme.ink(ink));
    let notice_height = notice.height().min(usize::from(area.height / 3)) as u16;
    let header = gauges::header(state, tabs(state, area.width.into()), area.width);
    let heights = [Length((header.height() as u16).min(3)), Fill(1), Length(notice_height), Length(1)];
    let [top, body, above, bottom] = area.layout(&Layout::vertical(heights));
    frame.render_widget(header, top);
    (state.view().draw)(state, frame, body);
    frame.render_widget(notice, above.inner(Margin::new(1, 0)));
    match &state.prompt {
        Some(prompt) => ask(state, frame, bottom, prompt),
        None => frame.render_widget(footer(state, area.width), bottom),
    }
}

/// Why not everything shows.
fn narrowing(state: &State) -> String {
    let (filter, marks) = (state.place.filter.trim(), state.marks().count());
    let filter = (!filter.is_empty() && state.prompt.is_none()).then(|| format!("filter: {filter} (/ changes it)"));
    chain!(filter, (marks > 0).then(|| format!("{marks} marked (u unmarks)"))).join(" · ")
}

fn tabs(state: &State, width: usize) -> Line<'static> {
    let line = |(gap, named): (&str, bool)| {
        let tabs = VIEWS.iter().enumerate().map(|(index, view)| match index == state.place.view {
            true => Span::styled(format!("{gap}{} {} ", index + 1, view.name), state.theme.ink(Ink::Accent).reversed()),
            false => {
                let name = if named { view.name } else { &view.name[..3] };
                Span::styled(format!("{gap}{} {name} ", index + 1), state.theme.ink(Ink::Dim))
            }
        });
        tabs.collect::<Line>()
    };
    let lines = [(" ", true), ("", true), ("", false)].into_iter().map(line);
    let mut line = lines.find_or_last(|line| line.width() + SHORTEST_NAME + 2 <= width).unwrap_or_default();
    let name = shorten(&state.workspace, width.saturating_sub(line.width() + 2));
    line.spans.insert(0, Span::styled(format!(" {name} "), state.theme.base().bold()));
    line
}

/// As many of the view's keys as fit, then help and quit.
fn footer(state: &State, width: u16) -> Line<'static> {
    let hint = |binding: &Binding| {
        let key = Span::styled(format!(" {} ", binding.label()), state.theme.ink(Ink::Accent).bold());
        [key, Span::styled(format!("{} ", binding.hint), state.theme.ink(Ink::Dim))]
    };
    let own = state.view().keys.iter().filter(|binding| !binding.hint.is_empty()).collect_vec();
    let always = || [&ASK_FOR_HELP, &QUIT].into_iter().filter(|_| state.view().write.is_none());
    let line = |shown: usize| own[..shown].iter().copied().chain(always()).flat_map(hint).collect::<Line>();
    (0..=own.len()).rev().map(line).find(|line| line.width() <= width.into()).unwrap_or_default()
}

fn ask(state: &State, frame: &mut Frame, area: Rect, prompt: &Prompt) {
    let (question, input, keys) = prompt.parts();
    let typed = if input.is_some() { Fill(1) } else { Length(0) };
    let [left, middle, right] = area.layout(
        &Layout::horizontal([Length(question.len() as u16 + 1), typed, Length(keys.len() as u16 + 1)]).spacing(1),
    );
    frame.render_widget(Span::styled(format!(" {question}"), state.theme.ink(Ink::Accent).bold()), left);
    input.inspect(|input| field(frame, middle, input, true));
    frame.render_widget(Span::styled(keys, state.theme.ink(Ink::Dim)), right);
}
