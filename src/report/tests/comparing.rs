//! One model against another.

use super::*;
use crate::corpus::Layout;

/// Ten clips of each of two classes on `a`, which are always right, and on `b`. There the classifier gets the first 2
/// of a class right, and adaptation as many more as its identity weight. A second seed gets one more.
fn clips(spec: &Spec) -> Vec<Clip> {
    let right = 2 + spec.settings["adapt"]["identity"].as_f64().unwrap_or(0.0) as usize + usize::from(spec.seed == 2);
    let clip = |(split, device, class, take)| {
        (split, device, Some(class), if device == 0 || take < right { class } else { 1 - class }, 0.9)
    };
    itertools::iproduct!([Test, Validation], 0..2, 0..2, 0..10).map(clip).collect()
}

fn rows() -> Vec<Row> {
    let study = Study::new(&["bus", "park"], &["a", "b"]);
    study.run("na", "sweep.seed = [1, 2, 3]", clips);
    study.run("gan-id", "extends = 'na'\nadapt.model = 'gan'\nsweep.adapt.identity = [1, 6]", clips);
    study.run("once", "adapt.model = 'cyclegan'", clips);
    study.read().0
}

fn against_na(rows: &[Row], sort: Option<Sort>, audience: Audience) -> Table {
    let question = Question { baseline: Some(&rows[0]), sort, ..Question::new(Measure::Accuracy, Some(Test)) };
    question.table(&rows.iter().collect_vec(), audience)
}

#[test]
fn a_difference_is_paired_by_seed_and_says_what_it_covers() {
    let table = against_na(&rows(), None, Audience::People);
    // The seed's own extra hit cancels. `once` has one seed, at 70.0 against a mean of 23.3. It leads on 4 clips of
    // each class by 1, on one by 2/3 and on 5 by 0, with a variance of 2.2667 / 9: t(18) x 100 x sqrt(0.25185 / 20).
    assert_eq!(
        cells(&table, &[], "experiment,verdict,gap closed"),
        [
            "na,baseline,",
            "gan-id adapt.identity=1.0,noise,13",
            "gan-id adapt.identity=6.0,better,78",
            "once,better?,61"
        ]
    );
    assert_eq!(cells(&table, &[("experiment", "once")], "difference"), ["+46.7 [+23.1, +70.2]"]);
    assert!(
        table.notes[0].text.starts_with("Best on target: gan-id adapt.identity=6.0. Against the next, once: +13.3 [")
    );
    assert!(table.notes[0].text.contains("over 3 and 1 seeds, within clip noise"));
    let table = against_na(&rows(), None, Audience::Programs);
    assert_eq!(cells(&table, &[("variant", "adapt.identity=6.0")], "difference,difference_seeds"), ["60.000,3"]);
}

#[test]
fn other_corpora_are_neither_ranked_with_nor_measured_against() {
    let mut rows = rows();
    rows.iter_mut().filter(|row| row.variant.ends_with("6.0")).for_each(|row| row.corpus = "other".into());
    let table = against_na(&rows, Some(Sort { column: "target".into(), reversed: false }), Audience::People);
    assert_eq!(
        cells(&table, &[], "experiment,verdict"),
        ["once,better?", "na,baseline", "gan-id adapt.identity=1.0,noise", "gan-id adapt.identity=6.0,"]
    );
    assert!(table.notes[0].text.starts_with("Best on target: once."));
}

#[test]
fn only_the_settings_that_differ_show_and_one_makes_a_sweep() {
    let rows = rows();
    let (all, question) = (rows.iter().collect_vec(), Question::new(Measure::Accuracy, Some(Test)));
    assert_eq!(settings(&all, None).columns, ["experiment", "adapt.identity", "adapt.model"]);
    let swept = rows.iter().find(|row| !row.variant.is_empty()).unwrap();
    let table = Sweep::of(&all, swept, &question).unwrap().table(Audience::People);
    assert_eq!(cells(&table, &[], "adapt.identity,accuracy"), ["1.0,33.3 ± 5.8", "6.0,83.3 ± 5.8"]);
    assert!(Sweep::of(&all, &rows[0], &question).is_err());
}

#[test]
fn a_matrix_has_differences_and_its_cells_have_clips() {
    let rows = rows();
    let (na, once) = (&rows[0], rows.last().unwrap());
    let recall =
        |reference| Matrix::all(once, Test, Some(reference))[1].read(|counts| counts.recall(0)).unwrap().round();
    assert_eq!([Reference::Model(na), Reference::Device("A")].map(recall), [47.0, -30.0]);

    let matrix = Matrix::all(na, Test, None).remove(1);
    let table = matrix.clips(&matrix.cases(|truth, guess| (truth, guess) == (0, 1)), Audience::People);
    let listed = cells(&table, &[], "file,votes");
    assert_eq!((listed.len(), &listed[0][..], &listed[7][..]), (8, "23.wav,3", "22.wav,2"));
}

#[test]
fn the_papers_figures_stand_only_beside_its_own_data() {
    let paper = |layout, split| {
        let mut study = Study::new(&["bus", "park"], &["a", "b"]);
        study.layout = layout;
        study.run("cyclegan", "adapt.model = 'cyclegan'", clips);
        let table = table(Measure::Accuracy, &study.read().0, split, Audience::People);
        table.columns.contains(&"paper".into()).then(|| cells(&table, &[], "paper").join("; "))
    };
    assert_eq!(paper(Layout::Tau2020, Test).unwrap(), "74.89 / 25.06 / 15.55; 70.48 / 41.56 / 24.62");
    assert_eq!([paper(Layout::Tau2020, Validation), paper(Layout::Tau2022, Test)], [None, None]);
}

#[test]
fn a_changed_classifier_closes_the_gap_of_na_and_is_not_the_papers() {
    let mut study = Study::new(&["bus", "park"], &["a", "b"]);
    study.layout = Layout::Tau2020;
    study.run("na", "sweep.seed = [1, 2]", clips);
    // It does as well as the second seed of `na`, at 30 against a mean of 25.
    study.run("all-devices", "classifier.devices = 'all'", |spec| clips(&Spec { seed: 2, ..spec.clone() }));
    let table = table(Measure::Accuracy, &study.read().0, Test, Audience::People);
    assert_eq!(cells(&table, &[("experiment", "all-devices")], "gap closed,needs,paper"), ["7,target labels,"]);

    // A wider network would pass its own gain off as the method's.
    study.run("wider", "classifier = { devices = 'all', width = 64 }", clips);
    let table = self::table(Measure::Accuracy, &study.read().0, Test, Audience::People);
    assert_eq!(cells(&table, &[("experiment", "wider")], "gap closed"), [""]);
}
