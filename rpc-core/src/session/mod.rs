//! The traffic in progress between one client and its server, in both directions. A session outlives a lost connection.

mod backlog;
mod handle_index;
mod inbound;
mod latest;
mod log_pacer;
mod message_buffer;
mod outbound;
mod overtaking;
mod pacer;
mod packer;
mod stats;
mod unreliable;

use std::{mem, time::Duration};

pub use self::stats::Stats;
use self::{backlog::Backlog, latest::LatestOut, pacer::Pacer, unreliable::UnreliableOut};
pub(crate) use self::{
    backlog::LinkLoad,
    inbound::{Batch, Inbound, Source},
    latest::{IDLE_RESEND_DELAY, LatestIn, LatestKey, NewestCall},
    log_pacer::LogPacer,
    message_buffer::MessageBuffer,
    outbound::{BATCH_BYTES, Outbound},
    pacer::DEFAULT_BUDGET,
    packer::{FRAME_BYTES, Packer, RepeatableChange},
};
use crate::{
    link::{ConnId, Link},
    schema::Method,
    types::{Delivery, Handle, Lane, LeaveReason},
    wire::{CallFrame, CallKind, Frame, RequestFrame, millis, write_goodbye},
};

/// After receiving this many bytes, a receiver acknowledges them without waiting for the next ping.
const ACKNOWLEDGE_BYTES: usize = 64 << 10;
/// How soon `wait` returns while data waits for bandwidth, or a `latest` value waits for its reliable resend.
pub(crate) const NEXT_FLUSH: Duration = Duration::from_millis(20);

/// The time of a flush, and the stamp that its datagrams carry.
#[derive(Clone, Copy)]
pub(crate) struct FlushTime {
    pub(crate) now: Duration,
    pub(crate) server_time: Duration,
    /// The moment on the server's clock that the flush stands for. Its batches carry this time.
    pub(crate) moment: Duration,
    pub(crate) stamp: u64,
}

pub(crate) struct Session {
    /// The connection. It is `None` while the session waits for a resume.
    pub(crate) conn: Option<ConnId>,
    pub(crate) inbound: Inbound,
    pub(crate) outbound: Outbound,
    pub(crate) latest_in: LatestIn,
    pub(crate) pacer: Pacer,
    backlog: Backlog,
    /// The reason in the other side's `Goodbye` frame, if one has arrived.
    pub(crate) goodbye: Option<LeaveReason>,
    latest_out: LatestOut,
    unreliable: UnreliableOut,
    /// Paces the `latest` values that go on the main log.
    log_pacer: LogPacer,
    max_backlog_bytes: usize,
    /// The bytes sent and received on connections before this one.
    earlier_bytes: (u64, u64),
}

impl Session {
    pub(crate) fn new(max_batch_bytes: usize, max_backlog_bytes: usize, budget: u32, first_stamp: u64) -> Self {
        Self {
            conn: None,
            inbound: Inbound::new(max_batch_bytes),
            outbound: Outbound::new(),
            latest_in: LatestIn::default(),
            pacer: Pacer::new(budget),
            backlog: Backlog::default(),
            goodbye: None,
            latest_out: LatestOut::new(first_stamp),
            unreliable: UnreliableOut::new(),
            log_pacer: LogPacer::FAST_START,
            max_backlog_bytes,
            earlier_bytes: (0, 0),
        }
    }

    /// Queues a call according to its method's kind of delivery.
    #[inline(always)] // For the `oneway` benchmark.
    pub(crate) fn queue_call(&mut self, method: &Method, call: CallFrame<'_>) {
        match method.descriptor.delivery {
            Delivery::Reliable => self.outbound.write_call(method.lane, call),
            Delivery::Latest => self.queue_latest(call),
            Delivery::Unreliable => self.unreliable.push(call, self.pacer.budget as usize),
        }
    }

    fn queue_latest(&mut self, CallFrame { method, handle, kind, args }: CallFrame<'_>) {
        let caller = if let CallKind::Relayed { caller } = kind { caller } else { 0 };
        self.latest_out.put(LatestKey { handle, method, caller }, args);
    }

