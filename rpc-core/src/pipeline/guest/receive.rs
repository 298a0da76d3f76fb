//! A client's `poll` and `flush`.

use std::{mem, time::Duration};

use super::mirror::Arrival;
use crate::{
    pipeline::{
        inbound::{Batch, Source},
        outcomes::Named,
        session::{Moment, NEXT_FLUSH, read_goodbye},
    },
    reflection::descriptor::Lent,
    surface::{
        hub::Asker,
        world::{ClientSide, Plumbing, World},
    },
    vocabulary::{
        id::PeerId,
        limits::Limit,
        reason::{LeaveReason, Reason},
    },
    wire::{
        frame::{CallFrame, CallKind, Frame},
        link::{LINGER, LinkEvent},
        notice::Notice,
        varint::{Cursor, Malformed},
    },
};

impl World<ClientSide> {
    pub(crate) fn poll(&mut self, mut lent: Lent<'_>) {
        self.hub.bell.silence();
        self.side.observer.iter_mut().for_each(|observer| observer.sightings.clear());
        self.read_clock();
        self.side.motion.advance(self.objects.server_time);
        self.prepare_for_frame(lent.as_deref_mut());
        self.pay_what_is_owed();
        if let Err(reason) = self.receive(lent.as_deref_mut()) {
            self.move_on_or_end(reason);
        }
        self.write_recording();
        self.fail_overdue_held();
        self.release_held();
        self.fail_overdue_requests();
        self.continue_unless_muted(lent.as_deref_mut());
        self.hub.report_unread_failures(self.objects.server_time);
        self.prepare_for_frame(lent);
    }

    pub(super) fn read_clock(&mut self) {
        self.hub.now = self.hub.platform.now();
        if self.peer_id().is_some() {
            self.objects.server_time = self.objects.server_time.max(self.side.clock.estimate(self.hub.now));
        }
    }

    /// Lets the listeners hear the frame before, and takes back what they and the game wrote.
    #[inline]
    pub(super) fn prepare_for_frame(&mut self, lent: Lent<'_>) {
        self.take_back_writes();
        if self.side.is_muted {
            self.hub.jobs.roots.clear();
        }
        self.settle(lent);
        self.take_back_writes();
    }

    fn receive(&mut self, mut lent: Lent<'_>) -> Result<(), LeaveReason> {
        let (mut events, mut closed) = (mem::take(&mut self.hub.link_events), None);
        self.side.link.receive(&mut events);
        if self.side.connection.ended.is_some() {
            return Ok(());
        }
        for event in events.drain(..) {
            match event {
                LinkEvent::Opened(conn) => self.say_hello(conn),
                LinkEvent::Stream(_, lane, bytes) => self.side.session.inbound.push_stream(lane, &bytes),
                LinkEvent::Datagram(_, bytes, arrived) => self.side.session.inbound.push_datagram(bytes, arrived)?,
                LinkEvent::Closed(_, cause) => closed = Some(cause),
            }
        }
        self.hub.link_events = events;
        self.read_greeting()?;
        while self.side.session.conn.is_some()
            && let Some(batch) = self.side.session.inbound.next()?
        {
            self.side.recorder.iter_mut().for_each(|recorder| recorder.batch(self.hub.now, &batch));
            self.take_batch(&batch, lent.as_deref_mut())?;
            self.side.session.inbound.finish(batch, 0);
            self.run_early(lent.as_deref_mut());
        }
        let side = &mut self.side;
        if side.connection.open.is_some_and(|conn| side.session.inbound.hold_back(&mut *side.link, conn)) {
            self.hub.bell.ring();
        }
        closed.map_or(Ok(()), |cause| self.take_close(cause))?;
        self.run_timers()
    }

    fn take_batch(&mut self, batch: &Batch, mut lent: Lent<'_>) -> Result<(), LeaveReason> {
        let own_stamp = if let Source::Datagram { stamp, .. } = batch.source { Some(stamp) } else { None };
        let mut arrival =
            Arrival { sent: batch.sent, own_stamp, args: &[], may_copy: 64 * batch.frames.len() + (1 << 20) };
        let mut cursor = Cursor(&batch.frames);
        while !cursor.0.is_empty() {
            let (frame, rest) = Frame::read(cursor)?;
            let bytes = mem::replace(&mut cursor, rest).0.len() - rest.0.len();
            if let Some(observer) = &mut self.side.observer
                && observer.take(frame, bytes, &mut arrival)?
            {
                self.decline(frame);
                continue;
            }
            if !frame.is_continuation() {
                self.release_held();
                self.prepare_for_frame(lent.as_deref_mut());
            }
            self.take_frame(frame, batch, &mut arrival, lent.as_deref_mut())?;
        }
        Ok(())
    }

    /// A tool has no method to answer with.
    fn decline(&mut self, frame: Frame<'_>) {
        if let Frame::Call(CallFrame { method, handle, kind: CallKind::Ask { request }, .. }) = frame {
            let asker = Asker { peer: PeerId::SERVER, request, method, handle, lane: 0 };
            ClientSide::answer(self, asker, Err(Reason::NoHandler));
        }
    }

