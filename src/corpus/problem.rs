//! Everything that can be wrong with a corpus that opens.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::{fmt, ptr};

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::{Clip, Content, Corpus, SOURCE, Split};
use crate::text::{count, one_line, suggestion};

/// Clips of a pair may differ by this many seconds, as resampling leaves them.
const LENGTH_TOLERANCE: f64 = 0.01;
/// When more files than this have the same fault, a summary names only a few.
const MANY_ALIKE: usize = 20;
const EXAMPLES: usize = 3;
const MAX_BRIEF_LINES: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// Whether the corpus must not be trained on.
    pub fatal: bool,
    /// The clip at fault, if it is one clip.
    pub file: Option<String>,
    pub message: String,
}

impl Problem {
    /// A line for each problem, except that a fault which many files share takes one line.
    pub fn summary(problems: &[Problem]) -> Vec<String> {
        let alike = problems.iter().into_group_map_by(|problem| &problem.message);
        let lines = problems.iter().filter_map(|problem| match &alike[&problem.message] {
            few if few.len() <= MANY_ALIKE => Some(problem.to_string()),
            many => ptr::eq(problem, many[0]).then(|| {
                let examples = many.iter().flat_map(|problem| &problem.file).take(EXAMPLES).join(", ");
                one_line(&format!("{}, such as {examples}: {}", count(many.len(), "file"), problem.message))
            }),
        });
        lines.collect()
    }

    /// The start of [`Self::summary`], for a command whose job is not to check.
    pub fn summarize_briefly(problems: &[Problem]) -> Vec<String> {
        let mut lines = Self::summary(problems);
        if lines.len() > MAX_BRIEF_LINES {
            lines.truncate(MAX_BRIEF_LINES);
            lines.push("and more; `sceneshift data check` lists them all".into());
        }
        lines
    }

    pub(super) fn fatal(message: impl Into<String>) -> Self {
        Self { fatal: true, file: None, message: message.into() }
    }

    pub(super) fn warning(message: impl Into<String>) -> Self {
        Self { fatal: false, ..Self::fatal(message) }
    }

    pub(super) fn about(self, file: &str) -> Self {
        Self { file: Some(file.to_owned()), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&one_line(&self.file.iter().chain([&self.message]).join(": ")))
    }
}

/// All problems, the fatal ones first. `contents` has a place for each clip, empty if its file was not looked at.
pub fn find(corpus: &Corpus, contents: &[Option<Result<Content>>]) -> Vec<Problem> {
    let mut problems = corpus.problems.clone();
    problems.extend(leaks(corpus));
    problems.extend(copies(corpus, contents));
    problems.extend(gaps(corpus));
    problems.extend(bad_files(corpus, contents));
    problems.extend(find_silence(corpus, contents));
    problems.extend(bad_pairs(corpus, contents));
    problems.sort_by_key(|problem| !problem.fatal);
    problems
}

/// Why the splits of `corpus` are unsound, and the remedy, on the assumption that its inferred groups are the cause.
pub fn describe_split_defect(corpus: &Corpus) -> Option<String> {
    let cause = if let Some(leak) = leaks(corpus).next() {
        format!("the folds share recordings ({leak}); move each recording into one fold")
    } else {
        let split = corpus.layout.held_out().iter().find(|&&split| corpus.indices(split).next().is_none())?;
        format!("the clips are slices of too few recordings to fill the {split} split; add recordings")
    };
    Some(format!("{cause}, or give a manifest with a group column"))
}

fn leaks(corpus: &Corpus) -> impl Iterator<Item = Problem> {
    let mut splits = vec![BTreeSet::new(); corpus.groups.len()];
    corpus.clips.iter().for_each(|clip| splits[clip.group].extend(clip.split));
    corpus.groups.iter().zip(splits).filter(|(_, splits)| splits.len() > 1).map(|(name, splits)| {
        Problem::fatal(format!(
            "the group or pair {name:?} leaks between splits: it is in {}",
            splits.iter().join(" and ")
        ))
    })
}

/// Unrelated recordings may well be silent alike.
fn copies(corpus: &Corpus, contents: &[Option<Result<Content>>]) -> impl Iterator<Item = Problem> {
    let mut firsts = HashMap::new();
    corpus.clips.iter().zip(contents).filter_map(move |(clip, content)| {
        let (content, split) = (content.as_ref()?.as_ref().ok().filter(|content| !content.silent)?, clip.split?);
        let (first, its_split) = *firsts.entry(&content.hash).or_insert((&clip.file, split));
        let message = || format!("it is in {split}, but is a copy of {first} in {its_split}; remove one, or list both in one group and split");
        (split != its_split).then(|| Problem::fatal(message()).about(&clip.file))
    })
}

