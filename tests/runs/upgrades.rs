//! Workspaces that another version saved. `tests/saved/README.md` says what each holds.

use std::process::Command;

use sceneshift::files;

use super::*;

const EXPERIMENTS: [&str; 2] = ["cyclegan", "eat"];

/// A copy, which is also a workspace that has moved.
fn saved(name: &str) -> Bench {
    let (bench, original) = (Bench::empty(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/saved").join(name));
    assert!(Command::new("cp").arg("-R").arg(original.join(".")).arg(bench.path()).status().unwrap().success());
    bench
}

/// Every file's path and contents.
fn contents(folder: &Path) -> Vec<(PathBuf, Option<Vec<u8>>)> {
    let paths = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    paths.map(|path| (path.clone(), fs::read(path).ok())).collect()
}

fn edit(run: &Value, change: impl Fn(&mut Value)) -> PathBuf {
    let folder = PathBuf::from(run["path"].as_str().unwrap());
    let mut json = files::read_json(&folder.join("run.json")).unwrap();
    change(&mut json);
    files::write_json(&folder.join("run.json"), &json).unwrap();
    folder
}

#[test]
fn format_1_reports_predicts_resumes_and_trains_nothing_again() {
    let bench = saved("format-1");
    let figures = |rows: Vec<Value>| {
        rows.iter().map(|row| ["experiment", "stage", "all"].map(|key| row[key].clone())).collect_vec()
    };
    let expected = files::read_json(&bench.path().join("accuracy.json")).unwrap();
    assert_eq!(figures(bench.json(&[&["report", "accuracy"][..], &EXPERIMENTS].concat())), figures(expected));

    let before = bench.json(&["list"]);
    assert_eq!(before.iter().filter(|run| run["status"] == "finished").count(), 6);
    bench.ok(&[&["run"][..], &EXPERIMENTS].concat());
    assert_eq!(bench.json(&["list"]), before);

    for run in before.iter().filter(|run| run["status"] == "finished" && run["stage"] != "pretrain") {
        let outputs = outputs(run);
        let clip = bench.corpus().join(&outputs.listing.clips[0].file);
        let predicted = bench.json(&["predict", run["id"].as_str().unwrap(), clip.to_str().unwrap()]);
        let confidence = outputs.probabilities[0].max(outputs.probabilities[1]);
        assert!((predicted[0]["confidence"].as_f64().unwrap() - f64::from(confidence)).abs() < 1e-3, "{run}");
    }

    let stopped = before.iter().find(|run| run["status"] == "stopped").unwrap();
    bench.ok(&["resume", stopped["id"].as_str().unwrap()]);
    let log = fs::read_to_string(attempt(stopped, 2).join("log")).unwrap();
    assert!(log.contains(&format!("going on from step {} ", stopped["step"])), "{log}");
}

#[test]
fn a_run_from_before_a_setting_existed_does_not_train_again() {
    let bench = saved("format-1");
    let adapt = stage(&bench, "adapt");
    edit(&adapt, |run| assert!(run["settings"]["adapt"].as_object_mut().unwrap().remove("beta1").is_some()));
    assert_eq!(bench.json(&["report", "accuracy", "cyclegan"]).last().unwrap()["stage"], "adapt");
    bench.ok(&["run", "cyclegan"]);
    assert_eq!(stage(&bench, "adapt"), adapt);
    assert!(!attempt(&adapt, 2).exists());
}

#[test]
fn a_newer_run_is_shown_as_such_and_left_untouched_with_what_it_is_built_on() {
    let changes: [fn(&mut Value); 3] = [
        |run| run["format"] = 1000.into(),
        |run| run["revision"] = 1000.into(),
        |run| run["settings"]["adapt"]["invented_later"] = 1.into(),
    ];
    for change in changes {
        let bench = saved("format-1");
        fs::copy(bench.path().join("experiments/cyclegan.toml"), bench.path().join("experiments/same.toml")).unwrap();
        let adapt = stage(&bench, "adapt");
        let (folder, message) =
            (edit(&adapt, change), format!("{} is in a newer format", adapt["id"].as_str().unwrap()));
        let before = contents(&folder);

        assert!(String::from_utf8(bench.output(&["list"]).stderr).unwrap().contains(&message));
        assert!(bench.refused(&["run", "same"]).contains(&message));
        assert!(bench.refused(&["remove", "cyclegan", "--yes"]).contains("may be built on"));
        assert_eq!(contents(&folder), before);
    }
}

#[test]
fn a_worker_hands_over_to_the_program_that_replaced_it() {
    let bench = Bench::new();
    // By a shell: a file that this process holds open for writing can leak into another test's fork.
    let shell = |script| {
        let status = Command::new("sh").args(["-ec", script, common::PROGRAM]).current_dir(bench.path()).status();
        assert!(status.unwrap().success());
    };
    shell(r#"cp "$0" program; ./program run na --set classifier.epochs=1000000 --detach"#);
    bench.training(1);
    shell(r#"printf '#!/bin/sh\ntouch "started-as-$1"' > newer; chmod +x newer; mv newer program"#);
    bench.ok(&["stop", "na"]);
    common::until("the newer worker", || bench.path().join("started-as-worker").exists().then_some(()));
}
