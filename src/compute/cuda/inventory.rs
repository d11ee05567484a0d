//! This host's GPUs, each with a toolkit that supports it.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::toolkit::{Requirements, Toolkit};
use crate::compute::Version;
use crate::compute::nvidia::{Driver, Gpu};

/// A search starts Python and loads NVRTC, so its result is reused. A failure expires, as the user may install one.
const FAILED_SEARCH_TTL: Duration = Duration::from_secs(10);

struct SearchResult {
    toolkit: Result<Toolkit, String>,
    time: Instant,
}

/// This process's searches, by compute capability.
static SEARCH_RESULTS: Mutex<BTreeMap<Option<Version>, SearchResult>> = Mutex::new(BTreeMap::new());

/// The driver of a host on which this build could use CUDA.
pub struct Inventory {
    driver: Driver,
    /// The newest CUDA version that the driver supports.
    pub driver_version: Version,
}

impl Inventory {
    /// Fails if this build has no CUDA support, or this host has no NVIDIA driver.
    pub fn load() -> Result<Self> {
        super::ensure_built()?;
        let driver = Driver::load()?;
        let driver_version = driver.get_cuda_version()?;
        Ok(Self { driver, driver_version })
    }

    /// As [`Driver::list_gpus`], but a GPU that no toolkit supports has that as its `skip_reason`.
    pub fn list_gpus<'a>(&self, visible_lists: impl IntoIterator<Item = &'a str>) -> Result<Vec<Gpu>> {
        let mut gpus = self.driver.list_gpus(visible_lists)?;
        for gpu in gpus.iter_mut().filter(|gpu| gpu.skip_reason.is_none()) {
            gpu.skip_reason = self.find_toolkit(gpu).err().map(|error| error.to_string());
        }
        Ok(gpus)
    }

    pub fn find_toolkit(&self, gpu: &Gpu) -> Result<Toolkit> {
        let mut results = SEARCH_RESULTS.lock().unwrap_or_else(PoisonError::into_inner);
        results.retain(|_, result| result.toolkit.is_ok() || result.time.elapsed() < FAILED_SEARCH_TTL);
        let result = results.entry(gpu.capability).or_insert_with(|| {
            let requirements = Requirements { driver_version: self.driver_version, capability: gpu.capability };
            let toolkit = Toolkit::find(requirements).map_err(|error| format!("{error:#}"));
            SearchResult { toolkit, time: Instant::now() }
        });
        result.toolkit.clone().map_err(anyhow::Error::msg)
    }
}
