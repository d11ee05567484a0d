//! A run that cannot work, and the machine around it.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::*;

/// Standard error of a command whose processes have so many GB of addresses each.
fn cramped(bench: &Bench, gigabytes: u32, variables: &[(&str, &str)], args: &[&str]) -> String {
    let mut command = Command::new("sh");
    let script = format!(r#"ulimit -c 0 && ulimit -v {gigabytes}000000 && exec "$0" "$@""#);
    command.args(["-c", &script, common::PROGRAM]).args(args);
    let output = command.envs(variables.iter().copied()).current_dir(bench.path()).output().unwrap();
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_run_without_memory_fails_with_that_cause_while_the_others_go_on_or_say_what_they_wait_for() {
    let bench = Bench::new();
    let greedy = "extends = 'generator.toml'\n[classifier]\nbatch = 2048\ncrop = 18\nwidth = 32";
    bench.write("experiments/greedy.toml", greedy);
    let said = cramped(&bench, 2, &[("RAYON_NUM_THREADS", "2")], &["run", "greedy", "na"]);
    let runs = bench.json(&["list"]);
    assert_eq!(runs.iter().map(|run| &run["status"]).collect_vec(), ["failed", "queued", "finished"], "{said}");
    let detail = |run: usize| runs[run]["detail"].as_str().unwrap();
    assert!(detail(0).starts_with("memory allocation of"), "{}", detail(0));
    assert_eq!(detail(1), format!("waits for run {} (classifier, failed)", runs[0]["id"].as_str().unwrap()));
}

#[test]
fn a_panic_fails_its_run_and_its_text_goes_to_the_log() {
    let bench = Bench::new();
    let run = bench.queued_again();
    // There is room for the training thread's stack, but not for those of the threads that it starts.
    let variables = [("RUST_MIN_STACK", "1200000000"), ("RAYON_NUM_THREADS", "2")];
    cramped(&bench, 3, &variables, &["train", run.id(), "--compute", "cpu"]);
    let failed = stage(&bench, "classifier");
    assert_eq!(failed["status"], "failed");
    let log_path = failed["detail"].as_str().unwrap().strip_prefix("internal error; see ").unwrap();
    assert!(fs::read_to_string(log_path).unwrap().contains("panicked"));
}

#[test]
fn a_model_that_cannot_fit_in_memory_is_refused_before_anything_is_queued() {
    let bench = Bench::new();
    let huge = "extends = 'eat-scratch.toml'\neat = { width = 2048, blocks = 48, frames = 16384 }\n\
                finetune = { batch = 4096, at_once = 4096 }";
    bench.write("experiments/huge.toml", huge);
    let said = bench.refused(&["run", "na", "huge"]);
    assert!(said.contains("cannot run huge: its finetune stage needs at least") && said.contains("TB"), "{said}");
    assert!(bench.json(&["list"]).is_empty());
}

#[test]
fn nothing_is_written_into_a_corpus() {
    let bench = Bench::new();
    let times = || {
        let entries = walkdir::WalkDir::new(bench.corpus()).into_iter();
        entries.map(|entry| entry.unwrap().metadata().unwrap().modified().unwrap()).collect_vec()
    };
    let before = times();
    bench.ok(&["run", "generator", "eat-scratch"]);
    assert_eq!(times(), before);
}

#[test]
fn doctor_says_when_logind_would_end_runs_at_logout() {
    let programs = tempfile::tempdir().unwrap();
    let advises = |answer: bool| {
        let busctl = programs.path().join("busctl");
        // By a shell: a file that this process holds open for writing can leak into another test's fork.
        let script = format!("#!/bin/sh\necho b {answer}");
        Command::new("sh").args(["-c", r#"echo "$1" > "$0""#]).arg(&busctl).arg(script).status().unwrap();
        fs::set_permissions(&busctl, fs::Permissions::from_mode(0o755)).unwrap();
        let output = Command::new(common::PROGRAM).arg("doctor").env("PATH", programs.path()).output().unwrap();
        String::from_utf8(output.stdout).unwrap().contains("loginctl enable-linger")
    };
    assert_eq!([true, false].map(advises), [true, false]);
}

/// Runs `script` in the workspace, with the program as `$0`.
fn run_script(bench: &Bench, script: &str) {
    let output = Command::new("sh").args(["-ec", script, common::PROGRAM]).current_dir(bench.path()).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn a_worker_starts_its_queued_runs_after_its_program_has_been_moved_or_deleted() {
    for removal in ["mv bin/program moved", "mv bin other", "rm -r bin"] {
        let bench = Bench::new();
        // With one core, the second run waits for the first.
        run_script(
            &bench,
            r#"mkdir bin; cp "$0" bin/program
            RAYON_NUM_THREADS=1 bin/program run na --set classifier.epochs=1000000 --detach"#,
        );
        let (endless_run, _) = bench.training(1);
        let queued_id = bench.ok(&["run", "na", "--detach"]);
        run_script(&bench, removal);
        bench.ok(&["stop", endless_run.id()]);
        let has_ended = |run: &Value| run["status"] != "queued" && run["status"] != "running";
        let ended = bench.wait_for(|run| run["id"] == queued_id.trim() && has_ended(run));
        assert_eq!(ended["status"], "finished", "{removal}: {ended}");
    }
}

/// The distinct group permission bits of the directories and files below `root`.
fn list_group_modes(root: &Path) -> Vec<u32> {
    let paths = walkdir::WalkDir::new(root).into_iter().flatten().map(|entry| entry.path().to_owned());
    // The worker's temporary files get their mode before they get their name.
    let paths = paths.filter(|path| !path.file_name().unwrap().to_string_lossy().starts_with(".tmp"));
    let modes = paths.flat_map(fs::metadata).map(|metadata| metadata.permissions().mode() & 0o070);
    modes.sorted().dedup().collect()
}

#[test]
fn only_a_setgid_group_writable_workspace_overrides_the_umask() {
    let cases = [("2770", vec![0o060, 0o070]), ("0770", vec![0]), ("2750", vec![0]), ("3777", vec![0])];
    for (workspace_mode, expected) in cases {
        let bench = Bench::new();
        run_script(
            &bench,
            &format!(
                r#"chmod {workspace_mode} .; umask 077
                "$0" init inner --corpus corpus --size small; cp experiments/base.toml inner/experiments
                "$0" -C inner run na --set classifier.epochs=1 --save-as short
                "$0" -C inner run generator --compute cpu"#
            ),
        );
        assert_eq!(list_group_modes(&bench.path().join("inner")), expected, "{workspace_mode}");
    }
}

#[test]
fn exports_keep_the_umask_in_a_shared_directory() {
    let bench = Bench::new();
    bench.ok(&["run", "na"]);
    for mode in ["2770", "3777"] {
        run_script(
            &bench,
            &format!(
                r#"mkdir {mode}; chmod {mode} {mode}; umask 077
                "$0" features corpus/park-0-a.wav --output {mode}/features.npy
                "$0" export na --weights {mode}/na.safetensors --embeddings {mode}/na.npy --compute cpu
                "$0" export na --figures {mode}/figures --tensorboard {mode}/events
                chmod g= {mode}"#
            ),
        );
        assert_eq!(list_group_modes(&bench.path().join(mode)), [0], "{mode}");
    }
}
