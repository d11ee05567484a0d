//! One training step on a GPU, compared with the same step on the CPU.

use std::collections::HashMap;

use anyhow::{Context, Result};
use burn::module::{Module, ModuleVisitor, Param, ParamId};
use burn::optim::GradientsParams;
use burn::tensor::{Device, Tensor, TensorData};
use itertools::Itertools;

use super::difference::{Difference, NamedValues, Parity, Quantity, ensure_finite};
use crate::compute::ops::{Precision, with_full_precision};
use crate::compute::{Compute, read_values};
use crate::models::{noise, state};
use crate::runs::arrays::Arrays;
use crate::train::data::Dice;
use crate::train::feed::{Batch, feed};
use crate::train::learner::Learner;
use crate::train::lesson::Lesson;

/// Rounding alone can exceed the gradients' tolerance, on a batch in which an influential activation crosses a
/// non-differentiable point. Such a difference fails the check only if this many batches in a row show it.
const MAX_BATCH_COUNT: usize = 3;
/// Large enough that the update shows in `f32` weights, which a warm-up's first learning rate is not.
const LEARNING_RATE: f64 = 1e-2;
/// Of the noise that is added to parameters with a constant initial value.
const NOISE_STD: f32 = 0.05;

/// Compares the loss, the gradients and the weight update of `lesson`'s first micro-batch in full precision, and the
/// loss and gradients in the run's own precision. It trains copies of the model, so it changes no result.
pub fn check_step(lesson: &impl Lesson, device: &Device, compute: Compute) -> Result<Parity> {
    let cpu = Device::flex().autodiff();
    let gpu = device.clone().autodiff();
    feed(lesson, 0..MAX_BATCH_COUNT, (&cpu, 0), |cpu_batches| {
        feed(lesson, 0..MAX_BATCH_COUNT, (&gpu, compute.room_for_features()), |gpu_batches| {
            let mut retry_count = 0;
            loop {
                let (cpu_batch, gpu_batch) = cpu_batches.next().zip(gpu_batches.next()).context("no batch is left")?;
                let differences = compare_step(lesson, cpu_batch, gpu_batch)?;
                let excessive = differences.iter().filter(|difference| !difference.is_within_tolerance()).collect_vec();
                let is_inconclusive =
                    !excessive.is_empty() && excessive.iter().all(|difference| difference.may_be_rounding());
                if !is_inconclusive || retry_count + 1 == MAX_BATCH_COUNT {
                    return Parity::verify(differences, retry_count);
                }
                log::info!("{}; checking another batch", excessive[0]);
                retry_count += 1;
            }
        })
    })
}

fn compare_step<L: Lesson>(lesson: &L, mut cpu_batch: Batch, mut gpu_batch: Batch) -> Result<Vec<Difference>> {
    // A model that continues from an earlier round may fit the true labels, and leave only rounding noise as gradient.
    cpu_batch.labels.reverse();
    gpu_batch.labels.reverse();
    let step = cpu_batch.step;
    let cpu = cpu_batch.input.device().inner();
    let gpu = gpu_batch.input.device().inner();
    let mut expected = Learner::new(lesson, &cpu)?;
    let mut actual = Learner::new(lesson, &gpu)?;
    let weights = perturb_constant_parameters(&expected.model, step);
    expected.model = state::import(expected.model, &weights)?;
    actual.model = state::import(actual.model, &weights)?;
    drop(weights);

    // The GPU goes first, so that a model that does not fit fails without waiting for the CPU.
    let actual_pass = with_full_precision(|| Pass::run(lesson, &actual.model, gpu_batch.clone()))?;
    let reduced_pass = Pass::run(lesson, &actual.model.clone(), gpu_batch)?;
    let expected_pass = with_full_precision(|| Pass::run(lesson, &expected.model, cpu_batch))?;
    ensure_finite(&expected_pass.loss)?;
    let reduced_gradient = Difference::measure(
        Quantity::ReducedPrecisionGradient,
        &concatenate(expected_pass.gradients.clone()),
        &concatenate(reduced_pass.gradients),
    );

    // Adam's first step is the sign of the gradient, which amplifies rounding, so both sides get the CPU's gradients.
    // The second step, at another scale, depends on the moments and on the clipping of the first.
    for (learner, device) in [(&mut expected, &cpu), (&mut actual, &gpu)] {
        for scale in [1.0, -0.01] {
            let gradients = upload_gradients(&learner.model, &expected_pass.gradients, scale, device);
            learner.update(lesson, gradients, LEARNING_RATE, step);
        }
    }
    let gradients = if L::IS_SMOOTH { Quantity::SmoothGradients } else { Quantity::PiecewiseGradients };
    let reduced_precision = match lesson.get_precision() {
        Precision::F32 => Quantity::Tf32Loss,
        Precision::Bf16 => Quantity::Bf16Loss,
    };
    Ok(vec![
        Difference::measure(Quantity::Loss, &expected_pass.loss, &actual_pass.loss),
        Difference::measure(gradients, &expected_pass.gradients, &actual_pass.gradients),
        Difference::measure(Quantity::Weights, &read_weights(&expected.model), &read_weights(&actual.model)),
        Difference::measure(reduced_precision, &expected_pass.loss, &reduced_pass.loss),
        reduced_gradient,
    ])
}

