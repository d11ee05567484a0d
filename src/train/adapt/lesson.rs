//! Training a generator, and any discriminators, by an objective.

use std::iter;

use anyhow::Result;
use burn::module::{AutodiffModule, Module};
use burn::optim::ModuleOptimizer;
use burn::tensor::{Device, Tensor};
use rand::RngExt;

use super::network::{Network, adapter, centred, uncentred};
use super::settings::Example;
use super::{Batches, Lab, Settings};
use crate::compute::read_values;
use crate::corpus::Split;
use crate::models::adapt::{Networks, Objective, Weights};
use crate::models::{Classifier, Mode, loss};
use crate::train::batch::Length;
use crate::train::data::Deck;
use crate::train::feed::{Batch, Clip, Draw};
use crate::train::lesson::{Lesson, Loss, Outcome, Schedule};
use crate::train::optimizer::adamw;

/// What stands for a whole clip in training, if clips are longer.
const MOST_FRAMES: usize = 1024;
/// Of the mean difference between the source's and the targets' spectra. A generator that changes less has collapsed.
const MIN_RELATIVE_CHANGE: f32 = 0.1;

pub struct Adapt<'a, G> {
    objective: &'a Objective<G>,
    settings: &'a Settings,
    lab: Lab<'a>,
    deck: Deck<Example>,
    /// The frames that the generator reads at once.
    tile: usize,
    /// How many tiles are cut from each clip. Only the classifier needs more than one.
    tiles: usize,
}

impl<'a, G: Network> Adapt<'a, G> {
    pub fn new(objective: &'a Objective<G>, lab: Lab<'a>) -> Result<Self> {
        let settings = &lab.all.adapt;
        let deck = Deck::new(settings.examples(&lab.data.corpus)?, lab.dice);
        let longest = lab.data.longest(deck.examples.iter().map(|&(target, _)| target));
        let tile = if G::READS_WHOLE_CLIPS { longest.min(MOST_FRAMES) } else { settings.frames };
        let heard = (lab.all.classifier.frames(longest) / tile).max(Classifier::MIN_FRAMES.div_ceil(tile));
        let tiles = if settings.kl > 0.0 { heard } else { 1 };
        Ok(Self { objective, settings, lab, deck, tile, tiles })
    }

    /// Between what the frozen classifier makes of the first few adapted clips, and of their partners.
    fn divergence(&self, generator: &G, [source, target]: [Tensor<3>; 2]) -> Tensor<1> {
        let ([clips, frames, bands], device) = (source.dims(), source.device());
        let few = self.settings.kl_batch.min(clips);
        let tiles = target.narrow(0, 0, few).reshape([few * self.tiles, self.tile, bands]);
        let classifier = Classifier::from_inner(self.lab.classifier.clone().to_device(&device.inner())).no_grad();
        let hear = |x| classifier.forward(uncentred(x), Mode::Frozen);
        loss::kl(hear(generator.forward(tiles).reshape([few, frames, bands])), hear(source.narrow(0, 0, few)))
    }
}

