//! The task of one connection: moves bytes between QUIC and the slot, and closes.

use std::{
    future::poll_fn,
    pin::{Pin, pin},
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use farcall_core::link::{CloseCause, LINGER};
use quinn::{AcceptUni, Connection, ConnectionError, ReadDatagram, SendDatagram};
use tokio::time::{Sleep, sleep};

use super::{
    bad_network::BadNetwork,
    cue::Cue,
    reader::{Reader, Violation},
    settings::{BROKEN, FAREWELL, stream_window},
    slot::{Slot, SlotState, Tether},
    system::now,
    writer::Writer,
};
use crate::outbox::Outbox;

/// The part of [`LINGER`] that is kept for the last packet.
const LAST_PACKET: Duration = Duration::from_millis(100);
/// How long, beyond a few round trips, a farewell may trail the data.
const FAREWELL_WAIT: Duration = Duration::from_millis(250);

pub(super) async fn run(connection: Connection, slot: Arc<Slot>, tether: Tether) {
    {
        let mut state = slot.lock();
        state.connection = Some(connection.clone());
        state.inbox.open();
    }
    let task = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
    let mut pump = Pump {
        cues: [(); 3].map(|()| Cue::new(&task)),
        is_lane_held: false,
        connection: &connection,
        reader: Reader::default(),
        writer: Writer::default(),
        next_stream: pin!(connection.accept_uni()),
        next_datagram: pin!(connection.read_datagram()),
        held_datagram: None,
        deadline: None,
    };
    let cause = poll_fn(|cx| {
        let mut state = slot.lock();
        state.task.get_or_insert_with(|| cx.waker().clone());
        let cause = pump.poll(cx, &mut state);
        slot.publish(&state.outbox);
        tether.hub.announce(&slot, state);
        cause
    })
    .await;
    slot.end(&tether.hub, cause);
    // The link may be waiting to end the runtime or the process, and the close must leave first.
    let delay = tether.conditions.as_ref().map_or(Duration::ZERO, BadNetwork::longest_wait);
    sleep(Duration::from_millis(1) + delay.min(LINGER)).await;
}

struct Pump<'a, 'pin> {
    connection: &'a Connection,
    /// For a new stream or the end, for a datagram, and for a stream's bytes.
    cues: [Cue; 3],
    /// A lane is unread for want of room, so QUIC will not say when it has more.
    is_lane_held: bool,
    reader: Reader,
    writer: Writer,
    next_stream: Pin<&'pin mut AcceptUni<'a>>,
    next_datagram: Pin<&'pin mut ReadDatagram<'a>>,
    held_datagram: Option<Pin<Box<SendDatagram<'a>>>>,
    /// Set once either side has begun to close.
    deadline: Option<Pin<Box<Sleep>>>,
}

impl Pump<'_, '_> {
    fn poll(&mut self, cx: &mut Context<'_>, state: &mut SlotState) -> Poll<CloseCause> {
        match self.read(state) {
            Ok(None) => {}
            Ok(Some(cause)) => return Poll::Ready(cause),
            Err(Violation(what)) => {
                tracing::debug!(peer = %self.connection.remote_address(), what, "closing a broken connection");
                self.connection.close(BROKEN, what.as_bytes());
                return Poll::Ready(CloseCause::Lost);
            }
        }
        match &state.closing {
            Some(closing) if !closing.deliver || self.deliver(cx, &mut state.outbox).is_ready() => {
                self.connection.close(FAREWELL, &closing.farewell);
                // Nobody hears this cause, since the game itself closed.
                return Poll::Ready(CloseCause::Lost);
            }
            Some(_) => {}
            None if self.reader.finished => self.await_farewell(cx),
            None => self.write(cx, &mut state.outbox),
        }
        Poll::Pending
    }

    /// Takes in what has arrived, and gives the cause if the connection has ended.
    fn read(&mut self, state: &mut SlotState) -> Result<Option<CloseCause>, Violation> {
        let [streams, datagrams, bytes] = &self.cues;
        let (has_stream, mut ended) = (streams.take(), None);
        while has_stream && ended.is_none() {
            match self.next_stream.as_mut().poll(&mut streams.context()) {
                Poll::Ready(Ok(stream)) => self.reader.add(stream),
                Poll::Ready(Err(error)) => ended = Some(error),
                Poll::Pending => break,
            }
            self.next_stream.set(self.connection.accept_uni());
        }
        let has_datagram = datagrams.take() || has_stream;
        while has_datagram && let Poll::Ready(Ok(datagram)) = self.next_datagram.as_mut().poll(&mut datagrams.context())
        {
            self.next_datagram.set(self.connection.read_datagram());
            // A copy, so that it does not keep a whole batch of packets alive.
            state.inbox.push_datagram(Bytes::copy_from_slice(&datagram), now());
        }
        // At the end everything is read. QUIC's windows bound how much that is.
        let most = if ended.is_some() { usize::MAX } else { stream_window(self.connection.side()) as usize };
        if bytes.take() || has_stream || self.is_lane_held {
            self.reader.read(&mut bytes.context(), state, most)?;
            self.is_lane_held = state.inbox_full;
        }
        match ended {
            Some(ConnectionError::ApplicationClosed(close)) if close.error_code == FAREWELL => {
                Ok(Some(CloseCause::Farewell(close.reason)))
            }
            Some(_) if self.reader.finished => Ok(Some(CloseCause::Farewell(Bytes::new()))),
            Some(_) => Ok(Some(CloseCause::Lost)),
            None if self.reader.abandoned && state.closing.is_none() => Err(Violation("a lane was reset")),
            None => Ok(None),
        }
    }

    fn write(&mut self, cx: &mut Context<'_>, outbox: &mut Outbox) {
        self.writer.write(cx, self.connection, outbox);
        while self.held_datagram.as_mut().is_none_or(|held| held.as_mut().poll(cx).is_ready()) {
            self.held_datagram = None;
            let Some(datagram) = outbox.pop_datagram(now()) else { return };
            if self.connection.datagram_send_buffer_space() >= datagram.len() {
                // It fails only where the path has shrunk or the connection has ended, and that is a loss like any.
                let _ = self.connection.send_datagram(datagram);
            } else {
                self.held_datagram = Some(Box::pin(self.connection.send_datagram_wait(datagram)));
            }
        }
        outbox.hold_datagrams(now());
    }

    /// Ready when all has arrived, nobody is left to read it, or the time is up.
    fn deliver(&mut self, cx: &mut Context<'_>, outbox: &mut Outbox) -> Poll<()> {
        self.write(cx, outbox);
        let nobody_reads = self.reader.abandoned || self.reader.finished;
        if nobody_reads || (outbox.queued_bytes() == 0 && self.writer.poll_finish(cx).is_ready()) {
            return Poll::Ready(());
        }
        self.deadline.get_or_insert_with(|| Box::pin(sleep(LINGER - LAST_PACKET))).as_mut().poll(cx)
    }

    /// The farewell comes with the other side's close, so that side should close first.
    fn await_farewell(&mut self, cx: &mut Context<'_>) {
        let deadline = self.deadline.get_or_insert_with(|| {
            self.writer.abandon(cx, self.connection);
            Box::pin(sleep((FAREWELL_WAIT + 3 * self.connection.rtt()).min(LINGER - LAST_PACKET)))
        });
        if deadline.as_mut().poll(cx).is_ready() {
            // Closing wakes this task, which then reads the held lanes to their ends.
            self.connection.close(FAREWELL, &[]);
        }
    }
}
