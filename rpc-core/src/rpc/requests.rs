//! This machine's calls that wait for an answer from another machine.

use std::{collections::hash_map::Entry, sync::Arc, time::Duration};

use rustc_hash::FxHashMap;

use crate::{
    invoke::ReplyCell,
    types::{PeerId, count_down},
};

pub(crate) struct PendingRequest {
    pub(crate) cell: Arc<ReplyCell>,
    /// The peer that must answer.
    pub(crate) peer: PeerId,
    pub(crate) deadline: Duration,
}

/// The calls of this machine that await an answer, by request number.
#[derive(Default)]
pub(crate) struct Requests {
    open: FxHashMap<u64, PendingRequest>,
    per_peer: FxHashMap<PeerId, usize>,
    last: u64,
    /// No open request has an earlier deadline. The request that had this one may be closed already.
    earliest: Option<Duration>,
}

impl Requests {
    /// Adds a request, and returns its number.
    pub(crate) fn open(&mut self, request: PendingRequest) -> u64 {
        self.last += 1;
        self.earliest = Some(self.earliest.map_or(request.deadline, |earliest| earliest.min(request.deadline)));
        *self.per_peer.entry(request.peer).or_default() += 1;
        self.open.insert(self.last, request);
        self.last
    }

    /// Removes and returns a request. It does nothing unless `by` is the peer that was asked.
    pub(crate) fn close(&mut self, number: u64, by: PeerId) -> Option<PendingRequest> {
        let Entry::Occupied(request) = self.open.entry(number) else { return None };
        if request.get().peer != by {
            return None;
        }
        count_down(&mut self.per_peer, by);
        Some(request.remove())
    }

    pub(crate) fn close_all_to(&mut self, peer: PeerId) -> Vec<PendingRequest> {
        if self.count_to(peer) == 0 { Vec::new() } else { self.close_where(|request| request.peer == peer) }
    }

    pub(crate) fn close_overdue(&mut self, now: Duration) -> Vec<PendingRequest> {
        if self.earliest.is_none_or(|earliest| now < earliest) {
            return Vec::new();
        }
        let overdue = self.close_where(|request| request.deadline <= now);
        self.earliest = self.open.values().map(|request| request.deadline).min();
        overdue
    }

    /// Removes the requests that pass `test`, and returns them in the order in which they were made.
    pub(crate) fn close_where(&mut self, test: impl Fn(&PendingRequest) -> bool) -> Vec<PendingRequest> {
        let chosen = self.open.iter().filter(|(_, request)| test(request));
        let mut chosen: Vec<_> = chosen.map(|(&number, request)| (number, request.peer)).collect();
        chosen.sort_unstable();
        chosen.into_iter().filter_map(|(number, peer)| self.close(number, peer)).collect()
    }

    #[inline]
    pub(crate) fn count_to(&self, peer: PeerId) -> usize {
        self.per_peer.get(&peer).copied().unwrap_or(0)
    }

    pub(crate) fn next_deadline(&self) -> Option<Duration> {
        self.earliest
    }

    pub(crate) fn len(&self) -> usize {
        self.open.len()
    }
}
