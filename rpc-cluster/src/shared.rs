//! The state that a zone shares with game code: the game's requests, and the facts that the game may read. It is stored
//! in the world, so that handlers can reach it.

use std::{collections::HashMap, sync::Arc};

use farcall::{PeerId, Reason, Responder};
use farcall_core::internal::zone::WakeSignal;

use crate::{World, bus_message::HandOffError, directory::Directory};

/// A callback that receives the result of the next commit.
pub(crate) type CommitWaiter = Box<dyn FnOnce(Result<(), Reason>) + Send>;

#[derive(Clone)]
pub(crate) struct Player {
    pub(crate) account: String,
    /// The name that the player chose. It is `None` if the server generated the name.
    pub(crate) name: Option<String>,
}

/// A request from the game to move a player to another zone.
pub(crate) struct HandOff {
    pub(crate) peer: PeerId,
    pub(crate) to: String,
    pub(crate) responder: Responder<Result<(), HandOffError>>,
}

/// A request to move all players to another zone.
pub(crate) struct DrainRequest {
    pub(crate) to: String,
    pub(crate) responder: Responder<Result<(), HandOffError>>,
}

pub(crate) struct ZoneShared {
    pub(crate) zone: String,
    pub(crate) wake_signal: Arc<WakeSignal>,
    pub(crate) directory: Directory,
    pub(crate) players: HashMap<PeerId, Player>,
    /// The peer of each account that is playing in this zone.
    pub(crate) peers: HashMap<String, PeerId>,
    /// The hand-offs that the game has requested, and that the zone has not started yet.
    pub(crate) hand_offs: Vec<HandOff>,
    pub(crate) drain_requests: Vec<DrainRequest>,
    pub(crate) waiters: Vec<CommitWaiter>,
}

impl ZoneShared {
    pub(crate) fn new(zone: String, wake_signal: Arc<WakeSignal>, directory: Directory) -> Self {
        Self {
            zone,
            wake_signal,
            directory,
            players: HashMap::new(),
            peers: HashMap::new(),
            hand_offs: Vec::new(),
            drain_requests: Vec::new(),
            waiters: Vec::new(),
        }
    }
}

/// Returns the shared state in a zone's world. It is always there: a game cannot name the type, and so cannot remove
/// it.
pub(crate) fn zone_shared(world: &mut World) -> &mut ZoneShared {
    world.state()
}
