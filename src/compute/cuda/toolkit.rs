//! Choosing NVRTC, its headers and cuBLAS for a driver and a GPU.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::{Itertools, chain};

use super::nvrtc::Nvrtc;
use super::search::{self, Installation, PIP_TARGET_PREFIX};
use crate::compute::Version;
use crate::files;

const MIN_CUDA_VERSION: Version = Version::new(12, 0);
/// The first version whose libraries the bindings cannot load.
const END_CUDA_VERSION: Version = Version::new(14, 0);
/// CUDA 13 dropped the GPUs below this compute capability.
const MIN_CUDA_13_CAPABILITY: Version = Version::new(7, 5);

/// What a toolkit must be compatible with.
#[derive(Clone, Copy, Debug)]
pub struct Requirements {
    /// The newest CUDA version that the driver supports.
    pub driver_version: Version,
    /// The GPU's compute capability, if the driver reports it.
    pub capability: Option<Version>,
}

/// The files that running on CUDA needs beyond the driver.
#[derive(Clone, Debug)]
pub struct Toolkit {
    pub(super) nvrtc: Nvrtc,
    pub(super) cublas_path: PathBuf,
    pub(super) include_directory: PathBuf,
    header_version: Version,
}

impl Toolkit {
    /// The first complete toolkit that meets `requirements`. The error says why each one was rejected, and gives the
    /// command that installs a suitable one.
    pub(super) fn find(requirements: Requirements) -> Result<Self> {
        let driver_version = requirements.driver_version;
        ensure!(
            driver_version >= MIN_CUDA_VERSION,
            "the NVIDIA driver supports CUDA {driver_version}, and sceneshift needs {MIN_CUDA_VERSION}; \
             update the driver"
        );
        let installations = search::list_installations();
        let candidates = installations.iter().flat_map(|installation| {
            let directories = installation.library_directories.iter();
            let paths = directories.flat_map(|directory| search::list_entries(directory, "libnvrtc.so"));
            paths.map(move |path| (installation, path))
        });
        let mut rejections = Vec::new();
        for (installation, path) in candidates.unique_by(|(_, path)| fs::canonicalize(path).ok()) {
            match Self::assemble(&path, installation, &installations, requirements) {
                Ok(toolkit) => return Ok(toolkit),
                Err(error) => rejections.push(error.to_string()),
            }
        }
        if rejections.is_empty() {
            rejections.push("libnvrtc.so is not in CUDA_PATH, CUDA_HOME, the Python environment or the system".into());
        }
        let command = format_install_command(requirements, &files::get_user_cache_directory()?)?;
        bail!("no usable CUDA toolkit: {}; install one with `{command}`", rejections.join("; "))
    }

    /// Completes the NVRTC at `nvrtc_path` with the headers of its own `installation`, and any matching cuBLAS.
    fn assemble(
        nvrtc_path: &Path,
        installation: &Installation,
        installations: &[Installation],
        requirements: Requirements,
    ) -> Result<Self> {
        let nvrtc = Nvrtc::inspect(nvrtc_path).map_err(|error| anyhow!("cannot load NVRTC ({error})"))?;
        check_compatibility(&nvrtc, requirements)?;
        let major = nvrtc.version.major;

        let headers = installation.include_directories.iter().find_map(|directory| {
            let version = read_header_version(directory).filter(|version| version.major == major)?;
            Some((directory.clone(), version))
        });
        let (include_directory, header_version) =
            headers.with_context(|| format!("{nvrtc} has no cuda_runtime.h of CUDA {major}"))?;

        let installed = chain([installation], installations).flat_map(|installation| &installation.library_directories);
        let cublas_path = find_cublas(&search::list_loader_directories(), installed, major);
        let cublas_path = cublas_path.with_context(|| format!("{nvrtc} has no libcublas.so.{major}"))?;
        Ok(Self { nvrtc, cublas_path, include_directory, header_version })
    }

    /// One line for each component, with its version and path.
    pub fn describe_components(&self) -> [String; 3] {
        let cublas_file = fs::canonicalize(&self.cublas_path).unwrap_or_default();
        let cublas_file = cublas_file.file_name().unwrap_or_default().to_string_lossy();
        let cublas_version = cublas_file.strip_prefix("libcublas.so.").unwrap_or("of unknown version");
        [
            self.nvrtc.to_string(),
            format!("cuBLAS {cublas_version} ({})", self.cublas_path.display()),
            format!("headers {} ({})", self.header_version, self.include_directory.display()),
        ]
    }
}

impl fmt::Display for Nvrtc {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "NVRTC {} ({})", self.version, self.path.display())
    }
}

/// A driver rejects the PTX of any newer NVRTC, even within one major version.
fn check_compatibility(nvrtc: &Nvrtc, Requirements { driver_version, capability }: Requirements) -> Result<()> {
    ensure!((MIN_CUDA_VERSION..END_CUDA_VERSION).contains(&nvrtc.version), "{nvrtc} is not of CUDA 12 or 13");
    ensure!(nvrtc.version <= driver_version, "{nvrtc} is newer than the driver, which supports CUDA {driver_version}");
    if let Some(capability) = capability {
        ensure!(nvrtc.capabilities.contains(&capability), "{nvrtc} cannot target compute capability {capability}");
    }
    Ok(())
}

