//! Weights out, and predictions in.

use itertools::chain;

use super::*;

/// `na`'s own probabilities, as a file of someone else's.
fn rows(bench: &Bench) -> Vec<(String, Vec<f32>)> {
    let outputs = sceneshift::runs::Outputs::load(&bench.runs().scan().runs[0].result.clone().unwrap()).unwrap();
    outputs
        .listing
        .clips
        .iter()
        .zip(outputs.probabilities.chunks(3))
        .map(|(clip, row)| (clip.file.clone(), row.into()))
        .collect()
}

fn best(row: &[f32]) -> &'static str {
    common::CLASSES[row.iter().position_max_by(|a, b| a.total_cmp(b)).unwrap()]
}

fn import(bench: &Bench, lines: impl Iterator<Item = String>, args: &[&str]) -> Result<(), String> {
    bench.write("theirs.csv", &lines.collect_vec().join("\r\n"));
    let output =
        bench.output(&[&["import", args[0], bench.path().join("theirs.csv").to_str().unwrap()], &args[1..]].concat());
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

#[test]
fn imported_predictions_score_as_the_model_that_made_them_however_they_are_saved() {
    let bench = Bench::new();
    bench.ok(&["run", "na"]);
    let rows = rows(&bench);
    let dcase = rows.iter().map(|(file, p)| format!("audio/{file}\t{}\t{}", best(p), p.iter().join("\t")));
    import(&bench, chain!(["filename\tscene_label\tmetro\tmetro_station\tpark".into()], dcase), &["mine"]).unwrap();
    let sheet = rows.iter().rev().map(|(file, p)| {
        format!(
            "{};{}",
            file.replace(".wav", "").to_uppercase(),
            p.iter().rev().map(|p| format!("{:.4}", 100.0 * p)).join(";").replace('.', ",")
        )
    });
    import(
        &bench,
        chain!(["My results", "", "File;Park;Metro Station;METRO"].map(String::from), sheet),
        &["mine", "--seed", "2"],
    )
    .unwrap();
    let labels = || {
        chain!(
            ["file,label,predicted".into()],
            rows.iter().map(|(file, p)| format!("C:\\data\\{file},park,{}", best(p)))
        )
    };
    import(&bench, labels(), &["hard"]).unwrap();

    for split in ["validation", "test"] {
        let table = bench.json(&["report", "accuracy", "--split", split, "--baseline", "na"]);
        assert_eq!(table.iter().map(|row| row["experiment"].as_str().unwrap()).collect_vec(), ["na", "hard", "mine"]);
        assert!(
            table.iter().all(|row| row["all"] == table[0]["all"] && row["difference"] == 0.0) && table[2]["seeds"] == 2
        );
    }
    let thresholds = bench.json(&["report", "thresholds", "--threshold", "0.01"]);
    assert!(thresholds.iter().all(|row| row["experiment"] == "mine"));
    assert_eq!(
        (&thresholds[0]["accepted"], &thresholds[0]["precision_from"]),
        (&12.into(), &"validation clips".into())
    );

    let mut workbench = common::terminal::Workbench::open(&bench);
    workbench.press("/mine\r").see("Imported predictions").press("3").see("╭ mine · ").press("5").see("mine · 2 seeds");
    assert!(import(&bench, labels(), &["hard"]).unwrap_err().contains("--again"));
    import(&bench, rows.iter().map(|(file, _)| format!("audio/{file}\tpark")), &["hard", "--again"]).unwrap();
    assert_eq!(bench.json(&["report", "accuracy", "hard"])[0]["all"].as_f64().unwrap().round(), 33.0);
    assert!(bench.refused(&["predict", "hard", "any.wav"]).contains("no model"));
}

#[test]
fn predictions_that_would_mislead_are_refused_with_the_cause() {
    let bench = Bench::new();
    bench.ok(&["run", "na"]);
    let rows = rows(&bench);
    for (header, cells, skipped, name, cause) in [
        ("label", "park", 1, "mine", "but lacks 1, such as"),
        ("label", "prak", 0, "mine", "line 2: there is no class \"prak\"; did you mean \"park\""),
        ("metro,park", "0.5,0.5", 0, "mine", "none for metro_station"),
        ("metro,metro_station,park", "2.5,-1,0.3", 0, "mine", "take their softmax"),
        ("metro,metro_station,park", "0.9,0.8,0.1", 0, "mine", "add up to 1.8"),
        ("label,metro,metro_station,park", "park,0.8,0.1,0.1", 0, "mine", "metro is the most probable"),
        ("label,guess", "park,metro", 0, "mine", "could be in label or guess"),
        ("label,0,1,2", "park,0.8,0.1,0.1", 0, "mine", "could be in label or 0"),
        ("score", "1", 0, "mine", "expected a column"),
        ("label", "park", 0, "na", "an experiment \"na\" already"),
    ] {
        let lines =
            chain!([format!("file,{header}")], rows.iter().skip(skipped).map(|(file, _)| format!("{file},{cells}")));
        let said = import(&bench, lines, &[name]).unwrap_err();
        assert!(said.contains(cause), "{said}");
    }
    assert_eq!(bench.json(&["list"]).len(), 1);
}

/// Imports a table with `header`, if any, whose cells for each test clip `format_cells` gives from its row and its true class.
/// Returns the standard error.
fn import_test_split(
    bench: &Bench,
    header: &str,
    format_cells: impl Fn(usize, usize) -> String,
    args: &[&str],
) -> Result<String, String> {
    let clips = itertools::iproduct!(0..3, [6, 7], ["a", "b", "c"]).enumerate();
    let rows = clips.map(|(row, (class, take, device))| {
        format!("{}-{take}-{device}.wav,{}\n", common::CLASSES[class], format_cells(row, class))
    });
    let header_row = if header.is_empty() { String::new() } else { format!("file,{header}\n") };
    bench.write("theirs.csv", &format!("{header_row}{}", rows.collect::<String>()));
    let file = bench.path().join("theirs.csv");
    let output = bench.output(&[&["import", "mine", file.to_str().unwrap(), "--again"], args].concat());
    let message = String::from_utf8(output.stderr).unwrap();
    if output.status.success() { Ok(message) } else { Err(message) }
}

fn name_wrong_class(class: usize) -> &'static str {
    common::CLASSES[(class + 1) % 3]
}

