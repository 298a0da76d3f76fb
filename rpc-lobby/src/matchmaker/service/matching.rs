//! From a place in a queue to a seat: tickets, and the holds that game servers are asked for.

use std::{collections::BTreeMap, time::Duration};

use farcall::PeerId;

use super::State;
use crate::matchmaker::{
    Assignment, Match, MatchId, MatchmakerError, check,
    wire::{Build, Notice, Verdict, Wish},
};

/// The time that a game server has to answer.
const HOLD_TIMEOUT: Duration = Duration::from_secs(3);
/// A refusal costs the players one round trip; silence costs them the whole time-out.
const REST_AFTER_REFUSAL: Duration = Duration::from_secs(2);
const REST_AFTER_SILENCE: Duration = Duration::from_secs(30);

/// A party's or a lone player's place. It is in its queue, or in a hold.
pub(super) struct Ticket {
    pub(super) kind: (Build, Wish),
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
    pub(in crate::matchmaker) fn queue(&mut self, peer: PeerId, build: Build, wish: Wish, matches: u64) -> Verdict {
        check::game(&build.game, &build.version)?;
        check::text("mode", &wish.mode)?;
        check::at_most("match_size", wish.size as usize, check::MATCH_SIZE)?;
        if wish.size == 0 {
            return Err(MatchmakerError::Missing("match_size".into()));
        }
        let (build, members) = match self.group_of(peer) {
            Some(group) if group.members.first() != Some(&peer) => return Err(MatchmakerError::NotLeader),
            Some(group) => (group.build.clone(), group.members.clone()),
            None => (build, vec![peer]),
        };
        if members.len() > wish.size as usize {
            return Err(MatchmakerError::PartyLargerThanMatch);
        }
        let (kind, player) = ((build, wish), self.players.entry(peer).or_default());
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
        self.tell(&members);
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
        self.tell(&members);
    }

    /// Where queues compete for servers, the match with the oldest ticket goes first.
    pub(super) fn make_matches(&mut self, now: Duration) {
        let mut ready: BTreeMap<_, _> = self.queues.keys().filter_map(|kind| self.next_match(kind)).collect();
        while let Some((tickets, kind)) = ready.pop_first() {
            let (build, Wish { mode, size }) = &kind;
            let Some(server) = self.board.server_for(build, mode, *size) else { continue };
            self.last_match += 1;
            let (id, mut parties) = (MatchId(self.last_match), Vec::new());
            for number in &tickets {
                self.dequeue(*number);
                if let Some(ticket) = self.tickets.get_mut(number) {
                    ticket.hold = Some(id);
                    parties.push(ticket.members.len() as u32);
                }
            }
            self.board.ask(server, id, *size);
            self.holds.insert(id, Hold { server, tickets, size: *size as usize, deadline: now + HOLD_TIMEOUT });
            self.outbox.push((server, Notice::Hold(Match { id, mode: mode.clone(), parties })));
            ready.extend(self.next_match(&kind));
        }
    }

    fn next_match(&self, kind: &(Build, Wish)) -> Option<(Vec<u64>, (Build, Wish))> {
        self.board.server_for(&kind.0, &kind.1.mode, kind.1.size)?;
        Some((self.queues.get(kind)?.pick(kind.1.size as usize)?, kind.clone()))
    }

    pub(in crate::matchmaker) fn held(&mut self, server: PeerId, id: MatchId, invites: Vec<String>, now: Duration) {
        // The answer to an abandoned hold needs none: its release is already on the way.
        let Some(hold) = self.holds.get(&id).filter(|hold| hold.server == server) else { return };
        let listing = self.board.listing(server).filter(|listing| {
            invites.len() == hold.size && invites.iter().all(|seat| check::is_seat_at(seat, &listing.status.invite))
        });
        let Some(listing) = listing.cloned() else {
            self.board.rest(server, now + REST_AFTER_REFUSAL);
            return self.abandon(id);
        };
        self.board.stop_asking(server, id);
        self.outbox.push((server, Notice::Confirm(id)));
        let numbers = self.holds.remove(&id).into_iter().flat_map(|hold| hold.tickets);
        let members = numbers.filter_map(|number| self.tickets.remove(&number)).flat_map(|ticket| ticket.members);
        for (member, invite) in members.zip(invites) {
            let player = self.players.entry(member).or_default();
            (player.ticket, player.matches) = (None, player.matches + 1);
            let assignment = Assignment { match_id: id, invite, server: listing.clone() };
            self.outbox.push((member, Notice::Matched(Box::new(assignment))));
        }
        tracing::debug!("made match {id}");
    }

    pub(super) fn time_out_holds(&mut self, now: Duration) {
        while let Some((&id, hold)) = self.holds.first_key_value().filter(|(_, hold)| hold.deadline <= now) {
            self.board.rest(hold.server, now + REST_AFTER_SILENCE);
            self.abandon(id);
        }
    }

    /// Frees a match's seats. Its tickets keep their numbers, and so their places.
    pub(super) fn abandon(&mut self, id: MatchId) {
        let Some(hold) = self.holds.remove(&id) else { return };
        self.board.stop_asking(hold.server, id);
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
