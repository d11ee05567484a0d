//! The split, the ranked column and the chosen variant of a row, and the stage in its title.

use std::fs;

use super::*;

const SWEEP: &str = "extends = 'na'\nadapt.model = 'gan'\nsweep.adapt.identity = [1, 2, 3]";

/// Ten clips of each of two classes, on each of `splits` and two devices. On `b`, `get_correct_count` are correct.
fn create_clips(splits: &[Split], get_correct_count: impl Fn(Split) -> usize) -> Vec<Clip> {
    let create_clip = |(&split, device, label, index)| {
        let is_correct = device == 0 || index < get_correct_count(split);
        (split, device, Some(label), if is_correct { label } else { 1 - label }, 0.9)
    };
    itertools::iproduct!(splits, 0..2, 0..2, 0..10).map(create_clip).collect()
}

/// The classifier scores 20% on `b`. Validation prefers an identity weight of 2, and test one of 3.
fn create_conflicting_clips(spec: &Spec) -> Vec<Clip> {
    let identity = spec.settings["adapt"]["identity"].as_f64().unwrap_or(0.0) as usize;
    create_clips(
        &[Validation, Test],
        |split| if split == Test { [2, 4, 5, 9][identity] } else { [2, 3, 8, 6][identity] },
    )
}

fn create_study() -> Study {
    let study = Study::new(&["bus", "park"], &["a", "b"]);
    study.run("na", "", create_conflicting_clips);
    study.run("gan", SWEEP, create_conflicting_clips);
    study
}

fn create_default_table(rows: &[Row], sort_column: Option<&str>) -> Table {
    let sort = sort_column.map(|column| Sort { column: column.into(), reversed: false });
    let question = Question { baseline: rows.first(), sort, ..Question::new(Measure::Accuracy, None) };
    question.table(&rows.iter().collect_vec(), Audience::People)
}

#[test]
fn a_sweep_shows_test_scores_but_only_validation_chooses_its_variant() {
    let rows = create_study().read().0;
    let table = create_default_table(&rows, Some("target"));
    assert!(table.title.ends_with("on the test split; difference on target from na"), "{}", table.title);
    assert_eq!(
        cells(&table, &[], "experiment,target,selection"),
        [
            "gan adapt.identity=2.0,50.0,chosen on validation",
            "na,20.0,",
            "gan adapt.identity=3.0,90.0,not chosen",
            "gan adapt.identity=1.0,40.0,not chosen",
        ]
    );
    let target_index = table.columns.iter().position(|column| column == "target").unwrap();
    assert_eq!(table.rows.iter().map(|row| row[target_index].is_best()).collect_vec(), [true, false, false, false]);
    assert!(table.notes[0].text.starts_with("Best on target: gan adapt.identity=2.0. Against the next, na: +30.0"));
    assert_eq!(table.notes[1].text, "Chosen on validation, by accuracy on target: gan adapt.identity=2.0.");

    let sweep = Sweep::of(&rows.iter().collect_vec(), rows.last().unwrap(), &Question::new(Measure::Accuracy, None));
    assert_eq!(cells(&sweep.unwrap().table(Audience::People), &[], "accuracy"), ["30.0", "80.0", "60.0"]);
}

#[test]
fn variants_that_end_at_different_stages_compete_on_validation() {
    // Validation prefers the earlier stage, and test the later.
    let sweeps = [
        ("sweep.self_train.rounds = [1, 2]", Stage::SelfTrain(1), Stage::SelfTrain(2)),
        ("sweep.self_train.rounds = [0, 2]", Stage::Finetune, Stage::SelfTrain(2)),
        ("sweep.knn.neighbours = [0, 3]", Stage::Finetune, Stage::Knn),
    ];
    for (sweep, earlier_stage, later_stage) in sweeps {
        let study = Study::new(&["bus", "park"], &["a", "b"]);
        study.run("eat", &format!("finetune.from = 'scratch'\n{sweep}"), |spec| {
            create_clips(&[Validation, Test], |split| match split {
                Validation if spec.stage == earlier_stage => 8,
                Test if spec.stage == earlier_stage => 5,
                Test if spec.stage == later_stage => 9,
                _ => 2,
            })
        });
        let rows = study.read().0;
        let selections = rows.iter().filter_map(|row| Some((row.stage, row.selection?))).collect_vec();
        assert_eq!(selections, [(earlier_stage, Selection::Chosen), (later_stage, Selection::Rejected)], "{sweep}");
        let table = create_default_table(&rows, Some("target"));
        assert_eq!(cells(&table, &[], "target,selection")[0], "50.0,chosen on validation", "{sweep}");
    }
}

