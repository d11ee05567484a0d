//! A GAN in each direction, where each generator must undo the other.

use burn::tensor::Tensor;

use super::{Networks, Objective, Pass, Translation, Translator, Weights};
use crate::models::loss::l1;

pub const OBJECTIVE: Objective = Objective { generators: 2, discriminators: 2, pass };

fn pass(networks: &Networks, weights: &Weights, source: Tensor<3>, target: Tensor<3>) -> Pass {
    let direction = |there: usize, back: usize, input: &Tensor<3>, real: &Tensor<3>| {
        Translation::new(&networks.generators[there], weights, input.clone(), real.clone())
            .judged_by(&networks.discriminators[there])
            .with("cycle", weights.cycle, |it| l1(networks.generators[back].forward(it.fake.clone()), input.clone()))
    };
    Pass::mean_of(&[direction(0, 1, &target, &source), direction(1, 0, &source, &target)])
}
