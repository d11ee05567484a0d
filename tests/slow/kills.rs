//! kill -9 at random moments of every stage, with and without the worker.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{fs, thread};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustix::process::Signal;
use sceneshift::runs::{Outputs, Run, Stage, Status};

use crate::common::{Bench, assert_same_result, process, until};

const STAGES: usize = 6;
const KILLS_A_STAGE: usize = 9;
const LONGER: [&str; 4] = ["classifier.epochs=150", "adapt.epochs=60", "pretrain.steps=150", "finetune.steps=150"];

#[test]
fn fifty_kills_lose_no_run_and_change_no_result() {
    let ([unbroken, harried], mut rng) = ([Bench::new(), Bench::new()], ChaCha8Rng::seed_from_u64(1));
    harried.configure("checkpoint_seconds = 0.02");
    let mut kills = BTreeMap::<String, usize>::new();
    for seed in 1..=20 {
        let seed = seed.to_string();
        let mut command = vec!["run", "cyclegan", "eat-self-training", "--seeds", &seed];
        command.extend(LONGER.iter().flat_map(|setting| ["--set", setting]));
        unbroken.ok(&command);
        harried.ok(&[&command[..], &["--detach"]].concat());

        while let Some((run, pid)) = next_victim(&harried, &kills) {
            let lifetime = lifetime(&unbroken.runs().open(run.id()).unwrap());
            thread::sleep(lifetime.mul_f64(rng.random_range(0.0..0.5)));
            if rng.random_bool(0.3) {
                process::kill_with_worker(pid);
                process::backdate(&run.requested(), 21);
            } else {
                process::send(pid, Signal::KILL);
            }
            let status = || harried.runs().open(run.id()).unwrap().status;
            let status = until("the run end", || Some(status()).filter(|status| !status.is_live()));
            assert!(matches!(status, Status::Lost | Status::Finished), "{} is {status}", run.id());
            *kills.entry(run.spec.stage.to_string()).or_default() += usize::from(status == Status::Lost);
            harried.ok(&["resume", run.id(), "--detach"]);
        }
        if kills.values().filter(|&&count| count == KILLS_A_STAGE).count() == STAGES {
            break;
        }
    }

    let mut from_checkpoints = 0;
    for expected in unbroken.runs().scan().runs {
        let run = harried.runs().open(expected.id()).unwrap();
        let results = [&run, &expected].map(|run| run.result.as_ref().unwrap());
        assert_same_result(results[0], results[1]);
        if run.spec.stage != Stage::Pretrain {
            let [actual, expected] = results.map(|result| Outputs::load(result).unwrap().probabilities);
            assert_eq!(actual, expected);
        }
        let logs = run.attempts.iter().flat_map(|attempt| fs::read_to_string(attempt.log()));
        from_checkpoints += logs.filter(|log| log.contains("going on from step")).count();
    }
    println!("kills: {kills:?}; {from_checkpoints} attempts went on from a checkpoint");
    assert_eq!(kills.values().sum::<usize>(), STAGES * KILLS_A_STAGE);
    assert!(from_checkpoints > KILLS_A_STAGE);
}

/// A running run of a stage that is still owed kills, with its process. `None` once all runs have finished.
fn next_victim(bench: &Bench, kills: &BTreeMap<String, usize>) -> Option<(Run, u32)> {
    until("a run start or the last finish", || {
        let runs = bench.runs().scan().runs;
        assert_eq!(runs.iter().find_map(Run::error), None);
        if runs.iter().all(|run| run.status == Status::Finished) {
            return Some(None);
        }
        let owed = runs.into_iter().filter(|run| kills.get(&run.spec.stage.to_string()) < Some(&KILLS_A_STAGE));
        let mut beats = owed.filter_map(|run| Some((run.requested().heartbeat()?, run)));
        beats.find(|(beat, _)| beat.status == Status::Running).map(|(beat, run)| Some((run, beat.pid)))
    })
}

/// From the start of its only attempt to the last line of its log.
fn lifetime(run: &Run) -> Duration {
    let log = fs::metadata(run.requested().log()).unwrap();
    log.modified().unwrap().duration_since(log.created().unwrap()).unwrap_or_default()
}
