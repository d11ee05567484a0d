//! One row against another, on the same clips.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use itertools::Itertools;

use super::scorecard::Mark;
use super::{Column, Measure, Row, Scorecard};
use crate::corpus::Split;
use crate::metrics::{Cluster, Difference};
use crate::runs::{Devices, Listing};

pub const INTERVAL: &str = "Intervals are at 95%, paired by clip, and by seed where both rows have the same seeds.";

pub const TOO_FEW: &str = "too few groups";

/// A row that others are measured against.
pub struct Baseline<'a> {
    pub row: &'a Row,
    pub split: Split,
    pub column: Column,
    devices: Devices,
    measure: Measure,
    clusters: Vec<Cluster>,
    /// By group and class.
    places: HashMap<(usize, usize), usize>,
    /// The cluster of each clip that counts, in the order of `listing`.
    order: Vec<usize>,
    listing: &'a Arc<Listing>,
    /// The sum of each cluster, by seed.
    sums: BTreeMap<u64, Vec<f64>>,
}

impl<'a> Baseline<'a> {
    pub fn new(row: &'a Row, split: Split, on: &Column, measure: Measure) -> Option<Self> {
        let devices = on.devices(row.listing()?)?;
        let first = row.scorecards.iter().find(|card| card.score(split, devices, measure).is_some())?;
        let (mut clusters, mut order, mut groups, mut places) =
            (Vec::new(), Vec::new(), HashMap::new(), HashMap::new());
        for ((group, class), _) in first.marks(split, devices).filter_map(|mark| earned(&mark, measure)) {
            let place = *places.entry((group, class)).or_insert_with(|| {
                let next = groups.len();
                clusters.push(Cluster { group: *groups.entry(group).or_insert(next), class, clips: 0.0 });
                clusters.len() - 1
            });
            clusters[place].clips += 1.0;
            order.push(place);
        }
        let column = on.clone();
        let listing = &first.listing;
        let mut baseline =
            Self { row, split, column, devices, measure, clusters, places, order, listing, sums: BTreeMap::new() };
        baseline.sums = baseline.sum_seeds(row)?;
        Some(baseline)
    }

    /// The mean of `row` less the baseline's, each over all its seeds. `None` unless they were scored on the same clips.
    pub fn lead_of(&self, row: &Row) -> Option<Difference> {
        if row.corpus != self.row.corpus {
            return None;
        }
        let sums = self.sum_seeds(row)?;
        if !sums.keys().eq(self.sums.keys()) {
            let baseline_sums = self.sums.values().cloned().collect_vec();
            return Difference::from_unpaired_seeds(&self.clusters, &sums.into_values().collect_vec(), &baseline_sums);
        }
        let subtract = |(left, right): (&Vec<f64>, &Vec<f64>)| left.iter().zip(right).map(|(a, b)| a - b).collect();
        Difference::of(&self.clusters, &sums.values().zip(self.sums.values()).map(subtract).collect_vec())
    }

    /// Of `row`, which has this `lead`. A question mark says that the noise of seeds is left out.
    pub fn verdict(&self, row: &Row, lead: Difference) -> String {
        let word = if self.measure.merit(lead.mean) > 0.0 { "better" } else { "worse" };
        match (lead.is_beyond_noise(), lead.covers_seeds()) {
            _ if row.ids == self.row.ids => "baseline".into(),
            _ if lead.margin.is_none() => TOO_FEW.into(),
            (false, _) => "noise".into(),
            (true, false) => format!("{word}?"),
            (true, true) => word.into(),
        }
    }

    /// For the seeds that make up the mean of `row`.
    fn sum_seeds(&self, row: &Row) -> Option<BTreeMap<u64, Vec<f64>>> {
        let cards = row.scorecards.iter().filter(|card| card.score(self.split, self.devices, self.measure).is_some());
        cards.map(|card| Some((card.seed, self.sums(card)?))).collect()
    }

    fn sums(&self, card: &Scorecard) -> Option<Vec<f64>> {
        let is_in_order = Arc::ptr_eq(self.listing, &card.listing);
        let (mut sums, mut clips) = (vec![0.0; self.clusters.len()], 0);
        for (cluster, score) in card.marks(self.split, self.devices).filter_map(|mark| earned(&mark, self.measure)) {
            sums[*if is_in_order { self.order.get(clips) } else { self.places.get(&cluster) }?] += score;
            clips += 1;
        }
        (clips == self.order.len()).then_some(sums)
    }
}

/// A clip's group and class, and its score. LSD is a plain mean, as over one class.
fn earned(Mark { clip, guess, distance }: &Mark, measure: Measure) -> Option<((usize, usize), f64)> {
    match measure {
        Measure::Accuracy => clip.label.map(|label| ((clip.group, label), if label == *guess { 100.0 } else { 0.0 })),
        Measure::Lsd => (!distance.is_nan()).then(|| ((clip.group, 0), f64::from(*distance))),
    }
}
