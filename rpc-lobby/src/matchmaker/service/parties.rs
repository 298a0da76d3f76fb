//! Players, and the parties that they form.

use farcall::PeerId;

use super::State;
use crate::matchmaker::{
    MatchmakerError, Party, check,
    wire::{Build, Notice, Standing, Verdict},
};

/// With no 0, O, 1 or I. Eight of them make 40 bits.
const CODE_LETTERS: &[u8; 32] = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZ";
const CODE_LENGTH: usize = 8;

#[derive(Default)]
pub(super) struct Player {
    pub(super) party: Option<String>,
    pub(super) ticket: Option<u64>,
    /// The matches that it has been told of.
    pub(super) matches: u64,
}

pub(super) struct Group {
    pub(super) build: Build,
    /// The first leads.
    pub(super) members: Vec<PeerId>,
}

impl State {
    pub(in crate::matchmaker) fn create_party(&mut self, peer: PeerId, build: Build) -> Verdict {
        check::game(&build.game, &build.version)?;
        let code = self.unused_code()?;
        self.parties.insert(code.clone(), Group { build, members: Vec::new() });
        self.enter(peer, code);
        Ok(())
    }

    pub(in crate::matchmaker) fn join_party(&mut self, peer: PeerId, build: &Build, code: &str) -> Verdict {
        let code = Some(code.trim()).filter(|code| code.len() == CODE_LENGTH).ok_or(MatchmakerError::NoSuchParty)?;
        let code = code.to_ascii_uppercase();
        let group =
            self.parties.get(&code).filter(|group| group.build == *build).ok_or(MatchmakerError::NoSuchParty)?;
        if !group.members.contains(&peer) {
            check::at_most("party_size", group.members.len() + 1, self.options.party_size)?;
            self.enter(peer, code);
        }
        Ok(())
    }

    pub(in crate::matchmaker) fn leave_party(&mut self, peer: PeerId) {
        let Some(code) = self.players.get_mut(&peer).and_then(|player| player.party.take()) else { return };
        self.cancel(peer);
        let Some(group) = self.parties.get_mut(&code) else { return };
        let before = group.members.clone();
        group.members.retain(|member| *member != peer);
        if group.members.is_empty() {
            self.parties.remove(&code);
        }
        self.tell(&before);
    }

    pub(super) fn group_of(&self, peer: PeerId) -> Option<&Group> {
        self.parties.get(self.players.get(&peer)?.party.as_ref()?)
    }

    /// Sends each player its standing.
    pub(super) fn tell(&mut self, peers: &[PeerId]) {
        for &peer in peers {
            let Some(player) = self.players.get(&peer) else { continue };
            let party = player.party.clone().zip(self.group_of(peer)).map(|(code, group)| Party {
                code,
                size: group.members.len() as u32,
                is_leader: group.members.first() == Some(&peer),
            });
            let queued = player.ticket.and_then(|number| self.tickets.get(&number)).map(|ticket| ticket.kind.1.clone());
            self.outbox.push((peer, Notice::Standing(Standing { party, queued })));
        }
    }

    fn enter(&mut self, peer: PeerId, code: String) {
        self.cancel(peer);
        self.leave_party(peer);
        let Some(group) = self.parties.get_mut(&code) else { return };
        group.members.push(peer);
        let members = group.members.clone();
        self.players.entry(peer).or_default().party = Some(code);
        // A ticket is for the party as it was.
        self.cancel(members[0]);
        self.tell(&members);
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
