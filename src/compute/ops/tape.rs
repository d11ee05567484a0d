//! The way from burn's tensors to a back end's own, and back into the autodiff graph.

use std::fmt;

use burn::{
    backend::{
        self, Autodiff, Backend,
        autodiff::{
            checkpoint::{base::Checkpointer, strategy::NoCheckpointing},
            grads::Gradients,
            ops::{Backward, Ops},
        },
        tensor::FloatTensor,
    },
    tensor::Tensor,
};
use itertools::Itertools;

/// A back end that has fused operations.
pub trait Taped: Backend {
    /// `None` for a tensor that lives elsewhere.
    fn values<const D: usize>(tensor: &Tensor<D>) -> Option<FloatTensor<Self>>;

    /// Off autodiff.
    fn tensor<const D: usize>(values: FloatTensor<Self>) -> Tensor<D>;

    /// Makes `values` the result of an operation on `inputs`. Given its gradient and which inputs need theirs,
    /// `backward` returns those. `None` if only some of the inputs are on autodiff.
    fn record<const D: usize, const N: usize>(
        values: FloatTensor<Self>,
        inputs: [&Tensor<D>; N],
        backward: Box<BackwardPass<Self, N>>,
    ) -> Option<Tensor<D>>;
}

/// A macro, because generic code would have to repeat burn's bounds on conversion in every signature above it.
macro_rules! taped {
    ($backend:ty) => {
        impl Taped for $backend {
            fn values<const D: usize>(tensor: &Tensor<D>) -> Option<FloatTensor<Self>> {
                tensor.clone().no_grad().try_into_primitive::<Self>().ok()
            }

            fn tensor<const D: usize>(values: FloatTensor<Self>) -> Tensor<D> {
                Tensor::from_primitive::<Self>(values)
            }

            fn record<const D: usize, const N: usize>(
                values: FloatTensor<Self>,
                inputs: [&Tensor<D>; N],
                backward: Box<BackwardPass<Self, N>>,
            ) -> Option<Tensor<D>> {
                if !inputs.iter().any(|input| input.device().is_autodiff()) {
                    return Some(Self::tensor(values));
                }
                let node = |&input: &&Tensor<D>| Some(input.clone().try_into_primitive::<Autodiff<Self>>().ok()?.node);
                let nodes = inputs.iter().filter_map(node).collect_array()?;
                let step = Step::<Self, N>(backward).prepare::<NoCheckpointing>(nodes);
                Some(Tensor::from_primitive::<Autodiff<Self>>(step.compute_bound().stateless(values)))
            }
        }
    };
}

taped!(backend::Flex);
#[cfg(feature = "cuda")]
taped!(backend::Cuda);
#[cfg(feature = "wgpu")]
taped!(backend::Wgpu);

pub type BackwardPass<B, const N: usize> = dyn FnOnce(FloatTensor<B>, [bool; N]) -> [Option<FloatTensor<B>>; N] + Send;

struct Step<B: Backend, const N: usize>(Box<BackwardPass<B, N>>);

impl<B: Backend, const N: usize> fmt::Debug for Step<B, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Step")
    }
}

impl<B: Backend, const N: usize> Backward<B, N> for Step<B, N> {
    type State = ();

    fn backward(self, ops: Ops<(), N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let results = self.0(gradients.consume::<B>(&ops.node), ops.parents.each_ref().map(Option::is_some));
        for (parent, result) in ops.parents.into_iter().zip(results) {
            if let (Some(parent), Some(result)) = (parent, result) {
                gradients.register::<B>(parent.id, result);
            }
        }
    }
}
