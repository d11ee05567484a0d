//! The screens and keys, without files or a terminal.

mod answers;
mod sample;

use crossterm::event::KeyCode;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::style::{Color, Modifier};

use super::command::Command;
use super::screen;
use super::state::{Effect, Notice, State, Update};
use super::theme::Depth;
use super::views::VIEWS;
use super::widgets;
use crate::compute::nvidia::{Gpu, Memory};
use crate::report::figure::{Axis, Image, Plot, Series, Stroke, Ticks};

fn draw(state: &State, width: u16, height: u16) -> TestBackend {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| screen::draw(state, frame)).unwrap();
    terminal.backend().clone()
}

fn shows(state: &State, text: &str) -> bool {
    draw(state, 80, 24).to_string().contains(text)
}

/// Returns the last key's effect. A line feed is enter.
fn press(state: &mut State, keys: &str) -> Option<Effect> {
    let code = |key| match key {
        '\n' => KeyCode::Enter,
        '\t' => KeyCode::Tab,
        '\x1b' => KeyCode::Esc,
        _ => KeyCode::Char(key),
    };
    keys.chars().fold(None, |_, key| state.press(code(key).into()))
}

#[test]
fn every_view_at_two_sizes() {
    let mut state = sample::busy(570);
    for (index, view) in VIEWS.iter().enumerate() {
        press(&mut state, &(index + 1).to_string());
        for (width, height) in [(80, 24), (160, 48)] {
            let name = format!("{}_{width}x{height}", view.name.to_lowercase());
            insta::assert_snapshot!(name, draw(&state, width, height));
        }
    }
}

#[test]
fn chains_and_sweeps_fit_80_columns() {
    let mut state = sample::eat();
    press(&mut state, "jjhhhh");
    // Everything but the run's id, which follows every default.
    let id = state.run().unwrap().id.clone();
    insta::assert_snapshot!("eat_runs", draw(&state, 80, 24).to_string().replace(&id, "0123456789ab"));
    press(&mut state, "4");
    insta::assert_snapshot!("eat_compare", draw(&state, 80, 24));
}

#[test]
fn a_long_title_and_a_note_are_shown_whole() {
    let mut state = sample::busy(1);
    state.experiments[2].jobs[1].run.as_mut().unwrap().note = Some("the targets have collapsed".into());
    assert!(shows(&state, "the targets have collapsed"));

    state.results = sample::eat().results.into_iter().filter(|row| row.experiment == "eat-self-training").collect();
    state.results.iter_mut().for_each(|row| row.variant = "finetune.labels=0.5".into());
    press(&mut state, "4");
    assert!(shows(&state, "0.85 + kNN)") && shows(&state, "finetune.labels=0.5"));
}

#[test]
fn enter_trains_the_chain_round_and_threshold_that_show() {
    let mut state = sample::eat();
    press(&mut state, "5");
    assert!(shows(&state, "eat-finetune · 2 seeds") && shows(&state, "Round 1, above 0.85"));
    press(&mut state, "]jj]]]");
    assert!(shows(&state, "eat-thresholds at 0.5") && shows(&state, "Round 3, above 0.50"));
    press(&mut state, "llj");
    assert!(shows(&state, "eat-thresholds at 0.7") && shows(&state, "Round 3, above 0.52"));
    let Some(Effect::Command(Command::Launch { experiment, how })) = press(&mut state, "\n") else {
        panic!("nothing was launched");
    };
    let set = |key| how.overrides.iter().find(|set| set.key == key).unwrap().value.to_string();
    assert_eq!(experiment, "eat-thresholds");
    assert_eq!(["self_train.threshold", "self_train.rounds", "sweep.seed"].map(set), ["0.52", "3", "[1,2]"]);

    state.chains.reverse();
    assert!(shows(&state, "eat-thresholds at 0.7"));

    press(&mut state, "[[[map");
    for text in ["Round 1, flexmatch 0.52", "clips, calibrated", "Right, at T ="] {
        assert!(shows(&state, text), "{text}");
    }
    let Some(Effect::Command(Command::Launch { how, .. })) = press(&mut state, "ml\n") else {
        panic!("nothing was launched")
    };
    let set = |key| how.overrides.iter().find(|set| set.key == key).unwrap().value.to_string();
    assert_eq!(["self_train.rule", "self_train.calibrated"].map(set), ["\"freematch\"", "true"]);
    assert!(how.overrides.iter().all(|set| set.key != "self_train.threshold"));

    let mut state = sample::empty();
    press(&mut state, "5");
    assert!(shows(&state, "Press 1") && press(&mut state, "\n").is_none());
}

