//! Launching and watching runs, and the terminal itself.

use std::io::Read;
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::Signal;

use crate::common::terminal::{SIZE, Workbench, command};
use crate::common::{Bench, PATIENCE, process};

#[test]
fn a_run_outlives_the_workbench_that_launched_it() {
    let bench = Bench::new();
    bench.write("experiments/na.toml", "extends = 'base.toml'\n[classifier]\nepochs = 1000000\n");
    let mut first = Workbench::open(&bench);
    let step = first.press("\r2").curve_beyond(0);
    let step = first.curve_beyond(step);
    first.press("q").ends_with_the_terminal_restored();

    let mut second = Workbench::showing(command(&bench), "2 Curves");
    let step = second.see("running on cpu").curve_beyond(step);
    second.curve_beyond(step);
    let step = second.press("s").see("stopped on cpu").curve_beyond(0);
    second.press("r").see("running on cpu").curve_beyond(step);
    second.press("r").see("na: resumed 0 runs");
    second.press("7").see(": validation accuracy");
}

#[test]
fn a_launched_experiment_ends_in_matrices_and_tables() {
    let bench = Bench::new();
    let mut workbench = Workbench::open(&bench);
    workbench.press("j\r").see("✓ generator");
    workbench
        .press("3")
        .see("╭ generator · ")
        .see("test split · 1 seed")
        .see("a (source)")
        .see("metro_station")
        .see("recall");
    workbench.press("lll").see("▸all · ");

    for (keys, split) in [("4", "test"), ("v", "validation")] {
        let rows = bench.json(&["report", "accuracy", "generator", "--split", split]);
        let accuracy = format!("{:.1}", rows.last().unwrap()["all"].as_f64().unwrap());
        workbench.press(keys).see(&format!("classes, on the {split} split")).see(&accuracy);
    }
    workbench.press("]").see("Log-spectral distance on the validation split");
}

#[test]
fn a_threshold_is_previewed_and_then_trained_on_the_runs_before_it() {
    let bench = Bench::new();
    bench.ok(&["run", "eat-finetune", "--seeds", "3", "--set", "finetune.steps=12"]);
    let reported = |threshold| bench.json(&["report", "thresholds", "--threshold", threshold]).remove(0);
    let verdict = |threshold| format!("Round 1, above {threshold}: {} accepted", reported(threshold)["accepted"]);
    assert!(reported("0.30")["accepted"].as_u64() > reported("0.99")["accepted"].as_u64());

    let mut workbench = Workbench::open(&bench);
    workbench.press("5").see(&verdict("0.85")).press(&"l".repeat(20)).see(&verdict("0.99"));
    workbench.press(&"h".repeat(69)).see(&verdict("0.30"));
    workbench.press("\r").see("eat-finetune: queued 2 runs (round 1, knn), reusing 2");

    bench.wait_for(|run| run["stage"] == "self_train" && run["status"] == "finished");
    let accuracy = reported("0.30")["accuracy"].as_f64().unwrap();
    workbench.see(&format!("0.30:\u{a0}{accuracy:.1}")).press("]").see("Since round 1");
    let runs = bench.json(&["list"]);
    let count = |stage| runs.iter().filter(|run| run["stage"] == stage).count();
    assert_eq!(["pretrain", "finetune", "self_train"].map(count), [1, 1, 1]);

    let clip_path = bench.corpus().join("park-6-a.wav");
    bench.ok(&["run", "eat-self-training", "--seeds", "3", "--set", "finetune.steps=12"]);
    let message = bench.refused(&["predict", "eat-self-training", clip_path.to_str().unwrap()]);
    assert!(message.contains("sceneshift run eat-self-training --set self_train.threshold=0.3\n"), "{message}");
}

#[test]
fn a_rule_without_a_threshold_is_trained_from_a_sweep_of_thresholds() {
    let bench = Bench::new();
    // With every label shown and fixed splits, `corpus.split_seed` has no effect, and must not be among the overrides.
    let manifest = fs::read_to_string(bench.corpus().join("manifest.csv")).unwrap();
    bench.write("corpus/manifest.csv", &manifest.replace("park-0-a.wav,park", "park-0-a.wav,"));
    bench.ok(&["run", "eat-thresholds", "--set", "finetune.labels=1"]);
    let mut workbench = Workbench::open(&bench);
    workbench.press("5").see("Round 1, above").press("mm").see("Round 1, freematch");
    workbench.press("\r").see("eat-thresholds: queued 1 run (round 1), reusing 2");
}

