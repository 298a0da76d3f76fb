//! What a game can ask on a client.

use std::{any::TypeId, ptr, time::Duration};

use serde::de::DeserializeOwned;

use super::{connection::ConnectionState, interpolate::Interpolate};
use crate::{
    schema::{FieldDescriptor, Remote, type_index},
    session::Stats,
    types::{Id, PeerId},
    world::{ClientSide, World},
};

impl World<ClientSide> {
    /// This client's id, once it has been let in.
    pub fn peer_id(&self) -> Option<PeerId> {
        Some(self.side.connection.info()?.peer)
    }

    /// The name under which this client was let in.
    pub fn name(&self) -> Option<&str> {
        Some(&self.side.connection.info()?.name)
    }

    /// The name of the server or zone that let this client in. The server chooses it, so it proves nothing.
    pub fn server_name(&self) -> Option<&str> {
        Some(&self.side.connection.info()?.server_name)
    }

    /// The state of the connection, as of the last `poll`.
    pub fn connection(&self) -> ConnectionState {
        self.side.connection.state()
    }

    /// The round trip, loss and bytes of the connection.
    pub fn stats(&self) -> Stats {
        self.side.connection.stats()
    }

    /// The object of type `T` that this client owns. If it owns several, this is the oldest.
    pub fn mine<T: Remote>(&self) -> Option<Id<T>> {
        self.store.owned_by_client(self.peer_id()?, type_index::<T>()).next().map(|id| id.cast())
    }

    /// Every object of type `T` that this client owns, oldest first.
    pub fn all_mine<T: Remote>(&self) -> impl DoubleEndedIterator<Item = Id<T>> + use<T> {
        self.peer_id().map(|me| self.owned_by(me)).into_iter().flatten()
    }

    /// The value that a `latest` field had at [`render_time`](Self::render_time), blended between two updates:
    /// `interpolated(id, |ship| &ship.center)`. Returns `None` if this client does not hold the object.
    ///
    /// # Panics
    /// If the closure does not return one whole field that is marked `#[remote(latest)]`.
    #[track_caller]
    pub fn interpolated<T: Remote, V>(&self, id: Id<T>, field: impl FnOnce(&T) -> &V) -> Option<V>
    where
        V: Interpolate + DeserializeOwned + 'static,
    {
        let handle = self.store.handle_of(id.any(), type_index::<T>())?;
        let object = self.get(id)?;
        let current = field(object);
        let blend = self.side.replica.interpolation().blend(handle, latest_field_index(object, current));
        let blended = blend.and_then(|blend| blend.decode(self.env.options()));
        Some(blended.unwrap_or_else(|| current.interpolate(current, 0.0)))
    }

    /// The moment on the server's clock that [`interpolated`](Self::interpolated) shows. It is behind `server_time` by
    /// the delay, the jitter and up to two updates of the slowest value that moves, and it never goes back.
    pub fn render_time(&self) -> Duration {
        self.side.replica.interpolation().render_time()
    }
}

/// Finds out which `latest` field of `object` a reference points to.
#[track_caller]
fn latest_field_index<T: Remote, V: 'static>(object: &T, field: &V) -> usize {
    let offset = ptr::from_ref(field).addr().wrapping_sub(ptr::from_ref(object).addr());
    let is_it =
        |field: &FieldDescriptor| field.latest && field.offset == offset && (field.type_id)() == TypeId::of::<V>();
    let Some(index) = T::descriptor().fields.iter().position(is_it) else {
        panic!("`interpolated` takes a whole field of `{}` that is marked `#[remote(latest)]`", T::descriptor().name)
    };
    index
}
