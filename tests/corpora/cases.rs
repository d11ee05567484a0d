//! Small corpora in published layouts, from `cases/corpora` beside the test data.

use super::*;

fn find_case(name: &str) -> PathBuf {
    test_data().join("../cases/corpora").join(name)
}

#[test]
#[ignore = "needs SCENESHIFT_TEST_DATA"]
fn each_layout_gives_its_labels_and_test_split() {
    for (name, layout, label_count, test_count) in [
        ("folds-as-classes", Layout::UrbanSound8k, 21, 7),
        ("folds-as-classes/audio", Layout::UrbanSound8k, 21, 7),
        ("category-column", Layout::Esc50, 21, 4),
        ("category-column/meta/esc50.csv", Layout::Esc50, 21, 4),
        ("metadata-ignored", Layout::AudioFolder, 21, 3),
        ("tut-text-lists", Layout::Tut, 18, 6),
        ("tau2019-misnamed", Layout::Tau2019, 18, 6),
        ("unknown-list-forms/fname.csv", Layout::Manifest, 21, 3),
        ("unknown-list-forms/audio-visual.csv", Layout::Manifest, 21, 3),
        ("unknown-list-forms/metadata.jsonl", Layout::Manifest, 21, 3),
    ] {
        let corpus = open(find_case(name));
        let found = check(&corpus, QUIET);
        assert_eq!((found.layout, found.labelled, found.test), (layout, label_count, test_count), "{name}");
        assert_eq!(corpus.classes, ["bus", "park", "tram"], "{name}");
        assert_eq!(found.problems, [], "{name}");
    }
    assert!(refusal(&at(&find_case("unknown-list-forms/ast.json"))).contains("AST's JSON"));
}

#[test]
#[ignore = "needs SCENESHIFT_TEST_DATA"]
fn files_from_phones_are_clips() {
    let path = find_case("phone-files-dropped");
    let corpus = open(&path);
    assert_eq!((corpus.clips.len(), corpus.classes.len()), (28, 4));
    assert_eq!(Clips::gather(&[path]).unwrap().files.len(), 28);
}
