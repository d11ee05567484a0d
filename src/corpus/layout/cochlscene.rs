//! CochlScene, and any corpus with a directory per split, each with a directory per class or an audiofolder's list.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::split_names::parse_splits;
use super::{Layout, audio_files, audiofolder, children, folders, name};
use crate::corpus::listing::Listing;
use crate::corpus::naming_schemes::parse_cochlscene;
use crate::corpus::recordings::describe_shared_recordings;
use crate::corpus::{Problem, Split};

/// A folder `train` without folders of its own, or beside others that are no splits, may be the class of that name.
pub fn is_in(folder: &Path) -> bool {
    let splits = splits(folder);
    let count_directories = |path| children(path).unwrap_or_default().iter().filter(|child| child.is_dir()).count();
    let has_labels = |path| count_directories(path) > 0 || audiofolder::find_list(path).is_some();
    let has_training = splits.iter().any(|(split, path)| *split == Split::Train && has_labels(path));
    has_training && (splits.len() > 1 || count_directories(folder) == 1 && !folders::holds_audio(folder))
}

pub fn read(root: &Path) -> Result<Listing> {
    let mut listing = Listing::new(root.into(), Layout::Folders, Vec::new());
    let splits = splits(root);
    for child in children(root)?.iter().filter(|child| child.is_dir()) {
        match splits.iter().find(|(_, directory)| directory == child) {
            Some(&(split, _)) => read_split(&mut listing, child, split)?,
            None if audio_files(child, usize::MAX).is_ok_and(|files| files.is_empty()) => {}
            None => listing.problems.push(Problem::warning(format!("left out {}/, which names no split", name(child)))),
        }
    }
    if listing.layout == Layout::Folders {
        group_by_recording(&mut listing);
    }
    Ok(listing)
}

fn read_split(listing: &mut Listing, directory: &Path, split: Split) -> Result<()> {
    let mut entries = if audiofolder::find_list(directory).is_some() {
        let mut part = audiofolder::read(directory)?;
        for entry in &mut part.entries {
            entry.file = Path::new(&name(directory)).join(&entry.file).to_string_lossy().into();
        }
        listing.layout = Layout::AudioFolder;
        listing.problems.extend(part.problems);
        listing.provenance.columns.merge(part.provenance.columns);
        part.entries
    } else {
        let children = children(directory)?;
        listing.problems.extend(folders::loose_files(&children));
        folders::labelled(&listing.root, &children)?
    };
    for entry in &mut entries {
        // A list may divide the training directory further, but never moves a held-out clip into training.
        ensure!(
            split == Split::Train || entry.split.is_none_or(|listed| listed == split),
            "{} lies in the {split} directory, but its list gives it another split",
            entry.file
        );
        entry.split.get_or_insert(split);
        entry.fold = None;
    }
    listing.entries.extend(entries);
    Ok(())
}

/// Applies only to files named as CochlScene's are.
fn group_by_recording(listing: &mut Listing) {
    let mut recordings = Vec::new();
    for entry in &mut listing.entries {
        let Some((recording, split)) = parse_cochlscene(entry.get_stem()).zip(entry.split) else { continue };
        // A group ends where its split does, so that `allow_ungrouped` can accept a shared recording.
        entry.group = Some(format!("{split}/{recording}"));
        recordings.push((recording, entry.split));
        listing.layout = Layout::CochlScene;
        listing.provenance.groups_from_file_names = true;
    }
    listing.leak_risk = describe_shared_recordings(recordings.iter().map(|(recording, split)| (recording, *split)));
}

fn splits(root: &Path) -> Vec<(Split, PathBuf)> {
    let directories = children(root).unwrap_or_default().into_iter().filter(|child| child.is_dir()).collect_vec();
    let directory_names = directories.iter().map(|directory| name(directory)).collect_vec();
    let splits = parse_splits(directory_names.iter().map(String::as_str));
    splits.into_iter().zip(directories).filter_map(|(split, directory)| Some((split?, directory))).collect()
}
