//! Convolution layers and their first weights.

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor, TensorData},
};
use rand::Rng;
use rand_distr::{Distribution, StandardNormal};

use crate::compute::ops::{self, Norm, Statistics, Window};

/// Weights drawn from a normal distribution around zero.
pub fn normal<const D: usize>(
    shape: [usize; D],
    deviation: f32,
    rng: &mut impl Rng,
    device: &Device,
) -> Param<Tensor<D>> {
    Param::from_data(TensorData::new(noise(shape.iter().product(), deviation, rng), shape), device)
}

pub fn noise(count: usize, deviation: f32, rng: &mut impl Rng) -> Vec<f32> {
    StandardNormal.sample_iter(rng).map(|z: f32| z * deviation).take(count).collect()
}

/// A kernel for `window`, drawn from a normal distribution.
pub fn kernel(
    window: Window,
    [inputs, outputs]: [usize; 2],
    deviation: f32,
    rng: &mut impl Rng,
    device: &Device,
) -> Param<Tensor<4>> {
    normal([window.size, window.size, inputs, outputs], deviation, rng, device)
}

/// A convolution of the generator or the discriminator.
///
/// An instance norm removes any bias exactly, so the passes that end in one leave it out, and it gets no gradient.
/// It is still there, so that the weights match the reference networks' one for one.
#[derive(Module, Debug)]
pub struct Conv {
    kernel: Param<Tensor<4>>,
    bias: Param<Tensor<1>>,
    #[module(skip)]
    window: Window,
}

impl Conv {
    pub fn new(window: Window, channels: [usize; 2], rng: &mut impl Rng, device: &Device) -> Self {
        let bias = Param::from_tensor(Tensor::zeros([channels[1]], device));
        Self { kernel: kernel(window, channels, 0.02, rng, device), bias, window }
    }

    /// A layer for [`Self::upsample`].
    pub fn transposed(window: Window, [inputs, outputs]: [usize; 2], rng: &mut impl Rng, device: &Device) -> Self {
        let bias = Param::from_tensor(Tensor::zeros([outputs], device));
        Self { bias, ..Self::new(window, [outputs, inputs], rng, device) }
    }

    /// Convolution, then a leaky ReLU: a `slope` of 0 is a plain ReLU, and 1 is no activation.
    pub fn activated(&self, x: Tensor<4>, slope: f32) -> Tensor<4> {
        ops::bias_leaky_relu(ops::conv(x, self.kernel.val(), self.window), self.bias.val(), slope)
    }

    /// Convolution, instance norm and perhaps a ReLU.
    pub fn normalised(&self, x: Tensor<4>, relu: bool) -> Tensor<4> {
        instance_norm(ops::conv(x, self.kernel.val(), self.window), relu)
    }

    /// Transposed convolution to `map` frames and bands, instance norm and a ReLU.
    pub fn upsample(&self, x: Tensor<4>, map: [usize; 2]) -> Tensor<4> {
        instance_norm(ops::conv_transposed(x, self.kernel.val(), self.window, map), true)
    }
}

fn instance_norm(x: Tensor<4>, relu: bool) -> Tensor<4> {
    Norm { epsilon: 1e-5, relu }.apply(x, Statistics::Clip).0
}
