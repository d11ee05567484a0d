//! `sbatch` and `scancel`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use itertools::{Itertools, chain};

use super::{Answers, call, cluster, flags, hash_cluster_name};
use crate::compute::{Compute, cuda};
use crate::experiment::{Slurm, Workspace};
use crate::files;
use crate::runs::{Job, Spec};
use crate::train::{Settings, estimate_host_memory};
use crate::worker::detach::program;

/// A login node has no GPU to probe, so only the build is checked.
pub fn compute(workspace: &Workspace, asked: Option<Compute>) -> Result<Compute> {
    let means_gpu = cfg!(feature = "cuda") || workspace.slurm.gpus.is_some();
    match asked.unwrap_or(if means_gpu { Compute::Cuda(None) } else { Compute::Cpu }) {
        Compute::Cuda(Some(_)) | Compute::SharedCuda(_) => bail!("Slurm chooses the GPU; pass --compute cuda"),
        compute @ Compute::Cuda(None) => {
            cuda::ensure_built().map(|()| compute).map_err(|error| anyhow!("{error}, or pass --compute cpu"))
        }
        Compute::Wgpu if !cfg!(feature = "wgpu") => bail!("this build has no wgpu"),
        compute => Ok(compute),
    }
}

/// The job waits until `run.json` names it, which the caller must see to.
pub fn submit(workspace: &Workspace, spec: &Spec, compute: Compute) -> Result<Job> {
    let mut after = Vec::new();
    for upstream in spec.upstream.iter().map(|id| workspace.runs.open(id)) {
        let Some(run) = Some(upstream?).filter(|run| !run.is_ready()) else { continue };
        let advice = || format!("run {} trains outside Slurm; let it finish, or stop it, and submit again", run.id());
        after.push(run.request.job.with_context(advice)?.id);
    }
    let log = log(&workspace.runs.path().join(&spec.id));
    // The job's shell would create it without group access.
    files::open_for_appending(&log)?;
    let script = script(&program()?, &workspace.root, &log, &spec.id, compute)?;
    let cluster = cluster()?;
    flags::validate_cluster_variables(|name| hash_cluster_name(name) == cluster)?;
    Answers::expire(workspace)?;
    let answer = call_sbatch(&workspace.slurm, spec, compute, &after, &script, &log)?;
    // Some clusters print a greeting first.
    let id = answer.lines().next_back().and_then(|line| line.split(';').next()?.trim().parse().ok());
    Ok(Job {
        id: id.with_context(|| format!("sbatch gave no job id, but {answer:?}"))?,
        user: rustix::process::getuid().as_raw(),
        cluster,
    })
}

/// Requests the run's estimated memory, unless the user has requested some.
fn call_sbatch(
    slurm: &Slurm,
    spec: &Spec,
    compute: Compute,
    after: &[u64],
    script: &str,
    log: &Path,
) -> Result<String> {
    let arguments = arguments(slurm, spec, compute, after)?;
    if flags::is_memory_requested(&slurm.flags) {
        return call("sbatch", &arguments, script);
    }
    let gibibytes = estimate_host_memory(&Settings::of(spec)?, spec.stage, compute).div_ceil(1 << 30);
    let with_memory = chain([format!("--mem={gibibytes}G")], arguments.clone()).collect_vec();
    match call("sbatch", &with_memory, script) {
        // Some clusters do not schedule memory, and reject every request for it. The estimate is also an upper bound.
        Err(error) if ["memory", "--mem"].iter().any(|word| error.to_string().to_lowercase().contains(word)) => {
            writeln!(files::open_for_appending(log)?, "submitted without --mem={gibibytes}G, as {error}")?;
            call("sbatch", &arguments, script)
        }
        result => result,
    }
}

