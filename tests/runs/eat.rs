//! The second paper's stages.

use sceneshift::corpus::Split;
use serde::de::IgnoredAny;

use super::*;

/// Each run's weights, in the order of the chain.
fn trained(bench: &Bench, args: &[&str]) -> Vec<Vec<(String, Vec<u8>)>> {
    bench.ok(&[&["run"], args].concat());
    bench.json(&["list"]).iter().map(|run| weights(&attempt(run, 1)).0).collect()
}

/// The files whose labels `run` was not shown.
fn pool(run: &Value) -> Vec<String> {
    outputs(run).listing.clips.into_iter().filter(|clip| clip.split == Split::Train).map(|clip| clip.file).collect()
}

fn relabel(bench: &Bench, label: impl Fn(&str, &str) -> &'static str) {
    let manifest = fs::read_to_string(bench.corpus().join("manifest.csv")).unwrap();
    let mut rows = manifest.lines().map(|row| row.split(',').collect_vec()).collect_vec();
    rows[1..].iter_mut().for_each(|row| row[1] = label(row[0], row[1]));
    bench.write("corpus/manifest.csv", &rows.iter().map(|row| row.join(",")).join("\n"));
}

/// The class `steps` after `label`.
fn after(label: &str, steps: usize) -> &'static str {
    common::CLASSES[(common::CLASSES.iter().position(|class| *class == label).unwrap() + steps) % 3]
}

#[test]
fn the_four_experiments_pre_train_once_and_fine_tune_from_that_once() {
    let bench = Bench::new();
    bench.ok(&["run", "eat-scratch", "eat-finetune", "eat-self-training", "eat-thresholds"]);
    let runs = bench.json(&["list"]);
    let stages = runs.iter().map(|run| run["stage"].as_str().unwrap()).counts();
    assert_eq!(["pretrain", "finetune", "self_train", "knn"].map(|stage| stages[stage]), [1, 2, 5, 3]);

    let rows = bench.json(&["report", "accuracy", "eat-self-training"]);
    let titles = rows.iter().map(|row| format!("{} {}", row["stage"], row["round"]).replace('"', ""));
    assert_eq!(titles.collect_vec(), ["finetune null", "self_train 1", "self_train 2", "knn null"]);
    assert!(rows.iter().all(|row| row["split"] == "test" && row["device_a"].as_f64() > Some(60.0)), "{rows:#?}");

    // kNN adds a bank of the 12 clips whose labels are shown, and changes no weight.
    let [head, knn] = [0, 1].map(|run| arrays::load::<IgnoredAny>(&attempt(&runs[run], 1).join("weights.safetensors")));
    let (head, knn) = (head.unwrap().0, knn.unwrap().0);
    assert!(head.iter().all(|(name, array)| knn[name] == *array));
    assert_eq!(knn["bank.embeddings"].shape.as_slice(), [12, 16]);
}

#[test]
fn hidden_labels_and_test_audio_change_no_weight_but_shown_labels_do() {
    let run = ["eat-self-training", "--set", "self_train.rule=freematch", "--set", "self_train.calibrated=true"];
    let [bench, hidden, shown] = [Bench::new(), Bench::new(), Bench::new()];
    let expected = trained(&bench, &run);
    assert!(expected[1] != expected[2], "the first round must have learnt from the pool");
    let pool = pool(&stage(&bench, "finetune"));
    let is_hidden = |file: &str| pool.iter().any(|hidden| hidden == file);

    relabel(&hidden, |file, label| after(label, usize::from(is_hidden(file))));
    for (class, take, device) in itertools::iproduct!(common::CLASSES, [6, 7], ["a", "b", "c"]) {
        let samples = (0..9000).map(|index| (0.1 * (take * index) as f32).sin()).collect();
        let tone = audio::Sound { rate: 8000, samples };
        audio::write(&hidden.corpus().join(format!("{class}-{take}-{device}.wav")), &tone, audio::Depth::Float32)
            .unwrap();
    }
    assert!(trained(&hidden, &run) == expected);

    relabel(&shown, |file, label| after(label, usize::from(!is_hidden(file))));
    let same = trained(&shown, &run).into_iter().zip(expected).map(|(ours, theirs)| ours == theirs);
    assert_eq!(same.collect_vec(), [true, false, false, false, false]);
}

#[test]
fn a_round_that_accepts_nothing_finishes_says_so_and_equals_fine_tuning() {
    let bench = Bench::new();
    let weights = trained(&bench, &["eat-thresholds", "--set", "self_train.threshold=1"]);
    let round = stage(&bench, "self_train");
    assert!(round["detail"].as_str().unwrap().contains("accepted none of 12 unlabelled clips at 1"), "{round}");
    assert!(weights[1] == weights[2]);

    let goes_on =
        trained(&bench, &["eat-thresholds", "--set", "self_train.threshold=1", "--set", "self_train.restart=false"]);
    assert!(goes_on[3] != weights[1]);
}

