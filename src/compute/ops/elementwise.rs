//! Operations on each value by itself that burn is slow at.

use burn::tensor::{Device, Tensor, TensorData};

use super::cpu;

pub fn tanh<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    fused!(tanh(&x)).unwrap_or_else(|| x.tanh())
}

/// Of two tensors of one shape.
pub fn add<const D: usize>(a: Tensor<D>, b: Tensor<D>) -> Tensor<D> {
    assert_eq!(a.dims(), b.dims());
    fused!(add(&a, &b)).unwrap_or_else(|| a + b)
}

pub fn affine<const D: usize>(x: Tensor<D>, factor: f32, offset: f32) -> Tensor<D> {
    cpu::affine(&x, factor, offset).unwrap_or_else(|| x * factor + offset)
}

/// The mean squared difference.
pub fn squared_error(a: Tensor<2>, b: Tensor<2>) -> Tensor<1> {
    assert_eq!(a.dims(), b.dims());
    fused!(squared_error(&a, &b)).map_or_else(|| (a - b).square().mean(), |mean| mean.reshape([1]))
}

/// The sum of the squares of all values, off autodiff.
pub fn sum_of_squares(tensors: Vec<Tensor<2>>) -> Tensor<1> {
    // By rows first: burn adds millions of values in no fixed order, so a run would not repeat exactly.
    let plain = |tensor: Tensor<2>| tensor.square().sum_dim(1).sum();
    let fused: Option<Tensor<1>> = on_gpu!(sum_of_squares(&tensors));
    fused.unwrap_or_else(|| Tensor::cat(tensors.into_iter().map(plain).collect(), 0).sum())
}

/// Moves `old` the share `rate` of the way to `goal`. The result is a constant on the device of `old`.
pub fn towards<const D: usize>(old: Tensor<D>, goal: Tensor<D>, rate: f32) -> Tensor<D> {
    let (device, old, goal) = (old.device(), old.no_grad(), goal.no_grad());
    let fused: Option<Tensor<D>> = on_gpu!(towards(&old, &goal, rate));
    constant(fused.unwrap_or_else(|| (goal - old.clone()) * rate + old), &device)
}

/// Brings what was computed off autodiff back to `device`.
pub fn constant<const D: usize>(tensor: Tensor<D>, device: &Device) -> Tensor<D> {
    if device.is_autodiff() { Tensor::from_inner(tensor) } else { tensor }
}

/// Multiplies by constant `factors` of this `shape`: that of `x`, but with one or both of the last axes 1.
pub fn scale(x: Tensor<3>, factors: Vec<f32>, shape: [usize; 3]) -> Tensor<3> {
    let factors = Tensor::from_data(TensorData::new(factors, shape), &x.device());
    cpu::scale(&x, &factors).unwrap_or_else(|| x * factors)
}

/// One step of Adam, with its bias corrections folded into `rate` and `epsilon`.
#[derive(Clone, Copy)]
pub struct Adam {
    pub betas: [f32; 2],
    /// What weight decay leaves of a value.
    pub kept: f32,
    pub rate: f32,
    pub epsilon: f32,
}

impl Adam {
    /// Moves a value, the mean of its gradients and the mean of their squares.
    pub fn apply<const D: usize>(self, state: [Tensor<D>; 3], gradient: Tensor<D>) -> [Tensor<D>; 3] {
        fused!(adam(self, &state, &gradient)).unwrap_or_else(|| self.plain(state, gradient))
    }

