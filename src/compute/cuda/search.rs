//! The directories in which a CUDA toolkit may be installed.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use itertools::{Itertools, chain};

use crate::files;

/// The name of a directory that `pip install --target` fills in the user's cache directory starts with this.
pub const PIP_TARGET_PREFIX: &str = "cuda-";

/// Directories that belong to one installation. They need not exist.
pub struct Installation {
    pub library_directories: Vec<PathBuf>,
    pub include_directories: Vec<PathBuf>,
}

impl Installation {
    /// The layouts of NVIDIA's installer, of conda, and of Debian's packages.
    fn from_prefix(prefix: &Path) -> Self {
        let targets = files::paths(&prefix.join("targets")).sorted();
        let roots = chain(targets, [prefix.into()]).collect_vec();
        let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
        let library_directories = roots.iter().cartesian_product(["lib64", "lib", &multiarch]);
        Self {
            library_directories: library_directories.map(|(root, name)| root.join(name)).collect(),
            include_directories: roots.iter().map(|root| root.join("include")).collect(),
        }
    }

    /// The layout of NVIDIA's wheels: `nvidia/cu13` for CUDA 13, and a directory per wheel for CUDA 12.
    fn from_site_packages(site_packages: &Path) -> Self {
        let packages = files::paths(&site_packages.join("nvidia")).sorted().collect_vec();
        Self {
            library_directories: packages.iter().map(|package| package.join("lib")).collect(),
            include_directories: packages.iter().map(|package| package.join("include")).collect(),
        }
    }
}

/// Every candidate, in order of preference: what the user named, the Python environment, then the system.
pub fn list_installations() -> Vec<Installation> {
    let mut installations = Vec::new();
    for prefix in ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(read_path_variable) {
        installations.push(Installation::from_prefix(&prefix));
    }
    for prefix in ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(read_path_variable) {
        for python in list_entries(&prefix.join("lib"), "python") {
            installations.push(Installation::from_site_packages(&python.join("site-packages")));
        }
        installations.push(Installation::from_prefix(&prefix));
    }
    let pip_targets = files::get_user_cache_directory().map(|cache| list_entries(&cache, PIP_TARGET_PREFIX));
    for site_packages in chain(query_python_path(), pip_targets.unwrap_or_default()) {
        installations.push(Installation::from_site_packages(&site_packages));
    }
    let loader_directories = list_loader_directories();
    let loader_prefixes = loader_directories.iter().filter_map(|directory| directory.parent()).map(PathBuf::from);
    let system_prefixes = ["/usr/local/cuda", "/opt/cuda", "/usr"].map(PathBuf::from);
    let versioned_prefixes = list_entries(Path::new("/usr/local"), "cuda-");
    for prefix in chain!(loader_prefixes, system_prefixes, versioned_prefixes) {
        installations.push(Installation::from_prefix(&prefix));
    }
    installations
}

/// The absolute entries of `LD_LIBRARY_PATH`, except a toolkit's `stubs`, whose libraries are only for linking.
pub fn list_loader_directories() -> Vec<PathBuf> {
    let list = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    env::split_paths(&list).filter(|directory| directory.is_absolute() && !directory.ends_with("stubs")).collect()
}

/// The entries of `directory` whose names start with `prefix`, in descending order, so higher versions come first.
pub fn list_entries(directory: &Path, prefix: &str) -> Vec<PathBuf> {
    let names = files::names(directory).filter(|name| name.starts_with(prefix));
    names.sorted().rev().map(|name| directory.join(name)).collect()
}

fn read_path_variable(name: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(name)?).ok()
}

/// `sys.path` of the `python3` on `PATH`, which covers environments that set no variable, and `pip install --user`.
fn query_python_path() -> Vec<PathBuf> {
    let mut python = Command::new("python3");
    python.args(["-c", r"import sys; print(*sys.path, sep='\n')"]).stdin(Stdio::null());
    let stdout = python.output().map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&stdout).lines().map(PathBuf::from).filter(|path| path.is_absolute()).collect()
}
