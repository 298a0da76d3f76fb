//! Holds the seats of a member that crashes during a match, and gives them back when the same player joins again.

use std::time::Duration;

use farcall::{LeaveReason, ServerSide, World, prelude::*};
use subtle::ConstantTimeEq;

use super::{
    Lobby,
    seating::{self, edit},
    service::State,
};

/// What shows that a new peer is the same player as an old one. Anyone can choose any name, so a name shows nothing.
enum Identity {
    Account(String),
    PlayerKey(String),
}

impl Identity {
    fn of(world: &World<ServerSide>, peer: PeerId) -> Option<Self> {
        let account = world.peer_account(peer).map(|account| Self::Account(account.into()));
        account.or_else(|| world.peer_player_key(peer).map(|key| Self::PlayerKey(key.into())))
    }

    fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Account(one), Self::Account(other)) => one == other,
            (Self::PlayerKey(one), Self::PlayerKey(other)) => one.as_bytes().ct_eq(other.as_bytes()).into(),
            _ => false,
        }
    }
}

/// A crashed member's right to its seats. It is kept in the lobby, so it cannot outlast the lobby.
pub(super) struct Claim {
    /// The peer that crashed.
    pub(super) peer: PeerId,
    identity: Identity,
    was_host: bool,
    /// The server's time at which the seats are given up.
    until: Duration,
}

/// Removes a peer that has left the server from its lobby. Its seats are held if it may come back.
pub(super) fn handle_left(world: &mut World<ServerSide>, peer: PeerId, reason: &LeaveReason) {
    // A crashed client acknowledges nothing, so in a busy match it can be `TooSlow` before it times out.
    if matches!(reason, LeaveReason::TimedOut | LeaveReason::Replaced | LeaveReason::TooSlow) {
        hold_seats(world, peer);
    }
    if let Some(id) = seating::of(world, peer) {
        seating::remove_member(world, id, peer);
    }
}

fn hold_seats(world: &mut World<ServerSide>, peer: PeerId) {
    let grace = world.state::<State>().service.rejoin_grace;
    let (Some(id), Some(identity)) = (seating::of(world, peer), Identity::of(world, peer)) else { return };
    let until = world.server_time().saturating_add(grace);
    let is_host = world.owner(id) == Some(peer);
    let Ok(lobby) = edit(world, id) else { return };
    if lobby.room.is_none() || grace.is_zero() {
        return;
    }
    // A member who only stands in for a crashed host has no claim to that role.
    let was_host = is_host && !lobby.claims.iter().any(|claim| claim.was_host);
    lobby.claims.push(Claim { peer, identity, was_host, until });
    lobby.absent.extend(lobby.players.iter().filter(|player| player.peer == peer).cloned());
    schedule_expiry(world, until);
}

/// Gives a peer the seats that are held for its player, if there are any.
pub(super) fn restore_seats(world: &mut World<ServerSide>, peer: PeerId) {
    let (Some(identity), Some(name)) = (Identity::of(world, peer), world.peer_name(peer).map(String::from)) else {
        return;
    };
    let now = world.server_time();
    let found = world.iter::<Lobby>().find_map(|(id, lobby)| {
        let claim = lobby.claims.iter().find(|claim| now < claim.until && claim.identity.is_same_as(&identity))?;
        Some((id, claim.peer, claim.was_host))
    });
    let Some((id, previous, was_host)) = found else { return };
    if !world.has_peer(peer) || seating::of(world, peer).is_some() {
        return;
    }
    let has_no_host = world.owner(id) == Some(PeerId::SERVER);
    let Ok(lobby) = edit(world, id) else { return };
    lobby.bring_back(previous, peer, name);
    let match_room = lobby.room;
    if was_host || (has_no_host && !lobby.hostless) {
        world.set_owner(id, peer);
    }
    for room in world.room_of(id).into_iter().chain(match_room) {
        world.enter_room(peer, room);
    }
    world.at(id).rejoined(peer, previous);
}

/// Makes sure that `expire` runs by this time. The grace period is fixed, so a run that is scheduled already is early
/// enough.
fn schedule_expiry(world: &mut World<ServerSide>, time: Duration) {
    if !std::mem::replace(&mut world.state::<State>().is_expiry_scheduled, true) {
        let delay = time.saturating_sub(world.server_time());
        world.run_after(delay, |world| expire(world));
    }
}

/// Gives up the seats whose grace period is over.
fn expire(world: &mut World<ServerSide>) {
    world.state::<State>().is_expiry_scheduled = false;
    let now = world.server_time();
    let claims = world.iter::<Lobby>().flat_map(|(id, lobby)| lobby.claims.iter().map(move |claim| (id, claim)));
    let (expired, held): (Vec<_>, Vec<_>) =
        claims.map(|(id, claim)| (id, claim.peer, claim.until)).partition(|&(_, _, until)| until <= now);
    for (id, peer, _) in expired {
        seating::give_up_seats(world, id, peer);
    }
    if let Some(next) = held.into_iter().map(|(_, _, until)| until).min() {
        schedule_expiry(world, next);
    }
}
