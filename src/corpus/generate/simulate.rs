//! Hearing a corpus through measured impulse responses.

use std::path::{self, Path};

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::{Microphone, Plan, Recording, measured_responses};
use crate::audio::{self, Depth};
use crate::corpus::{Corpus, Problem, Progress, SOURCE, Split};
use crate::text::one_line;

/// Writes a corpus in which the source device's clips are device `a`, and each file in `responses` is another device.
///
/// `out` must be new, empty, or left by an interrupted call.
pub fn simulate(corpus: &Corpus, out: &Path, responses: &Path, progress: Progress) -> Result<()> {
    // The new corpus would list these splits as given, and nothing could tell that they leak.
    let fatal = corpus.problems.iter().filter(|problem| problem.fatal).cloned().collect_vec();
    ensure!(fatal.is_empty(), "cannot simulate this corpus:\n  {}", Problem::summarize_briefly(&fatal).join("\n  "));
    let root = corpus.root.canonicalize()?;
    let existing = path::absolute(out)?.ancestors().find_map(|folder| folder.canonicalize().ok());
    ensure!(
        !existing.is_some_and(|folder| folder.starts_with(&root)),
        "{} is inside the corpus, which is never written to; choose a folder outside {}",
        out.display(),
        root.display()
    );
    let microphones = measured_responses(responses)?.into_iter().zip(1..);
    let microphones = microphones.map(|(response, number)| Microphone::new(number, response)).collect_vec();

    let sources = corpus.clips.iter().enumerate().filter(|(_, clip)| clip.device == SOURCE);
    let sources = sources.filter_map(|(index, clip)| Some((index, clip, clip.split?))).collect_vec();
    ensure!(!sources.is_empty(), "no clip of the source device, {}, is in a split", corpus.devices[SOURCE].name);
    let recordings = sources.iter().map(|&(index, clip, split)| Recording {
        name: format!("{index:06}-{}", listable_stem(&clip.file)),
        label: clip.label.map(|label| corpus.classes[label].clone()),
        group: corpus.groups[clip.group].clone(),
        split,
        devices: (0..=last_device(split, microphones.len())).collect(),
    });
    // Floats keep device `a` equal to the recording, and add no noise to quiet clips.
    let plan = Plan { recordings: recordings.collect(), microphones, depth: Depth::Float32 };
    plan.write(out, |recording| audio::read(&corpus.path(sources[recording].0)), progress)
}

/// A manifest cannot name a file with a backslash or a line break in its name.
fn listable_stem(file: &str) -> String {
    let stem = Path::new(file).file_stem().unwrap_or_default().to_string_lossy();
    one_line(&stem).replace('\\', "_")
}

/// The last three microphones stay out of training and the last two out of validation, but the first is in all.
fn last_device(split: Split, microphones: usize) -> usize {
    let kept_out = match split {
        Split::Train => 3,
        Split::Validation => 2,
        Split::Test => 0,
    };
    microphones.saturating_sub(kept_out).max(1)
}
