//! Checks an operation's fused forms against its plain burn expression.

use std::{env, sync::LazyLock};

use burn::tensor::{DType, Device, FloatDType, Tensor, TensorData};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use strum::{EnumIter, IntoEnumIterator};

use super::{Precision, backward_lock, with_full_precision};
use crate::compute::{self, Compute, nvidia};

/// Cases with at most this many input values are repeated for every [`Origin`].
const MAX_SMALL_CASE_VALUES: usize = 1300;

/// The CPU, then CUDA if this build and this machine have it, or else wgpu if this build has that.
pub fn devices() -> &'static [Device] {
    static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
        let cuda = (cfg!(feature = "cuda") && nvidia::is_installed()).then_some(Compute::Cuda(None));
        let gpu = cuda.or(cfg!(feature = "wgpu").then_some(Compute::Wgpu));
        let gpu = gpu.map(|gpu| compute::open(gpu, &env::temp_dir().join("sceneshift-tests")).unwrap());
        [Device::flex()].into_iter().chain(gpu).collect()
    });
    &DEVICES
}

/// How a model comes by a tensor. On CUDA each way gives other strides, offsets or padding.
#[derive(Clone, Copy, Debug, EnumIter)]
enum Origin {
    Upload,
    /// A one-dimensional parameter that is reshaped, as biases and scales are.
    Parameter,
    /// `Tensor::ones`, overwritten in place.
    Ones,
    Slice,
    Transpose,
    /// A round trip through bf16.
    Cast,
    /// The result of one of burn's own kernels.
    Operation,
}

impl Origin {
    fn create_tensor<const D: usize>(self, values: Vec<f32>, shape: [usize; D], device: &Device) -> Tensor<D> {
        let length = values.len();
        let flat = Tensor::<1>::from_data(TensorData::new(values.clone(), [length]), device);
        let uploaded = Tensor::<D>::from_data(TensorData::new(values, shape), device);
        match self {
            Self::Upload => uploaded,
            Self::Parameter => flat.reshape(shape),
            Self::Ones => Tensor::<1>::ones([length], device).slice_assign(0..length, flat).reshape(shape),
            Self::Slice => {
                Tensor::cat(vec![-uploaded.clone(), uploaded.clone(), -uploaded], 0).narrow(0, shape[0], shape[0])
            }
            Self::Transpose => Tensor::from_data(uploaded.swap_dims(0, D - 1).into_data(), device).swap_dims(0, D - 1),
            Self::Cast => flat.cast(FloatDType::BF16).cast(FloatDType::F32).reshape(shape),
            Self::Operation => (flat.clone() * 2.0 - flat).reshape(shape),
        }
    }

    fn is_supported(self, device: &Device) -> bool {
        !matches!(self, Self::Cast) || device.supports_dtype(DType::BF16)
    }
}

/// On random inputs of these shapes, the fused form must give the values and gradients of the plain one on every
/// device, and the same bits again with three threads in place of one.
pub fn assert_same<const D: usize, const N: usize>(
    shapes: [[usize; D]; N],
    fused: impl Fn([Tensor<D>; N]) -> Option<Tensor<D>> + Sync,
    plain: impl Fn([Tensor<D>; N]) -> Tensor<D>,
) {
    let value_count: usize = shapes.iter().map(|shape| shape.iter().product::<usize>()).sum();
    let origins = Origin::iter().take(if value_count <= MAX_SMALL_CASE_VALUES { usize::MAX } else { 1 });
    for origin in origins {
        let expected = compute_value_and_gradients(shapes, origin, &Device::flex(), &plain);
        for device in devices().iter().filter(|device| origin.is_supported(device)) {
            let run_fused = || compute_value_and_gradients(shapes, origin, device, |inputs| fused(inputs).unwrap());
            let [actual, threaded] = [1, 3].map(|thread_count| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
                pool.install(|| with_full_precision(run_fused))
            });
            let case = format!("{shapes:?} from {origin:?} on {device:?}");
            assert_close(&actual, &expected, 2e-5, &case);
            assert!(actual == threaded, "the result for {case} does not repeat");
        }
    }
}

/// With bf16 products, `operation` must stay within bf16's rounding of its `f32` result, on every device that has
/// bf16 and for every [`Origin`].
pub fn assert_close_in_bf16<const D: usize, const N: usize>(
    shapes: [[usize; D]; N],
    operation: impl Fn([Tensor<D>; N]) -> Tensor<D>,
) {
    for origin in Origin::iter() {
        let expected = compute_value_and_gradients(shapes, origin, &Device::flex(), &operation);
        for device in devices().iter().filter(|device| device.supports_dtype(DType::BF16)) {
            let actual = Precision::Bf16.during(|| compute_value_and_gradients(shapes, origin, device, &operation));
            let case = format!("{shapes:?} from {origin:?} on {device:?}");
            assert_close(&actual, &expected, 2e-2, &case);
            assert!(actual != expected || matches!(origin, Origin::Cast), "{case} was not rounded to bf16");
        }
    }
}

/// `tolerance` is relative to the largest value of each tensor.
fn assert_close(actual: &[TensorData], expected: &[TensorData], tolerance: f32, case: &str) {
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert_eq!(actual.shape, expected.shape);
        let largest = expected.iter::<f32>().fold(1.0, |largest, value| value.abs().max(largest));
        for (actual, expected) in actual.iter::<f32>().zip(expected.iter::<f32>()) {
            assert!(
                (actual - expected).abs() < tolerance * largest,
                "{case}, result {index}: {actual}, not {expected}"
            );
        }
    }
}

fn compute_value_and_gradients<const D: usize, const N: usize>(
    shapes: [[usize; D]; N],
    origin: Origin,
    device: &Device,
    operation: impl Fn([Tensor<D>; N]) -> Tensor<D>,
) -> Vec<TensorData> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut create_random = |shape: [usize; D]| {
        let values = (0..shape.iter().product()).map(|_| rng.random_range(-1.0_f32..1.0));
        Tensor::from_inner(origin.create_tensor(values.collect(), shape, device))
    };
    let _lock = backward_lock();
    let inputs = shapes.map(|shape| create_random(shape).require_grad());
    let output = operation(inputs.clone());
    let gradients = (output.clone() * create_random(output.dims())).sum().backward();
    let gradients = inputs.iter().map(|input| input.grad(&gradients).unwrap());
    [output].into_iter().chain(gradients).map(Tensor::into_data).collect()
}
