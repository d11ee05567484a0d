//! The way from burn's tensors to slices, and back.

use std::ops::Deref;

use burn::{
    backend::Flex,
    tensor::{DType, Tensor, TensorData},
};
use burn_flex::FlexTensor;
use rayon::prelude::*;

use super::{
    super::{Precision, tape::Taped},
    in_parts,
    matrix::Matrix,
    spread,
};

/// Roughly the operations that a pass over a clip spends on each value.
const PASS_COST: usize = 4;

/// The values of an `f32` tensor on the CPU, in row-major order. Clones share them.
#[derive(Clone)]
pub struct Array<const D: usize = 4>(FlexTensor);

impl<const D: usize> Array<D> {
    pub fn new(values: Vec<f32>, dims: [usize; D]) -> Self {
        Self(FlexTensor::from_data(TensorData::new(values, dims)))
    }

    /// Starts from zeros, and has `fill` write each clip, given its index.
    pub fn by_clip(dims: [usize; D], fill: impl Fn(usize, &mut [f32]) + Sync) -> Self {
        let clip = dims[1..].iter().product();
        Self::new(in_parts(dims[0] * clip, clip, PASS_COST, fill).0, dims)
    }

    /// `None` unless `tensor` holds some `f32` values on the CPU.
    pub fn of(tensor: &Tensor<D>) -> Option<Self> {
        let tensor = Flex::values(tensor)?;
        (tensor.dtype() == DType::F32 && tensor.layout().num_elements() > 0).then(|| Self(tensor.to_contiguous()))
    }

    /// The same for a transformer's products, which have no fused form here below full precision.
    pub fn factor(tensor: &Tensor<D>) -> Option<Self> {
        Self::of(tensor).filter(|_| Precision::current() == Precision::F32)
    }

    pub fn dims(&self) -> [usize; D] {
        self.0.layout().shape().dims()
    }

    pub fn clip(&self, index: usize) -> &[f32] {
        let length = self.len() / self.dims()[0];
        &self[index * length..][..length]
    }

    pub fn frames(&self, clip: usize) -> impl Iterator<Item = &[f32]> {
        self.clip(clip).chunks_exact(self.dims()[2..].iter().product())
    }

    /// With the last axis as columns.
    pub fn matrix(&self) -> Matrix<'_> {
        Matrix::new(self, self.dims()[D - 1])
    }

    /// What `summarise` makes of each clip, given its index.
    pub fn map_clips<T: Send>(&self, summarise: impl Fn(usize) -> T + Sync) -> Vec<T> {
        spread((0..self.dims()[0]).into_par_iter(), PASS_COST * self.clip(0).len()).map(&summarise).collect()
    }

    /// Off autodiff.
    pub fn into_tensor(self) -> Tensor<D> {
        Flex::tensor(self.0)
    }

    /// See [`Taped::record`].
    pub fn result_of<const N: usize>(
        self,
        inputs: [&Tensor<D>; N],
        backward: impl FnOnce(Self, [bool; N]) -> [Option<Self>; N] + Send + 'static,
    ) -> Option<Tensor<D>> {
        let backward = move |gradient: FlexTensor, needed| {
            backward(Self(gradient.to_contiguous()), needed).map(|result| result.map(|array| array.0))
        };
        Flex::record(self.0, inputs, Box::new(backward))
    }
}

impl<const D: usize> Deref for Array<D> {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        self.0.storage()
    }
}
