//! Creates and closes lobbies, and moves peers in and out of them. Clients' calls use these functions too.

use farcall::{Objects, Room, ServerSide, World, prelude::*};

use super::{Lobby, LobbyError, LobbyOptions, code, options::check_name, service::State};

/// Returns the lobby that a peer is in. A client knows only its own lobby.
pub fn of(objects: &Objects, peer: PeerId) -> Option<Id<Lobby>> {
    objects.iter::<Lobby>().find(|(_, lobby)| lobby.has(peer)).map(|(id, _)| id)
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
pub fn seat(world: &mut World<ServerSide>, id: Id<Lobby>, peer: PeerId, team: Option<u8>) -> Result<u8, LobbyError> {
    let name = world.peer_name(peer).filter(|_| world.has_peer(peer)).ok_or(LobbyError::NoSuchPlayer)?.to_owned();
    if of(world, peer).is_some() {
        return Err(LobbyError::AlreadyInLobby);
    }
    let lobby = edit(world, id)?;
    let seat = lobby.add(peer, name, team)?;
    let wants_host = !lobby.hostless;
    if wants_host && world.owner(id) == Some(PeerId::SERVER) {
        world.set_owner(id, peer);
    }
    if let Some(room) = world.room_of(id) {
        world.enter_room(peer, room);
    }
    Ok(seat)
}

/// Removes a peer's players from their lobby and its match. Returns false if the peer was in no lobby.
///
/// If the host leaves, the member who has been there longest becomes the host. When the last member leaves, the lobby
/// is closed.
pub fn unseat(world: &mut World<ServerSide>, peer: PeerId) -> bool {
    let Some(id) = of(world, peer) else { return false };
    let Ok(lobby) = edit(world, id) else { return false };
    if lobby.members().all(|member| member == peer) {
        return close(world, id);
    }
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
