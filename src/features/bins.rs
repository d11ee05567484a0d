//! Mel spectrograms, for a method that works on the bins of their FFT.

use super::analyser::Analyser;
use super::{Settings, mel};
use crate::audio::Sound;

pub struct Bins {
    rate: u32,
    analyser: Analyser,
}

impl Bins {
    pub fn new(settings: &Settings) -> Self {
        Self { rate: settings.rate, analyser: mel::analyser(settings) }
    }

    /// The logarithm of the mean power in each.
    pub fn spectrum(&self, sound: &Sound) -> Vec<f32> {
        mel::spectrum(&self.analyser, &sound.resampled(self.rate).samples)
    }

    /// Multiplies the power in each by its gain, before the bands are summed.
    pub fn amplified(mut self, gains: &[f32]) -> Self {
        self.analyser.amplify(gains);
        self
    }

    pub fn spectrogram(&self, sound: &Sound) -> Vec<f32> {
        mel::compute(&self.analyser, &sound.resampled(self.rate).samples)
    }
}
