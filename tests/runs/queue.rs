//! Asking for runs, and stopping and removing them.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use super::*;

#[test]
fn only_seeds_are_averaged_and_a_failed_run_is_shown() {
    let bench = Bench::new();
    bench.write("experiments/wide.toml", "extends = \"na.toml\"\n[sweep]\nseed = [1, 2]\nclassifier.width = [2, 3]\n");
    bench.ok(&["run", "wide"]);
    let wild = ["--set", "classifier.learning_rate=100", "--set", "classifier.weight_decay=1"];
    let said = bench.refused(&[&["run", "gan-id", "--set", "classifier.epochs=50"][..], &wild].concat());
    assert!(said.contains("NaN") && said.contains("(classifier, failed)"), "{said}");

    let rows = bench.json(&["report", "accuracy", "wide", "gan-id"]);
    assert_eq!(rows[0]["split"], "test");
    let summary = |row: &Value| format!("{} {} {}", row["variant"], row["seeds"], row["unfinished"]).replace('"', "");
    assert_eq!(rows[..2].iter().map(summary).collect_vec(), ["classifier.width=2 2 ", "classifier.width=3 2 "]);
    assert!(summary(&rows[2]).ends_with("classifier.weight_decay=1.0 0 seed 1 failed"), "{}", rows[2]);
}

