//! Training curves: several runs on one chart, and seeds as a mean with a band.

mod curve;
mod history;

use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};

pub use curve::{Clock, Curve};
pub use history::{History, Term};

use super::figure::{Axis, Figure, Plot, Series, Stroke, Ticks};
use crate::metrics::Spread;

/// Of a printed chart.
const PRINTED_COLUMNS: usize = 400;

/// One line of each chart.
pub struct Strand<'a> {
    pub name: String,
    pub colour: usize,
    pub seeds: Vec<&'a History>,
}

/// How curves are looked at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lens {
    pub clock: Clock,
    pub logarithmic: bool,
    /// A loss is shown as its mean over so many steps, or over all so far, so that nothing drags its start.
    pub smoothing: usize,
    /// Without one, all.
    pub window: Option<[f64; 2]>,
}

impl Strand<'_> {
    pub fn curves(&self, term: &Term) -> impl Iterator<Item = &Curve> {
        self.seeds.iter().filter_map(|history| history.curves.get(term))
    }

    pub fn breaks(&self, term: &Term) -> usize {
        self.curves(term).map(|curve| curve.summary(0..curve.count()).broken).sum()
    }
}

pub fn terms<'a>(strands: &[Strand<'a>]) -> Vec<&'a Term> {
    strands.iter().flat_map(|strand| &strand.seeds).flat_map(|history| history.curves.keys()).sorted().dedup().collect()
}

impl Lens {
    pub fn figure(&self, strands: &[Strand], terms: &[&Term]) -> Option<Figure> {
        let named = |strand| Strand { name: self.caption(strand, terms), seeds: strand.seeds.clone(), ..*strand };
        let strands = strands.iter().map(named).collect_vec();
        let plots = terms.iter().map(|term| self.plot(&strands, term, PRINTED_COLUMNS)).collect();
        (!terms.is_empty()).then_some(Figure::Plots(plots))
    }

    /// A printed line says what its band is, and how few seeds reach its end.
    fn caption(&self, strand: &Strand, terms: &[&Term]) -> String {
        let (all, end) = (strand.seeds.len(), self.window.map_or(f64::INFINITY, |[_, to]| to));
        let last = terms.iter().filter_map(|term| self.reading(strand, term, end)).map(|(_, seeds)| seeds).min();
        let fewer = last.filter(|&last| last < all).map(|last| format!("{last} at the end"));
        let band = (all > 1).then(|| format!("mean ± sd of {all} seeds"));
        chain!([strand.name.clone()], band, fewer).filter(|part| !part.is_empty()).join(", ")
    }

    /// From the start to the end of the longest curve.
    pub fn whole(&self, strands: &[Strand]) -> [f64; 2] {
        let curves = strands.iter().flat_map(|strand| &strand.seeds).flat_map(|history| history.curves.values());
        [0.0, curves.map(|curve| curve.end(self.clock)).fold(1.0, f64::max)]
    }

    /// With about one point, or a highest and a lowest, for each of `columns`.
    pub fn plot(&self, strands: &[Strand], term: &Term, columns: usize) -> Plot {
        let window @ [from, to] = self.window.unwrap_or_else(|| self.whole(strands));
        let series = strands.iter().filter_map(|strand| self.series(strand, term, window, columns)).collect_vec();
        let shown = series.iter().flat_map(Series::reach).filter(|(x, _)| (from..=to).contains(x)).collect_vec();
        let shown = if shown.is_empty() { series.iter().flat_map(Series::reach).collect() } else { shown };
        let (title, label, ticks) = match term {
            Term::Accuracy => ("validation accuracy", "%", Ticks::Linear),
            Term::Loss(name) => (&name[..], "loss", if self.logarithmic { Ticks::Logarithmic } else { Ticks::Linear }),
        };
        let smoothed = Some(self.span(term)).filter(|&steps| steps > 1);
        let label = smoothed.map_or(label.into(), |steps| format!("{label}, mean of {steps} steps"));
        let x = match self.clock {
            Clock::Steps => Axis::new("step", window, Ticks::Whole),
            Clock::Seconds => Axis::new("seconds", window, Ticks::Linear),
        };
        Plot {
            title: title.into(),
            x,
            y: Axis::around(label, shown.into_iter().map(|(_, y)| y), ticks).padded(),
            series,
        }
    }

    /// The last value at or before `time`, over the seeds that got that far, and how many those are.
    pub fn reading(&self, strand: &Strand, term: &Term, time: f64) -> Option<(Spread, usize)> {
        let longest = self.longest(strand, term)?;
        let at = longest.until(self.clock, time).checked_sub(1)?;
        let values = self.values(strand, term, longest, at..at + 1).filter_map(curve::Summary::mean).collect_vec();
        Some((Spread::of(values.iter().copied())?, values.len()))
    }

    fn span(&self, term: &Term) -> usize {
        if *term == Term::Accuracy { 1 } else { self.smoothing.max(1) }
    }

