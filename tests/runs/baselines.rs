//! The methods beyond the papers.

use sceneshift::corpus::Split;

use super::*;

fn mel(bench: &Bench, file: &str) -> Vec<f32> {
    let sound = audio::read(&bench.corpus().join(file)).unwrap();
    features::Kind::Mel(features::Settings::default()).extractor().compute(&sound)
}

/// The last row of each of `names`.
fn last_rows(bench: &Bench, table: &str, names: &[&str]) -> Vec<Value> {
    names.iter().map(|name| bench.json(&["report", table, name]).pop().unwrap()).collect()
}

fn write_response(bench: &Bench, file: &str, samples: &[f32]) {
    let response = audio::Sound { rate: 44_100, samples: samples.into() };
    audio::write(&bench.path().join(file), &response, audio::Depth::Float32).unwrap();
}

#[test]
fn the_tables_say_what_each_method_needs_and_whose_labels_it_read() {
    let bench = Bench::new();
    let names = [
        "na",
        "gan-id-all",
        "all-devices",
        "band-matching",
        "spectrum-correction",
        "freq-mixstyle",
        "impulse-responses",
        "equaliser",
        "robust",
    ];
    bench.ok(&[&["run"][..], &names].concat());
    let rows = last_rows(&bench, "accuracy", &names);
    let column = |name: &str| rows.iter().map(|row| row[name].as_str().unwrap_or_default()).collect_vec();
    assert_eq!(
        column("needs"),
        ["", "target labels", "target labels", "test device", "test device", "", "", "pairs", "target labels"]
    );
    assert_eq!(column("labels_from"), ["a", "a b", "a b", "a", "a", "a", "a", "a", "a b"]);
    let classifiers = bench.json(&["list"]).into_iter().filter(|run| run["stage"] == "classifier");
    assert_eq!(classifiers.map(|run| weights(&attempt(&run, 1)).0).unique().count(), 5);
}

#[test]
fn spectrum_correction_undoes_a_filter_and_leaves_other_devices_alone() {
    let bench = Bench::new();
    bench.ok(&["run", "na", "spectrum-correction"]);
    let rows = last_rows(&bench, "lsd", &["na", "spectrum-correction"]);
    let lsd = |row: usize, column: &str| rows[row][column].as_f64().unwrap();
    assert!(lsd(1, "device_b") < 0.02 * lsd(0, "device_b"), "{rows:#?}");
    assert_eq!([lsd(1, "source"), lsd(1, "new")], [0.0, lsd(0, "new")]);
    assert_eq!(stage(&bench, "adapt")["detail"], "no training audio, so not adapted: c");
}

#[test]
fn band_matching_follows_its_formula_on_the_training_clips_alone() {
    let bench = Bench::new();
    bench.ok(&["run", "band-matching"]);
    let [source, target] = ["a", "b"].map(|device| {
        let files =
            itertools::iproduct!(common::CLASSES, 0..4).map(|(class, take)| format!("{class}-{take}-{device}.wav"));
        let levels = files.flat_map(|file| mel(&bench, &file)).map(f64::from).collect_vec();
        let band = |band: usize| {
            let levels = levels[band..].iter().step_by(40).collect_vec();
            let mean = levels.iter().copied().sum::<f64>() / levels.len() as f64;
            (mean, (levels.iter().map(|&level| (level - mean).powi(2)).sum::<f64>() / levels.len() as f64).sqrt())
        };
        (0..40).map(band).collect_vec()
    });
    let pairs = mel(&bench, "park-7-b.wav").into_iter().zip(mel(&bench, "park-7-a.wav")).zip((0..40).cycle());
    let error = |((heard, wanted), band): ((f32, f32), usize)| {
        ((f64::from(heard) - target[band].0) / target[band].1 * source[band].1 + source[band].0 - f64::from(wanted))
            .powi(2)
    };
    let frames =
        pairs.map(error).collect_vec().chunks(40).map(|frame| (frame.iter().sum::<f64>() / 40.0).sqrt()).collect_vec();

    let outputs = outputs(&stage(&bench, "adapt"));
    let clip = outputs.listing.clips.iter().position(|clip| clip.file == "park-7-b.wav").unwrap();
    let expected = 10.0 * frames.iter().sum::<f64>() / frames.len() as f64;
    assert!((f64::from(outputs.distances[clip]) - expected).abs() < 1e-4, "{} {expected}", outputs.distances[clip]);
}

