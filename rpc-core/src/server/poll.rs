//! The order of the steps in the server's `poll`, `flush` and shutdown, and in a client's joining and leaving.

use std::time::Duration;

use super::{
    admission::{Decision, PendingJoin},
    connections::ConnectionKey,
    metrics::Metrics,
    peer::PeerStatus,
    peers::{Leaver, TurnEnd},
    predicted_calls::PredictedCalls,
    replication::{OrderedWriter, ReplicationContext, Replicator},
    state::ServerState,
};
use crate::{
    events::{Emitter, PeerEvent},
    invoke::UserState,
    types::{LeaveReason, PeerId},
    world::{Scope, ServerSide, World, deliver_mail, flush_calls_under_way},
};

/// How often closing runs the reply callbacks. There is a limit, because a callback may retry a failed call for ever.
const CLOSING_ROUNDS: usize = 16;

impl World<ServerSide> {
    pub(super) fn poll(&mut self, mut state: UserState<'_>) {
        self.env.begin_poll();
        self.read_clock();
        self.side.peers.credit_stall(self.env.now());

        // First comes what the game did between two polls.
        self.ordered().release_orphans();
        self.side.peers.purge_departed();
        self.run_queued(state.as_deref_mut());
        deliver_mail(self, state.as_deref_mut());
        self.flush_deferred();
        self.run_reply_callbacks(state.as_deref_mut());

        // A player who is handed off must not be saved without the calls that wait for their turn.
        for peer in self.side.peers.moving() {
            PredictedCalls { world: self, peer }.run_buffered(true, state.as_deref_mut());
        }

        // Then comes what has arrived, and what has timed out.
        self.side.handle_link_events(&self.env);
        self.serve_peers(state.as_deref_mut());
        self.remove_leavers();
        self.admit_clients(state.as_deref_mut());
        self.run_timers(state.as_deref_mut());
        self.remove_leavers();

        // Last, the changes are published, and the game hears of all that.
        self.run_reply_callbacks(state.as_deref_mut());
        self.pending.report_unread_failures(&mut self.executor);
        self.ordered();
        self.run_queued(state);
        self.side.peers.note_departures_announced();
        Metrics::time_in_poll(self.env.platform().now().saturating_sub(self.env.now()));
    }

    pub(super) fn flush(&mut self, moment: Option<Duration>) {
        self.read_clock();
        self.flush_deferred();
        flush_calls_under_way(self);
        let server_time = self.server_time;
        let moment = self.side.next_moment(moment, server_time);
        let ServerState { replicator, peers, zone, connections, .. } = &mut self.side;
        let context = ReplicationContext::new(&mut self.objects.store, peers, &mut self.executor, zone, &self.env);
        replicator.flush(context, connections, server_time, moment);
        self.remove_leavers();
        self.side.connections.commit();
        if self.side.metrics.is_due(self.env.now()) {
            self.side.export_metrics(&self.objects.store, &self.env);
        }
    }

    /// Removes every client, and runs the `Left` listeners and all that they lead to.
    pub(super) fn close_peers(&mut self, mut state: UserState<'_>) {
        self.read_clock();
        for peer in self.side.peers.keys() {
            if !self.side.peers[peer].is_leaving() {
                PredictedCalls { world: self, peer }.run_buffered(true, state.as_deref_mut());
            }
        }
        self.finish_jobs(state.as_deref_mut());
        // All clients go before any listener runs, so that none of them sees the world being emptied.
        self.remove_all_clients();
        self.side.connections.commit();
        self.finish_jobs(state);
    }

    /// Runs the game code that later polls would have run, without reading anything from the network.
    pub(super) fn finish_jobs(&mut self, mut state: UserState<'_>) {
        for _ in 0..CLOSING_ROUNDS {
            self.ordered().release_orphans();
            self.run_queued(state.as_deref_mut());
            self.flush_deferred();
            self.run_reply_callbacks(state.as_deref_mut());
        }
    }

    /// Delivers what was called, and tells everyone that the server has closed. It runs no game code.
    pub(super) fn shut_down(&mut self) {
        self.remove_all_clients();
        self.pending.fail_pending_for(PeerId::SERVER, &LeaveReason::ServerClosed, self.env.now());
        self.side.export_metrics(&self.objects.store, &self.env);
        self.side.connections.commit();
    }

    fn remove_all_clients(&mut self) {
        self.flush(None);
        for peer in self.side.peers.keys() {
            self.side.peers.disconnect(peer, LeaveReason::ServerClosed);
        }
        self.remove_leavers();
        self.side.admission.reject_all(&mut self.side.connections);
    }

    pub(super) fn read_clock(&mut self) {
        self.env.read_clock();
        self.set_server_time(self.env.now().saturating_sub(self.side.started));
    }

    /// Returns the replicator, together with what it needs to work.
    #[inline]
    pub(super) fn replication(&mut self) -> (&mut Replicator, ReplicationContext<'_>) {
        let ServerState { replicator, peers, zone, .. } = &mut self.side;
        (replicator, ReplicationContext::new(&mut self.objects.store, peers, &mut self.executor, zone, &self.env))
    }

