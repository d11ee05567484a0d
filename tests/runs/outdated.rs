//! Results whose inputs have changed since they were trained.

use std::fs::File;
use std::time::SystemTime;

use super::*;

fn edit_manifest(bench: &Bench, from: &str, to: &str) {
    let manifest = fs::read_to_string(bench.corpus().join("manifest.csv")).unwrap();
    assert!(manifest.contains(from), "{from}");
    bench.write("corpus/manifest.csv", &manifest.replace(from, to));
}

/// The `outdated` column of `report accuracy`, with "" for a current row.
fn read_causes(bench: &Bench, experiment: &str) -> Vec<String> {
    let rows = bench.json(&["report", "accuracy", experiment]);
    rows.iter().map(|row| row["outdated"].as_str().unwrap_or_default().to_owned()).collect()
}

fn get_clip_path(bench: &Bench) -> String {
    bench.corpus().join("park-6-a.wav").to_str().unwrap().into()
}

/// Standard error of a successful `predict`, which names the run.
fn predict(bench: &Bench, target: &str) -> String {
    let output = bench.output(&["predict", target, &get_clip_path(bench)]);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

fn refuse_prediction(bench: &Bench, target: &str) -> String {
    bench.refused(&["predict", target, &get_clip_path(bench)])
}

/// Flips one bit of a sample, and keeps the size.
fn modify_audio(path: &Path) {
    let mut bytes = fs::read(path).unwrap();
    bytes[1000] ^= 1;
    fs::write(path, bytes).unwrap();
}

/// Makes a training clip larger than a check hashes. The added bytes take no disk space.
fn enlarge_clip(bench: &Bench) {
    File::options().write(true).open(bench.corpus().join("park-1-a.wav")).unwrap().set_len(1 << 31).unwrap();
}

fn remove_directory(bench: &Bench, relative_path: &str) {
    fs::remove_dir_all(bench.path().join(relative_path)).unwrap();
}

fn write_impulse_response(path: &Path, samples: &[f32]) {
    audio::write(path, &audio::Sound { rate: 44_100, samples: samples.into() }, audio::Depth::Float32).unwrap();
}

#[test]
fn a_corrected_label_outdates_a_result_in_every_format_and_for_predict() {
    let bench = Bench::new();
    bench.ok(&["run", "na", "generator"]);
    let old_id = stage(&bench, "classifier")["id"].as_str().unwrap().to_owned();
    assert_eq!(read_causes(&bench, "generator"), ["", ""]);

    edit_manifest(&bench, "park-0-a.wav,park", "park-0-a.wav,metro");
    assert_eq!(read_causes(&bench, "generator"), ["the corpus has changed"; 2]);
    assert!(refuse_prediction(&bench, "na").contains("na is outdated: the corpus has changed"));
    assert!(predict(&bench, &old_id).contains(&old_id));
    let weights_path = bench.path().join("weights.safetensors");
    assert!(bench.refused(&["export", "na", "--weights", weights_path.to_str().unwrap()]).contains("is outdated"));
    for (table, format) in itertools::iproduct!(["accuracy", "lsd", "confusion", "clips"], ["text", "md", "latex"]) {
        let text = bench.ok(&["report", table, "na", "--format", format]);
        assert!(text.lines().any(|line| !line.starts_with('%') && line.contains("na (outdated)")), "{text}");
    }
    for table in ["accuracy", "lsd", "confusion", "clips"] {
        let csv = bench.ok(&["report", table, "na", "--format", "csv"]);
        assert!(
            csv.lines().count() > 1 && csv.lines().skip(1).all(|line| line.contains("the corpus has changed")),
            "{csv}"
        );
    }
    let figure_paths = bench.ok(&["export", "na", "--figures", bench.path().join("figures").to_str().unwrap()]);
    let matrix_path = figure_paths.lines().find(|path| path.ends_with("confusion-outdated-all.svg")).unwrap();
    assert!(fs::read_to_string(matrix_path).unwrap().contains("(outdated)"));

    bench.ok(&["run", "na"]);
    assert_eq!(read_causes(&bench, "na"), ["", "the corpus has changed"]);
    assert!(!predict(&bench, "na").contains(&old_id));
    let table = bench.ok(&["report", "accuracy", "--baseline", "na", "--sort", "target"]);
    let rows = table.lines().skip(2).take(3).collect_vec();
    assert!(rows[0].contains("baseline") && !rows[0].contains("corpus="), "{table}");
    assert!(rows[1..].iter().all(|row| row.contains("(outdated)") && !row.contains('*')), "{table}");
    assert!(!table.contains("Best on"), "{table}");

    // The contents decide, and not the order of the runs.
    edit_manifest(&bench, "park-0-a.wav,metro", "park-0-a.wav,park");
    assert_eq!(read_causes(&bench, "generator"), ["", ""]);
    assert!(predict(&bench, "na").contains(&old_id));
}

#[test]
fn touched_audio_is_current_and_modified_audio_is_outdated_even_if_nothing_can_be_written() {
    let bench = Bench::new();
    bench.ok(&["run", "na"]);
    let clip_path = bench.corpus().join("park-0-a.wav");
    File::open(&clip_path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(read_causes(&bench, "na"), [""]);

    // A file in place of a directory makes writes fail for root too.
    for directory in ["cache/contents", "runs/corpora"] {
        remove_directory(&bench, directory);
        bench.write(directory, "");
    }
    assert_eq!(read_causes(&bench, "na"), [""]);
    assert!(!predict(&bench, "na").contains("unverified"));
    modify_audio(&clip_path);
    assert_eq!(read_causes(&bench, "na"), ["the corpus has changed"]);
    assert!(refuse_prediction(&bench, "na").contains("the corpus has changed"));
}

#[test]
fn too_much_modified_audio_is_unverified_and_a_changed_label_still_shows() {
    let bench = Bench::new();
    bench.ok(&["run", "na"]);
    enlarge_clip(&bench);
    let expected = "The corpus is unverified: 1 audio file may have changed.";
    assert_eq!(read_causes(&bench, "na"), [""]);
    assert!(bench.ok(&["report", "accuracy"]).contains(expected));
    let csv_output = bench.output(&["report", "accuracy", "--format", "csv"]);
    assert!(String::from_utf8(csv_output.stderr).unwrap().contains(expected));
    assert!(predict(&bench, "na").contains(expected));

    remove_directory(&bench, "cache");
    edit_manifest(&bench, "park-0-a.wav,park", "park-0-a.wav,metro");
    assert_eq!(read_causes(&bench, "na"), ["the corpus has changed"]);
}

#[test]
fn no_audio_is_read_while_the_metadata_is_as_a_launch_recorded_it() {
    let bench = Bench::new();
    bench.ok(&["run", "na"]);
    remove_directory(&bench, "cache");
    let clip_path = bench.corpus().join("park-0-a.wav");
    let modification_time = fs::metadata(&clip_path).unwrap().modified().unwrap();
    modify_audio(&clip_path);
    File::open(&clip_path).unwrap().set_modified(modification_time).unwrap();
    assert!(!predict(&bench, "na").contains("unverified"));
    assert_eq!(read_causes(&bench, "na"), [""]);
}

#[test]
fn the_newest_run_is_not_taken_for_the_current_one_without_a_cache_or_the_corpus() {
    let bench = Bench::new();
    bench.ok(&["run", "na", "gan-id-tr"]);
    let correct_id = stage(&bench, "classifier")["id"].as_str().unwrap().to_owned();
    edit_manifest(&bench, "park-0-a.wav,park", "park-0-a.wav,metro");
    bench.ok(&["run", "na"]);
    edit_manifest(&bench, "park-0-a.wav,metro", "park-0-a.wav,park");

    // Version 0.1.0 wrote no `runs/corpora`.
    for directory in ["cache", "runs/corpora"] {
        remove_directory(&bench, directory);
        assert_eq!(read_causes(&bench, "gan-id-tr"), ["", ""]);
        assert_eq!(read_causes(&bench, "na"), ["", "the corpus has changed"]);
        assert!(predict(&bench, "na").contains(&correct_id));
    }

    let moved_corpus = bench.path().join("moved");
    fs::rename(bench.corpus(), &moved_corpus).unwrap();
    assert_eq!(read_causes(&bench, "gan-id-tr"), ["", ""]);
    assert_eq!(read_causes(&bench, "na"), ["", ""]);
    assert!(bench.refused(&["predict", "na", moved_corpus.to_str().unwrap()]).contains("na has several models"));
}

#[test]
fn the_content_cache_of_version_0_1_0_identifies_a_corpus_without_its_audio() {
    let bench = Bench::new();
    bench.ok(&["run", "na"]);
    remove_directory(&bench, "runs/corpora");
    let cache_path = sceneshift::files::paths(&bench.path().join("cache/contents")).exactly_one().ok().unwrap();
    let legacy_path = cache_path.to_str().unwrap().replace(&format!("-r{}.json", audio::DECODER_REVISION), ".json");
    fs::rename(&cache_path, legacy_path).unwrap();
    fs::remove_file(bench.corpus().join("park-1-a.wav")).unwrap();
    assert!(!predict(&bench, "na").contains("unverified"));
    edit_manifest(&bench, "park-0-a.wav,park", "park-0-a.wav,metro");
    assert_eq!(read_causes(&bench, "na"), ["the corpus has changed"]);
}

#[test]
fn inputs_that_have_moved_are_checked_where_the_experiment_now_has_them() {
    let bench = Bench::new();
    let write_experiment = |directory: &str| {
        let settings = format!("extends = 'na'\nclassifier.responses = {{ share = 1, folder = '{directory}' }}");
        bench.write("experiments/mine.toml", &settings);
    };
    write_impulse_response(&bench.path().join("responses/microphone.wav"), &[1.0, 0.5]);
    write_experiment("responses");
    bench.ok(&["run", "na", "mine"]);

    fs::rename(bench.corpus(), bench.path().join("moved")).unwrap();
    fs::rename(bench.path().join("responses"), bench.path().join("moved-responses")).unwrap();
    bench.write("sceneshift.toml", "compute = 'cpu'\ncorpus.path = 'moved'");
    write_experiment("moved-responses");
    assert_eq!([read_causes(&bench, "na"), read_causes(&bench, "mine")], [[""], [""]]);
    write_impulse_response(&bench.path().join("moved-responses/microphone.wav"), &[1.0, -0.5]);
    assert_eq!(read_causes(&bench, "mine"), ["the impulse responses have changed"]);

    let manifest = fs::read_to_string(bench.path().join("moved/manifest.csv")).unwrap();
    bench.write("moved/manifest.csv", &manifest.replace("park-6-b.wav,park", "park-6-b.wav,metro"));
    bench.ok(&["run", "na"]);
    assert_eq!(read_causes(&bench, "na"), ["", "the corpus has changed"]);
}

#[test]
fn only_the_inputs_of_what_is_shown_are_checked() {
    let bench = Bench::new();
    bench.write("experiments/other.toml", "extends = 'na'\ncorpus.source_device = 'b'");
    bench.ok(&["run", "na", "other"]);
    // A check records each corpus that it opens.
    remove_directory(&bench, "runs/corpora");
    let count_records = || sceneshift::files::paths(&bench.path().join("runs/corpora")).count();
    bench.ok(&["report", "settings"]);
    predict(&bench, stage(&bench, "classifier")["id"].as_str().unwrap());
    assert_eq!(count_records(), 0);
    bench.ok(&["report", "accuracy", "na", "--baseline", "na"]);
    assert_eq!(count_records(), 1);
    bench.ok(&["report", "accuracy", "na", "--baseline", "other"]);
    assert_eq!(count_records(), 2);
}

#[test]
fn a_retrained_classifier_outdates_the_adapter_until_that_is_retrained() {
    let bench = Bench::new();
    bench.ok(&["run", "generator"]);
    bench.ok(&["run", "na", "--again"]);
    assert_eq!(read_causes(&bench, "generator"), ["", "it used an earlier training of its classifier run"]);
    assert!(!bench.ok(&["report", "accuracy"]).contains("Best on"));
    assert!(refuse_prediction(&bench, "generator").contains("`sceneshift run generator --again`"));
    bench.ok(&["run", "generator", "--again"]);
    assert_eq!(read_causes(&bench, "generator"), ["", ""]);
    assert!(bench.ok(&["report", "accuracy"]).contains("Best on"));
}

#[test]
fn changed_impulse_responses_outdate_a_classifier_and_its_adapter() {
    let bench = Bench::new();
    let response_path = bench.path().join("responses/microphone.wav");
    write_impulse_response(&response_path, &[1.0, 0.5]);
    let settings = "extends = 'generator'\nclassifier.responses = { share = 1, folder = 'responses' }";
    bench.write("experiments/mine.toml", settings);
    bench.ok(&["run", "mine"]);
    assert_eq!(read_causes(&bench, "mine"), ["", ""]);
    fs::rename(&response_path, bench.path().join("responses/renamed.wav")).unwrap();
    assert_eq!(read_causes(&bench, "mine"), ["", ""]);
    write_impulse_response(&bench.path().join("responses/renamed.wav"), &[1.0, -0.5]);
    assert_eq!(read_causes(&bench, "mine"), ["the impulse responses have changed"; 2]);
    assert!(refuse_prediction(&bench, "mine").contains("the impulse responses have changed"));
}

#[test]
fn a_replaced_checkpoint_outdates_fine_tuning_and_its_thresholds() {
    let bench = Bench::new();
    bench.ok(&["run", "eat-finetune", "--seeds", "1,2"]);
    let runs = bench.json(&["list"]);
    let pretrain_runs = runs.iter().filter(|run| run["stage"] == "pretrain").collect_vec();
    let checkpoint_path = bench.path().join("encoder.safetensors");
    let export_checkpoint = |run: &Value| {
        bench.ok(&["export", run["id"].as_str().unwrap(), "--weights", checkpoint_path.to_str().unwrap()])
    };
    export_checkpoint(pretrain_runs[0]);
    let settings = "extends = 'base'\nfinetune = { from = 'published', checkpoint = 'encoder.safetensors' }";
    bench.write("experiments/mine.toml", settings);
    bench.ok(&["run", "mine"]);
    assert_eq!(read_causes(&bench, "mine"), [""]);

    export_checkpoint(pretrain_runs[1]);
    assert_eq!(read_causes(&bench, "mine"), ["the checkpoint has changed"]);
    assert_eq!(bench.json(&["report", "thresholds", "mine"])[0]["outdated"], "the checkpoint has changed");
    assert!(refuse_prediction(&bench, "mine").contains("the checkpoint has changed"));
    bench.ok(&["run", "mine"]);
    assert_eq!(read_causes(&bench, "mine"), ["", "the checkpoint has changed"]);
}

#[test]
fn a_changed_pretraining_corpus_outdates_every_later_stage() {
    let bench = Bench::new();
    for index in 1..=2 {
        let samples = (0..9000).map(|time| (0.3 * index as f32 * time as f32).sin()).collect();
        let path = bench.path().join(format!("more/{index}.wav"));
        audio::write(&path, &audio::Sound { rate: 16_000, samples }, audio::Depth::Float32).unwrap();
    }
    bench.write("more/manifest.csv", "file,label\n1.wav,park\n2.wav,metro\n");
    bench.write("experiments/mine.toml", "extends = 'eat-finetune'\npretrain.corpora = [{ path = 'more' }]");
    bench.ok(&["run", "mine"]);
    assert_eq!(read_causes(&bench, "mine"), ["", ""]);
    bench.write("more/manifest.csv", "file,label\n1.wav,park\n");
    assert_eq!(read_causes(&bench, "mine"), ["the corpus more has changed"; 2]);
}
