//! EAT, against its definition and against `reference/eat.py`.

use std::{collections::BTreeMap, sync::LazyLock};

use burn::{
    module::AutodiffModule,
    optim::GradientsParams,
    tensor::{DType, Device, Tensor, TensorData},
};
use itertools::{Itertools, iproduct};
use rand_chacha::ChaCha8Rng;
use safetensors::{Dtype, tensor::TensorView};
use sceneshift::models::{
    eat::{BANDS, DecoderShape, Encoder, Mask, Masking, Objective, PATCH, Pretrainer, Shape, Tagger, published},
    state::{export, import, parameters, trainable},
};
use serde::Deserialize;
use tempfile::{TempDir, tempdir};

use crate::{backward, device, noise, rng};

pub const SHAPE: Shape = Shape { width: 16, blocks: 3, heads: 2 };
const DECODER: DecoderShape = DecoderShape { layers: 2, groups: 4 };
const MASKING: Masking = Masking { masks: 3, ratio: 0.8, block: 3 };
const CLASSES: usize = 5;
const FRAMES: usize = 160;
const COLUMNS: usize = BANDS / PATCH;
const PATCHES: usize = FRAMES / PATCH * COLUMNS;
pub const POSITIONS: &str = "fixed_positional_encoder.positions";

pub type Tensors = BTreeMap<String, TensorData>;

#[derive(Deserialize)]
struct Reference {
    /// Those of a fine-tuned checkpoint.
    shapes: BTreeMap<String, Vec<usize>>,
    visible: Vec<Vec<usize>>,
    values: BTreeMap<String, Vec<f32>>,
}

static REFERENCE: LazyLock<Reference> =
    LazyLock::new(|| serde_json::from_str(include_str!("../reference/eat.json")).unwrap());

fn rngs(seeds: std::ops::Range<u64>) -> Vec<ChaCha8Rng> {
    seeds.map(rng).collect()
}

fn clips(count: usize) -> Tensor<3> {
    Tensor::from_data(noise("clips", &[count, FRAMES, BANDS]), &device())
}

fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.into_data().to_vec().unwrap()
}

/// The largest difference.
fn distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip_eq(b).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap()
}

#[track_caller]
fn assert_matches_reference(name: &str, actual: &[f32]) {
    let expected = &REFERENCE.values[name];
    let size = expected.iter().fold(0.0, |size, value| value.abs().max(size));
    let distance = distance(actual, expected);
    assert!(distance <= 1e-4 * size.min(1.0), "{name} is off by {distance}, among values up to {size}");
}

/// What the reference's `fill` makes of `seed`, under the published names.
pub fn checkpoint(seed: &str) -> Tensors {
    let tensor = |name: &str, shape: &[usize]| {
        if name == POSITIONS {
            return TensorData::new(REFERENCE.values["positions"].clone(), shape.to_vec());
        }
        let offset = f32::from(name.contains("norm") && name.ends_with("weight"));
        let noise = noise(&format!("{seed}.{name}"), shape);
        TensorData::new(noise.iter::<f32>().map(|value| value + offset).collect(), shape.to_vec())
    };
    REFERENCE.shapes.iter().map(|(name, shape)| (name.clone(), tensor(name, shape))).collect()
}

/// A folder as Hugging Face would give it.
pub fn download(tensors: &Tensors, prefix: &str) -> TempDir {
    let views = tensors.iter().map(|(name, data)| {
        let dtype = match data.dtype {
            DType::F16 => Dtype::F16,
            DType::BF16 => Dtype::BF16,
            DType::I32 => Dtype::I32,
            _ => Dtype::F32,
        };
        (format!("{prefix}{name}"), TensorView::new(dtype, data.shape.to_vec(), data.as_bytes()).unwrap())
    });
    let folder = tempdir().unwrap();
    safetensors::serialize_to_file(views, None, &folder.path().join("model.safetensors")).unwrap();
    folder
}

pub fn encoder(tensors: &Tensors) -> Encoder {
    published::load(download(tensors, "model.").path(), SHAPE).unwrap().encoder(&device()).unwrap()
}

