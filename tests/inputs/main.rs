//! Files as they come: experiments however they are saved, odd clips, and names that mean harm.
#![allow(clippy::unwrap_used)]

mod audio;
mod audio_formats;
#[path = "../common/mod.rs"]
mod common;
mod experiments;
mod names;
#[path = "../corpora/saving.rs"]
mod saving;
mod sweeps;
mod wave_headers;

use std::fs;

use itertools::Itertools;
use sceneshift::experiment::{Experiment, Workspace};
use tempfile::{TempDir, tempdir};

use common::Bench;

/// A workspace with these experiment files, and no corpus.
fn workspace(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("sceneshift.toml"), "corpus.path = 'corpus'").unwrap();
    for (name, contents) in files {
        let path = folder.path().join(format!("experiments/{name}.toml"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }
    folder
}

fn experiment(folder: &TempDir, name: &str) -> Result<Experiment, String> {
    let found = Workspace::open(folder.path()).unwrap().experiment(name, &[]);
    found.map(|(_, experiment)| experiment).map_err(|why| why.to_string())
}

/// The experiment in a file `mine.toml` that holds `contents`.
fn load(contents: impl AsRef<[u8]>) -> Result<Experiment, String> {
    experiment(&workspace(&[("mine", contents.as_ref()), ("parts/short", b"classifier.epochs = 3")]), "mine")
}
