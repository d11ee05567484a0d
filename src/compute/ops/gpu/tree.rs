//! Merging a value from several threads of a cube, always in the same order.

use cubecl::prelude::*;

use super::buffer::THREADS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Merge {
    Sum,
    Largest,
}

/// Gives the result to each of `count` threads that lie `stride` apart. Both are powers of two. Every thread of the cube
/// must call this.
#[cube]
pub fn across<N: Size>(
    value: Vector<f32, N>,
    #[comptime] count: usize,
    #[comptime] stride: usize,
    #[comptime] merge: Merge,
) -> Vector<f32, N> {
    let mut shared = Shared::<[Vector<f32, N>]>::new_slice(THREADS);
    let thread = UNIT_POS as usize;
    let place = thread / stride % count;
    shared[thread] = value;
    sync_cube();
    #[unroll]
    for level in 0..comptime![count.ilog2() as usize] {
        let half = comptime![count >> (level + 1)];
        if place < half {
            let own = shared[thread];
            let other = shared[thread + half * stride];
            shared[thread] = match merge {
                Merge::Sum => own + other,
                Merge::Largest => max(own, other),
            };
        }
        sync_cube();
    }
    shared[thread - place * stride]
}