    /// Moves the queued `unreliable` and `latest` calls to a part onto the main log, so that they arrive before that
    /// part is removed.
    pub(crate) fn send_reliably(&mut self, handle: Handle) {
        self.unreliable.send_reliably(handle, &mut self.outbound);
        self.latest_out.send_reliably(handle, &mut self.outbound);
    }

    /// The bytes that were queued since the last flush, and the `latest` calls that wait for a later one.
    #[inline]
    pub(crate) fn unsent_bytes(&self) -> usize {
        self.outbound.unflushed_bytes() + self.latest_out.bytes()
    }

    /// Everything that counts against `backlog_bytes`. What has been sent is counted as of the last flush.
    #[inline]
    pub(crate) fn backlog_bytes(&self) -> usize {
        self.backlog.bytes + self.unsent_bytes()
    }

    pub(crate) fn backlog(&self) -> &Backlog {
        &self.backlog
    }

    pub(crate) fn link_load(&self, link: &dyn Link) -> LinkLoad {
        let queued_bytes = self.conn.map_or(0, |conn| link.backpressure(conn).queued_bytes);
        LinkLoad { queued_bytes, kept_bytes: self.outbound.kept_bytes().max(queued_bytes) + self.unsent_bytes() }
    }

    /// Writes a cancellation, or credit for a stream.
    pub(crate) fn write_request_frame(&mut self, lane: Lane, frame: RequestFrame<'_>) {
        self.outbound.write(lane, Frame::Request(frame));
        // A stream also waits for acknowledgements. If their datagram were lost, it would stall until the next ping.
        if let RequestFrame::Credit { .. } = frame {
            let taken = self.inbound.taken().enumerate().filter(|&(_, batches)| batches > 0);
            for (number, batches) in taken {
                self.outbound.write(lane, Frame::Ack { lane: number, batches });
            }
        }
    }

    /// Frees everything that is queued. The session can only be closed afterwards.
    pub(crate) fn discard(&mut self) {
        // The other side may miss the close and try to resume. It is then told the reason.
        self.outbound.is_resumable = mem::replace(&mut self.outbound, Outbound::new()).is_resumable;
        self.latest_out = LatestOut::new(0);
    }

    /// Sends everything that is queued. The `control` frame and the acknowledgements are sent even above the budget.
    /// `fill` may use the bandwidth that the calls leave.
    pub(crate) fn flush(
        &mut self,
        link: &mut dyn Link,
        buffer: &mut Vec<u8>,
        time: FlushTime,
        control: Option<Frame<'_>>,
        shares_datagrams: bool,
        fill: impl FnOnce(&mut Packer<'_>, &mut Outbound),
    ) {
        let time_ms = millis(time.moment);
        let mut queued = 0;
        if let Some(conn) = self.conn {
            let backpressure = link.backpressure(conn);
            let allowance = self.pacer.allowance(time.now, backpressure, self.outbound.unflushed_bytes());
            let log_room = self.log_pacer.next_chunk(
                backpressure.queued_bytes,
                self.outbound.kept_bytes(),
                self.max_backlog_bytes,
            );
            let mut packer =
                Packer::new(link, conn, buffer, [time_ms, self.outbound.position(), time.stamp], allowance, log_room);
            self.pack_control(&mut packer, control);
            // `unreliable` calls get only half of the allowance at first, so that they cannot starve `latest` values.
            let reserved = if shares_datagrams || !self.latest_out.is_empty() { allowance / 2 } else { 0 };
            let mut unreliable = self.unreliable.frames();
            let mut pack_unreliable = |packer: &mut Packer<'_>, reserved: usize| {
                while packer.room() > reserved
                    && let Some(frame) = unreliable.next()
                {
                    packer.pack(frame);
                }
            };
            pack_unreliable(&mut packer, reserved);
            self.latest_out.flush(time.now, &mut packer, &mut self.outbound);
            fill(&mut packer, &mut self.outbound);
            pack_unreliable(&mut packer, 0);
            self.pacer.spend(packer.finish());
            queued = backpressure.queued_bytes + self.outbound.unflushed_bytes();
        }
        self.unreliable.clear();
        let flushed = self.outbound.unflushed_bytes();
        self.flush_lanes(link, time_ms);
        self.outbound.note_queued(queued);
        self.backlog.update(flushed, queued, self.outbound.kept_bytes(), time.now);
    }

