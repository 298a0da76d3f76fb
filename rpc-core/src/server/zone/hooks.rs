//! What `farcall-cluster` can do to a server, and a game cannot.

use std::{any::Any, collections::VecDeque, mem, sync::Arc};

use super::{
    ZoneState,
    journal::Changes,
    loader::Loaded,
    logins::PendingLogin,
    zone_call::{OutgoingZoneCall, ZoneCall},
};
use crate::{
    codec::Value,
    events::{Emitter, Fault},
    link::{LinkCloser, WakeSignal},
    rpc::{Reply, ZoneTarget},
    schema::ValueForms,
    server::{admission::PassReader, state::ServerState},
    store::saved::{self, SaveNeeds, SavedObject},
    types::{AnyId, CallError, LeaveReason, PeerId, Reason, Refusal, Result},
    wire::{HandshakeResponse, RedirectTargets},
    world::{Caller, ServerSide, SpawnData, World},
};

/// A server, as its zone sees it. Use it only between polls.
pub struct ZoneHooks<'a>(pub &'a mut World<ServerSide>);

impl<'a> ZoneHooks<'a> {
    /// From now on changes to durable objects are recorded, and approved clients wait for [`accept`](Self::accept).
    pub fn become_zone(&mut self, read_pass: PassReader) {
        self.0.side.zone = Some(ZoneState::new(read_pass));
    }

    /// The signal that ends the server's `wait`.
    pub fn wake_signal(&self) -> Arc<WakeSignal> {
        self.0.env.wake().clone()
    }

    /// Returns what another thread needs to disconnect all players.
    pub fn link_closers(&self) -> Vec<LinkCloser> {
        self.0.side.connections.link_closers()
    }

    /// Runs the queued jobs, and returns what has changed since the last time, or why it cannot be saved.
    pub fn take_changes(&mut self) -> Result<Changes, String> {
        self.0.run_queued(None);
        self.0.ordered().take_saved_changes()
    }

    /// Says why [`restore`](Self::restore) would fail, if it would.
    pub fn check(&self, id: AnyId, bytes: &[u8]) -> Result<(), String> {
        self.read(id, bytes).map(drop)
    }

    /// Returns what another zone's build needs in order to read this player's save.
    pub fn save_needs(&self, peer: PeerId) -> SaveNeeds {
        SaveNeeds::of_player(&self.0.store, peer)
    }

    fn read(&self, id: AnyId, bytes: &[u8]) -> Result<SavedObject, String> {
        let stored = match self.0.store.find_object(id) {
            None => saved::read(bytes, self.0.env.options().of_any_size()),
            Some(_) => Err("another object has its id".into()),
        };
        stored.map_err(|why| format!("the stored object {id} is kept, but cannot be read: {why}"))
    }

    /// Brings a stored object into the world, or says why it cannot be read. An unreadable object stays in the ledger
    /// as it is. A child waits for its parent, so call [`finish_restoring`](Self::finish_restoring) after the last one.
    pub fn restore(&mut self, id: AnyId, bytes: &[u8], owner: PeerId) -> Result<(), String> {
        let loaded = (id, self.read(id, bytes)?, owner);
        let World { objects, side, .. } = &mut *self.0;
        let ready = side.zone.as_mut().and_then(|zone| zone.loader.offer(loaded, &objects.store));
        self.create_with_children(ready.into_iter().collect());
        Ok(())
    }

    /// Brings the children whose parents were not among the restored objects into the world, without a parent.
    pub fn finish_restoring(&mut self) {
        for parent in self.0.side.zone.as_ref().map(|zone| zone.loader.missing_parents()).unwrap_or_default() {
            let children = self.0.side.zone.as_mut().map(|zone| zone.loader.take_children_of(parent));
            self.create_with_children(children.unwrap_or_default().into());
        }
    }

    fn create_with_children(&mut self, mut ready: VecDeque<Loaded>) {
        let world = &mut *self.0;
        while let Some((id, SavedObject { parts, is_in_room, parent: stored_link }, keeper)) = ready.pop_front() {
            // A build that knows no parents may have moved the child to another save, and kept the link.
            let is_here = |parent| world.store.find_object(parent).is_some_and(|it| world.store.keeper(it) == keeper);
            let link = stored_link.filter(|link| is_here(link.parent));
            let is_outdated = parts.iter().any(|part| part.is_migrated) || link.is_some() != stored_link.is_some();
            let (parts, unknown_fields) =
                parts.into_iter().map(|part| ((part.descriptor, part.value), part.unknown_fields)).unzip();
            let is_servers = link.is_some_and(|link| link.is_servers);
            let data = SpawnData {
                parts,
                owner: if is_servers { PeerId::SERVER } else { keeper },
                is_hidden: is_in_room,
                parent: link.map(|link| (link.parent, link.lifetime)),
                ..SpawnData::default()
            };
            let number = world.side.replicator.next_number();
            let object = world.ordered().create(id, number, data);
            if let Some(zone) = &mut world.side.zone {
                zone.journal.note_restored(&world.objects.store, object, unknown_fields);
                if is_servers && keeper == PeerId::SERVER {
                    zone.journal.mark_as_servers(&world.objects.store, object);
                }
                // The next commit stores the result of a migration, so that it does not run again at the next load.
                if is_outdated {
                    zone.journal.note_changed(world.objects.store.object(object));
                }
                ready.extend(zone.loader.take_children_of(id));
            }
        }
    }

