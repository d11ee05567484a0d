//! ESC-50, UrbanSound8K, TUT, TAU 2019 and Hugging Face's audiofolder, as they unzip.

use super::*;

const CLASSES: [&str; 2] = ["bus", "park"];

/// Five folds, each with two recordings of either class, in two slices: `(fold, recording, class, slice)`.
fn iter_slices() -> impl Iterator<Item = (usize, usize, &'static str, usize)> {
    iproduct!(0..20, 0..2).map(|(recording, slice)| (1 + recording / 4, 900 + recording, CLASSES[recording % 2], slice))
}

fn assert_reads_folds(path: &Path, layout: Layout, test_marker: &str, validation_marker: &str) {
    let corpus = open(path);
    assert_eq!(corpus.layout, layout);
    assert_eq!(corpus.classes, CLASSES);
    assert_eq!((sizes(&corpus), count_groups(&corpus)), ([24, 8, 8], 20));
    assert!(list_files(&corpus, Test).iter().all(|file| file.contains(test_marker)));
    assert!(list_files(&corpus, Validation).iter().all(|file| file.contains(validation_marker)));
    assert_eq!(problems(path), [""; 0]);
}

#[test]
fn esc50_has_its_labels_groups_and_folds() {
    let parent = tempdir().unwrap();
    let root = parent.path().join("ESC-50-master");
    let mut list = String::from("filename,fold,target,category,esc10,src_file,take\n");
    for (fold, recording, class, slice) in iter_slices() {
        let take = ["A", "B"][slice];
        let file = format!("{fold}-{recording}-{take}-{}.wav", recording % 2);
        list += &format!("{file},{fold},{},{class},False,{recording},{take}\n", recording % 2);
        record_files(&root.join("audio"), [file]);
    }
    put(root.join("meta/esc50.csv"), list);
    for path in [parent.path(), &root, &root.join("meta/esc50.csv")] {
        assert_reads_folds(path, Layout::Esc50, "audio/5-", "audio/4-");
    }
    let expected = [
        "Columns used: category as label, filename as file, fold, src_file as group. Ignored: esc10, take, target.",
        "Splits: validation is fold 4, test is fold 5.",
    ];
    assert_eq!(open(&root).provenance.describe(), expected);
    assert_eq!(sizes(&Corpus::open(&Settings { whole: true, ..at(&root) }).unwrap()), [40, 0, 0]);
}

#[test]
fn urbansound8k_has_its_labels_groups_and_folds() {
    let root = tempdir().unwrap();
    let mut list = String::from("slice_file_name,fsID,start,end,salience,fold,classID,class\n");
    for (fold, recording, class, slice) in iter_slices() {
        let file = format!("{recording}-{}-0-{slice}.wav", recording % 2);
        let fold = [1, 2, 3, 9, 10][fold - 1];
        list += &format!("{file},{recording},0,4,1,{fold},{},{class}\n", recording % 2);
        record_files(&root.path().join(format!("audio/fold{fold}")), [file]);
    }
    put(root.path().join("metadata/UrbanSound8K.csv"), list);
    for path in ["", "audio", "metadata/UrbanSound8K.csv"] {
        assert_reads_folds(&root.path().join(path), Layout::UrbanSound8k, "/fold10/", "/fold9/");
    }
}

#[test]
fn tut_2016_and_2017_have_their_labels_groups_and_folds() {
    for has_identifiers in [false, true] {
        let root = tempdir().unwrap();
        let name_file =
            |fold, recording, slice| format!("audio/{}{recording}_{slice}0_{slice}9.wav", b"?abcde"[fold] as char);
        let mut meta = String::new();
        for (fold, recording, class, slice) in iter_slices() {
            let file = name_file(fold, recording, slice);
            let identifier = if has_identifiers { format!("\t{recording}") } else { String::new() };
            meta += &format!("{file}\t{class}{identifier}\r\n");
            record_files(root.path(), [file]);
        }
        put(root.path().join("meta.txt"), meta);
        for (listed_fold, name) in iproduct!(1..=5, ["train", "evaluate"]) {
            let slices = iter_slices().filter(|&(fold, ..)| (fold == listed_fold) == (name == "evaluate"));
            let rows = slices
                .map(|(fold, recording, class, slice)| format!("{}\t{class}\n", name_file(fold, recording, slice)));
            put(root.path().join(format!("evaluation_setup/fold{listed_fold}_{name}.txt")), rows.collect::<String>());
        }
        assert_reads_folds(root.path(), Layout::Tut, "audio/e", "audio/d");
        assert_reads_folds(&root.path().join("meta.txt"), Layout::Tut, "audio/e", "audio/d");
    }
}

#[test]
fn tut_2018_and_tau_2019_keep_their_test_list_and_their_own_names() {
    for (extension, header, devices, expected) in [
        ("txt", "", &["a"][..], Layout::Tut),
        ("csv", "filename\tscene_label\n", &["a"], Layout::Tau2019),
        ("csv", "filename\tscene_label\n", &["a", "b", "c"], Layout::Tau2019),
    ] {
        let root = tempdir().unwrap();
        for (name, locations) in [("train", 0..20), ("evaluate", 20..26)] {
            let rows = iproduct!(locations, devices).map(|(location, device)| {
                format!("audio/{0}-lyon-{location}-1-{device}.wav\t{0}\n", CLASSES[location % 2])
            });
            let path = root.path().join(format!("evaluation_setup/fold1_{name}.{extension}"));
            put(path, format!("{header}{}", rows.collect::<String>()));
        }
        let corpus = open(&root);
        assert_eq!((corpus.layout, corpus.devices.len()), (expected, devices.len()));
        assert_eq!(sizes(&corpus), [18, 2, 6].map(|size| size * devices.len()));
    }
}

