//! What the tables of `report` and `list` say about splits, stages, classes and unreadable runs.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::*;

const NOBODY: u32 = 65_534;

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// Root ignores permissions, so it runs the program as another user.
fn run_unprivileged(bench: &Bench, args: &[&str]) -> std::process::Output {
    let mut command = Command::new(common::PROGRAM);
    if rustix::process::geteuid().is_root() {
        let program = bench.path().join("program");
        if !program.exists() {
            assert!(Command::new("cp").arg(common::PROGRAM).arg(&program).status().unwrap().success());
        }
        set_mode(bench.path(), 0o755);
        command = Command::new(program);
        command.uid(NOBODY).gid(NOBODY);
    }
    command.arg("-C").arg(bench.path()).args(args).output().unwrap()
}

#[test]
fn a_tried_threshold_and_a_queued_eat_run_leave_the_table_of_a_gan_as_it_was() {
    let bench = Bench::new();
    bench.ok(&["run", "na", "gan-id-tr"]);
    let read_gan_row = || {
        let rows = bench.json(&["report", "accuracy", "--baseline", "na"]);
        rows.into_iter().find(|row| row["stage"] == "adapt").unwrap()
    };
    let expected = read_gan_row();
    assert_eq!([&expected["split"], &expected["ranked_on"]], ["test", "target"]);

    bench.ok(&["run", "eat-finetune"]);
    bench.ok(&["run", "eat-finetune", "--set", "self_train.rounds=1", "--set", "self_train.threshold=0.6"]);
    assert_eq!(read_gan_row(), expected);
    bench.ok(&["run", "eat-scratch", "--set", "finetune.steps=100000000", "--detach"]);
    assert_eq!(read_gan_row(), expected);
    let latex = bench.ok(&["report", "accuracy", "--baseline", "na", "--format", "latex"]);
    let title = latex.lines().find(|line| line.starts_with("\\multicolumn")).unwrap();
    assert!(title.contains("on the test split; difference on target from na"), "{latex}");
    assert_eq!(bench.json(&["report", "confusion"])[0]["split"], "test");
    assert_eq!(bench.json(&["report", "thresholds"])[0]["split"], "validation");
}

#[test]
fn a_gan_without_its_adapt_run_is_no_row_baseline_or_model() {
    let bench = Bench::new();
    bench.ok(&["run", "gan-id-tr"]);
    bench.ok(&["remove", stage(&bench, "adapt")["id"].as_str().unwrap(), "--yes"]);
    for table in ["accuracy", "lsd", "confusion", "clips", "settings"] {
        let text = bench.ok(&["report", table, "gan-id-tr"]);
        assert!(text.contains("gan-id-tr (classifier)"), "{text}");
    }
    let figure_paths = bench.ok(&["export", "gan-id-tr", "--figures", bench.path().join("figures").to_str().unwrap()]);
    assert!(figure_paths.lines().all(|path| path.contains("classifier")), "{figure_paths}");
    let corpus = bench.corpus();
    for args in
        [&["report", "accuracy", "--baseline", "gan-id-tr"][..], &["predict", "gan-id-tr", corpus.to_str().unwrap()]]
    {
        assert!(bench.refused(args).contains("has no run of its final stage"));
    }
}

#[test]
fn a_constant_prediction_on_a_device_with_one_class_is_marked() {
    let bench = Bench::new();
    let manifest = fs::read_to_string(bench.corpus().join("manifest.csv")).unwrap();
    let lines = manifest.lines().filter(|line| !line.contains("-c.wav") || line.starts_with("park")).collect_vec();
    bench.write("corpus/manifest.csv", &lines.join("\n"));
    let test_files = lines.iter().filter(|line| line.ends_with(",test")).map(|line| line.split(',').next().unwrap());
    let predictions = test_files.map(|file| format!("{file},park\n")).join("");
    bench.write("predictions.csv", &format!("file,predicted\n{predictions}"));
    bench.ok(&["import", "constant", bench.path().join("predictions.csv").to_str().unwrap()]);

    for format in ["text", "md", "latex"] {
        let table = bench.ok(&["report", "accuracy", "--format", format]);
        assert_eq!(table.matches("100.0 (1/3 classes)").count(), 2, "{table}");
        assert_eq!(table.matches("100.0").count(), 2, "{table}");
    }
    let row = bench.json(&["report", "accuracy"]).remove(0);
    assert_eq!(row["partial_means"], "new: 1/3 classes, device_c: 1/3 classes");
}

