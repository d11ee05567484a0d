//! A folder per class, alone or within a directory per fold, or one folder of unlabelled audio.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::split_names::{are_splits_or_folds, parse_fold};
use super::{Layout, audio_files, children, is_audio, name, names};
use crate::corpus::listing::{Entry, Listing};
use crate::corpus::{Problem, Settings};
use crate::text::count;

/// `None` unless `root` or two `children` hold audio directly, so that a wrong folder is not searched to its depths.
pub fn read(root: &Path, children: &[PathBuf], settings: &Settings) -> Result<Option<Listing>> {
    if has_class_directories(children) {
        let entries = labelled(root, children)?;
        let classes = entries.iter().filter_map(|entry| entry.label.as_deref()).unique().collect_vec();
        if !are_splits_or_folds(classes.iter().copied()) {
            let mut listing = Listing::new(root.into(), Layout::Folders, entries);
            listing.problems.extend(loose_files(children));
            return Ok(Some(listing));
        }
        // A corpus that nothing is scored on needs no labels.
        ensure!(
            settings.whole,
            "the directories in {} are splits or folds, not classes: {}. Give the list that labels their clips, \
             or put a directory per class in each",
            root.display(),
            names(&classes)
        );
    } else if !children.iter().any(|child| is_audio(child)) {
        return read_folds(root, children);
    }
    Ok(Some(Listing::new(root.into(), Layout::Unlabelled, entries(root, root, None)?)))
}

pub fn has_class_directories(children: &[PathBuf]) -> bool {
    children.iter().filter(|child| holds_audio(child)).nth(1).is_some()
}

/// A directory that cannot be listed counts, so that reading it says why.
pub fn holds_audio(directory: &Path) -> bool {
    directory.is_dir() && !audio_files(directory, 1).is_ok_and(|files| files.is_empty())
}

/// `fold1/bus/`, `fold2/bus/` and so on.
fn read_folds(root: &Path, root_children: &[PathBuf]) -> Result<Option<Listing>> {
    let mut listing = Listing::new(root.into(), Layout::Folders, Vec::new());
    for directory in root_children.iter().filter(|child| child.is_dir()) {
        let Some(fold) = parse_fold(&name(directory)) else { continue };
        let children = children(directory)?;
        listing.problems.extend(loose_files(&children));
        let entries = labelled(root, &children)?.into_iter();
        listing.entries.extend(entries.map(|entry| Entry { fold: Some(fold.to_string()), ..entry }));
    }
    Ok((!listing.entries.is_empty()).then_some(listing))
}

/// The clips in each folder among `children`, labelled with its name.
pub fn labelled(root: &Path, children: &[PathBuf]) -> Result<Vec<Entry>> {
    let classes = children.iter().filter(|child| child.is_dir());
    classes.map(|class| entries(root, class, Some(name(class)))).flatten_ok().collect()
}

pub fn loose_files(children: &[PathBuf]) -> Option<Problem> {
    let loose = children.iter().filter(|child| is_audio(child) && !child.is_dir()).count();
    (loose > 0)
        .then(|| Problem::warning(format!("left out {} beside the classes' folders", count(loose, "audio file"))))
}

fn entries(root: &Path, folder: &Path, label: Option<String>) -> Result<Vec<Entry>> {
    let entries = audio_files(folder, usize::MAX)?.into_iter().map(|path| {
        let file = path.strip_prefix(root)?.to_str().with_context(|| format!("the name {path:?} is not UTF-8"))?;
        Ok(Entry { file: file.to_owned(), label: label.clone(), ..Entry::default() })
    });
    entries.collect()
}
