//! Methods that train a network, which is never told a clip's device.

use anyhow::Result;
use burn::tensor::{Device, Tensor};
use itertools::Itertools;
use rand::Rng;

use super::{Adapt, Batches, Lab, Method, Need, Settings};
use crate::compute::Compute;
use crate::compute::read_values;
use crate::corpus::Corpus;
use crate::models::adapt::{Objective, Translator};
use crate::models::{Generator, state};
use crate::runs::arrays::{Arrays, nest, nested};
use crate::train::batch::Length;
use crate::train::data::Dice;
use crate::train::job::Job;
use crate::train::parity::{self, Parity};
use crate::train::pipeline::{Adapter, Heard, tile_starts};
use crate::train::settings::{Invalid, require};
use crate::train::{Settings as All, trainer};

pub trait Network: Translator {
    /// Whether it reads whole clips, or tiles of `adapt.frames`.
    const READS_WHOLE_CLIPS: bool;
    /// The keys of the `[adapt]` table that describe only other networks.
    const UNREAD_KEYS: &[&str] = &[];

    fn create(all: &All, rng: &mut impl Rng, device: &Device) -> Self;

    /// As [`Method::size`], for one of them.
    fn size(_all: &All) -> [usize; 2] {
        [0, 0]
    }
}

impl Network for Generator {
    /// Input longer than a training patch would change the instance norms' statistics.
    const READS_WHOLE_CLIPS: bool = false;

    fn create(all: &All, rng: &mut impl Rng, device: &Device) -> Self {
        Self::new(all.adapt.shape(), rng, device)
    }

    fn size(All { adapt, features, .. }: &All) -> [usize; 2] {
        let map = adapt.frames * features.bands * adapt.width;
        [9 * adapt.width.pow(2) * (20 + 32 * adapt.blocks), adapt.batch * map * (5 + adapt.blocks)]
    }
}

impl<G: Network> Method for Objective<G> {
    fn needs(&self, settings: &Settings) -> Need {
        if settings.batches == Batches::Paired { Need::Pairs } else { Need::TargetLabels }
    }

    fn validate(&self, settings: &Settings) -> Result<(), Invalid> {
        let learns = self.discriminators > 0 || settings.pair > 0.0 || settings.kl > 0.0;
        require("adapt.model", learns, "a generator alone learns from pairs; set adapt.pair above 0")
    }

    fn reads_key(&self, name: &str) -> bool {
        match name {
            "cycle" => self.generators > 1,
            "discriminator_width" => self.discriminators > 0,
            "frames" => !G::READS_WHOLE_CLIPS,
            _ => !G::UNREAD_KEYS.contains(&name),
        }
    }

    fn suits(&self, settings: &Settings, corpus: &Corpus) -> Result<()> {
        settings.examples(corpus).map(drop)
    }

    fn train(&self, lab: Lab, job: Job) -> Result<()> {
        trainer::teach(&Adapt::new(self, lab)?, job)
    }

    fn load(&self, all: &All, weights: &Arrays, device: &Device) -> Result<Box<dyn Adapter>> {
        let network = G::create(all, &mut Dice(0).rng("adapt", 0), device);
        Ok(adapter(state::import(network, &nested("generator", weights))?, all))
    }

    fn check(&self, lab: Lab, device: &Device, compute: Compute) -> Option<Result<Parity>> {
        Some(Adapt::new(self, lab).and_then(|lesson| parity::check_step(&lesson, device, compute)))
    }

    fn size(&self, all: &All) -> [usize; 2] {
        let [weights, kept] = G::size(all).map(|each| self.generators * each);
        [weights + self.discriminators * 16 * 42 * all.adapt.discriminator_width.pow(2), kept]
    }
}

pub fn adapter<G: Network>(network: G, all: &All) -> Box<dyn Adapter> {
    Box::new(Tiled { network, frames: all.adapt.frames, bands: all.features.bands })
}

struct Tiled<G> {
    network: G,
    frames: usize,
    bands: usize,
}

impl<G: Network> Adapter for Tiled<G> {
    fn adapt(&self, clips: &mut [Heard], device: &Device) -> Result<()> {
        let (frames, bands) = (clips.first().map_or(1, |clip| clip.features.len() / self.bands), self.bands);
        let tile = if G::READS_WHOLE_CLIPS { frames } else { self.frames };
        let starts = tile_starts(frames, tile);
        let cuts = clips.iter().cartesian_product(starts.iter().copied());
        let tiles = Tensor::from_data(Length::Repeated(tile).cut(cuts, bands), device);
        let tiles = read_values(uncentred(self.network.forward(centred(tiles))))?;
        let kept = tile.min(frames) * bands;
        let places = (0..clips.len()).cartesian_product(&starts);
        for ((clip, start), tile) in places.zip(tiles.chunks_exact(tile * bands)) {
            clips[clip].features[start * bands..][..kept].copy_from_slice(&tile[..kept]);
        }
        Ok(())
    }

    fn weights(&self) -> Arrays {
        nest("generator", state::export(&self.network)).collect()
    }
}

/// From the features' [0, 1] to a generator's [-1, 1].
pub fn centred(x: Tensor<3>) -> Tensor<3> {
    x * 2.0 - 1.0
}

pub fn uncentred(x: Tensor<3>) -> Tensor<3> {
    (x + 1.0) / 2.0
}
