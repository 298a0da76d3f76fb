//! The task that runs one connection. It moves data between quinn and the shared buffers, and closes the connection in
//! the order that `lanes.rs` describes.

use std::{
    future::poll_fn,
    pin::{Pin, pin},
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use farcall_core::internal::link::{CloseCause, LINGER};
use quinn::{AcceptUni, Connection, ReadDatagram, SendDatagram};
use tokio::time::{Sleep, sleep};

use super::{
    carrier::Carrier,
    prober::Prober,
    reader::Reader,
    settings::{CLOSE_NORMAL, CLOSE_VIOLATION, stream_window},
    shared::{ConnectionShared, LockedState, TaskGuard},
    system::now,
    wake_flag::WakeFlag,
    writer::Writer,
};
use crate::{
    BadNetwork,
    lanes::{DELIVERY_TIMEOUT, Violation, peer_close_timeout},
    send_buffer::SendBuffer,
};

pub(super) async fn run<C: Carrier>(
    connection: Connection,
    carrier: C,
    shared: Arc<ConnectionShared>,
    guard: TaskGuard,
) {
    {
        let mut state = shared.lock();
        state.connection = Some(connection.clone());
        state.lanes.stream_header = C::STREAM_HEADER;
        state.recv_buffer.open();
    }
    let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
    let mut task = ConnectionTask {
        wake_flags: [(); 3].map(|()| WakeFlag::new(&waker)),
        is_lane_throttled: false,
        stream_window: stream_window(connection.side()) as usize,
        connection: &connection,
        carrier,
        reader: Reader::default(),
        writer: Writer::default(),
        prober: Prober::default(),
        next_stream: pin!(connection.accept_uni()),
        next_datagram: pin!(connection.read_datagram()),
        blocked_datagram: None,
        deadline: None,
    };
    let cause = poll_fn(|cx| {
        let mut state = shared.lock();
        state.task.get_or_insert_with(|| cx.waker().clone());
        let cause = task.poll(cx, &mut state);
        shared.publish_backpressure(&state.send_buffer);
        shared.publish_stall(task.prober.is_stalled());
        guard.link.notify_if_ready(&shared, state);
        cause
    })
    .await;
    shared.end(&guard.link, cause);
    task.carrier.finish(&connection).await;
    // When this task ends, the link may stop the runtime, or the process may exit. So the task waits until the close
    // packet has been sent.
    let delay = guard.conditions.as_ref().map_or(Duration::ZERO, BadNetwork::max_delay);
    sleep(Duration::from_millis(1) + delay.min(LINGER)).await;
}

struct ConnectionTask<'a, 'pin, C> {
    connection: &'a Connection,
    carrier: C,
    /// One flag for each event source: a new stream or the end of the connection, a datagram, and data on a stream.
    wake_flags: [WakeFlag; 3],
    /// A lane was left unread because the receive buffer was full. quinn will not wake the task for that data, so the
    /// task must try again by itself.
    is_lane_throttled: bool,
    stream_window: usize,
    reader: Reader,
    writer: Writer,
    prober: Prober,
    next_stream: Pin<&'pin mut AcceptUni<'a>>,
    next_datagram: Pin<&'pin mut ReadDatagram<'a>>,
    /// A datagram that waits for room in quinn's send buffer.
    blocked_datagram: Option<Pin<Box<SendDatagram<'a>>>>,
    /// The time-out for closing. It is set once either side has started to close.
    deadline: Option<Pin<Box<Sleep>>>,
}

impl<C: Carrier> ConnectionTask<'_, '_, C> {
    fn poll(&mut self, cx: &mut Context<'_>, state: &mut LockedState) -> Poll<CloseCause> {
        match self.read(cx, state) {
            Ok(None) => {}
            Ok(Some(cause)) => return Poll::Ready(cause),
            Err(Violation(what)) => {
                tracing::debug!(peer = %self.connection.remote_address(), what, "closing a broken connection");
                self.carrier.close(self.connection, CLOSE_VIOLATION, what.as_bytes());
                return Poll::Ready(CloseCause::Lost);
            }
        }
        match &state.closing {
            Some(closing) if !closing.deliver || self.deliver(cx, &mut state.send_buffer).is_ready() => {
                self.carrier.close(self.connection, CLOSE_NORMAL, &closing.reason);
                // This cause is never reported, because the game itself closed the connection.
                return Poll::Ready(CloseCause::Lost);
            }
            Some(_) => {}
            None if self.reader.lanes().is_peer_closing() => self.await_peer_close(cx),
            None => self.write(cx, &mut state.send_buffer),
        }
        Poll::Pending
    }

    /// Moves incoming data into the receive buffer. Returns the cause if the connection has ended.
    fn read(&mut self, cx: &mut Context<'_>, state: &mut LockedState) -> Result<Option<CloseCause>, Violation> {
        let [streams, datagrams, bytes] = &self.wake_flags;
        let has_stream = streams.take();
        let mut ended = if let Poll::Ready(reason) = self.carrier.poll_end(cx) { Some(reason) } else { None };
        while has_stream && ended.is_none() {
            match self.next_stream.as_mut().poll(&mut streams.context()) {
                Poll::Ready(Ok(stream)) => self.reader.add(stream),
                Poll::Ready(Err(error)) => ended = Some(C::close_reason(error)),
                Poll::Pending => break,
            }
            self.next_stream.set(self.connection.accept_uni());
        }
        let has_datagram = datagrams.take() || has_stream;
        while has_datagram && let Poll::Ready(Ok(datagram)) = self.next_datagram.as_mut().poll(&mut datagrams.context())
        {
            self.next_datagram.set(self.connection.read_datagram());
            // The datagram is copied, so that it does not keep a whole batch of packets in memory.
            if let Some(payload) = C::unwrap_datagram(&datagram) {
                state.recv_buffer.push_datagram(Bytes::copy_from_slice(payload), now());
            }
        }
        // When the connection has ended, all remaining data is read. QUIC's flow-control windows limit how much that
        // can be.
        let max_bytes = if ended.is_some() { usize::MAX } else { self.stream_window };
        if bytes.take() || has_stream || self.is_lane_throttled {
            self.reader.read::<C>(&mut bytes.context(), state, max_bytes)?;
            self.is_lane_throttled = state.is_recv_buffer_full;
        }
        let Some(reason) = ended else {
            self.reader.lanes().check_resets(state.closing.is_some() || C::IS_BROWSER)?;
            return Ok(None);
        };
        Ok(Some(self.reader.lanes().close_cause(reason)))
    }

    fn write(&mut self, cx: &mut Context<'_>, send_buffer: &mut SendBuffer) {
        if send_buffer.queued_bytes() > 0 || send_buffer.has_datagrams() {
            self.prober.handle_write();
        }
        if self.prober.poll(cx, self.connection) {
            self.writer.fit_send_window(self.connection);
        }
        self.writer.write(cx, self.connection, send_buffer);
        while self.blocked_datagram.as_mut().is_none_or(|blocked| blocked.as_mut().poll(cx).is_ready()) {
            self.blocked_datagram = None;
            let Some(datagram) = send_buffer.pop_datagram(now()).map(C::wrap_datagram) else { return };
            if self.connection.datagram_send_buffer_space() >= datagram.len() {
                // Sending fails only if the path MTU has shrunk or the connection has ended. Either counts as an
                // ordinary packet loss.
                let _ = self.connection.send_datagram(datagram);
            } else {
                self.blocked_datagram = Some(Box::pin(self.connection.send_datagram_wait(datagram)));
            }
        }
        send_buffer.mark_datagrams_blocked(now());
    }

    /// Sends the remaining data before a close. It is ready when all data has arrived, the peer needs no more, or the
    /// time is up.
    fn deliver(&mut self, cx: &mut Context<'_>, send_buffer: &mut SendBuffer) -> Poll<()> {
        self.write(cx, send_buffer);
        let is_acknowledged = send_buffer.queued_bytes() == 0 && self.writer.poll_finish(cx).is_ready();
        if self.reader.lanes().is_peer_done() || (is_acknowledged && !C::IS_BROWSER) {
            return Poll::Ready(());
        }
        self.deadline.get_or_insert_with(|| Box::pin(sleep(DELIVERY_TIMEOUT))).as_mut().poll(cx)
    }

    /// Waits for a closing peer to close the connection, because the peer's reason comes with its close. After a
    /// time-out, this side closes instead.
    fn await_peer_close(&mut self, cx: &mut Context<'_>) {
        let deadline = self.deadline.get_or_insert_with(|| {
            self.writer.reset_main_lane(cx, self.connection);
            Box::pin(sleep(peer_close_timeout(self.connection.rtt())))
        });
        if deadline.as_mut().poll(cx).is_ready() {
            // Closing wakes this task, which then reads the rest of the throttled lanes.
            self.connection.close(CLOSE_NORMAL, &[]);
        }
    }
}
