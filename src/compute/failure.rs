//! Panics and back-end errors, reduced to a cause that a user can act on.
//!
//! CubeCL reports most failures by panicking on a thread that nobody joins, and its errors hold backtraces and kernel
//! source. That text belongs in a log, so [`Failure`] keeps it apart from its message.

use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;
use std::{error, fmt};

use anyhow::Result;

/// How CubeCL, CUDA, cuBLAS and wgpu word a failed allocation.
const OUT_OF_MEMORY_MARKERS: [&str; 5] = [
    "out of device memory",
    "can't allocate buffer",
    "CUDA_ERROR_OUT_OF_MEMORY",
    "CUBLAS_STATUS_ALLOC_FAILED",
    "Out of Memory",
];

static FIRST_PANIC: OnceLock<Failure> = OnceLock::new();

/// A panic or an error of a back end.
#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: Cause,
    /// The library's own text, for the log.
    pub report: String,
}

#[derive(Clone, Debug, PartialEq, strum::Display)]
pub enum Cause {
    #[strum(to_string = "the GPU is out of memory")]
    OutOfMemory,
    /// A status code, such as `CUDA_ERROR_NO_DEVICE`.
    #[strum(to_string = "CUDA failed with {0}")]
    CudaStatus(String),
    #[strum(to_string = "a GPU kernel failed to compile")]
    Compilation,
    #[strum(to_string = "internal error")]
    Unknown,
}

impl Failure {
    /// Classifies a library's `report`. The libraries pass no typed error through a panic, so this reads the text.
    pub fn from_report(report: impl fmt::Display) -> Self {
        let report = report.to_string();
        let mut words = report.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
        let status = words.find(|word| word.starts_with("CUDA_ERROR_") || word.starts_with("CUBLAS_STATUS_"));
        let cause = if OUT_OF_MEMORY_MARKERS.iter().any(|marker| report.contains(marker)) {
            Cause::OutOfMemory
        } else if let Some(status) = status {
            Cause::CudaStatus(status.into())
        } else if report.contains("[Compilation Error]") {
            Cause::Compilation
        } else {
            Cause::Unknown
        };
        Self { cause, report }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.cause.fmt(f)
    }
}

impl error::Error for Failure {}

/// Records each later panic of any thread and calls `on_panic` with the first one, instead of printing them.
pub fn record_panics(on_panic: impl Fn(Failure) + Send + Sync + 'static) {
    panic::set_hook(Box::new(move |panic| on_panic(FIRST_PANIC.get_or_init(|| Failure::from_report(panic)).clone())));
}

/// Fails once a panic has been recorded. The back end skips the work that panicked, so later values are invalid.
pub fn ensure_no_panic() -> Result<(), Failure> {
    FIRST_PANIC.get().cloned().map_or(Ok(()), Err)
}

/// Runs `work`. If any thread panics meanwhile, the first panic is returned instead of the result.
pub fn catch_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let previous_hook = panic::take_hook();
    record_panics(drop);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    // After a panic the hook stays, as the back end's threads may panic again over the work that is still queued.
    ensure_no_panic()?;
    panic::set_hook(previous_hook);
    result.unwrap_or_else(|payload| panic::resume_unwind(payload))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_names_the_cause_and_omits_the_report() {
        for (report, expected) in [
            ("panicked at src/server.rs:1:\nout of device memory allocating 8 bytes", "the GPU is out of memory"),
            ("src/runtime.rs: DriverError(CUDA_ERROR_OUT_OF_MEMORY, \"out of memory\")", "the GPU is out of memory"),
            ("src/runtime.rs: DriverError(CUDA_ERROR_NO_DEVICE, \"none\")", "CUDA failed with CUDA_ERROR_NO_DEVICE"),
            ("[Compilation Error]\n cannot open source file", "a GPU kernel failed to compile"),
            ("panicked at src/lib.rs:1:\nindex out of bounds", "internal error"),
        ] {
            let failure = Failure::from_report(report);
            assert_eq!(failure.to_string(), expected);
            assert_eq!(failure.report, report);
        }
    }
}
