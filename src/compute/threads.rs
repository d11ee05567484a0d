//! The CPU's threads, which a small model hands a job every few microseconds.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use rayon::Yield;

use super::Compute;

/// A thread that has had nothing to do for so long is not needed soon.
const PATIENCE: Duration = Duration::from_millis(2);

impl Compute {
    /// Runs `work`. On the CPU it runs on one of the pool's threads while the others stay awake for its jobs, since
    /// waking a thread takes about as long as such a job.
    pub fn attend<T: Send>(self, work: impl FnOnce() -> T + Send) -> T {
        if self != Self::Cpu {
            return work();
        }
        rayon::scope(|_| {
            let (leader, working) = (rayon::current_thread_index(), Working(Arc::new(AtomicBool::new(true))));
            let is_working = working.0.clone();
            rayon::spawn_broadcast(move |this| {
                let mut last_job = Instant::now();
                while Some(this.index()) != leader
                    && is_working.load(Ordering::Relaxed)
                    && last_job.elapsed() < PATIENCE
                {
                    match rayon::yield_now() {
                        Some(Yield::Executed) => last_job = Instant::now(),
                        _ => thread::yield_now(),
                    }
                }
            });
            work()
        })
    }
}

struct Working(Arc<AtomicBool>);

impl Drop for Working {
    fn drop(&mut self) {
        self.0.store(false, Ordering::Relaxed);
    }
}