    fn longest<'a>(&self, strand: &'a Strand, term: &Term) -> Option<&'a Curve> {
        strand.curves(term).max_by(|a, b| a.end(self.clock).total_cmp(&b.end(self.clock)))
    }

    /// What each seed did while `longest` went through `points`, and as far back as smoothing reaches.
    fn values(
        &self,
        strand: &Strand,
        term: &Term,
        longest: &Curve,
        points: std::ops::Range<usize>,
    ) -> impl Iterator<Item = curve::Summary> {
        let (clock, span) = (self.clock, self.span(term));
        let from = points.start.checked_sub(1).map_or(f64::NEG_INFINITY, |before| longest.time(clock, before));
        let to = longest.time(clock, points.end - 1);
        strand.curves(term).filter(move |curve| curve.end(clock) > from || curve.end(clock) == to).map(move |curve| {
            let end = curve.until(clock, to);
            curve.summary(curve.until(clock, from).min(end.saturating_sub(span))..end)
        })
    }

    fn series(&self, strand: &Strand, term: &Term, [from, to]: [f64; 2], columns: usize) -> Option<Series> {
        let longest = self.longest(strand, term)?;
        let until = |column: usize| longest.until(self.clock, from + (to - from) * column as f64 / columns as f64);
        // A point beyond each end lets the line reach the frame, and the very first stands alone.
        let (first, last) = (until(0).saturating_sub(1), (until(columns) + 1).min(longest.count()));
        let edges = chain!([first, first + 1], (1..=columns).map(until), [last]).sorted().dedup();

        let mut series = Series::new(&strand.name, strand.colour, Stroke::Line, Vec::new());
        for (start, end) in edges.tuple_windows() {
            let (time, seeds) =
                (longest.time(self.clock, end - 1), self.values(strand, term, longest, start..end).collect_vec());
            series.breaks.extend(seeds.iter().any(|seed| seed.broken > 0).then_some(time));
            let Some(Spread { mean, sd }) = Spread::of(seeds.iter().filter_map(|seed| seed.mean())) else { continue };
            if strand.seeds.len() == 1 && self.span(term) == 1 {
                // The extremes, so that a spike of one step shows.
                series
                    .points
                    .extend([seeds[0].high, seeds[0].low].into_iter().dedup().map(|value| (time, value.into())));
            } else {
                series.points.push((time, mean));
                series.spreads.extend((strand.seeds.len() > 1).then_some(sd.unwrap_or(0.0)));
            }
        }
        Some(series)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loss() -> Term {
        Term::Loss("loss".into())
    }

    /// Each step takes `pace` seconds.
    fn history(values: impl IntoIterator<Item = f32>, pace: f32) -> History {
        let mut curve = Curve::default();
        (1..).zip(values).for_each(|(step, value)| curve.push(step, step as f32 * pace, value));
        History { curves: [(loss(), curve)].into(), validation: None }
    }

    fn series(lens: Lens, seeds: &[History], columns: usize) -> Series {
        let strand = Strand { name: String::new(), colour: 0, seeds: seeds.iter().collect() };
        lens.plot(&[strand], &loss(), columns).series.remove(0)
    }

    #[test]
    fn smoothing_does_not_drag_the_start() {
        let smooth = Lens { smoothing: 3, ..Lens::default() };
        let points = series(smooth, &[history([9.0, 3.0, 6.0, 0.0], 1.0)], 100).points;
        assert_eq!(points, [(1.0, 9.0), (2.0, 6.0), (3.0, 6.0), (4.0, 3.0)]);
        let level = series(Lens { smoothing: 1000, ..smooth }, &[history(vec![5.0; 5000], 1.0)], 70);
        assert!(level.points[0] == (1.0, 5.0) && level.points.iter().all(|point| point.1 == 5.0));
    }

    #[test]
    fn thinning_keeps_spikes_and_breaks_and_zooming_finds_their_steps() {
        let value = |step| match step {
            4321 => 9.0,
            4322 => -9.0,
            200_000 => f32::NAN,
            _ => 1.0,
        };
        let seeds = [history((1..=300_000).map(value), 1.0)];
        let whole = series(Lens::default(), &seeds, 100);
        assert!(whole.points.len() < 210 && whole.points.windows(2).any(|two| two == [(6000.0, 9.0), (6000.0, -9.0)]));
        assert_eq!(whole.breaks, [201_000.0]);
        let near = series(Lens { window: Some([4320.0, 4322.0]), ..Lens::default() }, &seeds, 100);
        assert_eq!(near.points, [(4320.0, 1.0), (4321.0, 9.0), (4322.0, -9.0), (4323.0, 1.0)]);
    }

    #[test]
    fn seeds_give_a_mean_and_a_deviation_as_far_as_they_have_come() {
        let seeds = [history([1.0, 1.0, 7.0], 1.0), history([3.0, 1.0], 2.0), history([5.0, 1.0], 1.0)];
        let by_step = series(Lens::default(), &seeds, 100);
        assert_eq!((by_step.points, by_step.spreads), (vec![(1.0, 3.0), (2.0, 1.0), (3.0, 7.0)], vec![2.0, 0.0, 0.0]));
        let by_time = series(Lens { clock: Clock::Seconds, ..Lens::default() }, &seeds[..2], 100);
        assert_eq!(by_time.points, [(2.0, 2.0), (4.0, 4.0)]);

        let strand = Strand { name: String::new(), colour: 0, seeds: seeds.iter().collect() };
        let read = |step| Lens::default().reading(&strand, &loss(), step).map(|(spread, seeds)| (spread.mean, seeds));
        assert_eq!([0.0, 1.5, 9.0].map(read), [None, Some((3.0, 3)), Some((7.0, 1))]);
        let caption = |window| Lens { window, ..Lens::default() }.caption(&strand, &[&loss()]);
        assert_eq!(
            [None, Some([0.0, 2.0])].map(caption),
            ["mean ± sd of 3 seeds, 1 at the end", "mean ± sd of 3 seeds"]
        );
    }
}
