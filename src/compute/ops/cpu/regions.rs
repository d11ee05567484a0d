//! Sorts the pixels of an output by which taps of the kernel reach the input.
//!
//! Edges, corners and the phases of a transposed stride each become a region with only its own taps. Padding is
//! therefore never stored or multiplied, which matters on maps of two or three frames.

use itertools::iproduct;

use super::{super::Window, product::Index};

/// Output pixels that share their taps. A pixel reads the input at `pixel.source + tap.source`.
pub struct Region {
    /// Clip after clip. Their lines count the output's pixels.
    pixels: Vec<Index>,
    per_clip: usize,
    /// One for each input channel of a group at each position of the kernel. Their lines count the kernel's.
    pub taps: Vec<Index>,
}

impl Region {
    /// The pixels of the first `clips` clips.
    pub fn pixels(&self, clips: usize) -> &[Index] {
        &self.pixels[..clips * self.per_clip]
    }
}

/// A window on a map, in one direction.
#[derive(Clone, Copy)]
pub struct Sweep {
    pub window: Window,
    /// The frames and bands before the stride.
    pub map: [usize; 2],
    /// Whether `map` is the output.
    pub transposed: bool,
}

impl Sweep {
    /// The sweep that carries this one's gradient back.
    pub fn reversed(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

    pub fn output(self) -> [usize; 2] {
        if self.transposed { self.map } else { self.window.output(self.map) }
    }

    /// The regions for an input of up to `clips` clips with this many channels. The taps read the first of
    /// `groups` groups of them.
    pub fn regions(self, clips: usize, channels: usize, groups: usize) -> Vec<Region> {
        let per_group = channels / groups;
        let (input, output) = (self.reversed().output(), self.output());
        let (times, bands) = (self.spans(0), self.spans(1));
        let regions = iproduct!(&times, &bands).map(|(time, band)| {
            let per_clip = time.positions.len() * band.positions.len();
            let mut pixels = Vec::with_capacity(clips * per_clip);
            for (clip, t) in iproduct!(0..clips, &time.positions) {
                pixels.extend(band.positions.iter().map(|f| Index {
                    source: ((clip * input[0] + t.source) * input[1] + f.source) * channels,
                    line: (clip * output[0] + t.line) * output[1] + f.line,
                }));
            }
            let mut taps = Vec::with_capacity(time.taps.len() * band.taps.len() * per_group);
            for (t, f) in iproduct!(&time.taps, &band.taps) {
                taps.extend((0..per_group).map(|channel| Index {
                    source: (t.source * input[1] + f.source) * channels + channel,
                    line: (t.line * self.window.size + f.line) * per_group + channel,
                }));
            }
            Region { pixels, per_clip, taps }
        });
        regions.collect()
    }

    fn spans(self, axis: usize) -> Vec<Span> {
        let (stride, (margin, _)) = (self.window.stride[axis], self.window.margins(self.map)[axis]);
        let length = self.reversed().output()[axis];
        let mut spans = Vec::<Span>::new();
        for position in 0..self.output()[axis] {
            let taps = (0..self.window.size).filter_map(|tap| {
                let source = if self.transposed {
                    (position + margin).checked_sub(tap).filter(|offset| offset % stride == 0)? / stride
                } else {
                    (position * stride + tap).checked_sub(margin)?
                };
                (source < length).then_some(Index { source, line: tap })
            });
            let Some(first) = taps.clone().map(|tap| tap.source).min() else { continue };
            let taps = taps.map(|tap| Index { source: tap.source - first, ..tap });
            let position = Index { source: first, line: position };
            match spans.iter_mut().find(|span| taps.clone().eq(span.taps.iter().copied())) {
                Some(span) => span.positions.push(position),
                None => spans.push(Span { positions: vec![position], taps: taps.collect() }),
            }
        }
        spans
    }
}

/// A region along one axis.
struct Span {
    positions: Vec<Index>,
    taps: Vec<Index>,
}
