//! Recordings and given splits that a careless reading would leak into training.

use std::collections::HashMap;

use super::*;

pub const CLASSES: [&str; 2] = ["bus", "park"];
const RECORDINGS_PER_CLASS: usize = 10;
const SLICE_COUNT: usize = 4;

/// A file name from a class's name, a recording's number and a slice's number.
type Namer = fn(&str, usize, usize) -> String;

const NAMERS: [Namer; 16] = [
    |_, recording, slice| format!("{}-0-0-{slice}.wav", 1000 + recording),
    |_, recording, slice| format!("1-{}-{}.ogg", 500 + recording, ["A", "B", "C", "D"][slice]),
    |_, recording, slice| format!("3-{}-{}-14.wav", 500 + recording, ["A", "B", "C", "D"][slice]),
    |class, recording, slice| format!("{class}-lyon-{recording}-{}-a.wav", 10 * recording + slice),
    |class, recording, slice| format!("{class}-lyon-{recording}-7-{slice}-s1.wav"),
    |_, recording, slice| format!("b{recording:03}_{}_{}.wav", 10 * slice, 10 * slice + 10),
    |class, recording, slice| format!("{class}_user0001_{recording}_{slice:03}.wav"),
    |_, recording, slice| format!("walk{recording}_chunk{slice}.wav"),
    |_, recording, slice| format!("ZOOM{recording:04}_{slice:02}.wav"),
    |_, recording, slice| format!("take{recording}.{}", ["wav", "flac", "mp3", "ogg"][slice]),
    |_, recording, slice| format!("rec{recording}_{}_{}.wav", 10 * slice, 10 * slice + 10),
    |_, recording, slice| format!("walk{recording}-{slice}.5-{}.0.wav", slice + 2),
    |_, recording, slice| format!("take_{recording}_{}.wav", 100 + slice),
    |class, recording, slice| format!("{class}_1-{}-{}-0.wav", 1000 + recording, ["A", "B", "C", "D"][slice]),
    |class, recording, slice| format!("{class}-lyon-{recording}-7-{slice}-a-aug.wav"),
    |_, recording, slice| format!("{}-0-{slice}-0_pitch.wav", 1000 + recording),
];

/// Each clip's path in a directory per class, and its recording.
fn name_slices(namer: Namer) -> HashMap<String, usize> {
    let slices = iproduct!(0..CLASSES.len() * RECORDINGS_PER_CLASS, 0..SLICE_COUNT);
    let named = slices.map(|(recording, slice)| {
        let class = CLASSES[recording % 2];
        (format!("{class}/{}", namer(class, recording, slice)), recording)
    });
    named.collect()
}

#[test]
fn slices_of_one_recording_share_a_split() {
    for namer in NAMERS {
        let recordings = name_slices(namer);
        let directory = tempdir().unwrap();
        recordings.keys().for_each(|file| put(directory.path().join(file), ""));
        let rows = recordings.keys().map(|file| format!("{file},{}\n", file.split('/').next().unwrap())).join("");
        for corpus in [open(&directory), open(listed(format!("file,label\n{rows}")))] {
            let example = &corpus.clips[0].file;
            let assigned = corpus.clips.iter().map(|clip| (recordings[&clip.file], clip.split.unwrap())).unique();
            assert_eq!(assigned.count(), 20, "{example}");
            assert_eq!(count_groups(&corpus), 20, "{example}");
            assert!(sizes(&corpus).iter().all(|&size| size >= 2 * SLICE_COUNT), "{example}");
            assert!(corpus.provenance.groups_from_file_names);
        }
    }
}

#[test]
fn names_that_show_no_slices_stay_one_group_each() {
    let namers: [Namer; 8] = [
        |class, recording, slice| format!("{class}-rec-2024-{:02}-{:02}.wav", 1 + slice, 1 + recording),
        |class, recording, slice| format!("{class}-clip-1-{recording}{slice}.wav"),
        |_, recording, slice| format!("my-clip-1-{recording}{slice}.wav"),
        |_, recording, slice| format!("mic{}_{recording}{slice}.wav", slice % 2),
        |class, recording, slice| format!("{class}_{recording}{slice}.wav"),
        |_, recording, slice| format!("{}_{recording}{slice}.wav", ["zoom", "phone"][slice % 2]),
        |_, recording, slice| format!("2024-05-01-{recording}{slice}.wav"),
        |_, recording, slice| format!("1-{recording}{slice}-A.wav"),
    ];
    for namer in namers {
        let directory = tempdir().unwrap();
        name_slices(namer).keys().for_each(|file| put(directory.path().join(file), ""));
        let corpus = open(&directory);
        assert_eq!(sizes(&corpus), [56, 12, 12]);
        assert!((0..corpus.clips.len()).all(|clip| corpus.group_name(clip).is_none()));
    }
}

