//! Methods that compare a device's training clips with the source's, and so must be told each clip's device.

use std::collections::{BTreeMap, HashMap};
use std::iter;

use anyhow::{Result, anyhow, ensure};
use burn::tensor::{Device, TensorData};
use itertools::Itertools;
use rayon::prelude::*;

use super::{Lab, Method, Need, Settings};
use crate::corpus::{Corpus, Split};
use crate::features;
use crate::runs::arrays::{Arrays, nest, nested};
use crate::train::job::Job;
use crate::train::pipeline::{Adapter, Heard};
use crate::train::settings::{Invalid, require};

type Values = Result<Vec<f32>>;

#[derive(Clone, Copy)]
pub struct Correction {
    /// What is averaged over a device's clips.
    pub profile: fn(&Heard, &features::Settings) -> Values,
    /// A clip's new features, given the mean profiles of the source and of its own device.
    pub correct: fn(&Heard, [&[f32]; 2], &features::Settings) -> Values,
}

impl Method for Correction {
    fn needs(&self, _: &Settings) -> Need {
        Need::TestDevice
    }

    fn validate(&self, settings: &Settings) -> Result<(), Invalid> {
        require(
            "adapt.model",
            settings.kl == 0.0 && settings.pair == 0.0,
            "a correction has no loss; set adapt.kl and adapt.pair to 0",
        )
    }

    fn reads_key(&self, _: &str) -> bool {
        false
    }

    fn suits(&self, _: &Settings, corpus: &Corpus) -> Result<()> {
        let has_targets = corpus.indices(Split::Train).any(|clip| !corpus.is_source(clip));
        ensure!(has_targets, "adaptation needs training clips of a second device; the corpus has none");
        Ok(())
    }

    fn train(&self, lab: Lab, job: Job) -> Result<()> {
        let (corpus, features, mut profiles) = (&lab.data.corpus, &lab.all.features, HashMap::new());
        let comparisons = comparisons(corpus);
        job.listen("measuring", comparisons.values().flatten().flatten().copied().unique(), |clips, heard| {
            let measured = heard.par_iter().map(|clip| (self.profile)(clip, features)).collect::<Result<Vec<_>>>()?;
            profiles.extend(clips.iter().copied().zip(measured));
            Ok(())
        })?;
        let mean = |clips: &Vec<usize>| {
            let at =
                |at: usize| clips.iter().map(|clip| f64::from(profiles[clip][at])).sum::<f64>() / clips.len() as f64;
            (0..profiles[&clips[0]].len()).map(|place| at(place) as f32).collect_vec()
        };
        let means = comparisons
            .iter()
            .map(|(&device, sides)| (corpus.devices[device].name.clone(), sides.each_ref().map(mean).concat()));
        let fitted = Fitted { correction: *self, features: features.clone(), means: means.collect() };

        let mut others =
            corpus.devices[1..].iter().map(|device| &device.name).filter(|name| !fitted.means.contains_key(*name));
        if let Some(names) = Some(others.join(", ")).filter(|names| !names.is_empty()) {
            job.monitor.note(format!("no training audio, so not adapted: {names}"));
        }
        lab.exam(Box::new(fitted), iter::empty()).hand_in(job, None)
    }

    fn load(&self, all: &crate::train::Settings, weights: &Arrays, _: &Device) -> Result<Box<dyn Adapter>> {
        let read = |(device, means): (String, TensorData)| {
            means.into_vec().map(|means| (device, means)).map_err(|why| anyhow!("a profile is damaged: {why:?}"))
        };
        let means = nested("profiles", weights).into_iter().map(read).try_collect()?;
        Ok(Box::new(Fitted { correction: *self, features: all.features.clone(), means }))
    }
}

/// For each target device that trains, the source clips that it is held against, and its own.
/// Partners keep the scenes out of the comparison, so they serve wherever all of a device's clips have one.
fn comparisons(corpus: &Corpus) -> BTreeMap<usize, [Vec<usize>; 2]> {
    let (sources, targets): (Vec<_>, Vec<_>) = corpus.indices(Split::Train).partition(|&clip| corpus.is_source(clip));
    let partners: HashMap<_, _> = corpus.train_pairs().into_iter().collect();
    let compare = |(device, own): (usize, Vec<usize>)| {
        let paired: Option<Vec<_>> = own.iter().map(|clip| partners.get(clip).copied()).collect();
        (device, [paired.unwrap_or_else(|| sources.clone()), own])
    };
    targets.into_iter().into_group_map_by(|&clip| corpus.clips[clip].device).into_iter().map(compare).collect()
}

struct Fitted {
    correction: Correction,
    features: features::Settings,
    /// By device: the source's mean profile, then its own.
    means: BTreeMap<String, Vec<f32>>,
}

impl Adapter for Fitted {
    fn adapt(&self, clips: &mut [Heard], _: &Device) -> Result<()> {
        clips.par_iter_mut().try_for_each(|clip| {
            if let Some(means) = clip.device.as_ref().and_then(|device| self.means.get(device)) {
                let corrected =
                    (self.correction.correct)(clip, means.split_at(means.len() / 2).into(), &self.features)?;
                ensure!(
                    corrected.len() == clip.features.len(),
                    "{} has changed since it was read",
                    clip.file.display()
                );
                clip.features = corrected;
            }
            Ok(())
        })
    }

    fn weights(&self) -> Arrays {
        let array = |(device, means): (&String, &Vec<f32>)| {
            (device.clone(), TensorData::new(means.clone(), [2, means.len() / 2]))
        };
        nest("profiles", self.means.iter().map(array).collect()).collect()
    }
}
