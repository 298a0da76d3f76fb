//! One end of a simulated connection.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use bytes::Bytes;
use farcall_core::internal::link::{ConnId, Lane, LinkStats, grown};

use crate::{recv_buffer::RecvBuffer, send_buffer::SendBuffer};

/// The most stream bytes that one packet carries.
const PACKET_BYTES: usize = 1_200;
/// The flow-control window: how many bytes of a lane may be sent before the receiving game has read them.
pub(super) const WINDOW: u64 = 1 << 20;

/// Identifies one end of a connection. The client's end has an even number, and the server's end has the next number.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct EndId(pub(super) u64);

impl EndId {
    pub(super) fn peer(self) -> Self {
        Self(self.0 ^ 1)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    #[default]
    Dialling,
    Open,
    /// The connection has ended, but the game has not received that event yet.
    Ended,
}

pub(super) enum Packet {
    Stream { lane: Lane, offset: u64, bytes: Bytes },
    Datagram(Bytes),
}

impl Packet {
    /// Returns the size on the wire, including QUIC's packet header, frame header and authentication tag.
    pub(super) fn size(&self) -> usize {
        let (Self::Stream { bytes, .. } | Self::Datagram(bytes)) = self;
        bytes.len() + 32
    }
}

#[derive(Default)]
pub(super) struct End {
    pub(super) conn: u64,
    pub(super) node: usize,
    /// The client's node, whose conditions apply to both ends of this connection.
    pub(super) client: usize,
    pub(super) phase: Phase,
    pub(super) recv_buffer: RecvBuffer,
    pub(super) send_buffer: SendBuffer,
    /// The reason for closing. It is set once the game has closed this end.
    pub(super) close_reason: Option<Bytes>,
    /// The time since which nothing can arrive from the peer. The idle time-out counts from here.
    pub(super) silent_since: Option<Duration>,
    /// The time at which the bandwidth limit allows the next packet.
    pub(super) line_free_at: Duration,
    /// Whether an `Event::LineFree` is scheduled for this end.
    pub(super) awaits_line: bool,
    pub(super) to_resend: VecDeque<Packet>,
    /// The number of stream packets that have left the send buffer and have not arrived yet.
    pub(super) in_flight: usize,
    pub(super) stats: LinkStats,
    pub(super) lanes: Vec<LaneOffsets>,
}

/// The offsets of one lane, in both directions.
#[derive(Default)]
pub(super) struct LaneOffsets {
    sent: u64,
    /// How many of the `sent` bytes the peer's game is known to have read.
    pub(super) credited: u64,
    received: u64,
    out_of_order: BTreeMap<u64, Bytes>,
    /// How many bytes this game has read that have not been reported to the sender yet.
    pub(super) unreported: u64,
}

impl End {
    pub(super) fn conn(&self) -> ConnId {
        ConnId(self.conn)
    }

    pub(super) fn has_delivered_all(&self) -> bool {
        self.in_flight == 0 && self.send_buffer.queued_bytes() == 0
    }

    /// Returns the next packet to send. Datagrams go before stream data, as in QUIC.
    pub(super) fn next_packet(&mut self, now: Duration) -> Option<Packet> {
        self.send_buffer
            .pop_datagram(now)
            .map(Packet::Datagram)
            .or_else(|| self.to_resend.pop_front())
            .or_else(|| self.next_stream_packet())
    }

    fn next_stream_packet(&mut self) -> Option<Packet> {
        let (lane, _) = self.send_buffer.next_lane(|lane| self.window_left(lane) > 0)?;
        let max_bytes = PACKET_BYTES.min(self.window_left(lane));
        let mut bytes = Vec::new();
        while bytes.len() < max_bytes {
            let Some(piece) = self.send_buffer.peek(lane, max_bytes - bytes.len()) else { break };
            self.send_buffer.consume(lane, piece.len());
            bytes.extend_from_slice(&piece);
        }
        let offsets = grown(&mut self.lanes, usize::from(lane));
        let offset = offsets.sent;
        offsets.sent += bytes.len() as u64;
        self.in_flight += 1;
        Some(Packet::Stream { lane, offset, bytes: bytes.into() })
    }

    fn window_left(&self, lane: Lane) -> usize {
        self.lanes.get(usize::from(lane)).map_or(WINDOW, |offsets| offsets.credited + WINDOW - offsets.sent) as usize
    }

    pub(super) fn handle_packet(&mut self, packet: Packet, now: Duration) {
        self.stats.bytes_received += packet.size() as u64;
        match packet {
            Packet::Datagram(bytes) => self.recv_buffer.push_datagram(bytes, now),
            Packet::Stream { lane, offset, bytes } => {
                let offsets = grown(&mut self.lanes, usize::from(lane));
                offsets.out_of_order.insert(offset, bytes);
                while let Some(bytes) = offsets.out_of_order.remove(&offsets.received) {
                    offsets.received += bytes.len() as u64;
                    self.recv_buffer.push(lane, &bytes);
                }
            }
        }
    }
}