    fn take_frame<'a>(
        &mut self,
        frame: Frame<'a>,
        batch: &Batch,
        arrival: &mut Arrival<'a>,
        lent: Lent<'_>,
    ) -> Result<(), LeaveReason> {
        match (frame, batch.source) {
            (Frame::Call(call), _) => {
                arrival.args = call.args;
                self.take_call(call, batch, lent);
            }
            (Frame::Change { handle, fields, .. }, Source::Lane(0) | Source::Datagram { .. }) => {
                self.change(handle, fields, arrival)?
            }
            (Frame::Answer { request, value }, Source::Lane(_)) => {
                self.take_answer(PeerId::SERVER, request, Ok(value));
                self.continue_unless_muted(lent);
            }
            (Frame::Refusal { request, method, handle, reason }, Source::Lane(_)) => {
                let method = self.side.names.inbound.get(method).ok_or(Malformed("a refusal of no known method"))?;
                let method = method.as_ref().map_or("a method of another build", |&method| &method.name);
                let target = self.store.resolve(handle).map(|at| self.store.part(at).id);
                self.take_refusal(PeerId::SERVER, request, Named { method, target }, reason);
                self.continue_unless_muted(lent);
            }
            (Frame::Stamp(stamp), Source::Lane(0)) => self.side.stamp = stamp,
            (Frame::Appear { object, owner }, Source::Lane(0)) => self.appear(object, owner)?,
            (Frame::Part { object, handle, of, fields }, Source::Lane(0)) => {
                self.add_part(object, handle, of, fields, arrival)?
            }
            (Frame::Owner { object, owner }, Source::Lane(0)) => self.change_owner(object, owner)?,
            (Frame::Vanish { object, despawned }, Source::Lane(0)) => self.vanish(object, despawned)?,
            (Frame::Detach(handle), Source::Lane(0)) => self.detach_part(handle),
            (Frame::Notice(notice), Source::Lane(0)) => match Notice::read(notice) {
                Some(Notice::Synced) => self.side.connection.is_synced = true,
                Some(Notice::Directions(directions)) => self.side.journey.direct(directions),
                Some(Notice::Mismatches(_)) | None => {}
            },
            (Frame::Goodbye { reason }, Source::Lane(0)) => {
                self.side.session.goodbye = Some(read_goodbye(reason).unwrap_or(LeaveReason::ServerClosed));
            }
            (Frame::Pong { ping_sent, held, server_time }, Source::Datagram { arrived, .. }) => {
                self.side.clock.take_pong(ping_sent, held, server_time, arrived);
            }
            (Frame::Ack { lane, batches }, _) => self.side.session.outbound.acknowledge(lane, batches),
            _ => return Err(Malformed("a frame that a server may not send there").into()),
        }
        Ok(())
    }

    fn continue_unless_muted(&mut self, lent: Lent<'_>) {
        if !self.side.is_muted {
            self.run_continuations(lent);
        }
    }

    pub(crate) fn flush(&mut self) {
        if self.peer_id().is_none() || self.side.connection.ended.is_some() {
            return;
        }
        self.read_clock();
        self.pay_what_is_owed();
        let (side, now) = (&mut self.side, self.hub.now);
        let ping = side.clock.ping_if_due(now);
        let moment = Moment { now, server_time: self.objects.server_time, stamp: 0 };
        side.session.flush(&mut *side.link, moment, ping, false, |_, _| {});
        side.link.commit();
        // The game's calls fail at the limit, so only answers to a server that never reads can get here.
        if side.session.backlog / 2 > self.hub.limits.backlog_bytes {
            self.end(LeaveReason::OverLimit(Limit::BacklogBytes));
        }
    }

    /// When, on the platform's clock, there is next something to do even if nothing arrives.
    pub(crate) fn next_duty(&self) -> Option<Duration> {
        let side = &self.side;
        let next_flush = if side.session.has_unsettled() { self.hub.now + NEXT_FLUSH } else { side.clock.next_ping };
        let held = side.held.iter().filter_map(|call| call.reply.as_ref().map(|reply| reply.deadline));
        // A program that never flushes must not spin on a ping that is overdue.
        let next_flush = side.session.conn.map(|_| next_flush.max(self.hub.now + NEXT_FLUSH));
        next_flush.into_iter().chain(side.connection.next_timer()).chain(held).min()
    }

    /// Delivers what was called and says goodbye. Calls that still wait for admission get a little time.
    pub(crate) fn shut_down(&mut self) {
        self.side.is_muted = true;
        let deadline = self.hub.platform.now() + LINGER;
        while self.has_undeliverable_calls() && self.hub.now < deadline && !self.side.link.starves_server() {
            self.hub.platform.park(&self.hub.bell, NEXT_FLUSH);
            self.poll(None);
            self.flush();
        }
        self.flush();
        self.end(LeaveReason::Left);
    }

    fn has_undeliverable_calls(&self) -> bool {
        let side = &self.side;
        let is_cut_off =
            side.session.conn.is_none() && side.session.outbound.unflushed_bytes() + side.session.backlog > 0;
        side.connection.ended.is_none() && (!side.held.is_empty() || is_cut_off)
    }
}
