//! Where each queued run can start now, if anywhere.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::compute::Compute;
use crate::compute::nvidia::{self, Gpu};
use crate::text::count;

const MOST_ON_THE_CPU: usize = 8;
const MOST_ON_A_GPU: usize = 4;
/// A small model gains nothing from more.
const MOST_THREADS_IF_SMALL: usize = 8;
/// Ample for a small run on a GPU, with its features and its CUDA context.
const BYTES_A_RUN: u64 = 4 << 30;

/// A run that is ready to start.
#[derive(Clone, Copy, Debug)]
pub struct Demand<'a> {
    pub compute: Compute,
    /// The asker's `CUDA_VISIBLE_DEVICES`.
    pub visible: Option<&'a str>,
    pub small: bool,
}

/// A run of this workspace that has its compute on this host.
#[derive(Clone, Debug)]
pub struct Tenant {
    pub compute: Compute,
    /// The UUID of its GPU, if known. The MIG instances of one GPU have the same `compute`.
    pub gpu: Option<String>,
    pub small: bool,
    /// Until it takes steps, its GPU may list neither its process nor its memory.
    pub training: bool,
}

#[derive(Clone, Copy)]
pub struct Machine<'a> {
    pub cores: usize,
    pub gpus: &'a [Gpu],
    /// How many of them this workspace may have at once.
    pub most_gpus: Option<usize>,
}

#[derive(Debug, PartialEq)]
pub enum Placement {
    Start(Seat),
    Wait(String),
    /// Waiting on this host would never end.
    Impossible(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Seat {
    pub compute: Compute,
    /// By UUID: tools disagree about numbers.
    pub gpu: Option<String>,
    /// Its share of the cores, if it trains on them.
    pub threads: Option<usize>,
}

/// Places `queue` in order. Small runs share compute, and a large one has it alone.
pub fn place(queue: &[Demand], tenants: &[Tenant], machine @ Machine { cores, .. }: Machine) -> Vec<Placement> {
    let mut host = Host { machine, tenants: tenants.to_vec(), awaited: Vec::new() };
    let mut placements = queue.iter().map(|&demand| host.admit(demand)).collect_vec();

    let share = (cores / host.list_tenants(Compute::Cpu, None).len().max(1)).max(1);
    for (placement, demand) in placements.iter_mut().zip(queue) {
        if let Placement::Start(Seat { compute: Compute::Cpu, threads, .. }) = placement {
            *threads = Some(if demand.small { share.min(MOST_THREADS_IF_SMALL) } else { share });
        }
    }
    placements
}

struct Host<'a> {
    machine: Machine<'a>,
    tenants: Vec<Tenant>,
    /// What a large run waits for. No later run joins those there, or it might wait for ever.
    awaited: Vec<Compute>,
}

impl Host<'_> {
    fn admit(&mut self, demand: Demand) -> Placement {
        let placement = match demand.compute {
            Compute::Cpu => self.take_turns(demand, self.machine.cores.min(MOST_ON_THE_CPU)),
            Compute::Wgpu => self.take_turns(demand, 1),
            Compute::Cuda(number) | Compute::SharedCuda(number) => {
                self.choose_gpu(demand, &nvidia::allowed(self.machine.gpus, demand.visible, number))
            }
        };
        if let Placement::Start(Seat { compute, gpu, .. }) = &placement {
            self.tenants.push(Tenant { compute: *compute, gpu: gpu.clone(), small: demand.small, training: false });
        }
        placement
    }

    fn take_turns(&mut self, demand: Demand, most: usize) -> Placement {
        let compute = demand.compute;
        if self.can_join(demand, compute, &self.list_tenants(compute, None), most) {
            return Placement::Start(Seat { compute, gpu: None, threads: None });
        }
        self.wait(demand, [compute], format!("its turn on {compute}"))
    }

