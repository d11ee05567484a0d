//! `export --figures`.

use std::path::Path;

use super::*;

fn exported(bench: &Bench, run: &str) -> Vec<String> {
    let folder = bench.path().join(format!("figures of {run}"));
    let listed = bench.ok(&["export", run, "--figures", folder.to_str().unwrap()]);
    let names = listed.lines().filter_map(|line| line.strip_suffix(".pdf")).map(|stem| {
        assert!(fs::read(format!("{stem}.pdf")).unwrap().windows(9).any(|bytes| bytes == b"/FontFile"), "{stem}");
        Path::new(stem).file_name().unwrap().to_str().unwrap().strip_prefix(run).unwrap()[1..].to_owned()
    });
    names.collect()
}

#[test]
fn every_figure_is_written_as_svg_and_as_pdf_with_its_fonts() {
    let bench = Bench::new();
    assert!(bench.refused(&["export", "generator", "--figures", "figures"]).contains("no run has"));
    bench.ok(&["run", "generator", "eat-finetune", "--seeds", "1,2"]);
    assert_eq!(
        exported(&bench, "generator").join(" "),
        "curves-classifier curves-adapt confusion-a confusion-b confusion-c confusion-all \
         spectrograms mean-spectra tsne-by-device tsne-by-scene"
    );
    let accuracy = &bench.json(&["report", "accuracy", "generator"])[1]["device_b"];
    let matrix = fs::read_to_string(bench.path().join("figures of generator/generator-confusion-b.svg")).unwrap();
    assert!(matrix.contains(&format!("{:.1}%", accuracy.as_f64().unwrap())) && matrix.contains("metro_station"));

    let run = stage(&bench, "finetune");
    assert_eq!(
        exported(&bench, run["id"].as_str().unwrap()).join(" "),
        "curves-finetune thresholds-round-1 confusion-a confusion-b confusion-c confusion-all"
    );

    fs::rename(bench.corpus(), bench.path().join("moved")).unwrap();
    let rest = bench.path().join("rest");
    assert!(
        bench
            .refused(&["export", "generator", "--figures", rest.to_str().unwrap()])
            .contains("cannot draw the spectra")
    );
    assert!(rest.join("generator-confusion-all.pdf").exists());
}

#[test]
fn matrices_of_527_classes_are_small_files() {
    const CLASS_COUNT: usize = 527;
    let bench = Bench::empty();
    let mut manifest = String::from("file,label,split\n");
    let mut predictions = String::from("file,predicted\n");
    for (class, (split_index, split)) in
        itertools::iproduct!(0..CLASS_COUNT, ["train", "validation", "test"].iter().enumerate())
    {
        let file = format!("{class}_{split}.wav");
        let frequency = (3 * class + split_index + 1) as f32 / 1000.0;
        let sound =
            audio::Sound { rate: 8000, samples: (0..400).map(|time| (frequency * time as f32).sin()).collect() };
        audio::write(&bench.corpus().join(&file), &sound, audio::Depth::Float32).unwrap();
        manifest += &format!("{file},class{class},{split}\n");
        if *split == "test" {
            // Correct for the 264 even classes.
            predictions += &format!("{file},class{}\n", class - class % 2);
        }
    }
    bench.write("corpus/manifest.csv", &manifest);
    bench.write("predictions.csv", &predictions);
    bench.configure("");
    bench.ok(&["import", "mine", bench.path().join("predictions.csv").to_str().unwrap()]);

    let paths = bench.ok(&["export", "mine", "--figures", bench.path().join("figures").to_str().unwrap()]);
    assert_eq!(paths.lines().count(), 4, "{paths}");
    for path in paths.lines() {
        assert!(fs::metadata(path).unwrap().len() < 200_000, "{path}");
    }
    let svg = fs::read_to_string(bench.path().join("figures/mine-confusion-all.svg")).unwrap();
    assert!(svg.contains("test split, 1 seed: 50.1%") && svg.contains("predicted class number"), "{svg}");
}
