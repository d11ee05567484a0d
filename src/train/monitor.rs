//! What the training thread shares with the thread that keeps the heartbeat.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::runs::Progress;

#[derive(Default)]
pub struct Monitor {
    pub stop: Arc<AtomicBool>,
    progress: Mutex<Progress>,
    notes: Mutex<Vec<String>>,
}

/// Unwinds training when it is asked to stop.
#[derive(Debug)]
pub struct Stopped;

impl Monitor {
    pub fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn count(&self, activity: &str, done: usize, total: usize) {
        self.progress().activity = Some(format!("{activity} {done}/{total}"));
    }

    /// Tells the user, once.
    pub fn note(&self, note: String) {
        let mut notes = self.notes.lock().unwrap_or_else(PoisonError::into_inner);
        if !notes.contains(&note) {
            log::warn!("{note}");
            notes.push(note);
        }
    }

    /// Removes a note that no longer holds.
    pub fn withdraw_note(&self, note: &str) {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).retain(|other| other != note);
        log::info!("this warning no longer applies: {note}");
    }

    pub fn notes(&self) -> Option<String> {
        Some(self.notes.lock().unwrap_or_else(PoisonError::into_inner).join("; ")).filter(|notes| !notes.is_empty())
    }

    pub fn proceed(&self) -> Result<(), Stopped> {
        if self.stop.load(Ordering::Relaxed) { Err(Stopped) } else { Ok(()) }
    }
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("stopped")
    }
}

impl std::error::Error for Stopped {}
