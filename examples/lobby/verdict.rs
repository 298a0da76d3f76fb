//! Compares what the matchmaker told each player with what the player's server and client know.

use farcall::Escaped;
use farcall_lobby::{
    lobby::{self, Lobby},
    matchmaker::MatchId,
};

use crate::{
    arena::Arena,
    demo::Player,
    match_server::{MATCH_SIZE, MatchServer},
};

/// Returns a line about each player, or the first thing that is wrong.
pub(crate) fn check(players: &[Player], servers: &[MatchServer]) -> Result<Vec<String>, String> {
    let describe =
        |player: &Player| check_one(player, players, servers).map_err(|flaw| format!("{} {flaw}", player.name));
    let lines = players.iter().map(describe).collect::<Result<_, _>>()?;
    let is_even = servers.iter().all(|host| host.server.peers().len() == usize::from(MATCH_SIZE));
    require(is_even, "the servers do not have one match each")?;
    Ok(lines)
}

fn check_one(player: &Player, players: &[Player], servers: &[MatchServer]) -> Result<String, &'static str> {
    let (seat, client) = player.matched.as_ref().ok_or("has no match")?;
    let match_id = seat.match_id();
    let server_name = &seat.server().status.name;
    let assigned = assigned_to(match_id, players);
    require(assigned.len() == usize::from(MATCH_SIZE), "has a match of the wrong size")?;

    let host = servers.iter().find(|host| host.server.status().name == *server_name).ok_or("has an unknown server")?;
    let peer = host.server.peer_named(player.name).ok_or("is not on the assigned server")?;
    require(client.peer_id() == Some(peer), "is not the peer that has its name")?;
    let placed = host.lister.placement(&host.server, peer).map(|place| place.match_id);
    require(placed == Some(match_id), "is not in the assigned match")?;

    let id = lobby::of(&host.server, peer).ok_or("is in no lobby")?;
    require(host.lobbies.get(&match_id) == Some(&id), "is in another match's lobby")?;
    let (truth, seen) = host.server.get(id).zip(client.get(id)).ok_or("does not see its lobby")?;
    require(names(truth) == assigned && names(seen) == assigned, "is not with exactly its fellow")?;
    let room = seen.room().filter(|&room| truth.room() == Some(room)).ok_or("is in a lobby that has not started")?;

    let (arena_id, arena) = client.iter::<Arena>().next().ok_or("sees no arena")?;
    require(client.iter::<Arena>().count() == 1 && client.iter::<Lobby>().count() == 1, "sees another match")?;
    require(arena.title == match_id.to_string(), "sees the wrong arena")?;
    require(host.server.room_of(arena_id) == Some(room), "sees an arena that is not in its lobby's room")?;
    Ok(format!("{} plays on {} in match {match_id}: {}", player.name, Escaped(server_name), assigned.join(" against ")))
}

fn assigned_to(match_id: MatchId, players: &[Player]) -> Vec<&str> {
    let is_in = |player: &&Player| player.matched.as_ref().is_some_and(|(seat, _)| seat.match_id() == match_id);
    sorted(players.iter().filter(is_in).map(|player| player.name).collect())
}

fn names(lobby: &Lobby) -> Vec<&str> {
    sorted(lobby.players().iter().map(|player| player.name.as_str()).collect())
}

fn sorted(mut names: Vec<&str>) -> Vec<&str> {
    names.sort_unstable();
    names
}

fn require(holds: bool, flaw: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(flaw)
}
