//! Hints that load memory into the processor's cache before it is used. They change nothing but the speed.

use std::ptr;

const CACHE_LINE_BYTES: usize = 64;

#[inline]
fn prefetch_address(address: *const u8) {
    branches::prefetch_read_data::<u8, 0>(address);
}

#[inline]
pub(crate) fn prefetch<T>(value: &T) {
    prefetch_address(ptr::from_ref(value).cast());
}

/// Prefetches a value that may lie across two cache lines.
#[inline]
pub(crate) fn prefetch_both_ends<T: ?Sized>(value: &T) {
    let start = ptr::from_ref(value).cast::<u8>();
    prefetch_address(start);
    prefetch_address(start.wrapping_add(size_of_val(value)).wrapping_sub(1));
}

/// Prefetches every cache line of a value.
#[inline]
pub fn prefetch_whole<T>(value: &T) {
    let start = ptr::from_ref(value).cast::<u8>();
    for offset in (0..size_of::<T>() + CACHE_LINE_BYTES - 1).step_by(CACHE_LINE_BYTES) {
        prefetch_address(start.wrapping_add(offset));
    }
}
