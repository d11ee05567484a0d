//! The first paper's networks and losses, against their definitions and against `reference/models.py`.

use std::collections::BTreeMap;

use burn::{
    module::{AutodiffModule, Module},
    optim::GradientsParams,
    tensor::{Device, Tensor},
};
use sceneshift::models::{
    Classifier, ClassifierShape, Discriminator, Generator, GeneratorShape, Mode, Output,
    adapt::{Networks, Objective, Translator, Weights, cyclegan, gan, generator},
    loss::cross_entropy,
    state::{export, import},
    trainable,
};

use crate::{backward, device, noise, rng};

const CLASSIFIER: ClassifierShape = ClassifierShape { width: 2, blocks: 2, classes: 3 };
const GENERATOR: GeneratorShape = GeneratorShape { width: 2, blocks: 2, output: Output::Residual };
const WEIGHTS: Weights = Weights { identity: 5.0, pair: 3.0, cycle: 10.0 };

fn clips(shape: [usize; 3]) -> Tensor<3> {
    Tensor::from_data(noise("clips", &shape), &device()) + 0.5
}

fn patches(name: &str) -> Tensor<3> {
    Tensor::from_data(noise(name, &[2, 11, 10]), &device()) * 2.0
}

fn with_reference_weights<M: Module>(module: M) -> M {
    let mut state = export(&module);
    for (path, data) in state.iter_mut().filter(|(path, _)| !path.ends_with("running")) {
        *data = noise(path, data.shape.as_slice());
    }
    import(module, &state).unwrap()
}

fn classifier() -> Classifier {
    with_reference_weights(Classifier::new(CLASSIFIER, &mut rng(0), &device()))
}

const OBJECTIVES: [(&str, Objective); 3] =
    [("generator", generator::OBJECTIVE), ("gan", gan::OBJECTIVE), ("cyclegan", cyclegan::OBJECTIVE)];

fn networks(objective: &Objective, output: Output) -> Networks {
    let generator = |rng: &mut _| Generator::new(GeneratorShape { output, ..GENERATOR }, rng, &device());
    with_reference_weights(Networks::new(objective, generator, 2, &mut rng(0), &device()))
}

fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.into_data().to_vec().unwrap()
}

fn reference() -> BTreeMap<String, Vec<f32>> {
    serde_json::from_str(include_str!("../reference/models.json")).unwrap()
}

#[track_caller]
fn assert_matches_reference<const D: usize>(name: &str, actual: Tensor<D>) {
    let (actual, expected) = (values(actual), &reference()[name]);
    assert_eq!(actual.len(), expected.len(), "{name}");
    for (actual, expected) in actual.iter().zip(expected) {
        assert!((actual - expected).abs() <= 1e-4 * expected.abs().max(1.0), "{name}: {actual}, not {expected}");
    }
}

#[test]
fn paper_size_networks_have_the_published_weight_counts() {
    let (rng, device) = (&mut rng(0), &Device::flex());
    let classifier = Classifier::new(ClassifierShape { width: 48, blocks: 2, classes: 10 }, rng, device);
    let generator = Generator::new(GeneratorShape { width: 32, blocks: 9, ..GENERATOR }, rng, device);
    assert_eq!(trainable(&classifier), 12_966_444);
    assert_eq!(trainable(&generator), 2_841_729);
    assert_eq!(trainable(&Discriminator::new(64, rng, device)), 2_762_689);
}

#[test]
fn the_classifier_matches_the_reference_in_training_and_then_frozen() {
    let (classifier, clips) = (classifier(), clips([2, 34, 7]));
    let logits = classifier.forward(clips.clone(), Mode::Train);
    let targets = Tensor::from_floats([[0.7, 0.3, 0.0], [0.0, 0.0, 1.0]], &device());
    assert_matches_reference("training", logits.clone());
    assert_matches_reference("cross-entropy", cross_entropy(logits, targets));
    assert_matches_reference("frozen", classifier.forward(clips.clone(), Mode::Frozen));
    assert_matches_reference("frozen", classifier.valid().forward(clips.inner(), Mode::Frozen));
}

#[test]
fn the_generator_and_discriminator_match_the_reference() {
    for (name, output) in [("residual", Output::Residual), ("squashed", Output::Squashed)] {
        let networks = networks(&gan::OBJECTIVE, output);
        assert_matches_reference(name, networks.generators[0].forward(patches("target")));
        assert_matches_reference("scores", networks.discriminators[0].forward(patches("target")));
    }
}

