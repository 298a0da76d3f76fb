//! What the game can ask about its peers, and do to them.

use std::{fmt, time::Duration};

use super::{Timer, peers::Identity};
use crate::{
    pipeline::session::Stats,
    state::{
        bans::{Ban, Banned},
        events::Fault,
    },
    surface::world::{ServerSide, World},
    vocabulary::{
        error::Result,
        id::PeerId,
        reason::{CallError, LeaveReason, Reason},
        text::clip,
    },
};

/// How often the ban file is looked at for an operator's edits.
const BANS_PERIOD: Duration = Duration::from_secs(1);

/// A place that a server holds for one player. Two are equal if they are the same seat.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Seat {
    ticket: u128,
    invite: String,
}

impl Seat {
    /// The invite with which one player takes the seat, with no password. Treat it as a secret.
    pub fn invite(&self) -> &str {
        &self.invite
    }
}

impl fmt::Debug for Seat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Seat").finish_non_exhaustive()
    }
}

impl World<ServerSide> {
    /// The clients that are in, those who are resuming included, in the order in which they joined.
    pub fn peers(&self) -> impl ExactSizeIterator<Item = PeerId> + DoubleEndedIterator + use<> {
        let mut peers: Vec<PeerId> = self.side.peers.iter().map(|(_, peer)| peer.id).collect();
        peers.sort_unstable();
        peers.into_iter()
    }

    /// Whether a client is in.
    pub fn has_peer(&self, peer: PeerId) -> bool {
        self.side.peers.slot_of(peer).is_some()
    }

    /// A client's name. Like its account, data and seat, it can still be read in the frame that hears it leave.
    pub fn peer_name(&self, peer: PeerId) -> Option<&str> {
        Some(&self.side.peers.profile(peer)?.name)
    }

    /// The account that a client's approval gave it. In a zone every player has one.
    pub fn peer_account(&self, peer: PeerId) -> Option<&str> {
        match &self.side.peers.profile(peer)?.identity {
            Some(Identity::Account(account)) => Some(account),
            _ => None,
        }
    }

    /// The client with this name, in any case or Unicode form.
    pub fn peer_named(&self, name: &str) -> Option<PeerId> {
        Some(self.side.peers[self.side.peers.named(name)?].id)
    }

    /// What the game gave `JoinRequest::accept_with`.
    pub fn peer_data<D: 'static>(&self, peer: PeerId) -> Option<&D> {
        self.side.peers.profile(peer)?.data.as_ref()?.downcast_ref()
    }

    /// The same, to change it while the client is in.
    pub fn peer_data_mut<D: 'static>(&mut self, peer: PeerId) -> Option<&mut D> {
        let slot = self.side.peers.slot_of(peer)?;
        self.side.peers[slot].profile.data.as_mut()?.downcast_mut()
    }

    /// The round trip, loss and bytes of a client's connection.
    pub fn stats(&self, peer: PeerId) -> Option<Stats> {
        let peer = &self.side.peers[self.side.peers.slot_of(peer)?];
        Some(peer.session.stats(self.side.routes.link(peer.is_local)))
    }

    /// Sets the bytes per second that a client is sent. Reliable messages always go; `latest` and
    /// `unreliable` ones share the rest, and at least a quarter. False if it has left.
    pub fn set_budget(&mut self, peer: PeerId, bytes_per_second: u32) -> bool {
        let slot = self.side.peers.slot_of(peer);
        slot.inspect(|&slot| self.side.peers[slot].session.pace.budget = bytes_per_second.into()).is_some()
    }

    /// Removes a client, after delivering what was called. The player is shown `reason`. False if it has left.
    pub fn kick(&mut self, peer: PeerId, reason: impl fmt::Display) -> bool {
        let slot = self.side.peers.slot_of(peer);
        slot.inspect(|&slot| self.side.peers.dismiss(slot, LeaveReason::Kicked(clip(reason)))).is_some()
    }

    /// Keeps a name or an address out, for a time or for good, and removes any such client who is in.
    ///
    /// It fails if the ban file cannot be written; the ban then holds until the server stops.
    pub fn ban(&mut self, who: Banned, lasting: Option<Duration>, reason: impl fmt::Display) -> Result<()> {
        let until = lasting.map(|lasting| self.hub.platform.unix_time().saturating_add(lasting));
        let stored = self.side.bans.replace(&who.clone(), Some(Ban::new(who, until, clip(reason))));
        self.remove_the_banned();
        stored
    }

    /// Lifts a ban. It fails if the ban file cannot be written.
    pub fn unban(&mut self, who: &Banned) -> Result<()> {
        self.side.bans.replace(who, None)
    }

    /// The bans that are in force.
    pub fn bans(&self) -> impl Iterator<Item = &Ban> {
        self.side.bans.in_force(self.hub.platform.unix_time()).map(|(_, ban)| ban)
    }

    pub(super) fn watch_bans(&mut self) {
        self.side.set_timer(self.hub.now + BANS_PERIOD, Timer::Bans);
        match self.side.bans.reload() {
            Ok(true) => self.remove_the_banned(),
            Ok(false) => {}
            Err(error) => {
                tracing::error!("{error}; the bans from before stay in force");
                let error = CallError::new("ban_file", None, Reason::Storage(error.to_string()));
                self.fault(PeerId::SERVER, Fault::Dropped(error));
            }
        }
    }

    fn remove_the_banned(&mut self) {
        let (side, unix_time) = (&mut self.side, self.hub.platform.unix_time());
        let banned = side.peers.iter().filter_map(|(slot, peer)| {
            let address = peer.session.stats(side.routes.link(peer.is_local)).address.map(|address| address.ip());
            let checked = side.bans.check(Some(&peer.profile.name), address.or(peer.profile.address), unix_time);
            checked.err().map(|refusal| (slot, refusal))
        });
        for (slot, refusal) in banned.collect::<Vec<_>>() {
            side.peers.dismiss(slot, LeaveReason::Refused(refusal));
        }
    }

    /// Holds a seat for a player who is on the way, for so long. `None` if the server is full.
    pub fn hold_seat(&mut self, time: Duration) -> Option<Seat> {
        let ticket = (!self.is_full()).then(|| self.random_secret())?;
        self.side.door.held_seats.insert(ticket);
        self.side.set_timer(self.hub.now.saturating_add(time), Timer::Seat(ticket));
        Some(self.seat(ticket))
    }

    /// Frees a held seat early. False if it has been taken, or its time is up.
    pub fn release_seat(&mut self, seat: &Seat) -> bool {
        self.side.door.release_seat(seat.ticket)
    }

    /// The held seat that a client took.
    pub fn seat_of(&self, peer: PeerId) -> Option<Seat> {
        Some(self.seat(self.side.peers.profile(peer)?.ticket?))
    }

    fn seat(&self, ticket: u128) -> Seat {
        Seat { ticket, invite: self.link().invite(Some(ticket)) }
    }
}