/// `CUDART_VERSION` of the runtime headers in `directory`.
fn read_header_version(directory: &Path) -> Option<Version> {
    let header = fs::read_to_string(directory.join("cuda_runtime_api.h")).ok()?;
    let code = header.lines().find_map(|line| line.strip_prefix("#define CUDART_VERSION")?.trim().parse().ok())?;
    Some(Version::from_cuda_code(code))
}

/// The first cuBLAS of the `major` version among the `installed` directories, and then the `loader_directories`.
///
/// A `libcublas.so` in `loader_directories` with no versioned file beside it is a deliberate substitute, and wins.
fn find_cublas<'a>(
    loader_directories: &'a [PathBuf],
    installed: impl Iterator<Item = &'a PathBuf>,
    major: i32,
) -> Option<PathBuf> {
    let substitute = loader_directories.iter().find_map(|directory| {
        let path = search::list_entries(directory, "libcublas.so").into_iter().exactly_one().ok()?;
        path.ends_with("libcublas.so").then_some(path)
    });
    let versioned =
        chain(installed, loader_directories).map(|directory| directory.join(format!("libcublas.so.{major}")));
    chain(substitute, versioned).find(|path| path.exists())
}

/// The wheels go into a directory of their own, because PyTorch pins the versions in its environment.
fn format_install_command(requirements: Requirements, cache_directory: &Path) -> Result<String> {
    let needs_cuda_12 = requirements.capability.is_some_and(|capability| capability < MIN_CUDA_13_CAPABILITY);
    let max_version = if needs_cuda_12 { Version::new(12, 9) } else { Version::new(13, 9) };
    let version = requirements.driver_version.min(max_version);
    let suffix = if version.major == 12 { "-cu12" } else { "" };
    let upper_bound = Version::new(version.major, version.minor + 1);
    let wheels = ["nvidia-cuda-nvrtc", "nvidia-cuda-runtime", "nvidia-cublas"];
    let wheels = wheels.map(|wheel| format!("'{wheel}{suffix}<{upper_bound}'")).join(" ");
    let target = cache_directory.join(format!("{PIP_TARGET_PREFIX}{version}"));
    let target = shlex::try_quote(&target.to_string_lossy())?.into_owned();
    Ok(format!("python3 -m pip install --no-deps --target {target} {wheels}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_requirements(driver_code: i32, architecture: i32) -> Requirements {
        let capability = Some(Version::from_architecture(architecture));
        Requirements { driver_version: Version::from_cuda_code(driver_code), capability }
    }

    #[test]
    fn nvrtc_must_be_no_newer_than_the_driver_and_target_the_gpu() {
        let capabilities = [75, 80, 90].map(Version::from_architecture).into();
        let nvrtc = Nvrtc { path: "/lib".into(), version: Version::new(12, 4), capabilities };
        let check = |driver_code, architecture| {
            let result = check_compatibility(&nvrtc, create_requirements(driver_code, architecture));
            result.map_err(|error| error.to_string())
        };
        assert_eq!(check(12040, 90), Ok(()));
        assert_eq!(check(13000, 75), Ok(()));
        assert_eq!(
            check(12020, 90).unwrap_err(),
            "NVRTC 12.4 (/lib) is newer than the driver, which supports CUDA 12.2"
        );
        assert_eq!(check(13000, 120).unwrap_err(), "NVRTC 12.4 (/lib) cannot target compute capability 12.0");
    }

    #[test]
    fn the_install_command_fits_the_driver_and_the_gpu() {
        for (driver_code, architecture, expected) in [
            (12020, 80, "'/my cache/cuda-12.2' 'nvidia-cuda-nvrtc-cu12<12.3' 'nvidia-cuda-runtime-cu12<12.3'"),
            (13000, 90, "'/my cache/cuda-13.0' 'nvidia-cuda-nvrtc<13.1' 'nvidia-cuda-runtime<13.1'"),
            (13000, 70, "'/my cache/cuda-12.9' 'nvidia-cuda-nvrtc-cu12<12.10' 'nvidia-cuda-runtime-cu12<12.10'"),
        ] {
            let command =
                format_install_command(create_requirements(driver_code, architecture), Path::new("/my cache"));
            assert!(command.as_ref().unwrap().contains(expected), "{command:?}");
        }
    }

    #[test]
    fn cublas_is_the_installed_one_of_the_same_major_version_unless_substituted() {
        let root = tempfile::tempdir().unwrap();
        let create_directory = |name: &str, file_names: &[&str]| {
            let directory = root.path().join(name);
            fs::create_dir(&directory).unwrap();
            file_names.iter().for_each(|file_name| fs::write(directory.join(file_name), "").unwrap());
            [directory]
        };
        let pip = create_directory("pip", &["libcublas.so.12"]);
        let system = create_directory("system", &["libcublas.so", "libcublas.so.12"]);
        let substitute = create_directory("substitute", &["libcublas.so"]);
        assert_eq!(find_cublas(&system, pip.iter(), 12), Some(pip[0].join("libcublas.so.12")));
        assert_eq!(find_cublas(&system, [].iter(), 12), Some(system[0].join("libcublas.so.12")));
        assert_eq!(find_cublas(&system, pip.iter(), 13), None);
        assert_eq!(find_cublas(&substitute, pip.iter(), 12), Some(substitute[0].join("libcublas.so")));
    }
}
