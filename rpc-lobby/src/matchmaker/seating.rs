//! The seats that a game server holds for quick matches.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::Duration,
};

use farcall::{Seat, ServerSide, World};

use super::{Match, MatchId, Placement, check};

const SWEEP_PERIOD: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Seating {
    /// Each seat that is held or taken, and when its hold ends.
    seats: HashMap<Seat, (Placement, Duration)>,
    unconfirmed: BTreeMap<MatchId, (Match, Vec<Seat>)>,
    next_sweep: Duration,
}

impl Seating {
    /// Holds all seats of a match, and returns their invites. If it cannot hold them all, it holds none and returns
    /// none.
    pub(super) fn hold(&mut self, server: &mut World<ServerSide>, planned: Match, time: Duration) -> Vec<String> {
        let size: u64 = planned.parties.iter().map(|&size| u64::from(size)).sum();
        let is_valid = (1..=check::MAX_MATCH_SIZE as u64).contains(&size) && !planned.parties.contains(&0);
        if !is_valid || server.status().max_players.is_none() || self.unconfirmed.contains_key(&planned.id) {
            return Vec::new();
        }
        let seats: Vec<Seat> = (0..size).map_while(|_| server.hold_seat(time)).collect();
        if seats.len() as u64 != size {
            for seat in &seats {
                server.release_seat(seat);
            }
            return Vec::new();
        }
        let until = server.server_time().saturating_add(time);
        let parties = planned.parties.iter().enumerate().flat_map(|(party, &size)| (0..size).map(move |_| party));
        for (seat, party) in seats.iter().zip(parties) {
            self.seats.insert(seat.clone(), (Placement { match_id: planned.id, party }, until));
        }
        let invites = seats.iter().map(|seat| seat.invite().to_owned()).collect();
        self.unconfirmed.insert(planned.id, (planned, seats));
        invites
    }

    /// Marks a match as confirmed. Returns the match the first time, and `None` after that.
    pub(super) fn confirm(&mut self, id: MatchId) -> Option<Match> {
        self.unconfirmed.remove(&id).map(|(planned, _)| planned)
    }

    pub(super) fn release(&mut self, server: &mut World<ServerSide>, id: MatchId) {
        let Some((_, seats)) = self.unconfirmed.remove(&id) else { return };
        for seat in seats {
            server.release_seat(&seat);
            self.seats.remove(&seat);
        }
    }

    pub(super) fn placement(&self, seat: &Seat) -> Option<Placement> {
        self.seats.get(seat).map(|(placement, _)| *placement)
    }

    /// Forgets the seats that are neither held nor taken. `left` has the seats of the peers that left in this frame,
    /// which are kept for now.
    pub(super) fn sweep(&mut self, server: &World<ServerSide>, left: Vec<Seat>) {
        let now = server.server_time();
        if now < self.next_sweep || self.seats.is_empty() {
            return;
        }
        self.next_sweep = now + SWEEP_PERIOD;
        let taken: HashSet<Seat> = server.peers().filter_map(|peer| server.seat_of(peer)).chain(left).collect();
        self.seats.retain(|seat, (_, until)| now <= *until || taken.contains(seat));
        self.unconfirmed.retain(|_, (_, seats)| seats.iter().any(|seat| self.seats.contains_key(seat)));
    }
}
