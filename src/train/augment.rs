//! Random changes to a training batch, for either paper's classifier. The draws are made here, the work on the compute.

use burn::tensor::Tensor;
use itertools::Itertools;
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use rand_distr::Beta;
use serde::{Deserialize, Serialize};

use super::settings::{Invalid, within};
use crate::compute::ops::{self, Norm, Statistics};

/// Each is off at 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Starts each clip at a random frame, and wraps around.
    pub roll: bool,
    /// The furthest, in frames, that SpecAugment's time warp moves a frame.
    pub time_warp: usize,
    /// The share of batches that get Freq-MixStyle.
    pub mixstyle: f64,
    pub mixstyle_alpha: f64,
    /// Mixup's alpha.
    pub mixup: f64,
    /// The largest share of the bands, and of the frames, that SpecAugment blanks.
    pub spec_augment: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { roll: false, time_warp: 0, mixstyle: 0.0, mixstyle_alpha: 0.3, mixup: 0.0, spec_augment: 0.0 }
    }
}

impl Settings {
    pub fn validate(&self, stage: &str) -> Result<(), Invalid> {
        within(&format!("{stage}.augment.mixstyle"), self.mixstyle, 0.0..=1.0)?;
        within(&format!("{stage}.augment.mixstyle_alpha"), self.mixstyle_alpha, 0.001..=100.0)?;
        within(&format!("{stage}.augment.mixup"), self.mixup, 0.0..=100.0)?;
        within(&format!("{stage}.augment.spec_augment"), self.spec_augment, 0.0..=1.0)
    }

    /// `x` is `[clips, frames, bands]`, and `targets` a distribution over the classes for each clip.
    pub fn apply(&self, mut x: Tensor<3>, mut targets: Tensor<2>, rng: &mut impl Rng) -> (Tensor<3>, Tensor<2>) {
        let [clips, frames, bands] = x.dims();
        if self.roll {
            let starts = (0..clips).map(|_| rng.random_range(0..frames)).collect_vec();
            x = take_frames(x, |clip, frame| (starts[clip] + frame) % frames);
        }
        let reach = self.time_warp.min(frames.saturating_sub(3) / 2);
        if reach > 0 {
            let moves = (0..clips).map(|_| {
                let from = rng.random_range(reach + 1..frames - reach - 1);
                [from, rng.random_range(from - reach..=from + reach)]
            });
            x = warp(x, &moves.collect_vec());
        }
        if rng.random_bool(self.mixstyle)
            && let Some(mixes) = Mixes::draw(clips, self.mixstyle_alpha, rng)
        {
            x = mix_styles(x, &mixes);
        }
        if let Some(mixes) = Mixes::draw(clips, self.mixup, rng) {
            (x, targets) = (mixes.blend(x), mixes.blend(targets));
        }
        if self.spec_augment > 0.0 {
            for (size, shape) in [(frames, [clips, frames, 1]), (bands, [clips, 1, bands])] {
                let kept = (0..clips).flat_map(|_| {
                    let width = rng.random_range(0..=(self.spec_augment * size as f64) as usize);
                    let start = rng.random_range(0..=size - width);
                    (0..size).map(move |at| f32::from(at < start || at >= start + width))
                });
                x = ops::scale(x, kept.collect(), shape);
            }
        }
        (x, targets)
    }
}

/// Each clip's partner in the batch, and how much of itself it keeps.
struct Mixes {
    partners: Vec<usize>,
    own: Vec<f32>,
}

impl Mixes {
    /// `None` at an alpha of 0.
    fn draw(clips: usize, alpha: f64, rng: &mut impl Rng) -> Option<Self> {
        let shares = Beta::new(alpha, alpha).ok()?;
        let mut partners = (0..clips).collect_vec();
        partners.shuffle(rng);
        Some(Self { partners, own: (0..clips).map(|_| rng.sample(shares) as f32).collect() })
    }

    fn blend<const D: usize>(&self, x: Tensor<D>) -> Tensor<D> {
        let (dims, rows) = (x.dims(), x.flatten::<2>(1, D - 1));
        let theirs = ops::pick_rows(rows.clone(), &self.partners);
        let part = |rows: Tensor<2>, shares| ops::scale(rows.unsqueeze_dim(1), shares, [dims[0], 1, 1]);
        ops::add(part(rows, self.own.clone()), part(theirs, self.own.iter().map(|own| 1.0 - own).collect()))
            .reshape(dims)
    }
}

