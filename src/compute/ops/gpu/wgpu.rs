//! Matrix products through wgpu, by burn's kernel.

use burn::{
    backend::{Wgpu, ops::FloatTensorOps},
    tensor::DType,
};
use burn_cubecl::{kernel, tensor::CubeTensor};
use cubecl::{wgpu::WgpuRuntime, zspace::metadata::Metadata};

use super::{
    Gpu,
    buffer::Buffer,
    matrices::{Arrangement, Matrices},
};

impl Gpu for WgpuRuntime {
    type Backend = Wgpu;

    fn multiply(left: &Matrices<Self>, right: &Matrices<Self>) -> Buffer<Self> {
        let products = Wgpu::float_matmul(kernel::into_contiguous(view(left)), kernel::into_contiguous(view(right)));
        let products = match left.arrangement {
            Arrangement::Stacked => products,
            Arrangement::SideBySide => Wgpu::float_swap_dims(products, 0, 1),
        };
        Buffer::new(products).cast(DType::F32)
    }
}

fn view(matrices: &Matrices<WgpuRuntime>) -> CubeTensor<WgpuRuntime> {
    let ([rows, columns], [next_matrix, next_row]) = (matrices.dims(), matrices.steps());
    let strides = if matrices.transposed { [next_matrix, 1, next_row] } else { [next_matrix, next_row, 1] };
    let shape = [matrices.count, rows, columns];
    CubeTensor { meta: Box::new(Metadata::new(shape, strides)), ..matrices.buffer.clone().shaped(shape.into()) }
}
