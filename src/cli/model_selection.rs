//! The run that a name or an id resolves to in `predict` and `export`.

use anyhow::{Result, bail};
use itertools::{Itertools, chain};

use super::output;
use crate::experiment::{Entry, Experiment, Index, Workspace};
use crate::metrics::Policy;
use crate::report::{InputChecker, InputContext, InputStatuses, find_experiment, is_final_stage};
use crate::runs::{Run, Scan, Stage};
use crate::train::Settings;
use crate::worker;

/// An id resolves to its run, whatever its inputs are now. An experiment's name resolves to the one current run of its final stage.
pub fn select_model<'a>(workspace: &Workspace, scan: &'a Scan, target: &str) -> Result<&'a Run> {
    let runs = worker::select(scan, target)?;
    if let [run] = runs[..]
        && !run.experiments.iter().any(|name| name == target)
    {
        return Ok(run);
    }

    let catalog = workspace.catalog();
    let index = Index::new(scan);
    let experiment = find_experiment(&catalog, target);
    let list_runs = |runs: &[&Run]| {
        let format_line = |run: &&Run| {
            let variant = experiment.unwrap_or(&Experiment::default()).variant(index.configuration(run));
            format!("\n  {} {}, seed {} {variant}", run.id(), run.spec.stage.title(), run.spec.seed)
        };
        runs.iter().map(format_line).join("")
    };

    let is_built_on = |run: &Run| runs.iter().any(|other| other.spec.upstream.contains(&run.spec.id));
    let leaves = runs.iter().copied().filter(|run| !is_built_on(run)).collect_vec();
    let last_stages = experiment.map(Experiment::list_last_stages).unwrap_or_default();
    let is_candidate = |run: &&Run| {
        // In a sweep over the number of stages, one point builds on the model of another.
        let ends_sweep_point = last_stages.len() > 1 && last_stages.contains(&run.spec.stage);
        ends_sweep_point || (!is_built_on(run) && is_final_stage(experiment, run.spec.stage))
    };
    let candidates = runs.iter().copied().filter(is_candidate).collect_vec();
    if candidates.is_empty() {
        let remedy =
            if experiment.is_some() { format!("run `sceneshift run {target}`") } else { "restore its file".into() };
        bail!("{target} has no run of its final stage; {remedy}, or name a run by its id:{}", list_runs(&leaves));
    }

    let statuses = check_inputs(workspace, &catalog, scan, &candidates)?;
    let get_cause = |run: &Run| statuses.get(run.id())?.outdated.as_ref();
    let current = candidates.iter().copied().filter(|run| get_cause(run).is_none()).collect_vec();
    let newest_cause = candidates.last().and_then(|run| Some((get_cause(run)?, run.spec.stage)));
    match (&current[..], newest_cause) {
        (&[run], _) => {
            check_policy(workspace, run, target, experiment, &index)?;
            if let Some(unverified) = statuses.get(run.id()).and_then(|status| status.unverified) {
                output::note(unverified.to_string());
            }
            Ok(run)
        }
        ([], Some((cause, stage))) => {
            let remedy = cause.suggest_remedy(target, stage);
            bail!("{target} is outdated: {cause}; {remedy}. To use it anyway, name its id:{}", list_runs(&candidates))
        }
        _ => bail!("{target} has several models; name one by its id:{}", list_runs(&current)),
    }
}

/// Uses a thread pool of its own, because `compute::open` has yet to configure the global one.
fn check_inputs(workspace: &Workspace, catalog: &[Entry], scan: &Scan, runs: &[&Run]) -> Result<InputStatuses> {
    let pool = rayon::ThreadPoolBuilder::new().build()?;
    Ok(output::with_progress("checking", |progress| {
        let context = InputContext { workspace, catalog, scan, progress };
        pool.install(|| InputChecker::default().check_runs(context, runs.iter().copied()))
    }))
}

/// Fails if `run` self-trained under another policy than the one last chosen for its fine-tuned model, whether in the
/// workbench or with `--set`. Neither of those changes the file of `target`. A policy in that file takes precedence.
fn check_policy(
    workspace: &Workspace,
    run: &Run,
    target: &str,
    experiment: Option<&Experiment>,
    index: &Index,
) -> Result<()> {
    let scan = index.scan;
    let last_round = chain!([run], scan.ancestors(run)).find(|run| run.spec.stage.round().is_some());
    let finetune = scan.ancestors(run).find(|run| run.spec.stage == Stage::Finetune);
    let (Some(last_round), Some(finetune)) = (last_round, finetune) else { return Ok(()) };
    let Some(chosen_policy) = workspace.runs.read_chosen_policy(finetune.id())? else { return Ok(()) };
    let policy = index.configuration(last_round).settings.self_train.policy();
    if policy.is_like(chosen_policy) {
        return Ok(());
    }
    let mismatch =
        format!("{target} self-trained {policy}, but the last choice for its fine-tuned model was {chosen_policy}");
    let is_set_by_file = |experiment: &Experiment| {
        Settings::POLICY_KEYS.iter().any(|key| experiment.sets_key(key))
            && experiment.settings.iter().any(|settings| settings.self_train.policy().is_like(policy))
    };
    if experiment.is_some_and(is_set_by_file) {
        output::note(format!("{mismatch}. Its file sets its own policy, which takes precedence."));
        return Ok(());
    }
    bail!(
        "{mismatch}.\n  \
         To use that choice: sceneshift run {target} {}\n  \
         and then name the id of the new model. To use the present model, name its id: {}",
        format_overrides(chosen_policy, policy),
        run.id(),
    )
}

/// The options that turn `current` into `requested`.
fn format_overrides(requested: Policy, current: Policy) -> String {
    let overrides = [
        (requested.threshold != current.threshold).then(|| format!("threshold={}", requested.threshold)),
        (requested.rule != current.rule).then(|| format!("rule={}", requested.rule)),
        (requested.calibrated != current.calibrated).then(|| format!("calibrated={}", requested.calibrated)),
    ];
    overrides.into_iter().flatten().map(|setting| format!("--set self_train.{setting}")).join(" ")
}
