//! What game code can do on either side without making a call.

use std::{
    any::{Any, TypeId, type_name},
    time::Duration,
};

use rustc_hash::FxHashMap;
use sync_wrapper::SyncWrapper;

use crate::{
    reflection::descriptor::Remote,
    state::store::Store,
    vocabulary::id::{AnyId, Id, PeerId},
};

/// The objects that this machine holds. Every world and every context derefs to it.
///
/// While a method of an object runs, that part is `self`, and is absent from here.
pub struct Objects {
    pub(crate) store: Store,
    pub(crate) server_time: Duration,
    states: FxHashMap<TypeId, SyncWrapper<Box<dyn Any + Send>>>,
}

impl Objects {
    pub(crate) fn new() -> Self {
        Self { store: Store::new(), server_time: Duration::ZERO, states: FxHashMap::default() }
    }

    /// An object's part of type `T`.
    pub fn get<T: Remote>(&self, id: Id<T>) -> Option<&T> {
        self.store.get(id)
    }

    /// The same, to change it. The server sends what differs; a client's change to a field that is
    /// not `skip` is taken back by its next `poll`.
    pub fn get_mut<T: Remote>(&mut self, id: Id<T>) -> Option<&mut T> {
        self.store.get_mut(id)
    }

    /// Every part of type `T`, in no set order.
    pub fn iter<T: Remote>(&self) -> impl Iterator<Item = (Id<T>, &T)> {
        self.store.iter()
    }

    /// The same, to change them. Each one that it gives is compared with what was last sent.
    pub fn iter_mut<T: Remote>(&mut self) -> impl Iterator<Item = (Id<T>, &mut T)> {
        self.store.iter_mut()
    }

    /// The ids of every part of type `T`, oldest object first. The world may be used meanwhile.
    pub fn ids<T: Remote>(&self) -> impl ExactSizeIterator<Item = Id<T>> + DoubleEndedIterator + use<T> {
        let mut ids: Vec<Id<T>> = self.store.parts_of::<T>().map(|part| part.id.cast()).collect();
        ids.sort_unstable();
        ids.into_iter()
    }

    /// The ids of those that `peer` owns, oldest first.
    pub fn owned_by<T: Remote>(&self, peer: PeerId) -> impl DoubleEndedIterator<Item = Id<T>> + use<T> {
        let owned = self.store.parts_of::<T>().filter(|part| self.store.objects[part.object].owner == peer);
        let mut ids: Vec<Id<T>> = owned.map(|part| part.id.cast()).collect();
        ids.sort_unstable();
        ids.into_iter()
    }

    /// An object's owner: a client, or [`PeerId::SERVER`]. `None` if this machine does not hold the object.
    pub fn owner(&self, id: impl Into<AnyId>) -> Option<PeerId> {
        Some(self.store.objects[self.store.slot_of(id.into())?].owner)
    }

    /// The time since the server started, as of the last `poll`. A client's is an estimate that never goes back.
    pub fn server_time(&self) -> Duration {
        self.server_time
    }

    /// Stores the game's own data, one value a type, for [`state`](Self::state). Gives the value before.
    pub fn insert_state<R: Send + 'static>(&mut self, state: R) -> Option<R> {
        let before = self.states.insert(TypeId::of::<R>(), SyncWrapper::new(Box::new(state)))?;
        before.into_inner().downcast().ok().map(|state| *state)
    }

    /// The game's own data of type `R`, if any was stored.
    pub fn try_state<R: 'static>(&mut self) -> Option<&mut R> {
        self.states.get_mut(&TypeId::of::<R>())?.get_mut().downcast_mut()
    }

    /// The game's own data of type `R`.
    ///
    /// # Panics
    /// If none was stored.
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
