//! The transformer itself.

use std::iter::once;

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use rand::Rng;

use super::{
    block::{Block, DropPath},
    grid::{self, PATCH},
    layers::LayerNorm,
    masking::Mask,
};
use crate::models::Linear;
use crate::{compute::ops, models::layers::normal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// A multiple of 4 and of `heads`.
    pub width: usize,
    /// At least one.
    pub blocks: usize,
    pub heads: usize,
}

#[derive(Module, Debug)]
pub struct Encoder {
    patch: Linear,
    cls: Param<Tensor<1>>,
    norm: LayerNorm,
    blocks: Vec<Block>,
}

impl Encoder {
    pub fn new(shape: Shape, rng: &mut impl Rng, device: &Device) -> Self {
        let Shape { width, blocks, heads } = shape;
        let xavier_deviation = (2.0 / (PATCH * PATCH + width) as f32).sqrt();
        Self {
            patch: Linear::with_deviation([PATCH * PATCH, width], xavier_deviation, rng, device),
            cls: normal([width], 1.0, rng, device),
            norm: LayerNorm::new(width, device),
            blocks: (0..blocks).map(|_| Block::new(width, heads, rng, device)).collect(),
        }
    }

    pub(super) fn width(&self) -> usize {
        self.cls.dims()[0]
    }

    /// For each mask, the outputs of CLS and then of the visible patches, of which all masks must have as many.
    pub fn forward(&self, x: Tensor<3>, masks: &[Mask]) -> Tensor<3> {
        self.blocks.iter().fold(self.tokens(x, masks), |x, block| block.forward(x, &mut DropPath::default()).0)
    }

    /// Each whole clip's CLS output. The rate of drop path rises from 0 in the first block to the given one in the last.
    pub(super) fn embed(&self, x: Tensor<3>, last: DropPath) -> Tensor<2> {
        let (masks, rise) = (Mask::whole_clips(&x), last.rate / (self.blocks.len().max(2) - 1) as f64);
        let cls = self.blocks.iter().enumerate().fold(self.tokens(x, &masks), |x, (depth, block)| {
            let drop_path = &mut DropPath { rate: rise * depth as f64, rngs: last.rngs };
            if depth + 1 < self.blocks.len() { block.forward(x, drop_path).0 } else { block.forward_cls(x, drop_path) }
        });
        cls.flatten(0, 1)
    }

    /// The output of each block's MLP on whole clips, CLS first.
    pub(super) fn mlp_outputs(&self, x: Tensor<3>) -> impl Iterator<Item = Tensor<3>> {
        let masks = Mask::whole_clips(&x);
        self.blocks.iter().scan(self.tokens(x, &masks), |x, block| {
            let (output, mlp) = block.forward(x.clone(), &mut DropPath::default());
            *x = output;
            Some(mlp)
        })
    }

    /// The first block's input.
    fn tokens(&self, x: Tensor<3>, masks: &[Mask]) -> Tensor<3> {
        let (clips, patches, width) = (x.dims()[0], grid::patches(&x), self.width());
        let positions = grid::positions(clips, patches, width, &x.device());
        let embedded = ops::add(self.patch.forward(grid::cut(x)), positions);
        let table = Tensor::cat(vec![embedded, self.cls.val().unsqueeze()], 0);
        let cls = clips * patches;
        let rows: Vec<_> = masks.iter().flat_map(|mask| once(cls).chain(mask.visible_rows())).collect();
        self.norm.forward(ops::pick_rows(table, &rows).reshape([masks.len(), rows.len() / masks.len(), width]))
    }
}