#[test]
fn the_list_says_why_and_what_to_press() {
    for (keys, text) in [
        ("k", "the loss became NaN at step 412"),
        ("j", "every GPU is busy"),
        ("jj", "Press enter to launch"),
        ("jjj", "my-idea.toml:7"),
    ] {
        let mut state = sample::busy(1);
        press(&mut state, keys);
        assert!(shows(&state, text), "{text}");
    }
    assert!(draw(&sample::busy(1), 30, 5).to_string().contains("Too small"));
}

#[test]
fn the_header_shows_each_gpu_and_a_run_its_job() {
    let gpu = |number| {
        let memory = Some(Memory { used: 6_550_000_000, total: 80 << 30 });
        Gpu { number, processes: 1, memory, load: Some(91), ..Gpu::default() }
    };
    let mut state = sample::busy(1);
    state.experiments[2].jobs[1].run.as_mut().unwrap().job = Some(4711);
    state.update(Update::Gpus(vec![gpu(2)]));
    let wide = draw(&state, 160, 48).to_string();
    assert!(
        wide.lines().next().unwrap().contains("cuda:2  91%  6.1/80 GiB") && wide.contains("Slurm job 4711"),
        "{wide}"
    );
    state.update(Update::Gpus((0..8).map(gpu).collect()));
    assert_eq!(draw(&state, 80, 24).to_string().matches("91%").count(), 8);
}

#[test]
fn the_selection_stays_put_when_data_arrives() {
    let mut state = sample::busy(1);
    press(&mut state, "h");
    let mut experiments = sample::experiments();
    experiments[2].jobs.reverse();
    experiments.insert(0, sample::listed("another", None, None));
    state.update(Update::Experiments { experiments, problems: Vec::new() });
    assert_eq!(state.run().unwrap().id, "cyclegan-classifier");
}

#[test]
fn stop_takes_the_experiment_unless_a_run_is_picked() {
    let mut state = sample::busy(1);
    let stop = |target: &str| Some(Effect::Command(Command::Stop(target.into())));
    assert_eq!(press(&mut state, "s"), stop("cyclegan"));
    assert_eq!(press(&mut state, "ls"), stop("cyclegan-adapt"));
}

#[test]
fn quitting_waits_for_a_command_and_stays_if_it_fails() {
    for (outcome, quits) in [(Notice::News("done".into()), true), (Notice::Failure("no GPU".into()), false)] {
        let mut state = sample::busy(1);
        press(&mut state, "rq");
        assert!(!state.has_quit());
        state.update(Update::Done(outcome));
        assert_eq!(state.has_quit(), quits);
    }
    let mut state = sample::busy(1);
    press(&mut state, "rqq");
    assert!(state.has_quit());
}

#[test]
fn the_last_column_and_device_can_be_reached_on_either_split() {
    for (view, last) in [("3", "╭ ▸s6"), ("4d", "s6  ")] {
        let mut state = sample::busy(1);
        press(&mut state, view);
        assert!(shows(&state, "test split") && !shows(&state, last));
        press(&mut state, &format!("v{}", "l".repeat(if view == "3" { 8 } else { 20 })));
        assert!(shows(&state, "validation split") && shows(&state, last));
    }
}

#[test]
fn no_view_exceeds_the_terminals_colours() {
    for (depth, view) in itertools::iproduct!([Depth::Plain, Depth::Sixteen, Depth::Indexed], 0..VIEWS.len()) {
        let mut state = sample::busy(20);
        (state.theme.depth, state.place.view) = (depth, view);
        for colour in draw(&state, 80, 24).buffer().content.iter().flat_map(|cell| [cell.fg, cell.bg]) {
            let needs = match colour {
                Color::Reset => Depth::Plain,
                Color::Indexed(_) => Depth::Indexed,
                Color::Rgb(..) => panic!("true colour in view {view}"),
                _ => Depth::Sixteen,
            };
            assert!(needs as u8 <= depth as u8, "{colour} in view {view}");
        }
    }
}

#[test]
fn without_colour_the_view_and_the_selection_still_show() {
    let mut state = sample::busy(20);
    state.theme.depth = Depth::Plain;
    let screen = draw(&state, 80, 24);
    let reversed = screen.buffer().content.iter().filter(|cell| cell.modifier.contains(Modifier::REVERSED));
    assert_eq!(reversed.map(|cell| cell.symbol()).collect::<String>(), "1 Runs ");
    assert!(shows(&state, "▸● cyclegan") && shows(&state, "✗ generator"));
}

