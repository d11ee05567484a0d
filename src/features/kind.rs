//! The kinds of spectrogram that models read.

use super::analyser::Analyser;
use super::precision::Precision;
use super::{Settings, fbank, mel};
use crate::audio::Sound;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// Log-mel bands, scaled to span 0 to 1 in each clip.
    Mel(Settings),
    /// EAT's fbank128, before padding and normalising.
    Fbank,
}

impl Kind {
    pub fn bands(&self) -> usize {
        match self {
            Self::Mel(settings) => settings.bands,
            Self::Fbank => fbank::BANDS,
        }
    }

    /// Clips are resampled to this many hertz.
    pub fn rate(&self) -> u32 {
        match self {
            Self::Mel(settings) => settings.rate,
            Self::Fbank => fbank::RATE,
        }
    }

    /// Mel settings must be [valid](Settings::validate).
    pub fn extractor(&self) -> Extractor {
        let analyser = match self {
            Self::Mel(settings) => mel::analyser(settings),
            Self::Fbank => fbank::analyser(),
        };
        Extractor { kind: self.clone(), analyser }
    }

    /// Rounds as the cache does, so that prediction sees the values that training saw.
    pub fn as_cached(&self, values: Vec<f32>) -> Vec<f32> {
        self.precision().round(values)
    }

    pub(super) fn precision(&self) -> Precision {
        match self {
            Self::Mel(_) => Precision::Single,
            Self::Fbank => Precision::Half,
        }
    }

    /// What a frame takes in the cache.
    pub(super) fn frame_bytes(&self) -> usize {
        self.bands() * self.precision().dtype().bitsize() / 8
    }

    /// About what a clip takes in the cache.
    pub(super) fn bytes(&self, seconds: f64) -> usize {
        self.frames(seconds) * self.frame_bytes()
    }

    /// To within a few.
    pub fn frames(&self, seconds: f64) -> usize {
        let per_second = match self {
            Self::Mel(settings) => f64::from(settings.rate) / settings.hop as f64,
            Self::Fbank => f64::from(fbank::RATE) / fbank::HOP as f64,
        };
        (seconds * per_second) as usize + 1
    }

    /// Differs between any two kinds that give different values.
    pub(super) fn name(&self) -> String {
        match self {
            Self::Mel(Settings { rate, fft, hop, bands }) => format!("mel{bands}-{rate}-{fft}-{hop}"),
            Self::Fbank => format!("fbank{}", fbank::BANDS),
        }
    }
}

/// A kind's window, FFT and filters, made once for any number of clips and threads.
pub struct Extractor {
    kind: Kind,
    analyser: Analyser,
}

impl Extractor {
    /// `[frames, bands]`, row by row. A single sample already gives a frame.
    pub fn compute(&self, sound: &Sound) -> Vec<f32> {
        match &self.kind {
            Kind::Mel(settings) => mel::compute(&self.analyser, &sound.resampled(settings.rate).samples),
            Kind::Fbank => fbank::compute(&self.analyser, sound.resampled(fbank::RATE).into_owned().samples),
        }
    }

    /// As the cache holds them.
    pub(super) fn encoded(&self, sound: &Sound) -> Vec<u8> {
        self.kind.precision().encode(&self.compute(sound))
    }
}
