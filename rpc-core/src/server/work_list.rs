//! A queue of the peers that need a visit, so that idle peers cost nothing.

use std::{collections::VecDeque, mem};

use crate::types::{PeerKey, Table};

/// A first-in, first-out queue that holds each peer at most once.
#[derive(Default)]
pub(super) struct WorkList {
    queue: VecDeque<PeerKey>,
    is_queued: Table<PeerKey, bool>,
    /// How many entries of each key in `queue` have been removed. They come before any other entry of that key.
    removed: Table<PeerKey, u32>,
    removed_count: usize,
}

impl WorkList {
    #[inline]
    pub(super) fn push(&mut self, peer: PeerKey) {
        if !mem::replace(self.is_queued.entry(peer), true) {
            self.queue.push_back(peer);
        }
    }

    pub(super) fn pop(&mut self) -> Option<PeerKey> {
        let mut peer = self.queue.pop_front()?;
        while self.removed_count > 0 && take_one(self.removed.entry(peer)) {
            self.removed_count -= 1;
            peer = self.queue.pop_front()?;
        }
        self.is_queued[peer] = false;
        Some(peer)
    }

    /// Removes a peer. Its entry is only marked, so that the queue is not searched for each peer that leaves.
    pub(super) fn remove(&mut self, peer: PeerKey) {
        if mem::take(self.is_queued.entry(peer)) {
            *self.removed.entry(peer) += 1;
            self.removed_count += 1;
            if self.removed_count > self.len() {
                self.queue.retain(|&other| !take_one(self.removed.entry(other)));
                self.removed_count = 0;
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        self.queue.len() - self.removed_count
    }
}

/// Lowers a count by one. Returns false if it was 0.
fn take_one(count: &mut u32) -> bool {
    mem::replace(count, count.saturating_sub(1)) > 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_is_removed_and_used_again_waits_at_the_back() {
        let mut list = WorkList::default();
        for index in 0..4 {
            list.push(PeerKey::new(index));
        }
        list.remove(PeerKey::new(1));
        list.push(PeerKey::new(1));
        list.remove(PeerKey::new(3));
        assert_eq!(list.len(), 3);
        assert_eq!(std::iter::from_fn(|| list.pop()).map(PeerKey::get).collect::<Vec<_>>(), [0, 2, 1]);
        assert_eq!(list.len(), 0);
    }
}