    fn choose_gpu(&mut self, demand: Demand, allowed: &[&Gpu]) -> Placement {
        if let Some(reason) = nvidia::explain_unusable(allowed) {
            return Placement::Impossible(reason);
        }
        let count_tenants = |gpu: &Gpu| self.list_gpu_tenants(gpu).len();
        let taken_count = self.machine.gpus.iter().filter(|gpu| count_tenants(gpu) > 0).count();
        let reached_limit = self.machine.most_gpus.filter(|&most| taken_count >= most);
        let within_limit = allowed.iter().filter(|gpu| reached_limit.is_none() || count_tenants(gpu) > 0);
        let available = within_limit.filter(|gpu| self.is_available(demand, gpu));
        let rank_gpu = |gpu: &&&Gpu| {
            let busy_gpu_rank = (count_tenants(gpu) == 0 && !gpu.is_free()).then(|| Reverse(gpu.spare_bytes()));
            (count_tenants(gpu), busy_gpu_rank)
        };
        if let Some(gpu) = available.min_by_key(rank_gpu) {
            return Placement::Start(Seat { compute: gpu.compute(), gpu: Some(gpu.uuid.clone()), threads: None });
        }
        let reason = match reached_limit {
            Some(most) => format!("its turn: sceneshift.toml allows {} at once", count(most, "GPU")),
            None => {
                format!("a free GPU: {}", allowed.iter().map(|gpu| self.explain_unavailable(demand, gpu)).join(", "))
            }
        };
        self.wait(demand, allowed.iter().map(|gpu| gpu.compute()), reason)
    }

    fn is_available(&self, demand: Demand, gpu: &Gpu) -> bool {
        let tenants = self.list_gpu_tenants(gpu);
        if tenants.is_empty() && gpu.is_free() {
            return true;
        }
        let training_count = tenants.iter().filter(|tenant| tenant.training).count();
        let starting_count = (tenants.len() - training_count) as u64;
        let has_memory = gpu.spare_bytes() >= (starting_count + 1) * BYTES_A_RUN;
        // Processes are counted, not named: in a container, the driver knows them by other ids.
        let has_other_users = tenants.is_empty() || gpu.processes > training_count;
        let may_share = !has_other_users || matches!(demand.compute, Compute::SharedCuda(_));
        gpu.skip_reason.is_none()
            && has_memory
            && may_share
            && self.can_join(demand, gpu.compute(), &tenants, MOST_ON_A_GPU)
    }

    fn explain_unavailable(&self, demand: Demand, gpu: &Gpu) -> String {
        let compute = gpu.compute();
        if let Some(reason) = &gpu.skip_reason {
            return format!("{compute} is skipped ({reason})");
        }
        let is_shared = matches!(demand.compute, Compute::SharedCuda(_));
        match self.list_gpu_tenants(gpu).len() {
            0 if is_shared && !gpu.is_shareable => format!("{compute} is in use and in exclusive mode"),
            0 if is_shared => format!("{compute} has less than {} GiB free", BYTES_A_RUN >> 30),
            0 => format!("{compute} has {}", gpu.describe_usage().unwrap_or_default()),
            1 => format!("{compute} has another run"),
            run_count => format!("{compute} has {run_count} runs"),
        }
    }

    /// Whether `demand` may start beside this workspace's `tenants` of `compute`, of which there may be `max_count`.
    fn can_join(&self, demand: Demand, compute: Compute, tenants: &[&Tenant], max_count: usize) -> bool {
        let all_small = demand.small && tenants.iter().all(|tenant| tenant.small);
        tenants.is_empty() || all_small && tenants.len() < max_count && !self.awaited.contains(&compute)
    }

    fn wait(&mut self, demand: Demand, on: impl IntoIterator<Item = Compute>, what: String) -> Placement {
        if !demand.small {
            self.awaited.extend(on);
        }
        Placement::Wait(what)
    }

    fn list_gpu_tenants(&self, gpu: &Gpu) -> Vec<&Tenant> {
        self.list_tenants(gpu.compute(), Some(&gpu.uuid))
    }

    fn list_tenants(&self, compute: Compute, uuid: Option<&str>) -> Vec<&Tenant> {
        let is_on_gpu = |tenant: &&Tenant| tenant.gpu.is_none() || tenant.gpu.as_deref() == uuid;
        self.tenants.iter().filter(|tenant| tenant.compute == compute).filter(is_on_gpu).collect()
    }
}

#[cfg(test)]
mod tests;
