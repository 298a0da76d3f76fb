//! A client's calls: those that it makes, and those that it is sent.

use std::time::Duration;

use super::Guest;
use crate::{
    pipeline::{dispatch::Run, inbound::Batch, latest::Key, outcomes::write_outcome},
    reflection::{
        descriptor::{Lent, Occasion},
        names::Theirs,
        registry::Method,
    },
    state::{jobs::Outgoing, reply::Answer, store::PartRef},
    surface::{
        calling::check_size,
        hub::Asker,
        world::{ClientSide, Plumbing, World},
    },
    vocabulary::{
        codec::{self, Encoded},
        id::{Handle, PeerId},
        limits::Limit,
        reason::Reason,
        route::{Callers, Delivery, RunsOn},
    },
    wire::frame::{CallFrame, CallKind},
};

const MOST_EARLY: usize = 1_024;
/// What a held call counts against `backlog_bytes`, beyond its arguments.
const HELD_OVERHEAD: usize = 64;

/// A datagram's call whose target has not appeared yet.
pub(super) struct Early {
    after: u64,
    sent: Duration,
    method: usize,
    handle: Handle,
    kind: CallKind,
    args: Encoded,
}

impl Plumbing for ClientSide {
    type State = Guest;
    const IS_SERVER: bool = false;

    #[inline(always)]
    fn submit(world: &mut World<Self>, call: &mut Outgoing) {
        let side = &world.side;
        if side.session.backlog + side.session.outbound.unflushed_bytes() + side.held_bytes + call.args.len()
            > world.hub.limits.backlog_bytes
        {
            world.fail(call, Reason::OverLimit(Limit::BacklogBytes));
        } else if side.held.is_empty() && world.is_its_turn(call) {
            Self::perform(world, call, None);
        } else {
            world.hold(call.take());
        }
    }

    #[inline(always)]
    fn perform(world: &mut World<Self>, call: &mut Outgoing, _: Lent<'_>) {
        if let Err(reason) = world.send_call(call) {
            world.fail(call, reason);
        }
    }

    fn answer(world: &mut World<Self>, to: Asker, outcome: Result<&[u8], Reason>) {
        if world.side.connection.ended.is_none() {
            write_outcome(&mut world.side.session.outbound, to, outcome);
        }
    }
}

impl World<ClientSide> {
    /// While the world is loading, a target that is not here may yet come.
    #[inline]
    fn is_its_turn(&self, call: &Outgoing) -> bool {
        let connection = &self.side.connection;
        connection.is_synced || connection.ended.is_some() || self.store.find(call.target, call.method.of).is_some()
    }

    #[cold]
    fn hold(&mut self, call: Outgoing) {
        self.side.held_bytes += call.args.len() + HELD_OVERHEAD;
        self.side.held.push_back(call);
    }

    #[inline]
    pub(super) fn release_held(&mut self) {
        while let Some(call) = self.side.held.front() {
            if !self.is_its_turn(call) {
                break;
            }
            self.side.held_bytes -= call.args.len() + HELD_OVERHEAD;
            self.side.held.pop_front().into_iter().for_each(|mut call| ClientSide::perform(self, &mut call, None));
        }
    }

    /// A held call whose time is up is never sent.
    pub(super) fn fail_overdue_held(&mut self) {
        let now = self.hub.now;
        for call in std::mem::take(&mut self.side.held) {
            if call.reply.as_ref().is_some_and(|reply| reply.deadline <= now) {
                self.side.held_bytes -= call.args.len() + HELD_OVERHEAD;
                self.fail(&call, Reason::TimedOut);
            } else {
                self.side.held.push_back(call);
            }
        }
    }

    #[inline(always)]
    fn send_call(&mut self, call: &mut Outgoing) -> Result<(), Reason> {
        let method = call.method;
        if let Some(reason) = &self.side.connection.ended {
            return Err(Reason::NotConnected(reason.clone()));
        }
        if self.side.is_replay {
            return Err(Reason::NoServer("a recording takes no calls".into()));
        }
        if method.descriptor.from == Callers::Server {
            return Err(Reason::WrongDirection);
        }
        let Theirs { index, other_arity } =
            self.side.names.theirs(method).map_err(|why| Reason::Mismatch(why.into()))?;
        if let Some(count) = other_arity {
            codec::fit_arguments(&std::mem::take(&mut call.args), count.into(), &mut call.args);
        }
        let Some(handle) = self.store.handle_of(call.target, method.of) else { return Err(Reason::NoTarget) };
        // A held call was measured before the server's limit was known.
        check_size(method, &call.args, self.hub.sendable_bytes)?;
        let kind = self.await_answer(call, PeerId::SERVER)?;
        self.side.session.put_call(method, CallFrame { method: index, handle, kind, args: &call.args });
        Ok(())
    }

