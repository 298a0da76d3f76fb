//! A client loses its connection, comes back, or leaves for good.

use std::mem;

use bytes::Bytes;

use super::{Timer, moving::Scene, routes::Route};
use crate::{
    pipeline::session::read_goodbye,
    reflection::descriptor::Lent,
    state::events::{Body, PeerEvent, Topic},
    surface::world::{ServerSide, World},
    vocabulary::{
        id::{AnyId, PeerId},
        reason::LeaveReason,
    },
    wire::{
        greeting::{self, Greeting, Resume},
        link::CloseCause,
    },
};

impl World<ServerSide> {
    pub(super) fn announce_peer(&mut self, peer: PeerId, event: PeerEvent) {
        tracing::debug!(?peer, ?event);
        self.hub.announce(Topic::PEERS, peer.0, self.objects.server_time, || Body::Peer(event));
    }

    pub(super) fn lose_connection(&mut self, slot: usize, route: Route, cause: &CloseCause) {
        let peer = &mut self.side.peers[slot];
        peer.session.detach(self.side.routes.link(route.is_local));
        self.side.routes.remove(route);
        peer.closed = Some(match cause {
            CloseCause::Farewell(words) => read_goodbye(words).unwrap_or(LeaveReason::Left),
            CloseCause::Lost | CloseCause::Unreachable(_) | CloseCause::Rejected(_) => LeaveReason::TimedOut,
        });
    }

    /// Decides, once all that it sent has run, what the end of a client's connection means.
    pub(super) fn leave_if_closed(&mut self, slot: usize, lent: Lent<'_>) {
        let peer = &mut self.side.peers[slot];
        let Some(closed) = peer.closed.take().filter(|_| peer.leaving.is_none()) else { return };
        match peer.session.goodbye.take().unwrap_or(closed) {
            LeaveReason::TimedOut if peer.session.outbound.keeps => self.start_grace(slot),
            reason @ (LeaveReason::TimedOut | LeaveReason::OverLimit(_) | LeaveReason::BadMessage(_)) => {
                self.side.peers.dismiss(slot, reason);
            }
            // A client cannot claim to have been kicked.
            _ => {
                self.run_delayed(slot, true, lent);
                self.side.peers.dismiss(slot, LeaveReason::Left);
            }
        }
    }

    fn start_grace(&mut self, slot: usize) {
        let (peer, now) = (self.side.peers[slot].id, self.hub.now);
        self.side.peers[slot].away_since = Some(now);
        self.side.set_timer(now.saturating_add(self.side.config.resume_grace), Timer::Grace(peer));
        self.announce_peer(peer, PeerEvent::Interrupted);
    }

    pub(super) fn end_grace(&mut self, peer: PeerId) {
        let Some(slot) = self.side.peers.slot_of(peer) else { return };
        let away_for = self.side.peers[slot].away_since.map(|since| self.hub.now.saturating_sub(since));
        if away_for.is_some_and(|away_for| away_for >= self.side.config.resume_grace) {
            self.side.peers.dismiss(slot, LeaveReason::TimedOut);
        }
    }

    /// Carries a session on over a new connection. Both sides send again what the other has not taken.
    pub(super) fn resume(&mut self, route: Route, resume: &Resume) -> Result<(), LeaveReason> {
        let side = &mut self.side;
        let Some(&slot) = side.peers.by_token.get(&resume.token) else {
            let is_ours = side.origin == resume.origin;
            let unknown = if is_ours { LeaveReason::TimedOut } else { LeaveReason::ServerClosed };
            return Err(side.door.farewells.get(&resume.token).cloned().unwrap_or(unknown));
        };
        let address = side.routes.address(route).map(|address| address.ip());
        let peer = &side.peers[slot];
        let banned = side.bans.check(Some(&peer.profile.name), address, self.hub.platform.unix_time()).err();
        let is_resumable = peer.session.outbound.keeps && peer.session.outbound.can_resend(&resume.taken);
        let lost = (!is_resumable).then_some(LeaveReason::TimedOut);
        if let Some(reason) = peer.leaving.clone().or(banned.map(LeaveReason::Refused)).or(lost) {
            side.peers.dismiss(slot, reason.clone());
            return Err(reason);
        }

        let peer = side.peers.touch(slot);
        // The client may notice the loss first.
        if let Some(old) = peer.route() {
            peer.session.detach(side.routes.link(old.is_local));
            side.routes.link_mut(old.is_local).close(old.conn, Bytes::new(), false);
            side.routes.remove(old);
        }
        let (id, away_since) = (peer.id, peer.away_since.take());
        let away_for = away_since.map(|since| self.hub.now.saturating_sub(since)).unwrap_or_default();
        peer.guard.excuse(away_for + self.hub.limits.idle_timeout, self.hub.limits.idle_timeout, self.hub.now);
        (peer.closed, peer.is_local, peer.profile.address) = (None, route.is_local, address);
        peer.session.inbound.restart();
        let link = side.routes.link_mut(route.is_local);
        link.send(
            route.conn,
            0,
            0,
            greeting::write(&Greeting::Resumed { taken: peer.session.inbound.taken().collect() }),
        );
        peer.session.resume(link, route.conn, &resume.taken);
        side.routes.assign(route, slot);
        if away_since.is_none() {
            self.announce_peer(id, PeerEvent::Interrupted);
        }
        self.announce_peer(id, PeerEvent::Resumed);
        Ok(())
    }

