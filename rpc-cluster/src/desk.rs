//! What game code asks of its zone, and may know of it. It is stored in the world, so that handlers can reach it.

use std::{collections::HashMap, sync::Arc};

use farcall::{PeerId, Reason, Responder};
use farcall_core::link::Bell;

use crate::{World, directory::Directory, letter::HandOffError};

/// Is told how the next commit ended.
pub(crate) type Waiter = Box<dyn FnOnce(Result<(), Reason>) + Send>;

#[derive(Clone)]
pub(crate) struct Player {
    pub(crate) account: String,
    /// `None` if the server made one up.
    pub(crate) name: Option<String>,
}

pub(crate) struct HandOff {
    pub(crate) peer: PeerId,
    pub(crate) to: String,
    pub(crate) responder: Responder<Result<(), HandOffError>>,
}

pub(crate) struct Desk {
    pub(crate) zone: String,
    pub(crate) bell: Arc<Bell>,
    pub(crate) directory: Directory,
    pub(crate) players: HashMap<PeerId, Player>,
    pub(crate) peers: HashMap<String, PeerId>,
    pub(crate) hand_offs: Vec<HandOff>,
    pub(crate) waiters: Vec<Waiter>,
}

impl Desk {
    pub(crate) fn new(zone: String, bell: Arc<Bell>, directory: Directory) -> Self {
        let (players, peers) = Default::default();
        Self { zone, bell, directory, players, peers, hand_offs: Vec::new(), waiters: Vec::new() }
    }
}

/// The desk of a zone's world. No game can name the type, so none can take it out.
pub(crate) fn desk(world: &mut World) -> &mut Desk {
    world.state()
}
