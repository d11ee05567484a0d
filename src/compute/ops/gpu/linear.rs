//! A dense layer and its gradients.

use burn::tensor::Tensor;

use super::{super::Precision, Gpu, On, buffer::Buffer, elementwise::Term, sheet::column_sums};

impl<R: Gpu> On<R> {
    /// The bias is a single row.
    pub fn linear(input: &Tensor<2>, weight: &Tensor<2>, bias: &Tensor<2>) -> Option<Tensor<2>> {
        let ([rows, inputs], [_, outputs], precision) = (input.dims(), weight.dims(), Precision::current());
        let x = Buffer::<R>::of(input).filter(|x| x.could_hold(rows * outputs))?.stacked(1, inputs).at(precision);
        let w = Buffer::of(weight)?.stacked(1, outputs).at(precision);
        let y = Term::Sum.of([&x.times(&w), &Buffer::of(bias)?], 1.0);
        y.result_of([rows, outputs], [input, weight, bias], move |dy, [for_x, for_weight, _]| {
            let ([dbias, _], dy) = (column_sums(&dy, &dy, outputs), dy.stacked(1, outputs).at(precision));
            [for_x.then(|| dy.times(&w.transposed())), for_weight.then(|| x.transposed().times(&dy)), Some(dbias)]
        })
    }

    /// Takes and gives tensors off autodiff.
    pub fn matmul_transposed(left: &Tensor<2>, right: &Tensor<2>) -> Option<Tensor<2>> {
        let [row_count, depth] = left.dims();
        let [column_count, _] = right.dims();
        let left = Buffer::<R>::of(left).filter(|left| left.could_hold(row_count * column_count))?.stacked(1, depth);
        let right = Buffer::of(right)?.stacked(1, depth);
        Some(left.times(&right.transposed()).into_tensor([row_count, column_count]))
    }
}