/// Asserts that the clips of `corpus` that `recordings` lists make whole recordings in each split.
fn assert_recordings_stay_whole(corpus: &Corpus, recordings: &HashMap<String, usize>) {
    let assigned = corpus.clips.iter().filter_map(|clip| Some((recordings.get(&clip.file)?, clip.split?)));
    let assigned = assigned.unique().map(|(recording, _)| recording).collect_vec();
    assert_eq!(assigned.len(), recordings.values().unique().count());
    assert!(!corpus.ungrouped && !sizes(corpus).contains(&0));
}

#[test]
fn numbered_slices_are_grouped_despite_other_files() {
    let two_recordings = iproduct!([20, 21], 0..8)
        .map(|(recording, slice)| (format!("tram/{}_{slice}.wav", ["morning", "evening"][recording % 2]), recording));
    let cases = [
        ("", vec![("bus/extra.wav".to_owned(), 20)]),
        ("", two_recordings.collect()),
        ("", (20..40).map(|index| (format!("tram/tram_{index}.wav"), index)).collect()),
        ("train/", Vec::new()),
        ("train/", vec![("test/bus/ZOOM0099_01.wav".to_owned(), 20)]),
    ];
    for (parent, other_files) in cases {
        let slices = name_slices(NAMERS[8]).into_iter().map(|(file, recording)| (format!("{parent}{file}"), recording));
        let recordings: HashMap<_, _> = slices.chain(other_files).collect();
        let directory = tempdir().unwrap();
        recordings.keys().for_each(|file| put(directory.path().join(file), ""));
        let corpus = open(&directory);
        assert_recordings_stay_whole(&corpus, &recordings);
        assert_eq!(count_groups(&corpus), recordings.values().unique().count());
    }
}

#[test]
fn a_partly_filled_group_column_is_completed_from_file_names() {
    let recordings = name_slices(NAMERS[0]);
    let rows = recordings.iter().map(|(file, &recording)| {
        let group = if recording < 4 && file.ends_with("-0.wav") { ["north", "south"][recording % 2] } else { "" };
        format!("{file},{},{group}\n", CLASSES[recording % 2])
    });
    let corpus = open(listed(format!("file,label,group\n{}", rows.collect::<String>())));
    assert_recordings_stay_whole(&corpus, &recordings);
    assert_eq!(count_groups(&corpus), 18);
}

#[test]
fn a_recording_column_gives_groups_whether_or_not_splits_are_given() {
    let create_manifest = |heading: &str, get_split: fn(usize) -> &'static str| {
        let rows = (0..36).map(|index| format!("{index}.wav,bus,r{},{}\n", index / 3, get_split(index)));
        recorded(&format!("file,label,{heading},split\n{}", rows.collect::<String>()))
    };
    let cache = tempdir().unwrap();
    let by_recording = |index: usize| ["train", "val", "test"][index / 12];
    for heading in ["source_file", "recording_id", "recording"] {
        assert_eq!(count_groups(&open(create_manifest(heading, |_| ""))), 12);
        assert_eq!(count_groups(&open(create_manifest(heading, by_recording))), 12);
        let leaking = create_manifest(heading, |index| ["train", "val", "test"][index % 3]);
        assert!(identity(leaking, &cache).unwrap_err().contains("share 12 recordings"));
    }
}

#[test]
fn refusals_from_inferred_groups_name_the_cause_and_can_be_lifted() {
    let few_recordings = iproduct!(CLASSES, 0..9).map(|(class, slice)| format!("{class}/a_seg{slice}.wav"));
    let shared_folds =
        iproduct!(CLASSES, 0..9).map(|(class, slice)| format!("fold{}/{class}/a_seg{slice}.wav", slice % 3));
    for (files, cause, expected_sizes) in [
        (few_recordings.collect_vec(), "slices of too few recordings", [14, 2, 2]),
        (shared_folds.collect_vec(), "the folds share recordings", [6, 6, 6]),
    ] {
        let directory = tempdir().unwrap();
        let cache = tempdir().unwrap();
        record_files(directory.path(), files);
        assert!(identity(&directory, &cache).unwrap_err().contains(cause));
        let accepted = Corpus::open(&Settings { allow_ungrouped: true, ..at(&directory) }).unwrap();
        assert!(accepted.ungrouped && fingerprint(&accepted, cache.path(), QUIET, &()).is_ok());
        assert_eq!(sizes(&accepted), expected_sizes);
    }
}