#[test]
fn remove_asks_first_and_spares_what_others_need() {
    let bench = Bench::new();
    bench.ok(&["run", "na", "generator"]);
    assert!(bench.refused(&["remove", "generator"]).contains("--yes"));
    let classifier = stage(&bench, "classifier");
    assert!(bench.refused(&["remove", classifier["id"].as_str().unwrap(), "--yes"]).contains("is built on"));
    bench.ok(&["remove", "generator", "--yes"]);
    let left = bench.json(&["list"]);
    assert_eq!((left.len(), left[0]["experiments"].to_string()), (1, r#"["na"]"#.into()));
}

#[test]
fn remove_refuses_a_live_run_even_if_it_came_alive_while_the_question_stood() {
    let bench = Bench::new();
    let run = ["run", "na", "--set", "classifier.epochs=1000000", "--detach"];
    bench.ok(&run);
    assert!(bench.refused(&["remove", "na", "--yes"]).contains("stop it first"));
    let ask = || {
        bench.ok(&["stop", "na"]);
        let mut command = common::terminal::command(&bench);
        command.args(["remove", "na"]);
        common::terminal::Workbench::showing(command, "[y/N]")
    };
    ask().press("\r").see("nothing was removed");
    let mut asked = ask();
    bench.ok(&run);
    asked.press("y\r").see("stop it first");
    ask().press("y\r").see("Removed 1 run.");
    assert!(bench.json(&["list"]).is_empty());
}

#[test]
fn a_mistake_is_named_with_its_line_before_anything_is_queued() {
    let bench = Bench::new();
    let cases = [
        ("[adapt]\nmodel = \"gan\"\ncylce = 1", "mine.toml:3: adapt.cylce: unknown key; did you mean \"cycle\"?"),
        (
            "[adapt]\nmodel = \"cyclgan\"",
            "mine.toml:2: adapt.model: unknown value \"cyclgan\"; did you mean \"cyclegan\"?",
        ),
        ("\u{feff}\r\n[clasifier]\r\nwidth = 1", "mine.toml:3: clasifier: unknown key; did you mean \"classifier\"?"),
        ("[sweep]\nclassifier.width = [4, 0]", "mine.toml:2: classifier.width: 0 is not between 1 and 256"),
        ("[classifier]\nwidth = \"wide\"", "mine.toml:2: classifier.width: invalid type"),
        ("[adapt]\nidentity = 1", "mine.toml:2: adapt.identity has no effect without adapt.model"),
        ("[pretrain]\nsteps = 1", "mine.toml:2: pretrain.steps has no effect without finetune.from = \"pretrain\""),
        ("finetune.from = 'scratch'\neat.heads = 5", "mine.toml:2: eat.heads: must divide the width, 768"),
        ("finetune.from = 'published'", "mine.toml:1: finetune.from: name the folder or file"),
        ("finetune.from = 'scratch'\nself_train.rounds = 1", "hide some with finetune.labels"),
        ("classifier.augment.mixp = 1", "mine.toml:1: classifier.augment.mixp: unknown key; did you mean \"mixup\"?"),
        ("extends = \"mine.toml\"", "mine.toml:1: extends goes in a circle"),
        ("seed = 1\n[adapt", "mine.toml:2: "),
    ];
    for (text, expected) in cases {
        bench.write("experiments/mine.toml", text);
        let said = bench.refused(&["run", "na", "mine"]);
        assert!(said.contains(expected), "{said}");
    }
    assert!(bench.refused(&["run", "cyclegn"]).contains("did you mean \"cyclegan\"?"));
    assert!(bench.refused(&["run", "na", "--set", "adapt.epochs=1"]).contains("would have no effect"));
    fs::remove_file(bench.corpus().join("park-0-b.wav")).unwrap();
    assert!(bench.refused(&["run", "na"]).contains("park-0-b.wav"));
    assert!(bench.json(&["list"]).is_empty());
}

#[test]
fn a_run_outlives_the_terminal_that_queued_it() {
    let bench = Bench::new();
    let terminal = portable_pty::native_pty_system().openpty(portable_pty::PtySize::default()).unwrap();
    let mut command = portable_pty::CommandBuilder::new(common::PROGRAM);
    command.args(["-C", bench.path().to_str().unwrap(), "run", "na", "--detach"]);
    assert!(terminal.slave.spawn_command(command).unwrap().wait().unwrap().success());
    drop(terminal);
    assert_eq!(bench.wait_for(|run| run["status"] == "finished")["step"], 12);
}

#[test]
fn stopping_an_experiment_spares_the_classifier_that_another_asked_for() {
    let bench = Bench::new();
    bench.ok(&["run", "na", "generator", "--set", "classifier.epochs=1000000", "--detach"]);
    bench.wait_for(|run| run["status"] == "running");
    bench.ok(&["stop", "generator"]);
    assert_eq!([&stage(&bench, "classifier")["status"], &stage(&bench, "adapt")["status"]], ["running", "stopped"]);
}

#[test]
fn a_moved_corpus_keeps_its_runs_and_a_retrained_classifier_is_noted() {
    let bench = Bench::new();
    bench.ok(&["run", "generator"]);
    fs::rename(bench.corpus(), bench.path().join("moved")).unwrap();
    bench.write("sceneshift.toml", "compute = \"cpu\"\n[corpus]\npath = \"moved\"\n");
    bench.ok(&["run", "generator"]);
    let adapt = stage(&bench, "adapt");
    assert!(bench.json(&["list"]).len() == 2 && !attempt(&adapt, 2).exists());
    assert!(fs::read_to_string(attempt(&adapt, 1).with_file_name("run.json")).unwrap().contains("\"moved\""));

    assert!(!bench.ok(&["report", "accuracy"]).contains("earlier training"));
    bench.ok(&["run", "na", "--again"]);
    assert!(bench.ok(&["report", "accuracy"]).contains("generator (outdated): it used an earlier training"));
}

#[test]
fn a_long_chain_is_spared_stopped_and_resumed_as_a_whole() {
    let bench = Bench::new();
    bench.ok(&["run", "eat-finetune", "eat-self-training", "--set", "pretrain.steps=100000000", "--detach"]);
    bench.wait_for(|run| run["status"] == "running");
    let statuses = || bench.json(&["list"]).iter().map(|run| run["status"].as_str().unwrap()).join(" ");
    bench.ok(&["stop", "eat-self-training"]);
    assert_eq!(statuses(), "running queued queued stopped stopped stopped");
    bench.ok(&["stop", "eat-finetune"]);
    assert_eq!(statuses(), ["stopped"; 6].join(" "));

    let last = bench.json(&["list"]).pop().unwrap();
    assert_eq!(bench.ok(&["resume", last["id"].as_str().unwrap(), "--detach"]).lines().count(), 5);
    bench.wait_for(|run| run["stage"] == "pretrain" && run["status"] == "running");
    let said = String::from_utf8(bench.output(&["resume", "eat-finetune", "--detach"]).stderr).unwrap();
    assert!(said.contains("Resuming 1 run."), "{said}");
}

#[test]
fn a_failure_at_the_head_of_a_chain_ends_the_wait_for_all_of_it() {
    let wild =
        ["--set", "pretrain.learning_rate=100", "--set", "pretrain.weight_decay=1", "--set", "pretrain.steps=99"];
    let said = Bench::new().refused(&[&["run", "eat-self-training"][..], &wild].concat());
    assert!(said.contains("NaN") && said.contains("(pretrain, failed)") && said.contains("5 runs did not"), "{said}");
}

fn run_on_cores(bench: &Bench, cores: &str, args: &[&str]) {
    let mut command = Command::new(common::PROGRAM);
    let output = command.current_dir(bench.path()).env("RAYON_NUM_THREADS", cores).arg("run").args(args).output();
    assert!(output.as_ref().unwrap().status.success(), "{output:?}");
}

#[test]
fn small_runs_train_side_by_side_one_a_core() {
    let bench = Bench::new();
    run_on_cores(&bench, "3", &["na", "--seeds", "1,2,3,4", "--set", "classifier.epochs=1000000", "--detach"]);
    for seed in 1..=3 {
        bench.wait_for(|run| run["seed"] == seed && run["status"] == "running");
    }
    bench.wait_for(|run| run["seed"] == 4 && run["detail"] == "waits for its turn on cpu");
}

#[test]
fn runs_that_fill_a_cold_cache_together_equal_runs_made_in_turn() {
    let [together, in_turn] = ["6", "1"].map(|cores| {
        let bench = Bench::new();
        run_on_cores(&bench, cores, &["na", "--seeds", "1,2,3"]);
        bench.json(&["list"]).iter().map(|run| outputs(run).probabilities).collect_vec()
    });
    assert_eq!(together, in_turn);
}

#[test]
fn a_run_that_is_moved_to_the_front_starts_first_with_the_run_before_it() {
    let bench = Bench::new();
    // With one core, a worker trains one run at a time.
    let on_one_core = |args: &[&str]| {
        let mut command = Command::new(common::PROGRAM);
        String::from_utf8(
            command.args(args).env("RAYON_NUM_THREADS", "1").current_dir(bench.path()).output().unwrap().stdout,
        )
        .unwrap()
    };
    let lock = bench.keep_worker_out();
    let ids = on_one_core(&["run", "generator", "--seeds", "1,2,3", "--detach"]);
    let ids = ids.lines().collect_vec();
    bench.ok(&["first", ids[5]]);
    drop(lock);
    on_one_core(&["run", "generator", "--seeds", "1,2,3"]);
    let ended = |id: &&&str| {
        fs::metadata(bench.runs().open(id).unwrap().result.unwrap().weights()).unwrap().modified().unwrap()
    };
    assert_eq!(ids.iter().sorted_by_key(ended).copied().collect_vec(), [4, 5, 0, 1, 2, 3].map(|at| ids[at]));
}

/// Held until the file is dropped.
fn hold_queue_lock(bench: &Bench) -> fs::File {
    let lock = fs::File::open(bench.path().join("runs/workers/queue")).unwrap();
    lock.lock().unwrap();
    lock
}

#[test]
fn remove_refuses_a_run_that_a_concurrent_launch_builds_on() {
    let bench = Bench::new();
    bench.ok(&["run", "na", "generator"]);
    let adapt = bench.runs().open(stage(&bench, "adapt")["id"].as_str().unwrap()).unwrap();
    bench.ok(&["remove", "generator", "--yes"]);

    // The test acts as a launch that has the lock while `remove` makes its first scan.
    let lock = hold_queue_lock(&bench);
    let mut command = Command::new(common::PROGRAM);
    command.args(["remove", "na", "--yes"]).current_dir(bench.path()).stderr(Stdio::piped());
    let mut remove = command.spawn().unwrap();
    let mut lines = BufReader::new(remove.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().ends_with("finished"));
    bench.runs().queue(None, &adapt.spec, None, adapt.request.compute, false).unwrap();
    drop(lock);

    let stderr = lines.join("\n");
    assert_eq!(remove.wait().unwrap().code(), Some(1), "{stderr}");
    assert!(stderr.contains("is built on"), "{stderr}");
    assert_eq!(stage(&bench, "classifier")["status"], "finished");
}

#[test]
fn a_launch_that_races_with_remove_always_finishes() {
    let bench = Bench::new();
    for _ in 0..5 {
        bench.ok(&["run", "na"]);
        std::thread::scope(|scope| {
            scope.spawn(|| bench.output(&["remove", "na", "--yes"]));
            bench.ok(&["run", "generator"]);
        });
        assert_eq!(bench.json(&["list"]).iter().map(|run| &run["status"]).collect_vec(), ["finished"; 2]);
        bench.ok(&["remove", "generator", "--yes"]);
    }
}