/// Writes a list of `files`, whose labels alternate, and their audio, into `directory`.
fn write_audiofolder(directory: &Path, list_name: &str, files: &[String]) {
    let rows = files.iter().zip(CLASSES.iter().cycle()).map(|(file, label)| match list_name {
        "metadata.csv" => format!("{file},{label}\n"),
        _ => format!("{}\n", serde_json::json!({ "file_name": file, "label": label, "tags": ["a", "b"] })),
    });
    let header = if list_name == "metadata.csv" { "file_name,label\n" } else { "" };
    put(directory.join(list_name), format!("{header}{}", rows.collect::<String>()));
    record_files(directory, files);
}

#[test]
fn an_audiofolder_has_its_labels_and_splits_in_each_of_its_layouts() {
    let name_files = |prefix: &str| (0..4).map(|index| format!("{prefix}{index}.wav")).collect_vec();
    for list_name in ["metadata.csv", "metadata.jsonl"] {
        let flat = tempdir().unwrap();
        write_audiofolder(flat.path(), list_name, &["a", "b", "c"].map(name_files).concat());
        let one_list = tempdir().unwrap();
        let files = ["data/train/a", "data/validation/b", "data/test/c"].map(name_files).concat();
        write_audiofolder(one_list.path(), list_name, &files);
        let list_per_split = tempdir().unwrap();
        for (split, prefix) in [("train", "a"), ("dev", "b"), ("test", "c")] {
            write_audiofolder(&list_per_split.path().join("data").join(split), list_name, &name_files(prefix));
        }
        let only_training = tempdir().unwrap();
        write_audiofolder(&only_training.path().join("train"), list_name, &["a", "b", "c"].map(name_files).concat());

        for (root, has_splits) in [(flat, false), (one_list, true), (list_per_split, true), (only_training, false)] {
            let corpus = open(&root);
            assert_eq!((corpus.layout, corpus.clips.len()), (Layout::AudioFolder, 12));
            assert_eq!(corpus.clips.iter().map(|clip| clip.label.unwrap()).collect_vec(), [0, 1].repeat(6));
            assert_eq!(problems(&root), [""; 0]);
            assert_eq!(corpus.provenance.created_splits.is_empty(), has_splits);
            if has_splits {
                assert_eq!(list_files(&corpus, Test).iter().filter(|file| file.contains("test/c")).count(), 4);
                assert_eq!(sizes(&corpus), [4, 4, 4]);
            }
        }
    }
}

#[test]
fn an_audiofolder_without_a_label_column_takes_its_directories_and_reports_unlisted_audio() {
    let root = tempdir().unwrap();
    let files = iproduct!(CLASSES, 0..4).map(|(class, index)| format!("{class}/{index}.wav")).collect_vec();
    record_files(root.path(), &files);
    put(root.path().join("metadata.csv"), format!("file_name\n{}", files[1..].join("\n")));
    assert_eq!(open(&root).classes, CLASSES);
    assert_eq!(problems(&root), ["left out 1 audio file that metadata.csv does not list, such as 0.wav"]);
}

#[test]
fn lists_in_other_forms_are_read_or_named() {
    let root = tempdir().unwrap();
    record_files(root.path(), ["audio/1.wav", "audio/2.wav"]);
    for (name, text) in [
        ("a.csv", "fname,label\n1.wav,bus\n2.wav,park\n"),
        ("b.csv", "filename_audio\tfilename_video\tscene_label\naudio/1.wav\t1.mp4\tbus\naudio/2.wav\t2.mp4\tpark\n"),
        ("c.csv", "fname,category\n1,bus\n2,park\n"),
        (
            "d.json",
            "{\"audio_filepath\": \"audio/1.wav\", \"label\": [\"bus\"]}\n\n{\"label\": \"park\", \"audio_filepath\": \"audio/2.wav\"}",
        ),
    ] {
        put(root.path().join(name), text);
        let corpus = open(root.path().join(name));
        let clips = corpus.clips.iter().map(|clip| (clip.file.as_str(), corpus.classes[clip.label.unwrap()].as_str()));
        assert_eq!(clips.collect_vec(), [("audio/1.wav", "bus"), ("audio/2.wav", "park")], "{name}");
    }
    for (text, expected) in [
        ("{\"data\": [\n{\"wav\": \"1.wav\", \"labels\": \"/m/bus\"}]}", "AST's JSON format"),
        ("[\n{\"file\": \"1.wav\"}\n]", "line 1 is not a JSON object; expected JSON Lines"),
        ("{\"file\": \"1.wav\", \"label\": [\"bus\", \"park\"]}", "a clip takes one class name"),
        ("{\"clip\": \"1.wav\"}", "no column names the files"),
    ] {
        put(root.path().join("list.json"), text);
        let message = refusal(&at(&root.path().join("list.json")));
        assert!(message.contains(expected), "{message}");
    }
}
