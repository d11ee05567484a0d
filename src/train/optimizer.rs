//! What the stages need of an optimiser that burn does not give.

use burn::module::{Module, ModuleMapper, ModuleVisitor, Param, ParamGroup, ParamId};
use burn::optim::{AdaptiveMomentumState, GradientsParams, ModuleOptimizer, Optimizer};
use burn::tensor::{Device, Tensor};
use itertools::Itertools;

use crate::compute::ops;
use crate::models::state;

/// Numbers the parameters in order. burn keys an optimiser's state by ids that it draws at random,
/// so without this a resumed run would silently start its momentum afresh.
pub fn with_stable_ids<M: Module>(model: M) -> M {
    struct Numbering(u64);
    impl ModuleMapper for Numbering {
        fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
            self.0 += 1;
            let (_, value, mapper) = param.consume();
            Param::from_mapped_value(ParamId::from(self.0), value, mapper)
        }
    }
    model.map(&mut Numbering(0))
}

/// The convolutions' kernels.
pub fn kernels(model: &impl Module) -> ParamGroup {
    let kernels = state::parameters(model).into_iter().filter(|&(.., rank)| rank == 4);
    ParamGroup::from_ids(kernels.map(|(_, id, _)| id).collect())
}

/// AdamW that decays no bias or norm, and gives the parameter at each path the share `pace` of the learning rate.
pub fn adamw(model: &impl Module, betas: [f64; 2], decay: f64, pace: impl Fn(&str) -> f64) -> ModuleOptimizer {
    let parameters =
        state::parameters(model).into_iter().map(|(path, id, rank)| ((pace(&path).to_bits(), rank > 1), id));
    let plain = AdamW { betas, decay: 0.0, pace: 1.0 };
    parameters.into_group_map().into_iter().fold(plain.into(), |optimizer: ModuleOptimizer, ((pace, decays), ids)| {
        let adam = AdamW { betas, decay: if decays { decay } else { 0.0 }, pace: f64::from_bits(pace) };
        optimizer.with_group(ParamGroup::from_ids(ids), adam, None)
    })
}

/// burn's own takes a dozen passes over each parameter.
#[derive(Clone, Copy)]
struct AdamW {
    betas: [f64; 2],
    decay: f64,
    pace: f64,
}

impl Optimizer for AdamW {
    type State<const D: usize> = AdaptiveMomentumState<D>;

    fn step<const D: usize>(
        &self,
        rate: f64,
        value: Tensor<D>,
        gradient: Tensor<D>,
        state: Option<Self::State<D>>,
    ) -> (Tensor<D>, Option<Self::State<D>>) {
        let state = state.unwrap_or_else(|| AdaptiveMomentumState::new(0, value.zeros_like(), value.zeros_like()));
        let (time, rate) = (state.time + 1, rate * self.pace);
        let [first, second] = self.betas.map(|beta| 1.0 - beta.powf(time as f64));
        let step = ops::Adam {
            betas: self.betas.map(|beta| beta as f32),
            kept: (1.0 - rate * self.decay) as f32,
            rate: (rate * second.sqrt() / first) as f32,
            epsilon: (1e-8 * second.sqrt()) as f32,
        };
        let [value, mean, square] = step.apply([value, state.moment_1, state.moment_2], gradient);
        (value, Some(AdaptiveMomentumState::new(time, mean, square)))
    }

    fn to_device<const D: usize>(state: Self::State<D>, device: &Device) -> Self::State<D> {
        state.to_device(device)
    }
}

/// Shrinks all gradients alike until their joint norm is within `limit`. burn would clip each tensor on its own.
pub fn clip(model: &impl Module, gradients: &mut GradientsParams, limit: f64) {
    struct Gather<'a>(&'a GradientsParams, Vec<Tensor<2>>);
    impl ModuleVisitor for Gather<'_> {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
            let as_rows = |gradient: Tensor<D>| gradient.clone().reshape([-1, gradient.dims()[D - 1] as i64]);
            self.1.extend(self.0.get::<D>(param.id).map(as_rows));
        }
    }
    struct Shrink<'a>(&'a mut GradientsParams, Tensor<1>);
    impl ModuleVisitor for Shrink<'_> {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
            if let Some(gradient) = self.0.remove::<D>(param.id) {
                self.0.register(param.id, gradient * self.1.clone().unsqueeze());
            }
        }
    }
    let mut all = Gather(gradients, Vec::new());
    model.visit(&mut all);
    let norm = ops::sum_of_squares(all.1).sqrt();
    model.visit(&mut Shrink(gradients, (norm / limit).clamp_min(1.0).recip()));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::read_values;

    #[derive(Module, Debug)]
    struct Layer {
        weight: Param<Tensor<2>>,
        bias: Param<Tensor<1>>,
    }

    /// Weights of 1, with the gradients 3 and 4.
    fn layer() -> (Layer, GradientsParams) {
        let (device, mut gradients) = (Device::flex(), GradientsParams::new());
        let training = device.clone().autodiff();
        let layer = Layer { weight: Param::from_data([[1.0]], &training), bias: Param::from_data([1.0], &training) };
        gradients.register(layer.weight.id, Tensor::<2>::from_floats([[3.0]], &device));
        gradients.register(layer.bias.id, Tensor::<1>::from_floats([4.0], &device));
        (layer, gradients)
    }

    #[test]
    fn clipping_limits_the_joint_norm_and_leaves_a_small_one() {
        for (limit, expected) in [(2.5, [1.5, 2.0]), (10.0, [3.0, 4.0])] {
            let (layer, mut gradients) = layer();
            clip(&layer, &mut gradients, limit);
            let weight = read_values(gradients.get::<2>(layer.weight.id).unwrap()).unwrap()[0];
            let bias = read_values(gradients.get::<1>(layer.bias.id).unwrap()).unwrap()[0];
            assert!((weight - expected[0]).abs() < 1e-5 && (bias - expected[1]).abs() < 1e-5, "{weight} {bias}");
        }
    }

    #[test]
    fn several_steps_follow_burns_own_adamw() {
        let config = burn::optim::AdamWConfig::new().with_beta_2(0.95).with_epsilon(1e-8).with_weight_decay(0.5);
        let device = Device::flex();
        let [ours, theirs] = [true, false].map(|ours| {
            let (mut layer, _) = layer();
            let mut optimizer = if ours { adamw(&layer, [0.9, 0.95], 0.5, |_| 1.0) } else { config.init() };
            for slope in [3.0, -1.0, 0.001, 7.0] {
                let mut gradients = GradientsParams::new();
                gradients.register(layer.weight.id, Tensor::<2>::from_floats([[slope]], &device));
                layer = optimizer.step(0.1, layer, gradients);
            }
            read_values(layer.weight.val()).unwrap()[0]
        });
        assert!((ours - theirs).abs() < 1e-6, "{ours} {theirs}");
    }

    #[test]
    fn a_matrix_decays_at_its_own_pace_and_a_bias_does_not() {
        let (layer, gradients) = layer();
        let mut optimizer = adamw(&layer, [0.9, 0.95], 0.5, |path| if path == "weight" { 0.5 } else { 1.0 });
        let layer = optimizer.step(0.2, layer, gradients);
        // Adam's first step is the learning rate itself.
        let [weight, bias] = [read_values(layer.weight.val()).unwrap()[0], read_values(layer.bias.val()).unwrap()[0]];
        assert!((weight - (1.0 - 0.1 * 0.5 - 0.1)).abs() < 1e-5 && (bias - 0.8).abs() < 1e-5, "{weight} {bias}");
    }
}