    /// The clients that the game has approved since the last time.
    pub fn take_pending_logins(&mut self) -> Vec<PendingLogin> {
        self.0.side.zone.as_mut().map(|zone| mem::take(&mut zone.pending_logins)).unwrap_or_default()
    }

    /// Fails if the account is banned from this server.
    pub fn check_ban(&self, account: &str) -> Result<(), Refusal> {
        self.0.side.admission.bans().check(None, Some(account), None, self.0.env.platform().unix_time())
    }

    /// Lets a client join. Returns `None` if it has gone, or was rejected after all.
    pub fn accept(&mut self, login: &PendingLogin, account: &str) -> Option<PeerId> {
        self.0.read_clock();
        let mut join = self.0.side.admission.take_waiting(login.connection)?;
        join.approval.account = Some(account.into());
        join.is_over_capacity &= !login.has_seat;
        self.0.accept(login.connection, join)
    }

    /// Turns a client away. If `reason` is `Moved` and there are targets, the client goes to those.
    pub fn reject(&mut self, login: &PendingLogin, reason: LeaveReason, targets: Option<RedirectTargets>) {
        let ServerState { admission, connections, .. } = &mut self.0.side;
        match (targets, &reason) {
            (Some(targets), LeaveReason::Moved(to)) => {
                let response = HandshakeResponse::Redirect { to: to.clone(), targets };
                admission.respond_and_close(connections, login.connection, &response, &reason);
            }
            _ => admission.reject(connections, login.connection, reason),
        }
    }

    /// Sends the clients that wait for approval, or for their saved objects, to these targets. Each keeps its own pass.
    pub fn redirect_waiting(&mut self, to: &str, targets: &RedirectTargets) {
        let waiting = self.0.side.admission.waiting().map(|(connection, join)| PendingLogin::new(connection, join));
        for login in waiting.collect::<Vec<_>>() {
            let targets = RedirectTargets { pass: login.pass.clone(), ..targets.clone() };
            self.reject(&login, LeaveReason::Moved(to.into()), Some(targets));
        }
    }

    /// Tells a client where to go when its connection ends.
    pub fn send_redirect_targets(&mut self, peer: PeerId, targets: RedirectTargets) {
        let peers = &mut self.0.side.peers;
        if let Some(peer) = peers.find().by_id(peer) {
            peers.mark_for_flush(peer).send_redirect_targets(targets);
        }
    }

    /// Removes a client by the end of the next `poll`. Its durable objects go into the next changes.
    pub fn disconnect(&mut self, peer: PeerId, reason: LeaveReason) {
        if let Some(peer) = self.0.side.peers.find().by_id(peer) {
            self.0.side.peers.disconnect(peer, reason);
        }
    }

    /// Runs the listeners and the reply callbacks that are due, and lends them `state`.
    pub fn finish_jobs(&mut self, state: Option<&mut dyn Any>) {
        self.0.finish_jobs(state);
    }

    /// Removes every client, rejects those that wait to join, and runs the `Left` listeners with `state`. The players'
    /// durable objects go into the next changes. Do not poll the server afterwards.
    pub fn close_peers(&mut self, state: Option<&mut dyn Any>) {
        self.0.close_peers(state);
    }

    /// Starts a call that goes to other servers. Unlike the other hooks, it may be used inside a handler.
    pub fn caller(self, to: ZoneTarget) -> Caller<'a, ServerSide> {
        Caller::to_zone(self.0, to)
    }

    /// The calls to other servers since the last time.
    pub fn take_outgoing_calls(&mut self) -> Vec<OutgoingZoneCall> {
        self.0.side.zone.as_mut().map(|zone| mem::take(&mut zone.outgoing_calls)).unwrap_or_default()
    }

    /// Ends the reply of an outgoing call.
    pub fn handle_answer(&mut self, request: u64, outcome: Result<Value, Reason>) {
        let outcome = outcome.as_ref().map(|value| &value.0[..]).map_err(Reason::clone);
        self.0.pending.handle_answer(PeerId::SERVER, request, outcome, ValueForms::plain());
    }

    /// Queues another server's call, and returns its reply if it `expects_reply`. With `peer`, the call reaches no
    /// other client.
    pub fn handle_call(
        &mut self,
        call: &ZoneCall,
        peer: Option<PeerId>,
        expects_reply: bool,
    ) -> Result<Option<Reply<Value>>, Reason> {
        crate::server::own_calls::handle_zone_call(self.0, call, peer, expects_reply)
    }

    /// Raises a fault for a failure that no reply reports.
    pub fn fault(&mut self, what: String, target: Option<AnyId>, reason: Reason) {
        self.0.executor.fault(PeerId::SERVER, Fault::Dropped(CallError::new(what, target, reason)));
    }
}