#[test]
fn a_label_corrected_while_the_workbench_is_open_outdates_its_rows() {
    let bench = Bench::new();
    bench.ok(&["run", "na"]);
    let mut workbench = Workbench::open(&bench);
    workbench.press("4").see("Trained on labels of a");
    let manifest = fs::read_to_string(bench.corpus().join("manifest.csv")).unwrap();
    bench.write("corpus/manifest.csv", &manifest.replace("park-0-a.wav,park", "park-0-a.wav,metro"));
    workbench.read("na (outdated): the corpus has changed");
    workbench.press("3").see("╭ na (outdated) · ");
    workbench.press("1").read("Outdated: the corpus has changed");
}

#[test]
fn a_broken_file_shows_its_fault_until_it_is_saved_again() {
    let bench = Bench::new();
    let mut workbench = Workbench::open(&bench);
    workbench.press("e").see("editing").press("sede = 3\n").see("broken file").see("na.toml:1").see("cyclegan-all");

    bench.write("saved", "description = 'Mended'");
    fs::rename(bench.path().join("saved"), bench.path().join("experiments/na.toml")).unwrap();
    workbench.see("Mended");
}

#[test]
fn changes_that_raise_no_event_show_too() {
    let bench = Bench::new();
    bench.write("experiments/na.toml", "extends = '../elsewhere'");
    let mut workbench = Workbench::open(&bench);
    workbench.see("broken file");
    bench.write("elsewhere.toml", "extends = 'experiments/base'");
    workbench.see("Press enter to launch");
    bench.ok(&["run", "na"]);
    workbench.see("✓ na");
    bench.ok(&["remove", "na", "--yes"]);
    workbench.see("Press enter to launch");
}

#[test]
fn signals_leave_the_terminal_as_it_was() {
    let bench = Bench::new();
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        let mut workbench = Workbench::open(&bench);
        process::send(workbench.child.process_id().unwrap(), signal);
        workbench.ends_with_the_terminal_restored();
    }
}

#[test]
fn it_exits_when_its_terminal_vanishes_without_a_signal() {
    let bench = Bench::new();
    let pty = portable_pty::native_pty_system().openpty(SIZE).unwrap();
    let mut command = command(&bench);
    command.set_controlling_tty(false);
    let mut child = pty.slave.spawn_command(command).unwrap();
    pty.master.try_clone_reader().unwrap().read_exact(&mut [0; 1000]).unwrap();
    drop(pty);

    let deadline = Instant::now() + PATIENCE;
    while child.try_wait().unwrap().is_none() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(20));
    }
    let ended = child.try_wait().unwrap();
    if ended.is_none() {
        child.kill().unwrap();
    }
    assert!(ended.is_some_and(|status| status.success()));
}

#[test]
fn two_workbenches_and_a_script_start_a_run_once() {
    let bench = Bench::new();
    let mut workbenches = [(); 2].map(|()| Workbench::open(&bench));
    for workbench in &mut workbenches {
        workbench.press("\r");
    }
    bench.ok(&["run", "na"]);
    for workbench in &mut workbenches {
        workbench.see("✓ na");
    }
    let runs = bench.runs().scan().runs;
    assert_eq!((runs.len(), runs[0].request.attempt), (1, 1));
    assert_eq!(fs::read_to_string(runs[0].requested().log()).unwrap().matches("attempt 1 of").count(), 1);
}

#[test]
fn the_screen_says_why_a_run_died_and_resumes_it() {
    let bench = Bench::new();
    bench.write("experiments/na.toml", "extends = 'base.toml'\n[classifier]\nepochs = 1000000\n");
    let mut workbench = Workbench::open(&bench);
    workbench.press("\r");
    process::send(bench.training(1).1, Signal::KILL);
    workbench.see("was killed").press("r");
    process::send(bench.training(2).1, Signal::ABORT);
    workbench.see("SIGABRT");
}