    fn flush_lanes(&mut self, link: &mut dyn Link, time_ms: u64) {
        let conn = self.conn;
        self.outbound.flush(time_ms, |lane, priority, bytes| {
            if let Some(conn) = conn {
                link.send(conn, lane, priority, bytes);
            }
        });
    }

    fn pack_control(&mut self, packer: &mut Packer<'_>, control: Option<Frame<'_>>) {
        if let Some(frame) = control {
            packer.pack(frame);
        }
        if self.owes_acknowledgement() || (control.is_some() && self.outbound.is_resumable) {
            self.inbound.unacknowledged = 0;
            let taken = self.inbound.taken().enumerate().filter(|&(_, batches)| batches > 0);
            for (lane, batches) in taken {
                packer.pack(Frame::Ack { lane, batches });
            }
        }
    }

    pub(crate) fn owes_acknowledgement(&self) -> bool {
        self.outbound.is_resumable && self.inbound.unacknowledged >= ACKNOWLEDGE_BYTES
    }

    /// Whether a later flush has something to send even if nothing more is called.
    pub(crate) fn has_pending_latest(&self) -> bool {
        !self.latest_out.is_empty()
    }

    /// Whether a flush has anything to send.
    pub(crate) fn has_unsent(&self) -> bool {
        self.has_pending_latest() || self.outbound.unflushed_bytes() > 0
    }

    /// Continues on a new connection, and resends the batches that the other side has not received.
    pub(crate) fn resume(&mut self, link: &mut dyn Link, conn: ConnId, taken: &[u64]) {
        self.conn = Some(conn);
        self.outbound.resend(taken, |lane, priority, bytes| link.send(conn, lane, priority, bytes));
    }

    /// Separates the session from its connection, and returns the connection.
    pub(crate) fn detach(&mut self, link: &dyn Link) -> Option<ConnId> {
        let Stats { bytes_sent, bytes_received, .. } = self.stats(link);
        self.earlier_bytes = (bytes_sent, bytes_received);
        self.conn.take()
    }

    /// Closes the connection with a reason. Queued calls are delivered first, unless the reason is `TooSlow`.
    pub(crate) fn close(&mut self, link: &mut dyn Link, server_time: Duration, reason: &LeaveReason) {
        let close_reason = write_goodbye(reason);
        let deliver = *reason != LeaveReason::TooSlow;
        if deliver {
            for call in self.unreliable.frames().chain(self.latest_out.frames()) {
                self.outbound.write(0, call);
            }
            self.unreliable.clear();
            self.latest_out = LatestOut::new(0);
            self.outbound.write(0, Frame::Goodbye { reason: &close_reason });
            self.flush_lanes(link, millis(server_time));
        }
        if let Some(conn) = self.detach(link) {
            link.close(conn, close_reason, deliver);
        }
    }

    pub(crate) fn stats(&self, link: &dyn Link) -> Stats {
        let link = self.conn.map(|conn| link.stats(conn)).unwrap_or_default();
        Stats {
            address: link.address,
            is_relayed: link.is_relayed,
            round_trip: link.round_trip,
            loss: link.packets_lost as f32 / link.packets_sent.max(1) as f32,
            bytes_sent: self.earlier_bytes.0 + link.bytes_sent,
            bytes_received: self.earlier_bytes.1 + link.bytes_received,
            backlog_bytes: self.backlog.bytes + self.latest_out.bytes(),
            corrections: 0,
        }
    }
}
