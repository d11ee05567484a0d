//! Signals for the processes that a test started.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use rustix::process::{Pid, Signal, kill_process};
use sceneshift::runs::Attempt;

use super::until;

/// The process may have just ended.
pub fn send(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).ok();
}

/// The letter of its state, and its parent.
fn stat(pid: u32) -> Option<(char, u32)> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
}

pub fn get_parent(pid: u32) -> u32 {
    stat(pid).unwrap().1
}

pub fn await_end(pid: u32) {
    until("a process end", || stat(pid).is_none_or(|(state, _)| state == 'Z').then_some(()));
}

/// Stops the process where it is.
pub fn freeze(pid: u32) {
    send(pid, Signal::STOP);
    until("a process freeze", || stat(pid).is_none_or(|(state, _)| matches!(state, 'T' | 'Z')).then_some(()));
}

/// As a reboot would: the worker goes too, so nobody says what became of the run.
pub fn kill_with_worker(pid: u32) {
    let is_worker =
        |pid: &u32| fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line.ends_with(b"\0worker\0"));
    for pid in stat(pid).map(|(_, parent)| parent).filter(is_worker).into_iter().chain([pid]) {
        send(pid, Signal::KILL);
        await_end(pid);
    }
}

/// Makes it seem that the attempt's last heartbeat was so many seconds ago.
pub fn backdate(attempt: &Attempt, seconds: u64) {
    let status = File::open(attempt.path().join("status.json")).unwrap();
    status.set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
}
