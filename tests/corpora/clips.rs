//! Gathering the clips to classify.

use super::*;

/// The clips' names, less `folder`.
fn gather(folder: &TempDir, inputs: &[&str]) -> Result<String, String> {
    let inputs = inputs.iter().map(|input| folder.path().join(input)).collect_vec();
    let plain = |text: String| text.replace(&format!("{}/", folder.path().display()), "");
    let clips = Clips::gather(&inputs).map_err(|error| plain(format!("{error:#}")))?;
    assert_eq!(clips.submission(&vec!["bus"; clips.files.len()]), None);
    Ok(plain(clips.files.iter().map(|(name, _)| name).join(" ")))
}

#[test]
fn files_keep_their_order_and_folders_take_the_natural_one() {
    let folder = tempdir().unwrap();
    touch(folder.path(), &["z.mp3", "x/10.wav", "x/2.WAV", "x/day/1.ogg", "x/._2.wav", "x/.old/3.wav", "x/notes.txt"]);
    assert_eq!(gather(&folder, &["z.mp3", "x"]).unwrap(), "z.mp3 x/2.WAV x/10.wav x/day/1.ogg");
}

#[test]
fn lists_give_their_names_as_listed() {
    let folder = tempdir().unwrap();
    touch(folder.path(), &["audio/b.wav", "audio/a,1.wav"]);
    for (list, text, expected) in [
        (
            "sheet.csv",
            "\u{feff}Notes;File Name\r\nloud;audio\\b.wav\r\n;audio/a,1.wav\r\n",
            "audio\\b.wav audio/a,1.wav",
        ),
        ("found.txt", "./audio/b.wav\n\n.\\audio\\._b.wav\n\"audio/a,1.wav\"\r\n", "./audio/b.wav audio/a,1.wav"),
        ("evaluation_setup/fold1_evaluate.txt", "audio/b.wav\tbus\n", "audio/b.wav"),
        ("metadata.jsonl", "{\"file_name\": \"audio/b.wav\"}\n", "audio/b.wav"),
        ("evaluation_setup/fold1_evaluate.csv", "filename\tscene_label\naudio/b.wav\tbus\n", "audio/b.wav"),
    ] {
        put(folder.path().join(list), text);
        assert_eq!(gather(&folder, &[list]).unwrap(), expected);
    }
}

#[test]
fn every_missing_file_is_reported_at_once() {
    let folder = listed("file\n1.wav\n2.wav\n3.wav\n");
    touch(folder.path(), &["2.wav"]);
    let message = gather(&folder, &["0.wav", "manifest.csv", "absent"]).unwrap_err();
    assert_eq!(message, "cannot find 4 files:\n  0.wav\n  1.wav\n  3.wav\n  absent");
}

#[test]
fn what_holds_no_clips_is_refused() {
    let folder = listed("file\n");
    put(folder.path().join("x/photo.jpg"), b"\xff\xd8\xff");
    assert_eq!(gather(&folder, &["manifest.csv"]).unwrap_err(), "manifest.csv holds no clips");
    assert_eq!(gather(&folder, &["x"]).unwrap_err(), "x holds no clips");
    assert!(gather(&folder, &["x/photo.jpg"]).unwrap_err().starts_with("x/photo.jpg is neither audio (wav"));
}

#[test]
fn a_directory_gives_audio_in_any_format_and_names_what_it_skips() {
    let directory = tempdir().unwrap();
    touch(directory.path(), &["x/1.m4a", "x/2.AMR", "x/3.wma", "x/4.3gp", "x/5.wav.bak", "x/memo", "x/README"]);
    assert_eq!(gather(&directory, &["x"]).unwrap(), "x/1.m4a x/2.AMR x/3.wma x/4.3gp");
    let warnings = Clips::gather(&[directory.path().join("x")]).unwrap().warnings;
    assert_eq!(warnings, ["skipped 2 files without an audio extension, such as 5.wav.bak; rename any that hold audio"]);
}
