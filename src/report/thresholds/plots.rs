//! The plots of the Thresholds view, as a figure.

use itertools::{Itertools, chain};

use super::{Calibration, Chain, Figures, Preview};
use crate::metrics::{Part, Policy, Rule};
use crate::report::figure::{Axis, Figure, Plot, Series, Stroke, Ticks};

const BINS: u32 = 40;

impl Chain {
    /// Of one of its previews, with a line at the threshold.
    pub fn figure(&self, preview: &Preview, policy: Policy) -> Figure {
        let (edges, threshold) = ((0..=BINS).map(|bin| f64::from(bin) / f64::from(BINS)), preview.threshold(policy));
        let figures = preview.sweep(policy, edges.clone());
        let plot = |title: String, x: &str, y: Axis, mut series: Vec<Series>| {
            let line = y.range.map(|end| (threshold, end));
            series.push(Series::new(format!("threshold {threshold}"), 6, Stroke::Line, line.into()));
            Plot { title, x: Axis::new(x, [0.0, 1.0], Ticks::Linear), y, series }
        };

        let counts = edges.clone().zip(preview.histogram(policy, edges));
        let bars = Series::new("", 5, Stroke::Bars, counts.chain([(1.0, 0.0)]).collect());
        let y =
            Axis::new("clips", [0.0, 1.05 * bars.reach().fold(1.0, |most, (_, clips)| clips.max(most))], Ticks::Whole);
        let own = preview.thresholds(policy).into_iter().map(|own| (own, 0.98 * y.range[1])).collect();
        let own = (policy.rule != Rule::Fixed)
            .then(|| Series::new(format!("each class's, by {}", policy.rule), 4, Stroke::Dots, own));
        let confidence = if policy.calibrated { "calibrated confidence" } else { "confidence" };
        let histogram = plot(
            format!("Unlabelled clips under {}", preview.model.title()),
            confidence,
            y,
            chain!([bars], own).collect(),
        );

        let line = |name: String, colour, of: fn(&Figures) -> Option<f64>| {
            let points = figures.iter().filter_map(|(edge, figures)| Some((*edge, of(figures)?)));
            Series::new(name, colour, Stroke::Line, points.collect())
        };
        let precision = format!("precision, by {}", preview.figures(Part::All, policy).basis);
        let lines = vec![line("coverage".into(), 0, |it| it.coverage), line(precision, 1, |it| it.precision)];
        let y = Axis::new("%", [0.0, 100.0], Ticks::Linear).padded();
        let accepted = plot(format!("Pseudo-labels for round {}", preview.round), "threshold", y, lines);

        let reliability = preview.calibration().map(|Calibration { temperature, before, after }| {
            let points = |calibrated| preview.reliability(calibrated).points().collect();
            let series = vec![
                Series::new("as sure as right", 5, Stroke::Line, vec![(0.0, 0.0), (1.0, 100.0)]),
                Series::new(format!("as trained, error {before:.1}"), 7, Stroke::Line, points(false)),
                Series::new(
                    format!("at temperature {temperature:.2}, error {after:.1}"),
                    8,
                    Stroke::Line,
                    points(true),
                ),
            ];
            plot(
                "Reliability on validation clips".into(),
                "confidence",
                Axis::new("right, %", [0.0, 100.0], Ticks::Linear).padded(),
                series,
            )
        });

        let results =
            preview.retrained_like(policy).filter_map(|real| Some((preview.threshold(real.policy), real.accuracy?)));
        let results = results.collect_vec();
        let retrained = (!results.is_empty()).then(|| {
            let points = results.iter().map(|(threshold, accuracy)| (*threshold, accuracy.mean)).collect();
            let spreads = results.iter().map(|(_, accuracy)| accuracy.sd.unwrap_or(0.0)).collect();
            let outdated = preview.retrained_like(policy).filter(|real| real.row.outdated.is_some());
            let outdated = outdated.map(|real| preview.threshold(real.policy)).join(", ");
            let caveat = if outdated.is_empty() { outdated } else { format!(" (outdated at {outdated})") };
            let dots = Series {
                spreads,
                ..Series::new(format!("retrained, ± sd over seeds{caveat}"), 2, Stroke::Dots, points)
            };
            let level = |mean| Series::new("before self-training", 3, Stroke::Line, vec![(0.0, mean), (1.0, mean)]);
            let series = chain!([dots], self.baseline.map(|before| level(before.mean))).collect_vec();
            let reach = series.iter().flat_map(Series::reach).map(|(_, accuracy)| accuracy);
            let y = Axis::around("validation accuracy, %", reach, Ticks::Linear).padded();
            plot(format!("After round {}", preview.round), "threshold", y, series)
        });
        Figure::Plots(chain!([histogram, accepted], reliability, retrained).collect())
    }
}
