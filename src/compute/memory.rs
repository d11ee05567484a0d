//! How much memory there is, and what the allocator does with what is freed.

use std::ffi::c_long;

use libmimalloc_sys::{mi_collect, mi_option_arena_purge_immediate_size, mi_option_purge_delay, mi_option_set};
use sysinfo::System;

const KEPT_MILLISECONDS: c_long = 60_000;
/// The largest block that is kept. The allocator's own limit of 32 MiB is less than one layer's output at paper size.
const KEPT_KIBIBYTES: c_long = 1 << 20;

/// The bytes of this host, or of the container that this runs in.
pub fn total() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
}

/// Each step needs what the last one freed. Handed back to the system, it would have to be mapped and zeroed anew.
pub(super) fn keep_freed() {
    for (option, value) in
        [(mi_option_purge_delay, KEPT_MILLISECONDS), (mi_option_arena_purge_immediate_size, KEPT_KIBIBYTES)]
    {
        // SAFETY: this stores one integer, which the allocator only compares with a time or a size; any is sound.
        unsafe { mi_option_set(option, value) };
    }
}

/// Runs `work`, whose buffers are unlike a step's, so that what is kept for the one does not add to the other's peak.
pub fn apart<T>(work: impl FnOnce() -> T) -> T {
    let release = || {
        // SAFETY: any thread may call this at any time, and it touches only memory that is free.
        rayon::broadcast(|_| unsafe { mi_collect(true) });
        // SAFETY: the same.
        unsafe { mi_collect(true) };
    };
    release();
    let result = work();
    release();
    result
}
