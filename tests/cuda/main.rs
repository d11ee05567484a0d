//! The CUDA build on an emulated driver. `.ci/cuda` runs these tests.
//!
//! They configure the emulator through its `CUDA_EMULATOR_*` variables, so they do not apply to a real GPU.
#![allow(clippy::unwrap_used)]

#[path = "../common/mod.rs"]
mod common;
mod failures;
mod gpus;
mod mock;
mod slow;
mod toolkits;
mod training;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use common::Bench;

/// Overrides that cut every stage to a few steps.
const FEW_STEPS: &str = "
classifier = { width = 6, blocks = 1, epochs = 2, batch = 6, crop = 8, learning_rate = 0.01 }
adapt = { width = 3, blocks = 1, discriminator_width = 3, epochs = 2, batch = 6, learning_rate = 1e-4 }
eat = { width = 12, blocks = 2, heads = 2, frames = 64 }
pretrain = { steps = 4, batch = 4, masks = 2, mask_block = 2, decoder_layers = 1, decoder_groups = 2, ema = 0.9, allow_random_teacher = true }
finetune = { labels = 0.5, steps = 4, batch = 6, learning_rate = 1e-4, validate_every = 2 }
self_train.threshold = 0.3
";

/// A workspace whose experiments take a few steps, at widths that CUDA pads. All share their compiled kernels.
fn create_workspace() -> Bench {
    let bench = Bench::new();
    bench.write("experiments/base.toml", FEW_STEPS);
    let kernel_cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("kernels");
    fs::create_dir_all(&kernel_cache).unwrap();
    fs::create_dir_all(bench.path().join("cache")).unwrap();
    symlink(kernel_cache, bench.path().join("cache/kernels")).unwrap();
    bench
}

/// The log of every run's latest attempt, which is empty for a run that has not started.
fn read_logs(bench: &Bench) -> Vec<String> {
    bench.runs().scan().runs.iter().map(|run| fs::read_to_string(run.requested().log()).unwrap_or_default()).collect()
}

#[track_caller]
fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in:\n{text}");
}
