//! A generator alone, trained by regression on paired recordings.

use burn::tensor::Tensor;

use super::{Networks, Objective, Pass, Translation, Translator, Weights};

pub const OBJECTIVE: Objective = Objective { generators: 1, discriminators: 0, pass };

pub fn pass<G: Translator>(networks: &Networks<G>, weights: &Weights, source: Tensor<3>, target: Tensor<3>) -> Pass {
    Pass::mean_of(&[Translation::new(&networks.generators[0], weights, target, source)])
}
