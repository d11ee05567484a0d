//! The layer norm.

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor},
};

use crate::compute::ops;

#[derive(Module, Debug)]
pub struct LayerNorm {
    scale: Param<Tensor<1>>,
    shift: Param<Tensor<1>>,
}

impl LayerNorm {
    pub fn new(width: usize, device: &Device) -> Self {
        Self {
            scale: Param::from_tensor(Tensor::ones([width], device)),
            shift: Param::from_tensor(Tensor::zeros([width], device)),
        }
    }

    pub fn forward<const D: usize>(&self, x: Tensor<D>) -> Tensor<D> {
        ops::layer_norm(x, Some([self.scale.val(), self.shift.val()]), 1e-6)
    }
}

/// The epsilon of the norms that have no weights, which EAT leaves at PyTorch's default.
pub const PLAIN_EPSILON: f32 = 1e-5;
