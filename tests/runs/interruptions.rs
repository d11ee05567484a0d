//! Signals, reboots and damaged files in the middle of a run.

use rustix::process::Signal;
use sceneshift::runs::{Run, Status};

use super::common::{process, until};
use super::*;

const RUN: [&str; 4] = ["run", "na", "--set", "classifier.epochs=500"];

/// A run that has made two checkpoints, frozen so that it cannot finish meanwhile.
fn under_way() -> (Bench, Run, u32) {
    let bench = Bench::new();
    bench.configure("checkpoint_seconds = 0.02");
    bench.ok(&[&RUN[..], &["--detach"]].concat());
    let (run, pid) = bench.training(1);
    until("two checkpoints", || run.requested().checkpoints().nth(1));
    process::freeze(pid);
    (bench, run, pid)
}

fn shown(bench: &Bench) -> (String, String) {
    let run = stage(bench, "classifier");
    (run["status"].as_str().unwrap().into(), run["detail"].as_str().unwrap().into())
}

#[test]
fn sigterm_checkpoints_the_very_step_it_stops_at() {
    let bench = Bench::new();
    bench.ok(&["run", "na", "--set", "classifier.epochs=1000000", "--detach"]);
    bench.wait_for(|run| run["step"].as_u64() > Some(0));
    let (run, pid) = bench.training(1);
    process::send(pid, Signal::TERM);
    let step = bench.wait_for(|run| run["status"] == "stopped")["step"].as_u64().unwrap() as usize;
    assert_eq!(run.requested().checkpoints().collect_vec(), [run.requested().checkpoint(step)]);
}

#[test]
fn a_killed_run_is_lost_at_once_and_resumes_to_the_same_result_leaving_no_checkpoint() {
    let (bench, run, pid) = under_way();
    process::send(pid, Signal::KILL);
    let lost = bench.wait_for(|run| run["status"] == "lost");
    assert!(lost["detail"].as_str().unwrap().contains("was killed"), "{lost}");
    // The third exists for a moment.
    assert!((2..=3).contains(&run.requested().checkpoints().count()));

    let half_written = run.requested().path().join(".tmpAbCdEf");
    fs::write(&half_written, "").unwrap();
    bench.ok(&["resume", "na"]);
    bench.assert_resumed_equals_unbroken(&run, &RUN);
    assert!(run.requested().checkpoints().next().is_none() && !half_written.exists());
}

#[test]
fn after_a_reboot_a_run_is_lost_by_its_silence_even_if_its_process_id_is_in_use() {
    let (bench, run, pid) = under_way();
    process::kill_with_worker(pid);
    let mut heartbeat = run.requested().heartbeat().unwrap();
    heartbeat.pid = std::process::id();
    run.requested().beat(&heartbeat).unwrap();
    assert_eq!(shown(&bench).0, "running");
    process::backdate(&run.requested(), 21);
    assert_eq!(shown(&bench).0, "lost");
    bench.ok(&["resume", "na"]);
    bench.assert_resumed_equals_unbroken(&run, &RUN);
}

#[test]
fn resuming_a_run_that_has_finished_still_restarts_a_queue_whose_worker_died() {
    let bench = Bench::new();
    bench.ok(&["run", "na", "--seeds", "1,2"]);
    let (lock, runs) = (bench.keep_worker_out(), bench.runs().scan().runs);
    bench.runs().queue(None, &runs[1].spec, Some(&runs[1]), runs[1].request.compute, true).unwrap();
    drop(lock);
    bench.ok(&["resume", runs[0].id(), "--detach"]);
    let ended =
        until("the queued run end", || bench.runs().open(runs[1].id()).ok().filter(|run| !run.status.is_live()));
    assert_eq!(ended.status, Status::Finished, "{:?}", ended.error());
    assert_eq!(ended.result.unwrap().number, 2);
}

#[test]
fn a_frozen_run_that_is_resumed_and_then_thawed_does_no_harm() {
    let (bench, run, pid) = under_way();
    process::backdate(&run.requested(), 21);
    bench.ok(&["resume", "na", "--detach"]);
    bench.training(2);
    process::send(pid, Signal::CONT);
    process::await_end(pid);
    bench.wait_for(|run| run["status"] == "finished");
    assert!(!run.requested().weights().exists());
    assert_eq!(run.requested().heartbeat().unwrap().status, Status::Running);
    bench.assert_resumed_equals_unbroken(&run, &RUN);
}

#[test]
fn a_frozen_run_that_is_removed_and_then_thawed_leaves_its_namesake_alone() {
    let (bench, run, pid) = under_way();
    process::backdate(&run.requested(), 21);
    bench.ok(&["remove", "na", "--yes"]);
    bench.ok(&RUN);
    let finished = run.requested().heartbeat();
    process::send(pid, Signal::CONT);
    process::await_end(pid);
    assert_eq!((shown(&bench).0.as_str(), run.requested().heartbeat()), ("finished", finished));
}

#[test]
fn a_thawed_process_gives_way_to_a_resume_that_is_still_queued() {
    let (bench, run, pid) = under_way();
    // No worker here can serve it.
    bench.runs().queue(None, &run.spec, Some(&run), "cuda:99".parse().unwrap(), false).unwrap();
    process::send(pid, Signal::CONT);
    process::await_end(pid);
    assert!(run.requested().checkpoints().next().is_some() && !run.requested().weights().exists());
    // It left without a final status, as a process that fails does not.
    assert_eq!(run.requested().heartbeat().unwrap().status, Status::Running);
}

