//! This machine's calls that wait for an answer from another machine.

use std::{cmp::Reverse, collections::BinaryHeap, sync::Arc, time::Duration};

use rustc_hash::FxHashMap;

use crate::{
    invoke::ReplyCell,
    types::{Lane, PeerId},
};

/// How many deadlines of closed requests are kept, beyond one for each open request.
const MAX_SPARE_DEADLINES: usize = 1_024;

pub(crate) struct PendingRequest {
    pub(crate) cell: Arc<ReplyCell>,
    /// The peer that must answer.
    pub(crate) peer: PeerId,
    /// The method's number on the wire, which tells the form of the answer.
    pub(crate) method: usize,
    /// The lane of the call. A cancellation takes the same one, so that it cannot overtake the call.
    pub(crate) lane: Lane,
    pub(crate) is_stream: bool,
}

/// The calls of this machine that await an answer.
#[derive(Default)]
pub(crate) struct Requests {
    /// The open requests to each peer, by their numbers. A peer's entry stays until `close_all_to`.
    by_peer: FxHashMap<PeerId, FxHashMap<u64, PendingRequest>>,
    open_count: usize,
    last: u64,
    /// The deadline, the number and the peer of each open request, and of some that are closed already.
    deadlines: BinaryHeap<Reverse<(Duration, u64, PeerId)>>,
}

impl Requests {
    /// Adds a request, and returns its number.
    pub(crate) fn open(&mut self, request: PendingRequest, deadline: Option<Duration>) -> u64 {
        if self.open_count == 0 {
            self.deadlines.clear();
        } else if self.deadlines.len() > 2 * self.open_count + MAX_SPARE_DEADLINES {
            let by_peer = &self.by_peer;
            self.deadlines
                .retain(|Reverse((_, number, peer))| by_peer.get(peer).is_some_and(|open| open.contains_key(number)));
        }
        self.last += 1;
        self.open_count += 1;
        self.deadlines.extend(deadline.map(|deadline| Reverse((deadline, self.last, request.peer))));
        self.by_peer.entry(request.peer).or_default().insert(self.last, request);
        self.last
    }

    /// The number that the next request will get.
    pub(crate) fn next_number(&self) -> u64 {
        self.last + 1
    }

    pub(crate) fn get(&self, number: u64, to: PeerId) -> Option<&PendingRequest> {
        self.by_peer.get(&to)?.get(&number)
    }

    /// Removes and returns a request. It does nothing unless `by` is the peer that was asked.
    pub(crate) fn close(&mut self, number: u64, by: PeerId) -> Option<PendingRequest> {
        let request = self.by_peer.get_mut(&by)?.remove(&number)?;
        self.open_count -= 1;
        Some(request)
    }

    /// Removes the requests to a peer, and returns them in the order in which they were made.
    pub(crate) fn close_all_to(&mut self, peer: PeerId) -> Vec<(u64, PendingRequest)> {
        let closed: Vec<_> = self.by_peer.remove(&peer).into_iter().flatten().collect();
        self.open_count -= closed.len();
        oldest_first(closed)
    }

    /// Removes the requests whose deadline has passed, and returns them in the order in which they were made.
    pub(crate) fn close_overdue(&mut self, now: Duration) -> Vec<(u64, PendingRequest)> {
        let mut overdue = Vec::new();
        while let Some(&Reverse((deadline, number, peer))) = self.deadlines.peek()
            && deadline <= now
        {
            self.deadlines.pop();
            overdue.extend(self.close(number, peer).map(|request| (number, request)));
        }
        oldest_first(overdue)
    }

    #[inline]
    pub(crate) fn count_to(&self, peer: PeerId) -> usize {
        self.by_peer.get(&peer).map_or(0, FxHashMap::len)
    }

    /// No open request has an earlier deadline. The request that had this one may be closed already.
    pub(crate) fn next_deadline(&self) -> Option<Duration> {
        self.deadlines.peek().filter(|_| self.open_count > 0).map(|Reverse((deadline, ..))| *deadline)
    }

    pub(crate) fn len(&self) -> usize {
        self.open_count
    }
}

fn oldest_first(mut requests: Vec<(u64, PendingRequest)>) -> Vec<(u64, PendingRequest)> {
    requests.sort_unstable_by_key(|(number, _)| *number);
    requests
}
