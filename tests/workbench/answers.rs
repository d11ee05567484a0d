//! Which model is better, and why, from the keyboard.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use serde_json::Value;

use crate::common::terminal::Workbench;
use crate::common::{Bench, until};

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn the_worst_device_and_scene_under_cyclegan_lead_to_a_clip_and_its_spectra() {
    let bench = Bench::new();
    bench.ok(&["run", "cyclegan"]);
    let adapted = |args: &[&str]| bench.json(args).into_iter().filter(|row| row["stage"] == "adapt").collect_vec();
    let recalls =
        adapted(&["report", "confusion"]).into_iter().filter(|cell| cell["true"] == cell["predicted"]).collect_vec();
    let lowest = recalls.iter().map(|cell| number(&cell["percent"])).fold(100.0, f64::min);
    assert!(lowest < 100.0, "the tiny model must make a mistake");

    let mut workbench = Workbench::open(&bench);
    let (scene, device) = workbench.press("/cyclegan\r3").wait("the worst", |screen| {
        let (scene, rest) = screen.split_once("Worst: ")?.1.split_once(" on ")?;
        Some((scene.to_owned(), rest.split_once(", recall")?.0.to_owned()))
    });
    assert!(
        recalls.iter().any(|cell| cell["true"] == *scene && cell["device"] == *device && cell["percent"] == lowest)
    );

    let mistakes = adapted(&["report", "clips", "--device", &device, "--true", &scene]);
    workbench.press("w").see(&format!("{scene} taken for ")).press("\r").see("votes");
    let clip = workbench.wait("a mistaken clip", |screen| {
        mistakes.iter().find(|clip| screen.contains(&format!("▸{}", text(&clip["file"])))).cloned()
    });
    // The run saved this distance from cached features. The view works it out anew, from the audio.
    workbench.press("\r").see(&format!("Adapted, LSD {:.3}", number(&clip["lsd"])));
    workbench.see(&format!("{} · {scene}", text(&clip["file"]))).see("Source device a").see("▀▀▀▀");
    workbench.press("]").see("After adaptation: mean level").press("]g").see("by scene").see("After adaptation: t-SNE");
}

#[test]
fn a_sweep_is_launched_judged_on_validation_and_exported() {
    let bench = Bench::new();
    bench.ok(&["run", "na"]);
    let mut workbench = Workbench::open(&bench);
    workbench.press("/cyclegan\rnident").see("adapt.identity").press("\t1,5,10\t1-3").see("12 runs: 11 new, 1 reused");
    workbench.press("\r").see("cyclegan: queued 11 runs (classifier, adapt), reusing 1");
    until("the sweep's end", || {
        bench
            .ok(&["run", "cyclegan", "--seeds", "1,2,3", "--set", "sweep.adapt.identity=[1,5,10]"])
            .is_empty()
            .then_some(())
    });

    let rows = bench.json(&["report", "accuracy", "cyclegan", "--split", "validation"]);
    assert_eq!(rows.iter().map(|row| number(&row["seeds"])).collect_vec(), [3.0; 4]);
    let title = |row: &Value| {
        if row["stage"] == "adapt" {
            format!("cyclegan {}", text(&row["variant"]))
        } else {
            "cyclegan (classifier)".into()
        }
    };
    let ranked =
        rows.iter().skip(1).sorted_by(|a, b| number(&b["target"]).total_cmp(&number(&a["target"]))).collect_vec();
    let (best, next) = (title(ranked[0]), title(ranked[1]));
    let versus = bench.json(&["report", "accuracy", "cyclegan", "--split", "validation", "--baseline", &next]);
    let lead = versus.iter().find(|row| title(row) == best).unwrap();
    let [mean, low, high] = ["difference", "difference_low", "difference_high"].map(|column| number(&lead[column]));
    let verdict = if low > 0.0 { "beyond" } else { "within" };

    workbench.press("/ identity\r4").see("on the test split").read(&format!("by accuracy on target: {best}."));
    workbench.press("v").see("on the validation split");
    workbench.read(&format!("Best on target: {best}. Against the next, {next}: {mean:+.1} [{low:+.1}, {high:+.1}] over 3 seeds, {verdict} noise."));

    workbench.press("x").see("exports/compare.csv").press("\r").see("Saved exports/compare.csv");
    let printed = bench.ok(&["report", "accuracy", "cyclegan", "--split", "validation", "--format", "csv"]);
    let expected: String = printed.split_inclusive('\n').filter(|line| !line.contains(",classifier,")).collect();
    assert_eq!(fs::read_to_string(bench.path().join("exports/compare.csv")).unwrap(), expected);
    workbench.press("x\r").see("Saved exports/compare-2.csv");
    workbench.press("cc").receive(&format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(expected)));
    workbench.press("]]]x\r").see("Saved exports/compare.pdf");
}

#[test]
fn changes_are_checked_as_they_are_typed_and_saved_as_an_experiment() {
    let bench = Bench::new();
    let mut workbench = Workbench::open(&bench);
    workbench.press("/cyclegan\rnadapt.cylce=2 ").see("unknown key; did you mean");
    workbench
        .press("\x15adapt.cycle=2,4\t2\t\tweak")
        .see("3 runs: 3 new")
        .press("\r")
        .see("Saved experiments/weak.toml");
    workbench.see("▸  weak").see("adapt.cycle=4.0");
    assert!(bench.json(&["list"]).is_empty());
    assert!(bench.ok(&["run", "weak", "--dry-run"]).starts_with("3 runs: 3 new"));
    assert!(bench.refused(&["run", "na", "--save-as", "WEAK"]).contains("already"));
}

#[test]
fn spectra_show_a_generator_that_is_still_training() {
    let bench = Bench::new();
    bench.ok(&["run", "generator", "--set", "adapt.epochs=1000000", "--detach"]);
    bench.wait_for(|run| run["stage"] == "adapt" && run["step"].as_u64() > Some(20));
    let mut workbench = Workbench::open(&bench);
    workbench.press("6").read("generator of epoch").see("validation split").see("Adapted, LSD");
}