/// From PyTorch's layout of a linear weight or a kernel to ours.
fn outputs_last(data: TensorData) -> TensorData {
    match data.shape.len() {
        2 => Tensor::<2>::from_data(data, &device()).transpose().into_data(),
        _ => Tensor::<4>::from_data(data, &device()).permute([2, 3, 1, 0]).into_data(),
    }
}

pub fn tagger() -> Tagger {
    let theirs = checkpoint("student");
    let tagger = Tagger::new(encoder(&theirs), CLASSES, &mut rng(0), &device());
    let mut state = export(&tagger);
    for (ours, name) in [("norm.scale", "fc_norm.weight"), ("norm.shift", "fc_norm.bias"), ("head.bias", "head.bias")] {
        state.insert(ours.into(), theirs[name].clone());
    }
    state.insert("head.weight".into(), outputs_last(theirs["head.weight"].clone()));
    import(tagger, &state).unwrap()
}

fn pretrainer() -> Pretrainer {
    let (model, width) = (Pretrainer::new(SHAPE, DECODER, &mut rng(0), &device()), SHAPE.width);
    let mut state = Tensors::new();
    for part in ["student", "teacher"] {
        let weights = export(&encoder(&checkpoint(part)));
        state.extend(weights.into_iter().map(|(path, data)| (format!("{part}.{path}"), data)));
    }
    let mut layer = |name: &str, field: &str, shape: &[usize]| {
        state.insert(format!("{name}.{field}"), outputs_last(noise(&format!("{name}.weight"), shape)));
        state.insert(format!("{name}.bias"), noise(&format!("{name}.bias"), &[width]));
    };
    for index in 0..DECODER.layers {
        layer(&format!("decoder.layers.{index}"), "kernel", &[width, width / DECODER.groups, 3, 3]);
    }
    layer("decoder.last", "weight", &[width, width]);
    import(model, &state).unwrap()
}

fn reference_masks() -> Vec<Mask> {
    let mask = |(index, visible): (usize, &Vec<usize>)| Mask {
        clip: index / MASKING.masks,
        visible: (0..PATCHES).map(|patch| visible.contains(&patch)).collect(),
    };
    REFERENCE.visible.iter().enumerate().map(mask).collect()
}

/// Of the two terms' sum.
fn gradients(model: &Pretrainer, objective: Objective) -> GradientsParams {
    GradientsParams::from_grads(backward(objective.frame + objective.utterance), model)
}

fn terms(objective: Objective) -> Vec<f32> {
    values(Tensor::cat(vec![objective.frame, objective.utterance, objective.spread], 0))
}

#[test]
fn base_size_has_the_published_weight_counts() {
    let (shape, decoder) = (Shape { width: 768, blocks: 12, heads: 12 }, DecoderShape { layers: 6, groups: 16 });
    let model = Pretrainer::new(shape, decoder, &mut rng(0), &Device::flex());
    assert_eq!(trainable(&model.student), 85_254_144);
    assert_eq!(trainable(&model), 85_254_144 + 2_585_856);
}

#[test]
fn a_parameters_rank_tells_whether_it_takes_weight_decay() {
    for (path, _, rank) in parameters(&pretrainer()).into_iter().chain(parameters(&tagger())) {
        let expected = match path.rsplit('.').next().unwrap() {
            "kernel" => 4,
            "weight" => 2,
            _ => 1,
        };
        assert_eq!(rank, expected, "{path}");
    }
}

#[test]
fn the_encoder_and_its_head_match_the_reference() {
    let tagger = tagger();
    let cls = tagger.embed(clips(2), None);
    assert_matches_reference("cls", &values(cls.clone()));
    assert_matches_reference("logits", &values(tagger.classify(cls)));
    assert_matches_reference("cls", &values(tagger.valid().embed(clips(2).inner(), None)));
    assert_matches_reference("tokens", &values(tagger.encoder.forward(clips(1), &reference_masks()[..1])));
}

