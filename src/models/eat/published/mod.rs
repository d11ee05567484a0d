//! Checkpoints in the form in which EAT's authors publish them.

mod download;
mod metadata;
mod names;

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result, bail, ensure};
use burn::tensor::{DType, Device, TensorData};
pub use download::file;
use itertools::Itertools;
use metadata::ExportMetadata;
pub use metadata::FeatureStatistics;
use names::Rename;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use safetensors::{Dtype, tensor::TensorView};

use super::{Encoder, PATCH, Shape, grid};
use crate::{files, models::state, text::count};

/// Above the rounding of a position table that was stored as bf16.
const POSITION_TOLERANCE: f32 = 5e-3;
/// The rows of the position table in EAT's own model, which loads a checkpoint only if the shapes are equal.
const POSITION_COUNT: usize = 6144;

/// A checkpoint that is known to fit its shape.
pub struct Published {
    /// The tensors that the encoder has no place for, as the file names them.
    pub unused: Vec<String>,
    /// Those that it was trained with, if sceneshift exported it.
    pub feature_statistics: Option<FeatureStatistics>,
    shape: Shape,
    weights: Vec<(Rename, TensorData)>,
}

impl Published {
    pub fn encoder(&self, device: &Device) -> Result<Encoder> {
        let weights = self.weights.iter().map(|(name, data)| (name.ours.clone(), name.convert(data.clone())));
        state::import(Encoder::new(self.shape, &mut ChaCha8Rng::seed_from_u64(0), device), &weights.collect())
    }
}

/// Reads a downloaded folder or a safetensors file, and fails with all that does not fit `shape`.
pub fn load(path: &Path, shape: Shape) -> Result<Published> {
    let file = file(path)?;
    read(&file, shape).with_context(|| format!("cannot use the checkpoint {}", file.display()))
}

/// A run's weights as such a checkpoint, with positions for at least `frames`, and with the head if it has one of `classes`.
pub fn store(
    weights: &BTreeMap<String, TensorData>,
    (shape, frames): (Shape, usize),
    classes: Option<usize>,
) -> Result<BTreeMap<String, TensorData>> {
    let encoder =
        names::renames(shape).into_iter().map(|name| Rename { ours: format!("encoder.{}", name.ours), ..name });
    let tensors =
        encoder.chain(classes.into_iter().flat_map(|classes| names::head(shape.width, classes))).map(|name| {
            let fits = |data: &&TensorData| data.num_elements() == name.dims.iter().product::<usize>();
            let data = weights
                .get(&name.ours)
                .filter(fits)
                .with_context(|| format!("{} is missing or does not fit", name.ours))?;
            Ok((name.theirs.clone(), name.revert(data.clone())))
        });
    let position_count = POSITION_COUNT.max(frames / PATCH * grid::COLUMNS);
    let positions = grid::positions(1, position_count, shape.width, &Device::flex()).unsqueeze::<3>();
    let tensors = tensors.chain([Ok((names::POSITIONS.into(), positions.into_data()))]);
    tensors.map_ok(|(name, data): (String, _)| (format!("{}{name}", names::PREFIX), data)).collect()
}

/// By their names without the prefix, each with its name in the file.
type Tensors<'a> = BTreeMap<&'a str, (&'a str, TensorView<'a>)>;

fn read(file: &Path, shape: Shape) -> Result<Published> {
    let bytes = files::read(file)?;
    let stored = download::parse(&bytes)?;
    let mut tensors = Tensors::new();
    for (name, view) in stored.iter() {
        let short = name.strip_prefix(names::PREFIX).unwrap_or(name);
        ensure!(tensors.insert(short, (name, view)).is_none(), "it holds {short} twice, once with a prefix");
    }

    let mut problems = Vec::from_iter(other_size(&tensors, shape));
    problems.extend(download::check_config(file, shape).err().map(|why| format!("{why:#}")));
    let metadata = ExportMetadata::parse(&bytes)?;
    if let Some(heads) = metadata.head_count.filter(|&heads| heads != shape.heads) {
        problems.push(format!("it was trained with {heads} heads, not {}; set eat.heads = {heads}", shape.heads));
    }
    let mut weights = Vec::new();
    for name in names::renames(shape) {
        match take(&mut tensors, &name) {
            Ok(data) => weights.push((name, data)),
            Err(why) => problems.push(format!("{} {why}", name.theirs)),
        }
    }
    if let Some((_, table)) = tensors.remove(names::POSITIONS) {
        problems.extend(check_positions(&table, shape.width).err().map(|why| format!("{} {why}", names::POSITIONS)));
    }
    ensure!(problems.is_empty(), "{}", problems.join("\n  "));
    let unused = tensors.into_values().map(|(name, _)| name.to_owned()).collect();
    Ok(Published { unused, feature_statistics: metadata.feature_statistics, shape, weights })
}

/// Says which settings would fit, when the file's encoder is not of this width and depth.
fn other_size(tensors: &Tensors, shape: Shape) -> Option<String> {
    let width = *tensors.get(names::CLS)?.1.shape().last()?;
    let blocks = tensors.keys().filter_map(|name| names::block(name)).max()?.saturating_add(1);
    ((width, blocks) != (shape.width, shape.blocks)).then(|| {
        let [has, wanted] = [(width, blocks), (shape.width, shape.blocks)]
            .map(|(width, blocks)| format!("width {width} and {}", count(blocks, "block")));
        format!("it has {has}, not {wanted}; set eat.width = {width} and eat.blocks = {blocks}")
    })
}

fn take(tensors: &mut Tensors, name: &Rename) -> Result<TensorData> {
    let (_, view) = tensors.remove(name.theirs.as_str()).context("is missing")?;
    ensure!(view.shape() == name.dims, "has the shape {:?}, not {:?}", view.shape(), name.dims);
    floats(&view)
}

/// Checkpoints store the table for clips of different lengths, so any number of rows will do.
fn check_positions(table: &TensorView, width: usize) -> Result<()> {
    let patches = match *table.shape() {
        [1, patches, channels] if patches > 0 && channels == width => patches,
        _ => bail!("has the shape {:?}, not [1, patches, {width}]", table.shape()),
    };
    let (theirs, ours) = (floats(table)?, grid::positions(1, patches, width, &Device::flex()).into_data());
    let same = theirs.iter::<f32>().zip_eq(ours.iter::<f32>()).all(|(a, b)| (a - b).abs() <= POSITION_TOLERANCE);
    ensure!(same, "differs from EAT's fixed table, so these weights expect other positions");
    Ok(())
}

fn floats(view: &TensorView) -> Result<TensorData> {
    let dtype = match view.dtype() {
        Dtype::F32 => DType::F32,
        Dtype::F16 => DType::F16,
        Dtype::BF16 => DType::BF16,
        other => bail!("holds {other}, not F32, F16 or BF16"),
    };
    Ok(TensorData::from_bytes_vec(view.data().to_vec(), view.shape().to_vec(), dtype))
}