fn encode_one_hot(class: usize) -> &'static str {
    ["1,0,0", "0,1,0", "0,0,1"][class]
}

#[test]
fn a_perfect_prediction_that_may_be_the_truth_needs_its_column_named() {
    let bench = Bench::new();
    let assert_needs_column = |header: &str, format_cell: &dyn Fn(usize) -> String, column: &str| {
        let format_cells = |_, class| format_cell(class);
        let message = import_test_split(&bench, header, format_cells, &[]).unwrap_err();
        assert!(message.contains(&format!("such as --column {column:?}")), "{message}");
        import_test_split(&bench, header, format_cells, &["--column", column]).unwrap();
        assert_eq!(bench.json(&["report", "accuracy", "mine"])[0]["all"], 100.0);
    };
    assert_needs_column("label", &|class| common::CLASSES[class].into(), "label");
    assert_needs_column("output", &|class| common::CLASSES[class].into(), "output");
    assert_needs_column("", &|class| common::CLASSES[class].into(), "2");
    assert_needs_column("metro,metro_station,park", &|class| encode_one_hot(class).into(), "metro");
    let smooth = |class| encode_one_hot(class).replace('0', "0.05").replace('1', "0.9");
    assert_needs_column("metro,metro_station,park", &smooth, "metro");

    let format_graded = |row, class: usize| {
        let mut percentages = (0..3).map(|other| if other == class { 100 - 2 * row } else { row });
        format!("{},{}", common::CLASSES[class], percentages.join(","))
    };
    import_test_split(&bench, "scene_label,metro,metro_station,park", format_graded, &[]).unwrap();
}