#[test]
fn given_splits_that_share_a_recording_are_refused_unless_accepted() {
    let directory = tempdir().unwrap();
    let slices = name_slices(NAMERS[0]).into_keys();
    record_files(
        directory.path(),
        slices.map(|file| format!("{}/{file}", if file.ends_with("-3.wav") { "test" } else { "train" })),
    );
    let cache = tempdir().unwrap();
    assert!(identity(&directory, &cache).unwrap_err().contains("the given splits share 20 recordings"));
    let accepted = Corpus::open(&Settings { allow_ungrouped: true, ..at(&directory) }).unwrap();
    assert!(accepted.ungrouped && fingerprint(&accepted, cache.path(), QUIET, &()).is_ok());
}

/// A manifest of 30 clips, with one more column whose values repeat.
pub fn list_with_column(heading: &str, values: &[&str]) -> TempDir {
    let rows =
        (0..30).map(|index| format!("{index:02}.wav,{},{}\n", CLASSES[index / 15], values[index % values.len()]));
    listed(format!("file,label,{heading}\n{}", rows.collect::<String>()))
}

#[test]
fn a_column_of_split_names_is_the_split_under_any_heading() {
    let values = ["train", "Train", "training", "val", "TEST"];
    let expected = open(list_with_column("split", &values));
    assert_eq!(sizes(&expected), [18, 6, 6]);
    for heading in ["subset", "set", "fold", "Data Split", "partition", "usage", "xyz", "Teilmenge"] {
        let corpus = open(list_with_column(heading, &values));
        assert_eq!(corpus.clips, expected.clips, "{heading}");
        assert_eq!(corpus.provenance.columns.used_columns[heading], "split");
    }
    let beside_blank = open(list_with_column("split,subset", &[",train", ",train", ",train", ",val", ",test"]));
    assert_eq!(beside_blank.clips, expected.clips);
}

#[test]
fn a_column_that_may_hold_splits_is_never_ignored() {
    let cases: [(&str, &[&str], &str); 12] = [
        ("subset", &["train", "dev", "val", "test"], "unknown split \"dev\""),
        ("isTest", &["0", "1"], "assign splits by codes"),
        ("held_out", &["yes", "no"], "assign splits by codes"),
        ("fold,in_test", &["1,x", "2,"], "assign splits by codes"),
        ("dataSplit", &["learn", "check"], "assign splits by codes"),
        ("partition", &["0", "1", "2", "3", "4", "5"], "assign splits by codes"),
        ("mode", &["train", "tset", "test"], "unknown split \"tset\""),
        ("stage", &["validation", "test"], "holds split names, but no row says train"),
        ("note", &["", "test"], "holds split names, but no row says train"),
        ("is_test", &["False", "True"], "assign splits by codes"),
        ("partition", &["0", "1", "2"], "assign splits by codes"),
        ("a,b", &["train,test", "test,train"], "the split could be in a or b"),
    ];
    for (heading, values, expected) in cases {
        let message = refusal(&at(&list_with_column(heading, values)));
        assert!(message.contains(expected), "{message}");
    }
    for values in [["train", "bus"], ["train", ""], ["train station", "test of the microphone"]] {
        let corpus = open(list_with_column("vehicle", &values));
        assert_eq!(corpus.provenance.columns.ignored_columns.iter().collect_vec(), ["vehicle"]);
    }
}

#[test]
fn the_last_fold_is_the_test_and_the_one_before_it_validation() {
    for (heading, values) in [("fold", ["9", "10", "1"]), ("kfold", ["1", "2", "0"]), ("CV fold", ["f9", "f10", "f1"])]
    {
        let corpus = open(list_with_column(heading, &values));
        let expected = [Validation, Test, Train].repeat(10);
        assert_eq!(corpus.clips.iter().map(|clip| clip.split.unwrap()).collect_vec(), expected, "{heading}");
    }
    let two_folds = open(list_with_column("fold", &["1", "2"]));
    assert_eq!(sizes(&two_folds), [13, 2, 15]);
    assert_eq!(
        two_folds.provenance.describe()[1],
        "Splits: test is fold 2, validation made by sceneshift from split_seed."
    );
}

