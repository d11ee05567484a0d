//! A gain and an offset for each band, which a small network chooses from the whole clip.

use burn::module::Module;
use burn::tensor::{Device, Tensor, activation::relu};
use rand::Rng;

use super::network::Network;
use crate::models::Linear;
use crate::models::adapt::{Objective, Translator, generator};
use crate::train::Settings;

pub const OBJECTIVE: Objective<Equaliser> = Objective { generators: 1, discriminators: 0, pass: generator::pass };

/// The hidden layers have so many units for each of `adapt.width`.
const WIDENING: usize = 16;

#[derive(Module, Debug)]
pub struct Equaliser {
    hidden: [Linear; 2],
    last: Linear,
}

impl Network for Equaliser {
    const READS_WHOLE_CLIPS: bool = true;
    const UNREAD_KEYS: &[&str] = &["blocks", "output"];

    /// It starts as the identity.
    fn create(all: &Settings, rng: &mut impl Rng, device: &Device) -> Self {
        let (bands, width) = (all.features.bands, WIDENING * all.adapt.width);
        let layer = |inputs| Linear::with_deviation([inputs, width], (2.0 / inputs as f32).sqrt(), rng, device);
        Self {
            hidden: [3 * bands, width].map(layer),
            last: Linear::with_deviation([width, 2 * bands], 0.0, rng, device),
        }
    }
}

impl Translator for Equaliser {
    fn forward(&self, x: Tensor<3>) -> Tensor<3> {
        let (bands, mean) = (x.dims()[2], x.clone().mean_dim(1));
        let spread = ((x.clone() - mean.clone()).square().mean_dim(1) + 1e-6).sqrt();
        let profile = Tensor::cat(vec![mean, spread, x.clone().max_dim(1)], 2);
        let knobs = self.last.forward(self.hidden.iter().fold(profile, |x, layer| relu(layer.forward(x))));
        x * (knobs.clone().narrow(2, 0, bands) + 1.0) + knobs.narrow(2, bands, bands)
    }
}
