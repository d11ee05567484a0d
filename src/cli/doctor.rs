//! `doctor`.

use std::env;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;
use itertools::Itertools;

use super::gpu;
use super::output::print;
use crate::compute::cuda::{self, Inventory};
use crate::compute::failure::Failure;
use crate::compute::nvidia::{self, Gpu};
use crate::compute::{self, Compute};
use crate::experiment::shipped::Size;
use crate::experiment::{self, Override};
use crate::text::count;
use crate::{corpus, train};

/// Switches on every loss term and augmentation, so that the check reaches every kernel.
const EVERY_OPERATION: &str = "
    adapt.pair = 5.0
    adapt.kl = 1.0
    finetune.from = 'scratch'
    finetune.augment = { roll = true, time_warp = 4, mixstyle = 1, mixup = 1, spec_augment = 0.2 }
";

/// The networks that are checked without `--size`.
const NARROW_MODELS: &str = "
    classifier = { width = 8, blocks = 1, batch = 4, crop = 32 }
    adapt.blocks = 1
    adapt.discriminator_width = 8
    adapt.batch = 4
    eat = { width = 32, blocks = 2, heads = 2, frames = 64 }
    pretrain = { batch = 2, masks = 2, mask_block = 2, decoder_layers = 2, decoder_groups = 4 }
    finetune.batch = 4
";

#[derive(Args)]
pub struct Doctor {
    /// Check only this compute; cuda:N:shared checks a GPU that is in use
    #[arg(long)]
    compute: Option<Compute>,
    /// Check the models at a shipped size [default: narrow models]
    #[arg(long)]
    size: Option<Size>,
    /// Change a setting of the checked models, such as eat.precision=bf16
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Override>,
    /// Check each model with each of these seeds
    #[arg(long, value_delimiter = ',', value_name = "1,2,3", default_value = "1")]
    seeds: Vec<u64>,
    /// Check this compute's models in this process, as a run's process would
    #[arg(long, hide = true)]
    check: Option<Compute>,
}

impl Doctor {
    pub fn run(self) -> Result<()> {
        let settings = self.resolve_settings()?;
        if let Some(compute) = self.check {
            let advice = "pass a smaller --size, or lower a batch size with --set";
            return gpu::report_failures(advice, || self.check_models(compute, settings));
        }
        print(format!("cpu: ready, {}\n", count(rayon::current_num_threads(), "thread")))?;
        // Whether each check that ran has passed.
        let mut results = Vec::new();
        if self.compute.is_none_or(Compute::is_cuda) {
            results.extend(check_cuda(self.compute.unwrap_or(Compute::Cuda(None)))?);
        }
        if self.compute.is_none_or(|compute| compute == Compute::Wgpu) {
            results.extend(check_wgpu()?);
        }
        let default = Compute::choose(None).map_or_else(|_| "none; pass --compute cpu".into(), String::from);
        print(format!("default compute: {default}\n"))?;
        if logout_kills() {
            print("logout: logind ends your processes; run `loginctl enable-linger`, ")?;
            print("then start sceneshift with `systemd-run --user --scope sceneshift`\n")?;
        }
        ensure!(!results.contains(&false), "a compute failed its check; do not train on it");
        if let Some(compute) = self.compute.filter(|&compute| compute != Compute::Cpu) {
            compute.probe()?;
            ensure!(!results.is_empty(), "{compute} was not checked, as it is in use");
        }
        Ok(())
    }

    fn resolve_settings(&self) -> Result<train::Settings> {
        let lines = if self.size.is_some() { EVERY_OPERATION } else { &format!("{EVERY_OPERATION}{NARROW_MODELS}") };
        Ok(experiment::shipped_settings(self.size.unwrap_or(Size::Small), lines, &self.set)?)
    }

