//! Checks that take minutes each. `.ci/slow` runs them.

use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::{Itertools, chain};
use sceneshift::files;

use crate::common::Bench;
use crate::toolkits::create_workspace_without_toolkit;
use crate::{assert_contains, create_workspace, read_logs};

#[test]
fn doctor_passes_on_turing_and_ampere() {
    for architecture in ["75", "80"] {
        let mut bench = Bench::empty();
        bench.set_variable("CUDA_EMULATOR_SM", architecture);
        assert_eq!(bench.ok(&["doctor"]).matches(": matches the CPU").count(), 7);
    }
}

#[test]
fn twenty_seeds_at_small_size_raise_no_false_alarm() {
    let seeds = itertools::join(1..=20, ",");
    let output = Bench::empty().ok(&["doctor", "--size", "small", "--seeds", &seeds]);
    assert_eq!(output.matches(": matches the CPU").count(), 7 * 20);
}

#[test]
fn cuda_12_wheels_serve_an_old_driver_and_an_old_gpu() {
    let site_packages = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cuda-12.6-wheels");
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "install", "--quiet", "--no-deps", "--target"]).arg(&site_packages);
    assert!(
        pip.args(["nvidia-cuda-nvrtc-cu12==12.6.*", "nvidia-cuda-runtime-cu12==12.6.*"]).status().unwrap().success()
    );

    // In the second workspace, `CUDA_PATH` names a toolkit that is too new.
    for mut bench in [create_workspace_without_toolkit(), create_workspace()] {
        bench.set_variable("PYTHONPATH", &site_packages);
        bench.set_variable("CUDA_EMULATOR_DRIVER", "12060");
        bench.set_variable("CUDA_EMULATOR_SM", "70");
        let output = bench.ok(&["doctor"]);
        assert_contains(&output, "NVRTC 12.6");
        assert_eq!(output.matches(": matches the CPU").count(), 7);
    }
}

#[test]
fn every_shipped_experiment_passes_the_check_at_paper_width_and_depth() {
    let bench = Bench::new();
    // The defaults are the papers' networks.
    bench.write(
        "experiments/base.toml",
        "corpus.path = 'corpus/few.csv'
         classifier = { epochs = 1, batch = 4, crop = 16 }
         adapt = { epochs = 1, batch = 4 }
         eat.frames = 64
         pretrain = { steps = 1, batch = 2, masks = 2, mask_block = 2, allow_random_teacher = true }
         finetune = { steps = 1, batch = 2, labels = 0.5 }",
    );
    let manifest = fs::read_to_string(bench.corpus().join("manifest.csv")).unwrap();
    let is_kept = |line: &&str| ["file,", "-0-", "-1-", "-4-a", "-6-a"].iter().any(|part| line.contains(part));
    bench.write("corpus/few.csv", &manifest.lines().filter(is_kept).join("\n"));
    bench.write("experiments/robust.toml", &read_paper_recipe());

    let names = files::names(&bench.path().join("experiments")).map(|name| name.replace(".toml", ""));
    let names = names.filter(|name| name != "base").collect_vec();
    assert_eq!(names.len(), 19);
    bench.ok(&chain(["run", "--compute", "cuda"], names.iter().map(String::as_str)).collect_vec());
    bench.ok(&["run", "eat-finetune", "--compute", "cuda", "--set", "eat.precision=bf16"]);
    for log in read_logs(&bench) {
        assert_contains(&log, "matches the CPU");
        println!("{}", log.lines().filter(|line| line.contains("attempt") || line.contains("CPU")).join("\n"));
    }
}

/// `robust` as a paper-size workspace has it, cut to one epoch.
fn read_paper_recipe() -> String {
    include_str!("../../experiments/robust.toml").replace("epochs = 240", "epochs = 1")
}