impl<G: Network> Lesson for Adapt<'_, G> {
    type Model = Networks<G>;

    fn schedule(&self) -> Schedule {
        let Settings { epochs, batch, validate_every, .. } = *self.settings;
        Schedule::in_epochs(epochs, self.deck.steps_per_epoch(batch), validate_every)
    }

    fn model(&self, device: &Device) -> Result<Networks<G>> {
        let (rng, width) = (&mut self.lab.dice.rng("adapt", 0), self.settings.discriminator_width);
        Ok(Networks::new(self.objective, |rng| G::create(self.lab.all, rng, device), width, rng, device))
    }

    fn optimizer(&self, networks: &Networks<G>) -> ModuleOptimizer {
        adamw(networks, [self.settings.beta1, self.settings.beta2], 0.0, |_| 1.0)
    }

    fn learning_rate(&self, step: usize) -> f64 {
        self.settings.rate(self.schedule().elapsed(step))
    }

    fn clips(&self) -> impl Iterator<Item = Clip<'_>> {
        self.lab.data.corpus.indices(Split::Train).map(|clip| self.lab.data.clip(clip))
    }

    /// The source clips, then the target clips.
    fn draw(&self, step: usize) -> Draw<'_> {
        let (&Settings { batches, batch, .. }, data, frames) = (self.settings, self.lab.data, self.tiles * self.tile);
        let mut rng = self.lab.dice.rng("patch", step);
        let (mut sources, mut targets) = (Vec::new(), Vec::new());
        for (target, candidates) in self.deck.batch(batch, step) {
            let source = candidates[rng.random_range(0..candidates.len())];
            let mut span = |clips: &[usize]| data.random_span(clips, frames, &mut rng);
            let (of_source, of_target) = match batches {
                Batches::Paired => {
                    let shared = span(&[source, *target]);
                    (shared.clone(), shared)
                }
                Batches::Unpaired => (span(&[source]), span(&[*target])),
            };
            sources.push((data.clip(source), of_source));
            targets.push((data.clip(*target), of_target));
        }
        Draw { cuts: [sources, targets].concat(), length: Length::Repeated(frames), labels: Vec::new() }
    }

    fn losses(&self, networks: &Networks<G>, Batch { step, input, .. }: Batch) -> impl Iterator<Item = Loss> {
        let Settings { batch, identity, pair, cycle, kl, .. } = *self.settings;
        let input = centred(input);
        let cuts = [0, batch].map(|first| input.clone().narrow(0, first, batch));
        let chosen = self.lab.dice.rng("tile", step).random_range(0..self.tiles);
        let [source, target] = cuts.clone().map(|cut| cut.narrow(1, chosen * self.tile, self.tile));
        let weights = Weights { identity: identity as f32, pair: pair as f32, cycle: cycle as f32 };
        let mut pass = (self.objective.pass)(networks, &weights, source, target);
        if kl > 0.0 {
            let divergence = self.divergence(&networks.generators[0], cuts);
            pass.loss = pass.loss + divergence.clone() * kl;
            pass.terms.push(("kl", divergence.detach()));
        }

        // Neither side's loss reaches the other's weights, so one step on their sum equals a step for each in turn.
        let mut loss = Loss { total: pass.loss.clone(), terms: pass.terms };
        loss.terms.push(("generator", pass.loss));
        if let Some(discriminator) = networks.discriminator_loss(pass.judged) {
            loss.total = loss.total + discriminator.clone();
            loss.terms.push(("discriminator", discriminator));
        }
        iter::once(loss)
    }

    /// A GAN has collapsed if its generator changes target clips by far less than they differ from source clips.
    fn diagnose_model(&self, networks: &Networks<G>, device: &Device) -> Result<Option<String>> {
        if self.objective.discriminators == 0 {
            return Ok(None);
        }
        let Settings { batch, identity, cycle, .. } = *self.settings;
        let input = centred(Tensor::from_data(self.draw(0).cut(), device)).narrow(1, 0, self.tile);
        let [source, target] = [0, batch].map(|first| input.clone().narrow(0, first, batch));
        let change = loss::l1(networks.generators[0].valid().forward(target.clone()), target.clone());
        let spectrum_gap = (source - target).mean_dim(0).mean_dim(1).abs().mean();
        let relative_change = read_values(change / spectrum_gap)?[0];
        let mut keys = format!("adapt.identity ({identity})");
        if self.objective.generators > 1 {
            keys += &format!(" and adapt.cycle ({cycle})");
        }
        let message = format!("the generator has collapsed to the identity and adapts nothing; lower {keys}");
        Ok((relative_change < MIN_RELATIVE_CHANGE).then_some(message))
    }

    fn outcome(&self, networks: &Networks<G>) -> Outcome {
        let matched_by_class = self.deck.examples.iter().filter(|_| self.settings.batches == Batches::Unpaired);
        let adapter = adapter(networks.generators[0].valid(), self.lab.all);
        Outcome::Exam(self.lab.exam(adapter, matched_by_class.map(|&(target, _)| target)))
    }
}
