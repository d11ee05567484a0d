//! Every value of one curve, with any stretch of it quick to sum up.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// So many values have their summary ready.
const BLOCK: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Clock {
    #[default]
    Steps,
    /// Wall time in training.
    Seconds,
}

#[derive(Clone, Debug, Default)]
pub struct Curve {
    steps: Vec<u32>,
    seconds: Vec<f32>,
    values: Vec<f32>,
    blocks: Vec<Summary>,
}

#[derive(Clone, Copy, Debug)]
pub struct Summary {
    pub low: f32,
    pub high: f32,
    /// How many values are NaN or infinite. The other fields leave those out.
    pub broken: usize,
    finite: usize,
    sum: f64,
}

impl Summary {
    const NOTHING: Self = Self { low: f32::INFINITY, high: f32::NEG_INFINITY, broken: 0, finite: 0, sum: 0.0 };

    fn of(&value: &f32) -> Self {
        if value.is_finite() {
            Self { low: value, high: value, broken: 0, finite: 1, sum: value.into() }
        } else {
            Self { broken: 1, ..Self::NOTHING }
        }
    }

    fn and(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            broken: self.broken + other.broken,
            finite: self.finite + other.finite,
            sum: self.sum + other.sum,
        }
    }

    pub fn mean(self) -> Option<f64> {
        (self.finite > 0).then(|| self.sum / self.finite as f64)
    }
}

impl Curve {
    pub fn push(&mut self, step: usize, seconds: f32, value: f32) {
        self.steps.push(step.try_into().unwrap_or(u32::MAX));
        self.seconds.push(seconds);
        self.values.push(value);
        if self.count().is_multiple_of(BLOCK) {
            self.blocks.push(self.scan(self.count() - BLOCK..self.count()));
        }
    }

    pub fn append(&mut self, later: Self) {
        for (step, seconds, value) in itertools::izip!(later.steps, later.seconds, later.values) {
            self.push(step as usize, seconds, value);
        }
    }

    pub fn count(&self) -> usize {
        self.values.len()
    }

    pub fn time(&self, clock: Clock, index: usize) -> f64 {
        if clock == Clock::Steps { self.steps[index].into() } else { self.seconds[index].into() }
    }

    pub fn end(&self, clock: Clock) -> f64 {
        self.count().checked_sub(1).map_or(0.0, |last| self.time(clock, last))
    }

    /// How many values there are up to and at `time`.
    pub fn until(&self, clock: Clock, time: f64) -> usize {
        match clock {
            Clock::Steps => self.steps.partition_point(|&step| f64::from(step) <= time),
            Clock::Seconds => self.seconds.partition_point(|&seconds| f64::from(seconds) <= time),
        }
    }

    pub fn summary(&self, Range { start, end }: Range<usize>) -> Summary {
        let (first, last) = (start.div_ceil(BLOCK), end / BLOCK);
        if first >= last {
            return self.scan(start..end);
        }
        let edges = self.scan(start..first * BLOCK).and(self.scan(last * BLOCK..end));
        self.blocks[first..last].iter().copied().fold(edges, Summary::and)
    }

    fn scan(&self, range: Range<usize>) -> Summary {
        self.values.get(range).into_iter().flatten().map(Summary::of).fold(Summary::NOTHING, Summary::and)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_is_that_of_its_values_wherever_the_blocks_end() {
        let mut curve = Curve::default();
        (0..1000).for_each(|step| curve.push(step, 0.0, if step == 300 { f32::NAN } else { step as f32 }));
        for (start, end) in [(0, 1000), (255, 513), (256, 512), (290, 310)] {
            let (summary, sum) = (curve.summary(start..end), (start..end).sum::<usize>() - 300);
            assert_eq!((summary.low as usize, summary.high as usize, summary.broken), (start, end - 1, 1));
            assert_eq!(summary.mean(), Some(sum as f64 / (end - start - 1) as f64));
        }
    }
}
