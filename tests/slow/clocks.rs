//! A host whose clock differs from that of the disk, through libfaketime.

use std::process::Command;

use crate::common::{Bench, PROGRAM, process};

#[test]
fn a_run_is_alive_or_lost_by_the_disks_clock() {
    let bench = Bench::new();
    bench.ok(&["run", "na", "--set", "classifier.epochs=1000000", "--detach"]);
    let listed = |skew| {
        let mut list = Command::new("faketime");
        list.args(["-f", skew, PROGRAM, "list"]).env("NO_FAKE_STAT", "1").current_dir(bench.path());
        String::from_utf8(list.output().unwrap().stdout).unwrap()
    };
    let (run, pid) = bench.training(1);
    assert!(listed("+1h").contains("running"));
    process::kill_with_worker(pid);
    process::backdate(&run.requested(), 21);
    assert!(listed("-1h").contains("lost"));
}
