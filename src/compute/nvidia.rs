//! This machine's NVIDIA GPUs, and who is using them.

use std::path::Path;
use std::{env, fs};

use anyhow::{Result, anyhow};
use indicatif::DecimalBytes;
use itertools::{Itertools, chain};
use nvml_wrapper::enum_wrappers::device::ComputeMode;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};

use super::{Compute, Version};
use crate::files;

/// The prefix of a MIG instance's UUID.
const MIG_PREFIX: &str = "MIG-";
/// The MPS server's executable, cut to the 15 characters that Linux keeps of a process name.
const MPS_SERVER_NAME: &str = "nvidia-cuda-mps";

/// A physical GPU or a MIG instance.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gpu {
    /// The index in `nvidia-smi`. A MIG instance has the index of its physical GPU.
    pub number: u32,
    pub uuid: String,
    pub name: String,
    pub capability: Option<Version>,
    /// The number of processes of any user that compute on it, without the MPS server.
    pub processes: usize,
    /// False in exclusive-process mode.
    pub is_shareable: bool,
    pub memory: Option<Memory>,
    /// Utilization in percent.
    pub load: Option<u32>,
    /// Why no run can use it, even when it is idle.
    pub skip_reason: Option<String>,
}

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Memory {
    pub used: u64,
    pub total: u64,
}

impl Gpu {
    pub fn compute(&self) -> Compute {
        Compute::Cuda(Some(self.number))
    }

    pub fn is_free(&self) -> bool {
        self.skip_reason.is_none() && self.describe_usage().is_none()
    }

    /// What occupies the GPU, such as "2 processes", or `None` if it is idle.
    ///
    /// In a container the driver may list no process of another user, but it still counts their memory.
    pub fn describe_usage(&self) -> Option<String> {
        const MAX_IDLE_BYTES: u64 = 3 << 29;
        match self.processes {
            0 => {
                let memory = self.memory.filter(|memory| memory.used > MAX_IDLE_BYTES.max(memory.total / 10))?;
                Some(format!("{:.0} of memory in use", DecimalBytes(memory.used)))
            }
            1 => Some("1 process".into()),
            process_count => Some(format!("{process_count} processes")),
        }
    }

    /// The memory that one more process could have.
    pub fn spare_bytes(&self) -> u64 {
        self.memory.filter(|_| self.is_shareable).map_or(0, |Memory { used, total }| total.saturating_sub(used))
    }

    pub fn is_mig_instance(&self) -> bool {
        self.uuid.starts_with(MIG_PREFIX)
    }

    /// Whether `entry` of a `CUDA_VISIBLE_DEVICES` list selects this GPU, by index or by a prefix of its UUID.
    fn matches_entry(&self, entry: &str) -> bool {
        if self.is_mig_instance() {
            return self.uuid == entry;
        }
        entry.parse() == Ok(self.number) || entry.starts_with("GPU-") && self.uuid.starts_with(entry)
    }
}

/// A connection to the NVIDIA driver through NVML.
pub struct Driver(Nvml);

impl Driver {
    pub fn load() -> Result<Self> {
        let nvml = Nvml::init().map_err(|error| match error {
            NvmlError::LibloadingError(_) => anyhow!("libnvidia-ml.so.1 is missing; install the NVIDIA driver"),
            error => anyhow!("the NVIDIA driver does not respond ({error}); see nvidia-smi"),
        })?;
        Ok(Self(nvml))
    }

    /// The newest CUDA version that the driver supports.
    pub fn get_cuda_version(&self) -> Result<Version> {
        let code = self.0.sys_cuda_driver_version();
        let code = code.map_err(|error| anyhow!("the NVIDIA driver has no usable libcuda.so.1 ({error})"))?;
        Ok(Version::from_cuda_code(code))
    }

