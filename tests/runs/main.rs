//! Training, stopping and reporting through the real program.
#![allow(clippy::unwrap_used)]

mod adaptation;
mod baselines;
#[path = "../common/mod.rs"]
mod common;
mod defaults;
mod eat;
mod exchange;
mod faults;
mod figures;
mod interruptions;
mod outdated;
mod predict;
mod queue;
mod tables;
mod upgrades;

use std::fs;
use std::path::{Path, PathBuf};

use common::{Bench, logged, weights};
use itertools::Itertools;
use sceneshift::runs::{Entry, Folder, Outputs, arrays};
use sceneshift::{audio, features};
use serde_json::Value;

fn attempt(run: &Value, number: u32) -> PathBuf {
    Path::new(run["path"].as_str().unwrap()).join(format!("attempt-{number}"))
}

fn stage(bench: &Bench, stage: &str) -> Value {
    bench.json(&["list"]).into_iter().find(|run| run["stage"] == stage).unwrap()
}

fn log(run: &Value) -> String {
    fs::read_to_string(attempt(run, 1).join("log")).unwrap()
}

fn outputs(run: &Value) -> Outputs {
    let path = Path::new(run["path"].as_str().unwrap());
    let run = Folder::new(path.parent().unwrap().into(), |_| true).open(run["id"].as_str().unwrap()).unwrap();
    Outputs::load(&run.result.unwrap()).unwrap()
}
