//! The points that a sweep stands for.

use std::collections::BTreeSet;

use itertools::iproduct;
use proptest::prelude::*;
use sceneshift::experiment::Point;

use super::*;

const KEYS: [&str; 3] = ["seed", "classifier.width", "classifier.epochs"];

fn values(Point { seed, settings }: &Point) -> (usize, usize, usize) {
    (*seed as usize, settings.classifier.width, settings.classifier.epochs)
}

/// A file that sweeps a key with several values, and sets a key with one.
fn file(lists: &[Vec<usize>]) -> String {
    let line = |(key, list): (&str, &Vec<usize>)| match list.as_slice() {
        [] => String::new(),
        [only] => format!("{key} = {only}\n"),
        _ => format!("sweep.{key} = {list:?}\n"),
    };
    KEYS.into_iter().zip(lists).map(line).collect()
}

fn lists(shortest: usize) -> impl Strategy<Value = [Vec<usize>; 3]> {
    prop::array::uniform3(prop::collection::vec(1..6usize, shortest..5))
}

proptest! {
    #![proptest_config(saving::seeded(128))]

    #[test]
    fn a_sweep_gives_each_combination_once_and_the_later_file_wins(base in lists(1), own in lists(0)) {
        let mine = format!("extends = 'base'\n{}", file(&own));
        let folder = workspace(&[("base", file(&base).as_bytes()), ("mine", mine.as_bytes())]);
        let points = experiment(&folder, "mine").unwrap().points().collect_vec();

        let [seeds, widths, epochs] = [0, 1, 2].map(|key| if own[key].is_empty() { &base } else { &own }[key].clone());
        let expected: BTreeSet<_> = iproduct!(seeds, widths, epochs).collect();
        prop_assert_eq!(points.iter().map(values).sorted().collect_vec(), Vec::from_iter(expected));
        let id = |point: &Point| point.specs("clips", |_| Ok(Vec::new())).unwrap().remove(0).id;
        prop_assert!(points.iter().map(id).all_unique());
    }

    #[test]
    fn any_sweep_gives_points_or_a_fault_with_its_line(
        key in "(seed|sweep|extends|classifier|adapt|knn)(\\.(seed|width|model|augment|neighbours)){0,2}",
        values in prop::collection::vec("-1|0|2|2.5|nan|true|'gan'|''|\\[\\]|\\{\\}|9223372036854775807", 0..3),
    ) {
        match load(format!("[sweep]\n{key} = [{}]", values.join(", "))) {
            Ok(experiment) => prop_assert!((1..=values.len()).contains(&experiment.points().count())),
            Err(fault) => prop_assert!(fault.starts_with("experiments/mine.toml:2: "), "{}", fault),
        }
    }
}

#[test]
fn a_sweep_may_have_10_000_points() {
    let sweep = |sizes: [usize; 3]| load(file(&sizes.map(|size| (1..=size).collect())));
    assert_eq!(sweep([100, 10, 10]).unwrap().points().count(), 10_000);
    let refusal = "experiments/mine.toml:1: sweep.seed takes the sweep past its limit of 10,000 points";
    assert_eq!(sweep([101, 10, 10]).unwrap_err(), refusal);
    assert!(sweep([5000, 200, 5000]).unwrap_err().contains("past its limit"));
}
