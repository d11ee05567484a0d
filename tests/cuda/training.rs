//! Every stage and every command that computes, beside the CPU.

use std::fs;

use itertools::Itertools;
use sceneshift::runs::{Outputs, Run, Stage};

use crate::common::{Bench, process, read_losses};
use crate::{assert_contains, create_workspace, read_logs};

fn find_max_difference(actual: &[f32], expected: &[f32]) -> f32 {
    actual.iter().zip_eq(expected).map(|(actual, expected)| (actual - expected).abs()).max_by(f32::total_cmp).unwrap()
}

#[test]
fn doctor_passes_for_every_model() {
    let output = Bench::empty().ok(&["doctor"]);
    assert_eq!(output.matches(": matches the CPU").count(), 7, "{output}");
    assert_contains(&output, "default compute: cuda");
}

#[test]
fn every_stage_matches_the_cpu_on_two_gpus() {
    let command = ["run", "cyclegan", "equaliser", "band-matching", "eat-self-training"];
    let cpu = create_workspace();
    cpu.ok(&command);
    let mut gpu = create_workspace();
    gpu.set_variable("CUDA_EMULATOR_GPUS", "2");
    gpu.set_variable("NVIDIA_TF32_OVERRIDE", "0");
    gpu.ok(&[&command[..], &["--compute", "cuda"]].concat());

    let runs = gpu.runs().scan().runs;
    assert_eq!(runs.len(), 9);
    assert_eq!(runs.iter().map(|run| run.compute().to_string()).sorted().dedup().collect_vec(), ["cuda:0", "cuda:1"]);
    for (run, log) in runs.iter().zip(read_logs(&gpu)) {
        let actual = run.result.as_ref().unwrap();
        let expected = cpu.runs().open(run.id()).unwrap().result.unwrap();
        if expected.metrics().exists() {
            assert_contains(&log, "a training step matches the CPU");
            for (actual, expected) in read_losses(actual).into_iter().zip_eq(read_losses(&expected)) {
                assert!(
                    (actual - expected).abs() <= 1e-3 * expected.abs().max(1.0),
                    "{}: {actual}, {expected}",
                    run.spec.stage
                );
            }
        }
        if run.spec.stage != Stage::Pretrain {
            assert_contains(&log, "inference matches the CPU");
        }
        match run.spec.stage {
            Stage::Pretrain => {}
            // After a few steps all cosine similarities are close to 1, so rounding selects the neighbours.
            Stage::Knn => assert_embeddings_match_the_cpu(&gpu, run.id()),
            _ => assert_inference_matches_the_cpu(&gpu, run),
        }
    }
    assert!(gpu.path().join("cache/kernels").join(sceneshift::compute::host()).join("nvrtc-13.0").is_dir());
}

/// `predict` on the GPU and on the CPU, and the run's stored outputs, must agree.
fn assert_inference_matches_the_cpu(bench: &Bench, run: &Run) {
    let outputs = Outputs::load(run.result.as_ref().unwrap()).unwrap();
    let paths = outputs.listing.clips.iter().map(|clip| bench.corpus().join(&clip.file)).collect_vec();
    let mut command = vec!["predict", run.id()];
    command.extend(paths.iter().map(|path| path.to_str().unwrap()));
    let is_correction = run.experiments == ["band-matching"];
    if is_correction {
        command.extend(["--device", "b"]);
    }
    let [actual, expected] =
        ["cuda", "cpu"].map(|compute| bench.json(&[&command[..], &["--compute", compute]].concat()));
    let list_labels = |rows: &[serde_json::Value]| rows.iter().map(|row| row["label"].clone()).collect_vec();
    assert_eq!(list_labels(&actual), list_labels(&expected));

    let [actual, expected] =
        [actual, expected].map(|rows| rows.iter().map(|row| row["confidence"].as_f64().unwrap() as f32).collect_vec());
    let stage = run.spec.stage;
    assert!(find_max_difference(&actual, &expected) < 2e-4, "{stage}: {actual:?}, {expected:?}");
    if !is_correction {
        let stored = outputs.probabilities.chunks(3).map(|row| row.iter().copied().fold(0.0, f32::max)).collect_vec();
        assert!(find_max_difference(&stored, &expected) < 2e-4, "{stage}: {stored:?}, {expected:?}");
    }
}

#[test]
fn eat_trains_in_bf16_and_exports_the_embeddings_of_the_cpu() {
    let bench = create_workspace();
    bench.ok(&["run", "eat-finetune", "--compute", "cuda", "--set", "eat.precision=bf16"]);
    assert_eq!(read_logs(&bench).concat().matches("bf16 loss").count(), 2);
    assert_embeddings_match_the_cpu(&bench, "eat-finetune");
}

fn assert_embeddings_match_the_cpu(bench: &Bench, run_name: &str) {
    let [actual, expected] = ["cuda", "cpu"].map(|compute| {
        let path = bench.path().join(format!("{compute}.npy"));
        bench.ok(&["export", run_name, "--embeddings", path.to_str().unwrap(), "--compute", compute]);
        npyz::NpyFile::new(fs::File::open(path).unwrap()).unwrap().into_vec::<f32>().unwrap()
    });
    assert!(find_max_difference(&actual, &expected) < 1e-4);
}

#[test]
fn a_killed_run_resumes_to_the_weights_of_an_uninterrupted_one() {
    let bench = create_workspace();
    bench.configure("checkpoint_seconds = 0");
    let command = ["run", "na", "--compute", "cuda", "--set", "classifier.epochs=40"];
    bench.ok(&[&command[..], &["--detach"]].concat());
    let (run, pid) = bench.training(1);
    crate::common::until("a checkpoint", || run.requested().checkpoints().into_iter().next());
    process::send(pid, rustix::process::Signal::KILL);
    bench.wait_for(|run| run["status"] == "lost");
    bench.ok(&["resume", "na"]);
    bench.assert_resumed_equals_unbroken(&run, &command);
}
