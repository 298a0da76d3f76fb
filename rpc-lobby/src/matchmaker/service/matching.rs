//! Turns places in a queue into seats: it groups tickets into matches, and asks game servers to hold their seats.

use std::{collections::BTreeMap, time::Duration};

use farcall::PeerId;

use super::State;
use crate::matchmaker::{
    Assignment, Match, MatchId, MatchmakerError, check,
    wire::{Build, Notice, QueueKey, RequestResult},
};

/// The time that a game server has to answer.
const HOLD_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a server gets no matches after it has refused one. This is shorter than after a timeout, because a refusal
/// costs the players only one round trip.
const COOLDOWN_AFTER_REFUSAL: Duration = Duration::from_secs(2);
const COOLDOWN_AFTER_TIMEOUT: Duration = Duration::from_secs(30);

/// The place in a queue of a party, or of a player without one. A ticket is either in its queue or in a `Hold`.
pub(super) struct Ticket {
    pub(super) kind: (Build, QueueKey),
    members: Vec<PeerId>,
    hold: Option<MatchId>,
}

/// A match whose seats a server has been asked to hold.
pub(super) struct Hold {
    server: PeerId,
    tickets: Vec<u64>,
    size: usize,
    deadline: Duration,
}

impl State {
    pub(in crate::matchmaker) fn queue(
        &mut self,
        peer: PeerId,
        build: Build,
        key: QueueKey,
        matches: u64,
    ) -> RequestResult {
        check::game(&build.game, &build.version)?;
        check::text("mode", &key.mode)?;
        check::at_most("match_size", key.size as usize, check::MAX_MATCH_SIZE)?;
        if key.size == 0 {
            return Err(MatchmakerError::Missing("match_size".into()));
        }
        let (build, members) = match self.party_of(peer) {
            Some(party) if party.members.first() != Some(&peer) => return Err(MatchmakerError::NotLeader),
            Some(party) => (party.build.clone(), party.members.clone()),
            None => (build, vec![peer]),
        };
        if members.len() > key.size as usize {
            return Err(MatchmakerError::PartyLargerThanMatch);
        }
        let kind = (build, key);
        let player = self.players.entry(peer).or_default();
        let current = player.ticket.and_then(|number| self.tickets.get(&number));
        if player.matches != matches || current.is_some_and(|ticket| ticket.kind == kind) {
            return Ok(());
        }
        let entries = self.tickets.len() + usize::from(current.is_none());
        check::at_most("queue_entries", entries, self.options.queue_entries)?;
        self.cancel(peer);
        self.last_ticket += 1;
        for &member in &members {
            self.players.entry(member).or_default().ticket = Some(self.last_ticket);
        }
        self.queues.entry(kind.clone()).or_default().insert(members.len(), self.last_ticket);
        self.tickets.insert(self.last_ticket, Ticket { kind, members: members.clone(), hold: None });
        self.send_status(&members);
        Ok(())
    }

    pub(in crate::matchmaker) fn cancel(&mut self, peer: PeerId) {
        let Some(number) = self.players.get(&peer).and_then(|player| player.ticket) else { return };
        if let Some(id) = self.tickets.get(&number).and_then(|ticket| ticket.hold) {
            self.abandon(id);
        }
        self.dequeue(number);
        let members = self.tickets.remove(&number).map(|ticket| ticket.members).unwrap_or_default();
        for &member in &members {
            self.players.entry(member).or_default().ticket = None;
        }
        self.send_status(&members);
    }

    /// Makes every match that has enough players and a server. If queues compete for a server, the match with the
    /// oldest ticket goes first.
    pub(super) fn make_matches(&mut self, now: Duration) {
        let mut ready: BTreeMap<_, _> = self.queues.keys().filter_map(|kind| self.next_match(kind)).collect();
        while let Some((tickets, kind)) = ready.pop_first() {
            let (build, QueueKey { mode, size }) = &kind;
            let Some(server) = self.servers.server_for(build, mode, *size) else { continue };
            self.last_match += 1;
            let id = MatchId(self.last_match);
            let mut parties = Vec::new();
            for number in &tickets {
                self.dequeue(*number);
                if let Some(ticket) = self.tickets.get_mut(number) {
                    ticket.hold = Some(id);
                    parties.push(ticket.members.len() as u32);
                }
            }
            self.servers.request_seats(server, id, *size);
            self.holds.insert(id, Hold { server, tickets, size: *size as usize, deadline: now + HOLD_TIMEOUT });
            self.outbox.push((server, Notice::Hold(Match { id, mode: mode.clone(), parties })));
            ready.extend(self.next_match(&kind));
        }
    }

    fn next_match(&self, kind: &(Build, QueueKey)) -> Option<(Vec<u64>, (Build, QueueKey))> {
        self.servers.server_for(&kind.0, &kind.1.mode, kind.1.size)?;
        Some((self.queues.get(kind)?.pick(kind.1.size as usize)?, kind.clone()))
    }

    /// Handles a server's answer to a hold: sends the players their invites, or puts them back in the queue.
    pub(in crate::matchmaker) fn handle_held(
        &mut self,
        server: PeerId,
        id: MatchId,
        invites: Vec<String>,
        now: Duration,
    ) {
        // An answer to an abandoned hold is ignored, because the server has already been sent a release.
        let Some(hold) = self.holds.get(&id).filter(|hold| hold.server == server) else { return };
        let listing = self.servers.listing(server).filter(|listing| {
            invites.len() == hold.size && invites.iter().all(|seat| check::is_seat_at(seat, &listing.status.invite))
        });
        let Some(listing) = listing.cloned() else {
            self.servers.cool_down(server, now + COOLDOWN_AFTER_REFUSAL);
            return self.abandon(id);
        };
        self.servers.clear_request(server, id);
        self.outbox.push((server, Notice::Confirm(id)));
        let numbers = self.holds.remove(&id).into_iter().flat_map(|hold| hold.tickets);
        let members = numbers.filter_map(|number| self.tickets.remove(&number)).flat_map(|ticket| ticket.members);
        for (member, invite) in members.zip(invites) {
            let player = self.players.entry(member).or_default();
            player.ticket = None;
            player.matches += 1;
            let assignment = Assignment { match_id: id, invite, server: listing.clone() };
            self.outbox.push((member, Notice::Matched(Box::new(assignment))));
        }
        tracing::debug!("made match {id}");
    }

    pub(super) fn time_out_holds(&mut self, now: Duration) {
        while let Some((&id, hold)) = self.holds.first_key_value().filter(|(_, hold)| hold.deadline <= now) {
            self.servers.cool_down(hold.server, now + COOLDOWN_AFTER_TIMEOUT);
            self.abandon(id);
        }
    }

    /// Releases a match's seats, and puts its tickets back in the queue. They keep their numbers, and so their places.
    pub(super) fn abandon(&mut self, id: MatchId) {
        let Some(hold) = self.holds.remove(&id) else { return };
        self.servers.clear_request(hold.server, id);
        self.outbox.push((hold.server, Notice::Release(id)));
        for number in hold.tickets {
            if let Some(ticket) = self.tickets.get_mut(&number) {
                ticket.hold = None;
                self.queues.entry(ticket.kind.clone()).or_default().insert(ticket.members.len(), number);
            }
        }
    }

    fn dequeue(&mut self, number: u64) {
        let Some(ticket) = self.tickets.get(&number) else { return };
        let Some(queue) = self.queues.get_mut(&ticket.kind) else { return };
        queue.remove(ticket.members.len(), number);
        if queue.is_empty() {
            self.queues.remove(&ticket.kind);
        }
    }
}
