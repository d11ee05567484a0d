//! A GPU that is too small, or that computes wrong values.

use std::os::unix::fs::symlink;
use std::{env, fs};

use crate::{assert_contains, create_workspace, mock, read_logs};

#[track_caller]
fn assert_no_library_text(message: &str) {
    assert!(!["panicked", ".rs", "backtrace", "cubecl"].iter().any(|text| message.contains(text)), "{message}");
}

#[test]
fn running_out_of_memory_names_the_keys_to_lower() {
    let mut bench = create_workspace();
    bench.set_variable("CUDA_EMULATOR_MEMORY_GB", "2");
    // The attention scores of each block take 0.4 GB, which the estimate before queueing leaves out.
    let settings = ["eat.frames=4096", "eat.width=12", "eat.blocks=8", "finetune.batch=12", "finetune.at_once=12"];
    let run_refused = |command: &[&str], settings: &[&str]| {
        let mut arguments = [command, &["--compute", "cuda"]].concat();
        arguments.extend(settings.iter().flat_map(|setting| ["--set", setting]));
        let message = bench.refused(&arguments);
        assert_no_library_text(&message);
        message
    };
    let expected = "the GPU is out of memory; lower finetune.at_once (12) or eat.frames (4096) or eat.width (12)";
    assert_contains(&run_refused(&["bench", "finetune-small"], &settings), expected);
    assert_contains(&run_refused(&["run", "eat-scratch"], &settings), expected);
    assert_contains(&read_logs(&bench).concat(), "panicked at");

    let message = run_refused(&["run", "eat-scratch"], &["eat.frames=16384", "eat.width=768", "eat.blocks=12"]);
    assert_contains(&message, "has 2.15 GB; lower finetune.at_once (6) or eat.frames (16384)");
}

#[test]
fn a_gpu_that_fails_the_probe_is_refused_before_anything_is_queued() {
    let mut bench = create_workspace();
    mock::install_library(&mut bench, "libcublas.so", &["MIN_FAULTY_DEPTH=1"]);
    assert_contains(&bench.refused(&["run", "na", "--compute", "cuda"]), "a test kernel returned [11.05,");
    assert!(bench.json(&["list"]).is_empty());
}

#[test]
fn a_kernel_that_does_not_compile_gives_a_short_message_and_a_log() {
    let mut bench = create_workspace();
    let toolkit = bench.path().join("toolkit");
    fs::create_dir_all(toolkit.join("include")).unwrap();
    symlink(format!("{}/lib", env::var("CUDA_PATH").unwrap()), toolkit.join("lib")).unwrap();
    bench.write("toolkit/include/cuda_runtime_api.h", "#define CUDART_VERSION 13000");
    bench.set_variable("CUDA_PATH", toolkit);
    let message = bench.refused(&["run", "na", "--compute", "cuda"]);
    assert_no_library_text(&message);
    let (_, log_path) = message.trim().split_once("a GPU kernel failed to compile; see ").unwrap();
    assert_contains(&fs::read_to_string(log_path).unwrap(), "cuda_runtime.h");
    assert!(bench.json(&["list"]).is_empty());
}

#[test]
fn wrong_values_fail_every_command_that_computes() {
    let mut bench = create_workspace();
    bench.ok(&["run", "na", "eat-scratch"]);
    mock::install_library(&mut bench, "libcublas.so", &["MIN_FAULTY_DEPTH=2"]);
    let corpus = bench.corpus();
    let embeddings = bench.path().join("embeddings.npy");
    for (command, quantity) in [
        (&["predict", "na", corpus.to_str().unwrap()][..], "outputs"),
        (&["export", "eat-scratch", "--embeddings", embeddings.to_str().unwrap()], "outputs"),
        (&["run", "band-matching"], "outputs"),
        (&["run", "eat-scratch", "--set", "knn.neighbours=3"], "outputs"),
        (&["run", "generator"], "loss"),
    ] {
        let message = bench.refused(&[command, &["--compute", "cuda"]].concat());
        assert_contains(&message, "the GPU disagrees with the CPU");
        assert_contains(&message, &format!("in the {quantity}"));
    }
    assert!(!embeddings.exists());
}
