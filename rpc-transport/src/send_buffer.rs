//! Buffers the data that the game has sent on one connection until the network has room, and chooses what to send next.

use std::{cmp::Reverse, collections::VecDeque, time::Duration};

use bytes::{Buf, Bytes};
use farcall_core::internal::link::{DATAGRAM_TTL, Lane, grown};

#[derive(Default)]
pub(crate) struct SendBuffer {
    lanes: Vec<SendLane>,
    /// Counts the writes, so that lanes of equal priority can take turns.
    turn: u64,
    queued_bytes: usize,
    datagrams: VecDeque<(Bytes, Duration)>,
    datagrams_blocked_since: Option<Duration>,
    /// The total time that datagrams were blocked, not counting a wait that is still going on.
    past_datagram_wait: Duration,
}

#[derive(Default)]
struct SendLane {
    chunks: VecDeque<Bytes>,
    priority: i8,
    last_turn: u64,
}

impl SendBuffer {
    pub(crate) fn push(&mut self, lane: Lane, priority: i8, bytes: Bytes) {
        if !bytes.is_empty() {
            self.queued_bytes += bytes.len();
            let lane = grown(&mut self.lanes, usize::from(lane));
            lane.priority = priority;
            lane.chunks.push_back(bytes);
        }
    }

    pub(crate) fn queued_bytes(&self) -> usize {
        self.queued_bytes
    }

    /// Returns the next lane to send from, and its priority. Among the lanes that have data and room, the highest
    /// priority wins. Among equal priorities, the lane that has waited longest wins.
    pub(crate) fn next_lane(&self, has_room: impl Fn(Lane) -> bool) -> Option<(Lane, i8)> {
        (0..)
            .zip(&self.lanes)
            .filter(|(number, lane)| !lane.chunks.is_empty() && has_room(*number))
            .min_by_key(|(_, lane)| (Reverse(lane.priority), lane.last_turn))
            .map(|(number, lane)| (number, lane.priority))
    }

    /// Returns up to `max_bytes` from the front of a lane without removing them. It never joins two chunks.
    pub(crate) fn peek(&self, lane: Lane, max_bytes: usize) -> Option<Bytes> {
        let chunk = self.lanes.get(usize::from(lane))?.chunks.front()?;
        Some(chunk.slice(..max_bytes.min(chunk.len())))
    }

    /// Removes the first `count` bytes of what `peek` returned, and ends the lane's turn.
    pub(crate) fn consume(&mut self, lane: Lane, count: usize) {
        let lane = grown(&mut self.lanes, usize::from(lane));
        let Some(chunk) = lane.chunks.front_mut() else { return };
        chunk.advance(count);
        if chunk.is_empty() {
            lane.chunks.pop_front();
        }
        self.queued_bytes -= count;
        self.turn += 1;
        lane.last_turn = self.turn;
    }

    pub(crate) fn push_datagram(&mut self, bytes: Bytes, now: Duration) {
        self.drop_stale(now);
        self.datagrams.push_back((bytes, now));
    }

    pub(crate) fn pop_datagram(&mut self, now: Duration) -> Option<Bytes> {
        self.drop_stale(now);
        let next = self.datagrams.pop_front();
        if let Some(since) = self.datagrams_blocked_since.take_if(|_| self.datagrams.is_empty()) {
            self.past_datagram_wait += now.saturating_sub(since);
        }
        next.map(|(bytes, _)| bytes)
    }

    pub(crate) fn has_datagrams(&self) -> bool {
        !self.datagrams.is_empty()
    }

    /// Records that the network has no room for the remaining datagrams.
    pub(crate) fn mark_datagrams_blocked(&mut self, now: Duration) {
        if self.has_datagrams() {
            self.datagrams_blocked_since.get_or_insert(now);
        }
    }

    pub(crate) fn datagrams_blocked_since(&self) -> Option<Duration> {
        self.datagrams_blocked_since
    }

    pub(crate) fn past_datagram_wait(&self) -> Duration {
        self.past_datagram_wait
    }

    fn drop_stale(&mut self, now: Duration) {
        while self.datagrams.front().is_some_and(|(_, queued)| now.saturating_sub(*queued) >= DATAGRAM_TTL) {
            self.datagrams.pop_front();
        }
    }
}
