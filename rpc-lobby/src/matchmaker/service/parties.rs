//! Players, and the parties that they form.

use farcall::PeerId;

use super::State;
use crate::matchmaker::{
    MatchmakerError, Party, check,
    wire::{Build, Notice, PlayerStatus, RequestResult},
};

/// The characters of a party's code. It leaves out 0, O, 1 and I, which look alike. Eight characters give 40 bits.
const CODE_LETTERS: &[u8; 32] = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZ";
const CODE_LENGTH: usize = 8;

#[derive(Default)]
pub(super) struct Player {
    pub(super) party: Option<String>,
    pub(super) ticket: Option<u64>,
    /// The number of matches that the player has been told of.
    pub(super) matches: u64,
}

pub(super) struct PartyState {
    pub(super) build: Build,
    /// The members, in the order in which they joined. The first is the leader.
    pub(super) members: Vec<PeerId>,
}

impl State {
    pub(in crate::matchmaker) fn create_party(&mut self, peer: PeerId, build: Build) -> RequestResult {
        check::game(&build.game, &build.version)?;
        let code = self.unused_code()?;
        self.parties.insert(code.clone(), PartyState { build, members: Vec::new() });
        self.add_to_party(peer, code);
        Ok(())
    }

    pub(in crate::matchmaker) fn join_party(&mut self, peer: PeerId, build: &Build, code: &str) -> RequestResult {
        let code = Some(code.trim()).filter(|code| code.len() == CODE_LENGTH).ok_or(MatchmakerError::NoSuchParty)?;
        let code = code.to_ascii_uppercase();
        let party =
            self.parties.get(&code).filter(|party| party.build == *build).ok_or(MatchmakerError::NoSuchParty)?;
        if !party.members.contains(&peer) {
            check::at_most("party_size", party.members.len() + 1, self.options.party_size)?;
            self.add_to_party(peer, code);
        }
        Ok(())
    }

    pub(in crate::matchmaker) fn leave_party(&mut self, peer: PeerId) {
        let Some(code) = self.players.get_mut(&peer).and_then(|player| player.party.take()) else { return };
        self.cancel(peer);
        let Some(party) = self.parties.get_mut(&code) else { return };
        let before = party.members.clone();
        party.members.retain(|member| *member != peer);
        if party.members.is_empty() {
            self.parties.remove(&code);
        }
        self.send_status(&before);
    }

    pub(super) fn party_of(&self, peer: PeerId) -> Option<&PartyState> {
        self.parties.get(self.players.get(&peer)?.party.as_ref()?)
    }

    /// Sends each of these players its current status.
    pub(super) fn send_status(&mut self, peers: &[PeerId]) {
        for &peer in peers {
            let Some(player) = self.players.get(&peer) else { continue };
            let party = player.party.clone().zip(self.party_of(peer)).map(|(code, party)| Party {
                code,
                size: party.members.len() as u32,
                is_leader: party.members.first() == Some(&peer),
            });
            let queued = player.ticket.and_then(|number| self.tickets.get(&number)).map(|ticket| ticket.kind.1.clone());
            self.outbox.push((peer, Notice::Status(PlayerStatus { party, queued })));
        }
    }

    fn add_to_party(&mut self, peer: PeerId, code: String) {
        self.cancel(peer);
        self.leave_party(peer);
        let Some(party) = self.parties.get_mut(&code) else { return };
        party.members.push(peer);
        let members = party.members.clone();
        self.players.entry(peer).or_default().party = Some(code);
        // The party leaves the queue, because its ticket was for the members that it had before.
        self.cancel(members[0]);
        self.send_status(&members);
    }

    fn unused_code(&self) -> Result<String, MatchmakerError> {
        loop {
            let mut bytes = [0; CODE_LENGTH];
            getrandom::fill(&mut bytes).map_err(|error| MatchmakerError::Failed(error.to_string()))?;
            let code = bytes.iter().map(|byte| char::from(CODE_LETTERS[usize::from(byte % 32)])).collect();
            if !self.parties.contains_key(&code) {
                return Ok(code);
            }
        }
    }
}