#[test]
fn the_objective_and_its_gradients_match_the_reference() {
    let model = pretrainer();
    let filler = Tensor::from_data(noise("filler", &[2, PATCHES, SHAPE.width]), &device()) / 10.0;
    let objective = model.objective_given(clips(2), &reference_masks(), filler);
    assert_matches_reference("frame", &values(objective.frame.clone()));
    assert_matches_reference("utterance", &values(objective.utterance.clone()));
    assert_matches_reference("spread", &values(objective.spread.clone()));

    let (gradients, parameters) = (gradients(&model, objective), parameters(&model));
    let known = REFERENCE.values.keys().filter_map(|name| Some((name, name.strip_prefix("gradient of ")?)));
    assert_eq!(known.clone().count(), 8);
    for (name, wanted) in known {
        let gradient = match *parameters.iter().find(|(path, ..)| path == wanted).unwrap() {
            (_, id, 1) => gradients.get::<1>(id).map(values),
            (_, id, 2) => gradients.get::<2>(id).map(values),
            (_, id, _) => gradients.get::<4>(id).map(values),
        };
        assert_matches_reference(name, &gradient.unwrap());
    }
}

#[test]
fn drop_path_gives_the_references_outcomes_as_often_as_it_should() {
    const DRAWS: usize = 2000;
    let x = clips(1).narrow(1, 0, PATCH).inner().repeat_dim(0, DRAWS);
    let outputs = values(tagger().valid().embed(x, Some((0.4, &mut rngs(0..DRAWS as u64)))));
    // An outcome's index has a bit for each branch that may drop, the last branch lowest.
    let outcome = |output: &[f32]| {
        REFERENCE.values["drop path"].chunks(SHAPE.width).position(|known| distance(output, known) < 1e-4).unwrap()
    };
    let outcomes = outputs.chunks(SHAPE.width).map(outcome).collect_vec();
    for (branches, rate) in [(0b1000, 0.2), (0b0100, 0.2), (0b0010, 0.4), (0b0001, 0.4), (0b0011, 0.16)] {
        let dropped = outcomes.iter().filter(|&outcome| outcome & branches == branches).count() as f64 / DRAWS as f64;
        assert!((dropped - rate).abs() < 0.04, "{branches:04b} dropped {dropped} of the time");
    }
}

#[test]
fn every_mask_leaves_exactly_its_share_visible() {
    let rng = &mut rng(0);
    for (times, block, percent) in iproduct!(1..=70, [0, 1, 2, 3, 5, 9, usize::MAX], [0, 10, 55, 80, 90, 100]) {
        let (masking, patches) = (Masking { masks: 1, ratio: percent as f64 / 100.0, block }, times * COLUMNS);
        let expected = (100 - percent) * patches / 100;
        assert_eq!(masking.visible(patches), expected, "{masking:?} on {patches}");
        let visible = masking.draw(0, patches, rng).visible;
        assert_eq!((visible.len(), visible.iter().filter(|&&seen| seen).count()), (patches, expected), "{masking:?}");
    }
}

#[test]
fn visible_patches_lie_in_blocks_that_reach_every_patch() {
    // The share of the visible patches whose neighbour, `step` patches on, is visible too.
    let together = |block: usize, step: usize| {
        let masks =
            (0..200).map(|seed| Masking { block, ..MASKING }.draw(0, 512, &mut rng(seed)).visible).collect_vec();
        assert!((0..512).all(|patch| masks.iter().any(|mask| mask[patch])));
        let pairs = iproduct!(&masks, step..512).filter(|&(mask, patch)| mask[patch] && mask[patch - step]);
        pairs.count() as f64 / (200.0 * 102.0)
    };
    for step in [1, COLUMNS] {
        assert!(together(1, step) < 0.22);
        assert!(together(5, step) > 0.6);
        assert!(together(100, step) > 0.6);
    }
}

