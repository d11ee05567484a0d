//! Launch, stop, hurry, resume and remove, for the workbench and the command line alike.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::dispatch::{Dispatch, Wish};
use super::lock::Lock;
use super::{room, slurm};
use crate::compute::memory;
use crate::corpus::Progress;
use crate::experiment::{self, Override, Planned, Workspace};
use crate::runs::{Run, Scan, Stage, Status};
use crate::text::suggestion;
use crate::train::Settings;

/// The fewest characters of an id that name a run.
const SHORTEST_ID: usize = 4;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    pub overrides: Vec<Override>,
    pub wish: Wish,
    /// Train each chain's last stage anew, even if it has finished.
    pub again: bool,
}

pub struct Launched {
    /// Of all the experiments' runs.
    pub ids: Vec<String>,
    /// About their corpora.
    pub warnings: Vec<String>,
}

pub struct Resumed {
    /// The unfinished runs, with those that were live already.
    pub ids: Vec<String>,
    /// How many of them were not.
    pub queued: usize,
}

/// Queues what the experiments lack.
pub fn launch(workspace: &Workspace, names: &[String], how: &Launch, progress: Progress) -> Result<Launched> {
    // Before the check, which can take minutes, unless it may find that these runs belong on Slurm.
    if how.wish.slurm.is_some() || !slurm::has_been_used(workspace) {
        how.wish.venue(workspace)?;
    }
    // The caller stays for as long as the runs train, and has no more use for the check's buffers.
    let plan = memory::apart(|| {
        experiment::plan(workspace, names, &how.overrides, progress).inspect(|plan| record_corpora(workspace, plan))
    })?;
    let again: HashSet<_> = plan.iter().filter(|run| how.again && run.last).map(|run| &run.spec.id).collect();
    let runs = plan.iter().unique_by(|planned| &planned.spec.id);
    let runs: Vec<_> = runs.map(|run| workspace.runs.find(&run.spec.id).map(|earlier| (run, earlier))).try_collect()?;
    let stands = |run: &Run| run.status.is_live() || (run.status == Status::Finished && !again.contains(&run.spec.id));
    let venue = how.wish.after(runs.iter().flat_map(|(_, earlier)| earlier)).venue(workspace)?;
    room::check(workspace, runs.iter().filter(|(_, earlier)| !earlier.as_ref().is_some_and(stands)), venue)?;

    let mut dispatch = Dispatch::begin(workspace, how.wish)?;
    let owners = plan.iter().into_group_map_by(|planned| &planned.spec.id);
    let sent = runs.iter().try_for_each(|(Planned { spec, .. }, _)| {
        owners[&spec.id].iter().try_for_each(|owner| workspace.runs.label(&spec.id, &owner.experiment))?;
        dispatch.send(spec, || Ok(venue), again.contains(&spec.id))
    });
    let sent = sent.and_then(|()| record_chosen_policies(workspace, &plan, &how.overrides));
    dispatch.end(sent)?;
    let ids = runs.iter().map(|(planned, _)| planned.spec.id.clone()).collect();
    Ok(Launched { ids, warnings: experiment::list_corpus_warnings(&plan) })
}

fn record_corpora(workspace: &Workspace, plan: &[Planned]) {
    for checked in plan.iter().flat_map(|planned| &planned.corpora).unique_by(|checked| Rc::as_ptr(checked)) {
        // Without the record, a report identifies the corpus through the content cache.
        workspace.runs.record_corpus(&checked.corpus, &checked.fingerprint.corpus, &workspace.cache).ok();
    }
}