    /// Publishes the pending changes, and returns the writer for whatever must follow them on the main log.
    #[inline]
    pub(super) fn ordered(&mut self) -> OrderedWriter<'_> {
        let (replicator, context) = self.replication();
        replicator.ordered(context)
    }

    /// Gives each peer that has sent something one turn.
    fn serve_peers(&mut self, mut state: UserState<'_>) {
        for _ in 0..self.side.peers.with_input().len() {
            let Some(peer) = self.side.peers.with_input().pop() else { break };
            let end = self.handle_messages(peer, state.as_deref_mut()).unwrap_or_else(|reason| {
                self.side.peers.disconnect(peer, reason);
                TurnEnd::Done
            });
            if self.side.peers.end_turn(peer, end, &mut self.side.connections) {
                self.env.wake().notify();
            }
            // A lost connection is dealt with even if calls are held back. They can still run after a resume.
            let is_lost = matches!(self.side.peers[peer].status(), PeerStatus::Closed(LeaveReason::TimedOut));
            if (end == TurnEnd::Done || (end == TurnEnd::HeldBack && is_lost))
                && self.side.peers.handle_close(peer, self.env.now(), self.side.config.resume_grace, &mut self.executor)
            {
                self.run_delayed_calls(peer, true, state.as_deref_mut());
                self.side.peers.disconnect(peer, LeaveReason::Left);
            }
        }
    }

    fn run_timers(&mut self, mut state: UserState<'_>) {
        self.side.admission.run_timers(&mut self.side.connections, self.env.now());
        self.side.reload_bans(&self.env, &mut self.executor);
        while let Some(peer) = self.side.peers.poll_timers(self.env.now(), self.side.config.resume_grace) {
            self.run_delayed_calls(peer, false, state.as_deref_mut());
        }
        self.pending.fail_overdue(self.env.now());
        for task in self.side.scheduled.take_due(self.env.now()) {
            self.run_guarded("run_after", state.as_deref_mut(), |world, state| task(&mut Scope::new(world, state)));
        }
    }

    /// Acts on what the admission has decided about the connections that want to join or to resume.
    fn admit_clients(&mut self, mut state: UserState<'_>) {
        loop {
            let (admission, mut context) = self.side.admission(&self.env);
            match admission.poll(&mut context) {
                None => return,
                Some(Decision::AskGame(mut approver, request)) => {
                    let ask = |world: &mut Self, state: UserState<'_>| approver(&mut Scope::new(world, state), request);
                    self.run_guarded("approve_with", state.as_deref_mut(), ask);
                    self.side.admission.return_approver(approver);
                }
                Some(Decision::Admit(connection, join)) => match &mut self.side.zone {
                    Some(zone) => {
                        zone.queue_login(connection, &join);
                        self.side.admission.keep_waiting(connection, join, &self.env);
                    }
                    None => _ = self.accept(connection, join),
                },
                Some(Decision::Resume(connection, resume)) => {
                    self.side.resume(connection, &resume, &self.env, &mut self.executor)
                }
            }
        }
    }

    /// Makes an approved client a peer. Returns `None` if it was rejected after all.
    pub(super) fn accept(&mut self, connection: ConnectionKey, join: PendingJoin) -> Option<PeerId> {
        let (admission, mut context) = self.side.admission(&self.env);
        let player = admission.check_player(&mut context, connection, join)?;
        if let Some(replaced) = player.replaces() {
            self.side.peers.disconnect(replaced, LeaveReason::Replaced);
        }
        self.remove_leavers();

        let id_base = self.side.replicator.id_base();
        let number = self.side.replicator.next_number();
        let server_time = self.server_time;
        let (admission, mut context) = self.side.admission(&self.env);
        let peer = admission.accept(&mut context, player, id_base, number, server_time);
        let id = peer.id();
        self.executor.emit_peer(id, PeerEvent::Joined { name: peer.profile().name.clone() });
        let key = self.side.peers.insert(peer);
        self.side.connections.assign(connection, key);
        self.side.replicator.add_peer(key, self.side.peers[key].capabilities(), &self.objects.store);
        Some(id)
    }

    /// Says goodbye to the peers that were marked as leaving, and removes them. No handler may be running.
    fn remove_leavers(&mut self) {
        if !self.side.peers.has_leavers() {
            return;
        }
        self.flush_deferred();
        for peer in self.side.peers.take_leavers() {
            let owned = self.ordered().remove_peer(peer);
            let leaver = self.side.peers.remove(peer, self.objects.server_time, &mut self.side.connections);
            self.side.admission.note_disconnect(&leaver, &self.side.config, &self.env);
            let Leaver { id, name, reason, .. } = leaver;
            self.pending.fail_pending_for(id, &reason, self.env.now());
            self.executor.emit_peer(id, PeerEvent::Left { name, reason });
            // Its objects go after the listeners have run, since those may read the objects or give them away.
            self.executor.queue_edit(move |world| world.ordered().release_objects(&owned, id));
            self.executor.remove_listeners(id.0);
        }
    }
}
