//! One lobby, and the rules of its seats and teams.

use std::{any::Any, fmt};

use farcall::{Room, prelude::*};
use serde::{Deserialize, Serialize};

use super::{LobbyError, rejoin::Claim};

/// One person in one seat. A machine may have several.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Player {
    /// The machine that they play on.
    pub peer: PeerId,
    /// The peer's name. For another player on the same machine, it is the name that was given to `add_player`.
    pub name: String,
    /// The number of the player's seat, from 0. The player keeps it until they leave.
    pub seat: u8,
    /// The number of the player's team, from 0.
    pub team: u8,
    /// Whether their machine is ready.
    pub ready: bool,
}

/// A lobby. Only its members can see it. Its owner is the host, and the game's settings are attached to it as a part.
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
    pub(super) absent: Vec<Player>,
    #[remote(server_only)]
    pub(super) hostless: bool,
    /// The peers that the host has removed. They may not join again.
    #[remote(server_only)]
    pub(super) barred: Vec<PeerId>,
    /// Who may take the seats of the `absent` players. It holds secrets, so it never leaves the server.
    #[remote(skip)]
    pub(super) claims: Vec<Claim>,
    /// The seats in the order in which their players joined, as it was when the match started.
    #[remote(skip)]
    pub(super) join_order: Vec<u8>,
    /// The members that got their seats back automatically, and have not asked for this lobby since.
    #[remote(skip)]
    pub(super) returned: Vec<PeerId>,
    /// Whether the lobby has been closed. The object may still exist, because a despawn waits until the running handler
    /// returns.
    #[remote(skip)]
    pub(super) closing: bool,
    /// A copy of the settings at this revision, with which to detect a change.
    #[remote(skip)]
    pub(super) agreed: Option<Box<dyn Any + Send + Sync>>,
}

#[farcall::methods]
impl Lobby {
    /// Reports that the match has begun, and that the members are in `room`. The server and each member get this event
    /// once.
    #[rpc(to = all, event = Started)]
    pub fn started(&self, room: Room) {
        let _ = room;
    }

    /// Reports that a member who crashed is back in the match as `peer`. Before the crash, it was the peer `previous`.
    /// The server and each member get this event, including the member who is back.
    #[rpc(to = all, event = Rejoined)]
    pub fn rejoined(&self, peer: PeerId, previous: PeerId) {
        let _ = (peer, previous);
    }
}

impl Lobby {
    /// Returns the lobby's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the code with which a friend can join, such as `K7M-X3A-PFD`.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// Returns whether the lobby is left out of the public list.
    pub fn is_private(&self) -> bool {
        self.private
    }

    /// Returns how many players the lobby can hold.
    pub fn seats(&self) -> u8 {
        self.seats
    }

    /// Returns how many teams the lobby has.
    pub fn teams(&self) -> u8 {
        self.teams
    }

    /// Returns the players, in the order in which they joined.
    pub fn players(&self) -> &[Player] {
        &self.players
    }

    /// Returns the players who crashed during the match, and whose seats are held for them. They are not among the
    /// [`players`](Self::players), and each one's `peer` is the peer that has left.
    pub fn absent_players(&self) -> &[Player] {
        &self.absent
    }

    /// Returns each machine that has players here, once, in the order in which they joined.
    pub fn members(&self) -> impl Iterator<Item = PeerId> + use<> {
        let mut members = Vec::new();
        for player in &self.players {
            if !members.contains(&player.peer) {
                members.push(player.peer);
            }
        }
        members.into_iter()
    }

    /// Returns a number that rises with each change of the settings or the teams. Pass it to `ready`.
    pub fn revision(&self) -> u32 {
        self.revision
    }

    /// Returns whether the lobby has players, and all of them are ready.
    pub fn all_ready(&self) -> bool {
        !self.players.is_empty() && self.players.iter().all(|player| player.ready)
    }

    /// Returns the room of the match, once the match has started.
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

    /// Adds a player in the lowest free seat, and returns that seat. The player joins `team`, or else the smallest
    /// team.
    pub(super) fn add(&mut self, peer: PeerId, name: String, team: Option<u8>) -> Result<u8, LobbyError> {
        self.check_waiting()?;
        let seat = (0..self.seats).find(|&seat| self.player_in(seat).is_err()).ok_or(LobbyError::Full)?;
        let team = team.or_else(|| (0..self.teams).min_by_key(|&team| self.size_of(team))).unwrap_or(0);
        self.check_space_on(team)?;
        self.players.push(Player { peer, name, seat, team, ready: false });
        self.set_ready(peer, false);
        Ok(seat)
    }

    pub(super) fn holds_seats_for(&self, peer: PeerId) -> bool {
        self.claims.iter().any(|claim| claim.peer == peer)
    }

    /// Stops holding seats for a peer that crashed, and returns its players.
    pub(super) fn take_absent(&mut self, peer: PeerId) -> Vec<Player> {
        self.claims.retain(|claim| claim.peer != peer);
        self.absent.extract_if(.., |player| player.peer == peer).collect()
    }

    /// Gives the seats that are held for `previous` to `peer`. The first of those players gets the peer's name.
    pub(super) fn bring_back(&mut self, previous: PeerId, peer: PeerId, name: String) {
        let mut players = self.take_absent(previous);
        if let Some(first) = players.first_mut() {
            first.name = name;
        }
        self.players.extend(players.into_iter().map(|player| Player { peer, ..player }));
        self.players.sort_by_key(|player| self.join_order.iter().position(|&seat| seat == player.seat));
        self.returned.push(peer);
    }

    pub(super) fn set_team(&mut self, seat: u8, team: u8) -> Result<(), LobbyError> {
        if self.player_in(seat)?.team != team {
            self.check_space_on(team)?;
            for player in self.players.iter_mut().filter(|player| player.seat == seat) {
                player.team = team;
            }
            self.revise();
        }
        Ok(())
    }

    pub(super) fn set_ready(&mut self, peer: PeerId, ready: bool) {
        for player in self.players.iter_mut().filter(|player| player.peer == peer) {
            player.ready = ready;
        }
    }

    /// Starts a new revision and clears every `ready`, because what the players agreed to has changed.
    pub(super) fn revise(&mut self) {
        self.revision = self.revision.wrapping_add(1);
        for player in &mut self.players {
            player.ready = false;
        }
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

// This leaves out the join code, which is a secret.
impl fmt::Debug for Lobby {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lobby").field("name", &self.name).field("players", &self.players).finish_non_exhaustive()
    }
}
