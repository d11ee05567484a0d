//! Experiment files, as editors and people save them.

use proptest::prelude::*;

use super::*;

const CLEAN: &str = "description = \"Café 公园\"
extends = 'parts/short.toml'
corpus.path = 'data/tau'

[adapt]
model = \"cyclegan\"

[sweep]
adapt.batches = ['paired', 'unpaired']
";

const HABITS: [fn(&str) -> String; 7] = [
    |text| text.replace("cyclegan", "CycleGAN ").replace("'unpaired'", "'Unpaired'"),
    |text| text.replace("[adapt]", "[Adapt]").replace("model", "MODEL"),
    |text| text.replace('/', "\\"),
    |text| text.replace(" = ", "\t=  "),
    |text| text.replace('\n', "  \n\n  "),
    |text| format!("# Spring, 春\n{text}"),
    |text| text.trim_end().into(),
];

proptest! {
    #![proptest_config(saving::seeded(64))]

    #[test]
    fn an_experiment_reads_the_same_however_it_is_saved(
        habits in prop::sample::subsequence(&HABITS, 0..=HABITS.len()),
        ending in "\n|\r\n|\r",
        encode in prop::sample::select(&saving::ENCODINGS),
    ) {
        let text = habits.iter().fold(CLEAN.to_owned(), |text, habit| habit(&text)).replace('\n', &ending);
        let actual = load(encode(&text)).unwrap();
        let expected = load(CLEAN).unwrap();
        prop_assert_eq!(actual.seeds(), expected.seeds());
        prop_assert_eq!(actual.description, expected.description);
        prop_assert_eq!(actual.settings, expected.settings);
    }
}

#[test]
fn what_cannot_be_read_as_meant_gets_its_line_and_cause() {
    let cases: [(&[u8], &str, &str); 10] = [
        (b"seed = 1\r\ndescription = 'caf\xe9'", ": ", "line 2 is not UTF-8"),
        (b"\n\n# \xb9\xab\xd4\xb0", ": ", "line 3 is not UTF-8"),
        (br#"corpus.path = "D:\data""#, ":1: ", "a backslash starts an escape"),
        (br#"corpus.path = "data\tau""#, ":1: ", "a backslash starts an escape"),
        (br#"pretrain.corpora = [{ path = "data\new" }]"#, ":1: ", "a backslash starts an escape"),
        ("\nadapt.model = “gan”".as_bytes(), ":2: ", "the line holds '“'"),
        ("seed\u{a0}= 1".as_bytes(), ":1: ", r"the line holds '\u{a0}'"),
        (b"Seed = 1\nseed = 2", ":2: ", "seed is set twice"),
        (b"finetune.from = 'scratch'\neat.mean = nan", ":2: ", "eat.mean: expected a finite number"),
        (b"[sweep]\nclassifier = [{ epochs = 1 }]", ":2: ", "a sweep takes values, not tables"),
    ];
    for (contents, line, cause) in cases {
        let message = load(contents).unwrap_err();
        assert!(message.starts_with(&format!("experiments/mine.toml{line}")) && message.contains(cause), "{message}");
    }
}

#[test]
fn a_listed_table_takes_keys_in_any_case_but_keeps_the_names_of_classes() {
    let text = "finetune.from = 'scratch'\n[[finetune.corpora]]\nPath = 'a\\b'\nClasses = { Subway = 'Metro' }";
    let other = load(text).unwrap().settings.remove(0).finetune.corpora.remove(0);
    assert_eq!((other.path.to_str().unwrap(), other.classes["Subway"].as_str()), ("a/b", "Metro"));
}

#[test]
fn a_path_may_start_at_the_home_folder() {
    let path = load("corpus.path = '~/tau'").unwrap().settings.remove(0).corpus.path;
    assert_eq!(path, std::env::home_dir().unwrap().join("tau"));
}

#[test]
fn extends_may_go_16_files_deep_but_not_in_a_circle() {
    let chain = (1..=17).map(|depth| (depth.to_string(), format!("extends = '{}'", depth - 1))).collect_vec();
    let mut files = chain.iter().map(|(name, text)| (name.as_str(), text.as_bytes())).collect_vec();
    files.push(("0", b"classifier.epochs = 7"));
    files.extend(
        [("in", "extends = 'a'"), ("a", "extends = 'b'"), ("b", "\nextends = '../experiments/a'")]
            .map(|(name, text)| (name, text.as_bytes())),
    );
    let folder = workspace(&files);
    assert_eq!(experiment(&folder, "16").unwrap().settings[0].classifier.epochs, 7);
    assert_eq!(experiment(&folder, "17").unwrap_err(), "experiments/1.toml:1: extends goes more than 16 files deep");
    let circle = "experiments/b.toml:2: extends goes in a circle: a.toml -> b.toml -> a.toml";
    assert_eq!(experiment(&folder, "in").unwrap_err(), circle);
}

#[test]
fn a_file_counts_with_the_endings_that_windows_gives_it() {
    let bench = Bench::new();
    bench.write("experiments/Loud.TOML", "extends = 'notepad'");
    bench.write("experiments/notepad.toml.txt", "extends = 'base'");
    bench.write("experiments/na.toml.txt", "not = 'read'");
    bench.ok(&["run", "Loud", "experiments/notepad.toml.txt", "na"]);
    assert_eq!(bench.json(&["list"])[0]["experiments"], serde_json::json!(["Loud", "na", "notepad"]));
}
