//! The clips that someone asks to have classified.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::finder::Finder;
use super::layout::table::{self, Table};
use super::layout::{audio_files, cas, describe_unrecognized_files, folder_of, is_audio, tau};
use super::names;
use crate::audio;
use crate::text::{self, count, one_line};

#[derive(Debug)]
pub struct Clips {
    /// Each clip's name as it was given or listed, and its file.
    pub files: Vec<(String, PathBuf)>,
    /// One for each directory with files that were skipped but may be audio.
    pub warnings: Vec<String>,
    /// The CAS list that named them all, if one did.
    challenge: Option<Table>,
}

impl Clips {
    /// Takes audio files, folders and lists, in the order given. Reads no audio, but fails if any is missing.
    pub fn gather(inputs: &[PathBuf]) -> Result<Clips> {
        let parts: Vec<_> = inputs.iter().map(|input| Self::of(input)).try_collect()?;
        let mut clips =
            parts.into_iter().exactly_one().unwrap_or_else(|parts| Self::plain(parts.flat_map(|part| part.files)));
        let missing = clips.files.iter().map(|(_, path)| path).filter(|path| !path.is_file()).collect_vec();
        ensure!(
            missing.is_empty(),
            "cannot find {}:\n  {}",
            count(missing.len(), "file"),
            missing.iter().map(|path| one_line(&path.to_string_lossy())).join("\n  ")
        );
        let directories = inputs.iter().filter(|input| input.is_dir());
        clips.warnings = directories.filter_map(|directory| describe_unrecognized_files(directory)).collect();
        Ok(clips)
    }

    /// The challenge's list as CSV, filled in with `labels`, which has one for each of [`Self::files`].
    pub fn submission(&self, labels: &[&str]) -> Option<String> {
        self.challenge.as_ref().map(|list| list.filled(cas::LABEL, labels))
    }

    fn of(input: &Path) -> Result<Clips> {
        let named = |path: PathBuf| (path.display().to_string(), path);
        let clips = if input.is_dir() {
            let files = audio_files(input, usize::MAX)?.into_iter().map(named);
            Self::plain(files.sorted_by_cached_key(|(name, _)| names::natural(name)))
        } else if is_audio(input) || !input.exists() {
            Self::plain([named(input.to_owned())])
        } else {
            Self::listed(input)?
        };
        ensure!(!clips.files.is_empty(), "{} holds no clips", input.display());
        Ok(clips)
    }

    fn listed(list: &Path) -> Result<Clips> {
        let text = text::read(list).with_context(|| {
            format!("{} is neither audio ({}) nor a list", list.display(), audio::EXTENSIONS.join(", "))
        })?;
        Ok(match Table::parse(list, &text)? {
            Some(table) if cas::is_list(&table) => {
                let audio = cas::Audio::find(&table);
                let locate = |name| audio.folder.join(audio.file(&table::portable(name)));
                Self {
                    files: table.names().map(|name| (name.to_owned(), locate(name))).collect(),
                    warnings: Vec::new(),
                    challenge: Some(table),
                }
            }
            Some(table) => Self::near(list, &table.names().collect_vec()),
            None => {
                // TUT's lists have a label after a tab.
                let lines = text.lines().map(table::trimmed).map(|line| line.split('\t').next().unwrap_or(line));
                Self::near(
                    list,
                    &lines.filter(|line| !line.is_empty() && !table::names_hidden_file(line)).collect_vec(),
                )
            }
        })
    }

    /// A list's paths all start at one place: its folder, the TAU corpus around that, or the working directory.
    fn near(list: &Path, names: &[&str]) -> Clips {
        let folder = folder_of(list);
        let tau_root = Some(folder.join("..")).filter(|above| tau::is_in(above));
        let from = |start: &Path| {
            let mut finder = Finder::new(start);
            names.iter().map(|&name| (name.to_owned(), start.join(finder.find(&table::portable(name))))).collect_vec()
        };
        let starts = [Some(folder), tau_root.as_deref(), Some(Path::new(""))].into_iter().flatten();
        let best =
            starts.map(from).min_by_key(|files| Reverse(files.iter().filter(|(_, path)| path.is_file()).count()));
        Self::plain(best.into_iter().flatten())
    }

    fn plain(files: impl IntoIterator<Item = (String, PathBuf)>) -> Clips {
        Clips { files: files.into_iter().collect(), warnings: Vec::new(), challenge: None }
    }
}
