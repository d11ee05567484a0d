//! The clips behind the cells of a confusion matrix.

use std::cmp::Reverse;

use itertools::{Itertools, chain};

use super::scores::{KEYS, keys, round};
use super::{Audience, Cell, Matrix, Note, Table};
use crate::metrics::Spread;
use crate::runs::Scored;

/// A clip, and one class that it was taken for.
pub struct Case<'a> {
    pub clip: &'a Scored,
    truth: usize,
    guess: usize,
    /// Those that took it so, one for each seed.
    pub runs: Vec<&'a str>,
    distance: Option<f64>,
}

impl<'a> Matrix<'a> {
    /// Those whose true class and guess are `wanted`, first the ones that most seeds agree on.
    pub fn cases(&self, wanted: impl Fn(usize, usize) -> bool) -> Vec<Case<'a>> {
        let cards = self.row.scorecards.iter();
        let marks = cards.flat_map(|card| card.marks(self.split, self.devices).map(|mark| (mark, card.run.as_str())));
        let marks = marks.filter(|(mark, _)| mark.clip.label.is_some_and(|truth| wanted(truth, mark.guess)));
        let cases =
            marks.into_group_map_by(|(mark, _)| (&mark.clip.file, mark.guess)).into_values().filter_map(|seeds| {
                let distances = seeds.iter().map(|(mark, _)| f64::from(mark.distance)).filter(|lsd| !lsd.is_nan());
                let (first, runs) = (&seeds[0].0, seeds.iter().map(|&(_, run)| run).collect());
                let distance = Spread::of(distances).map(|spread| spread.mean);
                Some(Case { clip: first.clip, truth: first.clip.label?, guess: first.guess, runs, distance })
            });
        cases.sorted_by_key(|case| (Reverse(case.runs.len()), &case.clip.file, case.guess)).collect()
    }

    pub fn clips(&self, cases: &[Case], audience: Audience) -> Table {
        let (row, listing, is_keyed) = (self.row, self.listing, audience == Audience::Programs);
        let cells = |&Case { clip, truth, guess, ref runs, distance }: &Case| {
            let cells = chain!(
                is_keyed.then(|| chain!(keys(row, self.split), [round(row)])).into_iter().flatten(),
                [Cell::text(&clip.file), Cell::Count(runs.len()), Cell::figure(distance, 3)],
                [&listing.devices[clip.device].name, &listing.classes[truth], &listing.classes[guess]].map(Cell::text),
                is_keyed.then(|| row.create_outdated_cell()),
            );
            cells.collect()
        };
        let columns = chain!(KEYS, ["round"]).filter(|_| is_keyed);
        Table {
            title: format!("Clips of the {} split under {}", self.split, row.title()),
            notes: vec![Note::new(format!("Votes: how many of the {} seeds predicted this.", row.seeds()))],
            columns: columns
                .chain(["file", "votes", "lsd", "device", "true", "predicted"])
                .chain(is_keyed.then_some("outdated"))
                .map(Into::into)
                .collect(),
            rows: cases.iter().map(cells).collect(),
        }
    }
}
