//! Hand-offs: moving a player to another zone.
//!
//! First the other zone reserves a seat. Then the player leaves this world, and the commit that stores the player's
//! objects also gives the account to the other zone.
//!
//! The client is redirected at once, without waiting for that commit. If the client arrives before the commit is done,
//! the other zone sends it back here, and this zone redirects it again.

use std::{
    collections::{BTreeMap, HashSet},
    iter, mem,
    time::{Duration, Instant},
};

use farcall::{LeaveReason, PeerId};
use farcall_core::internal::zone::{SaveNeeds, ZoneHooks, ZoneTarget};

use crate::{
    World,
    bus_message::{BusMessage, HandOffError},
    bus_router::BusRouter,
    commit_scheduler::CommitScheduler,
    ledger_worker::LedgerHandle,
    logins::{Logins, SEAT_TIME},
    shared::{HandOff, zone_shared},
};

/// How long the other zone may take to answer.
const RESERVE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct HandOffs {
    /// The hand-offs that wait for a seat, with their deadlines. The key is a rising number, so the oldest is first.
    awaiting_seat: BTreeMap<u64, (HandOff, Instant)>,
    /// The peers of those hand-offs.
    leaving: HashSet<PeerId>,
    last_number: u64,
}

fn refuse(hand_off: HandOff, why: HandOffError) {
    tracing::debug!(peer = ?hand_off.peer, to = ?hand_off.to, "a hand-off was refused: {why}");
    hand_off.responder.send(Err(why));
}

impl HandOffs {
    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        self.awaiting_seat.values().next().map(|&(_, deadline)| deadline)
    }

    pub(crate) fn is_leaving(&self, peer: PeerId) -> bool {
        self.leaving.contains(&peer)
    }

    /// Fails the hand-offs that got no answer in time. Then requests a seat for each hand-off that the game has begun.
    pub(crate) fn advance(&mut self, world: &mut World, router: &mut BusRouter, ledger: &LedgerHandle) {
        while let Some(oldest) = self.awaiting_seat.first_entry().filter(|oldest| oldest.get().1 <= Instant::now()) {
            let (hand_off, _) = oldest.remove();
            self.leaving.remove(&hand_off.peer);
            refuse(hand_off, HandOffError::Down);
        }
        for hand_off in mem::take(&mut zone_shared(world).hand_offs) {
            let shared = zone_shared(world);
            let Some(name) = shared.players.get(&hand_off.peer).map(|player| player.name.clone()) else {
                refuse(hand_off, HandOffError::NoPlayer);
                continue;
            };
            if hand_off.to == shared.zone || !self.leaving.insert(hand_off.peer) {
                refuse(hand_off, HandOffError::Already);
                continue;
            }
            self.last_number += 1;
            let needs = ZoneHooks(world).save_needs(hand_off.peer);
            router.send(
                world,
                ledger,
                ZoneTarget::Zone(hand_off.to.clone()),
                BusMessage::Reserve { number: self.last_number, name, needs },
            );
            self.awaiting_seat.insert(self.last_number, (hand_off, Instant::now() + RESERVE_TIMEOUT));
        }
    }

    /// Finishes a hand-off when the other zone has answered. Call this just before the server's `poll`, because that
    /// `poll` removes the player.
    pub(crate) fn handle_reserved(
        &mut self,
        world: &mut World,
        number: u64,
        seat: Result<String, HandOffError>,
        logins: &Logins,
        scheduler: &mut CommitScheduler,
    ) {
        let Some((hand_off, _)) = self.awaiting_seat.remove(&number) else { return };
        self.leaving.remove(&hand_off.peer);
        let player = zone_shared(world).players.get(&hand_off.peer).cloned().filter(|_| world.has_peer(hand_off.peer));
        match (player, seat) {
            (None, _) => refuse(hand_off, HandOffError::NoPlayer),
            (_, Err(why)) => refuse(hand_off, why),
            (Some(player), Ok(invite)) => {
                // That zone may be replaced before the client arrives, and this one soon after.
                let directory = &zone_shared(world).directory;
                let first = iter::once(invite).chain(directory.standby_of(&hand_off.to));
                let targets = logins.redirect_targets(directory, &player, first);
                ZoneHooks(world).send_redirect_targets(hand_off.peer, targets);
                ZoneHooks(world).disconnect(hand_off.peer, LeaveReason::Moved(hand_off.to.clone()));
                scheduler.record_move(player.account, hand_off.to);
                hand_off.responder.send(Ok(()));
            }
        }
    }
}

/// Reserves a seat for a player whom another zone wants to send here, and returns the seat's invite.
pub(crate) fn reserve(world: &mut World, name: Option<&str>, needs: &SaveNeeds) -> Result<String, HandOffError> {
    let shared = zone_shared(world);
    if shared.directory.find(&shared.zone).is_some_and(|own| own.info.is_service) {
        return Err(HandOffError::NoSuchZone);
    }
    if !needs.are_met() {
        return Err(HandOffError::OlderBuild);
    }
    if name.is_some_and(|name| world.peer_named(name).is_some()) {
        return Err(HandOffError::NameTaken);
    }
    world.hold_seat(SEAT_TIME).map(|seat| seat.invite().into()).ok_or(HandOffError::Full)
}
