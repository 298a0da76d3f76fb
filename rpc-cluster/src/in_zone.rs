//! What game code can do in a zone.

use farcall::{Caller, Id, PeerId, Reason, Reply, Scope, ServerCx, ServerSide};
use farcall_core::zone::{Abroad, Backstage, THEIRS, fail_responder};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    World,
    desk::{Desk, HandOff},
    directory::ZoneInfo,
    letter::HandOffError,
};

/// As the target of a call to an account: that account's object of type `T`; of several, the one with the lowest id.
pub fn theirs<T>() -> Id<T> {
    THEIRS.cast()
}

/// What a zone adds to its world, and to the contexts of its handlers and listeners. It is sealed.
///
/// A call to another server runs at most once, and is part of no commit: never move an item with one. There it
/// counts as the server's own call, so it may be of a `from = server` method. Its [`Reply`] always ends.
pub trait InZone: HasWorld {
    /// Sends a player, with its durable objects, to another zone. The client follows by itself.
    ///
    /// The other zone is first asked for a seat, and the player plays on meanwhile. If the reply is an error, the
    /// player stays. A handler can return the reply.
    fn hand_off(&mut self, peer: PeerId, zone: &str) -> Reply<Result<(), HandOffError>> {
        let (responder, reply) = Reply::pending();
        match self.world().try_state::<Desk>() {
            Some(desk) => {
                desk.hand_offs.push(HandOff { peer, to: zone.into(), responder });
                desk.bell.ring();
            }
            None => responder.send(Err(HandOffError::NoPlayer)),
        }
        reply
    }

    /// Ends once all that has happened so far, the running handler included, is in the ledger. It has a commit
    /// taken at once, and fails if the zone stops first.
    fn committed(&mut self) -> Reply<()> {
        self.committed_with(())
    }

    /// The same, giving `value`. A handler returns it to confirm something only once no crash can undo it.
    fn committed_with<T: Serialize + DeserializeOwned + Send + 'static>(&mut self, value: T) -> Reply<T> {
        let (responder, reply) = Reply::pending();
        match self.world().try_state::<Desk>() {
            Some(desk) => {
                desk.waiters.push(Box::new(|outcome| match outcome {
                    Ok(()) => responder.send(value),
                    Err(reason) => fail_responder(responder, reason),
                }));
                desk.bell.ring();
            }
            None => fail_responder(responder, Reason::Storage("this server is not a zone, and saves nothing".into())),
        }
        reply
    }

    /// Aims the next call at one zone or service: `to_zone("chat").at(Chat::ID).say(text)`.
    fn to_zone(&mut self, name: &str) -> Caller<'_, ServerSide> {
        Backstage(self.world()).caller(Abroad::Zone(name.into()))
    }

    /// Aims it at every live zone that takes players, this one too. A reply is the first to come.
    fn to_all_zones(&mut self) -> Caller<'_, ServerSide> {
        Backstage(self.world()).caller(Abroad::AllZones)
    }

    /// Aims it at the zone in which an account is playing: `to_account("ada").at(theirs::<Hero>()).wave()`.
    /// A `to = peer` or `to = all` method reaches that player's client and no other.
    fn to_account(&mut self, account: &str) -> Caller<'_, ServerSide> {
        Backstage(self.world()).caller(Abroad::Account(account.into()))
    }

    /// The live zones and services with their load, by name, as of about half a second ago.
    fn zones(&mut self) -> Vec<ZoneInfo> {
        let desk = self.world().try_state::<Desk>();
        desk.into_iter().flat_map(|desk| desk.directory.live()).map(|entry| entry.info.clone()).collect()
    }

    /// This zone's name. It is empty on a server that is not a zone.
    fn zone_name(&mut self) -> &str {
        self.world().try_state::<Desk>().map_or("", |desk| &desk.zone)
    }
}

impl<W: HasWorld> InZone for W {}

pub trait HasWorld {
    fn world(&mut self) -> &mut World;
}

impl HasWorld for World {
    fn world(&mut self) -> &mut World {
        self
    }
}

// These would deref to the world, but then `cx.hand_off(cx.caller(), ..)` would not compile.
impl HasWorld for Scope<'_, ServerSide> {
    fn world(&mut self) -> &mut World {
        self
    }
}

impl<T> HasWorld for ServerCx<'_, T> {
    fn world(&mut self) -> &mut World {
        self
    }
}
