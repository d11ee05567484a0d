//! Settings that would give a useless or mislabelled run.

use sceneshift::experiment::Workspace;

use super::*;

fn run_with<'a>(names: &[&'a str], settings: &[&'a str]) -> Vec<&'a str> {
    let flags = settings.iter().flat_map(|setting| ["--set", setting]);
    ["run"].into_iter().chain(names.iter().copied()).chain(flags).collect()
}

#[test]
fn a_schedule_that_leaves_the_teacher_random_needs_consent_which_changes_no_run_id() {
    let bench = Bench::new();
    let refusal = bench.refused(&run_with(&["eat-finetune"], &["pretrain.allow_random_teacher=false"]));
    // 0.9 x 0.92 x 0.94 x 0.96 x 0.98 over the ramp of five steps.
    assert!(refusal.contains("would end with 73% of its random initial weights"), "{refusal}");
    let dry_run = bench.refused(&["run", "eat-finetune", "--dry-run", "--set", "pretrain.allow_random_teacher=false"]);
    assert_eq!(dry_run, refusal);
    assert!(bench.json(&["list"]).is_empty());

    bench.ok(&["run", "eat-finetune"]);
    bench.ok(&run_with(&["eat-finetune"], &["pretrain.allow_random_teacher=false"]));
    assert_eq!(bench.json(&["list"]).len(), 3);
}

#[test]
fn paper_size_takes_the_long_ramp_and_small_size_keeps_the_short_one() {
    let bench = Bench::new();
    for (size, expected) in [("paper", 5.0), ("small", 0.25)] {
        let root = bench.path().join(size);
        bench.ok(&["init", root.to_str().unwrap(), "--corpus", bench.corpus().to_str().unwrap(), "--size", size]);
        let (_, experiment) = Workspace::open(&root).unwrap().experiment("eat-finetune", &[]).unwrap();
        assert_eq!(experiment.settings[0].pretrain.ema_ramp, expected);
    }
}

#[test]
fn init_fits_eat_frames_to_the_clips() {
    for (seconds, size, expected) in
        [(1, "paper", 112), (1, "small", 112), (5, "paper", 512), (10, "paper", 1024), (30, "small", 512)]
    {
        let bench = Bench::empty();
        for (class, index) in itertools::iproduct!(1..=2, 1..=4) {
            let samples =
                (0..seconds * 8000).map(|time| (0.01 * (class * 5 + index) as f32 * time as f32).sin()).collect();
            let path = bench.corpus().join(format!("class{class}/take{class}{index}.wav"));
            audio::write(&path, &audio::Sound { rate: 8000, samples }, audio::Depth::Float32).unwrap();
        }
        bench.ok(&[
            "init",
            bench.path().to_str().unwrap(),
            "--corpus",
            bench.corpus().to_str().unwrap(),
            "--size",
            size,
        ]);
        let (_, experiment) = Workspace::open(bench.path()).unwrap().experiment("eat-finetune", &[]).unwrap();
        assert_eq!(experiment.settings[0].eat.frames, expected, "{seconds} s at {size} size");
    }
}

#[test]
fn a_key_without_effect_is_refused_wherever_it_is_set() {
    let bench = Bench::new();
    for (name, setting, expected) in [
        ("gan-id", "adapt.cycle=3", "with adapt.model = \"gan\""),
        ("generator", "adapt.discriminator_width=3", "with adapt.model = \"generator\""),
        ("band-matching", "adapt.epochs=3", "with adapt.model = \"band-matching\""),
        ("cyclegan", "adapt.kl_batch=3", "while adapt.kl is 0"),
        ("na", "classifier.augment.mixstyle_alpha=1", "while classifier.augment.mixstyle is 0"),
        ("na", "corpus.split_seed=3", "corpus's lists give every split"),
    ] {
        let (key, value) = setting.split_once('=').unwrap();
        bench.write("experiments/stated.toml", &format!("extends = '{name}'\n{key} = {value}"));
        bench.write("experiments/swept.toml", &format!("extends = '{name}'\nsweep.{key} = [{value}]"));
        for command in [run_with(&[name], &[setting]), vec!["run", "stated"], vec!["run", "swept", "--seeds", "1,2"]] {
            let refusal = bench.refused(&command);
            assert!([key, "no effect", expected].iter().all(|part| refusal.contains(part)), "{refusal}");
        }
    }
    bench.write(
        "experiments/mixed.toml",
        "extends = 'base'\nsweep.adapt = { model = ['gan', 'cyclegan'], cycle = [1, 2] }",
    );
    assert!(bench.refused(&["run", "mixed"]).contains("split the sweep"));
    assert!(bench.json(&["list"]).is_empty());

    // The seed also chooses which labels are hidden.
    bench.ok(&run_with(&["eat-scratch"], &["corpus.split_seed=3", "finetune.steps=2"]));
}

#[test]
fn an_override_applies_only_to_the_experiments_that_it_affects() {
    let bench = Bench::new();
    bench.ok(&["run", "gan-id"]);
    bench.ok(&run_with(&["gan-id", "cyclegan"], &["adapt.cycle=3"]));
    assert_eq!(bench.json(&["list"]).iter().filter(|run| run["stage"] == "adapt").count(), 2);
}

#[test]
fn a_gan_that_stays_at_the_identity_says_so() {
    let bench = Bench::new();
    let schedule = ["adapt.epochs=60", "adapt.validate_every=10"];
    bench.ok(&run_with(&["cyclegan"], &[&schedule[..], &["adapt.identity=1000", "adapt.cycle=1000"]].concat()));
    bench.ok(&run_with(&["gan-id-tr"], &schedule));
    let runs = bench.json(&["list"]);
    let find_run = |name: &str| runs.iter().find(|run| run["experiments"] == serde_json::json!([name])).unwrap();
    let detail = find_run("cyclegan")["detail"].to_string();
    assert!(detail.contains("collapsed to the identity and adapts nothing; lower adapt.identity (1000)"), "{detail}");
    assert!(!find_run("gan-id-tr")["detail"].to_string().contains("collapsed"));

    let log = log(find_run("cyclegan"));
    assert!(log.find("collapsed").unwrap() < log.find("epoch 60").unwrap(), "{log}");
}

#[test]
fn an_exported_checkpoint_brings_its_own_statistics_and_head_count() {
    let bench = Bench::new();
    bench.ok(&["run", "eat-finetune", "--set", "finetune.steps=2"]);
    let pretrain = stage(&bench, "pretrain");
    let checkpoint = bench.path().join("encoder.safetensors");
    bench.ok(&["export", pretrain["id"].as_str().unwrap(), "--weights", checkpoint.to_str().unwrap()]);
    let bytes = fs::read(&checkpoint).unwrap();
    let tensors = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    assert_eq!(tensors.tensor("model.fixed_positional_encoder.positions").unwrap().shape(), [1, 6144, 16]);

    let finetune = "finetune = { from = 'published', checkpoint = 'encoder.safetensors', steps = 2 }";
    bench.write("experiments/reloaded.toml", &format!("extends = 'base'\n{finetune}"));
    assert!(bench.refused(&["run", "reloaded", "--set", "eat.heads=4"]).contains("set eat.heads = 2"));
    bench.ok(&["run", "reloaded"]);
    // With the same encoder, statistics and seed, fine-tuning gives the same weights.
    let runs = bench.json(&["list"]).into_iter().filter(|run| run["stage"] == "finetune").collect_vec();
    let [direct, reloaded] = [0, 1].map(|index| weights(&attempt(&runs[index], 1)).0);
    assert!(direct == reloaded);
}
