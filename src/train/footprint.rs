//! The memory and disk space that a run takes, estimated from its settings.

use itertools::Itertools;

use super::{Checked, Settings};
use crate::compute::Compute;
use crate::models::eat::{BANDS, PATCH};
use crate::runs::Stage;

/// In bytes. Each figure errs low, so that what it rules out cannot work.
pub struct Footprint {
    /// At the peak of a step.
    pub memory: u64,
    /// The two that are kept, and one that is being written.
    pub checkpoints: u64,
    /// The weights and outputs of the finished run.
    pub results: u64,
}

/// What `clips.json` spends on a clip.
const BYTES_A_CLIP: usize = 100;

impl Footprint {
    pub fn of(settings: &Settings, stage: Stage, &Checked { longest, scored, .. }: &Checked) -> Self {
        let Values { weights, copies, activations } = values(settings, stage, settings.features(stage).frames(longest));
        let outputs = if stage == Stage::Pretrain { 0 } else { scored * BYTES_A_CLIP };
        let bytes = |values: usize| (values * size_of::<f32>()) as u64;
        Self {
            memory: bytes(weights * copies + activations),
            checkpoints: if stage == Stage::Knn { 0 } else { 3 * bytes(weights * copies) },
            // Of adaptation's networks only one generator is kept.
            results: outputs as u64 + if stage == Stage::Adapt { 0 } else { bytes(weights) },
        }
    }
}

/// The bytes of host memory to reserve for a run. It overestimates, as a job that exceeds it is killed.
///
/// A run on a GPU needs a step's memory too, because its first step is compared with the CPU's.
pub fn estimate_host_memory(settings: &Settings, stage: Stage, compute: Compute) -> u64 {
    /// Covers the temporaries that the lower bound leaves out.
    const SAFETY_FACTOR: usize = 3;
    /// For the corpus's listing, decoded audio and inference.
    const BASE_BYTES: u64 = 2 << 30;
    /// For the GPU's libraries, and features on their way to the GPU.
    const GPU_BYTES: u64 = 4 << 30;
    let Values { weights, copies, activations } = values(settings, stage, usize::MAX);
    let step_bytes = SAFETY_FACTOR * (weights * copies + activations) * size_of::<f32>();
    step_bytes as u64 + BASE_BYTES + if compute == Compute::Cpu { 0 } else { GPU_BYTES }
}

/// Advice for a run that is out of memory, such as "lower finetune.at_once (6) or eat.frames (1024)". The keys that
/// change the result least come first.
pub fn suggest_memory_keys(settings: &Settings, stage: Stage) -> String {
    let Settings { classifier, adapt, eat, pretrain, finetune, .. } = settings;
    let mut keys = match stage {
        Stage::Classifier => vec![
            ("classifier.batch", classifier.batch),
            ("classifier.crop", classifier.crop),
            ("classifier.width", classifier.width),
        ],
        Stage::Adapt => {
            vec![("adapt.batch", adapt.batch), ("adapt.frames", adapt.frames), ("adapt.width", adapt.width)]
        }
        Stage::Pretrain => {
            vec![("pretrain.at_once", pretrain.at_once), ("pretrain.masks", pretrain.masks), ("eat.frames", eat.frames)]
        }
        Stage::Finetune | Stage::SelfTrain(_) => {
            vec![("finetune.at_once", finetune.at_once), ("eat.frames", eat.frames)]
        }
        Stage::Knn | Stage::Import => vec![("eat.frames", eat.frames)],
    };
    match stage {
        Stage::Adapt if adapt.kl > 0.0 => keys.insert(0, ("adapt.kl_batch", adapt.kl_batch)),
        Stage::Classifier | Stage::Adapt => {}
        _ => keys.push(("eat.width", eat.width)),
    }
    let keys = keys.iter().filter(|(_, value)| *value > 1).map(|(key, value)| format!("{key} ({value})"));
    format!("lower {}", keys.format(" or "))
}

struct Values {
    /// Of the large layers.
    weights: usize,
    /// How often a checkpoint holds each weight: as itself, in the optimiser, and as the best so far or the teacher's.
    copies: usize,
    /// What a pass keeps for its backward half.
    activations: usize,
}

fn values(settings: &Settings, stage: Stage, longest_frames: usize) -> Values {
    let Settings { features, classifier, adapt, eat, pretrain, finetune, .. } = settings;
    let (encoder, patches) = (12 * eat.blocks * eat.width.pow(2), eat.frames * BANDS / PATCH.pow(2));
    // Each block's inputs, queries, keys, values and hidden layer.
    let per_token = 16 * (eat.blocks - 1) * eat.width;
    match stage {
        Stage::Classifier => {
            // A stack has twice the channels of the one before on half the frames. Two maps stay for each convolution.
            let map = classifier.crop.min(longest_frames) / 2 * features.bands * classifier.width;
            Values {
                weights: 2 * 9 * classifier.width.pow(2) * (85 * 2 * classifier.blocks - 42),
                copies: 3,
                activations: classifier.batch * map * 2 * (8 * classifier.blocks + 4),
            }
        }
        Stage::Adapt => {
            let [weights, activations] = adapt.model.map_or([0, 0], |model| model.method().size(settings));
            Values { weights, copies: 4, activations }
        }
        Stage::Pretrain => {
            let seen = ((1.0 - pretrain.mask_ratio) * patches as f64) as usize;
            let per_mask = seen * per_token + 3 * patches * eat.width * pretrain.decoder_layers;
            let masks = pretrain.at_once.min(pretrain.batch) * pretrain.masks;
            Values { weights: encoder, copies: 4, activations: masks * per_mask }
        }
        Stage::Finetune | Stage::SelfTrain(_) => {
            let activations = finetune.at_once.min(finetune.batch) * patches * per_token;
            Values { weights: encoder, copies: 4, activations: activations + finetune.batch * eat.frames * BANDS }
        }
        Stage::Knn => Values { weights: encoder, copies: 1, activations: 0 },
        Stage::Import => Values { weights: 0, copies: 0, activations: 0 },
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;

    use super::*;
    use crate::models::Generator;
    use crate::models::adapt::{Networks, cyclegan};
    use crate::models::{eat::Encoder, trainable};
    use crate::train::data::Dice;

    #[test]
    fn the_weights_fall_a_little_short_of_the_real_networks() {
        let text = "classifier = { width = 12, blocks = 3 }\neat = { width = 128, blocks = 4, heads = 2 }\n\
                    adapt = { model = 'cyclegan', width = 12, blocks = 5, discriminator_width = 20 }";
        let (all, rng, device) = (toml::from_str::<Settings>(text).unwrap(), &mut Dice(1).rng("", 0), &Device::flex());
        let generator = |rng: &mut _| Generator::new(all.adapt.shape(), rng, device);
        for (stage, real) in [
            (Stage::Classifier, trainable(&all.classifier.model(10, Dice(1), device))),
            (Stage::Adapt, trainable(&Networks::new(&cyclegan::OBJECTIVE, generator, 20, rng, device))),
            (Stage::Finetune, trainable(&Encoder::new(all.eat.shape(), rng, device))),
        ] {
            assert!((real * 9 / 10..=real).contains(&values(&all, stage, 1).weights), "{stage}: {real}");
        }
    }
}
