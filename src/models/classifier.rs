//! The two-path residual network that classifies scenes.

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use rand::Rng;

use super::{
    batch_norm::{BatchNorm, Mode},
    layers::kernel,
};
use crate::compute::ops::{self, Padding, Window};

const STACKS: usize = 4;
/// The filters along time that give the spectrogram, its deltas and their deltas.
const DELTAS: [[f32; Classifier::MIN_FRAMES]; 3] = [
    [0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0],
    [0.0, 0.0, -0.2, -0.1, 0.0, 0.1, 0.2, 0.0, 0.0],
    [0.04, 0.04, 0.01, -0.04, -0.1, -0.04, 0.01, 0.04, 0.04],
];
const INPUTS: usize = DELTAS.len();

const KEEP: Window = Window { size: 3, stride: [1, 1], padding: Padding::Same };
const HALVE_TIME: Window = Window { stride: [2, 1], ..KEEP };
const POINT: Window = Window { size: 1, ..KEEP };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClassifierShape {
    /// The channels of the first stack. Each later stack doubles them.
    pub width: usize,
    /// Residual blocks in each stack: at least one.
    pub blocks: usize,
    pub classes: usize,
}

/// One residual path for the lower half of the bands and one for the upper, joined by 1x1 convolutions.
#[derive(Module, Debug)]
pub struct Classifier {
    low: Path,
    high: Path,
    mix: Unit,
    score: Unit,
    norm: BatchNorm,
}

impl Classifier {
    /// The shortest clip that has a frame left once deltas are taken twice.
    pub const MIN_FRAMES: usize = 9;

    pub fn new(shape: ClassifierShape, rng: &mut impl Rng, device: &Device) -> Self {
        let joined = shape.width << (STACKS - 1);
        Self {
            low: Path::new(shape, rng, device),
            high: Path::new(shape, rng, device),
            mix: Unit::new(POINT, [joined, 4 * joined], true, rng, device),
            score: Unit::new(POINT, [4 * joined, shape.classes], false, rng, device),
            norm: BatchNorm::new(shape.classes, false, device),
        }
    }

    /// The logits of spectrograms on the [0, 1] scale, of at least [`Self::MIN_FRAMES`] frames and two bands.
    pub fn forward(&self, x: Tensor<3>, mode: Mode) -> Tensor<2> {
        mean_pixel(self.norm.forward(self.score.forward(self.mixed(x, mode), mode), mode))
    }

    /// The mean of what the last unit reads. That unit is affine, so the logits follow from this alone.
    pub fn embed(&self, x: Tensor<3>) -> Tensor<2> {
        mean_pixel(self.mixed(x, Mode::Frozen))
    }

    fn mixed(&self, x: Tensor<3>, mode: Mode) -> Tensor<4> {
        let [clips, _, bands] = x.dims();
        let half = bands / 2;
        let low = self.low.forward(x.clone().narrow(2, 0, half), mode);
        let high = self.high.forward(x.narrow(2, half, bands - half), mode);
        // No later layer cares where a pixel lies, so the paths join end to end, which copies faster than by band.
        let [_, frames, _, channels] = low.dims();
        let joined = Tensor::<2>::cat(vec![low.flatten(1, 3), high.flatten(1, 3)], 1);
        self.mix.forward(joined.reshape([clips, frames, bands, channels]), mode)
    }
}

fn mean_pixel(maps: Tensor<4>) -> Tensor<2> {
    let [clips, frames, bands, channels] = maps.dims();
    maps.reshape([clips, frames * bands, channels]).mean_dim(1).squeeze_dim(1)
}

#[derive(Module, Debug)]
struct Path {
    /// With `shift`, makes the stem's norm the only affine one.
    scale: Param<Tensor<1>>,
    shift: Param<Tensor<1>>,
    stem: Unit,
    blocks: Vec<Block>,
}

impl Path {
    fn new(shape: ClassifierShape, rng: &mut impl Rng, device: &Device) -> Self {
        let stem = Unit::new(HALVE_TIME, [INPUTS, shape.width], false, rng, device);
        let mut blocks = Vec::new();
        let mut inputs = shape.width;
        for stack in 0..STACKS {
            for _ in 0..shape.blocks {
                let outputs = shape.width << stack;
                blocks.push(Block::new(inputs, outputs, rng, device));
                inputs = outputs;
            }
        }
        let scale = Param::from_tensor(Tensor::ones([INPUTS], device));
        let shift = Param::from_tensor(Tensor::zeros([INPUTS], device));
        Self { scale, shift, stem, blocks }
    }

    fn forward(&self, x: Tensor<3>, mode: Mode) -> Tensor<4> {
        let x = self.stem.norm.forward(ops::filter_frames(x, DELTAS), mode);
        let x = self.stem.convolve(ops::scale_and_shift(x, self.scale.val(), self.shift.val()));
        self.blocks.iter().fold(x, |x, block| block.forward(x, mode))
    }
}

/// Two units and a shortcut. A block that widens also halves the frames.
#[derive(Module, Debug)]
struct Block {
    first: Unit,
    second: Unit,
}

impl Block {
    fn new(inputs: usize, outputs: usize, rng: &mut impl Rng, device: &Device) -> Self {
        let window = if inputs == outputs { KEEP } else { HALVE_TIME };
        Self {
            first: Unit::new(window, [inputs, outputs], true, rng, device),
            second: Unit::new(KEEP, [outputs, outputs], true, rng, device),
        }
    }

    fn forward(&self, x: Tensor<4>, mode: Mode) -> Tensor<4> {
        let y = self.second.forward(self.first.forward(x.clone(), mode), mode);
        let width = y.dims()[3];
        ops::add(y, if x.dims()[3] == width { x } else { ops::pool_and_widen(x, HALVE_TIME, width) })
    }
}

/// Batch norm, perhaps a ReLU, then a convolution without bias.
#[derive(Module, Debug)]
struct Unit {
    norm: BatchNorm,
    kernel: Param<Tensor<4>>,
    #[module(skip)]
    window: Window,
}

impl Unit {
    fn new(window: Window, channels: [usize; 2], relu: bool, rng: &mut impl Rng, device: &Device) -> Self {
        let he_deviation = (2.0 / (window.size.pow(2) * channels[0]) as f32).sqrt();
        let kernel = kernel(window, channels, he_deviation, rng, device);
        Self { norm: BatchNorm::new(channels[0], relu, device), kernel, window }
    }

    fn forward(&self, x: Tensor<4>, mode: Mode) -> Tensor<4> {
        self.convolve(self.norm.forward(x, mode))
    }

    fn convolve(&self, x: Tensor<4>) -> Tensor<4> {
        ops::conv(x, self.kernel.val(), self.window)
    }
}
