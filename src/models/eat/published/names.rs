//! Where a published checkpoint keeps each of the encoder's tensors, and in what shape.

use burn::tensor::{Device, Tensor, TensorData};

use crate::models::eat::{PATCH, Shape, block::MLP_RATIO};

/// What every name starts with in the Hugging Face checkpoints.
pub const PREFIX: &str = "model.";
pub const CLS: &str = "extra_tokens";
pub const POSITIONS: &str = "fixed_positional_encoder.positions";

/// One tensor under both its names.
pub struct Rename {
    pub ours: String,
    pub theirs: String,
    /// The published shape, in which a weight's outputs come first.
    pub dims: Vec<usize>,
}

impl Rename {
    /// From the published layout to ours: vectors are flat, and weights are `[inputs, outputs]`.
    pub fn convert(&self, data: TensorData) -> TensorData {
        let count = data.num_elements();
        let flat = Tensor::<1>::from_data(TensorData { shape: [count].into(), ..data }, &Device::flex());
        if self.ours.ends_with(".weight") {
            flat.reshape([self.dims[0], count / self.dims[0]]).transpose().into_data()
        } else {
            flat.into_data()
        }
    }

    /// From ours to the published.
    pub fn revert(&self, data: TensorData) -> TensorData {
        let data = if data.shape.len() == 2 {
            Tensor::<2>::from_data(data, &Device::flex()).transpose().into_data()
        } else {
            data
        };
        TensorData { shape: self.dims.clone().into(), ..data }
    }
}

/// Every tensor of an encoder of this shape.
pub fn renames(Shape { width, blocks, .. }: Shape) -> Vec<Rename> {
    let mut all = vec![Rename { ours: "cls".into(), theirs: CLS.into(), dims: vec![1, 1, width] }];
    let mut layer = |ours: &str, theirs: &str, dims: &[usize]| all.extend(layer(ours, theirs, dims));
    layer("patch", "local_encoder.proj", &[width, 1, PATCH, PATCH]);
    layer("norm", "pre_norm", &[width]);
    let in_a_block: [(_, _, &[usize]); _] = [
        ("qkv", "attn.qkv", &[3 * width, width]),
        ("merge", "attn.proj", &[width, width]),
        ("attention_norm", "norm1", &[width]),
        ("widen", "mlp.fc1", &[MLP_RATIO * width, width]),
        ("narrow", "mlp.fc2", &[width, MLP_RATIO * width]),
        ("mlp_norm", "norm2", &[width]),
    ];
    for (block, (ours, theirs, dims)) in itertools::iproduct!(0..blocks, in_a_block) {
        layer(&format!("blocks.{block}.{ours}"), &format!("blocks.{block}.{theirs}"), dims);
    }
    all
}

/// What fine-tuning adds to it.
pub fn head(width: usize, classes: usize) -> impl Iterator<Item = Rename> {
    [layer("norm", "fc_norm", &[width]), layer("head", "head", &[classes, width])].into_iter().flatten()
}

fn layer(ours: &str, theirs: &str, dims: &[usize]) -> [Rename; 2] {
    let [weight, bias] = if dims.len() == 1 { ["scale", "shift"] } else { ["weight", "bias"] };
    [
        Rename { ours: format!("{ours}.{weight}"), theirs: format!("{theirs}.weight"), dims: dims.into() },
        Rename { ours: format!("{ours}.{bias}"), theirs: format!("{theirs}.bias"), dims: dims[..1].into() },
    ]
}

/// The index of the block that a published name belongs to.
pub fn block(name: &str) -> Option<usize> {
    name.strip_prefix("blocks.")?.split_once('.')?.0.parse().ok()
}
