//! What game code can do on either side without making a call.

use std::{any::type_name, time::Duration};

use super::{
    ids::{Ids, Lender},
    states::States,
};
use crate::{
    schema::{Remote, type_index},
    store::Store,
    types::{AnyId, Id, PeerId},
};

/// The objects that this machine holds. Every world and every context derefs to it.
///
/// While a method of a part runs, that part is `self`, and cannot be found here.
pub struct Objects {
    pub(crate) store: Store,
    pub(crate) server_time: Duration,
    states: States,
}

impl Objects {
    pub(crate) fn new() -> Self {
        Self { store: Store::new(), server_time: Duration::ZERO, states: States::default() }
    }

    /// Returns an object's part of type `T`, if this machine holds it.
    pub fn get<T: Remote>(&self, id: Id<T>) -> Option<&T> {
        self.store.get(id)
    }

    /// Returns a part so that you can change it. The server sends the fields that changed. On a client, the next `poll`
    /// reverts a change to any field that is not `skip`.
    pub fn get_mut<T: Remote>(&mut self, id: Id<T>) -> Option<&mut T> {
        self.store.get_mut(id)
    }

    /// Returns several parts so that you can change them together: `get_many_mut((ship, station))` for any types, or
    /// `get_many_mut([one, other])` for one type. Returns `None` if a part is missing, or is named twice.
    ///
    /// ```
    /// #[derive(farcall::Remote, Default)]
    /// struct Purse { gold: u32 }
    ///
    /// let mut server = farcall::ServerOptions::new().offline()?;
    /// let (ada, bo) = (server.spawn(Purse { gold: 5 }), server.spawn(Purse { gold: 0 }));
    /// if let Some([from, to]) = server.get_many_mut([ada, bo]) {
    ///     to.gold += std::mem::take(&mut from.gold);
    /// }
    /// assert_eq!(server.get(bo).unwrap().gold, 5);
    /// # Ok::<(), farcall::Error>(())
    /// ```
    pub fn get_many_mut<I: Ids>(&mut self, ids: I) -> Option<I::Parts<'_>> {
        ids.borrow(Lender(&mut self.store))
    }

    /// Iterates over every part of type `T`, in no particular order.
    pub fn iter<T: Remote>(&self) -> impl Iterator<Item = (Id<T>, &T)> {
        self.store.iter()
    }

    /// Iterates over every part of type `T`, so that you can change them. Each part that the iterator returns is later
    /// compared with what was last sent, even if you do not change it.
    pub fn iter_mut<T: Remote>(&mut self) -> impl Iterator<Item = (Id<T>, &mut T)> {
        self.store.iter_mut()
    }

    /// Returns the ids of every part of type `T`, oldest object first. You can use the world while you iterate.
    pub fn ids<T: Remote>(&self) -> impl ExactSizeIterator<Item = Id<T>> + DoubleEndedIterator + use<T> {
        let mut ids: Vec<Id<T>> = self.store.ids(type_index::<T>()).map(AnyId::cast).collect();
        ids.sort_unstable();
        ids.into_iter()
    }

    /// Returns the ids of the parts of type `T` whose object `peer` owns, oldest object first.
    pub fn owned_by<T: Remote>(&self, peer: PeerId) -> impl DoubleEndedIterator<Item = Id<T>> + use<T> {
        let mut ids = self.store.owned_by(peer, type_index::<T>());
        ids.sort_unstable();
        ids.into_iter().map(AnyId::cast)
    }

    /// Returns an object's owner: a client, or [`PeerId::SERVER`]. Returns `None` if this machine does not hold the
    /// object.
    pub fn owner(&self, id: impl Into<AnyId>) -> Option<PeerId> {
        self.store.owner(id.into())
    }

    /// Returns an object's parent, if it has one.
    pub fn parent(&self, id: impl Into<AnyId>) -> Option<AnyId> {
        self.store.relations.parent(id.into())
    }

    /// Returns an object's children, oldest first. You can use the world while you iterate.
    pub fn children<I: Into<AnyId>>(&self, id: I) -> impl ExactSizeIterator<Item = AnyId> + use<I> {
        self.store.relations.children(id.into()).collect::<Vec<_>>().into_iter()
    }

    /// Returns the time since the server started, as of the last `poll`. On a client it is an estimate, which never
    /// goes backwards.
    pub fn server_time(&self) -> Duration {
        self.server_time
    }

    /// Stores the game's own data for [`state`](Self::state). There is one value for each type. Returns the previous
    /// value of this type.
    pub fn insert_state<R: Send + 'static>(&mut self, state: R) -> Option<R> {
        self.states.insert(state)
    }

    /// Returns the game's own data of type `R`, if any was stored.
    pub fn try_state<R: 'static>(&mut self) -> Option<&mut R> {
        self.states.get_mut()
    }

    /// Works like [`try_state`](Self::try_state), but only reads. So it also works in an `allow_if`, and while you hold
    /// a reference to an object.
    pub fn get_state<R: Send + Sync + 'static>(&self) -> Option<&R> {
        self.states.get()
    }

    /// Returns the game's own data of type `R`.
    ///
    /// # Panics
    /// Panics if no data of that type was stored.
    #[track_caller]
    pub fn state<R: 'static>(&mut self) -> &mut R {
        expect_state(self.try_state())
    }
}

#[track_caller]
pub(super) fn expect_state<R>(state: Option<&mut R>) -> &mut R {
    let Some(state) = state else {
        panic!(
            "there is no state of type `{}`: store it with `insert_state`, or lend it with `poll_with`",
            type_name::<R>()
        )
    };
    state
}
