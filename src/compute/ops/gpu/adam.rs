//! A step of Adam in one kernel.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::{
    super::Adam,
    Gpu, On,
    buffer::{Buffer, CUBE, vector_size},
};

impl<R: Gpu> On<R> {
    /// Takes and gives tensors off autodiff: the value and the two moments.
    pub fn adam<const D: usize>(step: Adam, state: &[Tensor<D>; 3], gradient: &Tensor<D>) -> Option<[Tensor<D>; 3]> {
        let Adam { betas: [beta1, beta2], kept, rate, epsilon } = step;
        let (g, [value, mean, square]) = (Buffer::<R>::of(gradient)?, state.each_ref().map(Buffer::<R>::of));
        let (next, vector) = ([(); 3].map(|()| g.room(g.len())), vector_size([g.len()]));
        adam::launch(
            g.client(),
            g.threads(g.len() / vector),
            CUBE,
            vector,
            g.arg(),
            value?.arg(),
            mean?.arg(),
            square?.arg(),
            next[0].arg(),
            next[1].arg(),
            next[2].arg(),
            StepLaunch::new(beta1, beta2, kept, rate, epsilon),
        );
        Some(next.map(|buffer| buffer.into_tensor(gradient.dims())))
    }
}

#[derive(CubeLaunch, CubeType)]
struct Step {
    beta1: f32,
    beta2: f32,
    kept: f32,
    rate: f32,
    epsilon: f32,
}

#[cube(launch)]
fn adam<N: Size>(
    gradients: &[Vector<f32, N>],
    values: &[Vector<f32, N>],
    means: &[Vector<f32, N>],
    squares: &[Vector<f32, N>],
    next_values: &mut [Vector<f32, N>],
    next_means: &mut [Vector<f32, N>],
    next_squares: &mut [Vector<f32, N>],
    step: &Step,
) {
    let at = ABSOLUTE_POS;
    if at < gradients.len() {
        let g = gradients[at];
        let mean = means[at] * Vector::new(step.beta1) + g * Vector::new(1.0 - step.beta1);
        let square = squares[at] * Vector::new(step.beta2) + g * g * Vector::new(1.0 - step.beta2);
        let change = mean * Vector::new(step.rate) / (square.sqrt() + Vector::new(step.epsilon));
        next_values[at] = values[at] * Vector::new(step.kept) - change;
        next_means[at] = mean;
        next_squares[at] = square;
    }
}
