//! The worker: this program again, detached, one for each host and workspace.

use std::collections::HashMap;
use std::path::Path;
use std::process::Child;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::detach::{command, program, start_as};
use super::inquest::Started;
use super::lock::Lock;
use super::placement::{Demand, Machine, Placement, Seat, Tenant, place};
use super::queue::{self, ANOTHER_HOST, Notes, is_from, worker_file};
use crate::compute::cuda::Inventory;
use crate::compute::{self, Compute, nvidia};
use crate::experiment::Workspace;
use crate::files;
use crate::runs::{Run, Scan, Scanner, Status};
use crate::train::Settings;

const LOOK_EVERY: Duration = Duration::from_millis(300);
const RETRY_AFTER: Duration = Duration::from_secs(5);
const NOTE_EVERY: Duration = Duration::from_secs(5);

/// Starts queued runs until there is nothing left that this host could do.
pub fn serve(workspace: &Workspace) -> Result<()> {
    let program = program()?;
    let (lock, setbacks) = (Lock::of_worker(workspace)?, HashMap::new());
    let mut worker =
        Worker { workspace, program: &program, inventory: None, children: Vec::new(), setbacks, noted: None };
    while lock.take()? {
        let mut scanner = Scanner::new(workspace.runs.clone());
        while worker.look(scanner.scan()) {
            thread::sleep(LOOK_EVERY);
            worker.children.iter().for_each(Started::continue_if_stop_requested);
            if worker.reap() {
                scanner.hurry();
            }
            scanner.look();
        }
        lock.release()?;
        // A newer version may have queued runs that this one cannot open.
        if env::current_exe()? != program && program.exists() {
            return start_as(&program, workspace);
        }
        // Whoever queued a run since the last look found the lock taken, and counts on this worker.
        let seen: HashMap<_, _> = queue::ready(scanner.scan()).map(|run| (run.id(), run)).collect();
        if queue::ready(&workspace.runs.scan()).all(|run| seen.get(run.id()) == Some(&run)) {
            break;
        }
    }
    Ok(())
}

struct Worker<'a> {
    workspace: &'a Workspace,
    program: &'a Path,
    inventory: Option<Inventory>,
    children: Vec<Started>,
    /// When and why runs last failed to start, by id.
    setbacks: HashMap<String, (Instant, anyhow::Error)>,
    noted: Option<(Notes, Instant)>,
}

