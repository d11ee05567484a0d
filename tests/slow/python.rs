//! Exports, read by TensorBoard and PyTorch themselves. `SCENESHIFT_PYTHON` names a Python that has both.

use std::process::Command;

use crate::common::{Bench, PROGRAM};

#[test]
fn tensorboard_and_pytorch_read_what_was_exported() {
    let bench = Bench::new();
    bench.write("experiments/squashed.toml", "extends = 'cyclegan.toml'\nadapt = { output = 'squashed', frames = 40 }");
    bench.write("experiments/tiled.toml", "extends = 'eat-scratch.toml'\neat.frames = 32");
    bench.ok(&["run", "generator", "squashed", "equaliser", "eat-finetune", "tiled"]);
    let mut python = Command::new(std::env::var_os("SCENESHIFT_PYTHON").unwrap());
    python.arg("tests/reference/exports.py").arg(PROGRAM).arg(bench.path()).env("PYTHONPATH", "python");
    assert!(python.status().unwrap().success());
}
