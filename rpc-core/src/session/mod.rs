//! The traffic in progress between one client and its server, in both directions. A session outlives a lost connection.

mod inbound;
mod latest;
mod outbound;
mod pacer;
mod packer;
mod stats;

use std::{mem, ops::Range, time::Duration};

pub use self::stats::Stats;
pub(crate) use self::{
    inbound::{Batch, Inbound, MessageBuffer, Source},
    latest::{IDLE_RESEND_DELAY, LatestIn, LatestKey, NewestCall},
    outbound::{BATCH_BYTES, Outbound},
    pacer::DEFAULT_BUDGET,
    packer::{FRAME_BYTES, Packer},
};
use self::{latest::LatestOut, pacer::Pacer};
use crate::{
    link::{ConnId, Link},
    schema::Method,
    types::{Delivery, Handle, LeaveReason},
    wire::{CallFrame, CallKind, Frame, millis, write_goodbye},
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
    pub(crate) stamp: u64,
}

/// A queued `unreliable` call. Its arguments are a range of `Session::unreliable_args`.
struct Unreliable {
    method: usize,
    handle: Handle,
    kind: CallKind,
    args: Range<usize>,
}

impl Unreliable {
    fn frame<'a>(&self, args: &'a [u8]) -> Frame<'a> {
        Frame::Call(CallFrame {
            method: self.method,
            handle: self.handle,
            kind: self.kind,
            args: &args[self.args.clone()],
        })
    }
}

pub(crate) struct Session {
    /// The connection. It is `None` while the session waits for a resume.
    pub(crate) conn: Option<ConnId>,
    pub(crate) inbound: Inbound,
    pub(crate) outbound: Outbound,
    pub(crate) latest_in: LatestIn,
    pub(crate) pacer: Pacer,
    /// The reliable bytes that the other side is not yet known to have received, as of the last flush.
    pub(crate) backlog: usize,
    /// The reason in the other side's `Goodbye` frame, if one has arrived.
    pub(crate) goodbye: Option<LeaveReason>,
    latest_out: LatestOut,
    unreliable: Vec<Unreliable>,
    unreliable_args: Vec<u8>,
    /// The bytes sent and received on connections before this one.
    earlier_bytes: (u64, u64),
}

impl Session {
    pub(crate) fn new(max_batch_bytes: usize, budget: u32, first_stamp: u64) -> Self {
        Self {
            conn: None,
            inbound: Inbound::new(max_batch_bytes),
            outbound: Outbound::new(),
            latest_in: LatestIn::default(),
            pacer: Pacer::new(budget),
            backlog: 0,
            goodbye: None,
            latest_out: LatestOut::new(first_stamp),
            unreliable: Vec::new(),
            unreliable_args: Vec::new(),
            earlier_bytes: (0, 0),
        }
    }

    /// Queues a call according to its method's kind of delivery.
    #[inline(always)] // For the `oneway` benchmark.
    pub(crate) fn queue_call(&mut self, method: &Method, call: CallFrame<'_>) {
        match method.descriptor.delivery {
            Delivery::Reliable => self.outbound.write_call(method.lane, call),
            Delivery::Latest => self.queue_latest(call),
            Delivery::Unreliable => self.queue_unreliable(call),
        }
    }

    fn queue_latest(&mut self, CallFrame { method, handle, kind, args }: CallFrame<'_>) {
        let caller = if let CallKind::Relayed { caller } = kind { caller } else { 0 };
        self.latest_out.put(LatestKey { handle, method, caller }, args);
    }

    fn queue_unreliable(&mut self, CallFrame { method, handle, kind, args }: CallFrame<'_>) {
        let start = self.unreliable_args.len();
        self.unreliable_args.extend_from_slice(args);
        self.unreliable.push(Unreliable { method, handle, kind, args: start..start + args.len() });
    }

    /// Moves the queued `unreliable` and `latest` calls to the chosen parts onto the main log, so that they arrive
    /// before those parts are removed.
    pub(crate) fn send_reliably(&mut self, is_chosen: impl Fn(Handle) -> bool) {
        for call in self.unreliable.extract_if(.., |call| is_chosen(call.handle)) {
            self.outbound.write(0, call.frame(&self.unreliable_args));
        }
        self.latest_out.send_reliably(&mut self.outbound, is_chosen);
    }

    /// Sends everything that is queued. The `control` frame and the acknowledgements are sent even above the budget.
    /// `fill` may use the bandwidth that the calls leave.
    pub(crate) fn flush(
        &mut self,
        link: &mut dyn Link,
        time: FlushTime,
        control: Option<Frame<'_>>,
        shares_datagrams: bool,
        fill: impl FnOnce(&mut Packer<'_>, &mut Outbound),
    ) {
        let time_ms = millis(time.server_time);
        let mut queued = 0;
        if let Some(conn) = self.conn {
            let backpressure = link.backpressure(conn);
            let allowance = self.pacer.allowance(time.now, backpressure, self.outbound.unflushed_bytes());
            let mut packer = Packer::new(link, conn, [time_ms, self.outbound.position(), time.stamp], allowance);
            self.pack_control(&mut packer, control);
            // `unreliable` calls get only half of the allowance at first, so that they cannot starve `latest` values.
            let reserved = if shares_datagrams || !self.latest_out.is_empty() { allowance / 2 } else { 0 };
            let mut unreliable = self.unreliable.iter().map(|call| call.frame(&self.unreliable_args));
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
        self.unreliable_args.clear();
        self.flush_lanes(link, time_ms);
        self.backlog = queued.max(self.outbound.kept_bytes());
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
            self.send_reliably(|_| true);
            self.outbound.write(0, Frame::Goodbye { reason: &close_reason });
            self.flush_lanes(link, millis(server_time));
        }
        if let Some(conn) = mem::take(&mut self.conn) {
            link.close(conn, close_reason, deliver);
        }
    }

    pub(crate) fn stats(&self, link: &dyn Link) -> Stats {
        let link = self.conn.map(|conn| link.stats(conn)).unwrap_or_default();
        Stats {
            address: link.address,
            round_trip: link.round_trip,
            loss: link.packets_lost as f32 / link.packets_sent.max(1) as f32,
            bytes_sent: self.earlier_bytes.0 + link.bytes_sent,
            bytes_received: self.earlier_bytes.1 + link.bytes_received,
            backlog_bytes: self.backlog,
        }
    }
}