/// If `overrides` set a policy key, records the policy for each fine-tuned run that `plan` continues under only one.
fn record_chosen_policies(workspace: &Workspace, plan: &[Planned], overrides: &[Override]) -> Result<()> {
    if !overrides.iter().any(|set| Settings::POLICY_KEYS.contains(&set.key.as_str())) {
        return Ok(());
    }
    let first_rounds = plan.iter().map(|planned| &planned.spec).filter(|spec| spec.stage == Stage::SelfTrain(1));
    let rounds_by_finetune_id = first_rounds.filter_map(|spec| Some((spec.upstream.first()?, spec))).into_group_map();
    for (finetune_id, rounds) in rounds_by_finetune_id {
        let round_settings: Vec<_> = rounds.into_iter().map(Settings::of).try_collect()?;
        let policies = round_settings.iter().map(|settings| settings.self_train.policy());
        if let Ok(policy) = policies.dedup_by(|left, right| left.is_like(*right)).exactly_one() {
            workspace.runs.write_chosen_policy(finetune_id, policy)?;
        }
    }
    Ok(())
}

/// The runs of an experiment, or the one whose id starts with `target`.
pub fn select<'a>(scan: &'a Scan, target: &str) -> Result<Vec<&'a Run>> {
    let named = scan.runs.iter().filter(|run| run.experiments.iter().any(|name| name == target)).collect_vec();
    let by_id =
        scan.runs.iter().filter(|run| target.len() >= SHORTEST_ID && run.id().starts_with(target)).collect_vec();
    match (named.len(), by_id.len()) {
        (1.., _) => Ok(named),
        (_, 1) => Ok(by_id),
        (_, 2..) => bail!("several ids start with {target:?}"),
        _ => {
            let names = scan.runs.iter().flat_map(|run| &run.experiments).map(String::as_str);
            bail!("no run has the id or experiment {target:?}{}", suggestion(target, names))
        }
    }
}

/// Stopping an experiment spares an upstream run of it that another experiment ends with or still waits for.
pub fn stop(workspace: &Workspace, target: &str) -> Result<Vec<String>> {
    let _lock = Lock::on_queue(workspace)?;
    let scan = workspace.runs.scan();
    let chosen = select(&scan, target)?;
    let followers = scan.runs.iter().filter_map(|run| Some((scan.ancestors(run).next()?.id(), run))).into_group_map();
    let ids = chosen.iter().map(|run| run.id()).collect();
    // The process of a lost run may only be suspended, and must not go on training when it continues.
    let stopping = chosen.iter().filter(|run| run.status.is_live() || run.status == Status::Lost);
    let mut stopping = stopping.filter(|run| !is_spared(run, &ids, &followers)).collect_vec();
    stopping.iter().try_for_each(|run| run.requested().ask_to_stop())?;
    stopping.retain(|run| slurm::may_go_on(run));
    slurm::cancel(stopping.iter().filter_map(|run| run.request.job))
        .context("the runs will stop, but their jobs could not be cancelled")?;
    Ok(stopping.iter().map(|run| run.id().into()).collect())
}

/// Moves the queued runs of `target`, and those that they wait for, before all others. Returns how many those are.
pub fn hurry(workspace: &Workspace, target: &str) -> Result<usize> {
    let _lock = Lock::on_queue(workspace)?;
    let (scan, now) = (workspace.runs.scan(), jiff::Timestamp::now());
    let lines = select(&scan, target)?.into_iter().flat_map(|run| scan.ancestors(run).chain([run]));
    let queued = lines.filter(|run| run.status == Status::Queued).unique_by(|run| run.id()).collect_vec();
    ensure!(!queued.is_empty(), "{target} has no queued run");
    ensure!(queued.iter().all(|run| run.request.job.is_none()), "Slurm decides the order of its jobs");
    queued.iter().try_for_each(|run| run.requested().ask_to_go_first(now))?;
    Ok(queued.len())
}

fn is_spared(run: &Run, chosen: &HashSet<&str>, followers: &HashMap<&str, Vec<&Run>>) -> bool {
    let built_on = followers.get(run.id()).into_iter().flatten().copied();
    let (ours, theirs): (Vec<_>, Vec<_>) = built_on.partition(|other| chosen.contains(other.id()));
    let goes_further = |name| ours.iter().chain(&theirs).any(|other| other.experiments.contains(name));
    let goes_on =
        |other: &&Run| other.status.is_live() && (!chosen.contains(other.id()) || is_spared(other, chosen, followers));
    !ours.is_empty() && (ours.iter().chain(&theirs).any(goes_on) || !run.experiments.iter().all(goes_further))
}

