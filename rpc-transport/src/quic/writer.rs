//! Writes the lanes of the send buffer to QUIC streams.

use std::{
    pin::pin,
    task::{Context, Poll},
};

use farcall_core::internal::link::{Lane, grown};
use quinn::{Connection, SendStream};

use super::settings::{CLOSE_NORMAL, MIN_SEND_WINDOW};
use crate::{
    lanes::{MAIN_LANE, StreamFinisher},
    send_buffer::SendBuffer,
};

/// The most that one lane writes before another lane of the same priority gets its turn.
const TURN_BYTES: usize = 16 << 10;
/// For a write of this size or less, reading the congestion window costs more than it gains.
const SMALL_BYTES: usize = 1 << 10;
/// A high-priority lane may exceed the send window by this much, so that it need not wait for the other lanes' data to
/// be acknowledged.
const HIGH_PRIORITY_BYTES: u64 = 16 << 10;

#[derive(Default)]
pub(super) struct Writer {
    /// The streams, indexed by lane. Each has the priority that quinn was last given for it.
    streams: Vec<Option<(SendStream, i8)>>,
    send_window: u64,
    was_blocked: bool,
    finisher: StreamFinisher,
}

impl Writer {
    pub(super) fn write(&mut self, cx: &mut Context<'_>, connection: &Connection, send_buffer: &mut SendBuffer) {
        if send_buffer.queued_bytes() == 0 {
            return;
        }
        if self.send_window == 0 || send_buffer.queued_bytes() > SMALL_BYTES || self.was_blocked {
            self.fit_send_window(connection);
        }
        let mut blocked = 0u32;
        while let Some((lane, priority)) = send_buffer.next_lane(|lane| blocked & (1 << lane) == 0) {
            let mut piece = [send_buffer.peek(lane, TURN_BYTES).unwrap_or_default()];
            let needs_extra_room = priority > 0 && self.was_blocked;
            if needs_extra_room {
                connection.set_send_window(self.send_window + HIGH_PRIORITY_BYTES);
            }
            let written = self
                .stream(cx, connection, lane, priority)
                .map(|stream| pin!(stream.write_chunks(&mut piece)).poll(cx));
            if needs_extra_room {
                connection.set_send_window(self.send_window);
            }
            match written {
                Some(Poll::Ready(Ok(written))) => send_buffer.consume(lane, written.bytes),
                // If a stream has failed permanently, its data piles up as if the peer did not read it. The core then
                // disconnects the peer.
                _ => blocked |= 1 << lane,
            }
        }
        self.was_blocked = blocked != 0;
    }

    /// Keeps quinn's send buffer, which all streams share, at about twice the congestion window. A larger buffer could
    /// fill with bulk data that the main log would have to wait behind (head-of-line blocking). A small one also leaves
    /// the backlog in the [`SendBuffer`], where the core can measure it.
    pub(super) fn fit_send_window(&mut self, connection: &Connection) {
        let wanted = (2 * connection.stats().path.cwnd).max(MIN_SEND_WINDOW);
        if wanted.abs_diff(self.send_window) > self.send_window / 8 {
            self.send_window = wanted;
            connection.set_send_window(wanted);
        }
    }

    fn stream(
        &mut self,
        cx: &mut Context<'_>,
        connection: &Connection,
        lane: Lane,
        priority: i8,
    ) -> Option<&mut SendStream> {
        let entry = grown(&mut self.streams, usize::from(lane));
        // A farcall peer allows a stream for every lane from the start, so opening one never has to wait.
        if entry.is_none()
            && let Poll::Ready(Ok(stream)) = pin!(connection.open_uni()).poll(cx)
        {
            *entry = Some((stream, 0));
        }
        let (stream, current) = entry.as_mut()?;
        if *current != priority {
            *current = priority;
            stream.set_priority(priority.into()).ok()?;
        }
        Some(stream)
    }

    /// Finishes all streams in the closing order, and is ready when the peer has acknowledged them.
    pub(super) fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.finisher.poll_finish(cx, &mut self.streams, |(mut stream, _)| {
            let _ = stream.finish();
            let ack = stream.stopped();
            async move { drop(ack.await) }
        })
    }

    /// Resets lane 0, which tells a closing peer that all its data has arrived.
    pub(super) fn reset_main_lane(&mut self, cx: &mut Context<'_>, connection: &Connection) {
        if let Some(stream) = self.stream(cx, connection, MAIN_LANE, 0) {
            let _ = stream.reset(CLOSE_NORMAL);
        }
    }
}