pub fn cancel(jobs: impl Iterator<Item = Job>) -> Result<()> {
    let id = |job: Job| (job.cluster == cluster()?).then(|| job.id.to_string()).context("they are on another cluster");
    let ids: Vec<_> = jobs.map(id).try_collect()?;
    if ids.is_empty() { Ok(()) } else { call("scancel", &chain!(["--quiet".into()], ids).collect_vec(), "").map(drop) }
}

/// What a job prints before its attempt has a log.
pub(super) fn log(run: &Path) -> PathBuf {
    run.join("slurm.log")
}

fn arguments(slurm: &Slurm, spec: &Spec, compute: Compute, after: &[u64]) -> Result<Vec<String>> {
    flags::validate_flags(&slurm.flags)?;
    let gpus = (compute != Compute::Cpu).then(|| slurm.gpus.as_ref().map_or("1".into(), ToString::to_string));
    let chosen = [
        ("partition", slurm.partition.clone()),
        ("account", slurm.account.as_ref().map(ToString::to_string)),
        ("time", slurm.time.as_ref().map(ToString::to_string)),
        ("gres", gpus.map(|gpus| format!("gpu:{gpus}"))),
        ("cpus-per-task", Some(slurm.cpus.to_string())),
        ("job-name", Some(format!("sceneshift-{}-{}", spec.stage, spec.id))),
        // The script writes its own log: Slurm would read a % or a \ in the path as a pattern.
        ("output", Some("/dev/null".into())),
    ];
    // After the user's flags, so that these win.
    let needed = [
        ("nodes", Some("1".into())),
        ("ntasks", Some("1".into())),
        ("signal", Some(format!("B:USR1@{}", slurm.warning_seconds))),
        ("dependency", (!after.is_empty()).then(|| format!("afterok:{}", after.iter().join(":")))),
        ("kill-on-invalid-dep", Some("yes".into())),
    ];
    let flag = |(name, value): (&str, Option<String>)| Some(format!("--{name}={}", value?));
    let flags = chain!(chosen.into_iter().filter_map(flag), slurm.flags.clone(), needed.into_iter().filter_map(flag));
    Ok(flags.chain(["--requeue", "--parsable"].map(String::from)).collect())
}

/// By `exec`, the signals for the script reach the program.
fn script(program: &Path, root: &Path, log: &Path, id: &str, compute: Compute) -> Result<String> {
    let quote = |path: &Path| {
        let text = path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?;
        anyhow::Ok(shlex::try_quote(text)?.into_owned())
    };
    let [program, root, log] = [quote(program)?, quote(root)?, quote(log)?];
    Ok(format!(
        "#!/bin/sh\n\
         exec >>{log} 2>&1\n\
         export BURN_DEVICE=flex RAYON_NUM_THREADS=\"$SLURM_CPUS_PER_TASK\"\n\
         exec {program} -C {root} train {id} --compute {compute} --job \"$SLURM_JOB_ID\"\n"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::experiment::Point;

    #[test]
    fn the_workspace_chooses_resources_but_cannot_undo_the_chain() {
        let slurm = "partition = 'gpu'\naccount = 42\ntime = '2:00:00'\ngpus = 'a100:1'\nflags = ['--no-requeue']";
        let spec = Point { settings: Default::default(), seed: 1 }.specs("", |_| Ok(Vec::new())).unwrap().remove(0);
        let flags = |compute| arguments(&toml::from_str(slurm).unwrap(), &spec, compute, &[7]).unwrap().join(" ");
        assert_eq!(
            flags(Compute::Cuda(None)).replace(&spec.id, "ID"),
            "--partition=gpu --account=42 --time=2:00:00 --gres=gpu:a100:1 --cpus-per-task=4 \
             --job-name=sceneshift-classifier-ID --output=/dev/null --no-requeue --nodes=1 --ntasks=1 \
             --signal=B:USR1@120 --dependency=afterok:7 --kill-on-invalid-dep=yes --requeue --parsable"
        );
        assert!(!flags(Compute::Cpu).contains("gres"));
    }
}
