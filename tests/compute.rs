//! The benchmark, and what is meant for a GPU, as far as it can be tried without one.
#![allow(clippy::unwrap_used)]

mod common;

use common::Bench;
use itertools::Itertools;
use sceneshift::compute::nvidia;

#[test]
fn cuda_that_cannot_work_is_one_line_and_queues_nothing() {
    let bench = Bench::new();
    let said = bench.refused(&["run", "na", "--compute", "cuda:99"]);
    assert_eq!(said.lines().count(), 1, "{said}");
    assert!(said.contains("--compute cpu"), "{said}");
    if !nvidia::is_installed() {
        assert!(said.contains(if cfg!(feature = "cuda") { "NVIDIA driver" } else { "--features cuda" }), "{said}");
    }
    assert!(bench.json(&["list"]).is_empty());
}

/// Every loss that the run of `stage` logged.
fn losses(bench: &Bench, stage: &str) -> Vec<f32> {
    let run = bench.wait_for(|run| run["stage"] == stage);
    common::read_losses(&bench.runs().open(run["id"].as_str().unwrap()).unwrap().result.unwrap())
}

/// The largest relative difference between the losses of `run` as it is and with `change`, for each of `stages`.
fn differences(run: &[&str], change: &[&str], stages: &[&str]) -> (Vec<f32>, [Bench; 2]) {
    let benches = [Bench::new(), Bench::new()];
    benches[0].ok(run);
    benches[1].ok(&[run, change].concat());
    let worst = |stage: &&str| {
        let pairs = losses(&benches[0], stage).into_iter().zip_eq(losses(&benches[1], stage));
        pairs.map(|(usual, changed)| ((usual - changed) / usual).abs()).max_by(f32::total_cmp).unwrap()
    };
    (stages.iter().map(worst).collect(), benches)
}

/// Adam blows up differences in rounding, so these runs are short and slow.
const GENTLE_EAT: [&str; 8] = [
    "run",
    "eat-finetune",
    "--set",
    "pretrain.steps=6",
    "--set",
    "finetune.steps=6",
    "--set",
    "finetune.learning_rate=1e-4",
];

#[test]
fn bf16_follows_f32_within_its_rounding() {
    let (worst, _) = differences(&GENTLE_EAT, &["--set", "eat.precision=bf16"], &["pretrain", "finetune"]);
    assert!(worst.iter().all(|worst| (1e-6..2e-2).contains(worst)), "{worst:?}");
}

#[test]
fn bench_gives_a_row_for_each_name_at_the_shapes_asked_for() {
    let names = ["classifier-small", "pretrain-small", "mel40"];
    let sets = ["--compute", "cpu", "--set", "classifier.batch=7", "--set", "eat.frames=32"];
    let rows = Bench::new().json(&[&["bench"][..], &names, &sets].concat());
    let rows =
        rows.iter().map(|row| (row["name"].as_str().unwrap(), row["clips"].as_u64().unwrap(), row["ms"].is_f64()));
    assert_eq!(rows.collect_vec(), [(names[0], 7, true), (names[1], 8, true), (names[2], 60, true)]);
}

#[cfg(feature = "wgpu")]
#[test]
#[ignore = "needs a Vulkan driver"]
fn adaptation_through_wgpu_follows_the_cpu() {
    let run = ["run", "cyclegan", "--set", "adapt.learning_rate=1e-4", "--set", "classifier.epochs=2"];
    let (worst, [_, wgpu]) = differences(&run, &["--compute", "wgpu"], &["classifier", "adapt"]);
    println!("the losses of the classifier and of CycleGAN differ by at most {worst:?}");
    assert!(worst.iter().all(|&worst| worst < 1e-2));
    let run = wgpu.wait_for(|run| run["compute"] == "wgpu");
    let log =
        std::fs::read_to_string(std::path::Path::new(run["path"].as_str().unwrap()).join("attempt-1/log")).unwrap();
    assert!(log.contains("matches the CPU"));
}

#[cfg(feature = "wgpu")]
#[test]
#[ignore = "needs a Vulkan driver"]
fn eat_through_wgpu_follows_the_cpu() {
    let every_augmentation =
        ["roll=true", "time_warp=4", "mixstyle=1"].map(|it| format!("--set=finetune.augment.{it}"));
    let run = GENTLE_EAT.into_iter().chain(every_augmentation.iter().map(String::as_str)).collect_vec();
    let (worst, [_, wgpu]) = differences(&run, &["--compute", "wgpu"], &["pretrain", "finetune"]);
    println!("the losses of pre-training and fine-tuning differ by at most {worst:?}");
    assert!(worst.iter().all(|&worst| worst < 1e-2));

    let (run, clip) = (wgpu.wait_for(|run| run["stage"] == "finetune"), wgpu.corpus().join("park-7-c.wav"));
    let [cpu, wgpu] = ["cpu", "wgpu"].map(|compute| {
        let rows = wgpu.json(&["predict", run["id"].as_str().unwrap(), clip.to_str().unwrap(), "--compute", compute]);
        rows[0]["confidence"].as_f64().unwrap()
    });
    assert!((cpu - wgpu).abs() < 1e-4, "{cpu} {wgpu}");
}