    /// Says goodbye to those who have been dismissed. No handler may be running.
    pub(super) fn remove_leavers(&mut self) {
        if !self.side.peers.leaving.is_empty() {
            self.pay_what_is_owed();
            self.publish_changes();
            mem::take(&mut self.side.peers.leaving).into_iter().for_each(|slot| self.remove_peer(slot));
        }
    }

    fn remove_peer(&mut self, slot: usize) {
        let (side, store) = (&mut self.side, &self.objects.store);
        let mut peer = side.peers.remove(slot);
        let reason = peer.leaving.take().unwrap_or(LeaveReason::Left);
        if let Some(route) = peer.route() {
            let scene = Scene { store, interest: &side.interest, moving: &side.moving, peer: slot, stamp: side.stamp };
            peer.due.settle(&scene, &mut peer.session.outbound, &mut side.scratch.fields);
            peer.session.close(side.routes.link_mut(route.is_local), self.objects.server_time, &reason);
            side.routes.remove(route);
        }
        // One that did not hear the goodbye will try to resume, and learns the reason then.
        let is_news = !matches!(reason, LeaveReason::Left | LeaveReason::TimedOut);
        if is_news && peer.session.outbound.keeps && side.door.farewells.len() < self.hub.limits.connections {
            side.door.farewells.insert(peer.token, reason.clone());
            let forgotten = side.config.resume_grace.saturating_add(self.hub.limits.idle_timeout);
            side.set_timer(self.hub.now.saturating_add(forgotten), Timer::Farewell(peer.token));
        }
        let mut owned: Vec<AnyId> = side.interest.owned_by(slot).map(|object| store.objects[object].id).collect();
        owned.sort_unstable();
        side.interest.remove_peer(slot);

        let id = peer.id;
        metrics::counter!("farcall_leaves_total", "reason" => reason.label()).increment(1);
        self.part_with(id, &reason);
        self.announce_peer(id, PeerEvent::Left { name: peer.profile.name.clone(), reason });
        self.side.peers.departed.push((id, peer.profile));
        // After the listeners, which can still read the objects or give them away.
        self.queue_edit(move |world| owned.into_iter().for_each(|object| world.release(object, id, true)));
        self.hub.forget(id.0);
    }

    /// A durable object leaves with its player. One that was made for a player who had left is the zone's.
    fn release(&mut self, object: AnyId, leaver: PeerId, was_there: bool) {
        let Some(slot) = self.store.slot_of(object).filter(|_| self.owner(object) == Some(leaver)) else { return };
        if self.is_saved(slot) && was_there && !object.is_singleton() {
            self.store_away(slot, leaver);
        } else if self.is_saved(slot) || self.side.config.keeps_objects_of_leavers {
            self.set_owner(object, PeerId::SERVER);
        } else {
            self.despawn_now(object);
        }
    }

    pub(super) fn release_orphans(&mut self) {
        mem::take(&mut self.side.orphans).into_iter().for_each(|(object, leaver)| self.release(object, leaver, false));
    }

    /// A leaver's profile stays until the poll after the one that tells of its leaving.
    pub(super) fn forget_the_departed(&mut self) {
        let peers = &mut self.side.peers;
        peers.departed.drain(..mem::take(&mut peers.departures_heard));
    }

    /// Delivers what was called, and tells everyone that the server has closed.
    pub(crate) fn shut_down(&mut self) {
        self.flush();
        let slots: Vec<usize> = self.side.peers.iter().map(|(slot, _)| slot).collect();
        slots.into_iter().for_each(|slot| self.side.peers.dismiss(slot, LeaveReason::ServerClosed));
        self.remove_leavers();
        self.turn_all_visitors_away();
        self.part_with(PeerId::SERVER, &LeaveReason::ServerClosed);
        self.export_metrics();
        self.side.routes.commit();
    }
}
