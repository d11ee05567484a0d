//! A real Slurm. Run these under `.ci/with-slurm`, one at a time: pre-emption takes the whole node.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::common::terminal::Workbench;
use crate::common::{Bench, assert_same_result, process, until};

const LONG: &str = "extends = 'generator.toml'\nclassifier.epochs = 1000000";

/// In a folder whose name a shell or Slurm would misread.
fn cluster(settings: &str) -> Bench {
    let bench = Bench::named("it's \"my\" $HOME %j `a\\b` ");
    bench.configure(&format!("slurm = {{ cpus = 1, poll_seconds = 1, {settings} }}"));
    bench
}

fn slurm(command: &str) -> String {
    let words: Vec<_> = command.split(' ').collect();
    let output = Command::new(words[0]).args(&words[1..]).output().unwrap();
    assert!(output.status.success(), "{command}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

fn when(bench: &Bench, stage: &str, status: &str) -> Value {
    bench.wait_for(|run| run["stage"] == stage && run["status"] == status)
}

fn nothing_is_left() {
    until("an empty cluster", || slurm("squeue --noheader").is_empty().then_some(()));
}

#[test]
fn a_chain_of_self_training_gives_what_it_does_without_slurm() {
    let (local, cluster) = (Bench::new(), cluster(""));
    local.ok(&["run", "eat-self-training"]);
    cluster.ok(&["run", "eat-self-training", "--slurm"]);
    let runs = cluster.runs().scan().runs;
    assert_eq!(runs.len(), 5);
    for run in runs {
        assert!(run.request.job.is_some());
        assert_same_result(&run.result.clone().unwrap(), &local.runs().open(run.id()).unwrap().result.unwrap());
    }
    assert_eq!(cluster.ok(&["report", "accuracy"]), local.ok(&["report", "accuracy"]));
    assert!(
        fs::read_dir(cluster.path().join("runs/workers")).unwrap().flatten().all(|it| it.path().extension().is_none())
    );
}

#[test]
fn a_job_that_is_warned_requeued_preempted_or_killed_goes_on_to_the_same_weights() {
    let bench = cluster("");
    let command = ["run", "generator", "--set", "classifier.epochs=6000"];
    bench.ok(&[&command[..], &["--slurm", "--detach"]].concat());
    let job = when(&bench, "classifier", "running")["job"].clone();
    let blows = [
        format!("scancel --batch --signal=USR1 {job}"),
        format!("scontrol requeue {job}"),
        "sbatch --partition=urgent --cpus-per-task=8 --output=/dev/null --wrap=true".into(),
    ];
    for (attempt, blow) in (1..).zip(blows) {
        let before = bench.training(attempt).0.progress().step;
        until("a further step", || (bench.training(attempt).0.progress().step > before).then_some(()));
        slurm(&blow);
    }
    // With no warning, as when a node fails.
    let (run, pid) = bench.training(4);
    process::freeze(pid);
    slurm(&format!("scontrol requeue {job}"));
    process::send(pid, rustix::process::Signal::KILL);

    when(&bench, "adapt", "finished");
    assert_eq!(when(&bench, "classifier", "finished")["job"], job);
    bench.assert_resumed_equals_unbroken(&run, &["run", "na", "--set", "classifier.epochs=6000"]);
}

#[test]
fn a_run_is_requeued_before_its_time_limit() {
    // Slurm warns at its next look, within half a minute, as all of the time is warning.
    let bench = cluster("time = 3, warning_seconds = 170");
    bench.write("experiments/long.toml", LONG);
    bench.ok(&["run", "long", "--slurm", "--detach"]);
    let (run, _) = bench.training(2);
    assert!(fs::read_to_string(run.requested().log()).unwrap().contains("going on from step"));
    bench.ok(&["stop", "long"]);
    nothing_is_left();
}

#[test]
fn a_cancelled_job_and_a_failed_run_show_truly_and_leave_nothing_pending() {
    let bench = cluster("");
    bench.write("experiments/long.toml", LONG);
    bench.ok(&["run", "long", "--slurm", "--detach"]);
    bench.training(1);
    slurm(&format!("scancel {}", when(&bench, "classifier", "running")["job"]));
    assert!(when(&bench, "classifier", "stopped")["detail"].to_string().contains("ended as CANCELLED"));
    assert!(when(&bench, "adapt", "stopped")["detail"].to_string().contains("before it did not finish"));
    nothing_is_left();

    // It stays on the cluster without being told.
    bench.ok(&["run", "long", "--detach"]);
    let (run, _) = bench.training(3);
    assert!(run.request.job.is_some() && when(&bench, "adapt", "queued")["job"].is_u64());
    bench.ok(&["stop", "long"]);
    bench.ok(&["resume", "long", "--detach"]);
    let (run, pid) = bench.training(4);
    slurm(&format!("scontrol suspend {}", run.request.job.unwrap().id));
    process::freeze(pid);
    process::backdate(&run.requested(), 60);
    bench.wait_for(|run| run["detail"].to_string().contains("waits for Slurm: suspended"));
    assert!(bench.refused(&["remove", "long", "--yes"]).contains("stop it first"));
    slurm(&format!("scontrol resume {}", run.request.job.unwrap().id));
    when(&bench, "classifier", "running");
    bench.ok(&["stop", "long"]);
    nothing_is_left();
    bench.ok(&["remove", "long", "--yes"]);

    bench.write(
        "experiments/wild.toml",
        "extends = 'generator.toml'\nclassifier.learning_rate = 100\nclassifier.weight_decay = 1\nclassifier.epochs = 50",
    );
    assert!(bench.refused(&["run", "wild", "--slurm"]).contains("did not finish"));
    assert!(when(&bench, "classifier", "failed")["detail"].to_string().contains("NaN"));
    // Nobody watches, and Slurm cancels the rest by itself.
    nothing_is_left();
    assert!(when(&bench, "adapt", "stopped")["detail"].to_string().contains("before it did not finish"));
}

#[test]
fn the_workbench_submits_says_why_a_job_waits_and_cancels() {
    let bench = cluster("partition = 'closed'");
    let mut workbench = Workbench::open(&bench);
    workbench.press("S").see("queued 1 run").see("(PartitionDown)");
    workbench.read(&format!("job {}", when(&bench, "classifier", "queued")["job"])).press("s").see("■ na");
    nothing_is_left();

    bench.configure("slurm.partition = 'absent'");
    assert!(bench.refused(&["run", "gan-id", "--slurm"]).contains("invalid partition"));
    assert_eq!(bench.json(&["list"]).len(), 1);
}

/// The field `format` of the pending job of `na`, as `squeue` prints it.
fn query_pending_job(bench: &Bench, arguments: &[&str], format: &str) -> String {
    bench.ok(&[&["run", "na", "--slurm", "--detach"], arguments].concat());
    let value = slurm(&format!("squeue --noheader --format={format}"));
    bench.ok(&["stop", "na"]);
    nothing_is_left();
    value
}

#[test]
fn memory_is_requested_from_the_estimate_unless_the_user_or_the_cluster_decides() {
    let query_memory = |bench: &Bench, arguments: &[&str]| query_pending_job(bench, arguments, "%m");
    let mut bench = cluster("partition = 'closed'");
    assert_eq!(query_memory(&bench, &[]), "3G");
    let large_model = ["--set=classifier.width=48", "--set=classifier.crop=400", "--set=classifier.batch=32"];
    assert_eq!(query_memory(&bench, &large_model), "6G");
    // No node has the estimate's 14 GiB.
    assert_eq!(query_memory(&bench, &[large_model[0], large_model[1], "--set=classifier.batch=110"]), "0");
    assert_eq!(query_memory(&cluster("partition = 'closed', flags = ['--mem-per-cpu=700M']"), &[]), "700M");
    bench.set_variable("SBATCH_MEM_PER_NODE", "900M");
    assert_eq!(query_memory(&bench, &[]), "900M");
}

#[test]
fn variables_cannot_set_the_forbidden_flags() {
    let mut bench = cluster("partition = 'closed'");
    for (name, value) in [("SBATCH_ARRAY_INX", "1-3"), ("SBATCH_WAIT", "1"), ("SBATCH_CLUSTERS", "loopback")] {
        bench.set_variable(name, value);
    }
    assert_eq!(query_pending_job(&bench, &[], "%K"), "N/A");
    bench.set_variable("SBATCH_CLUSTERS", "elsewhere");
    assert!(bench.refused(&["run", "na", "--slurm"]).contains("SBATCH_CLUSTERS=elsewhere would hide"));
    assert!(cluster("flags = ['--wait']").refused(&["run", "na", "--slurm"]).contains("--wait would block"));
}

#[test]
fn usr1_before_the_first_step_fails_a_run_only_near_its_time_limit() {
    for (settings, is_near_limit) in [("time = 60", false), ("time = 3, warning_seconds = 125", true)] {
        let bench = cluster(&format!("{settings}, flags = ['--hold']"));
        bench.ok(&["run", "na", "--slurm", "--detach"]);
        let job = when(&bench, "classifier", "queued")["job"].clone();
        // Reading a FIFO blocks the run before its first step.
        let manifest_path = bench.corpus().join("manifest.csv");
        let manifest = fs::read(&manifest_path).unwrap();
        fs::remove_file(&manifest_path).unwrap();
        rustix::fs::mkfifoat(rustix::fs::CWD, &manifest_path, rustix::fs::Mode::RWXU).unwrap();
        slurm(&format!("scontrol release {job}"));
        when(&bench, "classifier", "running");
        slurm(&format!("scancel --batch --signal=USR1 {job}"));
        let run = bench.wait_for(|run| run["status"] != "running");
        fs::remove_file(&manifest_path).unwrap();
        fs::write(&manifest_path, manifest).unwrap();
        if is_near_limit {
            assert!(run["detail"].to_string().contains("raise slurm.time"), "{run}");
        } else {
            assert_eq!(when(&bench, "classifier", "finished")["job"], job);
        }
        nothing_is_left();
    }
}

#[test]
fn a_job_that_preemption_cancels_stops_with_a_checkpoint() {
    let bench = cluster("partition = 'cancelling'");
    bench.write("experiments/long.toml", LONG);
    bench.ok(&["run", "long", "--slurm", "--detach"]);
    bench.training(1);
    slurm("sbatch --partition=urgent --cpus-per-task=8 --output=/dev/null --wrap=true");
    assert!(when(&bench, "classifier", "stopped")["detail"].to_string().contains("ended as PREEMPTED"));
    nothing_is_left();
    bench.ok(&["resume", "long", "--detach"]);
    let (run, _) = bench.training(3);
    assert!(fs::read_to_string(run.requested().log()).unwrap().contains("going on from step"));
    bench.ok(&["stop", "long"]);
    nothing_is_left();
}
