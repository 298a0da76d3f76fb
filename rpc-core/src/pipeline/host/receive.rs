//! The server's `poll`: takes what the links have, and runs it.

use std::{cmp::Reverse, mem, time::Duration};

use smallvec::SmallVec;

use super::{Timer, prefetch::Work, routes::Route};
use crate::{
    pipeline::{
        inbound::{Batch, Source},
        outcomes::Named,
        session::read_goodbye,
    },
    reflection::{descriptor::Lent, registry::registry},
    state::{meter::Meter, reply::Answer},
    surface::world::{ServerSide, World},
    vocabulary::{limits::Limit, reason::LeaveReason, route::RunsOn},
    wire::{
        frame::{CallFrame, Frame},
        link::LinkEvent,
        notice::Notice,
        varint::{Cursor, Malformed},
    },
};

/// After a longer gap between two polls, clients are not blamed for what piled up.
const STALL: Duration = Duration::from_secs(1);

/// How many calls are read before the first of them runs.
const STRETCH: usize = 256;

/// Calls that follow one another in a batch, each with the length of its frame.
type Calls<'a> = SmallVec<[(CallFrame<'a>, usize); STRETCH]>;

impl World<ServerSide> {
    pub(crate) fn poll(&mut self, mut lent: Lent<'_>) {
        self.hub.bell.silence();
        self.read_clock();
        let gap = self.hub.now.saturating_sub(mem::replace(&mut self.side.polled_at, self.hub.now));
        if gap > STALL {
            self.side.peers.iter_mut().for_each(|peer| peer.guard.excuse(gap, Duration::ZERO, self.hub.now));
        }
        self.publish_changes();
        self.release_orphans();
        self.forget_the_departed();
        self.settle(lent.as_deref_mut());
        self.pay_what_is_owed();
        self.run_continuations(lent.as_deref_mut());

        self.take_link_events();
        self.serve_peers(lent.as_deref_mut());
        self.remove_leavers();
        self.answer_visitors(lent.as_deref_mut());
        self.run_timers(lent.as_deref_mut());
        self.fail_overdue_requests();
        self.remove_leavers();

        self.run_continuations(lent.as_deref_mut());
        self.hub.report_unread_failures(self.objects.server_time);
        self.publish_changes();
        self.settle(lent);
        self.side.peers.departures_heard = self.side.peers.departed.len();
        Meter::time_in_poll(self.hub.platform.now().saturating_sub(self.hub.now));
    }

    fn take_link_events(&mut self) {
        let mut events = mem::take(&mut self.hub.link_events);
        for is_local in [false, true] {
            self.side.routes.link_mut(is_local).receive(&mut events);
            events.drain(..).for_each(|event| self.take_link_event(is_local, event));
        }
        self.hub.link_events = events;
    }

    fn take_link_event(&mut self, is_local: bool, event: LinkEvent) {
        let (LinkEvent::Opened(conn)
        | LinkEvent::Stream(conn, ..)
        | LinkEvent::Datagram(conn, ..)
        | LinkEvent::Closed(conn, _)) = event;
        let route = Route { is_local, conn };
        let Some(slot) = self.side.routes.peer(route) else { return self.take_visitor_event(route, event) };
        let inbound = &mut self.side.peers.wake(slot).session.inbound;
        match event {
            LinkEvent::Stream(_, lane, bytes) => inbound.push_stream(lane, &bytes),
            LinkEvent::Datagram(_, bytes, arrived) => {
                if let Err(malformed) = inbound.push_datagram(bytes, arrived) {
                    self.side.peers.dismiss(slot, malformed.into());
                }
            }
            LinkEvent::Closed(_, cause) => self.lose_connection(slot, route, &cause),
            LinkEvent::Opened(_) => {}
        }
    }

    fn serve_peers(&mut self, mut lent: Lent<'_>) {
        let mut with_input = mem::take(&mut self.side.peers.with_input);
        with_input.retain(|&slot| {
            let has_more = self.serve_peer(slot, lent.as_deref_mut()).unwrap_or_else(|reason| {
                self.side.peers.dismiss(slot, reason);
                false
            });
            let peer = &mut self.side.peers[slot];
            peer.has_input = has_more;
            let link = self.side.routes.link_mut(peer.is_local);
            if peer.session.conn.is_some_and(|conn| peer.session.inbound.hold_back(link, conn)) || has_more {
                self.hub.bell.ring();
            }
            if peer.session.owes_acknowledgement() {
                self.side.peers.touch(slot);
            }
            if !has_more {
                self.leave_if_closed(slot, lent.as_deref_mut());
            }
            has_more
        });
        self.side.peers.with_input = with_input;
    }

    /// Runs one client's messages, up to its share of a poll. Says whether it may have more.
    fn serve_peer(&mut self, slot: usize, mut lent: Lent<'_>) -> Result<bool, LeaveReason> {
        let mut share = self.hub.limits.messages_per_poll;
        while share > 0 && self.side.peers[slot].leaving.is_none() {
            let Some(batch) = self.side.peers[slot].session.inbound.next()? else { return Ok(false) };
            self.side.peers[slot].guard.refill(self.hub.now);
            if batch.frames.is_empty() {
                return Err(Malformed("a batch is empty").into());
            }
            let (mut cursor, sent) = (Cursor(&batch.frames), batch.sent.min(self.objects.server_time));
            while !cursor.0.is_empty() && share > 0 && self.side.peers[slot].leaving.is_none() {
                let mut calls = Calls::new();
                while calls.len() < share.min(STRETCH) {
                    let before = cursor.0.len();
                    let Some(call) = CallFrame::read_if_next(&mut cursor) else { break };
                    self.prefetch_call(&call);
                    calls.push((call, before - cursor.0.len()));
                }
                share -= calls.len().max(1);
                if calls.is_empty() {
                    cursor = self.take_other(slot, &batch, cursor, lent.as_deref_mut())?;
                } else {
                    self.take_calls(slot, &calls, sent, lent.as_deref_mut())?;
                }
            }
            let unread = cursor.0.len();
            self.side.peers[slot].session.inbound.finish(batch, unread);
        }
        Ok(self.side.peers[slot].leaving.is_none())
    }

