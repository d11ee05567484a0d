//! A post-norm transformer block.

use burn::{
    module::Module,
    tensor::{Device, Tensor},
};
use rand::{Rng, RngExt};
use rand_chacha::ChaCha8Rng;

use super::layers::LayerNorm;
use crate::compute::ops;
use crate::models::Linear;

pub const MLP_RATIO: usize = 4;

#[derive(Module, Debug)]
pub struct Block {
    qkv: Linear,
    merge: Linear,
    attention_norm: LayerNorm,
    widen: Linear,
    narrow: Linear,
    mlp_norm: LayerNorm,
    heads: usize,
}

impl Block {
    pub fn new(width: usize, heads: usize, rng: &mut impl Rng, device: &Device) -> Self {
        Self {
            qkv: Linear::new([width, 3 * width], rng, device),
            merge: Linear::new([width, width], rng, device),
            attention_norm: LayerNorm::new(width, device),
            widen: Linear::new([width, MLP_RATIO * width], rng, device),
            narrow: Linear::new([MLP_RATIO * width, width], rng, device),
            mlp_norm: LayerNorm::new(width, device),
            heads,
        }
    }

    /// The block's output, and its MLP's, of which a teacher makes its targets.
    pub fn forward(&self, x: Tensor<3>, drop_path: &mut DropPath) -> (Tensor<3>, Tensor<3>) {
        self.mix(x.clone(), self.attend(x.dims()[1], x), drop_path)
    }

    /// The output for CLS alone, of which the other tokens give only keys and values.
    pub fn forward_cls(&self, x: Tensor<3>, drop_path: &mut DropPath) -> Tensor<3> {
        self.mix(cls(x.clone()).unsqueeze_dim(1), self.attend(1, x), drop_path).0
    }

    fn attend(&self, asking: usize, x: Tensor<3>) -> Tensor<3> {
        ops::attention(self.qkv.forward(x), self.heads, asking)
    }

    /// What follows attention, which treats each token by itself.
    fn mix(&self, x: Tensor<3>, attended: Tensor<3>, drop_path: &mut DropPath) -> (Tensor<3>, Tensor<3>) {
        let x = self.attention_norm.forward(ops::add(drop_path.apply(self.merge.forward(attended)), x));
        let mlp = self.narrow.forward(ops::gelu(self.widen.forward(x.clone())));
        (self.mlp_norm.forward(ops::add(x, drop_path.apply(mlp.clone()))), mlp)
    }
}

/// Drops a branch for some clips, and scales it up for the rest. The default drops nothing.
#[derive(Default)]
pub struct DropPath<'a> {
    pub rate: f64,
    /// One for each clip.
    pub rngs: &'a mut [ChaCha8Rng],
}

impl DropPath<'_> {
    fn apply(&mut self, branch: Tensor<3>) -> Tensor<3> {
        if self.rate == 0.0 {
            return branch;
        }
        let (clips, keep) = (self.rngs.len(), 1.0 - self.rate);
        let scales = self.rngs.iter_mut().map(|rng| if rng.random::<f64>() < keep { keep.recip() as f32 } else { 0.0 });
        ops::scale(branch, scales.collect(), [clips, 1, 1])
    }
}

/// Each sequence's first token.
pub fn cls(tokens: Tensor<3>) -> Tensor<2> {
    let [sequences, length, _] = tokens.dims();
    ops::pick_rows(tokens.flatten(0, 1), &(0..sequences * length).step_by(length).collect::<Vec<_>>())
}
