//! A simulated device: an impulse response and a compressor, as TAU made its S1 to S6.

use anyhow::Result;

use crate::audio::Sound;

/// How much of the compressor's measured power outlasts one sample at 44.1 kHz.
const SMOOTHING: f64 = 0.998;

pub struct Microphone {
    response: Sound,
    threshold_db: f64,
    ratio: f64,
}

impl Microphone {
    /// Device `s{number}`. Each number compresses differently.
    pub fn new(number: usize, response: Sound) -> Self {
        Self { response, threshold_db: -(20.0 + 2.0 * number as f64), ratio: (2 + number % 3) as f64 }
    }

    pub fn hear(&self, sound: &Sound) -> Result<Sound> {
        let mut heard = sound.through(&self.response)?;
        self.compress(&mut heard);
        Ok(heard)
    }

    fn compress(&self, sound: &mut Sound) {
        let kept = SMOOTHING.powf(44_100.0 / f64::from(sound.rate));
        let threshold = 10f64.powf(self.threshold_db / 10.0);
        // Each decibel of power above the threshold becomes 1 / ratio; the gain on amplitude is the root of that.
        let exponent = (0.5 * (1.0 / self.ratio - 1.0)) as f32;
        let mut power = 0.0;
        for sample in &mut sound.samples {
            power = kept * power + (1.0 - kept) * f64::from(*sample).powi(2);
            if power > threshold {
                *sample *= ((power / threshold) as f32).powf(exponent);
            }
        }
    }
}
