//! Reducing interleaved channels to one.

use pulp::Arch;

use super::stream::Block;

/// Channels cancel if their sum has less than this fraction of their total energy (-10 dB). Uncorrelated ones have 1.
const MIN_ENERGY_RATIO: f64 = 0.1;
/// Fewer frames may cancel by chance.
const MIN_FRAME_COUNT: usize = 16;

#[derive(Default)]
pub struct ChannelMean {
    pub samples: Vec<f32>,
    /// Of the channels, each on its own. Mono blocks cannot cancel, and are left out.
    total_energy: f64,
    /// Of the sum of the channels.
    sum_energy: f64,
}

impl ChannelMean {
    pub fn push(&mut self, block: Block) {
        if self.samples.is_empty() {
            self.samples.reserve(block.expected_frame_count);
        }
        let start = self.samples.len();
        match block.channel_count {
            1 => return self.samples.extend(block.samples),
            2 => self.samples.extend(block.samples.as_chunks().0.iter().map(|[left, right]| (left + right) / 2.0)),
            count => {
                let frames = block.samples.chunks_exact(count);
                self.samples.extend(frames.map(|frame| frame.iter().sum::<f32>() / count as f32));
            }
        }
        self.total_energy += compute_energy(block.samples);
        self.sum_energy += compute_energy(&self.samples[start..]) * (block.channel_count as f64).powi(2);
    }

    pub fn has_cancelled(&self) -> bool {
        self.samples.len() >= MIN_FRAME_COUNT && self.sum_energy < MIN_ENERGY_RATIO * self.total_energy
    }
}

#[derive(Default)]
pub struct LoudestChannel {
    channels: Vec<Vec<f32>>,
}

impl LoudestChannel {
    /// The first block sets the channel count. A later stream with fewer channels repeats its own.
    pub fn push(&mut self, block: Block) {
        if self.channels.is_empty() {
            self.channels.resize(block.channel_count, Vec::new());
        }
        for (index, channel) in self.channels.iter_mut().enumerate() {
            let frames = block.samples.chunks_exact(block.channel_count);
            channel.extend(frames.map(|frame| frame[index % block.channel_count]));
        }
    }

    /// The first channel wins a tie.
    pub fn into_samples(self) -> Vec<f32> {
        let loudest = self.channels.into_iter().rev().max_by(|a, b| compute_energy(a).total_cmp(&compute_energy(b)));
        loudest.unwrap_or_default()
    }
}

/// The sum of squares. The independent partial sums let the compiler use vector instructions.
fn compute_energy(samples: &[f32]) -> f64 {
    const LANE_COUNT: usize = 32;
    let (chunks, remainder) = samples.as_chunks::<LANE_COUNT>();
    let partial_sums = Arch::new().dispatch(
        #[inline(always)]
        || {
            let mut sums = [0.0; LANE_COUNT];
            for chunk in chunks {
                sums.iter_mut().zip(chunk).for_each(|(sum, sample)| *sum += sample * sample);
            }
            sums
        },
    );
    let squares = remainder.iter().map(|sample| sample * sample);
    f64::from(partial_sums.into_iter().chain(squares).sum::<f32>())
}
