//! Finding listed files as Windows and macOS would, where lists are made: blind to letter case and Unicode forms.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use itertools::Itertools;

use super::names;
use crate::files;

/// Reads each folder once.
pub struct Finder {
    root: PathBuf,
    folders: HashMap<PathBuf, Folder>,
}

struct Folder {
    /// By whatever way it was reached.
    is_root: bool,
    /// By their [`names::key`].
    names: HashMap<String, Vec<String>>,
}

impl Finder {
    pub fn new(root: &Path) -> Self {
        Self { root: root.join(".").canonicalize().unwrap_or_else(|_| root.into()), folders: HashMap::new() }
    }

    /// The shortest path from the root, as the disk spells it. A name that fits no file, or several, stays as listed.
    pub fn find(&mut self, listed: &str) -> String {
        let mut found = PathBuf::new();
        for part in Path::new(listed).components() {
            match part {
                Component::Normal(name) => {
                    let Folder { is_root, names } = self.folder(&found);
                    if *is_root {
                        found.clear();
                    }
                    match names.get(&names::key(&name.to_string_lossy())).map(Vec::as_slice) {
                        Some([only]) => found.push(only),
                        _ => found.push(name),
                    }
                }
                Component::ParentDir if found.file_name().is_some() && !self.root.join(&found).is_symlink() => {
                    found.pop();
                }
                Component::CurDir => {}
                other => found.push(other),
            }
        }
        found.to_string_lossy().into()
    }

    fn folder(&mut self, path: &Path) -> &Folder {
        self.folders.entry(path.into()).or_insert_with(|| {
            let path = self.root.join(path);
            let names = files::names(&path);
            Folder {
                is_root: path.canonicalize().is_ok_and(|path| path == self.root),
                names: names.into_group_map_by(|name| names::key(name)),
            }
        })
    }
}