    /// Every physical GPU, then each MIG instance that one of the `CUDA_VISIBLE_DEVICES` lists names.
    pub fn list_gpus<'a>(&self, visible_lists: impl IntoIterator<Item = &'a str>) -> Result<Vec<Gpu>> {
        // Neither CUDA nor `nvidia-smi` counts a GPU that a job's cgroup withholds.
        let devices = (0..self.0.device_count()?).map(|index| self.0.device_by_index(index));
        let devices = devices.filter(|device| !matches!(device, Err(NvmlError::NoPermission)));
        let physical_gpus = devices.zip(0..).map(|(device, index)| self.query_physical_gpu(device, index));
        let entries = visible_lists.into_iter().flat_map(split_entries);
        let mig_uuids = entries.filter(|entry| entry.starts_with(MIG_PREFIX)).unique();
        Ok(chain(physical_gpus, mig_uuids.map(|uuid| self.query_mig_instance(uuid))).collect())
    }

    /// A GPU that has fallen off the bus must not hide the others.
    fn query_physical_gpu(&self, device: Result<Device, NvmlError>, index: u32) -> Gpu {
        let gpu = device.and_then(|device| self.query_device(&device, index));
        gpu.unwrap_or_else(|error| Gpu {
            number: index,
            name: "unknown GPU".into(),
            skip_reason: Some(format!("the driver cannot query it ({error})")),
            ..Gpu::default()
        })
    }

    fn query_device(&self, device: &Device, index: u32) -> Result<Gpu, NvmlError> {
        let compute_mode = device.compute_mode().ok();
        let skip_reason = if device.mig_mode().is_ok_and(|mode| mode.current != 0) {
            Some("MIG partitions it; set CUDA_VISIBLE_DEVICES to a MIG- UUID from `nvidia-smi -L`".into())
        } else if compute_mode == Some(ComputeMode::Prohibited) {
            Some("its compute mode is Prohibited".into())
        } else {
            None
        };
        Ok(Gpu {
            number: index,
            uuid: device.uuid()?,
            name: device.name()?,
            capability: query_capability(device),
            // The process list of a partitioned GPU needs privileges.
            processes: if skip_reason.is_some() { 0 } else { self.count_processes(device)? },
            is_shareable: compute_mode == Some(ComputeMode::Default),
            memory: query_memory(device),
            load: device.utilization_rates().ok().map(|rates| rates.gpu),
            skip_reason,
        })
    }

    /// NVML answers few queries about a MIG instance without privileges, so each of them is optional.
    fn query_mig_instance(&self, uuid: &str) -> Gpu {
        let lookup = self.0.device_by_uuid(uuid);
        let is_unknown = matches!(lookup, Err(NvmlError::NotFound));
        let instance = lookup.as_ref().ok();
        let parent = instance.and_then(|instance| instance.mig_parent_device().ok());
        Gpu {
            number: parent.as_ref().and_then(|parent| parent.index().ok()).unwrap_or(0),
            uuid: uuid.into(),
            name: instance.and_then(|instance| instance.name().ok()).unwrap_or_else(|| "MIG instance".into()),
            capability: parent.as_ref().and_then(query_capability),
            processes: instance.and_then(|instance| self.count_processes(instance).ok()).unwrap_or(0),
            is_shareable: true,
            memory: instance.and_then(query_memory),
            load: None,
            skip_reason: is_unknown.then(|| format!("`nvidia-smi -L` does not list {uuid}")),
        }
    }

    /// The MPS server stays after its last client has exited, so its clients count instead.
    fn count_processes(&self, device: &Device) -> Result<usize, NvmlError> {
        let processes = device.running_compute_processes()?;
        let mps_clients = device.mps_running_compute_processes().unwrap_or_default();
        let pids = chain(processes, mps_clients).map(|process| process.pid).unique();
        Ok(pids.filter(|&pid| !self.is_mps_server(pid)).count())
    }

    fn is_mps_server(&self, pid: u32) -> bool {
        let names = [self.0.sys_process_name(pid, 256).ok(), fs::read_to_string(format!("/proc/{pid}/comm")).ok()];
        let mut file_names = names.iter().flatten().filter_map(|name| name.rsplit('/').next());
        file_names.any(|file_name| file_name.starts_with(MPS_SERVER_NAME))
    }
}

fn query_capability(device: &Device) -> Option<Version> {
    let capability = device.cuda_compute_capability().ok()?;
    Some(Version::new(capability.major, capability.minor))
}

fn query_memory(device: &Device) -> Option<Memory> {
    let memory = device.memory_info().ok()?;
    Some(Memory { used: memory.used, total: memory.total })
}

/// Whether the machine has an NVIDIA GPU, with or without a working driver.
pub fn is_installed() -> bool {
    let is_gpu = |card: &Path| {
        let starts = |file, prefix| fs::read_to_string(card.join(file)).is_ok_and(|text| text.starts_with(prefix));
        starts("vendor", "0x10de") && starts("class", "0x03")
    };
    files::paths(Path::new("/sys/bus/pci/devices")).any(|card| is_gpu(&card))
        || Driver::load().and_then(|driver| driver.list_gpus([])).is_ok_and(|gpus| !gpus.is_empty())
}

pub fn visible_devices() -> Option<String> {
    env::var("CUDA_VISIBLE_DEVICES").ok()
}

fn split_entries(visible_list: &str) -> impl Iterator<Item = &str> {
    visible_list.split(',').map(str::trim)
}

/// The GPUs within a `CUDA_VISIBLE_DEVICES` list, narrowed to `number` if there is one.
pub fn allowed<'a>(gpus: &'a [Gpu], visible: Option<&str>, number: Option<u32>) -> Vec<&'a Gpu> {
    let find_gpu = |entry: &str| gpus.iter().find(|gpu| gpu.matches_entry(entry));
    let mut gpus: Vec<_> = match visible {
        // CUDA, too, stops reading at the first entry that names nothing.
        Some(list) => split_entries(list).map_while(find_gpu).collect(),
        None => gpus.iter().filter(|gpu| !gpu.is_mig_instance()).collect(),
    };
    gpus.retain(|gpu| number.is_none_or(|number| gpu.number == number));
    gpus
}

/// Why none of the `allowed` GPUs can ever take a run, or `None` if one can.
pub fn explain_unusable(allowed: &[&Gpu]) -> Option<String> {
    if allowed.is_empty() {
        return Some("no such GPU is visible; check CUDA_VISIBLE_DEVICES and nvidia-smi".into());
    }
    let reasons: Vec<_> = allowed.iter().map(|gpu| gpu.skip_reason.as_deref()).collect::<Option<_>>()?;
    if let Ok(reason) = reasons.iter().all_equal_value() {
        return Some(reason.to_string());
    }
    Some(allowed.iter().zip(reasons).map(|(gpu, reason)| format!("{}: {reason}", gpu.compute())).join("; "))
}
