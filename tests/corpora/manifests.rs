//! Manifests, as people save them.

use proptest::prelude::*;

use super::*;

#[test]
fn a_manifest_gives_classes_roles_and_partners() {
    let folder = listed(MANIFEST);
    let corpus = open(folder.path().join("manifest.csv"));
    assert_eq!((corpus.layout, corpus.root.as_path()), (Layout::Manifest, folder.path()));
    assert_eq!(corpus.classes, ["café", "公园"]);
    assert_eq!(roles(&corpus), "a:source b:new s2:target s10:target");
    let partners = corpus.clips.iter().map(|clip| clip.partner).collect_vec();
    assert_eq!(partners, [Some(0), Some(0), Some(2), None, Some(4), Some(5), Some(5), Some(7)]);
    assert_eq!(corpus.indices(Train).collect_vec(), [0, 1, 2, 3]);
    assert_eq!(corpus.train_pairs(), [(1, 0)]);
}

#[test]
fn the_source_device_is_chosen_or_inferred() {
    let folder = listed(MANIFEST.replace(",a,", ",zoom,"));
    assert_eq!(open(&folder).devices[0].name, "zoom");
    let choosing = |name: &str| Settings { source_device: Some(name.into()), ..at(&folder) };
    assert_eq!(roles(&Corpus::open(&choosing("S10")).unwrap()), "s10:source b:new s2:target zoom:target");
    assert!(refusal(&choosing("zom")).ends_with("did you mean \"zoom\"?"));
}

/// The ways in which people and their programs change a list. Any of them may come together.
const HABITS: [fn(&str) -> String; 15] = [
    |text| text.replace("g4,\n", "g4,NA\n"),
    |text| text.lines().take(1).chain(text.lines().skip(1).collect_vec().into_iter().rev()).join("\n"),
    |text| text.lines().map(|line| format!("{line},,\n")).collect(),
    |text| text.replace("file,label", "File Name,LABEL").replace("train", "Train"),
    |text| text.replace("café,s10", "\"CAFÉ\",s10"),
    |text| text.replace("café,a,4", "cafe\u{301}\0,ａ,4").replace("3-s2.wav,公园", "3-s2.wav,公\u{200b}园"),
    |text| text.replace("s10,1,g1", "s10,１,G1").replace("File Name", "File\u{a0}Name"),
    |text| text.replace("x/2-a", "\u{202a}x/2-a"),
    |text| text.replace("x/", ".\\x\\"),
    |text| text.replace('\n', "\n\n,,,\n"),
    |text| text.replace(',', " , "),
    |text| format!("Recordings, spring\n\n{text}"),
    |text| format!("{text}\nx/._1-a.wav\n.DS_Store\n"),
    |text| format!("{text}\n\u{feff}{}", text.lines().find(|line| line.contains("split")).unwrap()),
    |text| format!("sep=,\n{text}"),
];

proptest! {
    #![proptest_config(saving::seeded(256))]

    #[test]
    fn a_manifest_reads_the_same_however_it_is_saved(
        habits in prop::sample::subsequence(&HABITS, 0..=HABITS.len()),
        delimiter in "[,;\t]",
        ending in "\n|\r\n|\r",
        encode in prop::sample::select(&saving::ENCODINGS),
    ) {
        let text = habits.iter().fold(MANIFEST.to_owned(), |text, habit| habit(&text)).replace(',', &delimiter);
        let (clean, messy) = (open(listed(MANIFEST)), open(listed(encode(&text.replace('\n', &ending)))));
        prop_assert_eq!((clean.classes, clean.devices, clean.clips), (messy.classes, messy.devices, messy.clips));
    }

    #[test]
    fn any_names_that_a_csv_writer_saves_come_back_in_their_rows(
        rows in prop::collection::vec(("[a-c公é]([a-c,;'=\"公é] ?){0,6}[a-c]", "[a-c \"]{0,9}(\n[a-c,;\t\"]{0,9})?"), 1..8),
        delimiter in prop::sample::select(b",;\t"),
        style in prop::sample::select(&[csv::QuoteStyle::Necessary, csv::QuoteStyle::Always]),
    ) {
        let mut csv = csv::WriterBuilder::new().delimiter(delimiter).quote_style(style).from_writer(Vec::new());
        csv.write_record(["notes", "label", "file"]).unwrap();
        for (label, note) in &rows {
            csv.write_record([note, label, &format!("{label}.wav")]).unwrap();
        }
        let corpus = open(listed(csv.into_inner().unwrap()));
        let found = corpus.clips.iter().map(|clip| (clip.file.clone(), &corpus.classes[clip.label.unwrap()]));
        let expected = rows.iter().map(|(label, _)| (format!("{label}.wav"), label)).sorted().dedup();
        prop_assert_eq!(found.collect_vec(), expected.collect_vec());
    }

    #[test]
    fn no_list_panics(rows in "([ab1,,,;\t\"\\\\/. é\r\n\u{1b}]|train|test){0,80}") {
        if let Ok(corpus) = Corpus::open(&at(&listed(format!("file,label,pair,group,device,split\n{rows}")))) {
            prop_assert!(!corpus.classes.concat().contains('\u{1b}'), "an escape code got through");
            check(&corpus, QUIET);
        }
    }
}

