//! Reporting how far a long job has come.

use std::sync::{Mutex, PoisonError};

/// Called with the number of things done and their total, from any thread.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// Counts across threads. The reported count never goes back.
pub(crate) struct Counter<'a> {
    done: Mutex<usize>,
    total: usize,
    progress: Progress<'a>,
}

impl<'a> Counter<'a> {
    pub fn new(total: usize, progress: Progress<'a>) -> Self {
        Self { done: Mutex::new(0), total, progress }
    }

    pub fn tick(&self) {
        let mut done = self.done.lock().unwrap_or_else(PoisonError::into_inner);
        *done += 1;
        (self.progress)(*done, self.total);
    }
}
