//! The first paper's stages.

use super::*;

const ALL: [&str; 7] = ["na", "generator", "gan-id", "gan-id-tr", "gan-id-all", "cyclegan", "cyclegan-all"];

#[test]
fn seven_experiments_share_one_classifier_and_fill_the_tables() {
    let bench = Bench::new();
    bench.ok(&[&["run"][..], &ALL].concat());
    let runs = bench.json(&["list"]);
    assert_eq!(runs.iter().map(|run| run["stage"].as_str().unwrap()).counts()["classifier"], 1);
    assert_eq!(runs.iter().filter(|run| run["status"] == "finished").count(), 7);

    let csv = bench.ok(&["report", "accuracy", "--format", "csv"]);
    assert!(csv.starts_with("experiment,variant,stage,split,seeds,all,source,target,new,"), "{csv}");
    let rows = bench.json(&["report", "accuracy"]);
    assert_eq!(rows.iter().map(|row| row["experiment"].as_str().unwrap()).dedup().collect_vec(), ALL);
    assert_eq!([&rows[10]["labels_from"], &rows[12]["labels_from"]], ["a", "a b"]);
    assert!(bench.json(&["report", "accuracy", "na", "--split", "validation"])[0]["new"].is_null());

    let cells = bench.json(&["report", "confusion", "na", "--device", "b"]);
    let right: u64 = cells.iter().filter(|c| c["true"] == c["predicted"]).map(|c| c["clips"].as_u64().unwrap()).sum();
    assert!((rows[0]["device_b"].as_f64().unwrap() - right as f64 / 6.0 * 100.0).abs() < 1e-9);

    bench.ok(&[&["run"][..], &ALL].concat());
    assert!(
        runs.iter().all(|run| !attempt(run, 2).exists() && !attempt(run, 1).join("checkpoint.safetensors").exists())
    );
}

#[test]
fn each_augmentation_reaches_the_resnet() {
    let bench = Bench::new();
    bench.ok(&["run", "na"]);
    for switch in ["roll=true", "time_warp=3", "mixstyle=1", "mixup=0.8", "spec_augment=0.2"] {
        bench.ok(&["run", "na", "--set", &format!("classifier.augment.{switch}")]);
    }
    assert_eq!(bench.json(&["list"]).iter().map(|run| weights(&attempt(run, 1)).0).unique().count(), 6);
}

#[test]
fn lsd_equals_the_distance_between_the_files_and_falls_with_adaptation() {
    let bench = Bench::new();
    bench.ok(&["run", "generator", "--set", "adapt.epochs=60", "--set", "adapt.validate_every=60"]);
    let mel = |class, take, device| {
        let sound = audio::read(&bench.corpus().join(format!("{class}-{take}-{device}.wav"))).unwrap();
        features::Kind::Mel(features::Settings::default()).extractor().compute(&sound)
    };
    let mut frames = Vec::new();
    for (class, take) in itertools::iproduct!(common::CLASSES, [6, 7]) {
        let squares =
            mel(class, take, "a").into_iter().zip(mel(class, take, "c")).map(|(a, c)| f64::from(a - c).powi(2));
        frames.extend(squares.collect_vec().chunks(40).map(|frame| (frame.iter().sum::<f64>() / 40.0).sqrt()));
    }
    let rows = bench.json(&["report", "lsd"]);
    let figure = |row: usize, column: &str| rows[row][column].as_f64().unwrap();
    assert!((figure(0, "new") - 10.0 * frames.iter().sum::<f64>() / frames.len() as f64).abs() < 1e-5);
    assert_eq!(figure(0, "source"), 0.0);
    assert!(figure(1, "device_b") < 0.8 * figure(0, "device_b"), "{rows:#?}");
}

#[test]
fn a_stopped_and_resumed_run_equals_an_unbroken_one() {
    let bench = Bench::new();
    let run = ["run", "cyclegan", "--set", "classifier.epochs=1000", "--set", "adapt.epochs=700"];
    bench.ok(&[&run[..], &["--detach"]].concat());
    for name in ["classifier", "adapt"] {
        let running = bench.wait_for(|run| run["stage"] == name && run["step"].as_u64() > Some(0));
        let id = running["id"].as_str().unwrap();
        bench.ok(&["stop", id]);
        assert_eq!(stage(&bench, name)["status"], "stopped");
        bench.ok(&["resume", id]);
    }
    bench.ok(&[&run[..], &["na", "--again"]].concat());
    for name in ["classifier", "adapt"] {
        let (resumed, unbroken) = (attempt(&stage(&bench, name), 2), attempt(&stage(&bench, name), 3));
        assert!(fs::read_to_string(resumed.join("log")).unwrap().contains("going on from step"));
        assert!(!fs::read_to_string(unbroken.join("log")).unwrap().contains("going on from step"));
        assert!(logged(&resumed) == logged(&unbroken) && weights(&resumed) == weights(&unbroken), "{name} differs");
    }
}

#[test]
fn validation_chooses_the_checkpoint_and_test_audio_changes_nothing() {
    let [bench, other] = [Bench::new(), Bench::new()];
    for (take, device) in itertools::iproduct!([6, 7], ["a", "b"]) {
        let file = |class| other.corpus().join(format!("{class}-{take}-{device}.wav"));
        let (metro, park) = (fs::read(file("metro")).unwrap(), fs::read(file("park")).unwrap());
        fs::write(file("metro"), park).and(fs::write(file("park"), metro)).unwrap();
    }
    let [ours, theirs] = [&bench, &other].map(|bench| {
        bench.ok(&["run", "gan-id-all", "--set", "adapt.epochs=10"]);
        stage(bench, "adapt")
    });
    assert_ne!(ours["id"], theirs["id"]);
    assert!(weights(&attempt(&ours, 1)) == weights(&attempt(&theirs, 1)));

    let validations = logged(&attempt(&ours, 1)).into_iter().filter_map(|(epoch, entry)| match entry {
        Entry::Validation { validation } => Some((epoch, validation.accuracy)),
        Entry::Step { .. } => None,
    });
    let validations = validations.collect_vec();
    assert_eq!(validations.iter().map(|(epoch, _)| *epoch).collect_vec(), [3, 6, 9, 10]);
    let (epoch, accuracy) = validations.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
    assert_eq!(weights(&attempt(&ours, 1)).1["epoch"], epoch);
    assert_eq!(bench.json(&["report", "accuracy", "--split", "validation"])[1]["all"], accuracy);
}
