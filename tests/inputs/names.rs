//! Labels and names that could steer a terminal, a spreadsheet or a path.

use std::path::Path;

use super::*;

const HOSTILE: &str = "=x\u{1b}]0;\u{7}\u{9b}2J\u{202e}&";

fn files(folder: &Path) -> Vec<std::path::PathBuf> {
    walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path()).collect()
}

fn edit_manifest(bench: &Bench, edit: impl Fn(String) -> String) {
    bench.write("corpus/manifest.csv", &edit(fs::read_to_string(bench.corpus().join("manifest.csv")).unwrap()));
}

#[test]
fn no_command_passes_on_an_escape_code_or_a_formula() {
    let bench = Bench::new();
    let (corpus, name, clip) = (bench.corpus(), format!("{HOSTILE}\nz"), format!("{HOSTILE}.wav"));
    fs::rename(corpus.join("park-0-a.wav"), corpus.join(&clip)).unwrap();
    edit_manifest(&bench, |text| {
        let text = text.replace("park-0-a.wav", &clip).replace(",b,", &format!(",{HOSTILE},"));
        text.replace(",park,", &format!(",{HOSTILE},")).replace(",metro,", ",@metro,")
    });
    bench.write(&format!("experiments/{name}.toml"), "extends = 'generator'");
    bench.write("corpus/list.txt", &clip);
    bench.write("corpus/ICME2024_ASC_eval.csv", "filename,-note\nmetro-0-a,=1+1\n");
    let [list, challenge] = ["list.txt", "ICME2024_ASC_eval.csv"].map(|file| corpus.join(file));
    let [corpus, list, challenge] = [&corpus, &list, &challenge].map(|path| path.to_str().unwrap());

    let said = |args: &[&str]| {
        let output = bench.output(args);
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let all = format!("{out}{err}");
        assert!(!all.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']), "{args:?}: {all:?}");
        assert!(all.contains("=x"), "{args:?} shows none of the names: {all:?}");
        out
    };
    said(&["run", &name]);
    let tables: [&[&str]; 6] = [
        &["list"],
        &["report", "accuracy"],
        &["report", "lsd"],
        &["report", "confusion"],
        &["data", "check", corpus],
        &["predict", &name, list],
    ];
    for (args, format) in itertools::iproduct!(tables, ["text", "csv", "json", "md", "latex"]) {
        let printed = said(&[args, &["--format", format]].concat());
        if format == "csv" {
            assert!(!printed.split([',', '\n', '"']).any(|cell| cell.starts_with(['=', '@'])), "{printed}");
        }
    }
    let submission = bench.ok(&["predict", &name, challenge]);
    assert!(submission.starts_with("filename,'-note,scene_label\nmetro-0-a,'=1+1,"), "{submission}");

    fs::remove_file(bench.corpus().join(&clip)).unwrap();
    for args in [&["run", "na"][..], &["data", "check", corpus], &["predict", &name, list], &["remove", &name]] {
        said(args);
    }
}

#[test]
fn no_name_leads_a_write_out_of_its_folder() {
    let (bench, outside) = (Bench::new(), tempdir().unwrap());
    let (away, responses) = (outside.path().to_str().unwrap(), outside.path().join("responses"));
    fs::create_dir(&responses).unwrap();
    fs::rename(bench.corpus().join("park-0-a.wav"), responses.join("clip.wav")).unwrap();
    fs::write(outside.path().join("other.toml"), "").unwrap();
    let up = format!("{}{away}", "../".repeat(20));
    edit_manifest(&bench, |text| {
        let text = text.replace("park-0-a.wav", &format!("{up}/responses/clip.wav"));
        text.replace(",park", &format!(",{up}/park")).replace(",b,", &format!(",{away}/b,"))
    });
    let (before, corpus) = (files(outside.path()), files(&bench.corpus()));

    for name in [format!("{up}/other"), format!("{away}/other.toml")] {
        assert!(bench.refused(&["run", &name]).contains("there is no experiment"));
        assert!(bench.refused(&["remove", &name, "--yes"]).contains("no run has"));
    }
    bench.ok(&["run", "generator"]);
    let (source, out) = (bench.corpus(), bench.path().join("simulated"));
    let [source, out, responses] = [&source, &out, &responses].map(|path| path.to_str().unwrap());
    bench.ok(&["data", "simulate", source, out, "--responses", responses]);
    bench.ok(&["data", "check", out]);
    assert_eq!((files(outside.path()), files(&bench.corpus())), (before, corpus));
}

#[test]
fn a_leak_stops_the_run_however_its_group_is_spelt() {
    let bench = Bench::new();
    edit_manifest(&bench, |text| text.replace("park-6,test", "PARK-0\u{200b},test"));
    assert!(bench.refused(&["run", "na"]).contains("leaks between splits: it is in train and test"));
    assert!(bench.json(&["list"]).is_empty());
}
