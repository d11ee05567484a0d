//! Work on maps of so few channels that only a whole frame fills a vector.

use burn::tensor::Tensor;
use itertools::izip;

use super::{add_scaled, array::Array, sum_rows, vector::vectorised};

/// The input is one channel.
pub fn filter_frames<const TAPS: usize, const N: usize>(
    input: &Tensor<4>,
    filters: [[f32; TAPS]; N],
) -> Option<Tensor<4>> {
    let x = Array::of(input)?;
    let dims @ [clips, frames, bands, _] = x.dims();
    let kept = frames + 1 - TAPS;
    let y = Array::by_clip([clips, kept, bands, N], |clip, y| {
        vectorised(
            #[inline(always)]
            || {
                let mut channels = [(); N].map(|()| vec![0.0; kept * bands]);
                for (channel, filter) in channels.iter_mut().zip(filters) {
                    for (tap, weight) in filter.into_iter().enumerate().filter(|&(_, weight)| weight != 0.0) {
                        add_scaled(channel, &x.clip(clip)[tap * bands..], weight);
                    }
                }
                for (at, pixel) in y.as_chunks_mut::<N>().0.iter_mut().enumerate() {
                    *pixel = channels.each_ref().map(|channel| channel[at]);
                }
            },
        );
    });
    y.result_of([input], move |dy, _| {
        [Some(Array::by_clip(dims, |clip, dx| {
            for (channel, filter) in filters.iter().enumerate() {
                let dy: Vec<_> = dy.clip(clip)[channel..].iter().step_by(N).copied().collect();
                filter.iter().enumerate().for_each(|(tap, &weight)| add_scaled(&mut dx[tap * bands..], &dy, weight));
            }
        }))]
    })
}

pub fn scale_and_shift(input: &Tensor<4>, scale: &Tensor<4>, shift: &Tensor<4>) -> Option<Tensor<4>> {
    let x = Array::of(input)?;
    let [_, _, bands, channels] = x.dims();
    let (scales, shifts) = (Array::of(scale)?.repeat(bands), Array::of(shift)?.repeat(bands));
    affine(&x, &scales, &shifts).result_of([input, scale, shift], move |dy, [for_x, ..]| {
        let frames = dy.map_clips(|clip| {
            let mut products = vec![0.0; scales.len()];
            for (x, dy) in x.frames(clip).zip(dy.frames(clip)) {
                izip!(&mut products, x, dy).for_each(|(sum, x, dy)| *sum += x * dy);
            }
            [products, sum_rows(dy.frames(clip), scales.len())]
        });
        let total = |which: usize| {
            let frame = sum_rows(frames.iter().map(|pair| pair[which].as_slice()), scales.len());
            Some(Array::new(sum_rows(frame.chunks_exact(channels), channels), [1, 1, 1, channels]))
        };
        [for_x.then(|| affine(&dy, &scales, &vec![0.0; scales.len()])), total(0), total(1)]
    })
}

/// `scales` and `shifts` cover a frame.
fn affine(x: &Array, scales: &[f32], shifts: &[f32]) -> Array {
    Array::by_clip(x.dims(), |clip, y| {
        for (y, x) in y.chunks_exact_mut(scales.len()).zip(x.frames(clip)) {
            izip!(y, x, scales, shifts).for_each(|(y, x, scale, shift)| *y = x * scale + shift);
        }
    })
}
