//! Writing new corpora, in which each recording is heard through several devices.

mod filter;
mod microphone;
mod noise;
mod responses;
mod scenes;
mod simulate;
mod synthesize;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

pub use noise::{LONG_CLIP_SECONDS, noise};
pub use responses::{made_up_responses, measured_responses};
pub use simulate::simulate;
pub use synthesize::synthesize;

use super::layout::manifest;
use super::listing::{DEFAULT_DEVICE, Entry};
use super::{Counter, Progress, SOURCE, Split};
use crate::audio::{self, Depth, Sound};
use microphone::Microphone;

struct Recording {
    /// Unique, and safe in a path.
    name: String,
    label: Option<String>,
    group: String,
    split: Split,
    /// Who hears it: 0 is the source device, and `d` is the `d`th microphone, named `s{d}`.
    devices: Vec<usize>,
}

impl Recording {
    fn entry(&self, device: usize) -> Entry {
        let device = if device == SOURCE { DEFAULT_DEVICE.to_owned() } else { format!("s{device}") };
        Entry {
            file: format!("{device}/{}.wav", self.name),
            label: self.label.clone(),
            device: Some(device),
            pair: Some(self.name.clone()),
            group: Some(self.group.clone()),
            split: Some(self.split),
            ..Entry::default()
        }
    }
}

struct Plan {
    recordings: Vec<Recording>,
    microphones: Vec<Microphone>,
    depth: Depth,
}

impl Plan {
    /// Writes the corpus on all cores. `sound` gives a recording, by its index, as the source device hears it.
    fn write(&self, out: &Path, sound: impl Fn(usize) -> Result<Sound> + Sync, progress: Progress) -> Result<()> {
        // The manifest goes first, under a name that marks the folder as ours to finish, and gets its real name last.
        let unfinished = out.join(manifest::UNFINISHED);
        let is_taken = fs::read_dir(out).is_ok_and(|mut entries| entries.next().is_some()) && !unfinished.exists();
        ensure!(!is_taken, "{} is not empty; choose a new folder", out.display());
        let entries = self
            .recordings
            .iter()
            .flat_map(|recording| recording.devices.iter().map(|&device| recording.entry(device)));
        let entries: Vec<_> = entries.collect();
        manifest::write(&unfinished, &entries)?;

        let counter = Counter::new(entries.len(), progress);
        self.recordings.par_iter().enumerate().try_for_each(|(index, recording)| {
            let sound = sound(index)?;
            for &device in &recording.devices {
                let heard =
                    device.checked_sub(1).map(|microphone| self.microphones[microphone].hear(&sound)).transpose()?;
                audio::write(&out.join(recording.entry(device).file), heard.as_ref().unwrap_or(&sound), self.depth)?;
                counter.tick();
            }
            anyhow::Ok(())
        })?;
        fs::rename(&unfinished, out.join(manifest::NAME)).with_context(|| format!("cannot finish {}", out.display()))
    }
}
