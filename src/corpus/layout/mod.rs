//! The ways in which corpora lie on disk. A new one is a file here, a variant of [`Layout`] and a case in `published`.

mod audiofolder;
pub(super) mod cas;
mod cochlscene;
mod folders;
mod json_lines;
mod locate;
pub(super) mod manifest;
mod path_splits;
mod scan;
mod split_column;
mod split_names;
pub(super) mod table;
pub(super) mod tau;
mod unread_lists;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::finder::Finder;
use super::listing::Listing;
use super::{Problem, Settings, Split, SplitRule};
pub(super) use scan::{audio_files, describe_unrecognized_files, is_audio};
use table::Table;

const NAMES_SHOWN: usize = 8;
/// The published corpora that one manifest describes, by its path from their root.
const PUBLISHED_LISTS: [&str; 2] = ["meta/esc50.csv", URBANSOUND_LIST];
const URBANSOUND_LIST: &str = "metadata/UrbanSound8K.csv";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    #[strum(to_string = "TUT 2016-2018")]
    Tut,
    #[strum(to_string = "TAU 2019")]
    Tau2019,
    #[strum(to_string = "TAU 2020 Mobile")]
    Tau2020,
    #[strum(to_string = "TAU 2022 Mobile")]
    Tau2022,
    /// Laid out as TAU is, with other file names.
    #[strum(to_string = "DCASE-style lists")]
    DcaseLists,
    #[strum(to_string = "CAS 2023")]
    Cas2023,
    CochlScene,
    #[strum(to_string = "ESC-50")]
    Esc50,
    #[strum(to_string = "UrbanSound8K")]
    UrbanSound8k,
    #[strum(to_string = "audiofolder")]
    AudioFolder,
    #[strum(to_string = "manifest")]
    Manifest,
    #[strum(to_string = "a folder per class")]
    Folders,
    #[strum(to_string = "a folder of unlabelled audio")]
    Unlabelled,
}

impl Layout {
    /// Whether `evaluation_setup/` gives its training and test lists.
    pub(super) fn has_dcase_lists(self) -> bool {
        matches!(self, Self::Tut | Self::Tau2019 | Self::Tau2020 | Self::Tau2022 | Self::DcaseLists)
    }

    /// The splits that a corpus should have beside training, in the order in which they are cut.
    pub(super) fn held_out(self) -> &'static [Split] {
        match self {
            // Its labels are few, and its test is the challenge's.
            Self::Cas2023 => &[Split::Validation],
            _ => &[Split::Test, Split::Validation],
        }
    }
}

pub(super) fn read(settings: &Settings) -> Result<Listing> {
    let mut listing = detect(settings)?;
    if matches!(listing.layout, Layout::Folders | Layout::CochlScene | Layout::Unlabelled) {
        listing.problems.extend(describe_unrecognized_files(&listing.root).map(Problem::warning));
    }
    if !settings.whole {
        path_splits::assign_splits_by_directory(&mut listing.entries)
            .with_context(|| format!("cannot read the corpus {}", settings.path.display()))?;
        if matches!(listing.layout, Layout::Folders | Layout::CochlScene | Layout::Unlabelled | Layout::AudioFolder) {
            listing.problems.extend(unread_lists::report_unread_lists(&listing));
        }
    }
    let for_tau = settings.subset.is_some() || settings.split == SplitRule::Dcase;
    ensure!(
        !for_tau || listing.layout.has_dcase_lists(),
        "`subset` and `split = \"dcase\"` apply only to TAU, which {} is not",
        settings.path.display()
    );
    Ok(listing)
}

