//! Cutting spectrograms to one size.

use std::ops::Range;

use burn::tensor::{Device, Tensor, TensorData};

/// The frames of each clip in a batch, and how a clip that ends too soon goes on.
#[derive(Clone, Copy)]
pub enum Length {
    Repeated(usize),
    /// With zeros.
    Padded(usize),
}

impl Length {
    pub fn frames(self) -> usize {
        let (Self::Repeated(frames) | Self::Padded(frames)) = self;
        frames
    }

    /// The stretches of a clip of `frames` frames that make up a cut from `start`. Zeros fill what they leave.
    pub fn stretches(self, frames: usize, start: usize) -> impl Iterator<Item = Range<usize>> {
        let end = if let Self::Padded(_) = self { frames.min(start + self.frames()) } else { start + self.frames() };
        (0..end).step_by(frames).map(move |lap| start.saturating_sub(lap)..frames.min(end - lap))
    }

    /// `[cuts, frames, bands]` from each `(spectrogram, first frame)`.
    pub fn cut(self, cuts: impl IntoIterator<Item = (impl AsRef<[f32]>, usize)>, bands: usize) -> TensorData {
        let (cuts, length) = (cuts.into_iter(), self.frames() * bands);
        let (mut values, mut clips) = (Vec::with_capacity(cuts.size_hint().0 * length), 0);
        for (spectrogram, start) in cuts {
            let spectrogram = spectrogram.as_ref();
            for stretch in self.stretches(spectrogram.len() / bands, start) {
                values.extend_from_slice(&spectrogram[stretch.start * bands..stretch.end * bands]);
            }
            clips += 1;
            values.resize(clips * length, 0.0);
        }
        TensorData::new(values, [clips, self.frames(), bands])
    }
}

/// `[clips, classes]`.
pub fn one_hot(labels: &[usize], classes: usize, device: &Device) -> Tensor<2> {
    let rows = labels.iter().flat_map(|&label| (0..classes).map(move |class| f32::from(class == label)));
    Tensor::from_data(TensorData::new(rows.collect(), [labels.len(), classes]), device)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_clip_repeats_or_ends_in_zeros() {
        let cut = |length: Length| length.cut([([1.0, 2.0, 3.0, 4.0], 1)], 2).into_vec::<f32>().unwrap();
        assert_eq!(cut(Length::Repeated(4)), [3.0, 4.0, 1.0, 2.0, 3.0, 4.0, 1.0, 2.0]);
        assert_eq!(cut(Length::Padded(2)), [3.0, 4.0, 0.0, 0.0]);
        assert_eq!(cut(Length::Padded(1)), [3.0, 4.0]);
    }
}
