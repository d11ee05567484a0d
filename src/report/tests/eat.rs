//! EAT's tables, against figures worked out by hand.

use super::*;

const FINETUNE: &str = "finetune.from = 'pretrain'\nknn.neighbours = 3\nsweep.seed = [1, 2]\n";
const ROUNDS: &str = "extends = 'eat-finetune'\nself_train.rounds = 2\n";

/// Four unlabelled clips, then two of validation and one of test, which every model gets wrong.
fn clips(spec: &Spec) -> Vec<Clip> {
    let guesses = match (spec.stage, spec.seed) {
        (Stage::Finetune, 1) => [(0, 0.9), (1, 0.8), (1, 0.95), (2, 0.6), (0, 0.9), (0, 0.8), (1, 0.99)],
        (Stage::Finetune, _) => [(0, 0.9), (0, 0.6), (1, 0.95), (2, 0.6), (0, 0.9), (0, 0.8), (1, 0.99)],
        _ => [(0, 0.6), (0, 0.9), (1, 0.9), (2, 0.9), (0, 0.9), (1, 0.8), (1, 0.99)],
    };
    let facts = [
        (Train, 0, 0),
        (Train, 0, 0),
        (Train, 1, 1),
        (Train, 1, 2),
        (Validation, 0, 0),
        (Validation, 1, 1),
        (Test, 0, 0),
    ];
    facts
        .iter()
        .zip(guesses)
        .map(|(&(split, device, label), (guess, sure))| (split, device, Some(label), guess, sure))
        .collect()
}

fn study(clips: fn(&Spec) -> Vec<Clip>) -> Study {
    let study = Study::new(&["bus", "park", "tram"], &["a", "b"]);
    study.run("eat-scratch", "finetune.from = 'scratch'\nknn.neighbours = 3", clips);
    study.run("eat-finetune", FINETUNE, clips);
    study.run("eat-self-training", &format!("{ROUNDS}self_train.threshold = 0.7"), clips);
    study
}

#[test]
fn each_model_has_one_row_that_names_it() {
    let study = study(clips);
    study.run("eat-thresholds", &format!("{ROUNDS}sweep.self_train.threshold = [0.7, 0.9]"), clips);
    let (rows, _) = study.read();
    assert_eq!(get_common_split(&rows), Some(Test));
    assert_eq!(
        cells(&table(Measure::Accuracy, &rows, Validation, Audience::People), &[], "experiment,seeds"),
        [
            "eat-scratch (scratch),1",
            "eat-scratch (scratch + kNN),1",
            "eat-finetune (fine-tuned),2",
            "eat-finetune (fine-tuned + kNN),2",
            "eat-self-training (round 1 at 0.7),2",
            "eat-self-training (round 2 at 0.7),2",
            "eat-self-training (round 2 at 0.7 + kNN),2",
            "eat-thresholds (round 1 at 0.7),2",
            "eat-thresholds (round 1 at 0.9),2",
            "eat-thresholds (round 2 at 0.7),2",
            "eat-thresholds (round 2 at 0.9),2",
            "eat-thresholds (round 2 at 0.7 + kNN),2",
            "eat-thresholds (round 2 at 0.9 + kNN),2",
        ]
    );
    assert_eq!(
        cells(
            &table(Measure::Accuracy, &rows, Validation, Audience::Programs),
            &[("experiment", "eat-self-training")],
            "stage,round,all"
        ),
        ["finetune,,50.000", "self_train,1,100.000", "self_train,2,100.000", "knn,,100.000"]
    );
    assert!(table(Measure::Lsd, &rows, Test, Audience::People).rows.is_empty());
}