    fn check_models(&self, compute: Compute, mut settings: train::Settings) -> Result<()> {
        if compute.is_cuda() {
            cuda::activate_toolkit(nvidia::visible_devices().as_deref())?;
        }
        let scratch = tempfile::tempdir()?;
        let device = compute::open(compute, scratch.path())?;
        compute::probe_kernel(&device)?;
        settings.corpus.path = scratch.path().join("corpus");
        corpus::noise(&settings.corpus.path, if self.size.is_some() { corpus::LONG_CLIP_SECONDS } else { 1.0 })?;

        let mut failure_count = 0;
        for &seed in &self.seeds {
            let suffix = if self.seeds.len() > 1 { format!(", seed {seed}") } else { String::new() };
            train::check_every_model(
                &settings,
                seed,
                &device,
                compute,
                scratch.path(),
                |model, result| match result {
                    Ok(parity) => print(format!("  {model}{suffix}: {parity}\n")),
                    Err(error) if error.is::<Failure>() => Err(error),
                    Err(error) => {
                        failure_count += 1;
                        print(format!("  {model}{suffix}: FAILED: {error:#}\n"))
                    }
                },
            )?;
        }
        ensure!(failure_count == 0, "{compute} failed {}", count(failure_count, "check"));
        Ok(())
    }
}

/// Lists every GPU, and checks those that `requested` could use now. Returns whether each of those passed.
fn check_cuda(requested: Compute) -> Result<Vec<bool>> {
    let inventory = match Inventory::load() {
        Ok(inventory) => inventory,
        Err(error) => return print(format!("cuda: {error:#}\n")).map(|()| Vec::new()),
    };
    let visible = nvidia::visible_devices();
    let gpus = inventory.list_gpus(visible.as_deref())?;
    let allowed = nvidia::allowed(&gpus, visible.as_deref(), None);
    print(format!("cuda: {}; the driver supports CUDA {}\n", count(gpus.len(), "GPU"), inventory.driver_version))?;

    let mut results = Vec::new();
    for gpu in gpus.iter().filter(|gpu| requested.accepts(gpu.compute())) {
        let capability = gpu.capability.map(|capability| format!(", compute capability {capability}"));
        print(format!("{}: {}{}, ", gpu.compute(), gpu.name, capability.unwrap_or_default()))?;
        if !allowed.contains(&gpu) {
            print("skipped: not in CUDA_VISIBLE_DEVICES\n")?;
        } else if let Some(reason) = &gpu.skip_reason {
            print(format!("skipped: {reason}\n"))?;
        } else {
            let is_available = print_usage(gpu, requested)?;
            let components = inventory.find_toolkit(gpu)?.describe_components();
            print(components.iter().map(|component| format!("  {component}\n")).join(""))?;
            if is_available {
                results.push(check_in_subprocess(gpu.compute(), &gpu.uuid)?);
            }
        }
    }
    Ok(results)
}

/// Returns whether `requested` may use `gpu` now.
fn print_usage(gpu: &Gpu, requested: Compute) -> Result<bool> {
    let Some(usage) = gpu.describe_usage() else { return print("free\n").map(|()| true) };
    if matches!(requested, Compute::SharedCuda(_)) {
        return print(format!("shared with {usage}\n")).map(|()| true);
    }
    let shared = Compute::SharedCuda(Some(gpu.number));
    print(format!("skipped: it has {usage}; --compute {shared} uses it anyway\n")).map(|()| false)
}

/// Returns whether wgpu passed, or `None` if it is unavailable.
fn check_wgpu() -> Result<Option<bool>> {
    match Compute::Wgpu.probe() {
        Err(error) => print(format!("wgpu: {error:#}\n")).map(|()| None),
        Ok(()) => print("wgpu: ready\n").and_then(|()| check_in_subprocess(Compute::Wgpu, "")).map(Some),
    }
}

/// In a process that sees one GPU, and whose crash is only a failed check.
fn check_in_subprocess(compute: Compute, uuid: &str) -> Result<bool> {
    let mut command = Command::new(env::current_exe()?);
    command.args(env::args_os().skip(1)).args(["--check", &compute.to_string()]).env("CUDA_VISIBLE_DEVICES", uuid);
    Ok(command.status()?.success())
}

fn logout_kills() -> bool {
    let property = ["org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager"];
    let answer = Command::new("busctl").arg("get-property").args(property).arg("KillUserProcesses").output();
    answer.is_ok_and(|answer| answer.stdout.starts_with(b"b true"))
}
