//! What an NVRTC library reports about itself.

use std::ffi::c_int;
use std::path::{Path, PathBuf};

use libloading::Library;

use crate::compute::Version;

/// NVIDIA's runtime compiler, which compiles every kernel.
#[derive(Clone, Debug)]
pub struct Nvrtc {
    pub path: PathBuf,
    pub version: Version,
    /// The compute capabilities that it can target, in ascending order.
    pub capabilities: Vec<Version>,
}

impl Nvrtc {
    /// Loads the library at `path`, queries it, and unloads it.
    pub fn inspect(path: &Path) -> Result<Self, libloading::Error> {
        type GetVersion = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
        type GetIntegers = unsafe extern "C" fn(*mut c_int) -> c_int;

        let mut version = Version::new(0, 0);
        let mut architecture_count = 0;
        // SAFETY: NVRTC's initializers have no preconditions, and the signatures are those of nvrtc.h.
        // `nvrtcGetSupportedArchs` writes as many integers as `nvrtcGetNumSupportedArchs` reports.
        let architectures = unsafe {
            let library = Library::new(path)?;
            library.get::<GetVersion>(b"nvrtcVersion")?(&raw mut version.major, &raw mut version.minor);
            library.get::<GetIntegers>(b"nvrtcGetNumSupportedArchs")?(&raw mut architecture_count);
            let mut architectures = vec![0; architecture_count.max(0) as usize];
            library.get::<GetIntegers>(b"nvrtcGetSupportedArchs")?(architectures.as_mut_ptr());
            architectures
        };
        let capabilities = architectures.into_iter().map(Version::from_architecture).collect();
        Ok(Self { path: path.into(), version, capabilities })
    }
}
