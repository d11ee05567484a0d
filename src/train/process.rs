//! A run's own process. One thread trains; the main one keeps the heartbeat and listens for a stop.

use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM, SIGUSR1};

use super::job::Site;
use super::journal::Journal;
use super::monitor::{Monitor, Stopped};
use super::stages::train;
use super::{Settings, suggest_memory_keys};
use crate::compute::failure::{self, Cause, Failure};
use crate::compute::{Compute, cuda, nvidia};
use crate::runs::{Attempt, Heartbeat, Progress, Run, Spec, Status};

const BEAT_EVERY: Duration = Duration::from_millis(500);

/// Makes the attempt that `run` asks for, unless another process has. The caller must exit afterwards.
///
/// `on_signal` hears how far the run has come if a signal stopped it, before anyone else can. Its error fails the run.
pub fn attempt(run: Run, compute: Compute, site: Site, on_signal: impl FnOnce(&Progress) -> Result<()>) -> Result<()> {
    // This restarts the process, so it precedes the claim. An error is the run's, and is recorded below.
    let activation =
        if compute.is_cuda() { cuda::activate_toolkit(nvidia::visible_devices().as_deref()) } else { Ok(()) };
    let attempt = run.requested();
    // The request may have been sent elsewhere since the worker read it.
    let is_asked = run.request.compute.accepts(compute);
    if run.status != Status::Queued || !is_asked || !attempt.claim()? {
        return Ok(());
    }
    let monitor = Arc::new(Monitor::default());
    monitor.progress().activity = Some("starting".into());
    for signal in [SIGTERM, SIGINT, SIGUSR1] {
        signal_hook::flag::register(signal, monitor.stop.clone())?;
    }
    let journal = Journal::start(attempt.log())?;
    let mut heartbeat = Heartbeat::new(Status::Running, compute, run.progress());
    log::info!("attempt {} of {} on {compute} of {}", attempt.number, run.spec.stage, heartbeat.host);
    if let Some(toolkit) = cuda::get_active_toolkit() {
        log::info!("{toolkit}");
    }

    let (done, ended) = mpsc::channel();
    // A GPU that runs out of memory panics on a thread of burn's, which nobody joins.
    let panicked = done.clone();
    failure::record_panics(move |failure| drop(panicked.send(Err(failure.into()))));
    let spec = run.spec.clone();
    let shared = monitor.clone();
    thread::spawn(move || done.send(activation.and_then(|()| train(&run, compute, &site, &shared))));

    // A process that was frozen may wake to find its run resumed, removed or moved.
    let is_unwanted = || attempt.is_superseded() || journal.is_gone();
    let outcome = loop {
        if is_unwanted() {
            return Ok(());
        }
        if attempt.is_asked_to_stop() {
            monitor.stop.store(true, Ordering::Relaxed);
        }
        heartbeat.note = monitor.notes();
        let progress = monitor.progress().clone();
        if progress.steps > 0 {
            heartbeat.progress = progress;
        } else {
            // Before the loop starts there is nothing to save, and nothing to wait for.
            heartbeat.progress.activity = progress.activity;
            if let Err(stopped) = monitor.proceed() {
                break Err(stopped.into());
            }
        }
        if let Err(why) = attempt.beat(&heartbeat) {
            log::warn!("{why:#}");
        }
        if let Ok(outcome) = ended.recv_timeout(BEAT_EVERY) {
            break outcome;
        }
    };

    if is_unwanted() {
        return Ok(());
    }
    heartbeat.progress = Some(monitor.progress().clone()).filter(|last| last.steps > 0).unwrap_or(heartbeat.progress);
    (heartbeat.progress.activity, heartbeat.note) = (None, monitor.notes());
    let outcome = outcome.map_err(|why| match why.is::<Stopped>() && !attempt.is_asked_to_stop() {
        true => on_signal(&heartbeat.progress).err().unwrap_or(why),
        false => why,
    });
    (heartbeat.status, heartbeat.error) = match outcome {
        Ok(()) => (Status::Finished, None),
        Err(why) if why.is::<Stopped>() => (Status::Stopped, None),
        Err(error) => (Status::Failed, Some(explain_error(&error, &spec, &attempt))),
    };
    log::info!("{}{}", heartbeat.status, heartbeat.error.as_ref().map(|why| format!(": {why}")).unwrap_or_default());
    attempt.beat(&heartbeat)?;
    if heartbeat.status == Status::Finished {
        attempt.prune(&[]);
    }
    Ok(())
}

/// The message of a failed run. A library's own text goes to the log instead.
fn explain_error(error: &anyhow::Error, spec: &Spec, attempt: &Attempt) -> String {
    let Some(failure) = error.downcast_ref::<Failure>() else { return format!("{error:#}") };
    log::error!("{}", failure.report);
    match Settings::of(spec) {
        Ok(settings) if failure.cause == Cause::OutOfMemory => {
            format!("{failure}; {}", suggest_memory_keys(&settings, spec.stage))
        }
        _ => format!("{error:#}; see {}", attempt.log().display()),
    }
}
