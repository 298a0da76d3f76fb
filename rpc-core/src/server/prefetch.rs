//! Loads objects into the processor's cache before they are used. This changes nothing but the speed.
//!
//! Work on an object follows several pointers, and in a large world each of them is a cache miss. So while one group of
//! parts is worked on, the values of the next group are fetched, and the parts of the group after that.

use std::{ops::Range, ptr};

use super::metrics::Metrics;
use crate::{
    interest::Viewers,
    schema::registry,
    store::{PartKey, Store},
    wire::CallFrame,
};

/// About as many cache misses as a processor can wait for at once.
const GROUP: usize = 8;

#[inline]
fn prefetch_address(address: *const u8) {
    branches::prefetch_read_data::<u8, 0>(address);
}

#[inline]
fn prefetch<T>(value: &T) {
    prefetch_address(ptr::from_ref(value).cast());
}

/// Prefetches a value that may lie across two cache lines.
#[inline]
fn prefetch_both_ends<T: ?Sized>(value: &T) {
    let start = ptr::from_ref(value).cast::<u8>();
    prefetch_address(start);
    prefetch_address(start.wrapping_add(size_of_val(value)).wrapping_sub(1));
}

/// What will be done to the parts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Work {
    Call,
    Publish,
}

/// Prefetches what a call's numbers lead to directly. Call it when the call's frame is read.
#[inline(always)] // For the `oneway` benchmark.
pub(super) fn prefetch_call(store: &Store, metrics: &Metrics, call: &CallFrame<'_>) {
    prefetch(store.cached_location(call.handle));
    if let Some(method) = registry().methods.get(call.method) {
        prefetch(method.descriptor);
        prefetch(metrics.counters(method.index));
    }
}

/// Prefetches for the items after `items[turn]`. Call it before each item is worked on. `part_of` may guess.
#[inline(always)] // For the `oneway` benchmark.
pub(super) fn prefetch_parts<T>(
    store: &Store,
    viewers: &Viewers,
    work: Work,
    items: &[T],
    turn: usize,
    part_of: impl Fn(&T) -> PartKey,
) {
    if !turn.is_multiple_of(GROUP) {
        return;
    }
    let group = |ahead: usize| -> Range<usize> {
        // No earlier turn has fetched anything for the first one, so it fetches from the start.
        let start = if turn == 0 { 0 } else { turn + ahead * GROUP };
        start.min(items.len())..(turn + (ahead + 1) * GROUP).min(items.len())
    };
    let slots = |ahead: usize| items[group(ahead)].iter().filter_map(|item| store.part_slot(part_of(item)));
    for slot in slots(2) {
        prefetch(slot);
    }
    for part in slots(1).flatten() {
        if let Some(value) = part.value.as_deref() {
            prefetch_both_ends(value);
        }
        if let Some(audience) = viewers.audience_of(part.object) {
            prefetch(audience);
        }
        if work == Work::Publish {
            prefetch_both_ends(part.baseline.as_slice());
        }
    }
}
