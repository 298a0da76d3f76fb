//! All that one client and its server have under way, in both directions. It outlives a lost connection.

use std::{mem, net::SocketAddr, ops::Range, time::Duration};

use super::{
    datagrams::{Pace, Packer},
    inbound::Inbound,
    latest::{Key, LatestIn, LatestOut},
    outbound::Outbound,
};
use crate::{
    reflection::registry::Method,
    vocabulary::{
        codec::{self, Rules},
        id::Handle,
        reason::{LeaveReason, Reason},
        route::Delivery,
    },
    wire::{
        frame::{CallFrame, CallKind, Frame},
        greeting::{self, millis},
        link::{ConnId, Link},
    },
};

/// After taking this much, a receiver acknowledges without waiting for the next ping.
const ACKNOWLEDGE_BYTES: usize = 64 << 10;
/// How soon `wait` returns while something waits for room or for its rest.
pub(crate) const NEXT_FLUSH: Duration = Duration::from_millis(20);
/// No honest reason is longer.
const REASON_BYTES: usize = 1_024;

/// What has been measured on one client's connection.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The other side's address at present; `None` for a local client, or while it resumes.
    pub address: Option<SocketAddr>,
    /// The smoothed round trip.
    pub round_trip: Duration,
    /// The share of this side's packets that were lost, from 0 to 1, over the whole connection.
    pub loss: f32,
    /// Bytes sent, with all of QUIC's overhead.
    pub bytes_sent: u64,
    /// Bytes received, likewise.
    pub bytes_received: u64,
    /// Reliable bytes that the other side is not yet known to have taken.
    pub backlog_bytes: usize,
}

/// When a flush happens, and what its datagrams carry.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) now: Duration,
    pub(crate) server_time: Duration,
    pub(crate) stamp: u64,
}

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
    /// `None` while it waits to be resumed.
    pub(crate) conn: Option<ConnId>,
    pub(crate) inbound: Inbound,
    pub(crate) outbound: Outbound,
    pub(crate) latest_in: LatestIn,
    pub(crate) pace: Pace,
    /// Reliable bytes not known to have been taken, as of the last flush.
    pub(crate) backlog: usize,
    /// What the other side said before it went.
    pub(crate) goodbye: Option<LeaveReason>,
    latest_out: LatestOut,
    unreliable: Vec<Unreliable>,
    unreliable_args: Vec<u8>,
    /// The bytes sent and received on connections before this one.
    earlier_bytes: (u64, u64),
}

impl Session {
    pub(crate) fn new(most_batch_bytes: usize, budget: u32, first_stamp: u64) -> Self {
        Self {
            conn: None,
            inbound: Inbound::new(most_batch_bytes),
            outbound: Outbound::new(),
            latest_in: LatestIn::default(),
            pace: Pace::new(budget),
            backlog: 0,
            goodbye: None,
            latest_out: LatestOut::new(first_stamp),
            unreliable: Vec::new(),
            unreliable_args: Vec::new(),
            earlier_bytes: (0, 0),
        }
    }

    /// Queues a call in its method's delivery class.
    #[inline(always)]
    pub(crate) fn put_call(&mut self, of: &Method, call: CallFrame<'_>) {
        match of.descriptor.delivery {
            Delivery::Reliable => self.outbound.write_call(of.lane, call),
            Delivery::Latest => self.put_latest(call),
            Delivery::Unreliable => self.put_unreliable(call),
        }
    }

    fn put_latest(&mut self, CallFrame { method, handle, kind, args }: CallFrame<'_>) {
        let caller = if let CallKind::Relayed { caller } = kind { caller } else { 0 };
        self.latest_out.put(Key { handle, method, caller }, args);
    }

    fn put_unreliable(&mut self, CallFrame { method, handle, kind, args }: CallFrame<'_>) {
        let start = self.unreliable_args.len();
        self.unreliable_args.extend_from_slice(args);
        self.unreliable.push(Unreliable { method, handle, kind, args: start..start + args.len() });
    }

    /// Moves the calls that would go by datagram to these parts onto the main log, ahead of their end.
    pub(crate) fn send_ahead(&mut self, is_chosen: impl Fn(Handle) -> bool) {
        for call in self.unreliable.extract_if(.., |call| is_chosen(call.handle)) {
            self.outbound.write(0, call.frame(&self.unreliable_args));
        }
        self.latest_out.settle(&mut self.outbound, is_chosen);
    }