fn gaps(corpus: &Corpus) -> Vec<Problem> {
    let mut problems = Vec::new();
    let is_empty = |split: &Split| corpus.indices(*split).next().is_none();
    let lacks = |split: &Split| format!("the {split} split has no clips");
    if is_empty(&Split::Train) {
        problems.push(Problem::fatal(lacks(&Split::Train)));
    }
    if !corpus.is_scored {
        return problems;
    }
    if corpus.classes.is_empty() {
        let mut message = "no clip has a label, so the corpus serves only for pre-training".to_owned();
        let ignored_columns = &corpus.provenance.columns.ignored_columns;
        if !ignored_columns.is_empty() {
            message += &format!("; if {} holds the labels, name it \"label\"", ignored_columns.iter().join(" or "));
        }
        problems.push(Problem::warning(message));
        return problems;
    }
    problems.extend(corpus.layout.held_out().iter().filter(|split| is_empty(split)).map(lacks).map(Problem::warning));
    problems.extend(find_untrained_classes(corpus));
    problems
}

/// A class that is scored but never trained on lowers every model's mean, and is often a misspelled label.
fn find_untrained_classes(corpus: &Corpus) -> impl Iterator<Item = Problem> {
    let training = || corpus.indices(Split::Train).map(|index| &corpus.clips[index]);
    let trained: BTreeSet<_> = training().filter_map(|clip| clip.label).collect();
    let trained_on_source: HashSet<_> =
        training().filter(|clip| clip.device == SOURCE).filter_map(|clip| clip.label).collect();
    let classes = corpus.classes.iter().enumerate().filter(move |(class, _)| !trained_on_source.contains(class));
    classes.map(move |(class, name)| {
        let is_held_out = |clip: &&Clip| clip.label == Some(class) && clip.split > Some(Split::Train);
        match corpus.clips.iter().find(is_held_out).filter(|_| !trained.contains(&class)) {
            Some(clip) => Problem::fatal(format!(
                "class {name:?} has no training clip, but is scored, as in {}; \
                 correct the label, add training clips or remove the class's clips{}",
                clip.file,
                suggestion(name, trained.iter().map(|&class| corpus.classes[class].as_str()))
            )),
            None => Problem::warning(format!(
                "class {name:?} has no training clip from the source device, {}",
                corpus.devices[SOURCE].name
            )),
        }
    })
}

/// A device with nothing but silence in use is fatal, as its scores would say nothing about a model.
fn find_silence(corpus: &Corpus, contents: &[Option<Result<Content>>]) -> Vec<Problem> {
    let get_content = |index: usize| contents[index].as_ref()?.as_ref().ok();
    let decoded = corpus.in_use().into_iter().filter(|&index| get_content(index).is_some());
    let decoded_by_device = decoded.into_group_map_by(|&index| corpus.clips[index].device);
    let mut problems = Vec::new();
    for (device, indices) in decoded_by_device.into_iter().sorted() {
        let is_silent = |index: &&usize| get_content(**index).is_some_and(|content| content.silent);
        let files = indices.iter().filter(is_silent).map(|&index| &corpus.clips[index].file).collect_vec();
        if corpus.is_scored && files.len() == indices.len() {
            problems.push(Problem::fatal(format!(
                "every clip of device {} is silent, such as {}; export its audio again, or remove its clips",
                corpus.devices[device].name, files[0]
            )));
        } else {
            problems.extend(files.into_iter().map(|file| Problem::warning("the clip is silent").about(file)));
        }
    }
    problems
}

fn bad_files(corpus: &Corpus, contents: &[Option<Result<Content>>]) -> impl Iterator<Item = Problem> {
    let in_use = corpus.in_use();
    contents.iter().enumerate().filter_map(move |(index, content)| {
        let error = content.as_ref()?.as_ref().err()?;
        let problem = match in_use.binary_search(&index) {
            Ok(_) => Problem::fatal(format!("{error:#}")),
            Err(_) => Problem::warning(format!("{error:#}, but no split needs it")),
        };
        Some(problem.about(&corpus.clips[index].file))
    })
}

fn bad_pairs(corpus: &Corpus, contents: &[Option<Result<Content>>]) -> impl Iterator<Item = Problem> {
    let seconds = |index: usize| Some(contents[index].as_ref()?.as_ref().ok()?.seconds);
    corpus.pairs().filter_map(move |(target, source)| {
        let (clip, partner) = (&corpus.clips[target], &corpus.clips[source]);
        let message = match (clip.label.zip(partner.label), seconds(target).zip(seconds(source))) {
            (Some((ours, theirs)), _) if ours != theirs => format!("its partner {} has another label", partner.file),
            (_, Some((ours, theirs))) if (ours - theirs).abs() > LENGTH_TOLERANCE => {
                format!("it lasts {ours:.2} s, but its partner {} lasts {theirs:.2} s", partner.file)
            }
            _ => return None,
        };
        Some(Problem::warning(message).about(&clip.file))
    })
}
