//! Which row an unreadable run belongs to.
//!
//! Its `run.json` cannot tell, but its directory name is its id, which follows from a row's settings and a seed. A run
//! whose seed is not among those tried belongs to no row, and only [`describe_unreadable_runs`] counts it.

use std::collections::BTreeSet;

use itertools::{Itertools, chain};
use rayon::prelude::*;

use super::{Note, Row};
use crate::experiment::{Entry, Point};
use crate::runs::{Run, Scan, UnreadableRun};

/// Tried besides the seeds of the experiment files, those of the readable runs, and their successors.
const COMMON_SEEDS: [u64; 6] = [0, 1, 2, 3, 4, 5];

/// The note that counts and names `runs`, unless there are none.
pub fn describe_unreadable_runs(runs: &[UnreadableRun]) -> Option<Note> {
    let summary = UnreadableRun::summarize(runs)?;
    Some(Note::new_important(format!("{summary} A mean may lack a seed; `sceneshift list` gives the cause.")))
}

/// Adds to each of `rows` those of its seeds whose runs are among the problems of `scan`.
pub fn add_unreadable_seeds(rows: &mut [Row], catalog: &[Entry], scan: &Scan) {
    if scan.problems.is_empty() {
        return;
    }
    let known_seeds = scan.runs.iter().flat_map(|run| [run.spec.seed, run.spec.seed.saturating_add(1)]);
    let experiments = catalog.iter().filter_map(|entry| entry.experiment.as_ref().ok());
    let file_seeds = experiments.flat_map(|experiment| experiment.seeds()).copied();
    let candidate_seeds: BTreeSet<_> = chain!(COMMON_SEEDS, known_seeds, file_seeds).collect();
    rows.par_iter_mut().for_each(|row| {
        let runs = row.ids.iter().filter_map(|id| scan.get(id)).collect_vec();
        let Some(example) = runs.first() else { return };
        for &seed in candidate_seeds.iter().filter(|&&seed| runs.iter().all(|run| run.spec.seed != seed)) {
            let id = compute_run_id(row, example, seed, scan);
            if let Some(problem) = scan.problems.iter().find(|problem| Some(&problem.id) == id.as_ref()) {
                row.unfinished.push(format!("seed {seed} unreadable (run {})", problem.id));
                row.unreadable_count += 1;
            }
        }
    });
}

/// The id of the run that differs from `example`, a run of `row`, only in `seed`.
fn compute_run_id(row: &Row, example: &Run, seed: u64, scan: &Scan) -> Option<String> {
    let mut inherited_count = 0;
    let get_stage_inputs = |stage| {
        let run = chain!([example], scan.ancestors(example)).find(|run| run.spec.stage == stage);
        let inputs = run.and_then(|run| run.spec.inputs.get(inherited_count..)).unwrap_or_default();
        inherited_count += inputs.len();
        Ok(inputs.to_vec())
    };
    let specs = Point { settings: row.settings.clone(), seed }.specs(&row.corpus, get_stage_inputs).ok()?;
    specs.into_iter().find(|spec| spec.stage == row.stage).map(|spec| spec.id)
}
