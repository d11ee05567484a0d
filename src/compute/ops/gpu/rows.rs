//! Kernels that work along rows, with a team of threads for each.

use cubecl::prelude::*;

use super::tree::{Merge, across};

pub const TEAM: usize = 32;

/// A thread's share of a row: the values from `first` to `end`, `step` apart. Beyond the last row it has none.
#[derive(CubeType)]
pub struct Row {
    pub index: usize,
    pub first: usize,
    pub end: usize,
    pub step: usize,
}

#[cube]
impl Row {
    /// Among `length` values in rows of `width`, of which the first `used` count.
    pub fn among(length: usize, width: usize, used: usize) -> Row {
        let index = ABSOLUTE_POS / TEAM;
        let end = select(index < length / width, index * width + used, 0);
        Row { index, first: index * width + ABSOLUTE_POS % TEAM, end, step: TEAM.runtime() }
    }
}

/// Over a row's team. Every thread of the cube must call this.
#[cube]
pub fn merged(value: f32, #[comptime] merge: Merge) -> f32 {
    across::<Const<1>>(Vector::new(value), TEAM, 1_usize, merge).extract(0)
}