    #[inline(never)]
    fn take_calls(
        &mut self,
        slot: usize,
        calls: &[(CallFrame<'_>, usize)],
        sent: Duration,
        mut lent: Lent<'_>,
    ) -> Result<(), LeaveReason> {
        let (mut answer, mut rounded) = (Answer::default(), Vec::new());
        for (turn, &(call, bytes)) in calls.iter().enumerate() {
            self.prefetch_for(Work::Call, calls, turn, |(call, _)| *self.store.guess(call.handle));
            self.settle(lent.as_deref_mut());
            let peer = &mut self.side.peers[slot];
            if peer.leaving.is_some() {
                break;
            }
            peer.guard.count_bytes(bytes).map_err(LeaveReason::OverLimit)?;
            let args = if peer.rounds_floats { self.round_floats(call, &mut rounded) } else { call.args };
            self.admit(slot, CallFrame { args, ..call }, sent, lent.as_deref_mut(), &mut answer);
        }
        Ok(())
    }

    /// A call's arguments in their exact form. Those that do not fit stay as they are, and are refused in turn.
    #[cold]
    fn round_floats<'a>(&self, call: CallFrame<'a>, buffer: &'a mut Vec<u8>) -> &'a [u8] {
        buffer.clear();
        let method = registry().methods.get(call.method).filter(|_| call.args.len() <= self.hub.limits.message_bytes);
        let fits = method.is_some_and(|method| (method.descriptor.recode)(call.args, buffer, self.hub.rules).is_ok());
        if fits { buffer } else { call.args }
    }

    /// Takes a frame that is no call, and gives what follows it.
    #[inline(never)]
    fn take_other<'a>(
        &mut self,
        slot: usize,
        batch: &Batch,
        cursor: Cursor<'a>,
        mut lent: Lent<'_>,
    ) -> Result<Cursor<'a>, LeaveReason> {
        self.settle(lent.as_deref_mut());
        let ((frame, rest), peer) = (Frame::read(cursor)?, &mut self.side.peers[slot]);
        peer.guard.count_bytes(cursor.0.len() - rest.0.len()).map_err(LeaveReason::OverLimit)?;
        let from = peer.id;
        match (frame, batch.source) {
            (Frame::Answer { request, value }, Source::Lane(_)) => {
                self.take_answer(from, request, Ok(value));
                self.run_continuations(lent);
            }
            (Frame::Refusal { request, method, handle, reason }, Source::Lane(_)) => {
                let method = registry().methods.get(method).ok_or(Malformed("a refusal of no known method"))?;
                if method.descriptor.to == RunsOn::Server {
                    return Err(Malformed("a refusal of a method that runs only on the server").into());
                }
                if request == 0 && !peer.guard.count_report() {
                    return Ok(rest);
                }
                let target = self.store.resolve(handle).map(|at| self.store.part(at).id);
                self.take_refusal(from, request, Named { method: &method.name, target }, reason);
                self.run_continuations(lent);
            }
            (Frame::Goodbye { reason }, Source::Lane(_)) => {
                peer.session.goodbye = Some(read_goodbye(reason).unwrap_or(LeaveReason::Left));
            }
            (Frame::Notice(notice), Source::Lane(0)) => {
                if let Some(Notice::Mismatches(clashes)) = Notice::read(notice)
                    && !mem::replace(&mut peer.has_reported, true)
                {
                    self.report_clashes(from, &clashes);
                }
            }
            (Frame::Ping { sent }, Source::Datagram { arrived, .. }) => {
                self.side.peers.touch(slot).ping = Some((sent, arrived))
            }
            (Frame::Ack { lane, batches }, _) => {
                self.side.peers.touch(slot).session.outbound.acknowledge(lane, batches)
            }
            _ => return Err(Malformed("a frame that a client may not send there").into()),
        }
        Ok(rest)
    }

    fn run_timers(&mut self, mut lent: Lent<'_>) {
        while self.side.timers.peek().is_some_and(|Reverse((at, _))| *at <= self.hub.now) {
            let Some(Reverse((_, timer))) = self.side.timers.pop() else { break };
            match timer {
                Timer::Hello(route) => self.time_out_visitor(route, Limit::HelloTimeout),
                Timer::Approval(route) => self.time_out_visitor(route, Limit::ApprovalTimeout),
                Timer::Grace(peer) => self.end_grace(peer),
                Timer::Rate(peer) => {
                    if let Some(slot) =
                        self.side.peers.slot_of(peer).filter(|&slot| self.side.peers[slot].leaving.is_none())
                    {
                        self.run_delayed(slot, false, lent.as_deref_mut());
                    }
                }
                Timer::Seat(ticket) => _ = self.side.door.release_seat(ticket),
                Timer::Farewell(token) => _ = self.side.door.farewells.remove(&token),
                Timer::Bans => self.watch_bans(),
            }
        }
    }
}
