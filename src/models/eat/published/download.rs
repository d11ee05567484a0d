//! The files of a downloaded checkpoint.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use safetensors::SafeTensors;
use serde::Deserialize;

use crate::{
    files,
    models::eat::{PATCH, Shape},
};

const WEIGHTS: &str = "model.safetensors";

/// The weights at `path`, which is a downloaded folder or a safetensors file.
pub fn file(path: &Path) -> Result<PathBuf> {
    let file = if path.is_dir() { path.join(WEIGHTS) } else { path.to_owned() };
    if file.is_file() && !is_pickle(&file) {
        return Ok(file);
    }
    let beside = files::paths(path);
    match beside.chain(file.is_file().then(|| file.clone())).filter(|file| is_pickle(file)).min() {
        Some(pickle) => bail!(
            "{} is a PyTorch pickle, which only Python can read; download the model's {WEIGHTS} instead, \
             as from huggingface.co/worstchan/EAT-base_epoch30_pretrain",
            pickle.display()
        ),
        None => bail!("there is no file {}", file.display()),
    }
}

fn is_pickle(file: &Path) -> bool {
    file.extension().is_some_and(|extension| ["pt", "pth", "bin", "ckpt"].iter().any(|known| extension == *known))
}

pub fn parse(bytes: &[u8]) -> Result<SafeTensors<'_>> {
    ensure!(!bytes.starts_with(b"version https://git-lfs"), "it is only a Git LFS pointer; run `git lfs pull` there");
    SafeTensors::deserialize(bytes).context("it is not a whole safetensors file")
}

/// What the weights' shapes cannot tell.
#[derive(Deserialize)]
struct Config {
    num_heads: Option<usize>,
    stride: Option<usize>,
    layer_norm_first: Option<bool>,
}

/// Checks the `config.json` that came with the weights in `file`, if one did.
pub fn check_config(file: &Path, shape: Shape) -> Result<()> {
    let path = file.with_file_name("config.json");
    if !file.ends_with(WEIGHTS) || !path.exists() {
        return Ok(());
    }
    let config: Config = serde_json::from_slice(&files::read(&path)?).context("its config.json is damaged")?;
    let (heads, stride) = (config.num_heads.unwrap_or(shape.heads), config.stride.unwrap_or(PATCH));
    ensure!(heads == shape.heads, "its config.json gives {heads} heads, not {}; set eat.heads = {heads}", shape.heads);
    ensure!(stride == PATCH, "its config.json gives patches a stride of {stride}, and only {PATCH} is supported");
    ensure!(config.layer_norm_first != Some(true), "its config.json asks for pre-norm blocks, which are not supported");
    Ok(())
}
