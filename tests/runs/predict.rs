//! `predict`.

use sceneshift::metrics::most_probable;

use super::*;

#[test]
fn every_kind_of_model_predicts_what_it_scored_even_without_its_corpus() {
    let bench = Bench::new();
    bench.ok(&["run", "cyclegan", "eat-finetune"]);
    let moved = bench.path().join("moved");
    fs::rename(bench.corpus(), &moved).unwrap();
    for name in ["classifier", "adapt", "finetune", "knn"] {
        let run = stage(&bench, name);
        let target = if name == "knn" { "eat-finetune" } else { run["id"].as_str().unwrap() };
        let (rows, outputs) = (bench.json(&["predict", target, moved.to_str().unwrap()]), outputs(&run));
        assert_eq!(rows.len(), 54);
        for (clip, probabilities) in outputs.listing.clips.iter().zip(outputs.probabilities.chunks(3)) {
            let row = rows.iter().find(|row| Path::new(row["file"].as_str().unwrap()).ends_with(&clip.file)).unwrap();
            let (class, confidence) = most_probable(probabilities).unwrap();
            assert_eq!(row["label"], common::CLASSES[class], "{name}");
            assert!((row["confidence"].as_f64().unwrap() - f64::from(confidence)).abs() < 1e-4, "{name}: {row}");
        }
    }
}

#[test]
fn clips_of_any_length_are_labelled_and_every_bad_file_is_named() {
    let bench = Bench::new();
    bench.ok(&["run", "eat-finetune", "generator"]);
    let folder = bench.path().join("new");
    for samples in [1, 300, 200_000] {
        let sound = audio::Sound { rate: 8000, samples: vec![0.0; samples] };
        audio::write(&folder.join(format!("{samples}.wav")), &sound, audio::Depth::Float32).unwrap();
    }
    let folder = folder.to_str().unwrap();
    for name in ["eat-finetune", "generator"] {
        assert_eq!(bench.json(&["predict", name, folder]).len(), 3);
    }
    assert!(
        bench.refused(&["predict", stage(&bench, "pretrain")["id"].as_str().unwrap(), folder]).contains("no classes")
    );

    bench.write("new/one.wav", "text");
    bench.write("new/two.wav", "");
    let said = bench.refused(&["predict", "generator", folder]);
    assert!(said.contains("one.wav") && said.contains("two.wav"), "{said}");

    bench.ok(&["run", "generator", "--seeds", "2"]);
    let said = bench.refused(&["predict", "generator", folder]);
    assert!(said.contains("several models") && said.contains("adapt, seed 2"), "{said}");
}

#[test]
#[ignore = "needs SCENESHIFT_TEST_DATA"]
fn the_real_cas_lists_train_and_come_back_as_a_submission() {
    let (bench, folder) = (Bench::new(), tempfile::tempdir().unwrap());
    let [development, evaluation] = ["ICME2024_ASC_dev_label.csv", "ICME2024_ASC_eval.csv"].map(|name| {
        let list = folder.path().join(name);
        fs::copy(common::test_data().join("metadata/cas2023").join(name), &list).unwrap();
        for (row, line) in fs::read_to_string(&list).unwrap().lines().skip(1).enumerate() {
            let sound = audio::Sound { rate: 16_000, samples: (0..800).map(|t| ((row * t) as f32).sin()).collect() };
            let file = folder.path().join("audio").join(line.split(',').next().unwrap()).with_extension("wav");
            audio::write(&file, &sound, audio::Depth::Float32).unwrap();
        }
        list
    });
    let corpus = format!("corpus.path={}", development.display());
    bench.ok(&[
        "run",
        "eat-self-training",
        "--set",
        &corpus,
        "--set",
        "finetune.labels=1",
        "--set",
        "corpus.allow_ungrouped=true",
    ]);
    assert!(bench.ok(&["report", "accuracy"]).contains("validation split"));
    assert!(log(&stage(&bench, "self_train")).contains("of 6,960 unlabelled clips"));

    let submission = bench.ok(&["predict", "eat-self-training", evaluation.to_str().unwrap()]);
    let rows = submission.lines().map(|line| line.split_once(',').unwrap()).collect_vec();
    let (listed, classes) = (fs::read_to_string(evaluation).unwrap(), outputs(&stage(&bench, "knn")).listing.classes);
    assert_eq!((rows.len(), rows[0]), (1101, ("filename", "scene_label")));
    assert!(rows.iter().zip_eq(listed.lines()).all(|((name, _), line)| line.split(',').next() == Some(name)));
    assert!(rows[1..].iter().all(|(_, label)| classes.iter().any(|class| class == label)));
}

