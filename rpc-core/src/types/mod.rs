//! Plain types that every other layer uses: ids, indices, errors, limits and delivery rules.

mod address;
mod cache;
mod delivery;
mod error;
mod id;
mod index;
mod invisible;
mod limits;
mod mask;
mod pace;
mod panic;
mod reason;
mod text;

use std::{
    collections::{HashMap, hash_map::Entry},
    hash::{BuildHasher, Hash},
    sync::{Mutex, MutexGuard, PoisonError},
};

pub use self::{
    address::address_group,
    cache::prefetch_whole,
    delivery::{Callers, Delivery, Holders, LANES, Lane, RunsOn},
    error::{Error, ErrorKind, Result},
    id::{AnyId, Id, PeerId, Room, first_id_of_start, id_from_bits, id_to_bits, singleton_id},
    index::grown,
    invisible::is_blank,
    limits::{Limit, Limits},
    reason::{CallError, LeaveReason, Reason, Refusal},
    text::{Escaped, truncate},
};
pub(crate) use self::{
    cache::{prefetch, prefetch_both_ends},
    id::{Handle, IdBase, fnv1a, is_newer},
    index::{MethodIndex, ObjectKey, PeerKey, ReplacementKey, Table, TypeIndex, ViewKey},
    invisible::{is_gap, is_ignorable},
    limits::UNRELIABLE_BYTES,
    mask::{FieldMasks, Mask, indices},
    pace::{Pace, STEP_SLACK},
    panic::{catch_panic, panic_reason},
    text::{is_control, nearest},
};

/// Locks a mutex whose data stays valid even if an earlier holder panicked.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lowers a count by one, and removes it from the map when it reaches 0.
#[inline]
pub(crate) fn count_down<K: Eq + Hash, S: BuildHasher>(counts: &mut HashMap<K, usize, S>, key: K) {
    if let Entry::Occupied(mut count) = counts.entry(key) {
        *count.get_mut() -= 1;
        if *count.get() == 0 {
            count.remove();
        }
    }
}
