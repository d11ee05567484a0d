//! Average pooling into the first channels of a wider map.

use burn::tensor::Tensor;

use super::{super::Window, add_scaled, array::Array, regions::Sweep, vector::vectorised};

pub fn pool_and_widen(input: &Tensor<4>, window: Window, width: usize) -> Option<Tensor<4>> {
    let x = Array::of(input)?;
    let dims @ [clips, frames, bands, channels] = x.dims();
    let sweep = Sweep { window, map: [frames, bands], transposed: false };

    // Where an input pixel starts, where an output pixel that it reaches starts, and its share there.
    let mut links = Vec::new();
    for region in sweep.regions(1, 1, 1) {
        let share = 1.0 / region.taps.len() as f32;
        for pixel in region.pixels(1) {
            links.extend(
                region.taps.iter().map(|tap| ((pixel.source + tap.source) * channels, pixel.line * width, share)),
            );
        }
    }

    let [frames, bands] = sweep.output();
    let y = Array::by_clip([clips, frames, bands, width], |clip, y| spread_along(x.clip(clip), &links, channels, y));
    y.result_of([input], move |dy, _| {
        let back: Vec<_> = links.iter().map(|&(to, from, share)| (from, to, share)).collect();
        [Some(Array::by_clip(dims, |clip, dx| spread_along(dy.clip(clip), &back, channels, dx)))]
    })
}

fn spread_along(source: &[f32], links: &[(usize, usize, f32)], channels: usize, sums: &mut [f32]) {
    const LANES: usize = 8;
    vectorised(
        #[inline(always)]
        || {
            for &(from, to, share) in links {
                // Pieces of a known length need no loop of their own, which would cost more than these few values.
                let (sums, sums_left) = sums[to..][..channels].as_chunks_mut::<LANES>();
                let (values, values_left) = source[from..][..channels].as_chunks::<LANES>();
                for (sums, values) in sums.iter_mut().zip(values) {
                    *sums = std::array::from_fn(|lane| sums[lane] + share * values[lane]);
                }
                add_scaled(sums_left, values_left, share);
            }
        },
    );
}