#[test]
fn the_closed_gap_of_a_row_is_the_same_in_every_table() {
    // On `b`, the three classifiers average 20%, and the adapted third scores 40%.
    let create_seed_clips = |spec: &Spec| {
        create_clips(&[Validation, Test], |_| spec.seed as usize + usize::from(spec.stage == Stage::Adapt))
    };
    let study = Study::new(&["bus", "park"], &["a", "b"]);
    study.run("na", "sweep.seed = [1, 2, 3]", create_seed_clips);
    study.run("gan", "adapt.model = 'gan'\nseed = 3", create_seed_clips);
    for names in [vec![], vec!["gan".to_owned()]] {
        let rows = Results::default().rows(&study.workspace.catalog(), &study.workspace.runs.scan(), &names);
        let table = table(Measure::Accuracy, &rows, Test, Audience::Programs);
        assert_eq!(cells(&table, &[("stage", "adapt")], "gap_closed"), ["25.000"], "{names:?}");
    }
}

#[test]
fn only_notes_that_state_or_limit_a_result_are_important() {
    let table = create_default_table(&create_study().read().0, None);
    assert_eq!(table.notes.iter().map(|note| note.is_important).take(4).collect_vec(), [true, true, false, false]);
}

#[test]
fn other_experiments_change_neither_the_split_nor_the_ranked_column_of_a_row() {
    let study = create_study();
    let get_cells = |table: &Table| cells(table, &[("selection", "chosen on validation")], "difference,target,all");
    let expected = create_default_table(&study.read().0, None);

    study.run("z-eat", "finetune.from = 'scratch'", |_| create_clips(&[Validation, Test], |_| 1));
    let with_eat = create_default_table(&study.read().0, None);
    assert_eq!(with_eat.title, expected.title);
    assert_eq!(with_eat.notes[0], expected.notes[0]);
    assert_eq!(get_cells(&with_eat), get_cells(&expected));

    study.run("z-no-test", "classifier.width = 7", |_| create_clips(&[Validation], |_| 10));
    let mixed = create_default_table(&study.read().0, None);
    assert_eq!(mixed.notes[0], expected.notes[0]);
    assert_eq!(get_cells(&mixed), get_cells(&expected));
    assert_eq!(cells(&mixed, &[("experiment", "na")], "split,target"), ["test,20.0"]);
    assert_eq!(cells(&mixed, &[("experiment", "z-no-test")], "split,target,difference"), ["validation,100.0,"]);
}

#[test]
fn every_format_names_the_split_outside_comments() {
    let rows = create_study().read().0;
    let row_references = rows.iter().collect_vec();
    for format in [Format::Text, Format::Csv, Format::Json, Format::Md, Format::Latex] {
        let audience = format.audience();
        let tables = [
            vec![Question::new(Measure::Accuracy, None).table(&row_references[..1], audience)],
            vec![Question::new(Measure::Lsd, None).table(&row_references[..1], audience)],
            confusion(&Matrix::all(&rows[0], rows[0].default_split, None), audience),
        ];
        for text in tables.map(|tables| format.render_all(&tables)) {
            let typeset = text.lines().filter(|line| !line.starts_with('%')).join("\n");
            assert!(typeset.split(|c: char| !c.is_alphabetic()).contains(&"test"), "{text}");
        }
    }
}

