//! What the tables need of a finished run: a fifth of its outputs' size.

use std::sync::Arc;

use itertools::{Itertools, chain, izip};

use super::Measure;
use crate::corpus::Split;
use crate::metrics::{ClassCoverage, most_probable};
use crate::runs::{Devices, Listing, Outputs, Run, Scored, Scores, Tallies};

#[derive(Debug)]
pub struct Scorecard {
    pub run: String,
    pub seed: u64,
    pub listing: Arc<Listing>,
    /// For each clip.
    guesses: Vec<u32>,
    distances: Vec<f32>,
    validation: Sums,
    test: Sums,
}

#[derive(Debug)]
struct Sums {
    tallies: Tallies,
    columns: Vec<ColumnScores>,
}

/// What a table reads again at every key.
#[derive(Debug)]
struct ColumnScores {
    devices: Devices,
    accuracy: Option<f64>,
    lsd: Option<f64>,
    partial_coverage: Option<ClassCoverage>,
}

/// What a model made of one clip.
pub struct Mark<'a> {
    pub clip: &'a Scored,
    pub guess: usize,
    /// NaN without a partner.
    pub distance: f32,
}

impl Scorecard {
    pub(super) fn new(run: &Run, outputs: Outputs<Arc<Listing>>) -> Self {
        let [validation, test] = [Split::Validation, Split::Test].map(|split| {
            let (tallies, each) = (outputs.tallies(split), (0..outputs.listing.devices.len()).map(Devices::One));
            let columns = chain!([Devices::All, Devices::Source, Devices::Target, Devices::New], each).map(|devices| {
                let Scores { confusion, lsd, .. } = tallies.scores(devices);
                let partial_coverage = confusion.get_partial_coverage();
                ColumnScores { devices, accuracy: confusion.accuracy(), lsd, partial_coverage }
            });
            Sums { columns: columns.collect(), tallies }
        });
        let Outputs { listing, probabilities, distances } = outputs;
        let guess = |probabilities| most_probable(probabilities).map_or(0, |(class, _)| class as u32);
        let guesses = probabilities.chunks(listing.classes.len().max(1)).map(guess).collect_vec();
        Self { run: run.id().into(), seed: run.spec.seed, listing, guesses, distances, validation, test }
    }

    pub fn scores(&self, split: Split, devices: Devices) -> Scores {
        self.sums(split).tallies.scores(devices)
    }

    pub fn score(&self, split: Split, devices: Devices, measure: Measure) -> Option<f64> {
        let column = self.find_column(split, devices)?;
        if measure == Measure::Accuracy { column.accuracy } else { column.lsd }
    }

    pub fn get_partial_coverage(&self, split: Split, devices: Devices) -> Option<ClassCoverage> {
        self.find_column(split, devices)?.partial_coverage
    }

    pub fn has_labels(&self, split: Split) -> bool {
        self.score(split, Devices::All, Measure::Accuracy).is_some()
    }

    pub fn marks(&self, split: Split, devices: Devices) -> impl Iterator<Item = Mark<'_>> {
        let marks = izip!(&self.listing.clips, &self.guesses, &self.distances);
        let marks = marks.map(|(clip, &guess, &distance)| Mark { clip, guess: guess as usize, distance });
        marks.filter(move |Mark { clip, .. }| {
            clip.split == split && devices.include(clip.device, self.listing.devices[clip.device].role)
        })
    }

    fn find_column(&self, split: Split, devices: Devices) -> Option<&ColumnScores> {
        self.sums(split).columns.iter().find(|column| column.devices == devices)
    }

    /// Training clips are never scored.
    fn sums(&self, split: Split) -> &Sums {
        if split == Split::Test { &self.test } else { &self.validation }
    }
}