/// Gives each band of each clip a mean and a spread between its own and its partner's.
fn mix_styles(x: Tensor<3>, mixes: &Mixes) -> Tensor<3> {
    let norm = Norm { epsilon: 1e-6, relu: false };
    let (plain, moments) = norm.apply(x.unsqueeze_dim(2), Statistics::Clip);
    let (means, sigmas) = (moments.clone().narrow(1, 0, 1), (moments.narrow(1, 1, 1) + norm.epsilon).sqrt());
    plain.squeeze_dim(2) * mixes.blend(sigmas) + mixes.blend(means)
}

/// Moves one inner frame of each clip `[from, to]`, stretching one side of it and squeezing the other.
fn warp(x: Tensor<3>, moves: &[[usize; 2]]) -> Tensor<3> {
    let [clips, frames, _] = x.dims();
    let source = |clip: usize, frame: usize| {
        let ([from, to], last) = (moves[clip], frames - 1);
        if frame <= to {
            (frame * from) as f32 / to as f32
        } else {
            last as f32 - ((last - frame) * (last - from)) as f32 / (last - to) as f32
        }
    };
    let between = (0..clips).cartesian_product(0..frames).map(|(clip, frame)| source(clip, frame).fract());
    let [earlier, later] =
        [f32::floor, f32::ceil].map(|round| take_frames(x.clone(), |clip, frame| round(source(clip, frame)) as usize));
    ops::scale(later - earlier.clone(), between.collect(), [clips, frames, 1]) + earlier
}

/// Fills each frame of each clip with the frame of that clip which `source` names.
fn take_frames(x: Tensor<3>, source: impl Fn(usize, usize) -> usize) -> Tensor<3> {
    let dims @ [clips, frames, _] = x.dims();
    let rows = (0..clips).cartesian_product(0..frames).map(|(clip, frame)| clip * frames + source(clip, frame));
    ops::pick_rows(x.flatten(0, 1), &rows.collect_vec()).reshape(dims)
}

#[cfg(test)]
mod tests {
    use burn::tensor::{Device, TensorData};

    use super::*;
    use crate::compute::read_values;
    use crate::train::batch::one_hot;
    use crate::train::data::Dice;

    fn tensor(values: &[f32], shape: [usize; 3]) -> Tensor<3> {
        Tensor::from_data(TensorData::new(values.to_vec(), shape), &Device::flex())
    }

    /// Three clips of 10 frames and 5 bands, in which every value is its clip's label plus one, and their targets.
    fn augmented(settings: &Settings, seed: u64) -> (Vec<f32>, Vec<f32>) {
        let x = tensor(&[[1.0; 50], [2.0; 50], [3.0; 50]].concat(), [3, 10, 5]);
        let (x, targets) =
            settings.apply(x, one_hot(&[0, 1, 2], 3, &Device::flex()), &mut Dice(seed).rng("augment", 0));
        (read_values(x).unwrap(), read_values(targets).unwrap())
    }

    #[test]
    fn mixup_mixes_a_clip_and_its_label_alike() {
        let (x, targets) = augmented(&Settings { mixup: 0.8, ..Settings::default() }, 1);
        assert_ne!(targets, augmented(&Settings::default(), 1).1);
        for (clip, target) in x.chunks(50).zip(targets.chunks(3)) {
            assert!((clip[7] - (target[0] + 2.0 * target[1] + 3.0 * target[2])).abs() < 1e-6);
        }
    }

    #[test]
    fn spec_augment_blanks_up_to_its_share_of_each_axis() {
        let settings = Settings { spec_augment: 0.2, roll: true, time_warp: 99, ..Settings::default() };
        let blanks = |seed| augmented(&settings, seed).0[..50].iter().filter(|&&x| x == 0.0).count();
        // Up to two frames of 5 values, and one band of 10.
        assert_eq!((0..100).map(blanks).sorted().dedup().collect_vec(), [0, 5, 10, 14, 18]);
    }

    #[test]
    fn mixstyle_keeps_a_bands_shape_and_mixes_its_mean_and_spread() {
        let x = tensor(&[0.0, 5.0, 2.0, 3.0, 14.0, 0.0, 8.0, 4.0], [2, 2, 2]);
        let mixed = read_values(mix_styles(x, &Mixes { partners: vec![1, 0], own: vec![0.5, 1.0] })).unwrap();
        let expected = [4.0, 4.5, 8.0, 1.5, 14.0, 0.0, 8.0, 4.0];
        assert!(mixed.iter().zip(expected).all(|(x, expected)| (x - expected).abs() < 1e-4), "{mixed:?}");
    }

    #[test]
    fn a_warp_moves_one_frame_and_keeps_the_ends() {
        let warped = warp(tensor(&[0.0, 10.0, 20.0, 30.0, 40.0], [1, 5, 1]), &[[1, 2]]);
        assert_eq!(read_values(warped).unwrap(), [0.0, 5.0, 10.0, 25.0, 40.0]);
    }
}