#[test]
fn a_difference_is_that_of_the_means_for_any_two_sets_of_seeds() {
    // On `b`, the classifier scores 10% for each unit of its seed, and adaptation adds 10 points.
    let create_seed_clips = |spec: &Spec| {
        create_clips(&[Validation, Test], |_| spec.seed as usize + usize::from(spec.stage == Stage::Adapt))
    };
    for (seeds, expected) in [
        ("[1]", "20.000,0.000,1,0.000"),
        ("[3]", "40.000,20.000,1,25.000"),
        ("[2, 3]", "35.000,15.000,2,18.750"),
        ("[1, 2, 3]", "30.000,10.000,3,12.500"),
    ] {
        assert_eq!(
            compare_with_three_seeds(seeds, create_seed_clips, "target,difference,difference_seeds,gap_closed"),
            expected
        );
    }
    for (seeds, expected) in [("[5, 6, 7]", "70.000,50.000,3"), ("[1, 2, 3, 4, 5]", "40.000,20.000,3")] {
        assert_eq!(compare_with_three_seeds(seeds, create_seed_clips, "target,difference,difference_seeds"), expected);
    }
}

/// The cells of `columns` for a GAN with `seeds`, against `na` with the seeds 1 to 3.
fn compare_with_three_seeds(seeds: &str, create_clips: fn(&Spec) -> Vec<Clip>, columns: &str) -> String {
    let study = Study::new(&["bus", "park"], &["a", "b"]);
    study.run("na", "sweep.seed = [1, 2, 3]", create_clips);
    study.run("gan", &format!("adapt.model = 'gan'\nsweep.seed = {seeds}"), create_clips);
    let rows = study.read().0;
    let question = Question { baseline: rows.first(), ..Question::new(Measure::Accuracy, None) };
    let table = question.table(&rows.iter().collect_vec(), Audience::Programs);
    cells(&table, &[("stage", "adapt")], columns).remove(0)
}

#[test]
fn a_classifier_keeps_its_stage_in_the_title_when_later_runs_or_the_file_are_gone() {
    let study = create_study();
    let get_titles = || study.read().0.iter().map(Row::title).collect_vec();
    for run in study.workspace.runs.scan().runs.iter().filter(|run| run.spec.stage == Stage::Adapt) {
        study.workspace.runs.remove(run).unwrap();
    }
    assert_eq!(get_titles(), ["na", "gan (classifier)"]);
    let file = study.workspace.experiments_dir().join("gan.toml");
    fs::write(&file, "not TOML").unwrap();
    assert_eq!(get_titles(), ["na", "gan (classifier)"]);
    fs::remove_file(&file).unwrap();
    assert_eq!(get_titles(), ["na", "gan (classifier)"]);
}

#[test]
fn a_mean_over_fewer_classes_is_marked_in_tables_sweeps_and_matrices() {
    let study = Study::new(&["bus", "park"], &["a", "b"]);
    study.run("gan", "adapt.model = 'gan'\nsweep.adapt.identity = [1, 2]", |_| {
        create_clips(&[Validation, Test], |_| 10).into_iter().filter(|clip| clip.1 == 0 || clip.2 == Some(0)).collect()
    });
    let rows = study.read().0;
    let get_first_row =
        |measure, audience, columns| cells(&table(measure, &rows, Test, audience), &[], columns).remove(0);
    assert_eq!(
        get_first_row(Measure::Accuracy, Audience::People, "a,b,target,all"),
        "100.0,100.0 (1/2 classes),100.0 (1/2 classes),100.0"
    );
    assert_eq!(
        get_first_row(Measure::Accuracy, Audience::Programs, "device_b,partial_means"),
        "100.000,target: 1/2 classes, device_b: 1/2 classes"
    );
    assert_eq!(get_first_row(Measure::Lsd, Audience::People, "b"), "0.125");

    let sweep = Sweep::of(&rows.iter().collect_vec(), &rows[1], &Question::new(Measure::Accuracy, None)).unwrap();
    assert_eq!(cells(&sweep.table(Audience::People), &[], "accuracy"), ["100.0 (1/2 classes)"; 2]);
    let matrices = confusion(&Matrix::all(&rows[0], Test, None), Audience::People);
    assert_eq!(matrices.iter().map(|table| table.title.ends_with("(1/2 classes)")).collect_vec(), [false, true, false]);
}