#[test]
fn every_loss_term_of_every_objective_matches_the_reference() {
    for (name, objective) in OBJECTIVES {
        let networks = networks(&objective, Output::Residual);
        let pass = (objective.pass)(&networks, &WEIGHTS, patches("source"), patches("target"));
        let mut terms = pass.terms;
        terms.push(("loss", pass.loss));
        terms.extend(networks.discriminator_loss(pass.judged).map(|loss| ("discriminator", loss)));
        let prefix = format!("{name}.");
        assert_eq!(terms.len(), reference().keys().filter(|name| name.starts_with(&prefix)).count());
        for (name, value) in terms {
            assert_matches_reference(&format!("{prefix}{name}"), value);
        }
    }
}

#[test]
fn terms_of_weight_zero_are_left_out() {
    let weights = Weights { identity: 0.0, pair: 0.0, cycle: 0.0 };
    for (_, objective) in OBJECTIVES {
        let networks = networks(&objective, Output::Residual);
        let pass = (objective.pass)(&networks, &weights, patches("source"), patches("target"));
        assert!(pass.terms.iter().all(|(name, _)| *name == "adversarial"));
        backward(pass.loss);
    }
}

#[test]
fn each_loss_trains_only_its_own_networks() {
    let networks = networks(&cyclegan::OBJECTIVE, Output::Residual);
    let trained = |loss| {
        let gradients = &mut backward(loss);
        let generators = GradientsParams::from_module(gradients, &networks.generators);
        (!generators.is_empty(), !GradientsParams::from_module(gradients, &networks.discriminators).is_empty())
    };
    let pass = (cyclegan::OBJECTIVE.pass)(&networks, &WEIGHTS, patches("source"), patches("target"));
    assert_eq!(trained(pass.loss), (true, false));
    assert_eq!(trained(networks.discriminator_loss(pass.judged).unwrap()), (false, true));
}

#[test]
fn any_size_keeps_its_shape_through_the_generator() {
    let networks = networks(&gan::OBJECTIVE, Output::Residual);
    for frames in 1..=9 {
        for bands in [1, 2, 7, 40] {
            let adapted = networks.generators[0].forward(clips([1, frames, bands]));
            assert_eq!(adapted.dims(), [1, frames, bands]);
            assert!(values(networks.discriminators[0].forward(adapted)).iter().all(|score| score.is_finite()));
        }
    }
}

#[test]
fn the_classifier_trains_on_the_smallest_clip() {
    let classifier = classifier();
    for mode in [Mode::Train, Mode::Frozen] {
        let logits = classifier.forward(clips([1, Classifier::MIN_FRAMES, 2]), mode);
        assert!(values(logits.clone()).iter().all(|logit| logit.is_finite()));
        backward(logits.sum());
    }
}

#[test]
fn a_clip_gets_the_same_answer_alone_and_in_a_batch() {
    let (classifier, networks) = (classifier(), networks(&gan::OBJECTIVE, Output::Residual));
    let answers = |x: Tensor<3>| {
        let logits = classifier.forward(x.clone(), Mode::Frozen);
        let (adapted, scores) = (networks.generators[0].forward(x.clone()), networks.discriminators[0].forward(x));
        Tensor::cat(vec![logits, adapted.flatten(1, 2), scores.flatten(1, 2)], 1)
    };
    let batch = clips([9, 21, 6]);
    let alone = answers(batch.clone().narrow(0, 7, 1));
    assert!(alone.all_close(answers(batch).narrow(0, 7, 1), Some(1e-5), Some(1e-5)));
}

#[test]
fn exported_state_restores_a_network_exactly() {
    let (trained, clips) = (classifier(), clips([2, 20, 4]));
    trained.forward(clips.clone(), Mode::Train);
    let fresh = Classifier::new(CLASSIFIER, &mut rng(1), &device());
    let restored = import(fresh.clone(), &export(&trained)).unwrap();
    assert_eq!(export(&restored), export(&trained));
    assert_eq!(export(&fresh), export(&Classifier::new(CLASSIFIER, &mut rng(1), &device())), "a clone shares nothing");

    let logits = restored.forward(clips.clone(), Mode::Frozen);
    assert_eq!(values(logits.clone()), values(trained.forward(clips, Mode::Frozen)));
    let weights = export(&restored).keys().filter(|path| !path.ends_with("running")).count();
    assert_eq!(GradientsParams::from_grads(backward(logits.sum()), &restored).len(), weights);
}

#[test]
fn import_names_what_does_not_fit() {
    let mut state = export(&classifier());
    state.remove("low.scale");
    state.insert("mix.kernel".into(), noise("", &[2, 2]));
    let error = import(classifier(), &state).unwrap_err().to_string();
    assert!(error.contains("low.scale is missing"), "{error}");
    assert!(error.contains("mix.kernel has the shape [2, 2], not [1, 1, 16, 64]"), "{error}");
}
