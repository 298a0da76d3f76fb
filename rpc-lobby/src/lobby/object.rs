//! One lobby, and the rules of its seats and teams.

use std::{any::Any, fmt};

use farcall::{Room, prelude::*};
use serde::{Deserialize, Serialize};

use super::LobbyError;

/// One person in one seat. A machine may have several.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Player {
    /// The machine that they play on.
    pub peer: PeerId,
    /// The peer's name, or for a further player the one given to `add_player`.
    pub name: String,
    /// Their seat, from 0. It stays theirs until they leave.
    pub seat: u8,
    /// Their team, from 0.
    pub team: u8,
    /// Whether their machine is ready.
    pub ready: bool,
}

/// A lobby, which only its members see. Its owner is the host, and the game's settings are a part of it.
#[derive(Remote, Default)]
#[remote(name = "lobby.Lobby")]
pub struct Lobby {
    pub(super) name: String,
    pub(super) code: String,
    pub(super) private: bool,
    pub(super) seats: u8,
    pub(super) teams: u8,
    pub(super) players: Vec<Player>,
    pub(super) revision: u32,
    pub(super) room: Option<Room>,
    #[remote(server_only)]
    pub(super) hostless: bool,
    /// Those whom the host removed.
    #[remote(server_only)]
    pub(super) barred: Vec<PeerId>,
    /// Its despawn waits for the running handler to return.
    #[remote(skip)]
    pub(super) closing: bool,
    /// The settings as of this revision.
    #[remote(skip)]
    pub(super) agreed: Option<Box<dyn Any + Send + Sync>>,
}

#[farcall::methods]
impl Lobby {
    /// The match has begun, and the members are in `room`. The server and each member hear it once.
    #[rpc(to = all, event = Started)]
    pub fn started(&self, room: Room) {
        let _ = room;
    }
}

impl Lobby {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The code that lets a friend in, such as `K7M-X3A-PFD`.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// Whether it is kept off the list.
    pub fn is_private(&self) -> bool {
        self.private
    }

    /// How many players fit.
    pub fn seats(&self) -> u8 {
        self.seats
    }

    /// How many teams it has.
    pub fn teams(&self) -> u8 {
        self.teams
    }

    /// The players, in the order in which they came.
    pub fn players(&self) -> &[Player] {
        &self.players
    }

    /// The machines, each once, in the order in which they came.
    pub fn members(&self) -> impl Iterator<Item = PeerId> + use<> {
        let mut members = Vec::new();
        for player in &self.players {
            if !members.contains(&player.peer) {
                members.push(player.peer);
            }
        }
        members.into_iter()
    }

    /// Counts the changes of settings and teams. Pass it to `ready`.
    pub fn revision(&self) -> u32 {
        self.revision
    }

    /// Whether it has players, and all are ready.
    pub fn all_ready(&self) -> bool {
        !self.players.is_empty() && self.players.iter().all(|player| player.ready)
    }

    /// The room of the match, once it has started.
    pub fn room(&self) -> Option<Room> {
        self.room
    }

    pub(super) fn has(&self, peer: PeerId) -> bool {
        self.players.iter().any(|player| player.peer == peer)
    }

    pub(super) fn check_waiting(&self) -> Result<(), LobbyError> {
        self.room.map_or(Ok(()), |_| Err(LobbyError::AlreadyStarted))
    }

    pub(super) fn player_in(&self, seat: u8) -> Result<&Player, LobbyError> {
        self.players.iter().find(|player| player.seat == seat).ok_or(LobbyError::NoSuchPlayer)
    }

    /// Takes the lowest free seat, on `team` or else the smallest team.
    pub(super) fn add(&mut self, peer: PeerId, name: String, team: Option<u8>) -> Result<u8, LobbyError> {
        self.check_waiting()?;
        let seat = (0..self.seats).find(|&seat| self.player_in(seat).is_err()).ok_or(LobbyError::Full)?;
        let team = team.or_else(|| (0..self.teams).min_by_key(|&team| self.size_of(team))).unwrap_or(0);
        self.check_space_on(team)?;
        self.players.push(Player { peer, name, seat, team, ready: false });
        self.set_ready(peer, false);
        Ok(seat)
    }

    pub(super) fn set_team(&mut self, seat: u8, team: u8) -> Result<(), LobbyError> {
        if self.player_in(seat)?.team != team {
            self.check_space_on(team)?;
            self.players.iter_mut().filter(|player| player.seat == seat).for_each(|player| player.team = team);
            self.revise();
        }
        Ok(())
    }

    pub(super) fn set_ready(&mut self, peer: PeerId, ready: bool) {
        self.players.iter_mut().filter(|player| player.peer == peer).for_each(|player| player.ready = ready);
    }

    /// What the players agreed to no longer holds.
    pub(super) fn revise(&mut self) {
        self.revision = self.revision.wrapping_add(1);
        self.players.iter_mut().for_each(|player| player.ready = false);
    }

    fn size_of(&self, team: u8) -> usize {
        self.players.iter().filter(|player| player.team == team).count()
    }

    fn check_space_on(&self, team: u8) -> Result<(), LobbyError> {
        if team >= self.teams {
            Err(LobbyError::NoSuchTeam)
        } else if self.size_of(team) >= self.seats.div_ceil(self.teams).into() {
            Err(LobbyError::TeamFull)
        } else {
            Ok(())
        }
    }
}

// It holds the code.
impl fmt::Debug for Lobby {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lobby").field("name", &self.name).field("players", &self.players).finish_non_exhaustive()
    }
}
