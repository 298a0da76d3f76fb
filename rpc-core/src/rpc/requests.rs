//! This machine's calls that wait for an answer from another machine.

use std::{cmp::Reverse, collections::BinaryHeap, ops::Range, sync::Arc, time::Duration};

use rustc_hash::FxHashMap;

use super::request_list::RequestList;
use crate::{
    invoke::ReplyCell,
    types::{Lane, PeerId},
};

/// How many deadlines of closed requests are kept, beyond three for each open request.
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
    /// Whether the cell came from the pool, and may go back there.
    pub(crate) is_pooled: bool,
}

/// The calls of this machine that await an answer.
#[derive(Default)]
pub(crate) struct Requests {
    /// The open requests to each peer. A peer's entry stays until `close_all_to`.
    by_peer: FxHashMap<PeerId, RequestList<PendingRequest>>,
    open_count: usize,
    last: u64,
    /// The deadline of each open request, and of some that are closed already.
    deadlines: BinaryHeap<Reverse<Deadline>>,
}

/// When the requests to one peer with the numbers `first..end` time out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Deadline {
    time: Duration,
    first: u64,
    end: u64,
    peer: PeerId,
}

impl Requests {
    /// Adds a request, and returns its number.
    #[inline(always)] // For the `pipelined` benchmark.
    pub(crate) fn open(&mut self, request: PendingRequest, deadline: Option<Duration>) -> u64 {
        if self.open_count == 0 {
            self.deadlines.clear();
        }
        self.last += 1;
        self.open_count += 1;
        let peer = request.peer;
        self.by_peer.entry(peer).or_default().push(self.last, request);
        if let Some(deadline) = deadline {
            self.set_deadline(self.last..self.last + 1, peer, deadline);
        }
        self.last
    }

    /// Gives these requests their deadline. They must have none yet.
    pub(crate) fn set_deadline(&mut self, numbers: Range<u64>, peer: PeerId, time: Duration) {
        if self.deadlines.len() > 3 * self.open_count + MAX_SPARE_DEADLINES {
            let by_peer = &self.by_peer;
            self.deadlines
                .retain(|Reverse(it)| by_peer.get(&it.peer).is_some_and(|open| open.may_have_any(it.first..it.end)));
        }
        self.deadlines.push(Reverse(Deadline { time, first: numbers.start, end: numbers.end, peer }));
    }

    /// The number that the next request will get.
    #[inline]
    pub(crate) fn next_number(&self) -> u64 {
        self.last + 1
    }

    #[inline]
    pub(crate) fn get(&self, number: u64, to: PeerId) -> Option<&PendingRequest> {
        self.by_peer.get(&to)?.get(number)
    }

    /// Removes and returns a request. It does nothing unless `by` is the peer that was asked.
    #[inline(always)] // For the `pipelined` benchmark.
    pub(crate) fn close(&mut self, number: u64, by: PeerId) -> Option<PendingRequest> {
        let request = self.by_peer.get_mut(&by)?.remove(number)?;
        self.open_count -= 1;
        Some(request)
    }

    /// Removes the requests to a peer, and returns them in the order in which they were made.
    pub(crate) fn close_all_to(&mut self, peer: PeerId) -> Vec<(u64, PendingRequest)> {
        let closed: Vec<_> = self.by_peer.remove(&peer).unwrap_or_default().into_requests().collect();
        self.open_count -= closed.len();
        closed
    }

    /// Removes the requests whose deadline has passed, and returns them in the order in which they were made.
    pub(crate) fn close_overdue(&mut self, now: Duration) -> Vec<(u64, PendingRequest)> {
        let mut overdue = Vec::new();
        while let Some(&Reverse(Deadline { time, first, end, peer })) = self.deadlines.peek()
            && time <= now
        {
            self.deadlines.pop();
            overdue.extend((first..end).filter_map(|number| Some((number, self.close(number, peer)?))));
        }
        overdue.sort_unstable_by_key(|(number, _)| *number);
        overdue
    }

    #[inline]
    pub(crate) fn count_to(&self, peer: PeerId) -> usize {
        self.by_peer.get(&peer).map_or(0, RequestList::len)
    }

    /// No open request has an earlier deadline. The request that had this one may be closed already.
    pub(crate) fn next_deadline(&self) -> Option<Duration> {
        self.deadlines.peek().filter(|_| self.open_count > 0).map(|Reverse(deadline)| deadline.time)
    }

    pub(crate) fn len(&self) -> usize {
        self.open_count
    }
}