#[test]
fn an_unreadable_seed_is_counted_and_named() {
    let bench = Bench::new();
    bench.ok(&["run", "generator", "--seeds", "1,2,3"]);
    let run = bench.json(&["list"]).into_iter().find(|run| run["stage"] == "adapt" && run["seed"] == 2).unwrap();
    let id = run["id"].as_str().unwrap();
    let run_directory = Path::new(run["path"].as_str().unwrap());
    let read_stdout = |args: &[&str]| String::from_utf8(run_unprivileged(&bench, args).stdout).unwrap();
    assert!(!read_stdout(&["list"]).contains("unreadable"));

    for (relative_path, mode) in
        [("", 0o000), ("", 0o444), ("", 0o111), ("run.json", 0), ("experiments", 0), ("attempt-1", 0)]
    {
        let path = run_directory.join(relative_path);
        set_mode(&path, mode);
        let list = run_unprivileged(&bench, &["list", "--format", "json"]);
        let latex = read_stdout(&["report", "accuracy", "--format", "latex"]);
        let csv = read_stdout(&["report", "accuracy", "--format", "csv"]);
        set_mode(&path, 0o755);

        let runs: Vec<Value> = serde_json::from_slice(&list.stdout).unwrap();
        assert_eq!(runs.len(), 6, "{path:?} {mode:o}");
        assert_eq!([&runs[5]["id"], &runs[5]["status"]], [id, "unreadable"], "{path:?} {mode:o}");
        assert!(String::from_utf8(list.stderr).unwrap().starts_with("1 unreadable run:"));
        assert!(latex.contains("generator & 2/3 (1 unreadable) &"), "{latex}");
        assert!(csv.contains(&format!("seed 2 unreadable (run {id})")), "{csv}");
    }

    fs::remove_file(run_directory.join("run.json")).unwrap();
    assert!(bench.ok(&["report", "accuracy"]).contains(&format!("Left out 1 unreadable run: {id}.")));

    set_mode(&bench.path().join("runs"), 0o000);
    let list = run_unprivileged(&bench, &["list"]);
    set_mode(&bench.path().join("runs"), 0o755);
    assert!(!list.status.success() && String::from_utf8(list.stderr).unwrap().contains("cannot read"));
}

#[test]
fn an_unreadable_run_of_any_seed_is_counted_and_named() {
    let bench = Bench::new();
    bench.ok(&["run", "na", "--seeds", "1,42"]);
    let run = bench.json(&["list"]).into_iter().find(|run| run["seed"] == 42).unwrap();
    let id = run["id"].as_str().unwrap();
    bench.write(&format!("runs/{id}/run.json"), "damaged");
    for (table, format) in itertools::iproduct!(["accuracy", "confusion"], ["text", "md", "latex"]) {
        let text = bench.ok(&["report", table, "na", "--format", format]);
        assert!(text.contains(&format!("Left out 1 unreadable run: {id}. A mean may lack a seed")), "{text}");
    }

    bench.write("experiments/na.toml", "extends = 'base'\nsweep.seed = [1, 42]");
    assert!(bench.ok(&["report", "accuracy"]).contains("1/2 (1 unreadable)"));
    assert_eq!(bench.json(&["report", "accuracy"])[0]["unfinished"], format!("seed 42 unreadable (run {id})"));
}