fn detect(settings: &Settings) -> Result<Listing> {
    let path = &settings.path;
    let metadata = fs::metadata(path).with_context(|| format!("cannot open the corpus {}", path.display()))?;
    if !metadata.is_dir() {
        return from_list(path, settings);
    }
    let list = path.join(Finder::new(path).find(manifest::NAME));
    if list.exists() {
        return from_list(&list, settings);
    }
    ensure!(
        !path.join(manifest::UNFINISHED).exists(),
        "{} is unfinished: run the command that was making it again",
        path.display()
    );
    if let Some(read) = published(path) {
        return read(path, settings);
    }
    // UrbanSound8K's `audio/` has a directory per fold, and its list lies above.
    let list = path.join("..").join(URBANSOUND_LIST);
    if list.is_file() && path.join("fold1").is_dir() {
        return from_list(&list.canonicalize()?, settings);
    }
    let children = children(path)?;
    let has_classes = folders::has_class_directories(&children);
    // A class's directory may hold a `metadata.csv` without being the corpus.
    let candidates = children.iter().filter(|child| !has_classes || audiofolder::find_list(child).is_none());
    match candidates.filter_map(|child| Some((child, published(child)?))).collect_vec().as_slice() {
        [] => {}
        [(only, read)] => return read(only, settings),
        several => {
            let folders = several.iter().map(|(folder, _)| folder).collect_vec();
            bail!("{} holds several corpora; choose one of {}", path.display(), names(&folders))
        }
    }
    folders::read(path, &children, settings)?.with_context(|| {
        format!(
            "{} is not a corpus.\n  Found: {}\n  Looked for: {}; audio files; two or more folders of them, \
             one for each class; or, here or one folder down, TAU's or TUT's {}/, a CAS development list, {}, \
             metadata.csv, or Train/, Val/ and Test/.\n  A list under another name must be given by its path",
            path.display(),
            names(&children),
            manifest::NAME,
            tau::SETUP,
            PUBLISHED_LISTS.join(", "),
        )
    })
}

fn from_list(path: &Path, settings: &Settings) -> Result<Listing> {
    if tau::META_NAMES.iter().any(|meta| path.ends_with(meta)) && tau::is_in(folder_of(path)) {
        return tau::read(folder_of(path), settings);
    }
    let table = Table::read(path)?;
    if cas::is_list(&table) { cas::read_list(&table) } else { manifest::read(&table) }
}

type Reader = fn(&Path, &Settings) -> Result<Listing>;

/// How to read the published corpus in `folder`, if it holds one.
fn published(folder: &Path) -> Option<Reader> {
    if tau::is_in(folder) {
        Some(tau::read)
    } else if cas::is_in(folder) {
        Some(|folder, _| cas::read(folder))
    } else if find_published_list(folder).is_some() {
        Some(|folder, settings| from_list(&find_published_list(folder).unwrap_or_default(), settings))
    } else if audiofolder::find_list(folder).is_some() {
        Some(|folder, _| audiofolder::read(folder))
    } else if cochlscene::is_in(folder) {
        Some(|folder, _| cochlscene::read(folder))
    } else {
        None
    }
}

fn find_published_list(directory: &Path) -> Option<PathBuf> {
    PUBLISHED_LISTS.iter().map(|list| directory.join(list)).find(|list| list.is_file())
}

pub(super) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// What a folder holds, but for hidden files such as `.DS_Store` and `._clip.wav`.
fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths =
        fs::read_dir(folder).and_then(|entries| entries.map_ok(|entry| entry.path()).collect::<Result<Vec<_>, _>>());
    let paths = paths.with_context(|| format!("cannot list {}", folder.display()))?;
    Ok(paths.into_iter().filter(|path| !is_hidden(path)).sorted().collect())
}

pub(super) fn is_hidden(path: &Path) -> bool {
    name(path).starts_with('.')
}

fn has_extension<'a>(path: &Path, extensions: impl IntoIterator<Item = &'a str>) -> bool {
    path.extension().is_some_and(|actual| extensions.into_iter().any(|expected| actual.eq_ignore_ascii_case(expected)))
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn names(paths: &[impl AsRef<Path>]) -> String {
    let shown = paths.iter().take(NAMES_SHOWN).map(|path| name(path.as_ref())).join(", ");
    match paths.len() {
        0 => "nothing".to_owned(),
        1..=NAMES_SHOWN => shown,
        all => format!("{shown} and {} more", all - NAMES_SHOWN),
    }
}