    pub(super) fn take_call(&mut self, call: CallFrame<'_>, batch: &Batch, lent: Lent<'_>) {
        let is_ahead = batch.is_datagram() && batch.after > self.side.session.inbound.position();
        if !is_ahead || self.store.resolve(call.handle).is_some() {
            return self.run_call(call, batch.sent, lent);
        }
        if self.side.early.len() == MOST_EARLY {
            self.side.early.pop_front();
        }
        let CallFrame { method, handle, kind, args } = call;
        let args = Encoded::from_slice(args);
        self.side.early.push_back(Early { after: batch.after, sent: batch.sent, method, handle, kind, args });
    }

    /// Runs the datagram calls that the main log has caught up with.
    pub(super) fn run_early(&mut self, mut lent: Lent<'_>) {
        while self.side.early.front().is_some_and(|early| early.after <= self.side.session.inbound.position()) {
            let Some(Early { sent, method, handle, kind, args, .. }) = self.side.early.pop_front() else { break };
            self.prepare_for_frame(lent.as_deref_mut());
            self.run_call(CallFrame { method, handle, kind, args: &args }, sent, lent.as_deref_mut());
        }
    }

    fn run_call(&mut self, call: CallFrame<'_>, sent: Duration, lent: Lent<'_>) {
        if self.side.is_muted || self.side.link.is_seeking() {
            return;
        }
        let asker =
            Asker { peer: PeerId::SERVER, request: call.request(), method: call.method, handle: call.handle, lane: 0 };
        let method = match self.side.names.inbound.get(call.method) {
            Some(Ok(method)) => *method,
            unusable => {
                let (name, why) = match unusable {
                    Some(Err(unusable)) => (unusable.name.clone(), unusable.why.clone()),
                    _ => (format!("method {}", call.method), "the server's table has no method of that number".into()),
                };
                return self.refuse(asker, name.into(), None, Reason::Mismatch(why));
            }
        };
        let (asker, name) = (Asker { lane: method.lane, ..asker }, method.name.as_str());
        let at = match self.check_call(method, call) {
            Ok(Some(at)) => at,
            Ok(None) => return,
            Err(Reason::NoTarget) if method.descriptor.delivery != Delivery::Reliable => return,
            Err(reason) => return self.refuse(asker, name.into(), None, reason),
        };
        let caller = match call.kind {
            CallKind::Relayed { caller } | CallKind::Latest { caller, .. } => self.side.origin.peer(caller),
            CallKind::Plain | CallKind::Ask { .. } => PeerId::SERVER,
        };
        let (target, mut fitted) = (self.store.part(at).id, Vec::new());
        if self.side.names.theirs(method).is_ok_and(|theirs| theirs.other_arity.is_some()) {
            codec::fit_arguments(call.args, method.descriptor.args.len(), &mut fitted);
        }
        let args = if fitted.is_empty() { call.args } else { &fitted };
        let (run, mut answer) =
            (Run { at, method, occasion: Occasion { target, caller, sent }, args }, Answer::default());
        let result = self.run_in_turn(lent, |world, lent| world.invoke(&run, lent, &mut answer));
        self.take_back_writes();
        match result {
            Ok(()) => {
                // Its listeners wait in the queue until the server's changes have been applied.
                self.announce_call(&run);
                self.conclude(&asker, &run, &mut answer);
            }
            Err(reason) => self.refuse(asker, name.into(), Some(target), *reason),
        }
    }

    /// `None` for a `latest` call that is not the newest.
    fn check_call(&mut self, method: &Method, call: CallFrame<'_>) -> Result<Option<PartRef>, Reason> {
        if method.descriptor.to == RunsOn::Server {
            return Err(Reason::WrongDirection);
        }
        let store = &self.objects.store;
        let at = store.resolve(call.handle).filter(|at| at.of() == method.of).ok_or(Reason::NoTarget)?;
        check_size(method, call.args, self.hub.limits.message_bytes)?;
        if method.descriptor.returns.is_some() {
            self.check_owed(PeerId::SERVER)?;
        }
        let CallKind::Latest { caller, stamp } = call.kind else { return Ok(Some(at)) };
        let key = Key { handle: call.handle, method: method.index, caller };
        Ok(self.side.session.latest_in.accept(key, stamp, |handle| store.resolve(handle).is_some()).map(|_| at))
    }
}
