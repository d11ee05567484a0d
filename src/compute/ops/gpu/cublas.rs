//! Matrix products on CUDA, by cuBLAS, in order with CubeCL's kernels.

use std::{cell::Cell, ffi::c_int, ptr};

use anyhow::{Context, Result};
use burn::{backend::Cuda, tensor::DType};
use cubecl::{
    Runtime,
    cuda::{CudaDevice, CudaRuntime},
    device::Device,
    device_handle::DeviceHandle,
    server::ComputeServer,
};
use cudarc::cublas::{result as blas, sys};

use super::{Gpu, buffer::Buffer, matrices::Matrices};
use crate::compute::failure::Failure;
use crate::compute::ops::precision;

type Server = <CudaRuntime as Runtime>::Server;

// Of the thread that serves the GPU.
thread_local!(static HANDLE: Cell<sys::cublasHandle_t> = const { Cell::new(ptr::null_mut()) });

/// Starts cuBLAS on the stream of CubeCL, which must have used one and no other.
pub fn connect() -> Result<()> {
    let connect = |server: &mut Server| {
        let stream = stream_in(&format!("{server:?}")).context("cannot find CubeCL's stream")?;
        let handle = blas::create_handle().map_err(Failure::from_report).context("cannot start cuBLAS")?;
        // SAFETY: the handle is new, and the server keeps its stream until the process ends.
        unsafe { blas::set_stream(handle, ptr::with_exposed_provenance_mut(stream)) }?;
        HANDLE.set(handle);
        Ok(())
    };
    server().submit_blocking(connect).map_err(|error| Failure::from_report(format!("{error:?}")))?
}

/// CubeCL tells its stream only in the server's debug output.
fn stream_in(server: &str) -> Option<usize> {
    let (address, _) = server.split_once("Stream { sys: 0x")?.1.split_once(',')?;
    usize::from_str_radix(address, 16).ok()
}

/// A process sees one GPU.
fn server() -> DeviceHandle<Server> {
    DeviceHandle::new(CudaDevice::default().to_id())
}

impl Gpu for CudaRuntime {
    type Backend = Cuda;

    fn multiply(left: &Matrices<Self>, right: &Matrices<Self>) -> Buffer<Self> {
        let ([rows, depth], [_, columns]) = (left.dims(), right.dims());
        let products = left.buffer.room(left.count * rows * columns);
        // cuBLAS reads by columns, and so sees every matrix transposed: the factors swap.
        let sizes = [columns, rows, depth, left.count].map(|size| size as c_int);
        let operands = [right, left, &products.matrices(left.count, columns, left.arrangement)].map(Operand::new);
        // TF32 is what PyTorch's convolutions use by default.
        let compute_type = if left.buffer.dtype() == DType::F32 && !precision::is_full_precision() {
            sys::cublasComputeType_t::CUBLAS_COMPUTE_32F_FAST_TF32
        } else {
            sys::cublasComputeType_t::CUBLAS_COMPUTE_32F
        };
        server().submit(move |server| {
            // As when a kernel finds no memory, a panic is the only way to tell from this thread.
            gemm(server, operands, sizes, compute_type)
                .unwrap_or_else(|why| panic!("a matrix product failed: {why:#}"));
        });
        products
    }
}

struct Operand {
    /// Keeps the memory from reuse until the product is on the stream.
    binding: cubecl::server::Binding,
    kind: sys::cudaDataType,
    operation: sys::cublasOperation_t,
    next_matrix: i64,
    next_row: c_int,
}

impl Operand {
    fn new(matrices: &Matrices<CudaRuntime>) -> Self {
        use sys::{cublasOperation_t::*, cudaDataType::*};

        let ([next_matrix, next_row], length) = (matrices.steps(), matrices.buffer.len());
        Self {
            kind: if matrices.buffer.dtype() == DType::BF16 { CUDA_R_16BF } else { CUDA_R_32F },
            operation: if matrices.transposed { CUBLAS_OP_T } else { CUBLAS_OP_N },
            binding: matrices.buffer.clone().shaped([length].into()).handle.binding(),
            next_matrix: next_matrix as i64,
            next_row: next_row as c_int,
        }
    }

    fn address(&self, server: &mut Server) -> Result<*mut std::ffi::c_void> {
        let resource = server.get_resource(self.binding.clone(), self.binding.stream)?;
        Ok(ptr::without_provenance_mut(resource.resource().ptr as usize))
    }
}

fn gemm(
    server: &mut Server,
    [a, b, c]: [Operand; 3],
    [m, n, k, count]: [c_int; 4],
    compute_type: sys::cublasComputeType_t,
) -> Result<()> {
    let (one, zero) = (1_f32, 0_f32);
    // SAFETY: `Matrices` derives each size and step from its buffer's length, `times` checks that the factors agree,
    // and the memory is reused only by later work on this stream. cuBLAS refuses a null handle.
    unsafe {
        blas::gemm_strided_batched_ex(
            HANDLE.get(),
            a.operation,
            b.operation,
            m,
            n,
            k,
            (&raw const one).cast(),
            a.address(server)?,
            a.kind,
            a.next_row,
            a.next_matrix,
            b.address(server)?,
            b.kind,
            b.next_row,
            b.next_matrix,
            (&raw const zero).cast(),
            c.address(server)?,
            c.kind,
            c.next_row,
            c.next_matrix,
            count,
            compute_type,
            sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
        )?;
    }
    Ok(())
}
