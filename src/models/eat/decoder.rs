//! The convolutional decoder, which predicts the hidden patches' targets from the student's outputs.

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use itertools::Itertools;
use rand::Rng;

use super::{grid::COLUMNS, layers::PLAIN_EPSILON, masking::Mask};
use crate::models::Linear;
use crate::{
    compute::ops::{self, Padding, Window},
    models::layers::{kernel, normal},
};

const KEEP: Window = Window { size: 3, stride: [1, 1], padding: Padding::Centred };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DecoderShape {
    pub layers: usize,
    /// A divisor of the encoder's width.
    pub groups: usize,
}

#[derive(Module, Debug)]
pub struct Decoder {
    layers: Vec<Layer>,
    last: Linear,
}

impl Decoder {
    pub fn new(width: usize, shape: DecoderShape, rng: &mut impl Rng, device: &Device) -> Self {
        Self {
            layers: (0..shape.layers).map(|_| Layer::new([width / shape.groups, width], rng, device)).collect(),
            last: Linear::new([width, width], rng, device),
        }
    }

    /// A row for each hidden patch of each mask, from the student's `tokens` and `noise` for every patch of the batch.
    pub fn forward(&self, tokens: Tensor<3>, masks: &[Mask], noise: Tensor<3>) -> Tensor<2> {
        let grid = self.layers.iter().fold(onto_grid(tokens, masks, noise), |x, layer| layer.forward(x));
        let hidden = masks.iter().flat_map(|mask| &mask.visible).positions(|visible| !visible).collect_vec();
        self.last.forward(ops::pick_rows(grid.flatten(0, 2), &hidden))
    }
}

/// Puts each mask's patch tokens back in their cells, and noise in the others.
fn onto_grid(tokens: Tensor<3>, masks: &[Mask], noise: Tensor<3>) -> Tensor<4> {
    let ([clips, patches, width], length) = (noise.dims(), tokens.dims()[1]);
    let mut rows = Vec::with_capacity(masks.len() * patches);
    for (index, mask) in masks.iter().enumerate() {
        // From CLS, which has no cell.
        let mut token = clips * patches + index * length;
        for (row, visible) in mask.rows() {
            token += usize::from(visible);
            rows.push(if visible { token } else { row });
        }
    }
    let table = Tensor::cat(vec![noise.flatten(0, 1), tokens.flatten(0, 1)], 0);
    ops::pick_rows(table, &rows).reshape([masks.len(), patches / COLUMNS, COLUMNS, width])
}

#[derive(Module, Debug)]
struct Layer {
    kernel: Param<Tensor<4>>,
    bias: Param<Tensor<1>>,
}

impl Layer {
    /// With the variance of PyTorch's default. A bias of zero would let the norm blow up the hidden cells' noise.
    fn new(channels: [usize; 2], rng: &mut impl Rng, device: &Device) -> Self {
        let deviation = ((3 * KEEP.size.pow(2) * channels[0]) as f32).sqrt().recip();
        Self {
            kernel: kernel(KEEP, channels, deviation, rng, device),
            bias: normal([channels[1]], deviation, rng, device),
        }
    }

    fn forward(&self, x: Tensor<4>) -> Tensor<4> {
        let y = ops::bias_leaky_relu(ops::conv(x.clone(), self.kernel.val(), KEEP), self.bias.val(), 1.0);
        ops::add(ops::gelu(ops::layer_norm(y, None, PLAIN_EPSILON)), x)
    }
}
