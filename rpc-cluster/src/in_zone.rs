//! What game code can do in a zone.

use farcall::{Caller, Id, PeerId, Reason, Reply, Scope, ServerCx, ServerSide};
use farcall_core::internal::zone::{THEIRS, ZoneHooks, ZoneTarget, fail_responder};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    World,
    bus_message::HandOffError,
    directory::ZoneInfo,
    shared::{DrainRequest, HandOff, ZoneShared},
};

/// The target for a call to an account. It stands for that account's object of type `T`. If the account has several, it
/// stands for the one with the lowest id.
pub fn theirs<T>() -> Id<T> {
    THEIRS.cast()
}

/// The methods that a zone adds to its world, and to the contexts of its handlers and listeners. This trait is sealed.
///
/// A call to another server runs at most once, and is not part of any commit. So never move an item with such a call.
/// The other server treats the call as its own, so the method may be marked `from = server`. The call's [`Reply`]
/// always ends, with a value or an error.
pub trait InZone: HasWorld {
    /// Sends a player, with its durable objects, to another zone. The client follows by itself.
    ///
    /// This zone first asks the other zone for a seat, and the player keeps playing meanwhile. If the reply is an
    /// error, the player stays here. A handler can return the reply.
    fn hand_off(&mut self, peer: PeerId, zone: &str) -> Reply<Result<(), HandOffError>> {
        let (responder, reply) = Reply::pending();
        match self.world().try_state::<ZoneShared>() {
            Some(shared) => {
                shared.hand_offs.push(HandOff { peer, to: zone.into(), responder });
                shared.wake_signal.notify();
            }
            None => responder.send(Err(HandOffError::NoPlayer)),
        }
        reply
    }

    /// Hands every player off to another zone, together with those who log in meanwhile. The reply ends when this zone is
    /// empty, and the zone then accepts players again. Offline accounts stay here.
    ///
    /// If some players cannot go, the others still do. The reply then gives the first error.
    fn drain(&mut self, zone: &str) -> Reply<Result<(), HandOffError>> {
        let (responder, reply) = Reply::pending();
        match self.world().try_state::<ZoneShared>() {
            Some(shared) => {
                shared.drain_requests.push(DrainRequest { to: zone.into(), responder });
                shared.wake_signal.notify();
            }
            None => responder.send(Err(HandOffError::NoPlayer)),
        }
        reply
    }

    /// Returns a reply that ends once everything that has happened so far is in the ledger. That includes the changes
    /// of the running handler. The zone starts a commit at once. The reply fails if the zone stops first.
    fn committed(&mut self) -> Reply<()> {
        self.committed_with(())
    }

    /// Like [`committed`](Self::committed), but the reply gives `value`. Return it from a handler to confirm something
    /// only when a crash can no longer undo it.
    fn committed_with<T: Serialize + DeserializeOwned + Send + 'static>(&mut self, value: T) -> Reply<T> {
        let (responder, reply) = Reply::pending();
        match self.world().try_state::<ZoneShared>() {
            Some(shared) => {
                shared.waiters.push(Box::new(|outcome| match outcome {
                    Ok(()) => responder.send(value),
                    Err(reason) => fail_responder(responder, reason),
                }));
                shared.wake_signal.notify();
            }
            None => fail_responder(responder, Reason::Storage("this server is not a zone, and saves nothing".into())),
        }
        reply
    }

    /// Sends the next call to one zone or service: `to_zone("chat").at(Chat::ID).say(text)`.
    fn to_zone(&mut self, name: &str) -> Caller<'_, ServerSide> {
        ZoneHooks(self.world()).caller(ZoneTarget::Zone(name.into()))
    }

    /// Sends the next call to every live zone that accepts players, including this one. The reply gives the first
    /// answer that arrives.
    fn to_all_zones(&mut self) -> Caller<'_, ServerSide> {
        ZoneHooks(self.world()).caller(ZoneTarget::AllZones)
    }

    /// Sends the next call to the zone in which an account is playing: `to_account("ada").at(theirs::<Hero>()).wave()`.
    /// A `to = peer` or `to = all` method reaches only that player's client.
    fn to_account(&mut self, account: &str) -> Caller<'_, ServerSide> {
        ZoneHooks(self.world()).caller(ZoneTarget::Account(account.into()))
    }

    /// Returns the live zones and services with their load, sorted by name. The list is about half a second old.
    fn zones(&mut self) -> Vec<ZoneInfo> {
        let Some(shared) = self.world().try_state::<ZoneShared>() else { return Vec::new() };
        shared.directory.live().map(|entry| entry.info.clone()).collect()
    }

    /// Returns the name of this zone. It is empty on a server that is not a zone.
    fn zone_name(&mut self) -> &str {
        self.world().try_state::<ZoneShared>().map_or("", |shared| &shared.zone)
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

// These contexts deref to the world. They need their own impls anyway, because through `Deref` the borrow checker would
// reject `cx.hand_off(cx.caller(), ..)`.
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
