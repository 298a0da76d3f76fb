//! The streams that this machine's handlers have returned, and which of them may send their next item.

use std::{
    collections::VecDeque,
    mem,
    sync::Arc,
    task::{Poll, Waker},
};

use rustc_hash::FxHashMap;

use super::incoming::{DeferredAnswer, ReplyTo};
use crate::{
    codec::Encoded,
    invoke::{Next, RequestKey, WINDOW_BYTES, WakeList, item_cost},
    session::{LinkLoad, LogPacer},
    types::PeerId,
};

/// Streams send nothing while this much is unacknowledged. It is less than the backlog at which a peer counts as behind,
/// so that a download neither delays that peer's changes nor slows other clients.
const MAX_UNACKNOWLEDGED_BYTES: usize = 192 << 10;

struct Served {
    answer: DeferredAnswer,
    waker: Waker,
    /// The cost of the items that were sent, less the credit that has come back.
    uncredited: usize,
    /// Whether the stream is in its peer's `turns`.
    has_turn: bool,
}

struct PeerStreams {
    by_request: FxHashMap<u64, Served>,
    /// The requests that may have something to send. They take turns, one item at a time.
    turns: VecDeque<u64>,
    pacer: LogPacer,
}

/// What a stream has to send.
pub(crate) enum StreamOutput {
    Item(ReplyTo, Encoded),
    /// The stream is over. Its outcome must be sent as the call's answer.
    End(DeferredAnswer),
}

pub(crate) struct ServedStreams {
    peers: FxHashMap<PeerId, PeerStreams>,
    /// The streams that have got an item, or have ended, since they were last found empty.
    woken: Arc<WakeList<RequestKey>>,
    /// The peers whose `turns` are not empty. A peer may be listed twice.
    ready: Vec<PeerId>,
}

impl ServedStreams {
    pub(super) fn new(poller: Waker) -> Self {
        Self { peers: FxHashMap::default(), woken: WakeList::new(poller), ready: Vec::new() }
    }

    pub(crate) fn add(&mut self, answer: DeferredAnswer) {
        let key @ (peer, request) = (answer.to.peer, answer.to.request);
        // Only a faulty peer uses a number twice.
        self.cancel(peer, request);
        let new =
            || PeerStreams { by_request: FxHashMap::default(), turns: VecDeque::new(), pacer: LogPacer::SLOW_START };
        let served = Served { answer, waker: self.woken.waker(key), uncredited: 0, has_turn: false };
        self.peers.entry(peer).or_insert_with(new).by_request.insert(request, served);
        self.give_turn(key);
    }

    fn give_turn(&mut self, (peer, request): RequestKey) {
        let Some(streams) = self.peers.get_mut(&peer) else { return };
        if streams.by_request.get_mut(&request).is_some_and(|served| !mem::replace(&mut served.has_turn, true)) {
            if streams.turns.is_empty() {
                self.ready.push(peer);
            }
            streams.turns.push_back(request);
        }
    }

    fn find(&mut self, (peer, request): RequestKey) -> Option<&mut Served> {
        self.peers.get_mut(&peer)?.by_request.get_mut(&request)
    }

    pub(super) fn handle_credit(&mut self, key: RequestKey, cost: u64) {
        if let Some(served) = self.find(key) {
            served.uncredited = served.uncredited.saturating_sub(cost.try_into().unwrap_or(usize::MAX));
            self.give_turn(key);
        }
    }

    /// Removes a stream, and tells its sender.
    pub(crate) fn cancel(&mut self, peer: PeerId, request: u64) -> Option<DeferredAnswer> {
        let answer = self.remove(peer, request)?;
        answer.cell.cancel();
        Some(answer)
    }

    fn remove(&mut self, peer: PeerId, request: u64) -> Option<DeferredAnswer> {
        let streams = self.peers.get_mut(&peer)?;
        let served = streams.by_request.remove(&request)?;
        if streams.by_request.is_empty() {
            self.peers.remove(&peer);
        } else if served.has_turn {
            streams.turns.retain(|&other| other != request);
        }
        Some(served.answer)
    }

    pub(super) fn cancel_all_for(&mut self, peer: PeerId) {
        for served in self.peers.remove(&peer).into_iter().flat_map(|streams| streams.by_request.into_values()) {
            served.answer.cell.cancel();
        }
    }

    /// Whether a flush has something to do, now or once a link has room.
    #[inline]
    pub(crate) fn has_work(&self) -> bool {
        !self.ready.is_empty() || self.woken.has_keys()
    }

    /// Returns the peers that may have something to send. Call [`poll_output`](Self::poll_output) for each.
    pub(crate) fn take_ready(&mut self) -> Vec<PeerId> {
        for key in self.woken.take() {
            self.give_turn(key);
        }
        let mut ready = mem::take(&mut self.ready);
        ready.sort_unstable();
        ready.dedup();
        ready
    }

    /// Returns how many bytes this flush may add for a peer. Call it once in each flush.
    pub(crate) fn room_for(&mut self, peer: PeerId, load: LinkLoad, max_backlog: usize) -> usize {
        let Some(streams) = self.peers.get_mut(&peer) else { return 0 };
        let chunk = streams.pacer.next_chunk(load.queued_bytes, load.kept_bytes, max_backlog);
        chunk.min(MAX_UNACKNOWLEDGED_BYTES.min(max_backlog / 8).saturating_sub(load.kept_bytes))
    }

    /// Returns the next thing to send to a peer. Without `has_room`, the peer waits for the next flush.
    pub(crate) fn poll_output(&mut self, peer: PeerId, has_room: bool) -> Option<StreamOutput> {
        let streams = self.peers.get_mut(&peer)?;
        if !has_room {
            self.ready.extend((!streams.turns.is_empty()).then_some(peer));
            return None;
        }
        loop {
            let request = streams.turns.pop_front()?;
            let served = streams.by_request.get_mut(&request)?;
            served.has_turn = false;
            if served.uncredited >= WINDOW_BYTES {
                continue;
            }
            match served.answer.cell.poll_next(Some(&served.waker)) {
                Poll::Pending => {}
                Poll::Ready(Next::End) => return self.remove(peer, request).map(StreamOutput::End),
                Poll::Ready(Next::Item(item)) => {
                    served.has_turn = true;
                    streams.turns.push_back(request);
                    return Some(StreamOutput::Item(served.answer.to, item));
                }
            }
        }
    }

    /// Counts an item that took `wire_bytes`, and returns its cost.
    pub(crate) fn note_sent(&mut self, to: ReplyTo, wire_bytes: usize) -> usize {
        let cost = item_cost(wire_bytes);
        if let Some(served) = self.find((to.peer, to.request)) {
            served.uncredited += cost;
        }
        cost
    }

    #[inline]
    pub(super) fn count_for(&self, peer: PeerId) -> usize {
        self.peers.get(&peer).map_or(0, |streams| streams.by_request.len())
    }

    pub(super) fn len(&self) -> usize {
        self.peers.values().map(|streams| streams.by_request.len()).sum()
    }
}
