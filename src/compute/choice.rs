//! What a user can ask for, and what this machine and build can give.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::cuda::Inventory;
use super::{backend, memory, nvidia};
use crate::text::suggestion;

/// Where a run executes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Compute {
    Cpu,
    /// The GPU that `nvidia-smi` gives this number, or any free one.
    Cuda(Option<u32>),
    /// As `Cuda`, but other users' processes do not make the GPU unavailable.
    SharedCuda(Option<u32>),
    Wgpu,
}

impl Compute {
    /// The compute to queue a run for. Unasked, that is the CPU only where nothing suggests that a GPU was meant.
    pub fn choose(asked: Option<Self>) -> Result<Self> {
        let gpu_meant = || cfg!(feature = "cuda") || nvidia::is_installed();
        let compute = asked.unwrap_or_else(|| if gpu_meant() { Self::Cuda(None) } else { Self::Cpu });
        compute.probe().map_err(|why| {
            anyhow!("cannot use {compute}: {why:#}, or pass --compute cpu (or set compute in sceneshift.toml)")
        })?;
        Ok(compute)
    }

    pub fn is_cuda(self) -> bool {
        matches!(self, Self::Cuda(_) | Self::SharedCuda(_))
    }

    /// The index of the GPU, if it names one.
    pub fn gpu_index(self) -> Option<u32> {
        match self {
            Self::Cuda(index) | Self::SharedCuda(index) => index,
            Self::Cpu | Self::Wgpu => None,
        }
    }

    /// Whether a run that requests this compute may execute on `assigned`.
    pub fn accepts(self, assigned: Self) -> bool {
        let has_matching_index = self.gpu_index().is_none_or(|index| assigned.gpu_index() == Some(index));
        self == assigned || self.is_cuda() && assigned.is_cuda() && has_matching_index
    }

    /// The bytes of features that are worth keeping on it, once it is open.
    pub fn room_for_features(self) -> usize {
        match self {
            // 1 GiB holds TAU's training clips as mel40. A small GPU keeps seven eighths of its memory for the model.
            #[cfg(feature = "cuda")]
            Self::Cuda(_) | Self::SharedCuda(_) => {
                (super::cuda::runtime::get_max_allocation_size() / 2).min(1 << 30) as usize
            }
            // The largest buffer that every adapter allows.
            Self::Wgpu => 128 << 20,
            _ => 0,
        }
    }

    /// The most bytes of memory that a run could have on it, if that is known.
    pub fn memory(self) -> Option<u64> {
        if !self.is_cuda() {
            return Some(memory::total());
        }
        let visible = nvidia::visible_devices();
        let gpus = nvidia::Driver::load().ok()?.list_gpus(visible.as_deref()).ok()?;
        let allowed = nvidia::allowed(&gpus, visible.as_deref(), self.gpu_index());
        allowed.iter().map(|gpu| Some(gpu.memory?.total)).max()?
    }

    /// Fails, saying what to do, unless this machine and this build can train here. It occupies no GPU.
    pub fn probe(self) -> Result<()> {
        match self {
            Self::Cpu => Ok(()),
            Self::Wgpu => backend::probe_wgpu(),
            Self::Cuda(index) | Self::SharedCuda(index) => {
                let visible = nvidia::visible_devices();
                let gpus = Inventory::load()?.list_gpus(visible.as_deref())?;
                let allowed = nvidia::allowed(&gpus, visible.as_deref(), index);
                nvidia::explain_unusable(&allowed).map_or(Ok(()), |reason| Err(anyhow!(reason)))
            }
        }
    }
}

impl fmt::Display for Compute {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cpu => f.pad("cpu"),
            Self::Cuda(None) => f.pad("cuda"),
            Self::Cuda(Some(number)) => f.pad(&format!("cuda:{number}")),
            Self::SharedCuda(index) => f.pad(&format!("{}:shared", Self::Cuda(*index))),
            Self::Wgpu => f.pad("wgpu"),
        }
    }
}

impl FromStr for Compute {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_lowercase();
        let parse_index = |index: &str| index.parse().ok().map(Some);
        let compute = match name.split(':').collect::<Vec<_>>()[..] {
            ["cpu"] => Some(Self::Cpu),
            ["wgpu"] => Some(Self::Wgpu),
            ["cuda"] => Some(Self::Cuda(None)),
            ["cuda", "shared"] => Some(Self::SharedCuda(None)),
            ["cuda", index] => parse_index(index).map(Self::Cuda),
            ["cuda", index, "shared"] => parse_index(index).map(Self::SharedCuda),
            _ => None,
        };
        compute.with_context(|| {
            let suggestion = suggestion(text, ["cpu", "cuda", "cuda:shared", "wgpu"]);
            format!("a compute is cpu, cuda, cuda:N or wgpu, with :shared to use a busy GPU{suggestion}")
        })
    }
}

impl From<Compute> for String {
    fn from(compute: Compute) -> Self {
        compute.to_string()
    }
}

impl TryFrom<String> for Compute {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_compute_parses_from_its_name() {
        for name in ["cpu", "wgpu", "cuda", "cuda:3", "cuda:shared", "cuda:3:shared"] {
            assert_eq!(name.to_uppercase().parse::<Compute>().unwrap().to_string(), name);
        }
        for name in ["cuda:", "cuda:-1", "cuda:shared:3", "cpu:shared", "cuda:1:2"] {
            assert!(name.parse::<Compute>().is_err(), "{name}");
        }
    }

    #[test]
    fn a_request_accepts_only_the_gpus_that_it_names() {
        let assigned = Compute::Cuda(Some(1));
        let requests = ["cuda", "cuda:1", "cuda:shared", "cuda:1:shared", "cuda:0", "cuda:0:shared", "cpu"];
        let accepted = requests.map(|name| name.parse::<Compute>().unwrap().accepts(assigned));
        assert_eq!(accepted, [true, true, true, true, false, false, false]);
    }
}