/// Queues the stopped, failed and lost runs of `target`, and the unfinished ones that they build on.
pub fn resume(workspace: &Workspace, target: &str, wish: Wish) -> Result<Resumed> {
    let (mut dispatch, scan) = (Dispatch::begin(workspace, wish)?, workspace.runs.scan());
    let chosen = select(&scan, target)?;
    let upstream = chosen.iter().flat_map(|run| scan.ancestors(run));
    let runs = upstream.filter(|run| run.result.is_none()).chain(chosen.iter().copied()).unique_by(|run| run.id());
    let runs = runs.filter(|run| run.status != Status::Finished).sorted_by_key(|run| run.spec.stage).collect_vec();
    let as_before = |run: &Run| Wish { compute: wish.compute.or(Some(run.request.compute)), ..wish.after([run]) };
    let sent = runs.iter().try_for_each(|run| dispatch.send(&run.spec, || as_before(run).venue(workspace), false));
    Ok(Resumed { ids: runs.iter().map(|run| run.id().into()).collect(), queued: dispatch.end(sent)? })
}

/// The runs of `targets` that can go. One that another experiment shares stays; a live or needed one is refused.
pub fn removable<'a>(workspace: &Workspace, scan: &'a Scan, targets: &[String]) -> Result<Vec<&'a Run>> {
    let mut chosen = Vec::new();
    for target in targets {
        let shared =
            |run: &Run| run.experiments.contains(target) && !run.experiments.iter().all(|e| targets.contains(e));
        chosen.extend(select(scan, target)?.into_iter().filter(|run| !shared(run)));
    }
    let ids: HashSet<_> = chosen.iter().map(|run| run.id()).collect();
    let staying = scan.runs.iter().filter(|run| !ids.contains(run.id()));
    let needed_by: HashMap<_, _> = staying.flat_map(|run| run.spec.upstream.iter().map(move |id| (id, run))).collect();
    let unopened = workspace.runs.unopened(scan);
    for run in &chosen {
        if slurm::may_go_on(run) {
            bail!("run {} is {}; stop it first", run.id(), run.status);
        }
        if let Some(other) = needed_by.get(&run.spec.id) {
            bail!("run {} of {} is built on run {}", other.id(), other.experiments.join(", "), run.id());
        }
        if let Some((name, _)) = unopened.iter().find(|(_, text)| text.contains(run.id())) {
            bail!("run {name}, which cannot be opened, may be built on run {}", run.id());
        }
    }
    Ok(chosen.into_iter().unique_by(|run| run.id()).collect())
}

/// Deletes the `confirmed` runs, if they are still what [`removable`] gives for `targets`.
///
/// The runs that other experiments share stay, and no longer belong to `targets`.
pub fn remove(workspace: &Workspace, targets: &[String], confirmed: &[&Run]) -> Result<()> {
    let _lock = Lock::on_queue(workspace)?;
    let scan = workspace.runs.scan();
    let runs = removable(workspace, &scan, targets)?;
    ensure!(runs == confirmed, "the runs changed meanwhile, so nothing was removed");
    // Later stages go first, so that an interruption leaves no run without its upstream run.
    for run in runs.iter().sorted_by_key(|run| Reverse(run.spec.stage)) {
        workspace.runs.remove(run)?;
    }
    let removed_ids: HashSet<_> = runs.iter().map(|run| run.id()).collect();
    for run in scan.runs.iter().filter(|run| !removed_ids.contains(run.id())) {
        targets.iter().try_for_each(|name| workspace.runs.unlabel(run, name))?;
    }
    Ok(())
}
