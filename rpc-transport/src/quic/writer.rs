//! Writes the outbox's lanes to streams.

use std::{
    pin::pin,
    task::{Context, Poll},
};

use farcall_core::link::Lane;
use quinn::{Connection, SendStream};

use super::settings::{CLOSE_NORMAL, MIN_SEND_WINDOW};
use crate::{
    lanes::{MAIN_LANE, StreamFinisher},
    recv_buffer::grown,
    send_buffer::SendBuffer,
};

/// What one lane writes before an equal one has its turn.
const TURN_BYTES: usize = 16 << 10;
/// A write this small is not worth a look at the congestion window.
const SMALL_BYTES: usize = 1 << 10;

#[derive(Default)]
pub(super) struct Writer {
    /// By lane, with the priority that QUIC was last told.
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
            let written = self
                .stream(cx, connection, lane, priority)
                .map(|stream| pin!(stream.write_chunks(&mut piece)).poll(cx));
            match written {
                Some(Poll::Ready(Ok(written))) => send_buffer.consume(lane, written.bytes),
                // A lane that fails for good piles up like any that is not read, until the core drops the peer.
                _ => blocked |= 1 << lane,
            }
        }
        self.was_blocked = blocked != 0;
    }

    /// All streams share QUIC's send buffer. Kept near what is in flight, it cannot fill with bulk that
    /// the main log would wait behind, and the backlog stays in the outbox, where the core can see it.
    fn fit_send_window(&mut self, connection: &Connection) {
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
        let entry = grown(&mut self.streams, lane);
        // A farcall peer allows all lanes from the start, so there is never anything to wait for.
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
