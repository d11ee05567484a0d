//! A generator against a discriminator that knows the source device.

use burn::tensor::Tensor;

use super::{Networks, Objective, Pass, Translation, Weights};

pub const OBJECTIVE: Objective = Objective { generators: 1, discriminators: 1, pass };

fn pass(networks: &Networks, weights: &Weights, source: Tensor<3>, target: Tensor<3>) -> Pass {
    let to_source = Translation::new(&networks.generators[0], weights, target, source);
    Pass::mean_of(&[to_source.judged_by(&networks.discriminators[0])])
}
