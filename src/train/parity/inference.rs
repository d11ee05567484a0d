//! Inference on a GPU, compared with the same batches on the CPU.

use std::collections::HashSet;

use anyhow::Result;
use burn::tensor::Device;

use super::difference::{Difference, NamedValues, Parity, Quantity, ensure_finite};
use crate::compute::Compute;
use crate::train::Settings;
use crate::train::pipeline::{Heard, Pipeline};

/// Which kernels run depends on a batch's shape. The limit bounds the CPU's work on clips of many lengths.
const MAX_SHAPE_COUNT: usize = 3;

#[derive(PartialEq, Eq, Hash)]
struct BatchShape {
    clip_count: usize,
    values_per_clip: usize,
}

/// Compares the first batch of each shape that a model infers on.
pub struct InferenceCheck<'a> {
    pipeline: &'a Pipeline,
    device: &'a Device,
    /// A copy of `pipeline` on the CPU.
    reference: Pipeline,
    checked_shapes: HashSet<BatchShape>,
}

impl<'a> InferenceCheck<'a> {
    /// For a `pipeline` that lives on `device`. `None` if `compute` is the CPU.
    pub fn new(
        pipeline: &'a Pipeline,
        settings: &Settings,
        class_count: usize,
        device: &'a Device,
        compute: Compute,
    ) -> Result<Option<Self>> {
        if compute == Compute::Cpu {
            return Ok(None);
        }
        let reference = Pipeline::from_weights(settings, class_count, &pipeline.weights(), &Device::flex())?;
        Ok(Some(Self { pipeline, device, reference, checked_shapes: HashSet::new() }))
    }

    /// Fails if the outputs for `clips`, which have one length, differ from the CPU's.
    pub fn check_batch(&mut self, clips: &[Heard]) -> Result<()> {
        let values_per_clip = clips.first().map_or(0, |clip| clip.features.len());
        let shape = BatchShape { clip_count: clips.len(), values_per_clip };
        if self.checked_shapes.len() == MAX_SHAPE_COUNT || !self.checked_shapes.insert(shape) {
            return Ok(());
        }
        let actual = compute_outputs(self.pipeline, clips, self.device)?;
        let expected = compute_outputs(&self.reference, clips, &Device::flex())?;
        ensure_finite(&expected)?;
        let parity = Parity::verify(vec![Difference::measure(Quantity::Outputs, &expected, &actual)], 0)?;
        log::info!("inference {parity}");
        Ok(())
    }
}

fn compute_outputs(pipeline: &Pipeline, clips: &[Heard], device: &Device) -> Result<NamedValues> {
    let embeddings = pipeline.embed(&mut clips.to_vec(), device)?;
    let scores = pipeline.compute_scores(&mut clips.to_vec(), device)?;
    Ok([("embeddings".into(), embeddings), ("scores".into(), scores)].into())
}
