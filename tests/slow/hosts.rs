//! Two hosts that share a folder. Each is a namespace with a name of its own.

use std::fs;
use std::process::Command;

use itertools::Itertools;

use crate::common::{Bench, PROGRAM};

#[test]
fn two_workers_share_one_queue_and_take_no_run_twice() {
    let bench = Bench::new();
    let _lock = bench.keep_worker_out();
    // One classifier, for which the other host has to wait, and twelve runs on it.
    let sweep = "sweep.adapt.identity=[1,2,3,4,5,6,7,8,9,10,11,12]";
    bench.ok(&[
        "run",
        "gan-id",
        "--set",
        sweep,
        "--set",
        "classifier.epochs=300",
        "--set",
        "adapt.epochs=40",
        "--detach",
    ]);

    let workers = ["alpha", "beta"].map(|host| {
        let script = format!("hostname {host} && exec \"$0\" worker");
        Command::new("unshare")
            .args(["--uts", "--map-root-user", "sh", "-c", &script, PROGRAM])
            .current_dir(bench.path())
            .spawn()
            .unwrap()
    });
    assert!(workers.into_iter().all(|mut worker| worker.wait().unwrap().success()));

    let runs = bench.runs().scan().runs;
    assert_eq!(runs.len(), 13);
    for run in &runs {
        assert_eq!((run.attempts.len(), run.result.is_some()), (1, true));
        assert_eq!(fs::read_to_string(run.requested().log()).unwrap().matches("attempt 1 of").count(), 1);
    }
    let hosts = runs.iter().skip(1).map(|run| run.heartbeat.clone().unwrap().host).sorted().dedup();
    assert_eq!(hosts.collect_vec(), ["alpha", "beta"]);
}
