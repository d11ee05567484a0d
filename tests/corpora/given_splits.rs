//! Splits that columns, paths and lists give are used or refused, and nothing else is taken for them.

use std::time::{Duration, Instant};

use super::leaks::{CLASSES, list_with_column};
use super::*;

/// Five clips of each class in each of `parents`.
fn create_class_directories(parents: &[&str]) -> TempDir {
    let root = tempdir().unwrap();
    let files = iproduct!(parents, CLASSES, 0..5).map(|(parent, class, index)| format!("{parent}{class}/{index}.wav"));
    record_files(root.path(), files);
    root
}

/// A `metadata.csv` over five clips of each class in each of `directories`.
fn create_audiofolder(label_heading: &str, directories: &[&str]) -> TempDir {
    let root = tempdir().unwrap();
    let mut list = format!("file_name,{label_heading}\n");
    for (directory, index) in iproduct!(directories, 0..10) {
        let file = format!("{directory}/{index}.wav");
        list += &format!("{file},{}\n", CLASSES[index % 2]);
        record_files(root.path(), [file]);
    }
    put(root.path().join("metadata.csv"), list);
    root
}

fn list_top_directories(corpus: &Corpus, split: Split) -> Vec<&str> {
    list_files(corpus, split).into_iter().map(|file| file.split('/').next().unwrap()).dedup().collect()
}

#[test]
fn split_names_are_read_in_any_spelling() {
    for (heading, values) in [
        ("subset", ["Training set", "Validation set", "Test set"]),
        ("set", ["trainset", "valset", "testset"]),
        ("stage", ["train", "dev", "eval"]),
        ("split", ["train", "eval", "test"]),
        ("part", ["train_data", "dev", "held-out"]),
    ] {
        let corpus = open(list_with_column(heading, &values));
        let splits = corpus.clips.iter().map(|clip| clip.split.unwrap()).collect_vec();
        assert_eq!(splits, [Train, Validation, Test].repeat(10), "{heading}");
    }
}

#[test]
fn columns_that_only_resemble_splits_are_ignored() {
    let cases: [(&str, &[&str]); 7] = [
        ("valid", &["true"]),
        ("valid", &["true", "false"]),
        ("status", &["valid"]),
        ("train_audible", &["0", "1"]),
        ("microphone", &["dev1", "dev2"]),
        ("recording", &["indoor", "outdoor"]),
        ("recording", &["mono", "stereo", "binaural"]),
    ];
    let expected = open(list_with_column("note", &[""]));
    for (heading, values) in cases {
        assert_eq!(open(list_with_column(heading, values)).clips, expected.clips, "{heading}");
    }
    let rows = ["train,1,indoor", "val,0,indoor", "test,1,outdoor"];
    let directory = list_with_column("split,is_test,recording", &rows);
    assert_eq!((sizes(&open(&directory)), open(&directory).ungrouped), ([10, 10, 10], false));
}

#[test]
fn a_list_of_bare_names_that_gives_its_splits_is_a_manifest() {
    let root = tempdir().unwrap();
    let mut list = String::from("filename,scene_label,split\n");
    for (split, class) in iproduct!(["train", "validation", "test"], CLASSES) {
        list += &format!("{class}{split},{class},{split}\n");
        record_files(root.path(), [format!("audio/{class}{split}.wav")]);
    }
    put(root.path().join("manifest.csv"), list);
    assert_eq!((open(&root).layout, sizes(&open(&root))), (Layout::Manifest, [2, 2, 2]));
    assert_eq!(problems(&root), [""; 0]);
}

#[test]
fn directories_in_paths_give_splits_or_are_refused() {
    for directories in [["audio_train", "audio_test"], ["development", "evaluation"], ["fold1", "fold2"]] {
        let corpus = open(create_audiofolder("label", &directories));
        assert_eq!((list_top_directories(&corpus, Test), sizes(&corpus)), (vec![directories[1]], [8, 2, 10]));
    }
    for directories in [&["train", "test", "extra"][..], &["extra", "test"]] {
        let message = refusal(&at(&create_audiofolder("label", directories)));
        assert!(message.contains("such as test/ assign splits or folds, but not to extra/0.wav"), "{message}");
    }
    for directories in [["train", "bus"], ["dev1", "dev2"]] {
        assert_eq!(open(create_audiofolder("label", &directories)).provenance.created_splits.len(), 2);
    }
    let root = tempdir().unwrap();
    touch(root.path(), &["bus/train/1.wav", "bus/test/2.wav", "park/train/3.wav", "park/test/4.wav"]);
    assert!(refusal(&at(&root)).contains("is not a corpus"));

    // With a clip directly in each class directory, the layout is recognized, and that clip has no split.
    touch(root.path(), &["bus/5.wav", "park/6.wav"]);
    let message = refusal(&at(&root));
    assert!(message.contains("assign splits or folds, but not to bus/5.wav"), "{message}");
}