/// The weights of `model`, with noise on each parameter whose elements are all equal. A bias of zeros would hide a
/// kernel that reads the wrong channel, and a last layer of zeros would hide every gradient before it.
fn perturb_constant_parameters(model: &impl Module, step: usize) -> Arrays {
    let mut weights = state::export(model);
    let mut rng = Dice(0).rng("parity", step);
    for (path, ..) in state::parameters(model) {
        let Some(data) = weights.get_mut(&path).filter(|data| data.iter::<f32>().all_equal()) else { continue };
        let offsets = noise(data.num_elements(), NOISE_STD, &mut rng);
        let values = data.iter::<f32>().zip(offsets).map(|(value, offset)| value + offset).collect();
        *data = TensorData::new(values, data.shape.clone());
    }
    weights
}

fn concatenate(tensors: NamedValues) -> NamedValues {
    [("all parameters".into(), tensors.into_values().flatten().collect())].into()
}

fn read_weights(model: &impl Module) -> NamedValues {
    state::export(model).into_iter().map(|(path, data)| (path, data.iter().collect())).collect()
}

/// The results of a forward and a backward pass, on the host.
struct Pass {
    loss: NamedValues,
    gradients: NamedValues,
}

impl Pass {
    fn run<L: Lesson>(lesson: &L, model: &L::Model, batch: Batch) -> Result<Self> {
        let loss = lesson.losses(model, batch).next().context("the batch is empty")?.total;
        let gradients = GradientsParams::from_grads(loss.backward(), model);
        let loss = [("total".into(), read_values(loss)?)].into();
        Ok(Self { loss, gradients: download_gradients(model, &gradients)? })
    }
}

fn map_parameter_paths(model: &impl Module) -> HashMap<ParamId, String> {
    state::parameters(model).into_iter().map(|(path, id, _)| (id, path)).collect()
}

fn download_gradients(model: &impl Module, gradients: &GradientsParams) -> Result<NamedValues> {
    struct Download<'a> {
        gradients: &'a GradientsParams,
        paths: HashMap<ParamId, String>,
        results: Vec<Result<(String, Vec<f32>)>>,
    }
    impl ModuleVisitor for Download<'_> {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
            if let (Some(path), Some(gradient)) = (self.paths.remove(&param.id), self.gradients.get::<D>(param.id)) {
                self.results.push(read_values(gradient).map(|values| (path, values)));
            }
        }
    }
    let mut download = Download { gradients, paths: map_parameter_paths(model), results: Vec::new() };
    model.visit(&mut download);
    download.results.into_iter().collect()
}

fn upload_gradients(model: &impl Module, values: &NamedValues, scale: f32, device: &Device) -> GradientsParams {
    struct Upload<'a> {
        values: &'a NamedValues,
        scale: f32,
        device: &'a Device,
        paths: HashMap<ParamId, String>,
        gradients: GradientsParams,
    }
    impl ModuleVisitor for Upload<'_> {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
            if let Some(values) = self.paths.get(&param.id).and_then(|path| self.values.get(path)) {
                let data = TensorData::new(values.iter().map(|value| value * self.scale).collect(), param.dims());
                self.gradients.register(param.id, Tensor::<D>::from_data(data, self.device));
            }
        }
    }
    let mut upload =
        Upload { values, scale, device, paths: map_parameter_paths(model), gradients: GradientsParams::new() };
    model.visit(&mut upload);
    upload.gradients
}
