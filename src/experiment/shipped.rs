//! The files that a new workspace starts with.

use itertools::Itertools;

use crate::audio;
use crate::corpus::{Corpus, Split};
use crate::features::Kind;
use crate::models::eat::PATCH;

macro_rules! embed {
    ($folder:literal: $($name:literal),*) => {
        [$(($name, include_str!(concat!("../../", $folder, "/", $name, ".toml")))),*]
    };
}

/// In the order of the papers' tables.
pub const PAPERS: [(&str, &str); 11] = embed!(
    "experiments": "na", "generator", "gan-id", "gan-id-tr", "gan-id-all", "cyclegan", "cyclegan-all",
    "eat-scratch", "eat-finetune", "eat-self-training", "eat-thresholds"
);

const BEYOND: &[(&str, &str)] = &embed!(
    "experiments": "eat-threshold-rules", "all-devices", "band-matching", "spectrum-correction", "freq-mixstyle",
    "impulse-responses", "equaliser", "robust"
);

pub const THEMES: [(&str, &str); 4] = embed!("themes": "dark", "light", "colour-blind", "mono");

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Size {
    /// Narrow networks and short schedules, which a CPU trains in minutes
    Small,
    /// The papers' networks and schedules, for a GPU
    Paper,
    #[value(skip)]
    Demo,
}

impl Size {
    pub(super) fn text(self) -> &'static str {
        match self {
            Self::Small => include_str!("../../experiments/small/base.toml"),
            Self::Paper => include_str!("../../experiments/base.toml"),
            Self::Demo => include_str!("../../experiments/demo/base.toml"),
        }
    }

    /// Every file of `experiments/`, by name.
    pub(super) fn experiments(self, corpus: &Corpus) -> impl Iterator<Item = (&'static str, String)> {
        // Labels are hidden only to give self-training a pool, which a corpus with unlabelled clips has already.
        let has_pool = corpus.indices(Split::Train).any(|clip| corpus.clips[clip].label.is_none());
        let mut base = fit_eat_frames(self.text(), corpus);
        if has_pool {
            base = base.replace("labels = 0.25", "labels = 1.0 ");
        }
        let sized = move |(name, text): (_, &str)| match (name, self) {
            ("robust", Self::Small | Self::Demo) => (name, include_str!("../../experiments/small/robust.toml").into()),
            ("cyclegan", Self::Demo) => (name, include_str!("../../experiments/demo/cyclegan.toml").into()),
            ("cyclegan-all", Self::Demo) => (name, include_str!("../../experiments/demo/cyclegan-all.toml").into()),
            _ => (name, text.into()),
        };
        experiments().map(sized).chain([("base", base)])
    }
}

/// `base`, with `eat.frames` lowered to the length of the corpus's clips if over a tenth of each input would be padding.
fn fit_eat_frames(base: &str, corpus: &Corpus) -> String {
    /// How many training clips are measured.
    const SAMPLE_COUNT: usize = 64;
    let table: Option<toml::Table> = base.parse().ok();
    let Some(shipped_frames) = table.and_then(|table| table.get("eat")?.get("frames")?.as_integer()) else {
        return base.into();
    };
    let clips = corpus.indices(Split::Train).collect_vec();
    let sample = clips.iter().step_by(clips.len().div_ceil(SAMPLE_COUNT).max(1));
    let mut max_frames = 0;
    // An unreadable clip is reported when the corpus is checked.
    for sound in sample.filter_map(|&clip| audio::read(&corpus.path(clip)).ok()) {
        max_frames = max_frames.max(Kind::Fbank.frames(sound.seconds()).next_multiple_of(PATCH));
        if max_frames as f64 >= 0.9 * shipped_frames as f64 {
            return base.into();
        }
    }
    if max_frames == 0 {
        return base.into();
    }
    let shipped_line = format!("\nframes = {shipped_frames}");
    base.replace(&shipped_line, &format!("{:1$}", format!("\nframes = {max_frames}"), shipped_line.len()))
}

fn experiments<'a>() -> impl Iterator<Item = (&'a str, &'a str)> {
    PAPERS.iter().chain(BEYOND).copied()
}

/// Sorts shipped experiments as the paper does, and others after them by name.
pub fn order(name: &str) -> (usize, String) {
    (experiments().position(|(shipped, _)| shipped == name).unwrap_or(usize::MAX), name.into())
}
