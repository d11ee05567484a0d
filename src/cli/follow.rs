//! Waiting for runs, with their progress on standard error.

use std::collections::HashMap;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::{list, output};
use crate::experiment::Workspace;
use crate::runs::{Run, Scanner, Status};
use crate::text::{count, printable};
use crate::worker::{Queue, slurm};

const LOOK_EVERY: Duration = Duration::from_millis(200);
const REVIVE_EVERY: Duration = Duration::from_secs(5);

/// Fails unless all the runs finish. Interrupting it stops none of them.
pub fn follow(workspace: &Workspace, ids: &[String]) -> Result<()> {
    let (bar, mut told, mut revived) = (output::bar(), HashMap::new(), Instant::now());
    let mut scanner = Scanner::new(workspace.runs.clone());
    loop {
        let scan = scanner.scan();
        let queue = Queue::read(workspace, scan);
        let runs: Vec<_> = ids.iter().filter_map(|id| scan.get(id)).collect();
        let pending: Vec<_> = runs.iter().filter(|run| slurm::may_go_on(run) && !queue.is_stuck(run.id())).collect();
        let running = pending.iter().find(|run| run.status == Status::Running);

        for run in &runs {
            // A run that waits behind one of ours needs no explaining.
            let ours_first = running.is_some() || pending.first().is_some_and(|first| first.id() != run.id());
            let line: String = match run.status {
                Status::Queued if ours_first => continue,
                Status::Running => {
                    format!("running on {} {}", run.compute(), run.note().unwrap_or_default()).trim().into()
                }
                status => format!("{status} {}", list::detail(run, &queue)).trim().into(),
            };
            if told.insert(run.spec.id.clone(), line.clone()).as_ref() != Some(&line) {
                bar.suspend(|| output::note(format!("{} {}: {line}", run.id(), title(run))));
            }
        }
        if pending.is_empty() {
            let unfinished = ids.len() - runs.iter().filter(|run| run.status == Status::Finished).count();
            ensure!(unfinished == 0, "{} did not finish", count(unfinished, "run"));
            return Ok(());
        }
        if let Some(run) = running {
            bar.set_length(run.progress().steps.max(1) as u64);
            bar.set_position(run.progress().step as u64);
            bar.set_prefix(format!("{}/{}", runs.len() - pending.len() + 1, runs.len()));
            bar.set_message(printable(&format!("{} (ctrl-c leaves it running)", list::detail(run, &queue))));
        }
        if revived.elapsed() > REVIVE_EVERY {
            queue.revive(workspace)?;
            revived = Instant::now();
        }
        thread::sleep(LOOK_EVERY);
        scanner.look();
    }
}

pub fn title(run: &Run) -> String {
    let owner = if let [only] = run.experiments.as_slice() { only } else { "shared" };
    format!("{owner} {}, seed {}", run.spec.stage.title(), run.spec.seed)
}
