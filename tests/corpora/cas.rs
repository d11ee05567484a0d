//! CAS 2023, and submissions to its challenges.

use super::*;

const DEV_2024: &str = "ICME2024_ASC_dev_label.csv";
const DEV_2025: &str = "APSIPA2025_GC_ASC_dev_metadata.csv";
const EVAL_2024: &str = "ICME2024_ASC_eval.csv";
const EVAL_2025: &str = "APSIPA2025_GC_ASC_eval_metadata.csv";

/// Forty recordings of three clips, of which the first has a label.
fn development(grouped: bool) -> String {
    let rows = iproduct!(0..40, 0..3).map(|(n, part)| {
        let label = if part == 0 { ["Bus", "Urban park"][n % 2] } else { "" };
        let group =
            if grouped { format!("{},2023-06-18 18:{:02}:00,", ["Xi'an", "Hefei"][n % 2], n / 2) } else { "".into() };
        format!("c{n}_{part},{group}{label}\n")
    });
    format!("filename,{}scene_label\n{}", if grouped { "location,record_time," } else { "" }, rows.collect::<String>())
}

fn names(list: &str) -> impl Iterator<Item = &str> {
    list.lines().skip(1).filter_map(|line| line.split(',').next())
}

/// `list` at `place`, and empty files for its clips in `audio`, below a folder `cas`.
fn unzipped(place: &str, list: &str, audio: &str) -> (TempDir, PathBuf) {
    let parent = tempdir().unwrap();
    let folder = parent.path().join("cas");
    put(folder.join(place), list);
    names(list).for_each(|name| put(folder.join(audio).join(format!("{name}.wav")), ""));
    (parent, folder)
}

#[test]
fn validation_takes_whole_recordings_out_of_the_unlabelled_pool_too() {
    let (_kept, folder) = unzipped(DEV_2025, &development(true), "");
    let corpus = open(&folder);
    assert_eq!((corpus.layout, corpus.ungrouped, sizes(&corpus)), (Layout::Cas2023, false, [34 * 3, 6, 0]));
    assert_eq!(corpus.classes, ["Bus", "Urban park"]);
    assert_no_group_leaks(&corpus);
    assert!(problems(&folder).iter().all(|problem| problem.contains("the file is empty")));
}

#[test]
fn a_folder_prefers_the_list_with_groups_and_one_without_is_flagged() {
    let (_kept, folder) = unzipped(DEV_2024, &development(false), "");
    put(folder.join(EVAL_2025), "filename,location,record_time,scene_label\ne1,Jinan,noon,Bus\n");
    assert_eq!((open(&folder).ungrouped, sizes(&open(&folder))), (true, [114, 6, 0]));
    assert!(problems(&folder).iter().any(|problem| problem.starts_with("!ungrouped") && problem.contains(DEV_2025)));

    put(folder.join("metadata").join(DEV_2025), development(true));
    assert_eq!([open(&folder).ungrouped, open(folder.join(DEV_2024)).ungrouped], [false, true]);
    put(folder.join(DEV_2025.replace(".csv", " (1).csv")), development(true));
    assert!(refusal(&at(&folder)).contains("several lists"));
}

#[test]
fn a_list_without_groups_trains_only_if_the_leak_is_accepted() {
    let bench = common::Bench::empty();
    let list = development(false);
    put(bench.corpus().join(DEV_2024), &list);
    record_files(&bench.corpus(), names(&list).map(|name| format!("{name}.wav")));
    let corpus = bench.corpus();
    let init = bench.output(&["init", bench.path().to_str().unwrap(), "--corpus", corpus.to_str().unwrap()]);
    let messages = [String::from_utf8(init.stderr).unwrap(), bench.refused(&["run", "eat-scratch", "--detach"])];
    for message in messages {
        assert!(message.contains(DEV_2025) && message.contains("allow_ungrouped = true"), "{message}");
    }
    assert!(bench.json(&["list"]).is_empty());

    let cache = tempdir().unwrap();
    let check_with = |settings| fingerprint(&Corpus::open(&settings).unwrap(), cache.path(), QUIET, &());
    let accepted = check_with(Settings { allow_ungrouped: true, ..at(&corpus) }).unwrap();
    assert!(accepted.warnings[0].starts_with("ungrouped"));
    // Nothing is scored on a corpus that only lends its clips.
    assert_eq!(check_with(Settings { whole: true, ..at(&corpus) }).unwrap().warnings, [""; 0]);
}

#[test]
fn the_clips_and_splits_are_the_same_wherever_the_audio_was_unzipped() {
    let list = development(false);
    let expected = open(unzipped(DEV_2024, &list, "").1).clips;
    let in_metadata = format!("metadata/{DEV_2024}");
    for (place, audio) in iproduct!([DEV_2024, &in_metadata], ["", "ICME2024_GC_ASC_dev", "dev/dev"]) {
        let (parent, folder) = unzipped(place, &list, audio);
        touch(&folder, &["a_few/c0_0.wav", "ICME2024_GC_ASC_eval/e1.wav"]);
        for corpus in [open(&parent), open(&folder), open(folder.join(place))] {
            assert_eq!(corpus.clips, expected);
            assert!((0..120).all(|clip| corpus.path(clip).is_file()), "{place}, {audio}");
        }
    }
}

