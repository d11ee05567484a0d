//! Cutting the splits that a corpus's lists do not give.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Corpus, Layout, Settings, Split, SplitRule};

/// Of TAU's test list: about 100 clips a device, leaving 230.
const PAPER_VALIDATION: f64 = 0.3;
/// The paper meets these TAU devices only in the test.
const PAPER_NEW_DEVICES: [&str; 2] = ["s5", "s6"];
/// Of the training list of TAU or TUT.
const DCASE_VALIDATION: f64 = 0.1;
/// Of any other corpus's training clips, for each split that it lacks.
const HELD_OUT: f64 = 0.15;

pub fn complete(corpus: &mut Corpus, settings: &Settings) {
    let seed = settings.split_seed;
    match (corpus.layout, settings.split) {
        (Layout::Tau2020 | Layout::Tau2022, SplitRule::Paper) => {
            cut(corpus, Split::Test, Split::Validation, PAPER_VALIDATION, seed);
            for clip in corpus.clips.iter_mut().filter(|clip| clip.split == Some(Split::Validation)) {
                if PAPER_NEW_DEVICES.contains(&corpus.devices[clip.device].name.as_str()) {
                    clip.split = None;
                }
            }
        }
        (Layout::Tau2020 | Layout::Tau2022, SplitRule::Dcase) => {
            cut(corpus, Split::Train, Split::Validation, DCASE_VALIDATION, seed);
        }
        (layout, _) if layout.has_dcase_lists() => {
            if corpus.indices(Split::Validation).next().is_none() {
                cut(corpus, Split::Train, Split::Validation, DCASE_VALIDATION, seed);
            }
        }
        _ => {
            if corpus.clips.iter().all(|clip| clip.split.is_none()) {
                corpus.clips.iter_mut().for_each(|clip| clip.split = Some(Split::Train));
            }
            let mut left = 1.0;
            for &split in corpus.layout.held_out().iter().filter(|_| !settings.whole) {
                if corpus.indices(split).next().is_none() {
                    cut(corpus, Split::Train, split, HELD_OUT / left, seed);
                    left -= HELD_OUT;
                }
            }
        }
    }
}

/// Numbers of clips by class and device.
type Tally = BTreeMap<(usize, usize), usize>;

/// Moves whole groups until `to` has about `share` of the clips that `from` had of each class on each device.
fn cut(corpus: &mut Corpus, from: Split, to: Split, share: f64, seed: u64) {
    let mut groups = vec![Tally::new(); corpus.groups.len()];
    for clip in corpus.indices(from).map(|index| &corpus.clips[index]) {
        if let Some(class) = clip.label {
            *groups[clip.group].entry((class, clip.device)).or_default() += 1;
        }
    }
    let order = corpus.shuffled_groups(&seed.to_le_bytes()).collect_vec();

    let mut quota = Quota::new(&groups, share);
    let mut moved = vec![false; groups.len()];
    for wanted in [Quota::comes_closer, Quota::lacks_a_class] {
        for &group in &order {
            if !moved[group] && wanted(&quota, &groups[group]) && quota.can_spare(&groups[group]) {
                add(&mut quota.taken, &groups[group]);
                moved[group] = true;
            }
        }
    }
    for clip in corpus.clips.iter_mut().filter(|clip| clip.split == Some(from) && moved[clip.group]) {
        // An unlabelled clip cannot be scored, and must not be trained on once its group is held out.
        clip.split = clip.label.map(|_| to);
    }
    if moved.contains(&true) {
        corpus.provenance.created_splits.insert(to);
    }
}

struct Quota {
    all: Tally,
    taken: Tally,
    share: f64,
}

impl Quota {
    fn new(groups: &[Tally], share: f64) -> Self {
        let mut all = Tally::new();
        groups.iter().for_each(|group| add(&mut all, group));
        Self { all, taken: Tally::new(), share }
    }

    /// Whether taking `group` lowers the chi-squared distance from the wanted counts.
    fn comes_closer(&self, group: &Tally) -> bool {
        let change = group.iter().map(|(cell, &count)| {
            let wanted = self.share * self.all[cell] as f64;
            let excess = self.taken.get(cell).copied().unwrap_or(0) as f64 - wanted;
            ((excess + count as f64).powi(2) - excess.powi(2)) / wanted
        });
        change.sum::<f64>() < 0.0
    }

    fn lacks_a_class(&self, group: &Tally) -> bool {
        group.keys().any(|&(class, _)| of_class(&self.taken, class) == 0)
    }

    /// Whether each class of `group` keeps a clip without it.
    fn can_spare(&self, group: &Tally) -> bool {
        group
            .keys()
            .all(|&(class, _)| of_class(&self.taken, class) + of_class(group, class) < of_class(&self.all, class))
    }
}

fn add(tally: &mut Tally, more: &Tally) {
    more.iter().for_each(|(&cell, count)| *tally.entry(cell).or_default() += count);
}

fn of_class(tally: &Tally, class: usize) -> usize {
    tally.range((class, 0)..(class + 1, 0)).map(|(_, count)| count).sum()
}
