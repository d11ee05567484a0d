//! What a corpus holds, and what is wrong with it.

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::{Clip, Content, Corpus, Counter, Layout, Problem, Progress, Provenance, Split, problem};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Check {
    pub layout: Layout,
    pub clips: usize,
    pub labelled: usize,
    pub train: usize,
    pub validation: usize,
    pub test: usize,
    pub train_pairs: usize,
    /// See [`Corpus::ungrouped`].
    pub ungrouped: bool,
    #[serde(flatten)]
    pub provenance: Provenance,
    /// In the order of [`Corpus::devices`].
    pub devices: Vec<Counts>,
    /// In the order of [`Corpus::classes`].
    pub classes: Vec<Counts>,
    /// The clips of no class.
    pub unlabelled: Counts,
    /// The fatal ones first.
    pub problems: Vec<Problem>,
}

/// The clips of one device or class.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub name: String,
    pub train: usize,
    pub validation: usize,
    pub test: usize,
    /// In no split.
    pub unused: usize,
}

/// Decodes every file, on all cores. The counts come from the lists alone.
pub fn check(corpus: &Corpus, progress: Progress) -> Check {
    let contents = inspect_files(corpus, |_| true, progress);
    let (devices, classes) = (corpus.devices.iter().enumerate(), corpus.classes.iter().enumerate());
    Check {
        layout: corpus.layout,
        clips: corpus.clips.len(),
        labelled: corpus.clips.iter().filter(|clip| clip.label.is_some()).count(),
        train: corpus.indices(Split::Train).count(),
        validation: corpus.indices(Split::Validation).count(),
        test: corpus.indices(Split::Test).count(),
        train_pairs: corpus.train_pairs().len(),
        ungrouped: corpus.ungrouped,
        provenance: corpus.provenance.clone(),
        devices: devices.map(|(index, device)| count(corpus, &device.name, |clip| clip.device == index)).collect(),
        classes: classes.map(|(index, name)| count(corpus, name, |clip| clip.label == Some(index))).collect(),
        unlabelled: count(corpus, "", |clip| clip.label.is_none()),
        problems: problem::find(corpus, &contents),
    }
}

/// The problems of the lists, every missing file, and those of about `clips_per_device` clips of each device.
pub fn check_sample(corpus: &Corpus, clips_per_device: usize, progress: Progress) -> Vec<Problem> {
    let mut is_sampled = vec![false; corpus.clips.len()];
    for device in 0..corpus.devices.len() {
        let indices = corpus.clips.iter().positions(|clip| clip.device == device).collect_vec();
        for &index in indices.iter().step_by(indices.len().div_ceil(clips_per_device).max(1)) {
            is_sampled[index] = true;
        }
    }
    problem::find(corpus, &inspect_files(corpus, |index| is_sampled[index], progress))
}

/// Decodes the clips that `should_decode` selects by index. Any other has a result only if its file is absent.
fn inspect_files(
    corpus: &Corpus,
    should_decode: impl Fn(usize) -> bool + Sync,
    progress: Progress,
) -> Vec<Option<Result<Content>>> {
    let counter = Counter::new(corpus.clips.len(), progress);
    let contents = (0..corpus.clips.len()).into_par_iter().map(|index| match should_decode(index) {
        true => Some(corpus.load(index).map(|(_, content)| content)),
        false => corpus.metadata(index).err().map(Err),
    });
    contents.inspect(|_| counter.tick()).collect()
}

fn count(corpus: &Corpus, name: &str, belongs: impl Fn(&Clip) -> bool) -> Counts {
    let mut counts = Counts { name: name.to_owned(), ..Counts::default() };
    for clip in corpus.clips.iter().filter(|clip| belongs(clip)) {
        match clip.split {
            Some(Split::Train) => counts.train += 1,
            Some(Split::Validation) => counts.validation += 1,
            Some(Split::Test) => counts.test += 1,
            None => counts.unused += 1,
        }
    }
    counts
}
