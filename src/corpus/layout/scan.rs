//! Tells the audio files in a directory from the rest, by extension.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;
use walkdir::WalkDir;

use super::{has_extension, is_hidden, name};
use crate::audio;
use crate::text::{count, one_line};

/// Listed as audio whether or not they can be decoded, so that one which cannot is an error instead of a lost clip.
const OTHER_AUDIO_EXTENSIONS: &str = "3g2 3ga 3gp 3gpp ac3 alac amr ape au awb bwf dff dsf dss dts eac3 gsm m4b m4r mkv \
    mov mp1 mp4 mpc mpga opus pcm qcp ra raw rf64 shn snd sph spx tak tta voc w64 wave weba webm wma wv";
/// Documents, annotations, pictures, arrays, scripts and editors' sidecar files, which are skipped without a warning.
const NON_AUDIO_EXTENSIONS: &str = "ann asd bib cfg csv db doc docx gif h5 htm html ini ipynb jams jpeg jpg json jsonl \
    lab log m3u mat md md5 npy npz pdf pk pkf pkl png pt py reapeaks rtf sfk sh svg textgrid toml tsv txt xls xlsx xml \
    xmp yaml yml";
const DOCUMENT_NAMES: [&str; 4] = ["readme", "license", "licence", "copying"];

pub fn is_audio(path: &Path) -> bool {
    has_extension(path, audio::EXTENSIONS.iter().copied()) || has_extension(path, OTHER_AUDIO_EXTENSIONS.split(' '))
}

/// The audio files up to `depth` levels below `folder`.
pub fn audio_files(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let paths = walk_files(folder, depth).filter_ok(|path| is_audio(path)).collect::<Result<_, _>>();
    paths.with_context(|| format!("cannot list {}", folder.display()))
}

/// A warning about the files below `directory` that may be audio under an unknown extension, if there are any.
pub fn describe_unrecognized_files(directory: &Path) -> Option<String> {
    let is_document = |path: &Path| {
        has_extension(path, NON_AUDIO_EXTENSIONS.split(' '))
            || DOCUMENT_NAMES.contains(&name(path).to_lowercase().as_str())
    };
    let paths = walk_files(directory, usize::MAX).flatten();
    let unrecognized = paths.filter(|path| !is_audio(path) && !is_document(path)).collect_vec();
    let example = unrecognized.iter().min()?;
    Some(one_line(&format!(
        "skipped {} without an audio extension, such as {}; rename any that hold audio",
        count(unrecognized.len(), "file"),
        example.strip_prefix(directory).unwrap_or(example).display()
    )))
}

/// The files up to `depth` levels below `directory`, except hidden ones.
pub fn walk_files(directory: &Path, depth: usize) -> impl Iterator<Item = Result<PathBuf, walkdir::Error>> {
    let walk = WalkDir::new(directory).min_depth(1).max_depth(depth).follow_links(true).into_iter();
    let visible = walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path()));
    visible.filter_ok(|entry| !entry.file_type().is_dir()).map_ok(|entry| entry.into_path())
}
