//! A sample of a split's clips, before and after adaptation.

use anyhow::{Result, ensure};
use itertools::{Itertools, chain};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{frequency, tsne};
use crate::corpus::{Corpus, Split};
use crate::infer::Ear;
use crate::metrics::Spread;
use crate::report::figure::{Axis, Figure, Plot, Point, Series, Stroke, Ticks};

/// Enough to show clusters, and few enough to adapt on a CPU while one waits.
const MOST_CLIPS: usize = 450;
const CLIPS_AT_ONCE: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Grouping {
    #[default]
    Device,
    Scene,
}

#[derive(Clone, Debug)]
pub struct Survey {
    /// Each clip's device and scene, with their numbers.
    clips: Vec<[(usize, String); 2]>,
    /// Before adaptation, and after if there is any.
    sides: Vec<Side>,
    frequency: Axis,
}

#[derive(Clone, Debug)]
struct Side {
    /// For each clip, the mean of each band over time, and then each band's deviation.
    profiles: Vec<Vec<f32>>,
    places: Vec<Point>,
}

impl Survey {
    /// `proceed` hears how many clips are done of how many, and may call it off.
    pub fn of(ear: &Ear, split: Split, mut proceed: impl FnMut(usize, usize) -> Result<()>) -> Result<Self> {
        let (corpus, mut profiles) = (&ear.corpus, Vec::new());
        let sample = sample(corpus, split);
        ensure!(!sample.is_empty(), "the corpus has no {split} clips");
        let hear = |&clip: &usize| {
            let heard = ear.spectrogram(clip)?;
            let adapted = ear.adapted(clip, &heard)?;
            Ok(chain!([heard], adapted).map(|values| profile(&values, ear.features.bands)).collect_vec())
        };
        for clips in sample.chunks(CLIPS_AT_ONCE) {
            proceed(profiles.len(), sample.len())?;
            profiles.extend(clips.par_iter().map(hear).collect::<Result<Vec<_>>>()?);
        }
        let side = |side: usize| {
            let profiles = profiles.iter().map(|sides| sides[side].clone()).collect_vec();
            Side { places: tsne::embed(&profiles), profiles }
        };
        let clips = sample.iter().map(|&clip| &corpus.clips[clip]).map(|clip| {
            let scene =
                clip.label.map_or((corpus.classes.len(), "unlabelled"), |label| (label, &corpus.classes[label]));
            [(clip.device, corpus.devices[clip.device].name.clone()), (scene.0, scene.1.into())]
        });
        let sides = (0..profiles[0].len()).map(side).collect();
        Ok(Self { clips: clips.collect(), sides, frequency: frequency(&ear.features) })
    }

    pub fn clips(&self) -> usize {
        self.clips.len()
    }

    /// The mean spectrum of each group, on one scale for both sides.
    pub fn means(&self, grouping: Grouping) -> Figure {
        let mut plots = self.plots(grouping, Stroke::Line, |side, clips| {
            let level = |band: usize| Spread::of(clips.iter().map(|&clip| side.profiles[clip][band].into()));
            (0..side.profiles[0].len() / 2).filter_map(|band| Some((band as f64, level(band)?.mean))).collect()
        });
        let levels = plots.iter().flat_map(|plot| &plot.series).flat_map(Series::reach).map(|(_, level)| level);
        let y = Axis::around("mean level", levels, Ticks::Linear).padded();
        plots.iter_mut().for_each(|plot| (plot.x, plot.y) = (self.frequency.clone(), y.clone()));
        Figure::Plots(plots)
    }

    pub fn map(&self, grouping: Grouping) -> Figure {
        let places = |side: &Side, clips: &[usize]| clips.iter().map(|&clip| side.places[clip]).collect();
        Figure::Plots(self.plots(grouping, Stroke::Dots, places))
    }

    /// One for each side, with a series for each group, on the axes of a map.
    fn plots(&self, grouping: Grouping, stroke: Stroke, points: impl Fn(&Side, &[usize]) -> Vec<Point>) -> Vec<Plot> {
        let groups = (0..self.clips.len()).into_group_map_by(|&clip| &self.clips[clip][grouping as usize]);
        let groups = groups.into_iter().sorted().collect_vec();
        let titles: &[&str] =
            if self.sides.len() > 1 { &["Before adaptation", "After adaptation"] } else { &["Not adapted"] };
        let plot = |(side, title): (&Side, &&str)| {
            let series =
                groups.iter().map(|((colour, name), clips)| Series::new(name, *colour, stroke, points(side, clips)));
            let axis = |label, of: fn(&Point) -> f64| {
                Axis::around(label, side.places.iter().map(of), Ticks::Named(Vec::new())).padded()
            };
            let (x, y) = (axis("t-SNE 1", |place| place.0), axis("t-SNE 2", |place| place.1));
            Plot { title: (*title).into(), x, y, series: series.collect() }
        };
        self.sides.iter().zip(titles).map(plot).collect()
    }
}

/// As many from each device, and of the same recordings where they share them.
fn sample(corpus: &Corpus, split: Split) -> Vec<usize> {
    let recording = |&clip: &usize| {
        *blake3::hash(corpus.clips[corpus.clips[clip].partner.unwrap_or(clip)].file.as_bytes()).as_bytes()
    };
    let devices =
        corpus.indices(split).sorted_by_cached_key(recording).into_group_map_by(|&clip| corpus.clips[clip].device);
    let each = MOST_CLIPS.div_ceil(devices.len().max(1));
    devices.into_values().flat_map(|clips| clips.into_iter().take(each)).sorted().collect()
}

fn profile(spectrogram: &[f32], bands: usize) -> Vec<f32> {
    let band = |band: usize| Spread::of(spectrogram[band..].iter().step_by(bands).map(|&level| level.into()));
    let spreads = (0..bands).filter_map(band).collect_vec();
    chain!(spreads.iter().map(|it| it.mean), spreads.iter().map(|it| it.sd.unwrap_or(0.0)))
        .map(|it| it as f32)
        .collect()
}
