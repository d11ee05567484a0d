//! The grid of patches that a spectrogram is cut into, numbered time first, and their fixed positions.

use burn::tensor::{Device, Tensor, TensorData};
use itertools::iproduct;

use crate::compute::ops;

/// The frames, and the bands, of a patch.
pub const PATCH: usize = 16;
pub const BANDS: usize = crate::features::FBANK_BANDS;
/// The patches that cover the same frames.
pub const COLUMNS: usize = BANDS / PATCH;

/// The patches in each clip of `x`.
pub fn patches(x: &Tensor<3>) -> usize {
    x.dims()[1] / PATCH * COLUMNS
}

/// A row for each patch of each clip, holding its frames one after another.
pub fn cut(x: Tensor<3>) -> Tensor<2> {
    let [clips, frames, _] = x.dims();
    let strips: Vec<_> = iproduct!((0..clips * frames).step_by(PATCH), 0..COLUMNS, 0..PATCH)
        .map(|(start, column, frame)| (start + frame) * COLUMNS + column)
        .collect();
    ops::pick_rows(x.reshape([strips.len(), PATCH]), &strips).reshape([strips.len() / PATCH, PATCH * PATCH])
}

/// A row for each patch of each clip: the waves of its column, then those of its time.
///
/// Both halves are rows of one small table, which is cheap enough to make on every pass.
pub fn positions(clips: usize, patches: usize, width: usize, device: &Device) -> Tensor<2> {
    let places = patches.div_ceil(COLUMNS).max(COLUMNS);
    let rates: Vec<_> = (0..width / 4).map(|i| 10_000_f64.powf(-4.0 * i as f64 / width as f64)).collect();
    let waves =
        iproduct!(0..places, [f64::sin, f64::cos], &rates).map(|(at, wave, rate)| wave(at as f64 * rate) as f32);
    let table = Tensor::from_data(TensorData::new(waves.collect(), [places, width / 2]), device);
    let halves = iproduct!(0..clips, 0..patches).flat_map(|(_, patch)| [patch % COLUMNS, patch / COLUMNS]);
    ops::pick_rows(table, &halves.collect::<Vec<_>>()).reshape([clips * patches, width])
}