#[test]
fn a_threshold_gives_means_over_seeds_and_the_accuracy_of_those_very_labels() {
    let study = study(clips);
    study.run("eat-thresholds", &format!("{ROUNDS}sweep.self_train.threshold = [0.625]"), clips);
    study.run("other-recipe", &format!("{ROUNDS}self_train.threshold = 0.5\nself_train.restart = false"), clips);
    let table = &thresholds(&study.read().1, Inquiry::default(), Audience::Programs)[0];
    let at = |round, threshold| {
        let wanted = [("experiment", "eat-self-training"), ("for_round", round), ("threshold", threshold)];
        cells(table, &wanted, "accepted,coverage,precision,precision_from,came,went,changed,accuracy").join(";")
    };
    assert_eq!(at("1", "0.50"), "4,100.000,87.500,hidden labels,4,0,0,");
    assert_eq!(at("1", "0.625"), "2.500,62.500,83.333,hidden labels,2.500,0,0,100.000");
    assert_eq!(at("1", "0.70"), "2.500,62.500,83.333,hidden labels,2.500,0,0,100.000");
    assert_eq!(at("1", "0.95"), "0,0.000,,hidden labels,0,0,0,");
    assert_eq!(at("2", "0.625"), "3,75.000,100.000,hidden labels,1.500,1,0.500,");
    assert_eq!(at("2", "0.70"), "3,75.000,100.000,hidden labels,1.500,1,0.500,100.000");
}

#[test]
fn one_threshold_is_broken_down_by_class_and_device() {
    let table =
        &thresholds(&study(clips).read().1, Inquiry { threshold: Some(0.7), ..Inquiry::default() }, Audience::Programs)
            [0];
    assert_eq!(
        cells(table, &[("experiment", "eat-scratch")], "class,device,accepted,coverage,precision,starved"),
        [
            ",,3,75.000,66.667,1",
            "bus,,1,100.000,100.000,0",
            "park,,2,100.000,50.000,0",
            "tram,,0,0.000,,1",
            ",a,2,100.000,50.000,",
            ",b,1,50.000,100.000,"
        ]
    );
}

#[test]
fn a_class_starves_below_a_quarter_of_an_even_share() {
    let study = Study::new(&["bus", "park", "tram"], &["a"]);
    let pool = [(0, 1), (1, 2), (2, 21)].map(|(class, clips)| vec![(Train, 0, None, class, 0.9); clips]).concat();
    study.run("eat-scratch", "finetune.from = 'scratch'", |_| pool.clone());
    let (_, chains) = study.read();
    assert_eq!(
        chains[0].previews[0].classes(chains[0].policy().at(0.5)).iter().map(|class| class.starved).collect_vec(),
        [true, false, false]
    );
}

#[test]
fn a_corpus_like_cas_is_judged_on_validation_clips_and_says_so() {
    let (rows, chains) = study(|spec| {
        let clips = clips(spec).into_iter().filter(|clip| clip.0 != Test);
        clips.map(|(split, _, label, guess, sure)| (split, 0, label.filter(|_| split != Train), guess, sure)).collect()
    })
    .read();
    assert_eq!(get_common_split(&rows), Some(Validation));
    assert!(
        table(Measure::Accuracy, &rows, Validation, Audience::People)
            .notes
            .iter()
            .any(|note| note.text.starts_with("Ungrouped"))
    );
    let table = &thresholds(&chains, Inquiry::default(), Audience::People)[0];
    assert_eq!(cells(table, &[("threshold", "0.70")], "accepted,precision"), ["3,~50.0"]);
    assert_eq!(cells(table, &[("threshold", "0.85")], "accepted,precision"), ["2,~100.0"]);
    assert!(table.notes[0].text.contains("~ estimated on validation clips"));
}

#[test]
fn training_at_a_threshold_reuses_the_models_of_that_variant_and_its_seeds() {
    let study = Study::new(&["bus", "park", "tram"], &["a", "b"]);
    study.run("labels", &format!("{FINETUNE}sweep.finetune.labels = [0.25, 0.5]"), clips);
    study.run("labels", "finetune.from = 'scratch'\nseed = 7", clips);
    let (_, chains) = study.read();
    let chain = chains.iter().find(|chain| chain.title().contains("labels=0.5")).unwrap();
    let specs = study.specs("labels", &chain.overrides(&chain.previews[0], chain.policy().at(0.62)));
    let (reused, new): (Vec<_>, Vec<_>) = specs.iter().partition(|spec| study.workspace.runs.open(&spec.id).is_ok());
    assert_eq!(reused.len(), 4);
    assert_eq!(
        new.iter().map(|spec| (spec.stage, spec.seed)).collect_vec(),
        [1, 2].map(|seed| (Stage::SelfTrain(1), seed))
    );
    assert!(
        new.iter()
            .all(|spec| chain.ids.contains(&spec.upstream[0]) && spec.settings["self_train"]["threshold"] == 0.62)
    );
}
