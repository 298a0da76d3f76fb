//! Loads objects into the processor's cache before they are used. This changes nothing but the speed.
//!
//! Work on an object follows several pointers, and in a large world each of them is a cache miss. So while one group of
//! parts is worked on, the values of the next group are fetched, and the parts of the group after that.

use std::ops::Range;

use smallvec::SmallVec;

use super::{calls::CALL_BATCH, metrics::Metrics, peer::Peer};
use crate::{
    interest::Viewers,
    schema::registry,
    store::{Part, PartKey, Store},
    types::{Handle, prefetch, prefetch_both_ends, prefetch_whole},
    wire::{CallFrame, Cursor, RunFormat},
};

/// About as many cache misses as a processor can wait for at once.
const GROUP: usize = 8;
/// About as many objects as the second-level cache of a core holds.
const CACHED_OBJECTS: usize = 2_048;

/// What will be done to the parts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Work {
    Call,
    Publish,
}

/// Whether the world may be too large for the cache. Otherwise prefetching only costs time.
#[inline]
pub(super) fn is_large(store: &Store) -> bool {
    store.object_keys().len() > CACHED_OBJECTS
}

/// Prefetches what a call's numbers lead to directly. Call it when the call's frame is read.
#[inline(always)] // For the `methods` benchmark.
pub(super) fn prefetch_call(store: &Store, metrics: &Metrics, call: &CallFrame<'_>) {
    prefetch(store.cached_location(call.handle));
    if let Some(method) = registry().methods.get(call.method) {
        prefetch(method.descriptor);
        prefetch(metrics.counters(method.index));
    }
}

/// Prefetches for the items after `items[turn]`. Call it before each item is worked on. `part_of` may guess.
#[inline(always)] // For the `methods` benchmark.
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
        prefetch_value(part, viewers);
        if work == Work::Publish {
            prefetch_both_ends(part.baseline.as_slice());
        }
    }
}

/// In a large world, prefetches for all the calls of a run. Their objects fit the cache together.
#[inline(never)]
pub(super) fn prefetch_run(store: &Store, viewers: &Viewers, format: RunFormat, cursor: Cursor<'_>, max_calls: usize) {
    if !is_large(store) {
        return;
    }
    let mut handles = SmallVec::<[Handle; CALL_BATCH]>::new();
    for handle in format.guess_handles(cursor).take(max_calls) {
        prefetch(store.cached_location(handle));
        handles.push(handle);
    }
    let slots = || handles.iter().filter_map(|&handle| store.part_slot(*store.cached_location(handle)));
    slots().for_each(prefetch);
    slots().flatten().for_each(|part| prefetch_value(part, viewers));
}

#[inline]
fn prefetch_value(part: &Part, viewers: &Viewers) {
    if let Some(value) = part.value.as_deref() {
        prefetch_both_ends(value);
    }
    if let Some(audience) = viewers.audience_of(part.object) {
        prefetch(audience);
    }
}

/// Prefetches what the turn of a peer that has sent something will use, and the flush after it.
#[inline]
pub(super) fn prefetch_peer(peer: &Peer) {
    prefetch_whole(peer);
    prefetch_whole(peer.session().inbound.main_lane());
    prefetch_whole(peer.session().outbound.main_lane());
}
