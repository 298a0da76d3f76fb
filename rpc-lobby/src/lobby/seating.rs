//! Creates and closes lobbies, and moves peers in and out of them. Clients' calls use these functions too.

use farcall::{Objects, Room, ServerSide, World, prelude::*};

use super::{Lobby, LobbyError, LobbyOptions, code, options::check_name, rejoin, service::State};

/// Returns the lobby that a peer is in. A client knows only its own lobby.
pub fn of(objects: &Objects, peer: PeerId) -> Option<Id<Lobby>> {
    objects.iter::<Lobby>().find(|(_, lobby)| lobby.has(peer)).map(|(id, _)| id)
}

/// Fails if a peer is in a lobby. A peer that was put back into its match automatically may still choose another.
pub(super) fn check_free(objects: &Objects, peer: PeerId) -> Result<(), LobbyError> {
    let is_bound = objects.iter::<Lobby>().any(|(_, lobby)| lobby.has(peer) && !lobby.returned.contains(&peer));
    if is_bound { Err(LobbyError::AlreadyInLobby) } else { Ok(()) }
}

pub(super) fn with_code(objects: &Objects, code: &str) -> Option<Id<Lobby>> {
    objects.iter::<Lobby>().find(|(_, lobby)| lobby.code == code).map(|(id, _)| id)
}

pub(super) fn edit(objects: &mut Objects, id: Id<Lobby>) -> Result<&mut Lobby, LobbyError> {
    objects.get_mut(id).filter(|lobby| !lobby.closing).ok_or(LobbyError::NoSuchLobby)
}

/// Creates an empty lobby. The limits that `LobbyService` sets for clients do not apply. The lobby waits for its first
/// member, who becomes the host.
pub fn create(world: &mut World<ServerSide>, options: LobbyOptions) -> Result<Id<Lobby>, LobbyError> {
    let spawn = world.try_state::<State>().ok_or(LobbyError::NotOpen)?.service.settings.spawn;
    options.check_size(u8::MAX)?;
    let LobbyOptions { name, seats, teams, private, hostless } = options;
    let name = check_name(&name)?;
    let mut code = code::random();
    while with_code(world, &code).is_some() {
        code = code::random();
    }
    let room = world.new_room();
    Ok(world.spawn_with(spawn(Lobby { name, code, private, seats, teams, hostless, ..Lobby::default() }).room(room)))
}

/// Seats a peer on `team`, or else on the smallest team. Returns the number of the seat.
///
/// A started lobby seats only a player who is back after a crash. That player keeps the old seat and team.
pub fn seat(world: &mut World<ServerSide>, id: Id<Lobby>, peer: PeerId, team: Option<u8>) -> Result<u8, LobbyError> {
    let name = world.peer_name(peer).filter(|_| world.has_peer(peer)).ok_or(LobbyError::NoSuchPlayer)?.to_owned();
    // The game's own `Joined` listener may run before that of the lobbies.
    rejoin::restore_seats(world, peer);
    check_free(world, peer)?;
    let previous_lobby = of(world, peer);
    let lobby = edit(world, id)?;
    if let Some(player) = lobby.players.iter().find(|player| player.peer == peer) {
        lobby.returned.retain(|&member| member != peer);
        return Ok(player.seat);
    }
    let seat = lobby.add(peer, name, team)?;
    let wants_host = !lobby.hostless;
    if let Some(previous_lobby) = previous_lobby {
        remove_member(world, previous_lobby, peer);
    }
    if wants_host && world.owner(id) == Some(PeerId::SERVER) {
        world.set_owner(id, peer);
    }
    if let Some(room) = world.room_of(id) {
        world.enter_room(peer, room);
    }
    Ok(seat)
}

/// Removes a peer's players from their lobby and its match. For a peer that crashed, this gives up the seats that are
/// held for it. Returns false if the peer had no seat.
///
/// If the host leaves, the member who has been there longest becomes the host. When the last member leaves and no
/// seat is held, the lobby is closed.
pub fn unseat(world: &mut World<ServerSide>, peer: PeerId) -> bool {
    if let Some(id) = of(world, peer) {
        return remove_member(world, id, peer);
    }
    let holder = world.iter::<Lobby>().find(|(_, lobby)| lobby.holds_seats_for(peer)).map(|(id, _)| id);
    holder.inspect(|&id| give_up_seats(world, id, peer)).is_some()
}

/// Stops holding seats for a peer that crashed, and closes the lobby if that leaves it empty.
pub(super) fn give_up_seats(world: &mut World<ServerSide>, id: Id<Lobby>, peer: PeerId) {
    let Ok(lobby) = edit(world, id) else { return };
    lobby.take_absent(peer);
    if lobby.players.is_empty() && lobby.absent.is_empty() {
        close(world, id);
    }
}

pub(super) fn remove_member(world: &mut World<ServerSide>, id: Id<Lobby>, peer: PeerId) -> bool {
    let Ok(lobby) = edit(world, id) else { return false };
    if lobby.members().all(|member| member == peer) && lobby.absent.is_empty() {
        return close(world, id);
    }
    lobby.returned.retain(|&member| member != peer);
    lobby.players.retain(|player| player.peer != peer);
    let mut members = lobby.members();
    let room = lobby.room;
    leave_rooms(world, id, room, peer);
    if world.owner(id) == Some(peer) {
        // Other members may have left in the same poll, with their `Left` events still to come.
        let next_host = members.find(|&member| world.has_peer(member));
        world.set_owner(id, next_host.unwrap_or(PeerId::SERVER));
    }
    true
}

/// Closes a lobby, and removes its members from its match. Returns false if the lobby no longer exists.
pub fn close(world: &mut World<ServerSide>, id: Id<Lobby>) -> bool {
    let Ok(lobby) = edit(world, id) else { return false };
    let members = lobby.members();
    let room = lobby.room;
    lobby.closing = true;
    lobby.players.clear();
    lobby.absent.clear();
    lobby.claims.clear();
    for member in members {
        leave_rooms(world, id, room, member);
    }
    world.despawn(id)
}

/// Starts the match, even if some players are not ready. This puts the members in a new room, and emits
/// [`Started`](super::Started).
pub fn start(world: &mut World<ServerSide>, id: Id<Lobby>) -> Result<Room, LobbyError> {
    let room = world.new_room();
    let lobby = edit(world, id)?;
    lobby.check_waiting()?;
    if lobby.players.is_empty() {
        return Err(LobbyError::NotReady);
    }
    lobby.room = Some(room);
    lobby.join_order = lobby.players.iter().map(|player| player.seat).collect();
    for member in lobby.members() {
        world.enter_room(member, room);
    }
    world.at(id).started(room);
    Ok(room)
}

fn leave_rooms(world: &mut World<ServerSide>, id: Id<Lobby>, match_room: Option<Room>, peer: PeerId) {
    for room in match_room.into_iter().chain(world.room_of(id)) {
        world.leave_room(peer, room);
    }
}