    /// Sends what has been queued. `control` goes whatever the allowance, and with it the
    /// acknowledgements; `fill` may use what the calls leave.
    pub(crate) fn flush(
        &mut self,
        link: &mut dyn Link,
        at: Moment,
        control: Option<Frame<'_>>,
        shares_datagrams: bool,
        fill: impl FnOnce(&mut Packer<'_>, &mut Outbound),
    ) {
        let time_ms = millis(at.server_time);
        let mut queued = 0;
        if let Some(conn) = self.conn {
            let pressure = link.pressure(conn);
            let allowance = self.pace.allowance(at.now, pressure.datagram_wait, self.outbound.unflushed_bytes());
            let mut packer = Packer::new(link, conn, [time_ms, self.outbound.position(), at.stamp], allowance);
            self.pack_control(&mut packer, control);
            // Effects must not crowd out the values that have to arrive.
            let reserved = if shares_datagrams || !self.latest_out.is_empty() { allowance / 2 } else { 0 };
            let mut effects = self.unreliable.iter().map(|call| call.frame(&self.unreliable_args));
            let mut pack_effects = |packer: &mut Packer<'_>, reserved: usize| {
                while let Some(effect) = (packer.room() > reserved).then(|| effects.next()).flatten() {
                    packer.pack(effect);
                }
            };
            pack_effects(&mut packer, reserved);
            self.latest_out.flush(at.now, &mut packer, &mut self.outbound);
            fill(&mut packer, &mut self.outbound);
            pack_effects(&mut packer, 0);
            self.pace.spend(packer.finish());
            queued = pressure.queued_bytes + self.outbound.unflushed_bytes();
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
        control.into_iter().for_each(|frame| packer.pack(frame));
        if self.owes_acknowledgement() || (control.is_some() && self.outbound.keeps) {
            self.inbound.unacknowledged = 0;
            let taken = self.inbound.taken().enumerate().filter(|&(_, batches)| batches > 0);
            taken.for_each(|(lane, batches)| packer.pack(Frame::Ack { lane, batches }));
        }
    }

    pub(crate) fn owes_acknowledgement(&self) -> bool {
        self.outbound.keeps && self.inbound.unacknowledged >= ACKNOWLEDGE_BYTES
    }

    /// Whether a later flush has something to send even if nothing more is called.
    pub(crate) fn has_unsettled(&self) -> bool {
        !self.latest_out.is_empty()
    }

    /// Goes on over a new connection, from the batches that the other side has taken.
    pub(crate) fn resume(&mut self, link: &mut dyn Link, conn: ConnId, taken: &[u64]) {
        self.conn = Some(conn);
        self.outbound.resend(taken, |lane, priority, bytes| link.send(conn, lane, priority, bytes));
    }

    /// Lets go of the connection, and gives it.
    pub(crate) fn detach(&mut self, link: &dyn Link) -> Option<ConnId> {
        let Stats { bytes_sent, bytes_received, .. } = self.stats(link);
        self.earlier_bytes = (bytes_sent, bytes_received);
        self.conn.take()
    }

    /// Delivers what was called, unless the other side has stopped taking it, and says why it is over.
    pub(crate) fn close(&mut self, link: &mut dyn Link, server_time: Duration, reason: &LeaveReason) {
        let (farewell, deliver) = (greeting::farewell(reason), *reason != LeaveReason::TooSlow);
        if deliver {
            self.send_ahead(|_| true);
            self.outbound.write(0, Frame::Goodbye { reason: &farewell });
            self.flush_lanes(link, millis(server_time));
        }
        if let Some(conn) = mem::take(&mut self.conn) {
            link.close(conn, farewell, deliver);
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

/// Reads a peer's last words, if they are any that this build knows.
pub(crate) fn read_goodbye(bytes: &[u8]) -> Option<LeaveReason> {
    (bytes.len() <= REASON_BYTES).then(|| codec::decode(bytes, Rules::default()).ok()).flatten()
}

pub(crate) fn read_refusal(bytes: &[u8]) -> Reason {
    let known = (bytes.len() <= REASON_BYTES).then(|| codec::decode(bytes, Rules::default()).ok()).flatten();
    known.unwrap_or_else(|| Reason::BadValue("the other side gave a reason that this build does not know".into()))
}
