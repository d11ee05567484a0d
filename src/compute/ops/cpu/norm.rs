//! Normalisation and ReLU together.
//!
//! Loops run over whole frames, with each channel's numbers repeated for every band, so that they vectorise however
//! few the channels are.

use burn::tensor::{Tensor, TensorData};
use itertools::izip;

use super::{
    super::{Norm, Statistics},
    array::Array,
    sum_rows,
    vector::vectorised,
};

/// Two numbers for each channel.
type Pair = [Vec<f32>; 2];

pub fn normalise(input: &Tensor<4>, norm: Norm, statistics: &Statistics) -> Option<(Tensor<4>, Tensor<3>)> {
    let x = Array::of(input)?;
    let [_, _, bands, channels] = x.dims();
    let mut moments = match statistics {
        Statistics::Clip => clip_moments(&x),
        Statistics::Batch => vec![batch_moments(clip_moments(&x))],
        Statistics::Given(given) => {
            let given = Array::of(given)?;
            vec![[given[..channels].to_vec(), given[channels..].to_vec()]]
        }
    };
    let groups = moments.iter().map(|[mean, variance]| {
        let scale: Vec<_> = variance.iter().map(|variance| (variance + norm.epsilon).sqrt().recip()).collect();
        [mean.repeat(bands), scale.repeat(bands)]
    });
    let floor = if norm.relu { 0.0 } else { f32::NEG_INFINITY };
    let normaliser = Normaliser { x, groups: groups.collect(), floor };

    let constant = matches!(statistics, Statistics::Given(_));
    let y = normaliser.forward().result_of([input], move |dy, _| [Some(normaliser.backward(&dy, constant))])?;
    let correction = statistics.correction(input.dims());
    moments.iter_mut().flat_map(|[_, variances]| variances).for_each(|variance| *variance *= correction);
    let moments = TensorData::new(moments.as_flattened().concat(), [moments.len(), 2, channels]);
    Some((y, Tensor::from_data(moments, &input.device())))
}

struct Normaliser {
    x: Array,
    /// A frame of means and a frame of scales: one pair for each clip, or one for all.
    groups: Vec<Pair>,
    /// Where the output is cut off: 0 for a ReLU.
    floor: f32,
}

impl Normaliser {
    fn forward(&self) -> Array {
        Array::by_clip(self.x.dims(), |clip, y| {
            let [mean, scale] = for_clip(&self.groups, clip);
            vectorised(
                #[inline(always)]
                || {
                    let floor = self.floor;
                    for (y, x) in y.chunks_mut(mean.len()).zip(self.x.frames(clip)) {
                        for (y, x, mean, scale) in izip!(y, x, mean, scale) {
                            let z = (x - mean) * scale;
                            // Unlike `max`, this lets NaN through, so that a diverged run shows.
                            *y = if z < floor { floor } else { z };
                        }
                    }
                },
            );
        })
    }

    /// With z the normalised input and g its gradient: `scale * (g - mean(g) - z * mean(g * z))`.
    fn backward(&self, dy: &Array, constant: bool) -> Array {
        let [_, _, bands, channels] = dy.dims();
        let through_moments = if constant { vec![[vec![0.0; channels], vec![0.0; channels]]] } else { self.means(dy) };
        Array::by_clip(dy.dims(), |clip, dx| {
            let [mean, scale] = for_clip(&self.groups, clip);
            let [mean_g, mean_gz] = for_clip(&through_moments, clip).each_ref().map(|means| means.repeat(bands));
            vectorised(
                #[inline(always)]
                || {
                    let floor = self.floor;
                    for (dx, x, dy) in izip!(dx.chunks_mut(mean.len()), self.x.frames(clip), dy.frames(clip)) {
                        for (dx, x, &dy, mean, scale, mean_g, mean_gz) in
                            izip!(dx, x, dy, mean, scale, &mean_g, &mean_gz)
                        {
                            let z = (x - mean) * scale;
                            let g = if z > floor { dy } else { 0.0 };
                            *dx = scale * (g - mean_g - z * mean_gz);
                        }
                    }
                },
            );
        })
    }

    /// `mean(g)` and `mean(g * z)` for each group.
    fn means(&self, dy: &Array) -> Vec<Pair> {
        let clips = dy.map_clips(|clip| {
            let [mean, scale] = for_clip(&self.groups, clip);
            let [mut sum_g, mut sum_gz] = [vec![0.0; mean.len()], vec![0.0; mean.len()]];
            vectorised(
                #[inline(always)]
                || {
                    let floor = self.floor;
                    for (x, dy) in self.x.frames(clip).zip(dy.frames(clip)) {
                        for (sum_g, sum_gz, x, &dy, mean, scale) in izip!(&mut sum_g, &mut sum_gz, x, dy, mean, scale) {
                            let z = (x - mean) * scale;
                            let g = if z > floor { dy } else { 0.0 };
                            *sum_g += g;
                            *sum_gz += g * z;
                        }
                    }
                },
            );
            [channel_means(&sum_g, dy), channel_means(&sum_gz, dy)]
        });
        if self.groups.len() == 1 { vec![average(&clips)] } else { clips }
    }
}

fn clip_moments(x: &Array) -> Vec<Pair> {
    let [_, _, bands, channels] = x.dims();
    x.map_clips(|clip| {
        let mean = channel_means(&sum_rows(x.frames(clip), bands * channels), x);
        let (centre, mut squares) = (mean.repeat(bands), vec![0.0; bands * channels]);
        vectorised(
            #[inline(always)]
            || {
                for frame in x.frames(clip) {
                    for (sum, x, mean) in izip!(&mut squares, frame, &centre) {
                        *sum += (x - mean) * (x - mean);
                    }
                }
            },
        );
        [mean, channel_means(&squares, x)]
    })
}

/// The batch's variance is that within its clips plus that between them.
fn batch_moments(mut clips: Vec<Pair>) -> Pair {
    let [overall, _] = average(&clips);
    for [mean, variance] in &mut clips {
        izip!(variance, &*mean, &overall).for_each(|(variance, mean, overall)| *variance += (mean - overall).powi(2));
    }
    average(&clips)
}

fn average(clips: &[Pair]) -> Pair {
    [0, 1].map(|which| {
        let sums = sum_rows(clips.iter().map(|pair| pair[which].as_slice()), clips[0][which].len());
        sums.into_iter().map(|sum| sum / clips.len() as f32).collect()
    })
}

/// Turns the sum of the frames of one of `array`'s clips into a mean for each channel.
fn channel_means(frame: &[f32], array: &Array) -> Vec<f32> {
    let [_, frames, bands, channels] = array.dims();
    sum_rows(frame.chunks_exact(channels), channels).into_iter().map(|sum| sum / (frames * bands) as f32).collect()
}

fn for_clip(groups: &[Pair], clip: usize) -> &Pair {
    &groups[clip % groups.len()]
}
