//! `latest` calls: the sender keeps the newest until it is sure to arrive, and the receiver runs each once.

use std::time::Duration;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{
    datagrams::{FRAME_BYTES, Packer},
    outbound::Outbound,
};
use crate::{
    vocabulary::{
        codec::Encoded,
        id::{Handle, is_newer},
    },
    wire::frame::{CallFrame, CallKind, Frame},
};

/// A `latest` value that has not changed for this long goes once more, reliably. It is a little over
/// 100 ms, so that a value which changes ten times a second never counts as quiet.
pub(crate) const QUIET: Duration = Duration::from_millis(125);
/// The most that a call's header adds to its arguments.
const HEADER_BYTES: usize = 40;

/// The newest wins among calls with the same target, method and caller.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub(crate) handle: Handle,
    pub(crate) method: usize,
    pub(crate) caller: u64,
}

struct Unsettled {
    args: Encoded,
    stamp: u64,
    is_sent: bool,
    /// When this call, or one that it replaced, last went by datagram.
    last_sent: Duration,
}

impl Unsettled {
    fn frame(&self, Key { handle, method, caller }: Key) -> Frame<'_> {
        Frame::Call(CallFrame {
            method,
            handle,
            kind: CallKind::Latest { caller, stamp: self.stamp },
            args: &self.args,
        })
    }
}

pub(crate) struct LatestOut {
    calls: IndexMap<Key, Unsettled, FxBuildHasher>,
    stamp: u64,
    was_short: bool,
}

impl LatestOut {
    pub(crate) fn new(stamp: u64) -> Self {
        Self { calls: IndexMap::default(), stamp, was_short: false }
    }

    pub(crate) fn put(&mut self, key: Key, args: &[u8]) {
        self.stamp = self.stamp.wrapping_add(1);
        let blank = || Unsettled { args: Encoded::new(), stamp: 0, is_sent: false, last_sent: Duration::ZERO };
        let call = self.calls.entry(key).or_insert_with(blank);
        call.args.clear();
        call.args.extend_from_slice(args);
        (call.stamp, call.is_sent) = (self.stamp, false);
    }

    pub(crate) fn flush(&mut self, now: Duration, packer: &mut Packer<'_>, log: &mut Outbound) {
        if std::mem::take(&mut self.was_short) {
            self.calls.sort_by_cached_key(|_, call| call.last_sent);
        }
        self.calls.retain(|&key, call| {
            if call.is_sent && now < call.last_sent + QUIET {
                return true;
            }
            if packer.room() == 0 {
                self.was_short = true;
                return true;
            }
            if call.is_sent || call.args.len() + HEADER_BYTES > FRAME_BYTES {
                packer.charge(call.args.len());
                log.write(0, call.frame(key));
                return false;
            }
            packer.pack(call.frame(key));
            (call.is_sent, call.last_sent) = (true, now);
            true
        });
    }

    /// Sends the chosen ones reliably at once, because their target or the connection is about to go.
    pub(crate) fn settle(&mut self, log: &mut Outbound, is_chosen: impl Fn(Handle) -> bool) {
        self.calls.retain(|&key, call| {
            let is_chosen = is_chosen(key.handle);
            if is_chosen {
                log.write(0, call.frame(key));
            }
            !is_chosen
        });
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }
}

/// What the receiver knows of one [`Key`].
#[derive(Default)]
pub(crate) struct Newest {
    stamp: u64,
    /// The earliest time at which the method's `rate` lets it run again.
    pub(crate) not_before: Duration,
}

#[derive(Default)]
pub(crate) struct LatestIn {
    newest: FxHashMap<Key, Newest>,
    sweep_at: usize,
}

impl LatestIn {
    /// `None` if this call, or a newer one, has come before.
    pub(crate) fn accept(&mut self, key: Key, stamp: u64, exists: impl Fn(Handle) -> bool) -> Option<&mut Newest> {
        /// Only a server that invents callers gets here.
        const MOST_KEYS: usize = 1 << 18;
        if self.newest.len() >= self.sweep_at {
            let is_sane = self.newest.len() < MOST_KEYS;
            self.newest.retain(|key, _| is_sane && exists(key.handle));
            self.sweep_at = (self.newest.len() * 2).max(16);
        }
        let newest = self.newest.entry(key).or_insert(Newest { stamp: stamp.wrapping_sub(1), ..Newest::default() });
        is_newer(stamp, newest.stamp).then(|| {
            newest.stamp = stamp;
            newest
        })
    }

    pub(crate) fn get_mut(&mut self, key: Key) -> Option<&mut Newest> {
        self.newest.get_mut(&key)
    }
}