#[test]
fn a_round_that_accepts_one_class_finishes_and_says_so() {
    let bench = Bench::new();
    relabel(&bench, |file, label| if file == "park-0-a.wav" { "" } else { after(label, 0) });
    bench.ok(&["run", "eat-thresholds", "--set", "self_train.threshold=0", "--set", "finetune.labels=1"]);
    let round = stage(&bench, "self_train");
    assert!(round["detail"].as_str().unwrap().starts_with("accepted 1 of 1 unlabelled clip at 0, all of one class"));
}

#[test]
fn accumulation_changes_the_losses_by_rounding_alone() {
    let [whole, parts] = [6, 4].map(|at_once| {
        let (bench, sets) =
            (Bench::new(), [format!("pretrain.at_once={}", at_once - 1), format!("finetune.at_once={at_once}")]);
        bench.ok(&["run", "eat-finetune", "--set", &sets[0], "--set", &sets[1]]);
        let steps = ["pretrain", "finetune"]
            .into_iter()
            .flat_map(|name| logged(&attempt(&stage(&bench, name), 1)).into_iter().take(10));
        let losses = steps.flat_map(|(_, entry)| match entry {
            Entry::Step { losses, .. } => losses.into_values().flatten().collect(),
            Entry::Validation { .. } => vec![],
        });
        losses.collect_vec()
    });
    assert_eq!(whole.len(), 40);
    assert!(whole.iter().zip_eq(&parts).all(|(a, b)| (a - b).abs() < 1e-3), "{whole:?}\n{parts:?}");
}

#[test]
fn stopped_and_resumed_stages_equal_unbroken_ones() {
    let [bench, unbroken] = [Bench::new(), Bench::new()];
    let run = ["run", "eat-finetune", "--set", "pretrain.steps=3000", "--set", "finetune.steps=3000", "--detach"];
    bench.ok(&run);
    unbroken.ok(&run);
    for name in ["pretrain", "finetune"] {
        let running = bench.wait_for(|run| run["stage"] == name && run["step"].as_u64() > Some(0));
        let id = running["id"].as_str().unwrap();
        bench.ok(&["stop", id]);
        bench.ok(&["resume", id]);
        let resumed = attempt(&running, 2);
        let unbroken = attempt(&unbroken.wait_for(|run| run["stage"] == name && run["status"] == "finished"), 1);
        assert!(fs::read_to_string(resumed.join("log")).unwrap().contains("going on from step"));
        assert!(logged(&resumed) == logged(&unbroken) && weights(&resumed) == weights(&unbroken), "{name} differs");
    }
}

#[test]
fn at_a_decay_of_one_the_teacher_never_moves() {
    let [trained, first] = ["0.01", "0"].map(|rate| {
        let bench = Bench::new();
        let pretrain = format!(
            "steps = 100000000, warmup = 0, ema = 1, final_ema = 1, allow_random_teacher = true, learning_rate = {rate}"
        );
        bench.write("experiments/mine.toml", &format!("extends = 'eat-finetune'\npretrain = {{ {pretrain} }}"));
        bench.ok(&["run", "mine", "--detach"]);
        let run = bench.wait_for(|run| run["step"].as_u64() > Some(2));
        bench.ok(&["stop", "mine"]);
        let stopped = bench.runs().open(run["id"].as_str().unwrap()).unwrap().requested();
        let (checkpoint, IgnoredAny) = arrays::load(&stopped.checkpoints().next().unwrap()).unwrap();
        ["model.student", "model.teacher"].map(|part| arrays::nested(part, &checkpoint))
    });
    assert!(trained[0] != first[0] && trained[1] == first[0]);
}