/// What spreadsheets, pandas and people make of a list.
const HABITS: [fn(&str) -> String; 7] = [
    |text| text.lines().map(|line| format!("{line}\r\n")).collect(),
    |text| format!("\u{feff}{}", text.replace(',', ";")),
    |text| text.replace(',', "\t").replace("scene_label", "Scene Label"),
    |text| text.lines().map(|line| format!("\"{}\"\n\n", line.replace(',', "\",\""))).collect(),
    |text| text.lines().map(|line| format!("{}\n", line.trim_end_matches(','))).collect(),
    |text| text.lines().map(|line| format!("{line}{}\n", if line.ends_with(',') { "NaN" } else { "" })).collect(),
    |text| {
        text.lines()
            .enumerate()
            .map(|(n, line)| format!("{},{line}\n", if n == 0 { "".into() } else { n.to_string() }))
            .collect()
    },
];

fn assert_reads_the_same_however_it_is_saved(list: &Path) {
    let (expected, text) = (open(list), fs::read_to_string(list).unwrap().replace('\u{feff}', ""));
    let renamed = list.with_file_name("labels.csv");
    for habit in HABITS {
        put(renamed.clone(), habit(&text));
        let corpus = open(&renamed);
        assert!(corpus.root == expected.root && corpus.clips == expected.clips, "{:.200}", habit(&text));
    }
}

#[test]
fn a_list_reads_the_same_however_it_is_saved() {
    for grouped in [false, true] {
        let (_kept, folder) = unzipped(DEV_2024, &development(grouped), "audio");
        assert_reads_the_same_however_it_is_saved(&folder.join(DEV_2024));
        let expected = open(&folder).clips;
        put(folder.join(DEV_2024), development(grouped).replace("_0,", "_0.wav,"));
        assert_eq!(open(&folder).clips, expected);
    }
}

#[test]
fn a_submission_is_the_list_with_its_labels_filled_in() {
    let list = "\u{feff}filename,location,record_time,scene_label\r\ne2,\"Xi'an, west\",noon,\r\ne1,Jinan,noon,Bar\r\n";
    let (_kept, folder) = unzipped(EVAL_2025, list, "ICME2024_GC_ASC_eval");
    let submit = |inputs: &[PathBuf]| Clips::gather(inputs).unwrap().submission(&["Bus", "Urban park"]);
    let expected = "filename,location,record_time,scene_label\ne2,\"Xi'an, west\",noon,Bus\ne1,Jinan,noon,Urban park\n";
    assert_eq!(submit(&[folder.join(EVAL_2025)]).unwrap(), expected);
    assert_eq!(submit(&[folder.join(EVAL_2025), folder.clone()]), None);

    put(folder.join(EVAL_2024), "filename\ne2\ne1\n");
    assert_eq!(submit(&[folder.join(EVAL_2024)]).unwrap(), "filename,scene_label\ne2,Bus\ne1,Urban park\n");
}

/// The real lists, with a short file for each name in `audio`.
fn real(lists: [&str; 2], audio: &str) -> TempDir {
    let folder = tempdir().unwrap();
    for list in lists {
        let text = fs::read_to_string(test_data().join("metadata/cas2023").join(list)).unwrap();
        record_files(&folder.path().join(audio), names(&text).map(|name| format!("{name}.wav")));
        put(folder.path().join(list), text);
    }
    folder
}

#[test]
#[ignore = "needs SCENESHIFT_TEST_DATA"]
fn the_real_development_lists_split_by_recording() {
    let folder = real([DEV_2024, DEV_2025], "ICME2024_GC_ASC_dev");
    let corpus = open(&folder);
    let found = check(&corpus, QUIET);
    assert_eq!((found.clips, found.labelled, found.test, found.ungrouped), (8700, 1740, 0, false));
    assert_eq!(found.problems, []);
    assert_eq!(corpus.clips.iter().map(|clip| clip.group).unique().count(), 328);
    assert_eq!(found.classes.iter().filter(|class| (15..=45).contains(&class.validation)).count(), 10);
    assert!(found.unlabelled.unused > 0 && found.unlabelled.train + found.unlabelled.unused == 6960);
    assert_no_group_leaks(&corpus);

    let found = check(&open(folder.path().join(DEV_2024)), QUIET);
    assert_eq!((found.labelled, found.unlabelled.train, found.ungrouped, found.problems.len()), (1740, 6960, true, 1));
    [DEV_2024, DEV_2025].iter().for_each(|list| assert_reads_the_same_however_it_is_saved(&folder.path().join(list)));
}

#[test]
#[ignore = "needs SCENESHIFT_TEST_DATA"]
fn the_real_evaluation_lists_become_submissions() {
    let folder = real([EVAL_2024, EVAL_2025], "ICME2024_GC_ASC_eval");
    for list in [EVAL_2024, EVAL_2025].map(|list| folder.path().join(list)) {
        let text = fs::read_to_string(&list).unwrap().replace(['\u{feff}', '\r'], "");
        let clips = Clips::gather(&[list]).unwrap();
        assert_eq!(clips.files.len(), 1100);
        assert!(clips.files.iter().map(|(name, _)| name).eq(names(&text)));
        assert_eq!(clips.submission(&["Bus"; 1100]).unwrap(), text.replace(",\n", ",Bus\n"));
    }
}
