//! What is wrong with a corpus reaches the user at `init`, at `run` and in the workbench.

use super::*;
use common::Bench;
use common::terminal::Workbench;

/// The standard error of `init` for another workspace on the bench's corpus.
fn run_init(bench: &Bench) -> String {
    let workspace = bench.path().join("another");
    let output = bench.output(&["init", workspace.to_str().unwrap(), "--corpus", bench.corpus().to_str().unwrap()]);
    assert!(output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_scored_class_without_a_training_clip_stops_the_run() {
    for file in ["park-7-a.wav", "park-4-b.wav"] {
        let bench = Bench::new();
        let manifest = fs::read_to_string(bench.corpus().join("manifest.csv")).unwrap();
        bench.write("corpus/manifest.csv", &manifest.replace(&format!("{file},park"), &format!("{file},prak")));
        bench.write("theirs.csv", &format!("file,predicted\n{file},park\n"));
        let predictions = bench.path().join("theirs.csv");
        let import = bench.refused(&["import", "theirs", predictions.to_str().unwrap()]);
        for message in [run_init(&bench), bench.refused(&["run", "na"]), import] {
            assert!(
                message.contains(&format!("\"prak\" has no training clip, but is scored, as in {file}")),
                "{message}"
            );
            assert!(message.contains("did you mean \"park\"?"), "{message}");
        }
        assert!(bench.json(&["list"]).is_empty());
    }
}

#[test]
fn a_silent_clip_is_reported_everywhere() {
    let bench = Bench::new();
    record(bench.corpus().join("park-0-a.wav"), &[0.0; 26_000]);
    let _worker_lock = bench.keep_worker_out();
    let run = bench.output(&["run", "na", "--detach"]);
    assert!(run.status.success());
    let check = bench.ok(&["data", "check", bench.corpus().to_str().unwrap()]);
    for message in [run_init(&bench), String::from_utf8(run.stderr).unwrap(), check] {
        assert!(message.contains("park-0-a.wav: the clip is silent"), "{message}");
    }
    Workbench::open(&bench).press("\r").see("park-0-a.wav: the clip is silent");
}

#[test]
fn predict_reports_silent_clips() {
    let bench = Bench::new();
    bench.ok(&["run", "na"]);
    let silent_path = bench.path().join("muted.wav");
    record(silent_path.clone(), &[0.0; 26_000]);
    let audible_path = bench.corpus().join("park-0-a.wav");
    let output = bench.output(&["predict", "na", audible_path.to_str().unwrap(), silent_path.to_str().unwrap()]);
    assert!(output.status.success());
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(message.contains("muted.wav: the clip is silent") && !message.contains("park-0-a"), "{message}");
}

#[test]
fn a_device_with_only_silence_stops_the_run() {
    for level in [0.0, 0.25] {
        let bench = Bench::new();
        for (class, take) in iproduct!(common::CLASSES, [6, 7]) {
            record(bench.corpus().join(format!("{class}-{take}-c.wav")), &[level; 26_000]);
        }
        for message in [run_init(&bench), bench.refused(&["run", "na"])] {
            assert!(message.contains("every clip of device c is silent"), "{message}");
        }
    }
}

#[test]
fn a_sampled_check_finds_every_missing_file() {
    let directory = recorded(MANIFEST);
    fs::remove_file(directory.path().join("x/4-a.wav")).unwrap();
    put(directory.path().join("x/2-a.wav"), "");
    let found = sceneshift::corpus::check_sample(&open(&directory), 1, QUIET);
    assert_eq!(found.iter().map(ToString::to_string).collect_vec(), ["x/4-a.wav: the file is missing"]);
}

#[test]
fn audio_that_cannot_be_decoded_is_an_error_and_an_unknown_extension_a_warning() {
    let directory = tempdir().unwrap();
    record_files(
        directory.path(),
        iproduct!(["bus", "park"], 0..5).map(|(class, index)| format!("{class}/{index}.wav")),
    );
    let undecodable = ["cafe/a.wma", "cafe/b.APE", "park/c.amr"];
    undecodable.iter().for_each(|file| put(directory.path().join(file), file));
    touch(directory.path(), &["bus/memo", "bus/notes.txt"]);
    let found = problems(&directory);
    assert_eq!(found.len(), 4, "{found:?}");
    for (problem, file) in found.iter().zip(undecodable) {
        assert!(problem.starts_with(&format!("!{file}: ")), "{problem}");
    }
    assert!(found[3].starts_with("skipped 1 file without an audio extension, such as bus/memo"));
}

#[test]
fn a_check_says_which_columns_it_used_and_which_splits_it_made() {
    let rows = (0..20).map(|index| format!("{index}.wav,bus,rain\n")).collect::<String>();
    let directory = recorded(&format!("file,Class,weather\n{rows}"));
    let bench = Bench::empty();
    let run_check = |format| bench.ok(&["data", "check", directory.path().to_str().unwrap(), "--format", format]);
    let text = run_check("text");
    assert!(text.contains("Columns used: Class as label, file. Ignored: weather."), "{text}");
    assert!(text.contains("Splits: validation and test made by sceneshift"), "{text}");
    let json: serde_json::Value = serde_json::from_str(&run_check("json")).unwrap();
    assert_eq!(json["ignored_columns"], serde_json::json!(["weather"]));
    assert_eq!(json["created_splits"], serde_json::json!(["validation", "test"]));
    assert_eq!(open(listed(MANIFEST)).provenance.describe()[1], "Splits: as given; sceneshift made none.");
}

#[test]
fn labels_that_were_not_read_are_pointed_out() {
    let directory = recorded("file,genre\n1.wav,jazz\n");
    assert!(problems(&directory)[0].ends_with("if genre holds the labels, name it \"label\""));
    fs::remove_file(directory.path().join("manifest.csv")).unwrap();
    put(directory.path().join("labels.csv"), "file,label\n1.wav,jazz\n");
    assert!(problems(&directory)[0].starts_with("labels.csv: its labels were not read"));
}
