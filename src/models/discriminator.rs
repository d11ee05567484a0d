//! The network that tells real spectrograms from adapted ones.

use burn::{
    module::Module,
    tensor::{Device, Tensor, activation::sigmoid},
};
use rand::Rng;

use super::layers::Conv;
use crate::compute::ops::{Padding, Window};

// CycleGAN's own padding would shrink a patch of 11 frames to nothing.
const KEEP: Window = Window { size: 4, stride: [1, 1], padding: Padding::Same };
const HALVE: Window = Window { stride: [2, 2], ..KEEP };

/// Five convolutions without normalisation.
#[derive(Module, Debug)]
pub struct Discriminator {
    hidden: Vec<Conv>,
    last: Conv,
}

impl Discriminator {
    pub fn new(width: usize, rng: &mut impl Rng, device: &Device) -> Self {
        let hidden = [
            (HALVE, [1, width]),
            (HALVE, [width, 2 * width]),
            (HALVE, [2 * width, 4 * width]),
            (KEEP, [4 * width, 8 * width]),
        ];
        Self {
            hidden: hidden.map(|(window, channels)| Conv::new(window, channels, rng, device)).into(),
            last: Conv::new(KEEP, [8 * width, 1], rng, device),
        }
    }

    /// A map of scores from 0 (adapted) to 1 (real), with an eighth of the frames and bands.
    pub fn forward(&self, x: Tensor<3>) -> Tensor<3> {
        let x = self.hidden.iter().fold(x.unsqueeze_dim(3), |x, layer| layer.activated(x, 0.2));
        sigmoid(self.last.activated(x, 1.0).squeeze_dim(3))
    }
}