#[test]
fn a_group_in_two_folds_stays_only_in_the_held_out_one() {
    let list = |get_group: fn(usize) -> usize| {
        let rows = (0..30).map(|index| format!("{index:02}.wav,bus,{},{}\n", get_group(index), index % 3));
        recorded(&format!("file,label,group,fold\n{}", rows.collect::<String>()))
    };
    let one_shared = list(|index| if index == 0 { 2 } else { index });
    assert_eq!(sizes(&open(&one_shared)), [9, 10, 10]);
    assert_eq!(
        problems(&one_shared),
        ["left out 1 clip whose group is also in a later, held-out fold, such as 00.wav"]
    );
    assert!(problems(list(|index| index / 3))[0].starts_with("!the group or pair \"0\" leaks"));
}

#[test]
fn directories_of_splits_or_folds_are_never_classes() {
    let create = |directories: [&str; 3], class_directories: [&str; 2]| {
        let root = tempdir().unwrap();
        for (directory, class) in iproduct!(directories, class_directories) {
            put(root.path().join(directory).join(class).join("1.wav"), "");
        }
        root
    };
    for directories in [["fold1", "fold2", "fold10"], ["train", "dev", "eval"]] {
        let corpus = open(create(directories, CLASSES));
        assert_eq!(corpus.classes, CLASSES);
        assert_eq!(list_files(&corpus, Validation), CLASSES.map(|class| format!("{}/{class}/1.wav", directories[1])));
        assert_eq!(list_files(&corpus, Test), CLASSES.map(|class| format!("{}/{class}/1.wav", directories[2])));
        assert!(refusal(&at(&create(directories, ["", ""]))).contains("are splits or folds, not classes"));
    }
}

#[test]
fn paths_through_split_directories_give_a_manifest_its_splits() {
    let corpus = open(listed("file,label\nx/train/1.wav,bus\nx/val/2.wav,bus\nx/test/train/3.wav,bus\n"));
    assert_eq!(list_files(&corpus, Test), ["x/test/train/3.wav"]);
    assert_eq!(list_files(&corpus, Validation), ["x/val/2.wav"]);
}

#[test]
fn a_list_of_splits_beside_class_directories_is_not_ignored() {
    for (list, text, is_fatal) in [
        ("labels.csv", "file,label,split\nbus/0.wav,bus,test\n", true),
        ("folds.tsv", "path\tfold\nbus/0.wav\t1\n", true),
        ("flags.csv", "file,is_test\nbus/0.wav,1\n", true),
        ("testing_list.txt", "bus/0.wav\n", true),
        ("predictions.csv", "file,label\nbus/0.wav,park\n", false),
        ("metadata.csv", "author,year\nme,2024\n", false),
    ] {
        let directory = tempdir().unwrap();
        record_files(directory.path(), iproduct!(CLASSES, 0..5).map(|(class, index)| format!("{class}/{index}.wav")));
        put(directory.path().join(list), text);
        let found = problems(&directory);
        assert_eq!(found.len(), usize::from(is_fatal), "{found:?}");
        assert!(
            found.iter().all(|problem| problem.starts_with(&format!("!{list}: ")) && problem.contains("split")),
            "{found:?}"
        );
    }
}

#[test]
#[ignore = "needs SCENESHIFT_TEST_DATA"]
fn the_esc10_directories_keep_each_recording_in_one_split() {
    let directory = tempdir().unwrap();
    let classes = fs::read_dir(test_data().join("esc10")).unwrap().map(|entry| entry.unwrap().path());
    for class in classes.filter(|path| path.is_dir()) {
        std::os::unix::fs::symlink(&class, directory.path().join(class.file_name().unwrap())).unwrap();
    }
    let corpus = open(&directory);
    let recordings = corpus.clips.iter().map(|clip| (clip.file.rsplit('-').nth(1).unwrap(), clip.split.unwrap()));
    assert!(recordings.unique().map(|(recording, _)| recording).all_unique());
    assert!(corpus.clips.len() == 400 && (50..=70).contains(&sizes(&corpus)[2]));

    let by_fold = open(test_data().join("esc10/manifest-folds.csv"));
    assert_eq!(by_fold.clips, open(test_data().join("esc10/manifest.csv")).clips);
}
