//! What devices and adaptation do to spectrograms: the first paper's two figures.

mod survey;
mod tsne;

use anyhow::{Context, Result};
use itertools::{Itertools, chain};

pub use survey::{Grouping, Survey};

use super::figure::{Axis, Figure, Image, Ticks};
use crate::corpus::{Corpus, Split};
use crate::features;
use crate::infer::Ear;
use crate::metrics::lsd;

/// The error that gets the brightest colour. One scale for all clips lets them be compared.
const LARGEST_ERROR: f64 = 0.4;

/// The clip of this name, or else the first of `split` that has the most to show.
pub fn choose_clip(corpus: &Corpus, file: Option<&str>, split: Split) -> Result<usize> {
    let Some(file) = file else {
        let first =
            corpus.indices(split).min_by_key(|&clip| (corpus.is_source(clip), corpus.clips[clip].partner.is_none()));
        return first.with_context(|| format!("the corpus has no {split} clips"));
    };
    let names = || corpus.clips.iter().map(|clip| clip.file.as_str());
    let found = names().position(|name| name == file);
    found.with_context(|| format!("the corpus has no clip {file:?}{}", crate::text::suggestion(file, names())))
}

/// As the source device heard it, as its own did, as adapted, and the error that is left.
pub fn specimen(ear: &Ear, clip: usize) -> Result<Figure> {
    let (corpus, bands) = (&ear.corpus, ear.features.bands);
    let device = |clip: usize| &corpus.devices[corpus.clips[clip].device].name;
    let (heard, partner) = (ear.spectrogram(clip)?, corpus.clips[clip].partner);
    let (source, adapted) = (partner.map(|partner| ear.spectrogram(partner)).transpose()?, ear.adapted(clip, &heard)?);

    let image = |title: String, values: &[f32], (meaning, top): (&str, f64)| {
        let seconds = (values.len() / bands * ear.features.hop) as f64 / f64::from(ear.features.rate);
        let (x, scale) =
            (Axis::new("seconds", [0.0, seconds], Ticks::Linear), Axis::new(meaning, [0.0, top], Ticks::Linear));
        Image { title, x, y: frequency(&ear.features), scale, rows: bands, values: values.into() }
    };
    let level = |title: String, values: &[f32]| image(title, values, ("level", 1.0));
    let scored = |title: String, values: &[f32]| {
        let distance = source.as_ref().map(|source| format!(", LSD {:.3}", lsd(values, source, bands)));
        level(title + &distance.unwrap_or_default(), values)
    };
    let error = source.as_ref().map(|source| {
        let errors = adapted.as_ref().unwrap_or(&heard).iter().zip(source).map(|(ours, theirs)| (ours - theirs).abs());
        let title = if adapted.is_some() { "Error after adaptation" } else { "Error, not adapted" };
        image(title.into(), &errors.collect_vec(), ("error", LARGEST_ERROR))
    });
    let images = chain!(
        partner
            .zip(source.as_ref())
            .map(|(partner, source)| level(format!("Source device {}", device(partner)), source)),
        [scored(format!("Device {}", device(clip)), &heard)],
        adapted.as_ref().map(|adapted| scored("Adapted".into(), adapted)),
        error,
    );
    Ok(Figure::Images(images.collect()))
}

/// In bands, with ticks at round frequencies.
fn frequency(features: &features::Settings) -> Axis {
    let ticks = [0.25, 1.0, 2.0, 4.0, 8.0, 16.0].map(|khz| (features.band_of(1000.0 * khz), khz.to_string()));
    Axis::new("kHz", [-0.5, features.bands as f64 - 0.5], Ticks::Named(ticks.into()))
}
