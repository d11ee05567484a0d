//! An axis, and where its ticks go.

use itertools::Itertools;

#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub label: String,
    /// The first is the lower.
    pub range: [f64; 2],
    pub ticks: Ticks,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ticks {
    Linear,
    /// Linear, at whole numbers only.
    Whole,
    Logarithmic,
    Named(Vec<(f64, String)>),
}

impl Axis {
    pub fn new(label: impl Into<String>, range: [f64; 2], ticks: Ticks) -> Self {
        Self { label: label.into(), range, ticks }
    }

    /// Wide enough for those of `values` that it can show.
    pub fn around(label: impl Into<String>, values: impl Iterator<Item = f64>, ticks: Ticks) -> Self {
        let mut axis = Self::new(label, [0.1, 1.0], ticks);
        if let Some((low, high)) = values.filter(|&value| axis.warp(value).is_finite()).minmax().into_option() {
            let margin = match high - low {
                span if span > 1e-9 * low.abs() => 0.0,
                _ if low == 0.0 => 1.0,
                _ => low.abs() / 10.0,
            };
            axis.range = [low - margin, high + margin];
        }
        axis
    }

    /// With a little room at both ends, so that no point lies on the frame.
    pub fn padded(self) -> Self {
        let [low, high] = self.range.map(|end| self.warp(end));
        let range = [low - (high - low) / 25.0, high + (high - low) / 25.0];
        Self { range: if self.ticks == Ticks::Logarithmic { range.map(f64::exp) } else { range }, ..self }
    }

    /// 0 at its lower end and 1 at its upper. Not finite for a value that it cannot show.
    pub fn fraction(&self, value: f64) -> f64 {
        let [low, high] = self.range.map(|end| self.warp(end));
        (self.warp(value) - low) / (high - low)
    }

    /// Round values, about `most` of them at most, each with its fraction and its text.
    pub fn marks(&self, most: usize) -> Vec<(f64, String)> {
        let ([low, high], most) = (self.range, most.max(2));
        let marks = match &self.ticks {
            Ticks::Named(names) => names.clone(),
            Ticks::Logarithmic if high / low > 10.0 => {
                let decades = low.log10().floor() as i32..=high.log10() as i32;
                let leads: &[f64] =
                    if 3.0 * (high / low).log10() < most as f64 { &[1.0, 2.0, 5.0] } else { &[1.0, 3.0] };
                let leads = if (high / low).log10() >= 2.0 && most < 8 { &leads[..1] } else { leads };
                let values = decades.cartesian_product(leads).map(|(decade, lead)| lead * 10f64.powi(decade));
                values.map(|value| (value, tick(value, value))).collect()
            }
            ticks => {
                let step = round_step(self.range, most).max(if *ticks == Ticks::Whole { 1.0 } else { 0.0 });
                let values =
                    ((low / step).ceil() as i64..=(high / step + 1e-9).floor() as i64).map(|at| at as f64 * step);
                values.map(|value| (value, tick(value, step))).collect()
            }
        };
        let marks = marks.into_iter().map(|(value, text)| (self.fraction(value), text));
        let marks = marks.filter(|(fraction, _)| (-1e-9..=1.0 + 1e-9).contains(fraction)).collect_vec();
        let every = marks.len().div_ceil(most + 1).max(1);
        marks.into_iter().step_by(every).collect()
    }

    fn warp(&self, value: f64) -> f64 {
        if self.ticks == Ticks::Logarithmic { value.ln() } else { value }
    }
}

/// 1, 2 or 5 times a power of ten: the finest that gives at most `most` ticks, but always two.
fn round_step([low, high]: [f64; 2], most: usize) -> f64 {
    let decade = 10f64.powf(((high - low) / most as f64).log10().floor());
    let ticks = |step: f64| (high / step).floor() - (low / step).ceil() + 1.0;
    let steps =
        [0.5, 1.0, 2.0, 5.0, 10.0, 20.0].map(|lead| lead * decade).into_iter().filter(|&step| ticks(step) >= 2.0);
    steps.find_or_last(|&step| ticks(step) <= most as f64).unwrap_or(decade)
}

/// With the digits that tell it from a tick `step` away.
fn tick(value: f64, step: f64) -> String {
    let place = (step.log10() + 1e-9).floor();
    match place {
        _ if value == 0.0 => "0".into(),
        -4.0..7.0 => format!("{value:.0$}", (-place).max(0.0) as usize),
        _ => format!("{value:.0$e}", ((value.abs().log10() + 1e-9).floor() - place).max(0.0) as usize),
    }
}

/// About three significant digits.
pub fn brief(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        0.01..1.0 => format!("{value:.3}"),
        1.0..10.0 => format!("{value:.2}"),
        10.0..1000.0 => format!("{value:.1}"),
        _ => format!("{value:.1e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_tell_each_other_apart() {
        for (range, ticks, most, expected) in [
            ([0.0, 1000.0], Ticks::Whole, 3, "0 500 1000"),
            ([0.0, 2.0], Ticks::Whole, 9, "0 1 2"),
            ([0.2481, 0.2532], Ticks::Linear, 3, "0.250 0.252"),
            ([-1.0, 1.0], Ticks::Linear, 5, "-1.0 -0.5 0 0.5 1.0"),
            ([1.1e-7, 1.5e-7], Ticks::Linear, 2, "1.2e-7 1.4e-7"),
            ([0.004, 30.0], Ticks::Logarithmic, 4, "0.01 0.1 1 10"),
            ([0.6, 2.4], Ticks::Logarithmic, 3, "1.0 1.5 2.0"),
        ] {
            assert_eq!(Axis::new("", range, ticks).marks(most).iter().map(|mark| &mark.1).join(" "), expected);
        }
    }

    #[test]
    fn a_logarithmic_axis_leaves_out_what_it_cannot_show() {
        let axis = Axis::around("", [-1.0, 0.0, f64::NAN, 0.1, 10.0].into_iter(), Ticks::Logarithmic);
        assert_eq!(axis.range, [0.1, 10.0]);
        assert!((axis.fraction(1.0) - 0.5).abs() < 1e-12 && !axis.fraction(0.0).is_finite());
    }
}
