//! The network that makes one device's spectrograms look like another's.

use burn::{
    module::Module,
    tensor::{Device, Tensor},
};
use rand::Rng;
use serde::{Deserialize, Serialize};

use super::{adapt::Translator, layers::Conv};
use crate::compute::ops::{self, Padding, Window};

const KEEP: Window = Window { size: 3, stride: [1, 1], padding: Padding::Centred };
const HALVE: Window = Window { stride: [2, 2], ..KEEP };

/// The order of the final tanh and the shortcut from the input, which the paper leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Output {
    /// `x + tanh(f(x))`
    Residual,
    /// `tanh(x + f(x))`, which cannot be the identity.
    Squashed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GeneratorShape {
    /// The channels of the first layer. The residual blocks have four times as many.
    pub width: usize,
    pub blocks: usize,
    pub output: Output,
}

/// Two halvings, residual blocks, and two doublings back to the input's size.
#[derive(Module, Debug)]
pub struct Generator {
    first: Conv,
    down: Vec<Conv>,
    blocks: Vec<[Conv; 2]>,
    up: Vec<Conv>,
    last: Conv,
    #[module(skip)]
    output: Output,
}

impl Generator {
    pub fn new(shape: GeneratorShape, rng: &mut impl Rng, device: &Device) -> Self {
        let GeneratorShape { width, blocks, output } = shape;
        Self {
            first: Conv::new(KEEP, [1, width], rng, device),
            down: [width, 2 * width].map(|inputs| Conv::new(HALVE, [inputs, 2 * inputs], rng, device)).into(),
            blocks: (0..blocks).map(|_| [(); 2].map(|()| Conv::new(KEEP, [4 * width; 2], rng, device))).collect(),
            up: [2 * width, width].map(|outputs| Conv::transposed(HALVE, [2 * outputs, outputs], rng, device)).into(),
            last: Conv::new(KEEP, [width, 1], rng, device),
            output,
        }
    }
}

impl Translator for Generator {
    fn forward(&self, x: Tensor<3>) -> Tensor<3> {
        let mut y = self.first.activated(x.clone().unsqueeze_dim(3), 0.0);
        let mut maps = Vec::new();
        for layer in &self.down {
            let [_, frames, bands, _] = y.dims();
            maps.push([frames, bands]);
            y = layer.normalised(y, true);
        }
        for [first, second] in &self.blocks {
            y = ops::add(second.normalised(first.normalised(y.clone(), true), false), y);
        }
        for (layer, map) in self.up.iter().zip(maps.into_iter().rev()) {
            y = layer.upsample(y, map);
        }
        let change = self.last.activated(y, 1.0).squeeze_dim(3);
        match self.output {
            Output::Residual => x + ops::tanh(change),
            Output::Squashed => ops::tanh(x + change),
        }
    }
}
