//! TAU Urban Acoustic Scenes.

use super::*;

#[test]
fn tau_is_found_from_its_parent_and_forgives_removed_files() {
    let parent = tempdir().unwrap();
    let list = |name: &str, clips: &[&str]| {
        let rows = clips.iter().map(|clip| format!("audio/bus-lyon-{clip}.wav\tbus\n")).join("");
        put(parent.path().join("TAU").join(name), format!("filename\tscene_label\n{rows}"));
    };
    list("meta.csv", &["1-1-a", "1-1-b", "2-2-a", "2-2-s5"]);
    list("evaluation_setup/fold1_train.csv", &["1-1-a", "1-1-b", "1-9-c"]);
    list("evaluation_setup/fold1_evaluate.csv", &["2-2-s5"]);
    let corpus = open(&parent);
    assert_eq!((corpus.layout, roles(&corpus).as_str()), (Layout::Tau2020, "a:source b:target s5:new"));
    assert_eq!(corpus.clips.iter().map(|clip| clip.split).collect_vec(), [Some(Train), Some(Train), None, Some(Test)]);
    assert_eq!(corpus.clips[3].partner, Some(2));
    assert_eq!(corpus.clips, open(corpus.root.join("meta.csv")).clips);
    assert!(problems(&parent).contains(&"audio/bus-lyon-1-9-c.wav: left out, since meta.csv does not have it".into()));
}

#[test]
#[ignore = "needs SCENESHIFT_TEST_DATA"]
fn tau_2020_is_split_as_in_the_paper() {
    let corpus = open(test_data().join("metadata/tau2020"));
    let found = check(&corpus, QUIET);
    assert_eq!((found.clips, found.labelled, found.train, found.train_pairs), (23_035, 23_035, 13_962, 3747));
    assert_eq!(found.problems.len(), 23_035, "all the audio is missing, and nothing else is wrong");
    let expected = "a:source b:target c:target s1:target s2:target s3:target s4:target s5:new s6:new";
    assert_eq!(roles(&corpus), expected);
    for (device, counts) in corpus.devices.iter().zip(&found.devices) {
        let validation = if device.role == Role::New { 0..=0 } else { 85..=115 };
        assert!(validation.contains(&counts.validation) && (215..=245).contains(&counts.test), "{counts:?}");
    }
    let cells = |split| corpus.indices(split).map(|index| (corpus.clips[index].label, corpus.clips[index].device));
    assert_eq!((cells(Validation).unique().count(), cells(Test).unique().count()), (70, 90));
    let locations = corpus.clips.iter().filter_map(|clip| Some((clip.file.split('-').nth(2), clip.split?)));
    assert!(locations.unique().map(|(location, _)| location).all_unique());
    assert_test_clips_have_partners(&corpus);
}

#[test]
#[ignore = "needs SCENESHIFT_TEST_DATA"]
fn the_dcase_split_keeps_the_whole_test_list() {
    let corpus =
        Corpus::open(&Settings { split: SplitRule::Dcase, ..at(&test_data().join("metadata/tau2020")) }).unwrap();
    let [train, validation, test] = sizes(&corpus);
    assert_eq!((train + validation, test), (13_962, 2968));
    assert!((1200..1600).contains(&validation), "{validation}");
    assert!(roles(&corpus).ends_with("s3:target s4:new s5:new s6:new"));
    assert_no_group_leaks(&corpus);
}

#[test]
#[ignore = "needs SCENESHIFT_TEST_DATA"]
fn tau_2022_trains_on_a_subset() {
    let settings = at(&test_data().join("metadata/tau2022"));
    assert!(refusal(&settings).contains("Lists found: split5.csv"));
    let corpus = Corpus::open(&Settings { subset: Some("split5".into()), ..settings }).unwrap();
    assert_eq!((corpus.layout, corpus.clips.len()), (Layout::Tau2022, 6980 + 29_680));
    assert_eq!(corpus.indices(Train).count(), 6980);
    assert_no_group_leaks(&corpus);
}
