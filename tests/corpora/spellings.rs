//! One name spelt in several ways, in lists and on the disk.

use unicode_normalization::UnicodeNormalization;

use super::*;

fn decomposed(text: &str) -> String {
    text.nfd().collect()
}

#[test]
fn files_are_found_whatever_their_case_and_unicode_form() {
    let files = (0..12).map(|n| format!("{}/{}{n}.wav", ["Café", "버스"][n % 2], ["é", "f", "z"][n % 3])).collect_vec();
    let made = |on_disk: fn(&str) -> String, in_list: fn(&str) -> String| {
        let rows = files.iter().map(|file| format!("{},{}\n", in_list(file), file.split('/').next().unwrap()));
        let folder = listed(format!("file,label\n{}", rows.collect::<String>()));
        files.iter().for_each(|file| record(folder.path().join(on_disk(file)), &make_samples(file)));
        folder
    };
    let cache = tempdir().unwrap();
    let clean = identity(made(str::to_owned, str::to_owned), &cache).unwrap();
    let spellings: [fn(&str) -> String; 4] =
        [str::to_owned, decomposed, str::to_uppercase, |file| format!("x/..//{file}")];
    for (on_disk, in_list) in iproduct!(&spellings[..2], spellings) {
        let folder = made(*on_disk, in_list);
        assert_eq!(identity(&folder, &cache).unwrap(), clean);
        assert_eq!(Clips::gather(&[folder.path().join("manifest.csv")]).unwrap().files.len(), 12);
        fs::remove_file(folder.path().join("manifest.csv")).unwrap();
        assert_eq!(identity(&folder, &cache).unwrap(), clean, "as a folder per class");
    }
}

#[test]
fn files_that_differ_only_in_case_stay_apart() {
    let folder = listed("file\nab.wav\nAB.wav\naB.wav\n");
    record_files(folder.path(), ["ab.wav", "AB.wav"]);
    assert_eq!((open(&folder).clips.len(), problems(&folder)[0].as_str()), (3, "!aB.wav: the file is missing"));
}

#[test]
fn a_clip_is_listed_twice_under_any_path_to_it() {
    let folder = recorded(MANIFEST);
    for path in ["x//1-a.wav", "x/../x/./1-a.wav", "X\\1-A.WAV", folder.path().join("x/1-a.wav").to_str().unwrap()] {
        put(folder.path().join("manifest.csv"), format!("{MANIFEST}{path},café,a,9,g9,test\n"));
        assert!(problems(&folder)[0].starts_with("!x/1-a.wav: listed twice"), "{path}");
    }
}

#[test]
fn a_manifest_is_not_overlooked_for_its_letter_case() {
    let folder = recorded("file,label\nbus/1.wav,one\npark/2.wav,two\n");
    fs::rename(folder.path().join("manifest.csv"), folder.path().join("Manifest.CSV")).unwrap();
    assert_eq!(open(&folder).classes, ["one", "two"]);
}

#[test]
fn a_simulated_corpus_keeps_awkward_names_and_holds_no_formula() {
    let (source, out) = (tempdir().unwrap(), tempdir().unwrap());
    for file in ["=bus/a\\b.wav", "two\nlines/\"c,\nd.wav"] {
        record(source.path().join(file), &make_samples(file));
    }
    sceneshift::corpus::simulate(&open(&source), out.path(), &source.path().join("=bus"), QUIET).unwrap();
    assert!(!fs::read_to_string(out.path().join("manifest.csv")).unwrap().contains(",="));
    assert_eq!(open(&out).classes, ["=bus", "two lines"]);
    identity(&out, &tempdir().unwrap()).unwrap();
}