impl Worker<'_> {
    /// Starts what can start, and tells whether there is a reason to stay.
    fn look(&mut self, scan: &Scan) -> bool {
        let (host, tenants) = (compute::host(), self.tenants(scan));
        // A child that seems lost may only be stalled, and have runs waiting for it.
        let mut stay = !tenants.is_empty() || !self.children.is_empty();
        if self.workspace.runs.is_full() {
            return stay || queue::ready(scan).next().is_some();
        }
        self.setbacks.retain(|_, (when, _)| when.elapsed() < RETRY_AFTER);
        let is_started = |run: &&Run| self.children.iter().any(|child| child.attempts(run));
        let ready = queue::ready(scan).filter(|run| !is_started(run) && may_take(run, &host)).collect_vec();
        let visible = nvidia::visible_devices();
        let demands = ready.iter().map(|run| demand(run, &host, visible.as_deref())).collect_vec();
        let needs_gpu = demands.iter().any(|demand| demand.compute.is_cuda());
        let visible_lists = demands.iter().filter_map(|demand| demand.visible);
        let gpus = if needs_gpu { self.list_gpus(visible_lists) } else { Ok(Vec::new()) };
        let (cores, most_gpus) = (rayon::current_num_threads(), self.workspace.most_gpus);
        let placements =
            place(&demands, &tenants, Machine { cores, gpus: gpus.as_deref().unwrap_or_default(), most_gpus });

        let mut notes = Notes::new();
        for (run, placement) in ready.into_iter().zip(placements) {
            stay |= !matches!(placement, Placement::Impossible(_));
            let reason = match placement {
                Placement::Start(seat) => self.start(run, &seat),
                Placement::Wait(reason) => reason,
                Placement::Impossible(why) => {
                    let why = gpus.as_ref().map_or_else(|cause| format!("{cause:#}"), |_| why);
                    format!("{ANOTHER_HOST} {}; on {host}, {why}", run.request.compute)
                }
            };
            notes.insert(run.id().into(), reason);
        }
        if self.noted.as_ref().is_none_or(|(noted, when)| *noted != notes || when.elapsed() > NOTE_EVERY) {
            // Without its notes, only the reasons are vaguer.
            drop(files::write_json(&worker_file(self.workspace, "json"), &notes));
            self.noted = Some((notes, Instant::now()));
        }
        stay || self.can_expect_work(scan, &host)
    }

    /// Whether a run that this host could train waits for one that trains elsewhere.
    fn can_expect_work(&mut self, scan: &Scan, host: &str) -> bool {
        let mut computes = queue::coming(scan).filter(|run| may_take(run, host)).map(|run| run.request.compute);
        let has_gpus = computes.clone().any(Compute::is_cuda) && self.list_gpus([]).is_ok_and(|gpus| !gpus.is_empty());
        computes.any(|compute| !compute.is_cuda() || has_gpus)
    }

    /// Tells what the run waits for now.
    fn start(&mut self, run: &Run, seat: &Seat) -> String {
        if !self.setbacks.contains_key(run.id()) {
            match self.spawn(run, seat) {
                Ok(process) => self.children.push(Started::new(run.clone(), seat.clone(), process)),
                Err(why) => drop(self.setbacks.insert(run.id().into(), (Instant::now(), why))),
            }
        }
        match self.setbacks.get(run.id()) {
            Some((_, why)) => format!("another try, as it {why:#}"),
            None => format!("its process on {}", seat.compute),
        }
    }

    /// The runs that beat on this host, whoever started them, and those that have yet to.
    fn tenants(&self, scan: &Scan) -> Vec<Tenant> {
        let host = compute::host();
        let running = scan.runs.iter().filter(|run| run.status == Status::Running);
        let here = running.filter(|run| run.heartbeat.as_ref().is_some_and(|beat| beat.host == host));
        let started = self.children.iter().filter_map(|child| {
            // A frozen process holds no seat once its run is lost, resumed or removed.
            let run = scan.get(child.run.id()).filter(|run| child.attempts(run) && run.status != Status::Lost)?;
            Some((run, child.seat.compute, child.seat.gpu.clone()))
        });
        let tenant = |(run, compute, gpu): (&Run, Compute, Option<String>)| {
            let progress = run.progress();
            // One that was killed shows as running for a while, and must not be taken for a process on its GPU.
            let is_alive = self.children.iter().any(|child| child.attempts(run));
            let training =
                is_alive && run.status == Status::Running && progress.step > 0 && progress.activity.is_none();
            Tenant { compute, gpu, small: is_small(run), training }
        };
        started.chain(here.map(|run| (run, run.compute(), None))).unique_by(|(run, ..)| run.id()).map(tenant).collect()
    }

    fn list_gpus<'a>(&mut self, visible_lists: impl IntoIterator<Item = &'a str>) -> Result<Vec<nvidia::Gpu>> {
        let inventory = self.inventory.take().map_or_else(Inventory::load, Ok)?;
        self.inventory.insert(inventory).list_gpus(visible_lists)
    }

    fn spawn(&self, run: &Run, seat: &Seat) -> Result<Child> {
        let mut command = command(self.program, self.workspace)?;
        command.args(["train", run.id(), "--compute", &seat.compute.to_string()]);
        // burn loads an optimiser's state on its default device, which would otherwise be someone's first GPU.
        command.env("BURN_DEVICE", "flex").env("CUDA_VISIBLE_DEVICES", seat.gpu.as_deref().unwrap_or_default());
        command.envs(seat.threads.map(|threads| ("RAYON_NUM_THREADS", threads.to_string())));
        command.spawn().with_context(|| format!("cannot start {}", self.program.display()))
    }

    /// Tells whether any process has ended.
    fn reap(&mut self) -> bool {
        let (before, log) = (self.children.len(), worker_file(self.workspace, "log"));
        for child in self.children.extract_if(.., Started::has_ended) {
            let id = child.run.id().to_owned();
            self.setbacks.extend(child.conclude(&log).err().map(|why| (id, (Instant::now(), why))));
        }
        self.children.len() < before
    }
}

/// A GPU's number holds only where it was given.
fn may_take(run: &Run, host: &str) -> bool {
    is_from(run, host) || run.request.compute.gpu_index().is_none()
}

/// A run from another host stays within the GPUs that are `visible` to this worker.
fn demand<'a>(run: &'a Run, host: &str, visible: Option<&'a str>) -> Demand<'a> {
    let visible = if is_from(run, host) { run.request.visible_gpus.as_deref() } else { visible };
    Demand { compute: run.request.compute, visible, small: is_small(run) }
}

fn is_small(run: &Run) -> bool {
    Settings::of(&run.spec).is_ok_and(|settings| settings.is_small(run.spec.stage, run.request.compute))
}
