//! Tables and figures with hostile names in them, through a real pdflatex.

use std::fs;
use std::process::Command;

use crate::common::Bench;

#[test]
fn tables_and_figures_compile() {
    let bench = Bench::new();
    let signs = ('!'..='~').filter(|c| !c.is_alphanumeric() && !"/\",".contains(*c));
    let hostile = format!("[\\end{{tabular}}^^M</svg>{}ąðþ«ε地🚇\u{202e}", String::from_iter(signs));
    let every_letter = String::from_iter('\u{a1}'..='\u{24f}');
    let manifest = fs::read_to_string(bench.corpus().join("manifest.csv")).unwrap();
    let manifest =
        manifest.replace(",park,", &format!(",{hostile},")).replace(",metro,", &format!(",*{every_letter},"));
    bench.write("corpus/manifest.csv", &manifest.replace(",b,", ",b_%&地,"));
    let name = hostile.replace(['/', '\u{202e}'], "");
    bench.write(&format!("experiments/{name}.toml"), "extends = 'generator.toml'\nsweep.adapt.identity = [1, 2]");
    bench.ok(&["run", "na", &name]);

    let tables = ["accuracy --baseline na", "lsd", "confusion", "confusion --less a", "clips", "settings", "sweep"];
    let table =
        |words: &str| bench.ok(&[&["report", "--format", "latex"][..], &Vec::from_iter(words.split(' '))].concat());
    let figures = bench.ok(&["export", &name, "--figures", bench.path().join("figures").to_str().unwrap()]);
    let pdf_paths: Vec<_> = figures.lines().filter(|file| file.ends_with(".pdf")).collect();
    for kind in ["curves", "sweep", "confusion", "spectrograms", "mean-spectra", "tsne-by-device", "tsne-by-scene"] {
        assert!(pdf_paths.iter().any(|path| path.contains(kind)), "no {kind} figure among {pdf_paths:?}");
    }
    let figures = pdf_paths.iter().map(|file| format!("\\includegraphics{{{file}}}\n"));
    let body = tables.map(table).into_iter().chain(figures).collect::<Vec<_>>().join("\n");
    bench.write(
        "paper.tex",
        &format!(
            "\\documentclass{{article}}\\usepackage{{booktabs,graphicx}}\\begin{{document}}\n{body}\\end{{document}}"
        ),
    );

    let compiled = Command::new("pdflatex")
        .args(["-interaction=nonstopmode", "paper"])
        .current_dir(bench.path())
        .output()
        .unwrap();
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stdout));
    // pdfTeX wraps the lines of its log, also within a path.
    let log = String::from_utf8_lossy(&fs::read(bench.path().join("paper.log")).unwrap()).replace('\n', "");
    for path in pdf_paths {
        assert!(log.contains(&format!("<use {path}>")), "{path} was not included");
    }
}