#[test]
fn a_policy_chosen_outside_the_file_is_used_or_the_prediction_is_refused() {
    for setting in ["self_train.threshold=0.6", "self_train.rule=flexmatch", "self_train.calibrated=true"] {
        let bench = Bench::new();
        let clip_path = bench.corpus().join("park-6-a.wav");
        let predict = ["predict", "eat-self-training", clip_path.to_str().unwrap()];
        bench.ok(&["run", "eat-finetune", "--set", "self_train.rounds=1", "--set", setting]);
        bench.ok(&["run", "eat-self-training", "--set", setting]);
        bench.ok(&predict);

        bench.ok(&["remove", "eat-self-training", "--yes"]);
        bench.ok(&["run", "eat-self-training"]);
        let message = bench.refused(&predict);
        assert!(message.contains(&format!("sceneshift run eat-self-training --set {setting}\n")), "{message}");
    }
}

fn run_prediction(bench: &Bench, target: &str) -> std::process::Output {
    bench.output(&["predict", target, bench.corpus().join("park-6-a.wav").to_str().unwrap()])
}

fn assert_predicts(bench: &Bench, target: &str) {
    let output = run_prediction(bench, target);
    assert!(output.status.success(), "{output:?}");
}

fn assert_refused(bench: &Bench, target: &str, expected: &str) {
    let output = run_prediction(bench, target);
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(expected), "{output:?}");
}

#[test]
fn a_sweep_an_edit_of_it_or_another_override_is_no_choice_of_threshold() {
    let bench = Bench::new();
    bench.ok(&["run", "eat-self-training", "eat-thresholds"]);
    assert_predicts(&bench, "eat-self-training");
    let sweep = fs::read_to_string(bench.path().join("experiments/eat-thresholds.toml")).unwrap();
    assert!(sweep.contains("0.5, "));
    bench.write("experiments/eat-thresholds.toml", &sweep.replace("0.5, ", ""));
    assert_predicts(&bench, "eat-self-training");
    bench.ok(&["run", "eat-thresholds", "--set", "self_train.restart=false"]);
    bench.ok(&["run", "eat-thresholds", "--set", "self_train.calibrated=true"]);
    assert_predicts(&bench, "eat-self-training");
}

#[test]
fn the_last_threshold_launched_is_the_choice_even_if_its_run_exists() {
    let bench = Bench::new();
    bench.ok(&["run", "eat-self-training", "eat-thresholds"]);
    let choose =
        |threshold| bench.ok(&["run", "eat-thresholds", "--set", &format!("self_train.threshold={threshold}")]);
    for threshold in ["0.7", "0.9", "0.7"] {
        choose(threshold);
        assert_refused(&bench, "eat-self-training", &format!("--set self_train.threshold={threshold}\n"));
    }

    bench.write("experiments/own-policy.toml", "extends = 'eat-self-training'\nself_train.threshold = 0.95");
    bench.write("experiments/other-model.toml", "extends = 'eat-self-training'\nfinetune.steps = 12");
    bench.ok(&["run", "own-policy", "other-model"]);
    assert_predicts(&bench, "own-policy");
    assert_predicts(&bench, "other-model");

    choose("0.85");
    assert_predicts(&bench, "eat-self-training");
}

#[test]
fn a_sweep_over_rounds_has_several_models() {
    let bench = Bench::new();
    bench.write(
        "experiments/mine.toml",
        "extends = 'eat-finetune'\nknn.neighbours = 0\nsweep.self_train.rounds = [1, 2]",
    );
    bench.ok(&["run", "mine"]);
    assert_refused(&bench, "mine", "mine has several models");
}
