//! Finding a toolkit, and refusing one that cannot work.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use sceneshift::files;

use crate::common::Bench;
use crate::{assert_contains, create_workspace, mock, read_logs};

/// A workspace on a host with a driver and cuBLAS, where no variable and no `python3` leads to NVRTC.
pub fn create_workspace_without_toolkit() -> Bench {
    let mut bench = create_workspace();
    for name in ["CUDA_PATH", "CUDA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH"] {
        bench.set_variable(name, "");
    }
    bench.set_variable("LD_LIBRARY_PATH", mock::find_emulator_directory());
    bench
}

/// Links the emulator's NVRTC and runtime headers into these directories. It leaves out `crt` and `cccl`, which
/// PyTorch's dependencies lack.
fn link_toolkit(library_directory: &Path, include_directory: &Path) {
    let toolkit = PathBuf::from(env::var_os("CUDA_PATH").unwrap());
    for (name, directory) in [("lib", library_directory), ("include", include_directory)] {
        fs::create_dir_all(directory).unwrap();
        for file in files::paths(&toolkit.join(name)).filter(|path| path.is_file()) {
            symlink(&file, directory.join(file.file_name().unwrap())).unwrap();
        }
    }
}

#[test]
fn a_toolkit_that_only_pip_installed_trains() {
    let mut bench = create_workspace_without_toolkit();
    // Without the shared kernel cache, this toolkit has to compile every kernel.
    fs::remove_file(bench.path().join("cache/kernels")).unwrap();
    let environment = bench.path().join("pip environment");
    let wheel = environment.join("lib/python3.12/site-packages/nvidia/cu13");
    link_toolkit(&wheel.join("lib"), &wheel.join("include"));
    bench.set_variable("VIRTUAL_ENV", &environment);
    bench.ok(&["run", "na", "--compute", "cuda"]);
    assert_contains(&read_logs(&bench)[0], &format!("NVRTC 13.0 ({}/lib/libnvrtc.so.13)", wheel.display()));
}

#[test]
fn doctor_names_the_toolkit_of_each_layout() {
    for (variable, library_directory, include_directory) in [
        ("CUDA_HOME", "lib64", "include"),
        ("CONDA_PREFIX", "lib", "targets/x86_64-linux/include"),
        ("CONDA_PREFIX", "lib/python3.9/site-packages/nvidia/a/lib", "lib/python3.9/site-packages/nvidia/b/include"),
        ("PYTHONPATH", "nvidia/cu13/lib", "nvidia/cu13/include"),
    ] {
        let mut bench = create_workspace_without_toolkit();
        // The GPU is busy, so `doctor` reports its toolkit without checking the models.
        mock::install_library(&mut bench, "libnvidia-ml.so.1", &["PROCESS_COUNT=2"]);
        let root = bench.path().join("toolkit");
        link_toolkit(&root.join(library_directory), &root.join(include_directory));
        bench.set_variable(variable, &root);
        let output = bench.ok(&["doctor"]);
        assert_contains(&output, &format!("NVRTC 13.0 ({}/{library_directory}/libnvrtc.so.13)", root.display()));
        assert_contains(&output, &format!("headers 13.0 ({}/{include_directory})", root.display()));
    }
}

#[test]
fn a_missing_toolkit_gives_one_install_command() {
    let bench = create_workspace_without_toolkit();
    for output in [bench.ok(&["doctor"]), bench.refused(&["run", "na", "--compute", "cuda"])] {
        assert_eq!(output.matches("pip install").count(), 1, "{output}");
        assert_contains(&output, "'nvidia-cuda-nvrtc<13.1' 'nvidia-cuda-runtime<13.1' 'nvidia-cublas<13.1'");
    }
    assert!(bench.json(&["list"]).is_empty());
}

#[test]
fn an_old_driver_or_gpu_is_refused_with_both_versions() {
    for (variable, value, expected) in [
        ("CUDA_EMULATOR_DRIVER", "12040", "is newer than the driver, which supports CUDA 12.4"),
        ("CUDA_EMULATOR_SM", "70", "cannot target compute capability 7.0"),
    ] {
        let mut bench = create_workspace();
        bench.set_variable(variable, value);
        let refusal = bench.refused(&["run", "na", "--compute", "cuda"]);
        assert_eq!(refusal.lines().count(), 1, "{refusal}");
        for output in [refusal, bench.ok(&["doctor"]), bench.refused(&["doctor", "--compute", "cuda"])] {
            assert_contains(&output, "NVRTC 13.0");
            assert_contains(&output, expected);
            assert_contains(&output, "nvidia-cuda-nvrtc-cu12<");
        }
        assert!(bench.json(&["list"]).is_empty());
    }
}
