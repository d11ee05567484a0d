//! Restarting the process in an environment that selects one toolkit.
//!
//! cudarc loads `libnvrtc.so` and `libcublas.so` by name, and CubeCL reads headers from `$CUDA_PATH/include`. The
//! dynamic loader reads `LD_LIBRARY_PATH` only at startup, so the choice takes an `exec`. The variables point to a
//! directory of symbolic links, which keeps the other libraries of a conda environment out of the process.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result};
use itertools::chain;

use super::{Inventory, Toolkit, search};
use crate::compute::nvidia;
use crate::files;

/// Holds the toolkit's description in a process that has been restarted.
const ACTIVE_TOOLKIT_VARIABLE: &str = "SCENESHIFT_CUDA_TOOLKIT";

/// The description of the toolkit that [`activate_toolkit`] selected for this process.
pub fn get_active_toolkit() -> Option<String> {
    env::var(ACTIVE_TOOLKIT_VARIABLE).ok()
}

/// Restarts the program with the same arguments and process id, with `visible` as `CUDA_VISIBLE_DEVICES` and the
/// toolkit of the first visible GPU. Returns `Ok` only in the restarted process.
pub fn activate_toolkit(visible: Option<&str>) -> Result<()> {
    if get_active_toolkit().is_some() {
        return Ok(());
    }
    let inventory = Inventory::load()?;
    let gpus = inventory.list_gpus(visible)?;
    let allowed = nvidia::allowed(&gpus, visible, None);
    let gpu = allowed.first().context("no GPU is visible; check CUDA_VISIBLE_DEVICES and nvidia-smi")?;
    let toolkit = inventory.find_toolkit(gpu)?;
    let link_directory = create_link_directory(&toolkit)?;

    let library_path = env::join_paths(chain([link_directory.join("lib")], search::list_loader_directories()))?;
    let mut command = files::make_program_command(&env::current_exe()?);
    command.args(env::args_os().skip(1));
    command.envs(visible.map(|visible| ("CUDA_VISIBLE_DEVICES", visible)));
    command.env("CUDA_PATH", link_directory).env("LD_LIBRARY_PATH", library_path);
    command.env(ACTIVE_TOOLKIT_VARIABLE, toolkit.describe_components().join(", "));
    Err(command.exec()).context("cannot restart sceneshift with the CUDA toolkit")
}

/// A directory with `include` and `lib` in the user's cache directory, named by a hash of its links.
fn create_link_directory(toolkit: &Toolkit) -> Result<PathBuf> {
    let links = list_links(toolkit);
    let hash = blake3::hash(format!("{links:?}").as_bytes()).to_hex();
    let in_cache = files::get_user_cache_directory().map(|cache| cache.join("toolkits").join(&hash[..16]));
    if let Some(directory) = in_cache.ok().filter(|directory| write_links(directory, &links).is_ok()) {
        return Ok(directory);
    }
    // Some clusters mount home directories read-only on their compute nodes.
    let directory = tempfile::tempdir()?.keep();
    write_links(&directory, &links).with_context(|| format!("cannot write {}", directory.display()))?;
    Ok(directory)
}

fn write_links(directory: &Path, links: &BTreeMap<PathBuf, PathBuf>) -> io::Result<()> {
    fs::create_dir_all(directory.join("lib"))?;
    links.iter().try_for_each(|(name, target)| match symlink(target, directory.join(name)) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        result => result,
    })
}

/// The target of each link, by its path within the link directory.
fn list_links(toolkit: &Toolkit) -> BTreeMap<PathBuf, PathBuf> {
    let mut links = BTreeMap::from([("include".into(), toolkit.include_directory.clone())]);
    for (library, name, dependency) in [
        (&toolkit.nvrtc.path, "libnvrtc.so", "libnvrtc-builtins.so"),
        (&toolkit.cublas_path, "libcublas.so", "libcublasLt.so"),
    ] {
        links.insert(Path::new("lib").join(name), library.clone());
        for target in search::list_entries(library.parent().unwrap_or(library), dependency) {
            links.insert(Path::new("lib").join(target.file_name().unwrap_or_default()), target);
        }
    }
    links
}