    fn plain<const D: usize>(self, [value, mean, square]: [Tensor<D>; 3], gradient: Tensor<D>) -> [Tensor<D>; 3] {
        let Self { betas: [beta1, beta2], kept, rate, epsilon } = self;
        let mean = mean * beta1 + gradient.clone() * (1.0 - beta1);
        let square = square * beta2 + gradient.square() * (1.0 - beta2);
        [value * kept - mean.clone() * rate / (square.clone().sqrt() + epsilon), mean, square]
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::Tolerance;

    use super::{
        super::compare::{assert_same, devices},
        *,
    };

    fn waves<const D: usize>(shape: [usize; D], pitch: f32, device: &Device) -> Tensor<D> {
        let values = (0..shape.iter().product()).map(|at: usize| (pitch * at as f32).cos());
        Tensor::from_data(TensorData::new(values.collect(), shape), device)
    }

    #[test]
    fn the_fused_tanh_equals_the_plain_one() {
        for (shape, gain) in itertools::iproduct!([[1, 3, 3], [3, 5, 700]], [1.0, 100.0]) {
            assert_same([shape], |[x]| fused!(tanh(&(x.clone() * gain))), |[x]| (x * gain).tanh());
        }
    }

    #[test]
    fn the_fused_arithmetic_equals_the_plain_one() {
        for shape in [[1, 3], [2, 6], [3, 7001]] {
            assert_same([shape; 2], |[a, b]| fused!(add(&a, &b)), |[a, b]| a + b);
            assert_same([shape], |[x]| Some(affine(x, 0.3, -2.0)), |[x]| x * 0.3 - 2.0);
            assert_same(
                [shape; 2],
                |[a, b]| fused!(squared_error(&a, &b)),
                |[a, b]| (a - b).square().mean().unsqueeze(),
            );
        }
    }

    #[test]
    fn the_fused_scaling_equals_the_plain_one() {
        for shape in [[3, 1, 1], [3, 5, 1], [3, 1, 7]] {
            let factors = waves(shape, 1.0, &Device::flex().autodiff());
            let values: Vec<f32> = factors.to_data().iter().collect();
            assert_same([[3, 5, 7]], |[x]| Some(scale(x, values.clone(), shape)), |[x]| x * factors.clone());
        }
    }

    #[test]
    fn the_fused_adam_equals_the_plain_one() {
        let step = Adam { betas: [0.9, 0.95], kept: 0.99, rate: 0.1, epsilon: 0.01 };
        for (device, shape) in itertools::iproduct!(devices(), [[1, 3], [1, 12], [3, 5000]]) {
            let [value, mean, root, gradient] = [1.0, 2.0, 3.0, 4.0].map(|pitch| waves(shape, pitch, device));
            let state = [value, mean, root.square()];
            let fused = fused!(adam(step, &state, &gradient)).unwrap();
            for (fused, plain) in fused.into_iter().zip(step.plain(state, gradient)) {
                fused.into_data().assert_approx_eq::<f32>(&plain.into_data(), Tolerance::absolute(1e-5));
            }
        }
    }

    #[test]
    fn no_activation_hides_a_diverged_value() {
        use super::super::{Norm, Statistics, bias_leaky_relu, gelu};

        for device in devices() {
            let x = Tensor::<4>::full([1, 2, 2, 4], f32::NAN, device);
            let (normalised, _) = Norm { epsilon: 1e-3, relu: true }.apply(x.clone(), Statistics::Clip);
            for y in [tanh(x.clone()), gelu(x.clone()), normalised, bias_leaky_relu(x, Tensor::zeros([4], device), 0.0)]
            {
                assert!(y.into_data().iter().all(f32::is_nan), "on {device:?}");
            }
        }
    }

    #[test]
    fn squares_add_up_and_a_step_goes_its_share() {
        for device in devices() {
            let shapes = [[1, 1], [1, 3], [3, 6], [700, 500]];
            let tensors = shapes.map(|shape| Tensor::<2>::full(shape, 2.0, device));
            assert_eq!(sum_of_squares(tensors.into()).into_scalar::<f32>(), 4.0 * 350_022.0);
            let [old, goal] = [[1.0, 8.0], [5.0, 0.0]].map(|values| Tensor::<1>::from_floats(values, device));
            assert_eq!(towards(old, goal, 0.25).into_data().to_vec::<f32>().unwrap(), [2.0, 6.0]);
        }
    }
}
