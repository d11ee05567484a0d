//! Which runs make the lines of the Curves view, and the colour that each line keeps.

use itertools::{Itertools, chain};

use super::data::{Job, Launched, Listed};
use super::place::Mark;
use super::state::State;
use crate::report::curves::Strand;
use crate::report::figure::COLOURS;
use crate::runs::{Stage, Status};

#[derive(Default)]
pub struct Overlay {
    /// As many as there are colours.
    lines: Vec<Line>,
    pub left_out: usize,
    /// The name of the line that last had each colour.
    colours: [String; COLOURS],
}

struct Line {
    name: String,
    runs: Vec<String>,
}

impl Overlay {
    /// The marked experiments and runs, and the one at the cursor.
    pub fn refresh(state: &mut State) {
        let marks = chain!(state.marks().cloned(), state.mark_at_cursor());
        let lines = marks.flat_map(|mark| lines(state, &mark)).unique_by(|line| line.runs.clone());
        let mut lines = lines.filter(|line| state.admits([line.name.as_str()].into_iter())).collect_vec();
        let overlay = &mut state.overlay;
        overlay.left_out = lines.len().saturating_sub(COLOURS);
        lines.truncate(COLOURS);
        for line in lines.iter().filter(|line| !overlay.colours.contains(&line.name)).collect_vec() {
            if let Some(colour) = overlay.colours.iter_mut().find(|name| lines.iter().all(|line| line.name != **name)) {
                colour.clone_from(&line.name);
            }
        }
        overlay.lines = lines;
    }

    pub fn runs(&self) -> impl Iterator<Item = &String> {
        self.lines.iter().flat_map(|line| &line.runs)
    }

    /// Those that have recorded something.
    pub fn strands<'a>(&self, state: &'a State) -> Vec<Strand<'a>> {
        let strands = self.lines.iter().map(|line| Strand {
            name: line.name.clone(),
            colour: self.colours.iter().position(|name| *name == line.name).unwrap_or(0),
            seeds: line.runs.iter().filter_map(|id| state.histories.get(id)).collect(),
        });
        strands.filter(|strand| !strand.seeds.is_empty()).collect()
    }
}

fn lines(state: &State, Mark { experiment, job: only }: &Mark) -> Vec<Line> {
    let Some(listed) = state.experiments.iter().find(|listed| listed.name == *experiment) else { return Vec::new() };
    let stage = stage(listed, state.picked().map(|job| job.key.stage));
    let is_wanted = |job: &Job| only.as_ref().map_or(Some(job.key.stage) == stage, |key| job.key == *key);
    let jobs = begun(listed).filter(|(job, _)| is_wanted(job)).collect_vec();
    let is_apart = only.is_some() || state.place.curves.apart;
    let has_one_origin = jobs.iter().map(|(_, run)| &run.origin).all_equal();
    let name = |(job, run): &(&Job, &Launched)| {
        let point = if is_apart { job.point() } else { job.variant().join(" ") };
        let origin = if has_one_origin { "" } else { &run.origin };
        [experiment, &job.key.stage.title(), &point, origin].into_iter().filter(|part| !part.is_empty()).join(" ")
    };
    let mut seeds = jobs.iter().map(|job| (name(job), job.1.id.clone())).into_group_map();
    jobs.iter().map(name).filter_map(|name| Some(Line { runs: seeds.remove(&name)?, name })).collect()
}

/// The picked run's stage if the experiment has it, or else the one that trains, or else the furthest.
fn stage(listed: &Listed, picked: Option<Stage>) -> Option<Stage> {
    let stages =
        begun(listed).map(|(job, run)| (Some(job.key.stage) == picked, run.status == Status::Running, job.key.stage));
    stages.max().map(|(.., stage)| stage)
}

fn begun(listed: &Listed) -> impl Iterator<Item = (&Job, &Launched)> {
    let launched = listed.jobs.iter().filter_map(|job| Some((job, job.run.as_ref()?)));
    launched.filter(|(job, run)| job.key.stage < Stage::Knn && (run.status != Status::Queued || run.progress.step > 0))
}