#[test]
fn a_chain_goes_on_after_a_stall_that_made_its_run_seem_lost() {
    let (bench, run, pid) = under_way();
    bench.ok(&["run", "generator", RUN[2], RUN[3], "--detach"]);
    process::backdate(&run.requested(), 21);
    // Only a worker that has seen the run lost gives its seat to a large one.
    bench.ok(&["run", "na", "--set", "classifier.width=17", "--set", "classifier.epochs=1"]);
    process::send(pid, Signal::CONT);
    bench.wait_for(|run| run["stage"] == "adapt" && run["status"] == "finished");
}

/// A run that cannot finish, suspended by SIGSTOP after a step and before its first checkpoint.
fn start_frozen_run() -> (Bench, Run, u32) {
    let bench = Bench::new();
    bench.configure("checkpoint_seconds = 100000");
    bench.ok(&["run", "na", "--set", "classifier.epochs=1000000", "--detach"]);
    bench.wait_for(|run| run["step"].as_u64() > Some(0));
    let (run, pid) = bench.training(1);
    process::freeze(pid);
    (bench, run, pid)
}

fn assert_stopped_with_checkpoint(bench: &Bench, run: &Run, pid: u32) {
    process::await_end(pid);
    let listed = stage(bench, "classifier");
    assert_eq!(listed["status"], "stopped");
    let step = listed["step"].as_u64().unwrap() as usize;
    assert_eq!(run.requested().checkpoints().collect_vec(), [run.requested().checkpoint(step)]);
}

#[test]
fn stop_continues_a_frozen_run_which_then_checkpoints() {
    let (bench, run, pid) = start_frozen_run();
    let output = bench.output(&["stop", "na"]);
    assert_eq!(String::from_utf8(output.stderr).unwrap(), "Stopped 1 run.\n");
    assert_stopped_with_checkpoint(&bench, &run, pid);
}

#[test]
fn stop_also_ends_a_frozen_run_that_is_already_lost() {
    let (bench, run, pid) = start_frozen_run();
    process::backdate(&run.requested(), 21);
    bench.ok(&["stop", "na"]);
    assert_stopped_with_checkpoint(&bench, &run, pid);
}

#[test]
fn stop_fails_if_no_worker_can_continue_the_frozen_run() {
    let (bench, run, pid) = start_frozen_run();
    let worker_pid = process::get_parent(pid);
    process::freeze(worker_pid);
    let stderr = std::thread::scope(|scope| {
        let stop = scope.spawn(|| bench.refused(&["stop", "na"]));
        until("the stop request", || run.requested().is_asked_to_stop().then_some(()));
        process::backdate(&run.requested(), 21);
        stop.join()
    });
    let status = shown(&bench).0;
    process::send(worker_pid, Signal::CONT);

    let stderr = stderr.unwrap();
    assert!(stderr.contains(&format!("kill -CONT {pid}")) && stderr.contains("1 run did not respond"), "{stderr}");
    assert!(!stderr.contains("Stopped"), "{stderr}");
    assert_eq!(status, "lost");
    assert_stopped_with_checkpoint(&bench, &run, pid);
}

#[test]
fn a_checkpoint_that_cannot_be_read_fails_the_attempt_and_is_not_given_up() {
    let (bench, run, pid) = under_way();
    process::send(pid, Signal::KILL);
    bench.wait_for(|run| run["status"] == "lost");
    let unreadable = run.requested().checkpoint(1_000_000);
    fs::create_dir(&unreadable).unwrap();
    assert!(bench.refused(&["resume", "na"]).contains(&format!("cannot read {}", unreadable.display())));
    fs::remove_dir(unreadable).unwrap();
    bench.ok(&["resume", "na"]);
    bench.assert_resumed_equals_unbroken(&run, &RUN);
}

fn flip_a_bit(file: &Path) {
    let mut bytes = fs::read(file).unwrap();
    let at = bytes.len() - 5;
    bytes[at] ^= 1;
    fs::write(file, bytes).unwrap();
}

#[test]
fn a_damaged_checkpoint_or_cache_is_named_and_changes_no_result() {
    let (bench, run, pid) = under_way();
    process::send(pid, Signal::KILL);
    bench.wait_for(|run| run["status"] == "lost");
    let checkpoint = run.requested().checkpoints().next().unwrap();
    let cache = walkdir::WalkDir::new(bench.path().join("cache/features")).into_iter().last().unwrap().unwrap();
    [&checkpoint, cache.path()].into_iter().for_each(flip_a_bit);
    let metrics = fs::read_to_string(run.requested().metrics()).unwrap();
    fs::write(run.requested().metrics(), metrics + "{\"step\":9").unwrap();

    bench.ok(&["resume", "na"]);
    let is_named =
        |text: &str, file: &Path| text.contains(&format!("{} is damaged", file.file_name().unwrap().display()));
    assert!(is_named(&shown(&bench).1, &checkpoint), "{:?}", shown(&bench));
    assert!(is_named(&fs::read_to_string(run.path.join("attempt-2/log")).unwrap(), cache.path()));
    bench.assert_resumed_equals_unbroken(&run, &RUN);
}

#[test]
fn a_run_goes_on_without_its_curves_and_its_run_json_is_written_anew() {
    let (bench, run, pid) = under_way();
    process::send(pid, Signal::KILL);
    bench.wait_for(|run| run["status"] == "lost");
    fs::write(run.requested().metrics(), "{\"step\":1,").unwrap();
    fs::write(run.path.join("run.json"), "{\"form").unwrap();
    assert!(bench.refused(&RUN).contains("run.json is damaged"));

    fs::remove_file(run.path.join("run.json")).unwrap();
    bench.ok(&[&RUN[..], &["--detach"]].concat());
    bench.ok(&["resume", "na"]);
    let (status, detail) = shown(&bench);
    assert!(status == "finished" && detail.contains("metrics.jsonl is cut off"), "{status}: {detail}");
}