#[test]
fn only_a_method_that_needs_the_device_is_told_it() {
    let bench = Bench::new();
    bench.ok(&["run", "na", "spectrum-correction"]);
    let file = bench.corpus().join("park-7-b.wav");
    let call = |run, device| ["predict", run, file.to_str().unwrap(), "--device", device];
    assert!(bench.refused(&call("spectrum-correction", "")[..3]).contains("--device with one of a, b, c"));
    assert!(bench.refused(&call("spectrum-correction", "bb")).contains("one of a, b, c"));
    assert!(bench.refused(&call("na", "b")).contains("leave out --device"));

    let outputs = outputs(&stage(&bench, "adapt"));
    let (_, saved) = outputs.clips(Split::Test).find(|(clip, _)| clip.file == "park-7-b.wav").unwrap();
    let error = |device| {
        let confidence = bench.json(&call("spectrum-correction", device))[0]["confidence"].as_f64().unwrap();
        (confidence - f64::from(saved.iter().copied().fold(0.0, f32::max))).abs()
    };
    assert!(error("B") < 1e-4 && error("c") > 1e-4);
}

#[test]
fn the_frozen_classifiers_divergence_alone_teaches_any_generator() {
    let bench = Bench::new();
    for model in ["generator", "equaliser"] {
        let text = format!(
            "extends = 'base'\nadapt = {{ model = '{model}', identity = 0, kl = 1, epochs = 60, validate_every = 60 }}"
        );
        bench.write(&format!("experiments/kl-{model}.toml"), &text);
    }
    bench.ok(&["run", "kl-generator", "kl-equaliser"]);
    let runs = bench.json(&["list"]);
    let (classifier, _) = weights(&attempt(&stage(&bench, "classifier"), 1));
    for run in runs.iter().filter(|run| run["stage"] == "adapt") {
        let steps = logged(&attempt(run, 1)).into_iter().filter_map(|(_, entry)| match entry {
            Entry::Step { losses, .. } => losses["kl"],
            Entry::Validation { .. } => None,
        });
        let means = steps.collect_vec().chunks(10).map(|steps| steps.iter().sum::<f32>()).collect_vec();
        assert!(means[11] < 0.5 * means[0], "{means:?}");
        assert!(weights(&attempt(run, 1)).0.starts_with(&classifier));
    }
    assert!(
        bench.refused(&["run", "cyclegan-all", "--set", "adapt.kl=1"]).contains("the KL loss needs paired batches")
    );
}

#[test]
fn responses_count_by_their_contents_and_a_bad_folder_is_refused() {
    let bench = Bench::new();
    let call = |folder| ["run", "impulse-responses", "--set", folder];
    for (file, samples) in [
        ("one/x.wav", [1.0, 0.9]),
        ("renamed/y.wav", [1.0, 0.9]),
        ("other/x.wav", [1.0, -0.9]),
        ("mute/x.wav", [0.0; 2]),
    ] {
        write_response(&bench, file, &samples);
    }
    for folder in
        ["classifier.responses.folder=one", "classifier.responses.folder=renamed", "classifier.responses.folder=other"]
    {
        bench.ok(&call(folder));
    }
    let trained = bench.json(&["list"]).iter().map(|run| weights(&attempt(run, 1)).0).collect_vec();
    assert!(trained.len() == 2 && trained[0] != trained[1]);
    bench.write("experiments/typed.toml", "extends = 'impulse-responses'\nclassifier.responses.folder = '.\\one'");
    bench.ok(&["run", "typed"]);
    assert_eq!(bench.json(&["list"]).len(), 2);
    assert!(bench.refused(&call("classifier.responses.folder=mute")).contains("x.wav is silent"));
    assert!(bench.refused(&call("classifier.responses.folder=nowhere")).contains("cannot list"));
    assert!(bench.refused(&["run", "na", "--set", "classifier.responses.folder=one"]).contains("has no effect"));
}

#[test]
fn a_response_that_changes_nothing_gives_the_losses_of_the_plain_classifier() {
    let bench = Bench::new();
    write_response(&bench, "clean/x.wav", &[0.5]);
    bench.write("experiments/clean.toml", "extends = 'na'\nclassifier.responses = { share = 1, folder = 'clean' }");
    bench.ok(&["run", "na", "clean"]);
    let first_loss = |run: &Value| match &logged(&attempt(run, 1))[0].1 {
        Entry::Step { losses, .. } => losses["cross_entropy"].unwrap(),
        Entry::Validation { .. } => panic!("it validated first"),
    };
    let losses = bench.json(&["list"]).iter().map(first_loss).collect_vec();
    assert!((losses[0] - losses[1]).abs() < 1e-4, "{losses:?}");
}
