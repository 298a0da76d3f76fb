//! Buffers the data that has arrived on one connection, until the game receives it.

use std::{collections::VecDeque, mem, time::Duration};

use bytes::{Bytes, BytesMut};
use farcall_core::internal::link::{CloseCause, ConnId, Lane, LinkEvent, grown};

/// When this limit or [`MAX_DATAGRAM_BYTES`] is exceeded, the oldest datagram is dropped, because it is the most out of
/// date.
const MAX_DATAGRAMS: usize = 4_096;
const MAX_DATAGRAM_BYTES: usize = 512 << 10;
/// A packet with this much data of one stream is full, so more is probably on its way.
const FULL_PACKET_BYTES: usize = 1_000;

/// The received data of one connection. It keeps no stream buffer while idle, because a server may have thousands of
/// connections.
#[derive(Default)]
pub(crate) struct RecvBuffer {
    newly_opened: bool,
    lanes: Vec<RecvLane>,
    datagrams: VecDeque<(Bytes, Duration)>,
    datagram_bytes: usize,
    closed: Option<CloseCause>,
}

#[derive(Default)]
struct RecvLane {
    bytes: BytesMut,
    /// How many bytes the game took the last time.
    last_len: usize,
    paused: bool,
}

impl RecvBuffer {
    pub(crate) fn open(&mut self) {
        self.newly_opened = true;
    }

    pub(crate) fn close(&mut self, cause: CloseCause) {
        self.closed.get_or_insert(cause);
    }

    pub(crate) fn pause(&mut self, lane: Lane, paused: bool) {
        self.lane(lane).paused = paused;
    }

    /// Appends a copy of the bytes. Keeping a slice instead would keep the whole packet in memory, even for one byte.
    pub(crate) fn push(&mut self, lane: Lane, bytes: &[u8]) {
        let lane = self.lane(lane);
        // In a bulk transfer about as much arrives as the last time. Growing to that size would copy it all again.
        if bytes.len() >= FULL_PACKET_BYTES && lane.bytes.capacity() < lane.last_len {
            lane.bytes.reserve(2 * lane.last_len);
        }
        lane.bytes.extend_from_slice(bytes);
    }

    pub(crate) fn buffered(&self, lane: Lane) -> usize {
        self.lanes.get(usize::from(lane)).map_or(0, |lane| lane.bytes.len())
    }

    pub(crate) fn push_datagram(&mut self, bytes: Bytes, arrival: Duration) {
        self.datagram_bytes += bytes.len();
        self.datagrams.push_back((bytes, arrival));
        while self.datagrams.len() > MAX_DATAGRAMS || self.datagram_bytes > MAX_DATAGRAM_BYTES {
            self.datagram_bytes -= self.datagrams.pop_front().map_or(0, |(oldest, _)| oldest.len());
        }
    }

    pub(crate) fn has_events(&self) -> bool {
        self.newly_opened
            || self.closed.is_some()
            || !self.datagrams.is_empty()
            || self.lanes.iter().any(|lane| !lane.paused && !lane.bytes.is_empty())
    }

    /// Moves everything that is ready into `events`, and returns whether the connection has ended. Paused lanes are
    /// skipped, unless the connection has ended.
    pub(crate) fn drain(&mut self, conn: ConnId, events: &mut Vec<LinkEvent>) -> bool {
        if mem::take(&mut self.newly_opened) {
            events.push(LinkEvent::Opened(conn));
        }
        let ended = self.closed.is_some();
        for (number, lane) in (0..).zip(&mut self.lanes) {
            if !lane.bytes.is_empty() && (ended || !lane.paused) {
                lane.last_len = lane.bytes.len();
                events.push(LinkEvent::Stream(conn, number, mem::take(&mut lane.bytes).freeze()));
            }
        }
        events.extend(self.datagrams.drain(..).map(|(bytes, arrival)| LinkEvent::Datagram(conn, bytes, arrival)));
        self.datagrams.shrink_to(16);
        self.datagram_bytes = 0;
        events.extend(self.closed.take().map(|cause| LinkEvent::Closed(conn, cause)));
        ended
    }

    fn lane(&mut self, lane: Lane) -> &mut RecvLane {
        grown(&mut self.lanes, usize::from(lane))
    }
}