#[test]
fn true_labels_beside_a_prediction_are_never_scored() {
    let bench = Bench::new();
    let assert_refused = |header: &str, format_rest: &dyn Fn(usize, usize) -> String, expected: &str| {
        let format_cells = |row, class: usize| format!("{},{}", common::CLASSES[class], format_rest(row, class));
        let message = import_test_split(&bench, header, format_cells, &[]).unwrap_err();
        assert!(message.contains(expected), "{header}: {message}");
    };
    for odd_cell in ["", "unknown", "2"] {
        let format_rest = |row, class| if row == 5 { odd_cell } else { name_wrong_class(class) }.to_owned();
        assert_refused("label,predicted_class", &format_rest, "could be in label or predicted_class");
        assert_refused("scene_label,resnet", &format_rest, "could be in scene_label or resnet");
    }
    assert_refused("label,y", &|_, class| ((class + 1) % 3).to_string(), "could be in label or y");
    assert_refused("class,answer", &|_, _| "U-Bahn".into(), "copy of the true labels");
    assert_refused("label,logits", &|_, _| "[0.1 0.7 0.2]".into(), "could be in label or logits");
    assert_refused("pred,pred_tta", &|_, class| name_wrong_class(class).into(), "could be in pred or pred_tta");
    assert_refused("y_true,confidence", &|_, _| "0.5".into(), "holds the true labels");
    assert_refused("label,metro,metro_station,park", &|_, _| "0.33,0.33,0.33".into(), "copy of the true labels");
    assert_refused("label,confidence", &|_, _| "0.5".into(), "copy of the true labels");
    assert_refused("true_output,confidence", &|_, _| "0.5".into(), "holds the true labels");
    assert_refused("label,result", &|_, _| "U-Bahn".into(), "could be in label or result");
    for header in ["expected_output,answer", "pred,model_b", "predicted,predicted_v2"] {
        let expected = format!("could be in {}", header.replace(',', " or "));
        assert_refused(header, &|_, class| name_wrong_class(class).into(), &expected);
    }
    let format_one_hot = |_, class| format!("{},{}", encode_one_hot(class), name_wrong_class(class));
    let message = import_test_split(&bench, "metro,metro_station,park,result", format_one_hot, &[]).unwrap_err();
    assert!(message.contains("the label is metro_station, but metro is the most probable"), "{message}");
    let one_hot_header = "label,metro,metro_station,park,p_metro,p_metro_station,p_park";
    assert_refused(one_hot_header, &|_, _| "1,0,0,0.2,0.3,0.5".into(), "could be in metro or p_metro");
    assert!(bench.json(&["list"]).is_empty());
}

#[test]
fn an_import_names_the_column_that_it_scores() {
    let bench = Bench::new();
    let format_cells = |row, class: usize| format!("{row},{},{}", common::CLASSES[class], name_wrong_class(class));
    for (header, args, column, expected_accuracy) in [
        (",label,predicted_class", &["--column", "Predicted Class"][..], "predicted_class", 0.0),
        (",label,y_pred", &[], "y_pred", 0.0),
        (",predicted,prediction", &[], "predicted", 100.0),
    ] {
        let message = import_test_split(&bench, header, format_cells, args).unwrap();
        assert!(message.contains(&format!("for 18 test clips, from column \"{column}\".")), "{message}");
        assert_eq!(bench.json(&["report", "accuracy", "mine"])[0]["all"], expected_accuracy);
    }
    let message = import_test_split(&bench, ",label,y_pred", format_cells, &["--column", "pred"]).unwrap_err();
    assert!(message.contains("there is no column \"pred\""), "{message}");
}

#[test]
fn an_exported_encoder_starts_the_same_fine_tuning_as_its_run() {
    let bench = Bench::new();
    bench.ok(&["run", "eat-finetune", "--set", "eat.mean=-4", "--set", "eat.std=4"]);
    let (id, own) = (stage(&bench, "pretrain")["id"].clone(), bench.runs().scan().runs.remove(1).result.unwrap());
    bench.ok(&[
        "export",
        id.as_str().unwrap(),
        "--weights",
        bench.path().join("encoder.safetensors").to_str().unwrap(),
    ]);
    let file = "extends = 'base.toml'\neat = { mean = -4, std = 4 }\nfinetune = { from = 'published', checkpoint = 'encoder.safetensors' }";
    bench.write("experiments/again.toml", file);
    bench.ok(&["run", "again"]);
    assert_eq!(
        common::logged(&bench.runs().scan().runs.pop().unwrap().result.unwrap().path()),
        common::logged(&own.path())
    );
}