#[test]
fn an_audiofolder_never_takes_folds_for_classes() {
    for directories in [&["fold1", "fold2", "fold3"][..], &["train", "test", "extra"]] {
        let root = create_audiofolder("environment", directories);
        assert_eq!(open(&root).classes, [""; 0]);
        assert!(problems(&root)[0].ends_with("if environment holds the labels, name it \"label\""));
    }
}

#[test]
fn eval_is_validation_beside_test() {
    let corpus = open(create_class_directories(&["train/", "eval/", "test/"]));
    let directories = [Train, Validation, Test].map(|split| list_top_directories(&corpus, split));
    assert_eq!(directories, [["train"], ["eval"], ["test"]]);
}

#[test]
fn a_list_anywhere_in_the_corpus_is_fatal_only_if_it_would_change_the_splits() {
    let two_splits = ["train/", "test/"];
    let three_splits = ["train/", "val/", "test/"];
    let cases: [(&[&str], &str, &str, bool); 11] = [
        (&[""], "meta/clips.csv", "file,split\nbus/0.wav,test\nbus/1.wav,train\n", true),
        (&[""], "files_train.txt", "bus/0.wav\n", true),
        (&[""], "meta/lists/files_test.txt", "bus/0 0\n", true),
        (&[""], "test_predictions.csv", "file,label\nbus/0.wav,park\n", false),
        (&[""], "other.csv", "file,split\nelsewhere.wav,test\n", false),
        (&two_splits, "clips.csv", "file,group\ntrain/bus/0.wav,g\ntrain/bus/1.wav,g\n", true),
        (&two_splits, "val.txt", "train/bus/0.wav\n", true),
        (&two_splits, "test.csv", "file,split\ntest/bus/0.wav,test\n", false),
        (&three_splits, "clips.csv", "file,group\ntrain/bus/0.wav,g\ntrain/bus/1.wav,g\n", false),
        (&three_splits, "clips.csv", "file,recording_id\ntrain/bus/0.wav,g\ntest/bus/1.wav,g\n", true),
        (&three_splits, "clips.csv", "file,split\ntrain/bus/0.wav,test\n", true),
    ];
    for (parents, list, text, is_fatal) in cases {
        let root = create_class_directories(parents);
        put(root.path().join(list), text);
        let found = problems(&root);
        assert_eq!(found.len(), usize::from(is_fatal), "{list}: {found:?}");
        assert!(found.iter().all(|problem| problem.starts_with(&format!("!{list}: its split"))), "{found:?}");
    }
}

#[test]
fn flat_split_directories_are_unlabeled_audio_for_pretraining() {
    let root = tempdir().unwrap();
    touch(root.path(), &["train/1.wav", "train/2.wav", "test/3.wav"]);
    let corpus = Corpus::open(&Settings { whole: true, ..at(&root) }).unwrap();
    assert_eq!((corpus.layout, corpus.classes.len(), sizes(&corpus)), (Layout::Unlabelled, 0, [3, 0, 0]));
}

#[test]
fn splits_are_called_given_only_if_they_were() {
    for files in [["1.wav", "2.wav"], ["bus/1.wav", "park/2.wav"]] {
        let root = tempdir().unwrap();
        touch(root.path(), &files);
        let expected = ["Splits: none given and none made, so every clip is a training clip."];
        assert_eq!(open(&root).provenance.describe(), expected);
    }
}

#[test]
fn many_files_of_one_name_are_located_in_linear_time() {
    const CLIP_COUNT: usize = 20_000;
    let root = tempdir().unwrap();
    let files = (0..CLIP_COUNT).map(|index| format!("r{index}/0.wav")).collect_vec();
    files.iter().for_each(|file| put(root.path().join("audio").join(file), ""));
    put(root.path().join("meta/l.csv"), format!("file\n{}", files.join("\n")));
    let start = Instant::now();
    let corpus = open(root.path().join("meta/l.csv"));
    // Comparing every pair of paths takes 40 s.
    assert!(start.elapsed() < Duration::from_secs(15));
    assert_eq!(corpus.clips.iter().filter(|clip| clip.file.starts_with("audio/r")).count(), CLIP_COUNT);
}
