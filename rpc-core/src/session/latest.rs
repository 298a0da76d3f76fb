//! `latest` calls. The sender keeps the newest call until it has sent it reliably. The receiver ignores duplicates and
//! older calls.

use std::{collections::hash_map::Entry, time::Duration};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{
    handle_index::HandleIndex,
    outbound::Outbound,
    packer::{FRAME_BYTES, Packer},
};
use crate::{
    codec::Encoded,
    types::{Handle, is_newer},
    wire::{CallFrame, CallKind, Frame},
};

/// A `latest` value that has not changed for this long is sent once more, reliably. The delay is a little over 100 ms,
/// so that a value that changes ten times a second never counts as idle.
pub(crate) const IDLE_RESEND_DELAY: Duration = Duration::from_millis(125);
/// The most bytes that a call's header adds to its arguments.
const HEADER_BYTES: usize = 40;

/// A call replaces an older call that has the same key: the same target, method and caller.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct LatestKey {
    pub(crate) handle: Handle,
    pub(crate) method: usize,
    pub(crate) caller: u64,
}

struct PendingLatest {
    args: Encoded,
    stamp: u64,
    is_sent: bool,
    /// When this call, or one that it replaced, was last sent in a datagram.
    last_sent: Duration,
}

impl PendingLatest {
    fn bytes(&self) -> usize {
        HEADER_BYTES + self.args.len()
    }

    fn frame(&self, LatestKey { handle, method, caller }: LatestKey) -> Frame<'_> {
        Frame::Call(CallFrame {
            method,
            handle,
            kind: CallKind::Latest { caller, stamp: self.stamp },
            args: &self.args,
        })
    }
}

/// The outgoing `latest` calls that have not been sent reliably yet.
pub(crate) struct LatestOut {
    calls: IndexMap<LatestKey, PendingLatest, FxBuildHasher>,
    by_handle: HandleIndex<LatestKey>,
    /// The memory that the calls take.
    bytes: usize,
    stamp: u64,
    was_over_budget: bool,
}

impl LatestOut {
    pub(crate) fn new(stamp: u64) -> Self {
        Self { calls: IndexMap::default(), by_handle: HandleIndex::UNBUILT, bytes: 0, stamp, was_over_budget: false }
    }

    /// Queues a call, and replaces any older call with the same key.
    pub(crate) fn put(&mut self, key: LatestKey, args: &[u8]) {
        self.stamp = self.stamp.wrapping_add(1);
        let call = self.calls.entry(key).or_insert_with(|| {
            self.by_handle.add(key.handle, key);
            self.bytes += HEADER_BYTES;
            PendingLatest { args: Encoded::new(), stamp: 0, is_sent: false, last_sent: Duration::ZERO }
        });
        self.bytes = self.bytes - call.args.len() + args.len();
        call.args = Encoded::from_slice(args);
        call.stamp = self.stamp;
        call.is_sent = false;
    }

    /// Sends new calls in datagrams. Idle and oversized calls go on the main log when it has room, and can still be
    /// replaced until then. After a flush that ran out of budget, the calls that have waited longest go first.
    pub(crate) fn flush(&mut self, now: Duration, packer: &mut Packer<'_>, log: &mut Outbound) {
        self.by_handle = HandleIndex::UNBUILT;
        if std::mem::take(&mut self.was_over_budget) {
            self.calls.sort_by_cached_key(|_, call| call.last_sent);
        }
        self.calls.retain(|&key, call| {
            let needs_log = call.is_sent || call.bytes() > FRAME_BYTES;
            if (call.is_sent && now < call.last_sent + IDLE_RESEND_DELAY) || (needs_log && !packer.has_log_room()) {
                return true;
            }
            if packer.room() == 0 {
                self.was_over_budget = true;
                return true;
            }
            if needs_log {
                packer.charge(call.args.len());
                log.write(0, call.frame(key));
                self.bytes -= call.bytes();
                return false;
            }
            packer.pack(call.frame(key));
            call.is_sent = true;
            call.last_sent = now;
            true
        });
    }

    /// Moves the calls to one part onto the main log.
    pub(crate) fn send_reliably(&mut self, handle: Handle, log: &mut Outbound) {
        if self.calls.is_empty() {
            return;
        }
        for key in self.by_handle.take(handle, self.calls.keys().map(|&key| (key.handle, key))) {
            if let Some(call) = self.calls.swap_remove(&key) {
                log.write(0, call.frame(key));
                self.bytes -= call.bytes();
            }
        }
    }

    pub(crate) fn frames(&self) -> impl Iterator<Item = Frame<'_>> {
        self.calls.iter().map(|(&key, call)| call.frame(key))
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }
}

/// What the receiver knows of one [`LatestKey`].
#[derive(Default)]
pub(crate) struct NewestCall {
    stamp: u64,
    /// The earliest time at which the method's `rate` allows the next call to run.
    pub(crate) not_before: Duration,
}

/// The stamp (the sequence number) of the newest incoming call for each key.
#[derive(Default)]
pub(crate) struct LatestIn {
    /// Most clients have only one key. Keeping it out of the map saves the server two cache misses for each call.
    first: Option<(LatestKey, NewestCall)>,
    others: FxHashMap<LatestKey, NewestCall>,
    /// At this many keys, the keys of parts that no longer exist are removed.
    sweep_at: usize,
}

impl LatestIn {
    /// Records a call's stamp. Returns `None` if this call, or a newer one, has arrived before.
    pub(crate) fn accept(
        &mut self,
        key: LatestKey,
        stamp: u64,
        exists: impl Fn(Handle) -> bool,
    ) -> Option<&mut NewestCall> {
        /// Only a hostile server that invents callers can cause this many keys. All keys are then dropped.
        const MAX_KEYS: usize = 1 << 18;
        if self.others.len() >= self.sweep_at {
            let is_within_limit = self.others.len() < MAX_KEYS;
            self.others.retain(|key, _| is_within_limit && exists(key.handle));
            self.sweep_at = (self.others.len() * 2).max(16);
        }
        let unseen = || NewestCall { stamp: stamp.wrapping_sub(1), ..NewestCall::default() };
        let first = self.first.get_or_insert_with(|| (key, unseen()));
        let newest = if first.0 == key {
            &mut first.1
        } else {
            match self.others.entry(key) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) if exists(first.0.handle) => entry.insert(unseen()),
                Entry::Vacant(_) => {
                    *first = (key, unseen());
                    &mut first.1
                }
            }
        };
        is_newer(stamp, newest.stamp).then(|| {
            newest.stamp = stamp;
            newest
        })
    }

    pub(crate) fn get_mut(&mut self, key: LatestKey) -> Option<&mut NewestCall> {
        match &mut self.first {
            Some((first, newest)) if *first == key => Some(newest),
            _ => self.others.get_mut(&key),
        }
    }
}
