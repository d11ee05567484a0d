pub const LSD_DEFINITION: &str = "LSD is 10 x the mean over frames of the RMS over bands of the difference \
    between a clip, as adapted, and its source-device partner, both on the [0, 1] scale.";

/// The log-spectral distance between two `[frames, bands]` spectrograms, over the frames that both have.
pub fn lsd(a: &[f32], b: &[f32], bands: usize) -> f32 {
    let rms = |(a, b): (&[f32], &[f32])| {
        let squares: f32 = a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum();
        f64::from(squares / bands as f32).sqrt()
    };
    let frames = a.chunks_exact(bands).zip(b.chunks_exact(bands));
    let count = frames.len() as f64;
    (10.0 * frames.map(rms).sum::<f64>() / count) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_the_root_per_frame_and_ignores_extra_frames() {
        // The frames differ by (0.1, 0.7) and (0.2, 0.2), whose RMS values are 0.5 and 0.2.
        let distance = lsd(&[0.1, 0.9, 0.5, 0.5], &[0.0, 0.2, 0.7, 0.3, 1.0, 1.0], 2);
        assert!((distance - 3.5).abs() < 1e-6, "{distance}");
    }
}
