//! A tensor's values on a GPU, and launching a kernel on them.

use burn::{
    backend::TensorMetadata,
    tensor::{DType, Shape, Tensor},
};
use burn_cubecl::{kernel, tensor::CubeTensor};
use cubecl::{calculate_cube_count_elemwise, prelude::*, server::Handle};

use super::{super::tape::Taped, Gpu};

/// The threads of every cube.
pub const THREADS: usize = 256;
pub const CUBE: CubeDim = CubeDim::new_1d(THREADS as u32);

/// Values in row-major order, without the gaps that burn leaves between rows. Clones share them.
#[derive(Clone)]
pub struct Buffer<R: Gpu>(CubeTensor<R>);

impl<R: Gpu> Buffer<R> {
    /// `None` unless `tensor` holds some `f32` values on this runtime.
    pub fn of<const D: usize>(tensor: &Tensor<D>) -> Option<Self> {
        let buffer = Self::new(R::Backend::values(tensor)?);
        (buffer.dtype() == DType::F32 && buffer.could_hold(buffer.len())).then_some(buffer)
    }

    pub fn new(tensor: CubeTensor<R>) -> Self {
        let length = tensor.meta.num_elements();
        Self(Self(kernel::into_contiguous(tensor)).shaped([length].into()))
    }

    /// Whether its GPU can allocate so many values, and kernels can count them in 32 bits.
    pub fn could_hold(&self, length: usize) -> bool {
        let most = self.client().properties().memory.max_page_size as usize / size_of::<f32>();
        (1..most.min(1 << 31)).contains(&length)
    }

    /// Room on the same GPU.
    pub fn room(&self, length: usize) -> Self {
        self.beside(self.client().empty(length * size_of::<f32>()), length, DType::F32)
    }

    /// A copy of `values` on the same GPU.
    pub fn upload<T: burn::tensor::Element>(&self, values: &[T]) -> Self {
        self.beside(self.client().create_from_slice(bytemuck::cast_slice(values)), values.len(), T::dtype())
    }

    fn beside(&self, handle: Handle, length: usize, dtype: DType) -> Self {
        Self(CubeTensor::new_contiguous(self.client().clone(), self.0.device.clone(), [length].into(), handle, dtype))
    }

    pub fn cast(self, dtype: DType) -> Self {
        Self(kernel::cast(self.0, dtype))
    }

    pub fn len(&self) -> usize {
        self.0.meta.num_elements()
    }

    pub fn dtype(&self) -> DType {
        self.0.dtype()
    }

    pub fn client(&self) -> &ComputeClient<R> {
        &self.0.client
    }

    /// The buffer as a kernel argument, whose `len()` in the kernel is [`Self::len`].
    ///
    /// CubeCL derives that length from the size of the handle, and CUDA pads allocations: 3 floats occupy 4.
    pub fn arg(&self) -> BufferArg<R> {
        let mut tensor = self.0.clone();
        let padding_bytes = tensor.handle.size_in_used() - (self.len() * self.dtype().size()) as u64;
        tensor.handle = tensor.handle.offset_end(padding_bytes);
        tensor.into_buffer_arg()
    }

    /// At least this many threads. A kernel must leave out those beyond.
    pub fn threads(&self, count: usize) -> CubeCount {
        calculate_cube_count_elemwise(self.client(), count, CUBE)
    }

    pub fn shaped(self, shape: Shape) -> CubeTensor<R> {
        let CubeTensor { client, device, handle, dtype, .. } = self.0;
        CubeTensor::new_contiguous(client, device, shape, handle, dtype)
    }

    /// Off autodiff.
    pub fn into_tensor<const D: usize>(self, dims: [usize; D]) -> Tensor<D> {
        R::Backend::tensor(self.shaped(dims.into()))
    }

    /// See [`Taped::record`].
    pub fn result_of<const D: usize, const N: usize>(
        self,
        dims: [usize; D],
        inputs: [&Tensor<D>; N],
        backward: impl FnOnce(Self, [bool; N]) -> [Option<Self>; N] + Send + 'static,
    ) -> Option<Tensor<D>> {
        let mut shapes = inputs.map(Tensor::shape).into_iter();
        let backward = move |gradient, needed| {
            backward(Self::new(gradient), needed)
                .map(|result| result.zip(shapes.next()).map(|(it, shape)| it.shaped(shape)))
        };
        R::Backend::record(self.shaped(dims.into()), inputs, Box::new(backward))
    }
}

/// How many values a thread can take at once from rows of these lengths.
pub fn vector_size<const N: usize>(lengths: [usize; N]) -> usize {
    if lengths.iter().all(|length| length.is_multiple_of(4)) { 4 } else { 1 }
}
