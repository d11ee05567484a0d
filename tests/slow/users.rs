//! Two Unix users in one setgid, group-writable workspace. Switching users needs root.

use std::process::{Command, Output};

use serde_json::Value;

use crate::common::{Bench, PROGRAM};

const FIRST_USER: u32 = 61_001;
const SECOND_USER: u32 = 61_002;
const GROUP: u32 = 61_000;

/// It holds a copy of the program, because other users may have no access to the build directory.
fn make_shared_workspace() -> Bench {
    let bench = Bench::new();
    let script =
        format!(r#"cp "$0" program; chgrp -R {GROUP} .; chmod -R g+rwX .; find . -type d -exec chmod g+s {{}} +"#);
    assert!(Command::new("sh").args(["-ec", &script, PROGRAM]).current_dir(bench.path()).status().unwrap().success());
    bench
}

fn run_as(bench: &Bench, user: u32, umask: &str, arguments: &str) -> Output {
    let mut command = Command::new("setpriv");
    command.args([format!("--reuid={user}"), format!("--regid={user}"), format!("--groups={GROUP}")]);
    command.args(["sh", "-c", &format!("umask {umask}; exec ./program {arguments}")]);
    command.current_dir(bench.path()).output().unwrap()
}

#[test]
fn users_queue_read_stop_resume_and_remove_each_others_runs_under_any_umask() {
    for umask in ["022", "077"] {
        let bench = make_shared_workspace();
        let run_ok = |user, arguments: &str| {
            let output = run_as(&bench, user, umask, arguments);
            assert!(output.status.success(), "{umask} {arguments}: {}", String::from_utf8_lossy(&output.stderr));
            String::from_utf8(output.stdout).unwrap()
        };
        let list_statuses = |user| {
            let runs: Vec<Value> = serde_json::from_str(&run_ok(user, "list --format json")).unwrap();
            runs.iter().map(|run| run["status"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
        };
        run_ok(FIRST_USER, "run na");
        run_ok(SECOND_USER, "run na generator");
        assert_eq!(list_statuses(FIRST_USER), ["finished"; 2]);
        assert_eq!(run_ok(FIRST_USER, "report accuracy"), run_ok(SECOND_USER, "report accuracy"));
        run_ok(FIRST_USER, "run generator --again");
        run_ok(SECOND_USER, "remove na generator --yes");

        run_ok(FIRST_USER, "run na --set classifier.epochs=1000000 --detach");
        bench.training(1);
        run_ok(SECOND_USER, "stop na");
        run_ok(SECOND_USER, "resume na --detach");
        bench.training(2);
        run_ok(FIRST_USER, "stop na");
        assert_eq!(list_statuses(SECOND_USER), ["stopped"]);
    }
}

#[test]
fn a_directory_without_group_access_is_refused_with_the_command_that_shares_it() {
    let bench = make_shared_workspace();
    assert!(run_as(&bench, FIRST_USER, "022", "run na").status.success());
    assert!(Command::new("chmod").args(["-R", "g-w"]).arg(bench.path().join("runs")).status().unwrap().success());
    let stderr = String::from_utf8(run_as(&bench, SECOND_USER, "022", "run generator").stderr).unwrap();
    assert!(stderr.contains(&format!("chmod -R g+rwX {}`", bench.path().display())), "{stderr}");
}