#[test]
fn only_visible_patches_reach_the_student() {
    let student = pretrainer().student;
    let masks = [0, 1].map(|clip| MASKING.draw(clip, PATCHES, &mut rng(clip as u64)));
    let outputs = |changed: &dyn Fn(&Mask, usize) -> bool| {
        let mut x = values(clips(2));
        for (value, (mask, frame, band)) in x.iter_mut().zip_eq(iproduct!(&masks, 0..FRAMES, 0..BANDS)) {
            if changed(mask, frame / PATCH * COLUMNS + band / PATCH) {
                *value += 100.0;
            }
        }
        values(student.forward(Tensor::from_data(TensorData::new(x, [2, FRAMES, BANDS]), &device()), &masks))
    };
    let untouched = outputs(&|_, _| false);
    assert_eq!(outputs(&|mask, patch| !mask.visible[patch]), untouched);
    for seen in masks[1].visible.iter().positions(|&seen| seen) {
        assert_ne!(outputs(&|mask, patch| mask.clip == 1 && patch == seen), untouched);
    }
}

#[test]
fn the_teacher_starts_as_a_copy_and_takes_no_gradient() {
    let model = Pretrainer::new(SHAPE, DECODER, &mut rng(0), &device());
    assert_eq!(export(&model.teacher), export(&model.student));
    for model in [model.clone(), model.follow(0.5), pretrainer()] {
        let learned = parameters(&model);
        assert!(learned.iter().chain(&parameters(&model.teacher)).map(|(_, id, _)| id).all_unique());
        let gradients = gradients(&model, model.objective(clips(2), MASKING, &mut rngs(0..2)));
        assert_eq!(gradients.len(), learned.len());
    }
}

#[test]
fn the_teacher_moves_by_the_moving_average_and_nothing_else_moves() {
    let model = pretrainer();
    let before = export(&model);
    for (decay, model) in iproduct!([0.0, 0.9, 0.99999, 1.0], [model.valid(), model]) {
        for (path, after) in export(&model.follow(decay)) {
            let goal = &before[&path.replace("teacher.", "student.")];
            let pairs = before[&path].iter::<f64>().zip(goal.iter::<f64>());
            let expected = pairs.map(|(old, goal)| (decay * old + (1.0 - decay) * goal) as f32).collect_vec();
            assert!(distance(&after.to_vec().unwrap(), &expected) <= f32::EPSILON, "{path} at {decay}");
        }
    }
}

#[test]
fn a_clip_gets_the_same_answer_alone_and_in_a_batch() {
    let (tagger, pretrainer) = (tagger(), pretrainer());
    let alone = |clip: u64| (clips(4).narrow(0, clip as usize, 1), rngs(clip..clip + 1));

    let embed = |(x, mut rngs): (_, Vec<_>)| values(tagger.embed(x, Some((0.5, &mut rngs))));
    assert!(distance(&(0..4).map(alone).flat_map(embed).collect_vec(), &embed((clips(4), rngs(0..4)))) < 1e-5);

    let score = |(x, mut rngs): (_, Vec<_>)| terms(pretrainer.objective(x, MASKING, &mut rngs));
    let each = (0..4).map(alone).map(score).collect_vec();
    let means = [0, 1, 2].map(|term| each.iter().map(|terms| terms[term]).sum::<f32>() / 4.0);
    assert!(distance(&means, &score((clips(4), rngs(0..4)))) < 1e-5);
    assert!(distance(&means, &score((clips(4), rngs(1..5)))) > 1e-3);
}

#[test]
fn the_objective_is_the_same_off_autodiff() {
    let model = pretrainer();
    let off = model.valid().objective(clips(2).inner(), MASKING, &mut rngs(0..2));
    assert!(distance(&terms(off), &terms(model.objective(clips(2), MASKING, &mut rngs(0..2)))) < 1e-5);
}

#[test]
fn the_smallest_model_trains_on_the_smallest_clip() {
    for (layers, ratio) in [(0, 0.8), (1, 0.8), (1, 1.0), (1, 0.01)] {
        let (shape, decoder) = (Shape { width: 4, blocks: 1, heads: 4 }, DecoderShape { layers, groups: 4 });
        let model = Pretrainer::new(shape, decoder, &mut rng(0), &device());
        let masking = Masking { masks: 1, ratio, block: 5 };
        let objective = || model.objective(clips(1).narrow(1, 0, PATCH), masking, &mut rngs(0..1));
        assert!(terms(objective()).iter().all(|term| term.is_finite() && *term > 0.0));
        assert_eq!(gradients(&model, objective()).len(), parameters(&model).len());
    }
}
