//! A run's weights in PyTorch's layout, under the names of `python/sceneshift_torch`.

use std::path::Path;

use anyhow::{Context, Result};
use burn::tensor::{Device, Tensor, TensorData};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::files;
use crate::models::eat::published;
use crate::runs::arrays::{self, Arrays, nest, nested};
use crate::runs::{Attempt, Stage};
use crate::train::pipeline::Card;
use crate::train::{Scale, Settings};

pub fn write_weights((trained, stage): (&Attempt, Stage), file: &Path) -> Result<()> {
    let (ours, Card { mut classes, settings: stated, .. }) = arrays::load(&trained.weights())?;
    let settings = Settings::deserialize(&stated)?;
    let (theirs, features) = if stage <= Stage::Adapt {
        let mut features = json!(settings.features);
        features["kind"] = "mel".into();
        (ours.into_iter().flat_map(rearranged).collect(), features)
    } else {
        classes.retain(|_| stage != Stage::Pretrain);
        eat(&ours, &settings, classes.len()).with_context(|| format!("cannot use {}", trained.weights().display()))?
    };
    // Where the corpus lay is nobody else's business.
    let portable = json!(settings.without_paths());
    let settings: Value =
        stated.as_object().into_iter().flatten().map(|(table, _)| (table, portable[table].clone())).collect();
    let notes = [("features", features), ("classes", json!(classes)), ("settings", settings)];
    let notes =
        notes.map(|(key, value)| (key.into(), value.to_string())).into_iter().chain([("format".into(), "pt".into())]);
    files::write_export(file, |writer| arrays::write(writer, &theirs, notes.collect()))
}

fn eat(ours: &Arrays, settings: &Settings, classes: usize) -> Result<(Arrays, Value)> {
    let shape = (settings.eat.shape(), settings.eat.frames);
    let mut theirs = published::store(ours, shape, Some(classes).filter(|&classes| classes > 0))?;
    theirs.extend(nest("bank", nested("bank", ours)));
    let Scale { mean, std } = Scale::load(ours)?;
    Ok((theirs, json!({ "kind": "fbank128", "frames": settings.eat.frames, "mean": mean, "std": std })))
}

/// One tensor of a classifier or an adapter. A profile is named after its device, which may be called anything.
fn rearranged((name, data): (String, TensorData)) -> Vec<(String, TensorData)> {
    let device = Device::flex();
    match name.rsplit_once('.').filter(|_| !name.starts_with("profiles.")) {
        Some((layer, "kernel")) => {
            let inner = if layer.starts_with("classifier") { ".conv" } else { "" };
            // A transposed kernel has its channels the other way round here and there alike.
            vec![(
                format!("{layer}{inner}.weight"),
                Tensor::<4>::from_data(data, &device).permute([3, 2, 0, 1]).into_data(),
            )]
        }
        Some((norm, "running")) => {
            let moments = Tensor::<3>::from_data(data, &device);
            let moment = |(row, name)| {
                (format!("{norm}.running_{name}"), moments.clone().narrow(1, row, 1).flatten::<1>(0, 2).into_data())
            };
            [(0, "mean"), (1, "var")].map(moment).into()
        }
        Some((_, "weight")) => vec![(name, Tensor::<2>::from_data(data, &device).transpose().into_data())],
        Some((path, "scale")) => vec![(format!("{path}.stem.norm.weight"), data)],
        Some((path, "shift")) => vec![(format!("{path}.stem.norm.bias"), data)],
        _ => vec![(name, data)],
    }
}
