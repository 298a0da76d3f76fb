//! What a game can ask on a client.

use std::time::Duration;

use serde::de::DeserializeOwned;

use super::{
    connection::ConnectionState,
    predicted_calls::{draw_context, may_call},
    state::ClientState,
};
use crate::{
    schema::{Remote, field_index, registry, type_index},
    session::Stats,
    types::{AnyId, Id, PeerId, STEP_SLACK},
    world::{ClientSide, Interpolate, World},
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
        let mut stats = Stats { corrections: self.side.prediction.parts.corrections(), ..self.side.connection.stats() };
        if self.side.connection.link().is_web_transport() {
            stats.round_trip = self.side.clock.round_trip();
        }
        stats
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
    /// For a part that this client's predicted calls change, it is the predicted value, with its corrections smoothed.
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
        let Some(field) = field_index(object, current).filter(|&field| T::descriptor().fields[field].latest) else {
            panic!(
                "`interpolated` takes a whole field of `{}` that is marked `#[remote(latest)]`",
                T::descriptor().name
            )
        };
        let ordinary = || self.side.replica.interpolation().draw(handle, field)?.decode(self.env.options());
        let blended =
            self.side.prediction.parts.draw((id.any(), type_index::<T>()), field, draw_context(self), ordinary);
        Some(blended.unwrap_or_else(|| current.interpolate(current, 0.0)))
    }

    /// The moment on the server's clock that [`interpolated`](Self::interpolated) shows. It is behind `server_time` by
    /// the delay, the jitter and up to two updates of the slowest value that moves, and it never goes back.
    pub fn render_time(&self) -> Duration {
        self.side.replica.interpolation().render_time()
    }

    /// How many steps to make now for a part. In each frame, call the method that has the `pace` this many times.
    ///
    /// Each step lowers the number, and asking does not. It is never more than 250 ms of steps. It is 0 if this client
    /// may not call the method, and while `Limits::prediction` of its steps are unconfirmed.
    ///
    /// # Panics
    /// If `T` has no method with a `pace`.
    #[track_caller]
    pub fn steps_due<T: Remote>(&self, id: Id<T>) -> u32 {
        let (method, own_pace) = registry().types[type_index::<T>()].expect_step();
        let ClientState { connection, replica, calls, prediction, .. } = &self.side;
        let Some((me, part)) = self.peer_id().zip(self.store.find_part(id.any(), type_index::<T>())) else { return 0 };
        // A step that is held back or that fails would not lower the number.
        let can_send = calls.is_empty() && connection.close_reason().is_none() && !self.side.is_replay;
        if !can_send || replica.schema_map().remote_method(method).is_err() || !may_call(&self.store, me, method, part)
        {
            return 0;
        }
        let pace = replica.schema_map().pace(method).unwrap_or(own_pace);
        let window = if prediction.is_on() { prediction.window() } else { STEP_SLACK };
        prediction.steps.steps_due(self.store.part(part).handle, pace, window) as u32
    }

    /// The objects that the last `poll` undid or replayed, or that a call has predicted since.
    ///
    /// A prediction fires no `Changed` event. So code that keeps its own copy of objects must copy these in each frame.
    pub fn predicted(&self) -> impl Iterator<Item = AnyId> + use<> {
        let touched = self.side.prediction.parts.touched();
        touched.filter(|&id| self.store.find_object(id).is_some()).collect::<Vec<_>>().into_iter()
    }

    /// The stand-in that an object has replaced. It is known from the object's `Appeared` until the next `poll`.
    pub fn stand_in_of(&self, id: impl Into<AnyId>) -> Option<AnyId> {
        self.side.prediction.stand_ins.stand_in_of(id.into())
    }
}