#[test]
fn an_ambiguous_manifest_gets_its_line_and_cause() {
    let cases: [(&[u8], &str); 17] = [
        (b"a.wav,bus\n", "no header"),
        (b"file,label\n", "lists no clips"),
        (b"file,spilt\na.wav,test\n", "line 1: unknown column \"spilt\"; did you mean \"split\"?"),
        (b"title\nfile,label,Label\n", "line 2: two columns are named \"label\""),
        (b"file,split\r\n\r\na.wav,dev\r\n", "line 3: unknown split \"dev\""),
        (b"file,label\na,b.wav,bus\n", "line 2 has 3 cells"),
        (b"file,label\na.wav,bus\n,bus\n", "line 3 names no file"),
        (b"file,device\na.wav,a\nb.wav,\n", "line 3: the device is blank"),
        (b"file,label\na.wav,\"bus\nb.wav,tram\n", "line 2 has a cell that runs over"),
        (b"file,label,note\na.wav,bus,\"loud\nb.wav,tram\n", "line 2 has a cell that runs over"),
        (b"filename,note\na,\"loud\nb,quiet\n", "line 2 has a cell that runs over"),
        (b"file,group\na.wav,#N/A\n", "line 2 holds #N/A"),
        (b"file,group\na.wav,#BEZUG!\n", "line 2 holds #BEZUG!"),
        (b"f\0i\0l\0e\0\n\0a\0\n\0", "line 1 is not UTF-8"),
        (b"file,group\na.wav,#REF!\n", "line 2 holds #REF!"),
        (b"file,label\ra.wav,bus\rb.wav,\xb9\xab\xd4\xb0\r", "line 3 is not UTF-8"),
        (b"file,label\na.wav,caf\xe9\n", "line 2 is not UTF-8"),
    ];
    for (manifest, expected) in cases {
        let message = refusal(&at(&listed(manifest)));
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn names_that_are_merged_are_reported() {
    let folder = recorded(&MANIFEST.replace("s10,1,g1", "s10,1,G1"));
    let merged = problems(&folder);
    assert_eq!(merged, [r#"1 group merged with others that differ only in letter case or form, such as "G1" as "g1""#]);
}

#[test]
fn a_file_has_one_name_however_the_way_to_it_is_written() {
    let (folder, elsewhere) = (recorded(MANIFEST), tempdir().unwrap());
    let (root, link) = (folder.path(), elsewhere.path().join("link"));
    std::os::unix::fs::symlink(root, &link).unwrap();
    let clean = open(root).clips;
    for start in [root.into(), link.clone(), Path::new("..").join(root.file_name().unwrap())] {
        put(root.join("manifest.csv"), MANIFEST.replace("x/", &format!("{}/x/", start.display())));
        for typed in [root.into(), link.clone(), root.join("x/..")] {
            assert_eq!(open(typed).clips, clean);
        }
    }

    std::os::unix::fs::symlink(&elsewhere, root.join("out")).unwrap();
    put(root.join("manifest.csv"), "file\nout/../a.wav");
    assert_eq!(open(root).clips[0].file, "out/../a.wav");
}
