//! Reading, splitting, checking and generating corpora.
#![allow(clippy::unwrap_used)]

mod cas;
mod cases;
mod checks;
mod classes;
mod clips;
#[path = "../common/mod.rs"]
mod common;
mod findings;
mod folders;
mod generated;
mod given_splits;
mod leaks;
mod manifests;
mod published;
mod saving;
mod spellings;
mod splits;
mod tau;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::{Itertools, iproduct};
use sceneshift::audio::{self, Depth, Sound};
use sceneshift::corpus::Split::{Test, Train, Validation};
use sceneshift::corpus::{Clips, Corpus, Layout, Progress, Role, Settings, Split, SplitRule, check, fingerprint};
use tempfile::{TempDir, tempdir};

use common::test_data;

const QUIET: Progress = &|_, _| ();

const MANIFEST: &str = "file,label,device,pair,group,split
x/1-a.wav,café,a,1,g1,train
x/1-s10.wav,café,s10,1,g1,train
x/2-a.wav,公园,a,2,g2,train
x/3-s2.wav,公园,s2,3,g2,train
x/4-a.wav,café,a,4,g3,validation
x/5-a.wav,公园,a,5,g4,
x/5-b.wav,公园,b,5,g4,test
x/6-a.wav,公园,a,6,g4,
";

fn at(path: &impl AsRef<Path>) -> Settings {
    Settings { path: path.as_ref().into(), ..Settings::default() }
}

fn open(path: impl AsRef<Path>) -> Corpus {
    Corpus::open(&at(&path)).unwrap()
}

fn refusal(settings: &Settings) -> String {
    format!("{:#}", Corpus::open(settings).unwrap_err())
}

fn put(path: PathBuf, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

fn record(path: PathBuf, samples: &[f32]) {
    audio::write(&path, &Sound { rate: 44_100, samples: samples.to_vec() }, Depth::Float32).unwrap();
}

/// 100 samples that differ for each `name`.
fn make_samples(name: &str) -> Vec<f32> {
    let hash = blake3::hash(name.as_bytes());
    hash.as_bytes().iter().cycle().take(100).map(|&byte| f32::from(byte) / 512.0).collect()
}

fn record_files(directory: &Path, files: impl IntoIterator<Item = impl AsRef<str>>) {
    for file in files {
        record(directory.join(file.as_ref()), &make_samples(file.as_ref()));
    }
}

fn list_files(corpus: &Corpus, split: Split) -> Vec<&str> {
    corpus.indices(split).map(|index| corpus.clips[index].file.as_str()).collect()
}

fn count_groups(corpus: &Corpus) -> usize {
    corpus.clips.iter().map(|clip| clip.group).unique().count()
}

fn touch(folder: &Path, files: &[&str]) {
    files.iter().for_each(|file| put(folder.join(file), ""));
}

fn sizes(corpus: &Corpus) -> [usize; 3] {
    [Train, Validation, Test].map(|split| corpus.indices(split).count())
}

fn listed(manifest: impl AsRef<[u8]>) -> TempDir {
    let folder = tempdir().unwrap();
    put(folder.path().join("manifest.csv"), manifest);
    folder
}

fn recorded(manifest: &str) -> TempDir {
    let folder = listed(manifest);
    record_files(folder.path(), open(&folder).clips.iter().map(|clip| &clip.file));
    folder
}

/// Fatal problems start with `!`.
fn problems(path: impl AsRef<Path>) -> Vec<String> {
    let problems = check(&open(path), QUIET).problems;
    problems.iter().map(|problem| format!("{}{problem}", if problem.fatal { "!" } else { "" })).collect()
}

fn identity(path: impl AsRef<Path>, cache: &TempDir) -> Result<String, String> {
    fingerprint(&open(&path), cache.path(), QUIET, &()).map(|found| found.corpus).map_err(|error| error.to_string())
}

fn roles(corpus: &Corpus) -> String {
    corpus.devices.iter().map(|device| format!("{}:{}", device.name, device.role)).join(" ")
}

fn assert_no_group_leaks(corpus: &Corpus) {
    let placed: HashSet<_> = corpus.clips.iter().filter_map(|clip| Some((clip.group, clip.split?))).collect();
    assert!(placed.iter().map(|(group, _)| group).all_unique());
}

fn assert_test_clips_have_partners(corpus: &Corpus) {
    assert!(corpus.indices(Test).all(|index| corpus.clips[corpus.clips[index].partner.unwrap()].device == 0));
}
