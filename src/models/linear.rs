//! The dense layer.

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use rand::Rng;

use super::layers::normal;
use crate::compute::ops;

#[derive(Module, Debug)]
pub struct Linear {
    weight: Param<Tensor<2>>,
    bias: Param<Tensor<1>>,
}

impl Linear {
    pub fn new(channels: [usize; 2], rng: &mut impl Rng, device: &Device) -> Self {
        Self::with_deviation(channels, 0.02, rng, device)
    }

    pub fn with_deviation(channels: [usize; 2], deviation: f32, rng: &mut impl Rng, device: &Device) -> Self {
        let bias = Param::from_tensor(Tensor::zeros([channels[1]], device));
        Self { weight: normal(channels, deviation, rng, device), bias }
    }

    pub fn forward<const D: usize>(&self, x: Tensor<D>) -> Tensor<D> {
        ops::linear(x, self.weight.val(), self.bias.val())
    }
}
