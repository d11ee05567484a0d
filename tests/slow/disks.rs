//! Full and read-only disks. These tests mount their own, so run them under `unshare --mount --map-root-user`.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::Command;

use rustix::process::Signal;

use crate::common::{Bench, process, until};

struct Mount(PathBuf);

impl Mount {
    fn new(place: PathBuf, how: &[&str]) -> Self {
        fs::create_dir_all(&place).unwrap();
        assert!(Command::new("mount").args(how).arg(&place).status().unwrap().success());
        Self(place)
    }

    fn small(place: PathBuf, size: &str) -> Self {
        Self::new(place, &["-t", "tmpfs", "-o", &format!("size={size}"), "small"])
    }

    fn read_only(place: PathBuf) -> Self {
        Self::new(place.clone(), &["--bind", "-o", "ro", place.to_str().unwrap()])
    }

    /// Until the returned file is dropped.
    fn fill(&self) -> File {
        let mut filler = tempfile::tempfile_in(&self.0).unwrap();
        assert_eq!(io::copy(&mut io::repeat(1), &mut filler).unwrap_err().kind(), ErrorKind::StorageFull);
        filler
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        Command::new("umount").arg("--lazy").arg(&self.0).status().unwrap();
    }
}

#[test]
fn a_full_disk_fails_a_run_by_name_and_loses_no_checkpoint() {
    let bench = Bench::new();
    let disk = Mount::small(bench.path().join("runs"), "16m");
    bench.configure("checkpoint_seconds = 0.02");
    let command = ["run", "na", "--set", "classifier.epochs=500"];
    bench.ok(&[&command[..], &["--detach"]].concat());
    let (run, pid) = bench.training(1);
    until("a checkpoint", || run.requested().checkpoints().next());
    process::freeze(pid);
    let filler = disk.fill();
    process::send(pid, Signal::CONT);

    let failed = bench.wait_for(|run| run["status"] == "failed")["detail"].to_string();
    assert!(failed.contains(&format!("{}/attempt-1/", run.id())) && failed.contains("No space left"), "{failed}");
    drop(filler);
    bench.ok(&["resume", "na"]);
    bench.assert_resumed_equals_unbroken(&run, &command);
}

#[test]
fn a_queued_run_waits_for_room_and_then_starts() {
    let bench = Bench::new();
    let disk = Mount::small(bench.path().join("runs"), "16m");
    bench.queued_again();
    let filler = disk.fill();
    bench.ok(&["resume", "na", "--detach"]);
    let waiting = bench.json(&["list"])[0]["detail"].to_string();
    assert!(waiting.contains("waits for room on the disk"), "{waiting}");
    drop(filler);
    bench.wait_for(|run| run["status"] == "finished");
}

#[test]
fn a_run_that_cannot_make_its_folder_says_so_and_starts_when_it_can() {
    let bench = Bench::new();
    let run = bench.queued_again();
    let closed = Mount::read_only(run.path);
    bench.ok(&["resume", "na", "--detach"]);
    bench.wait_for(|run| run["detail"].to_string().contains("another try, as it cannot create"));
    drop(closed);
    bench.wait_for(|run| run["status"] == "finished");
}

#[test]
fn work_that_cannot_fit_is_refused_before_it_starts() {
    for (folder, size) in [("runs", "300k"), ("cache", "100k")] {
        let bench = Bench::new();
        let _disk = Mount::small(bench.path().join(folder), size);
        let said = bench.refused(&["run", "na", "--set", "classifier.width=8"]);
        assert!(said.contains("these runs need about") && said.contains(&format!("/{folder}, which has")), "{said}");
        assert!(bench.json(&["list"]).is_empty());
    }
}

#[test]
fn a_read_only_corpus_trains_and_a_read_only_workspace_reports() {
    let bench = Bench::new();
    let _corpus = Mount::read_only(bench.corpus());
    bench.ok(&["run", "na"]);
    let _runs = Mount::read_only(bench.path().join("runs"));
    assert_eq!(bench.json(&["report", "accuracy"]).len(), 1);
    let said = bench.refused(&["run", "generator"]);
    assert!(said.contains("/runs/") && said.contains("Read-only file system"), "{said}");
}
