//! What is wrong with a corpus, and what identifies it.

use std::process::Command;

use super::*;

#[test]
fn a_check_lists_every_bad_file_and_still_counts() {
    let folder = recorded(MANIFEST);
    assert_eq!(problems(&folder), [""; 0]);
    fs::remove_file(folder.path().join("x/5-a.wav")).unwrap();
    fs::remove_file(folder.path().join("x/6-a.wav")).unwrap();
    put(folder.path().join("x/2-a.wav"), "");
    record(folder.path().join("x/1-s10.wav"), &[0.0, 0.5].repeat(2205));
    let expected = [
        "!x/2-a.wav: the file is empty",
        "!x/5-a.wav: the file is missing",
        "x/6-a.wav: the file is missing, but no split needs it",
        "x/1-s10.wav: it lasts 0.10 s, but its partner x/1-a.wav lasts 0.00 s",
    ];
    assert_eq!(problems(&folder), expected);

    let found = check(&open(&folder), QUIET);
    assert_eq!((found.clips, found.train, found.validation, found.test, found.train_pairs), (8, 4, 1, 1, 1));
    assert_eq!((found.devices[0].train, found.devices[0].unused, found.classes[1].test), (2, 2, 1));
    let refusal = identity(&folder, &tempdir().unwrap()).unwrap_err();
    assert!(refusal.ends_with(&format!("2 fatal problems:\n  {}\n  {}", &expected[0][1..], &expected[1][1..])));
}

#[test]
fn a_copy_of_a_file_in_another_split_is_a_leak() {
    let folder = recorded(MANIFEST);
    let copy = |file| record(folder.path().join(file), &[0.25, -0.5].repeat(50));
    ["x/1-a.wav", "x/2-a.wav"].into_iter().for_each(copy);
    assert_eq!(problems(&folder), [""; 0]);
    copy("x/5-b.wav");
    assert_eq!(
        problems(&folder),
        [
            "!x/5-b.wav: it is in test, but is a copy of x/1-a.wav in train; remove one, or list both in one group and split"
        ]
    );
}

#[test]
fn faults_in_the_lists_are_reported_and_the_fatal_ones_stop_training() {
    for (row, expected) in [
        ("x/7.wav,café,a,7,g1,test", "!the group or pair \"g1\" leaks between splits: it is in train and test"),
        ("x/7.wav,café,b,1,,test", "!the group or pair \"g1\" leaks"),
        ("x/7.wav,café,b,1,g9,train", "!x/7.wav: its pair \"1\" is in two groups"),
        ("x/7.wav,café,a,1,g1,train", "!x/7.wav: its pair \"1\" already has a source clip"),
        ("x/1-a.wav,café,a,1,g1,test", "!x/1-a.wav: listed twice, with another"),
        ("x/1-a.wav,café,a,1,g1,train", "x/1-a.wav: listed twice, and used once"),
        ("x/7.wav,tram,a,7,g7,test", "!class \"tram\" has no training clip, but is scored"),
        ("x/7.wav,tram,s2,7,g7,train", "class \"tram\" has no training clip from the source device"),
        ("x/7.wav,公园,s2,1,g1,train", "x/7.wav: its partner x/1-a.wav has another label"),
    ] {
        let folder = recorded(&format!("{MANIFEST}{row}\n"));
        let found = problems(&folder);
        assert!(found.len() == 1 && found[0].starts_with(expected), "{found:?}");
        assert_eq!(identity(&folder, &tempdir().unwrap()).is_err(), expected.starts_with('!'));
    }
}

#[test]
fn a_fingerprint_follows_what_is_in_use_and_not_where_it_lies() {
    let (folder, cache) = (recorded(MANIFEST), tempdir().unwrap());
    let first = identity(&folder, &cache).unwrap();
    let of = |manifest: &str| identity(recorded(manifest), &cache).unwrap();
    assert_eq!(of(MANIFEST), first);
    assert_eq!(of(&format!("{MANIFEST}x/0-unused.wav,café,a,0,g0,\n")), first);
    for (old, new) in
        [("4-a.wav,café", "4-a.wav,公园"), ("s10,1,", "s10,9,"), ("3,g2,train", "3,g9,test"), ("公园", "park")]
    {
        assert_ne!(of(&MANIFEST.replace(old, new)), first, "{new}");
    }
    record(folder.path().join("x/5-a.wav"), &[0.5; 101]);
    assert_ne!(identity(&folder, &cache).unwrap(), first, "a partner changed");
}

#[test]
fn a_known_file_is_not_read_again_unless_the_cache_is_damaged() {
    let (folder, cache) = (recorded(MANIFEST), tempdir().unwrap());
    let first = identity(&folder, &cache).unwrap();
    let path = folder.path().join("x/1-a.wav");
    let modified = fs::metadata(&path).unwrap().modified().unwrap();
    record(path.clone(), &vec![0.5; audio::read(&path).unwrap().samples.len()]);
    fs::File::open(&path).unwrap().set_modified(modified).unwrap();
    assert_eq!(identity(&folder, &cache).unwrap(), first);

    fs::read_dir(cache.path().join("contents")).unwrap().for_each(|entry| put(entry.unwrap().path(), "{\"x/"));
    assert_ne!(identity(&folder, &cache).unwrap(), first);
}

#[test]
fn the_command_shows_unlabelled_clips_and_sums_up_many_missing_files() {
    let rows = (0..30).map(|n| format!("{n}.wav,{},train\n", if n < 9 { "bus" } else { "" }));
    let folder = listed(format!("file,label,split\nv.wav,bus,val\nt.wav,bus,test\n{}", rows.collect::<String>()));
    put(folder.path().join("5.wav"), "");
    let printed = |format| {
        let mut command = Command::new(common::PROGRAM);
        let output = command.args(["data", "check", "--format", format]).arg(folder.path()).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stdout).unwrap()
    };
    let (text, summary) = (printed("text"), "31 files, such as 0.wav, 1.wav, 10.wav: the file is missing");
    assert!(text.contains(summary) && text.contains("5.wav: the file is empty") && !text.contains("29.wav"), "{text}");
    assert!(printed("csv").contains("unlabelled,,21,0,0,0"));
    assert_eq!(printed("json").matches("the file is missing").count(), 31);
    assert!(identity(&folder, &tempdir().unwrap()).unwrap_err().contains(summary));
}