#[test]
fn a_thinned_curve_shows_its_spike_and_its_nan() {
    let mut state = sample::busy(20_000);
    press(&mut state, "2");
    assert!(shows(&state, "│1┤") && shows(&state, "×1 NaN"));
    assert_eq!(draw(&state, 80, 24).to_string().matches('×').count(), 2, "one in the title, and one on the curve");
}

#[test]
fn no_name_steers_the_terminal_from_any_view() {
    let mut state = sample::hostile();
    for view in 0..VIEWS.len() {
        press(&mut state, &(view + 1).to_string());
        state.notice = Some(Notice::News(state.workspace.clone()));
        let screen = draw(&state, 160, 48);
        let text: String = screen.buffer().content.iter().map(|cell| cell.symbol()).collect();
        assert!(
            text.contains("x\u{fffd}]0;") && !text.contains(|c: char| c.is_control() || c == '\u{202e}'),
            "{screen}"
        );
    }
}

#[test]
fn in_ascii_every_sign_of_ours_has_a_likeness() {
    for keys in ["1 ", "2.", "3b", "3w", "3w\n", "4bo", "5", "6", "7", "1n", "?"] {
        let mut state = sample::busy(570);
        press(&mut state, keys);
        let questions = draw(&state, 160, 48).to_string().matches(['?', '\u{fffd}']).count();
        state.theme.is_ascii = true;
        let screen = draw(&state, 160, 48).to_string();
        assert!(screen.is_ascii() && screen.matches('?').count() == questions, "{screen}");
    }
}

fn any_key() -> impl Strategy<Value = KeyCode> {
    use KeyCode::*;
    let others = [Up, Down, Left, Right, PageUp, PageDown, Tab, BackTab, Enter, Enter, Enter, Esc, Backspace];
    let typed = "12345678 ,.<>-+[]/?=abcdefgjlmnorstuvwxyz地".chars().map(Char);
    prop::sample::select(typed.chain(others).collect::<Vec<_>>())
}

fn any_size() -> impl Strategy<Value = (u16, u16)> {
    prop_oneof![(1..64u16, 1..20u16), (60..200u16, 16..60u16)]
}

fn seeded() -> ProptestConfig {
    ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_keys_at_any_size(
        sample in 0..7usize,
        view in 0..VIEWS.len(),
        presses in prop::collection::vec((any_key(), any_size()), 1..40),
    ) {
        let mut state = match sample {
            0 => sample::empty(),
            1..=3 => sample::busy([0, 1, 210][sample - 1]),
            4 => sample::hostile(),
            _ => sample::adaptation(),
        };
        state.place.view = view;
        for (key, (width, height)) in presses {
            state.press(key.into());
            let screen = draw(&state, width, height);
            prop_assert!(!screen.buffer().content.iter().any(|cell| cell.symbol().contains(char::is_control)));
        }
    }

    #[test]
    fn a_picture_of_any_values_stays_within_any_area(
        (width, height) in (0..40u16, 0..12u16),
        values in prop::collection::vec(prop::num::f32::ANY, 4..40),
        stroke in prop::sample::select(vec![Stroke::Line, Stroke::Dots]),
        ticks in prop::sample::select(vec![Ticks::Linear, Ticks::Logarithmic]),
    ) {
        let (theme, area) = (sample::empty().theme, ratatui::layout::Rect::new(2, 2, width, height));
        let axis = Axis::around("level", values.iter().map(|&value| value.into()), ticks);
        let points = values.windows(2).map(|two| (two[0].into(), two[1].into())).collect();
        let series = vec![Series { spreads: vec![1.0; 3], ..Series::new("", 0, stroke, points) }];
        let plot = Plot { title: String::new(), x: axis.clone(), y: axis.clone(), series };
        let image = Image { title: String::new(), x: axis.clone(), y: axis.clone(), scale: axis, rows: 2, values };
        let mut terminal = Terminal::new(TestBackend::new(44, 16)).unwrap();
        let frame = terminal.draw(|frame| {
            widgets::plot(&theme, frame, area, &plot, Some(0.5));
            widgets::image(&theme, frame, area, &image);
        });
        let frame = frame.unwrap();
        prop_assert!(frame.area.positions().all(|at| area.contains(at) || frame.buffer[at].symbol() == " "));
    }
}
