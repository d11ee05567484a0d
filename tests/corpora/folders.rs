//! Corpora that are only folders.

use super::*;

#[test]
fn a_folder_per_class_skips_what_is_not_audio() {
    let folder = tempdir().unwrap();
    let clips = ["bus/1.wav", "bus/2.WAV", "bus/day/3.flac", "park/1.mp3"];
    for file in clips.iter().chain(&["bus/._1.wav", "bus/.DS_Store", "bus/notes.txt", "__MACOSX/bus/._1.wav"]) {
        put(folder.path().join(file), "");
    }
    let corpus = open(&folder);
    assert_eq!((corpus.layout, corpus.classes.join(" ").as_str()), (Layout::Folders, "bus park"));
    assert_eq!(corpus.clips.iter().map(|clip| &clip.file).collect_vec(), clips);
    // Three groups are enough for all three splits, and a class's only clip trains.
    assert!(corpus.clips[..3].iter().map(|clip| clip.split).all_unique());
    assert_eq!(corpus.clips[3].split, Some(Train));
}

#[test]
fn a_wrong_folder_says_what_it_holds_and_what_was_wanted() {
    let folder = tempdir().unwrap();
    put(folder.path().join("audio/1.wav"), "");
    put(folder.path().join("part1.zip"), "");
    let message = refusal(&at(&folder));
    assert!(message.contains("Found: audio, part1.zip") && message.contains("Looked for: manifest.csv"), "{message}");
    assert!(refusal(&at(&folder.path().join("absent"))).contains("absent"));
    assert!(refusal(&Settings { split: SplitRule::Dcase, ..at(&listed(MANIFEST)) }).contains("only to TAU"));
}

#[test]
fn a_corpus_without_labels_is_all_training() {
    let (plain, files) = (tempdir().unwrap(), ["1.wav", "2.wav", "3.wav", "4.wav", "day/5.wav"]);
    record_files(plain.path(), files);
    let manifest = recorded(&format!("file\n{}", files.join("\n")));
    for folder in [plain, manifest] {
        assert_eq!(sizes(&open(&folder)), [5, 0, 0]);
        assert_eq!(problems(&folder), ["no clip has a label, so the corpus serves only for pre-training"]);
    }
}

#[test]
fn cochlscene_keeps_its_published_splits_and_refuses_a_shared_recording() {
    let parent = tempdir().unwrap();
    let files = [
        "Test/Bus/Bus_user0138_14982408_003.wav",
        "Train/Bus/Bus_user0138_14982408_001.wav",
        "Train/Bus/Bus_user0138_14982408_002.wav",
        "Train/SubwayStation/SubwayStation_user0138_15000001_001.wav",
        "Val/Bus/Bus_user0138_15000002_001.wav",
    ];
    record_files(&parent.path().join("CochlScene"), files);
    let corpus = open(&parent);
    assert_eq!((corpus.layout, corpus.classes.join(" ").as_str()), (Layout::CochlScene, "Bus SubwayStation"));
    assert_eq!(sizes(&corpus), [3, 1, 1]);
    assert_eq!(corpus.clips.iter().map(|clip| clip.group).collect_vec(), [0, 1, 1, 2, 3]);
    let found = problems(&parent);
    assert!(found.len() == 1 && found[0].starts_with("!ungrouped") && found[0].contains("share 1 recording"));
}

#[test]
fn folders_of_splits_are_told_from_a_class_named_train() {
    let (splits, vehicles) = (tempdir().unwrap(), tempdir().unwrap());
    touch(splits.path(), &["train/bus/1.wav", "train/bus/2.wav", "train/bus/3.wav", "test/bus/4.wav"]);
    touch(vehicles.path(), &["train/1.wav", "train/night/2.wav", "bus/3.wav"]);
    assert_eq!((open(&splits).layout, sizes(&open(&splits))), (Layout::Folders, [2, 1, 1]));
    assert_eq!(open(&vehicles).classes, ["bus", "train"]);
}
