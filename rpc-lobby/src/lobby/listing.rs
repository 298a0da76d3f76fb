//! What a client that is not a member can learn of a public lobby.

use farcall::{Id, PeerId, ServerSide, World};
use serde::{Deserialize, Serialize};

use super::Lobby;

const PAGE_SIZE: usize = 50;

/// A public lobby that has not started, as the list shows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Listing {
    /// The id to pass to `join`.
    pub id: Id<Lobby>,
    /// The lobby's name.
    pub name: String,
    /// The host's name, if it has a host.
    pub host: Option<String>,
    /// The number of seats that are taken.
    pub players: u8,
    /// The total number of seats.
    pub seats: u8,
}

pub(super) fn page(world: &World<ServerSide>, after: Option<Id<Lobby>>) -> Vec<Listing> {
    let listing = |id| {
        let lobby: &Lobby = world.get(id)?;
        let host = world.owner(id).filter(|&owner| owner != PeerId::SERVER);
        (!lobby.private && lobby.room.is_none()).then(|| Listing {
            id,
            name: lobby.name.clone(),
            host: host.and_then(|host| world.peer_name(host)).map(str::to_owned),
            players: lobby.players.len() as u8,
            seats: lobby.seats,
        })
    };
    world.ids::<Lobby>().filter(|&id| Some(id) > after).filter_map(listing).take(PAGE_SIZE).collect()
}
