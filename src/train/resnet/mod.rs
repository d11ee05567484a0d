//! The first paper's classifier, and its form at test time: adaptation, if any, then the frozen classifier.

pub mod classifier;
pub mod responses;

use anyhow::Result;
use burn::tensor::{Device, Tensor, activation::softmax};

use super::Settings;
use super::batch::Length;
use super::data::Dice;
use super::pipeline::{Adapter, Heard};
use crate::compute::read_values;
use crate::corpus::{Corpus, Split};
use crate::models::{Classifier, Mode, state};
use crate::runs::arrays::{Arrays, nest, nested};

pub struct Resnet {
    pub adapter: Option<Box<dyn Adapter>>,
    pub classifier: Classifier,
    pub bands: usize,
}

impl Resnet {
    pub fn load(settings: &Settings, classes: usize, weights: &Arrays, device: &Device) -> Result<Self> {
        let classifier = settings.classifier.model(classes, Dice(0), device);
        let classifier = state::import(classifier, &nested("classifier", weights))?;
        Ok(Self { adapter: settings.adapter(weights, device)?, classifier, bands: settings.features.bands })
    }

    pub fn weights(&self) -> Arrays {
        let adapter = self.adapter.iter().flat_map(|adapter| adapter.weights());
        nest("classifier", state::export(&self.classifier)).chain(adapter).collect()
    }

    pub fn hear(&self, clips: &mut [Heard], device: &Device) -> Result<Vec<f32>> {
        read_values(softmax(self.classifier.forward(self.input(clips, device)?, Mode::Frozen), 1))
    }

    /// The classifier's, after any adaptation.
    pub fn input(&self, clips: &mut [Heard], device: &Device) -> Result<Tensor<3>> {
        if let Some(adapter) = &self.adapter {
            adapter.adapt(clips, device)?;
        }
        let frames = clips.first().map_or(0, |clip| clip.features.len() / self.bands);
        let whole = clips.iter().map(|clip| (clip, 0));
        let input = Length::Repeated(frames.max(Classifier::MIN_FRAMES)).cut(whole, self.bands);
        Ok(Tensor::from_data(input, device))
    }
}

/// `(clip, label)`.
fn labelled(corpus: &Corpus, split: Split) -> impl Iterator<Item = (usize, usize)> {
    corpus.indices(split).filter_map(|clip| Some((clip, corpus.clips[clip].label?)))
}

/// `(clip, label)` for the source device's labelled clips.
pub fn labelled_source(corpus: &Corpus, split: Split) -> Vec<(usize, usize)> {
    labelled(corpus, split).filter(|&(clip, _)| corpus.is_source(clip)).collect()
}
