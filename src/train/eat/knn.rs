//! The `knn` stage: the nearest labelled clips vote in place of the head. No weight changes.

use anyhow::{Context, Result, ensure};
use burn::tensor::{Device, Tensor, TensorData};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Labels, Listener};
use crate::compute::ops::{matmul_transposed, with_full_precision};
use crate::compute::read_values;
use crate::metrics::most_probable;
use crate::runs::arrays::Arrays;
use crate::train::batch::one_hot;
use crate::train::exam::Exam;
use crate::train::job::Job;
use crate::train::pipeline::Pipeline;

const EMBEDDINGS: &str = "bank.embeddings";
const LABELS: &str = "bank.labels";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// At 0, the experiment has no such stage.
    pub neighbours: usize,
}

/// Banks the truly labelled training clips, and scores the others by them. `labels_from` is the listener's.
pub fn run(all: &crate::train::Settings, mut listener: Listener, labels_from: Vec<String>, job: Job) -> Result<()> {
    let corpus = &job.data.corpus;
    let shown = Labels::new(corpus, all).shown.into_iter().collect::<std::collections::BTreeMap<_, _>>();
    let (mut embeddings, mut labels) = (Vec::new(), Vec::new());
    job.listen("embedding", shown.keys().copied(), |clips, heard| {
        embeddings.extend(read_values(with_full_precision(|| unit(listener.embed(&heard, job.device))))?);
        labels.extend(clips.iter().map(|clip| shown[clip]));
        Ok(())
    })?;
    log::info!("{} labelled clips in the bank", labels.len());
    let embeddings = Tensor::from_data(TensorData::new(embeddings, [labels.len(), all.eat.width]), job.device);
    listener.bank =
        Some(Bank { embeddings, labels, class_count: corpus.classes.len(), neighbours: all.knn.neighbours });
    Exam { pipeline: Pipeline::Eat(listener), validation: Vec::new(), pool: Vec::new(), labels_from }.hand_in(job, None)
}

pub struct Bank {
    /// `[clips, width]`, of unit length.
    embeddings: Tensor<2>,
    /// The class of each row of `embeddings`.
    labels: Vec<usize>,
    class_count: usize,
    neighbours: usize,
}

impl Bank {
    /// `[clips, bank size]` cosine similarities for `[clips, width]` embeddings.
    pub fn compute_similarities(&self, embeddings: Tensor<2>) -> Tensor<2> {
        matmul_transposed(unit(embeddings), self.embeddings.clone())
    }

    /// `[clips, classes]`: the softmax of each class's sum of `similarities` among the nearest clips. Of two equally
    /// near clips, the first in the bank counts.
    pub fn vote(&self, similarities: &[f32]) -> Vec<f32> {
        let mut probabilities = Vec::new();
        for row in similarities.chunks_exact(self.labels.len()) {
            let order_by_distance = |&a: &usize, &b: &usize| row[b].total_cmp(&row[a]).then(a.cmp(&b));
            let mut sums = vec![0.0; self.class_count];
            for index in (0..row.len()).k_smallest_by(self.neighbours, order_by_distance) {
                sums[self.labels[index]] += row[index];
            }
            let max_sum = sums.iter().copied().fold(f32::MIN, f32::max);
            let exponentials = sums.iter().map(|sum| (sum - max_sum).exp());
            let total: f32 = exponentials.clone().sum();
            probabilities.extend(exponentials.map(|exponential| exponential / total));
        }
        probabilities
    }

    /// The labels are stored one-hot.
    pub fn arrays(&self) -> [(String, TensorData); 2] {
        let labels = one_hot(&self.labels, self.class_count, &Device::flex());
        [(EMBEDDINGS.into(), self.embeddings.to_data()), (LABELS.into(), labels.into_data())]
    }

    pub fn load(weights: &Arrays, settings: &crate::train::Settings, classes: usize, device: &Device) -> Result<Self> {
        let (embeddings, labels) = weights.get(EMBEDDINGS).zip(weights.get(LABELS)).context("the bank is missing")?;
        let clips = labels.num_elements() / classes;
        let fits =
            [embeddings.shape.as_slice(), labels.shape.as_slice()] == [[clips, settings.eat.width], [clips, classes]];
        ensure!(fits && clips > 0, "the bank does not fit the network");
        let one_hot_rows = labels.iter::<f32>().collect_vec();
        let labels = one_hot_rows.chunks_exact(classes).filter_map(most_probable).map(|(class, _)| class).collect();
        let embeddings = Tensor::from_data(embeddings.clone(), device);
        Ok(Self { embeddings, labels, class_count: classes, neighbours: settings.knn.neighbours })
    }
}

fn unit(rows: Tensor<2>) -> Tensor<2> {
    rows.clone() / rows.square().sum_dim(1).sqrt().clamp_min(1e-12)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_clips_vote_with_their_cosines() {
        let device = Device::flex();
        let embeddings = unit(Tensor::from_floats([[3.0, 4.0], [5.0, 0.0], [4.0, 3.0], [0.0, 1.0]], &device));
        let vote = |neighbours| {
            let bank = Bank { embeddings: embeddings.clone(), labels: vec![1, 0, 1, 2], class_count: 3, neighbours };
            bank.vote(&read_values(bank.compute_similarities(Tensor::from_floats([[2.0, 0.0]], &device))).unwrap())
        };
        for (neighbours, sums) in [(2, [1.0, 0.8, 0.0]), (3, [1.0, 1.4, 0.0]), (9, [1.0, 1.4, 0.0])] {
            let odds = sums.map(f32::exp);
            let expected = odds.map(|odd| odd / odds.iter().sum::<f32>());
            assert!(vote(neighbours).iter().zip(expected).all(|(p, expected)| (p - expected).abs() < 1e-6));
        }
    }
}
