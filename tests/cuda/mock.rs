//! Libraries that override a few functions of the emulator, to simulate other users and faulty hardware.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::common::Bench;

/// The directory of the emulator's driver, cuBLAS and NVML.
pub fn find_emulator_directory() -> PathBuf {
    let library_path = env::var_os("LD_LIBRARY_PATH").unwrap();
    env::split_paths(&library_path).find(|directory| directory.join("libcuda.so").exists()).unwrap()
}

/// Compiles `tests/cuda/mock.c` as `file_name` with these `-D` definitions, and makes `bench`'s commands load it.
pub fn install_library(bench: &mut Bench, file_name: &str, definitions: &[&str]) {
    let directory = bench.path().join("mock");
    fs::create_dir_all(&directory).unwrap();
    let emulator_directory = find_emulator_directory();
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-Wl,--no-as-needed"]);
    compiler.args(definitions.iter().map(|definition| format!("-D{definition}")));
    compiler.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cuda/mock.c"));
    compiler.arg("-L").arg(&emulator_directory).arg("-lcuda").arg("-o").arg(directory.join(file_name));
    assert!(compiler.status().unwrap().success());
    bench.set_variable("LD_LIBRARY_PATH", env::join_paths([directory, emulator_directory]).unwrap());
}
