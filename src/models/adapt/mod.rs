//! The objectives that train a generator.

pub mod cyclegan;
pub mod gan;
pub mod generator;
mod terms;

use burn::{
    module::{AutodiffModule, Module, ModuleDisplay},
    tensor::{Device, Tensor},
};
use rand::Rng;

pub use terms::Translation;

use super::{Discriminator, Generator, loss::least_squares};

/// A network that turns spectrograms on the [-1, 1] scale into others of the same size.
pub trait Translator: AutodiffModule + ModuleDisplay + Sync + 'static {
    fn forward(&self, x: Tensor<3>) -> Tensor<3>;
}

/// The networks that a way of training needs, and its loss.
pub struct Objective<G = Generator> {
    pub generators: usize,
    pub discriminators: usize,
    /// The generators' loss on a source and a target batch. It gives the discriminators no gradient.
    pub pass: fn(&Networks<G>, &Weights, Tensor<3>, Tensor<3>) -> Pass,
}

/// The weights of the loss terms; the adversarial term's is 1. A term of weight 0 is not computed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Weights {
    /// L1 between a patch that needs no adapting and what the generator makes of it.
    pub identity: f32,
    /// L1 between an adapted patch and its partner.
    pub pair: f32,
    /// L1 between a patch and its round trip through both generators.
    pub cycle: f32,
}

/// What the generators made of one batch.
#[derive(Debug)]
pub struct Pass {
    /// The weighted sum of `terms`.
    pub loss: Tensor<1>,
    /// Unweighted and detached, for the log.
    pub terms: Vec<(&'static str, Tensor<1>)>,
    /// For each discriminator, real patches and detached fakes.
    pub judged: Vec<(Tensor<3>, Tensor<3>)>,
}

/// Everything that an objective trains.
#[derive(Module, Debug)]
pub struct Networks<G = Generator> {
    /// The first maps target devices to the source device.
    pub generators: Vec<G>,
    /// Each judges the generator of the same index.
    pub discriminators: Vec<Discriminator>,
}

impl<G> Networks<G> {
    pub fn new<R: Rng>(
        &Objective { generators, discriminators, .. }: &Objective<G>,
        generator: impl Fn(&mut R) -> G,
        discriminator_width: usize,
        rng: &mut R,
        device: &Device,
    ) -> Self {
        Self {
            generators: (0..generators).map(|_| generator(rng)).collect(),
            discriminators: (0..discriminators).map(|_| Discriminator::new(discriminator_width, rng, device)).collect(),
        }
    }

    /// The sum of each discriminator's least-squares loss, halved. `None` if there are no discriminators.
    pub fn discriminator_loss(&self, judged: Vec<(Tensor<3>, Tensor<3>)>) -> Option<Tensor<1>> {
        let losses = self.discriminators.iter().zip(judged).map(|(discriminator, (real, fake))| {
            let (real, fake) = together(real, fake, |x| discriminator.forward(x));
            (least_squares(real, 1.0) + least_squares(fake, 0.0)) / 2.0
        });
        losses.reduce(|sum, loss| sum + loss)
    }
}

/// Sends two batches through a network as one, which is exact where no layer mixes clips.
fn together(a: Tensor<3>, b: Tensor<3>, forward: impl FnOnce(Tensor<3>) -> Tensor<3>) -> (Tensor<3>, Tensor<3>) {
    let (first, second) = (a.dims()[0], b.dims()[0]);
    let both = forward(Tensor::cat(vec![a, b], 0));
    (both.clone().narrow(0, 0, first), both.narrow(0, first, second))
}
