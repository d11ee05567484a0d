//! Comparing, finding and taking away.

use itertools::Itertools;

use super::*;
use crate::corpus::Split;
use crate::report::figure::{Figure, Medium};
use crate::tui::command::Content;
use crate::tui::views::probe;

fn lines(state: &State) -> Vec<(String, usize, usize)> {
    state.overlay.strands(state).into_iter().map(|strand| (strand.name, strand.colour, strand.seeds.len())).collect()
}

#[test]
fn every_page_fits_80_columns() {
    for (name, keys) in [
        ("overlay", " j2aa,,"),
        ("baseline", "4lllbllo"),
        ("settings", "4]]"),
        ("sweep", "jj4]]]"),
        ("difference", "3bjlllllll"),
        ("cell", "j3w"),
        ("clips", "j3w\n"),
    ] {
        let mut state = sample::adaptation();
        press(&mut state, keys);
        insta::assert_snapshot!(name, draw(&state, 80, 24));
    }
}

#[test]
fn marks_overlay_and_a_line_keeps_its_colour() {
    let mut state = sample::adaptation();
    press(&mut state, " j 2");
    let both = lines(&state);
    assert_eq!(both, [("na classifier".into(), 0, 3), ("cyclegan adapt".into(), 1, 3)]);
    press(&mut state, "k j");
    assert_eq!(lines(&state), both[1..]);
    press(&mut state, "m");
    assert_eq!(lines(&state).iter().map(|line| &line.0[15..]).collect_vec(), ["seed 1", "seed 2", "seed 3"]);

    let cyclegan = state.experiments[1].jobs.iter_mut().rfind(|job| job.key.seed == 3);
    cyclegan.unwrap().run.as_mut().unwrap().origin = "other".into();
    press(&mut state, "m");
    assert_eq!(lines(&state).iter().map(|line| line.2).collect_vec(), [2, 1], "another corpus is not averaged in");
}

#[test]
fn the_cursor_reads_what_was_recorded() {
    let mut state = sample::busy(570);
    press(&mut state, &format!("2{}<<<<<", ",".repeat(19)));
    assert!(shows(&state, "cycle at step 295"), "{}", draw(&state, 80, 24));
    press(&mut state, "++++>>>>>");
    assert!(shows(&state, "cycle at step 300") && shows(&state, "cyclegan adapt  1.5 "));
    assert!(shows(&state, "zoomed") && !shows(&state, "─500"));
    press(&mut state, "]]f");
    assert!(shows(&state, &format!("cyclegan adapt  {}", 100.0_f32 / 350.0)) && !shows(&state, "discriminator"));
    press(&mut state, "w");
    assert!(shows(&state, "generator at 71.25 s"));
}

#[test]
fn a_filter_narrows_every_view_as_it_is_typed() {
    let mut state = sample::adaptation();
    press(&mut state, "/WEI");
    assert!(shows(&state, "weights") && !shows(&state, "cyclegan"));
    press(&mut state, " identity=2 cycle=20\n4");
    assert!(shows(&state, "identity=2.0") && !shows(&state, "identity=1.0") && shows(&state, "test split"));
    assert_eq!(lines(&state).len(), 1);
    press(&mut state, "/x\n1");
    assert!(shows(&state, "No experiment has those"));
    press(&mut state, "\x1b 4");
    assert!(shows(&state, "test split") && shows(&state, "1 marked") && !shows(&state, "weights"));
}

#[test]
fn what_is_taken_away_is_what_shows() {
    let mut state = sample::adaptation();
    let Some(Effect::Copy(markdown)) = press(&mut state, "4lllocm") else { panic!("nothing was copied") };
    let best = markdown.lines().nth(4).unwrap().split('|').map(str::trim).collect_vec();
    assert_eq!(best[1], "weights adapt.cycle=2.0 adapt.identity=2.0");
    press(&mut state, "kkkkkkk");
    assert!(shows(&state, &format!("{}*", best[4].trim_matches('*'))), "{markdown}");

    let Some(Effect::Command(Command::Export(path, Content::Figure(Figure::Heat(heat), Medium::Svg)))) =
        press(&mut state, "3wx\t\n")
    else {
        panic!("nothing was saved");
    };
    assert_eq!(path.to_str(), Some("exports/confusion.svg"));
    assert!(heat.title.contains("identity=2.0, device s5, test split, 3 seeds"), "{}", heat.title);
    assert!(press(&mut state, "x.png\n").is_none() && shows(&state, "must end in"));
}

#[test]
fn tables_show_test_and_sweeps_validation_until_the_split_is_switched() {
    let mut state = sample::adaptation();
    press(&mut state, "jj6");
    assert_eq!(probe(&state).unwrap().split, Split::Test);
    for (keys, expected) in [
        ("3", "test split"),
        ("4", "test split"),
        ("]]]", "validation split"),
        ("v", "test split"),
        ("v", "validation split"),
        ("[[[", "test split"),
        ("v", "validation split"),
        ("v", "test split"),
        ("]]]", "validation split"),
    ] {
        press(&mut state, keys);
        assert!(shows(&state, expected), "{keys}: {}", draw(&state, 80, 24));
    }
}
