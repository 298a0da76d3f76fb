//! Brings objects into the cache ahead of their use. It changes nothing but the time that things take.
//!
//! Work on an object follows pointers, and in a large world would wait for memory at each. So while one group of
//! objects is worked on, what the next group's parts point to is fetched, and the parts of the group after that.

use std::{ops::Range, ptr};

use crate::{
    reflection::registry::registry,
    state::store::PartRef,
    surface::world::{ServerSide, World},
    wire::frame::CallFrame,
};

/// About as many objects as a processor can wait for at once.
const GROUP: usize = 8;

#[inline(always)]
fn prefetch_address(address: *const u8) {
    branches::prefetch_read_data::<u8, 0>(address);
}

#[inline(always)]
fn prefetch<T>(value: &T) {
    prefetch_address(ptr::from_ref(value).cast());
}

/// For a value that may lie across two cache lines.
#[inline(always)]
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

impl World<ServerSide> {
    /// Fetches what the call's numbers lead to directly. Call it when the call is read.
    #[inline(always)]
    pub(super) fn prefetch_call(&self, call: &CallFrame<'_>) {
        prefetch(self.store.guess(call.handle));
        if let Some(method) = registry().methods.get(call.method) {
            prefetch(method.descriptor);
            prefetch(self.side.meter.row(call.method));
        }
    }

    /// Call it before each item's `turn`. `part_of` may guess.
    #[inline(always)]
    pub(super) fn prefetch_for<T>(&self, work: Work, items: &[T], turn: usize, part_of: impl Fn(&T) -> PartRef) {
        if !turn.is_multiple_of(GROUP) {
            return;
        }
        // The first turn makes up for those that did not come before it.
        let group = |ahead: usize| -> Range<usize> {
            let start = if turn == 0 { 0 } else { turn + ahead * GROUP };
            start.min(items.len())..(turn + (ahead + 1) * GROUP).min(items.len())
        };
        let places = |ahead: usize| items[group(ahead)].iter().filter_map(|item| self.store.place(part_of(item)));
        places(2).for_each(prefetch);
        for part in places(1).flatten() {
            part.value.as_deref().into_iter().for_each(prefetch_both_ends);
            self.side.interest.audience_of(part.object).into_iter().for_each(prefetch);
            if work == Work::Publish {
                prefetch_both_ends(&*part.published);
            }
        }
    }
}
