//! Named arrays in a safetensors file, with a note in JSON and a checksum.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use burn::tensor::{DType, TensorData};
use safetensors::tensor::{Dtype, Metadata, SafeTensors, TensorInfo};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::files;

pub type Arrays = BTreeMap<String, TensorData>;

const NOTE: &str = "sceneshift";
const CHECKSUM: &str = "blake3";

pub fn save(path: &Path, arrays: &Arrays, note: &impl Serialize) -> Result<()> {
    let note = serde_json::to_string(note)?;
    let notes = [(CHECKSUM.into(), checksum(arrays, &note)), (NOTE.into(), note)];
    files::replace(path, |file| write(file, arrays, notes.into()))
}

/// An array at a time: `safetensors::serialize` would hold a second copy of a checkpoint's gigabytes.
pub fn write(file: &mut dyn Write, arrays: &Arrays, notes: HashMap<String, String>) -> io::Result<()> {
    let mut end = 0;
    let places = arrays.iter().map(|(name, array)| {
        let (dtype, start) = (if array.dtype == DType::U8 { Dtype::U8 } else { Dtype::F32 }, end);
        end += array.as_bytes().len();
        (name.clone(), TensorInfo { dtype, shape: array.shape.to_vec(), data_offsets: (start, end) })
    });
    let metadata = Metadata::new(Some(notes), places.collect()).map_err(io::Error::other)?;
    let mut header = serde_json::to_vec(&metadata)?;
    header.resize(header.len().next_multiple_of(size_of::<u64>()), b' ');
    file.write_all(&(header.len() as u64).to_le_bytes())?;
    file.write_all(&header)?;
    arrays.values().try_for_each(|array| file.write_all(array.as_bytes()))
}

pub fn load<Note: DeserializeOwned>(path: &Path) -> Result<(Arrays, Note)> {
    parse(&files::read(path)?).with_context(|| format!("{} is damaged", path.display()))
}

fn parse<Note: DeserializeOwned>(bytes: &[u8]) -> Result<(Arrays, Note)> {
    let mut arrays = Arrays::new();
    for (name, view) in SafeTensors::deserialize(bytes)?.iter() {
        let array = match view.dtype() {
            Dtype::U8 => TensorData::new(view.data().to_vec(), view.shape().to_vec()),
            Dtype::F32 => TensorData::new(bytemuck::pod_collect_to_vec::<u8, f32>(view.data()), view.shape().to_vec()),
            other => bail!("{name} holds {other}"),
        };
        arrays.insert(name.into(), array);
    }
    let (_, header) = SafeTensors::read_metadata(bytes)?;
    let entry = |key| header.metadata().as_ref().and_then(|notes| notes.get(key));
    let note = entry(NOTE).context("its note is missing")?;
    let is_intact = entry(CHECKSUM).is_none_or(|stated| *stated == checksum(&arrays, note));
    ensure!(is_intact, "its contents do not match their checksum");
    Ok((arrays, serde_json::from_str(note)?))
}

fn checksum(arrays: &Arrays, note: &str) -> String {
    let mut hasher = blake3::Hasher::new();
    for (name, array) in arrays {
        hasher.update(name.as_bytes()).update(array.as_bytes());
    }
    hasher.update(note.as_bytes()).finalize().to_string()
}

/// Puts `arrays` under `prefix.`, so that several sets share a file.
pub fn nest(prefix: &str, arrays: Arrays) -> impl Iterator<Item = (String, TensorData)> {
    arrays.into_iter().map(move |(name, array)| (format!("{prefix}.{name}"), array))
}

/// The arrays that [`nest`] put under `prefix`.
pub fn nested(prefix: &str, arrays: &Arrays) -> Arrays {
    let inner = |name: &str| Some(name.strip_prefix(prefix)?.strip_prefix('.')?.to_owned());
    arrays.iter().filter_map(|(name, array)| Some((inner(name)?, array.clone()))).collect()
}
