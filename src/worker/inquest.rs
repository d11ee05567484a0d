//! A run's process as its worker sees it, and what to say for one that died without a word.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::SIGKILL;

use super::placement::Seat;
use crate::compute;
use crate::runs::{Heartbeat, Run, Status};
use crate::train::{Settings, suggest_memory_keys};

/// The kernel counts a kill at once, but its victim takes a while to free its gigabytes.
const DYING: Duration = Duration::from_secs(10);

pub struct Started {
    /// As it was queued.
    pub run: Run,
    pub seat: Seat,
    process: Child,
    /// The kernel's count, and when it was last seen to rise.
    memory_kills: (Option<u64>, Option<Instant>),
}

impl Started {
    pub fn new(run: Run, seat: Seat, process: Child) -> Self {
        Self { run, seat, process, memory_kills: (memory_kills(), None) }
    }

    /// Whether this is the process for what `run` now asks. A run that was removed and queued anew counts from 1 again.
    pub fn attempts(&self, run: &Run) -> bool {
        (run.id(), run.request.queued) == (self.run.id(), self.run.request.queued)
    }

    /// A process that SIGSTOP has suspended cannot see a stop request. SIGCONT has no effect on any other.
    pub fn continue_if_stop_requested(&self) {
        if self.run.requested().is_asked_to_stop() {
            // The process id is still this child's, because it has not been reaped.
            kill_process(Pid::from_child(&self.process), Signal::CONT).ok();
        }
    }

    pub fn has_ended(&mut self) -> bool {
        let has_ended = !matches!(self.process.try_wait(), Ok(None));
        let kills = memory_kills();
        if kills > self.memory_kills.0 {
            self.memory_kills = (kills, Some(Instant::now()));
        }
        has_ended
    }

    /// Sees to it that the run of a process that has ended says how. `worker_log` has its words from before it had a log.
    pub fn conclude(mut self, worker_log: &Path) -> Result<()> {
        let (exit, attempt) = (self.process.wait()?, self.run.requested());
        if exit.success() {
            return Ok(());
        }
        let advice = suggest_memory_keys(&Settings::of(&self.run.spec)?, self.run.spec.stage);
        let is_ours = |beat: &Heartbeat| beat.pid == self.process.id() && beat.host == compute::host();
        // Unclaimed, the attempt would be started for ever.
        let (last, log) = match (attempt.claim()?, attempt.heartbeat()) {
            (true, _) => (Heartbeat::new(Status::Running, self.seat.compute, self.run.progress()), worker_log.into()),
            (_, Some(beat)) if is_ours(&beat) && beat.status == Status::Running => (beat, attempt.log()),
            _ => return Ok(()),
        };
        let memory_ran_out = self.memory_kills.1.is_some_and(|when| when.elapsed() < DYING);
        let (status, error) = verdict(exit, memory_ran_out, &advice, &log);
        attempt.beat(&Heartbeat { status, error: Some(error), ..last })
    }
}

fn verdict(exit: ExitStatus, memory_ran_out: bool, advice: &str, log: &Path) -> (Status, String) {
    let log_text = fs::read_to_string(log).unwrap_or_default();
    let refused_memory = log_text.lines().find(|line| line.starts_with("memory allocation of"));
    match (exit.signal(), refused_memory) {
        (Some(SIGKILL), _) if memory_ran_out => (Status::Failed, format!("killed for lack of memory; {advice}")),
        (Some(SIGKILL), _) => (Status::Lost, "its process was killed; resume goes on from its last checkpoint".into()),
        (_, Some(line)) => (Status::Failed, format!("{line}; {advice}")),
        _ => (Status::Failed, format!("its process ended with {exit}; see {}", log.display())),
    }
}

/// How many processes Linux has killed for memory, in any control group.
fn memory_kills() -> Option<u64> {
    fs::read_to_string("/proc/vmstat").ok()?.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kill_is_a_failure_only_if_memory_ran_out() {
        let killed =
            |memory_ran_out| verdict(ExitStatus::from_raw(SIGKILL), memory_ran_out, "lower x", Path::new("log"));
        assert_eq!(killed(true), (Status::Failed, "killed for lack of memory; lower x".into()));
        assert_eq!(killed(false).0, Status::Lost);
    }
}
