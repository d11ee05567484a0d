//! Operations on the last axis see any tensor as a matrix.

use burn::tensor::Tensor;

/// Runs `operation` on `x` with all axes but the last merged into rows.
pub fn on_rows<const D: usize>(x: Tensor<D>, operation: impl FnOnce(Tensor<2>) -> Tensor<2>) -> Tensor<D> {
    let mut dims = x.dims();
    let y = operation(x.reshape([dims[..D - 1].iter().product(), dims[D - 1]]));
    dims[D - 1] = y.dims()[1];
    y.reshape(dims)
}
