//! A queue of the peers that need a visit, so that idle peers cost nothing.

use std::{collections::VecDeque, mem};

use crate::types::{PeerKey, Table};

/// A first-in, first-out queue that holds each peer at most once.
#[derive(Default)]
pub(super) struct WorkList {
    queue: VecDeque<PeerKey>,
    is_queued: Table<PeerKey, bool>,
}

impl WorkList {
    #[inline]
    pub(super) fn push(&mut self, peer: PeerKey) {
        if !mem::replace(self.is_queued.entry(peer), true) {
            self.queue.push_back(peer);
        }
    }

    pub(super) fn pop(&mut self) -> Option<PeerKey> {
        let peer = self.queue.pop_front()?;
        self.is_queued[peer] = false;
        Some(peer)
    }

    pub(super) fn remove(&mut self, peer: PeerKey) {
        if mem::take(self.is_queued.entry(peer)) {
            self.queue.retain(|other| *other != peer);
        }
    }

    pub(super) fn len(&self) -> usize {
        self.queue.len()
    }
}