#[test]
fn other_corpora_join_by_weight_and_class_but_bring_no_held_out_clip() {
    let bench = Bench::new();
    // A test clip of the target, a copy of another, and a clip of a test group.
    let mut manifest =
        String::from("file,label,group\n../corpus/park-6-a.wav,garden,\ncopy.wav,garden,\n5.wav,Metro,metro-6\n");
    fs::create_dir(bench.path().join("more")).unwrap();
    fs::copy(bench.corpus().join("park-7-a.wav"), bench.path().join("more/copy.wav")).unwrap();
    for (take, label) in ["garden", "garden", "Metro", "beach", "", "Metro"].into_iter().enumerate() {
        let samples = (0..9000).map(|t| (0.3 * (take + 1) as f32 * t as f32).sin()).collect();
        let sound = audio::Sound { rate: 16_000, samples };
        audio::write(&bench.path().join(format!("more/{take}.wav")), &sound, audio::Depth::Float32).unwrap();
        manifest.extend((take < 5).then(|| format!("{take}.wav,{label},\n")));
    }
    bench.write("more/manifest.csv", &manifest);
    let experiment = |garden: &str| {
        let finetune = format!("{{ balanced = false, corpora = [{{ path = 'more', classes.garden = '{garden}' }}] }}");
        let pretrain = "corpora = [{ path = 'more', weight = 12 }]";
        bench.write(
            "experiments/mine.toml",
            &format!("extends = 'eat-finetune'\npretrain.{pretrain}\nfinetune = {finetune}"),
        );
    };
    experiment("prak");
    assert!(bench.refused(&["run", "mine"]).contains("did you mean \"park\"?"));
    experiment("park");
    bench.ok(&["run", "mine"]);
    // 24 clips of weight 10 against 5 of weight 12; then 12 clips against 3.
    assert!(log(&stage(&bench, "pretrain")).contains("20.0% of the draws are from 5 clips of more"));
    assert!(log(&stage(&bench, "finetune")).contains("20.0% of the draws are from 3 clips of more"));
    assert_eq!(bench.json(&["report", "accuracy"])[1]["labels_from"], "a b more");
    assert!(stage(&bench, "finetune")["detail"].as_str().unwrap().contains("left out 3 clips of more"));

    // Other contents under the same path are another model, and no further seed of this one.
    bench.write("more/manifest.csv", &manifest.replace("beach", "garden"));
    bench.ok(&["run", "mine"]);
    let rows = bench.json(&["report", "accuracy"]);
    assert!(rows.len() == 4 && rows.iter().map(|row| (&row["stage"], &row["variant"])).all_unique(), "{rows:#?}");
}

#[test]
fn renamed_groups_show_other_labels_and_so_make_other_runs() {
    let bench = Bench::new();
    bench.ok(&["run", "eat-scratch"]);
    let manifest = fs::read_to_string(bench.corpus().join("manifest.csv")).unwrap();
    bench.write("corpus/manifest.csv", &manifest.replace(",train", "-renamed,train"));
    bench.ok(&["run", "eat-scratch"]);
    let runs = bench.json(&["list"]);
    assert_ne!(pool(&runs[0]), pool(&runs[2]));
}

#[test]
fn targets_that_no_longer_depend_on_the_clip_are_reported_as_collapsed() {
    let pretrain = "pretrain = { steps = 600, learning_rate = 0.02, utterance_weight = 1, decoder_layers = 3 }";
    let [healthy, silent] = [Bench::new(), Bench::new()];
    for (file, number) in fs::read_dir(silent.corpus()).unwrap().map(|entry| entry.unwrap().path()).zip(1u16..) {
        if file.extension().unwrap() == "wav" {
            // Far below the features' floor, yet neither silence nor a copy, which the corpus check refuses.
            let mut samples = vec![0.0; 8000];
            samples[0] = 1e-12 * f32::from(number);
            audio::write(&file, &audio::Sound { rate: 8000, samples }, audio::Depth::Float32).unwrap();
        }
    }
    let warned = [healthy, silent].map(|bench| {
        bench.write("experiments/mine.toml", &format!("extends = 'eat-finetune'\n{pretrain}"));
        bench.ok(&["run", "mine"]);
        stage(&bench, "pretrain")["detail"].as_str().unwrap().contains("collapsed")
    });
    assert_eq!(warned, [false, true]);
}

#[test]
fn each_policy_trains_on_the_labels_that_its_preview_counts() {
    let bench = Bench::new();
    bench.ok(&["run", "eat-threshold-rules"]);
    let idle = bench.refused(&["report", "thresholds", "--rule", "freematch", "--threshold", "0.5"]);
    assert!(idle.contains("leave out --threshold"), "{idle}");
    let rounds = bench.json(&["list"]).into_iter().filter(|run| run["stage"] == "self_train");
    let logs = rounds.map(|run| log(&run)).join("\n");
    let rows = bench.json(&["report", "thresholds"]);
    let trained = rows.iter().filter(|row| row["for_round"] == 1 && !row["accuracy"].is_null()).collect_vec();
    assert_eq!(trained.len(), 6);
    assert!(trained.iter().map(|row| row["accepted"].as_u64()).unique().count() > 2, "{trained:#?}");
    for row in trained {
        let policy = match row["rule"].as_str().unwrap() {
            "fixed" => "at 0.85",
            "flexmatch" => "by flexmatch at 0.85",
            _ => "by freematch",
        };
        let accepted = if row["accepted"] == 0 { "none".into() } else { row["accepted"].to_string() };
        let said = format!("accepted {accepted} of 12 unlabelled clips {policy}, ");
        let is_calibrated = |rest: &str| rest.starts_with("calibrated");
        assert!(
            logs.split(&said).skip(1).any(|rest| is_calibrated(rest) == (row["calibrated"] == "true")),
            "{said}\n{logs}"
        );
    }
}
