//! Sharing work out among the threads.

use std::mem::MaybeUninit;

use rayon::prelude::*;

/// Below about this many arithmetic operations, handing work to another thread costs more than it saves.
const SMALLEST_JOB: usize = 50_000;

/// Spreads `tasks` of about `cost` operations each over the threads, where that is worth it.
pub fn spread<I: IndexedParallelIterator>(tasks: I, cost: usize) -> impl IndexedParallelIterator<Item = I::Item> {
    let alone = rayon::current_num_threads() == 1;
    tasks.with_min_len(if alone { usize::MAX } else { SMALLEST_JOB.div_ceil(cost) })
}

/// Makes `length` values in parts of `part`, at about `cost` operations a value. `fill` gets each part's index and
/// its values as zeros, and what it returns is collected too.
///
/// `vec![0.0; length]` would zero them all on one thread, and leave none in the cache of the thread that fills them.
pub fn in_parts<T: Send>(
    length: usize,
    part: usize,
    cost: usize,
    fill: impl Fn(usize, &mut [f32]) -> T + Sync,
) -> (Vec<f32>, Vec<T>) {
    let mut values = Vec::with_capacity(length);
    let parts = values.spare_capacity_mut()[..length].par_chunks_mut(part).enumerate();
    let others = spread(parts, cost * part).map(|(index, part)| {
        part.fill(MaybeUninit::new(0.0));
        // SAFETY: every value has just been written.
        fill(index, unsafe { part.assume_init_mut() })
    });
    let others = others.collect();
    // SAFETY: the parts cover `length` values, and `collect` has returned, so each was written.
    unsafe { values.set_len(length) };
    (values, others)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_starts_as_zero_even_in_a_short_last_part() {
        drop(vec![f32::NAN; 7]);
        let made = in_parts(7, 3, SMALLEST_JOB, |index, part| {
            part[0] += 1.0 + index as f32;
            part.len()
        });
        assert_eq!(made, (vec![1.0, 0.0, 0.0, 2.0, 0.0, 0.0, 3.0], vec![3, 3, 1]));
    }
}
