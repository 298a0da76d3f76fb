//! Carries out calls on the server: runs them here, broadcasts them, or sends them to one client.

use std::mem;

use super::Host;
use crate::{
    pipeline::{dispatch::Run, outcomes::write_outcome},
    reflection::descriptor::{Lent, Occasion, Ran},
    state::{
        jobs::{Job, Outgoing},
        meter::Direction,
        pending::Asked,
        reply::Answer,
        store::PartRef,
    },
    surface::{
        hub::Asker,
        world::{Plumbing, ServerSide, World},
    },
    vocabulary::{
        id::{Handle, PeerId},
        reason::Reason,
        route::{Delivery, RunsOn},
    },
    wire::frame::{CallFrame, CallKind},
};

impl Plumbing for ServerSide {
    type State = Host;
    const IS_SERVER: bool = true;

    #[inline]
    fn submit(world: &mut World<Self>, call: &mut Outgoing) {
        if world.hub.jobs.is_busy() {
            world.hub.jobs.push(Job::Call(call.take()));
        } else {
            world.run_in_turn(None, |world, lent| Self::perform(world, call, lent));
        }
    }

    fn perform(world: &mut World<Self>, call: &mut Outgoing, lent: Lent<'_>) {
        if let Err(reason) = world.carry_out(call, lent) {
            world.fail(call, reason);
        }
    }

    /// A handler may reveal its own object, whose snapshot cannot then be taken from the value.
    #[inline]
    fn before_lending(world: &mut World<Self>, at: PartRef) {
        if !world.side.interest.is_seen(world.store.part(at).object) {
            world.publish_changes();
            world.capture_if_stale(at);
        }
    }

    fn answer(world: &mut World<Self>, to: Asker, outcome: Result<&[u8], Reason>) {
        if to.peer == PeerId::SERVER {
            world.take_answer(to.peer, to.request, outcome);
        } else if let Some(slot) = world.side.peers.slot_of(to.peer) {
            world.publish_changes();
            write_outcome(&mut world.side.peers.touch(slot).session.outbound, to, outcome);
        }
    }
}

impl World<ServerSide> {
    fn carry_out(&mut self, call: &mut Outgoing, lent: Lent<'_>) -> Result<(), Reason> {
        if let Some(to) = call.abroad.take() {
            return self.export(call, *to);
        }
        let method = call.method;
        let at = self.store.find(call.target, method.of).ok_or(Reason::NoTarget)?;
        let object = self.store.part(at).object;
        let recipient = match (method.descriptor.to, call.to) {
            (RunsOn::Peer, to) => return self.send_to_peer(call, at, to.unwrap_or(self.store.objects[object].owner)),
            (RunsOn::All, Some(peer)) => Some(self.recipient(peer, object)?),
            (RunsOn::All, None) | (RunsOn::Server, _) => None,
        };
        let occasion = Occasion { target: call.target, caller: PeerId::SERVER, sent: self.server_time };
        let mut answer = Answer::default();
        let run = Run { at, method, occasion, args: &call.args };
        self.run_here(&run, recipient, lent, &mut answer).map_err(|reason| *reason)?;
        if let Some(reply) = call.reply.take() {
            let request =
                self.hub.requests.open(Asked { slot: reply.slot, peer: PeerId::SERVER, deadline: reply.deadline });
            let asker = Asker { peer: PeerId::SERVER, request, method: method.index, handle: Handle(0), lane: 0 };
            self.conclude(&asker, &run, &mut answer);
        }
        Ok(())
    }

    fn recipient(&mut self, peer: PeerId, object: usize) -> Result<usize, Reason> {
        let slot = self.side.peers.slot_of(peer).ok_or(Reason::NoRecipient)?;
        if !self.side.interest.sees(slot, object) {
            // It may be loading still, or have come near in this frame.
            self.change_sight(|interest| interest.refresh(slot, object));
        }
        if self.side.interest.sees(slot, object) { Ok(slot) } else { Err(Reason::NoRecipient) }
    }

    fn send_to_peer(&mut self, call: &mut Outgoing, at: PartRef, peer: PeerId) -> Result<(), Reason> {
        let slot = self.recipient(peer, self.store.part(at).object)?;
        let kind = self.await_answer(call, peer)?;
        if call.method.descriptor.delivery == Delivery::Reliable {
            self.publish_changes();
        }
        let frame = CallFrame { method: call.method.index, handle: self.store.part(at).handle, kind, args: &call.args };
        self.side.peers.session(slot).put_call(call.method, frame);
        self.side.peers[slot].guard.reportable_calls += 1;
        self.side.meter.count(call.method, Direction::Out, 1, call.args.len());
        Ok(())
    }

    /// Runs a method's body and, if it is `to = all` and did not panic, sends it on: to `only`, or to all who see it.
    #[inline(always)]
    pub(super) fn run_here(&mut self, run: &Run<'_>, only: Option<usize>, lent: Lent<'_>, answer: &mut Answer) -> Ran {
        let descriptor = run.method.descriptor;
        let is_broadcast = descriptor.to == RunsOn::All;
        if is_broadcast && descriptor.delivery == Delivery::Reliable {
            self.publish_changes();
            self.show_to_those_loading(self.store.part(run.at).object);
        }
        self.invoke(run, lent, answer)?;
        self.announce_call(run);
        if is_broadcast {
            self.broadcast(run, only);
        }
        Ok(())
    }

    fn broadcast(&mut self, run: &Run<'_>, only: Option<usize>) {
        let (method, part) = (run.method, self.objects.store.part(run.at));
        let (object, handle) = (part.object, part.handle);
        let is_reliable = method.descriptor.delivery == Delivery::Reliable;
        if is_reliable && method.lane != 0 {
            self.publish_changes();
        }
        let kind = match self.side.origin.peer_number(run.occasion.caller) {
            0 => CallKind::Plain,
            caller => CallKind::Relayed { caller },
        };
        let mut recipients = mem::take(&mut self.side.scratch.recipients);
        recipients.clear();
        match only {
            Some(slot) => recipients.extend(self.side.interest.sees(slot, object).then_some(slot as u32)),
            None => recipients.extend_from_slice(self.side.interest.viewers(object)),
        }
        let frame = CallFrame { method: method.index, handle, kind, args: run.args };
        for &slot in &recipients {
            self.side.peers.session(slot as usize).put_call(method, frame);
            self.side.peers[slot as usize].guard.reportable_calls += 1;
        }
        self.side.meter.count(method, Direction::Out, recipients.len(), run.args.len());
        if is_reliable && method.lane == 0 && self.store.has_dirty() {
            self.publish(&recipients, run.args);
        }
        self.side.scratch.recipients = recipients;
    }
}
