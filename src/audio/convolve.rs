//! A sound through an impulse response.

use std::cell::RefCell;

use anyhow::Result;
use realfft::RealFftPlanner;

use super::Sound;

thread_local! {
    static PLANNER: RefCell<RealFftPlanner<f32>> = RefCell::new(RealFftPlanner::new());
}

impl Sound {
    /// It keeps its length and its peak.
    pub fn through(&self, response: &Sound) -> Result<Sound> {
        let samples = convolve(&self.samples, &response.resampled(self.rate).samples)?;
        let mut heard = Sound { rate: self.rate, samples };
        heard.set_peak(self.peak());
        Ok(heard)
    }
}

fn convolve(signal: &[f32], response: &[f32]) -> Result<Vec<f32>> {
    let size = (signal.len() + response.len()).next_power_of_two();
    let (forward, inverse) =
        PLANNER.with_borrow_mut(|planner| (planner.plan_fft_forward(size), planner.plan_fft_inverse(size)));
    let spectrum = |samples: &[f32]| {
        let (mut padded, mut bins) = (forward.make_input_vec(), forward.make_output_vec());
        padded[..samples.len()].copy_from_slice(samples);
        forward.process(&mut padded, &mut bins).map(|()| bins)
    };
    let mut product = spectrum(signal)?;
    product.iter_mut().zip(spectrum(response)?).for_each(|(bin, gain)| *bin *= gain / size as f32);
    let mut output = inverse.make_output_vec();
    inverse.process(&mut product, &mut output)?;
    output.truncate(signal.len());
    Ok(output)
}
