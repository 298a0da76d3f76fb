//! Hand-offs. The other zone holds a seat; then the player leaves the world, and the commit that stores its objects
//! also gives its account to that zone. The client is sent on at once: if it outruns the commit, the other zone
//! sends it back here, and this one sends it there again.

use std::{
    collections::BTreeMap,
    mem,
    time::{Duration, Instant},
};

use farcall::LeaveReason;
use farcall_core::zone::{Abroad, Backstage};

use crate::{
    World,
    desk::{HandOff, desk},
    letter::{HandOffError, Letter},
    logins::{Logins, SEAT_TIME},
    post::Post,
    saving::Saving,
    scribe::Scribe,
};

/// How long the other zone may take to answer.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Crossings {
    /// Those that wait for a seat, oldest first, with their deadlines.
    asking: BTreeMap<u64, (HandOff, Instant)>,
    last_number: u64,
}

fn refuse(hand_off: HandOff, why: HandOffError) {
    tracing::debug!(peer = ?hand_off.peer, to = ?hand_off.to, "a hand-off was refused: {why}");
    hand_off.responder.send(Err(why));
}

impl Crossings {
    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        self.asking.values().next().map(|&(_, deadline)| deadline)
    }

    /// Asks for a seat for each that the game has begun, and ends those that have had no answer.
    pub(crate) fn advance(&mut self, world: &mut World, post: &mut Post, scribe: &Scribe) {
        while let Some(oldest) = self.asking.first_entry().filter(|oldest| oldest.get().1 <= Instant::now()) {
            refuse(oldest.remove().0, HandOffError::Down);
        }
        for hand_off in mem::take(&mut desk(world).hand_offs) {
            let desk = desk(world);
            let Some(name) = desk.players.get(&hand_off.peer).map(|player| player.name.clone()) else {
                refuse(hand_off, HandOffError::NoPlayer);
                continue;
            };
            if hand_off.to == desk.zone || self.asking.values().any(|(other, _)| other.peer == hand_off.peer) {
                refuse(hand_off, HandOffError::Already);
                continue;
            }
            self.last_number += 1;
            post.send(
                world,
                scribe,
                Abroad::Zone(hand_off.to.clone()),
                Letter::Reserve { crossing: self.last_number, name },
            );
            self.asking.insert(self.last_number, (hand_off, Instant::now() + PATIENCE));
        }
    }

    /// The other zone has answered. It must be just before a `poll`, which removes the player.
    pub(crate) fn conclude(
        &mut self,
        world: &mut World,
        crossing: u64,
        seat: Result<String, HandOffError>,
        logins: &Logins,
        saving: &mut Saving,
    ) {
        let Some((hand_off, _)) = self.asking.remove(&crossing) else { return };
        let player = desk(world).players.get(&hand_off.peer).cloned().filter(|_| world.has_peer(hand_off.peer));
        match (player, seat) {
            (None, _) => refuse(hand_off, HandOffError::NoPlayer),
            (_, Err(why)) => refuse(hand_off, why),
            (Some(player), Ok(invite)) => {
                Backstage(world).direct(hand_off.peer, logins.directions(&player, [invite]));
                Backstage(world).dismiss(hand_off.peer, LeaveReason::Moved(hand_off.to.clone()));
                saving.note_move(player.account, hand_off.to);
                hand_off.responder.send(Ok(()));
            }
        }
    }
}

/// Holds a seat for a player whom another zone wants to send, and gives its invite.
pub(crate) fn reserve(world: &mut World, name: Option<&str>) -> Result<String, HandOffError> {
    let desk = desk(world);
    if desk.directory.find(&desk.zone).is_some_and(|own| own.info.is_service) {
        return Err(HandOffError::NoSuchZone);
    }
    if name.is_some_and(|name| world.peer_named(name).is_some()) {
        return Err(HandOffError::NameTaken);
    }
    world.hold_seat(SEAT_TIME).map(|seat| seat.invite().into()).ok_or(HandOffError::Full)
}
