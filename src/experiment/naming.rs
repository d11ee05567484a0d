//! Which file an experiment's name stands for.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::files;

/// The name that `file` gives its experiment. Notepad adds `.txt` unasked.
pub fn stem(file: &str) -> Option<&str> {
    let ending = [".toml", ".toml.txt"].into_iter().find(|ending| file.to_ascii_lowercase().ends_with(ending))?;
    Some(&file[..file.len() - ending.len()])
}

/// `base.toml`, and files whose names start with `_`, are only there to be extended.
pub fn is_listed(name: &str) -> bool {
    !["", "base"].contains(&name) && !name.starts_with(['_', '.'])
}

/// Each name in `folder` with its file, which is `NAME.toml` if several have that name.
pub fn files(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let files = files::names(folder).filter_map(|file| Some((stem(&file)?.to_owned(), folder.join(&file))));
    let order = |(name, path): &(String, PathBuf)| (!path.ends_with(format!("{name}.toml")), path.clone());
    files.sorted_by_cached_key(order).unique_by(|(name, _)| name.clone())
}

/// The file that `typed` names from the folder of `file`, which need not be there.
pub fn beside(file: &Path, typed: &str) -> PathBuf {
    let plain = file.with_file_name(format!("{}.toml", stem(typed).unwrap_or(typed)));
    let is_meant = |(name, _): &(String, PathBuf)| plain.ends_with(format!("{name}.toml"));
    let other = plain.parent().filter(|_| !plain.exists()).and_then(|folder| files(folder).find(is_meant));
    other.map_or(plain, |(_, path)| path)
}
