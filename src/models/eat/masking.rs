//! Inverse block masking: the student sees a few square blocks of patches, and must predict the rest.

use std::ops::Range;

use burn::tensor::Tensor;
use itertools::{Itertools, iproduct};
use rand::{Rng, RngExt, seq::IndexedRandom};

use super::grid::{self, COLUMNS};

/// Blocks overlap and cross the grid's edges, so they are drawn for this much more of it than stays visible.
const SURPLUS: f64 = 0.07;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Masking {
    /// Masks for each clip: at least one.
    pub masks: usize,
    /// The share of the patches that is hidden, which must hide at least one.
    pub ratio: f64,
    /// The side of a block, in patches. It shrinks on a grid too small for one whole block to be visible.
    pub block: usize,
}

impl Masking {
    /// How many of a clip's patches every mask leaves visible.
    pub fn visible(&self, patches: usize) -> usize {
        share(1.0 - self.ratio, patches)
    }

    /// One mask for the clip at index `clip` of a batch.
    pub fn draw(&self, clip: usize, patches: usize, rng: &mut impl Rng) -> Mask {
        let area = share(1.0 - self.ratio + SURPLUS, patches);
        let side = self.block.min(area.isqrt()).max(1);
        let around = |centre: usize, length: usize| -> Range<usize> {
            centre.saturating_sub(side / 2)..length.min(centre + side.div_ceil(2))
        };
        let mut visible = vec![false; patches];
        for _ in 0..area / side.pow(2) {
            let centre = rng.random_range(0..patches);
            let (times, columns) = (around(centre / COLUMNS, patches / COLUMNS), around(centre % COLUMNS, COLUMNS));
            for (time, column) in iproduct!(times, columns) {
                visible[time * COLUMNS + column] = true;
            }
        }

        let (shown, wanted) = (visible.iter().filter(|&&seen| seen).count(), self.visible(patches));
        let too_many = shown > wanted;
        let candidates = visible.iter().positions(|&seen| seen == too_many).collect_vec();
        for &patch in candidates.sample(rng, shown.abs_diff(wanted)) {
            visible[patch] = !too_many;
        }
        Mask { clip, visible }
    }
}

/// Rounds down, but not where only floating point falls short: `(1.0 - 0.8) * 40.0` is just under 8.
fn share(fraction: f64, patches: usize) -> usize {
    (fraction * patches as f64 + 1e-9) as usize
}

/// Which patches of one clip of a batch the encoder sees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mask {
    pub clip: usize,
    pub visible: Vec<bool>,
}

impl Mask {
    /// For each clip of `x`, a mask that hides nothing.
    pub(super) fn whole_clips(x: &Tensor<3>) -> Vec<Self> {
        (0..x.dims()[0]).map(|clip| Self { clip, visible: vec![true; grid::patches(x)] }).collect()
    }

    /// Each patch's row among those of the whole batch, and whether it is visible.
    pub(super) fn rows(&self) -> impl Iterator<Item = (usize, bool)> {
        (self.clip * self.visible.len()..).zip(self.visible.iter().copied())
    }

    pub(super) fn visible_rows(&self) -> impl Iterator<Item = usize> {
        self.rows().filter_map(|(row, visible)| visible.then_some(row))
    }

    pub(super) fn hidden_rows(&self) -> impl Iterator<Item = usize> {
        self.rows().filter_map(|(row, visible)| (!visible).then_some(row))
    }
}
