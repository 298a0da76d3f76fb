//! The context of a predicted method, which does the same on the server and on the client that predicts it.

use std::{
    ops::{Deref, DerefMut},
    time::Duration,
};

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;

use super::{
    World,
    blend::Rewound,
    call_traits::Broadcast,
    context::{Context, Either, ServerCx, on_either},
    interpolate::Interpolate,
    objects::Objects,
    side::Side,
    spawn::{Spawn, SpawnData},
};
use crate::{
    codec::Encode,
    schema::{Method, Remote, field_index, registry, type_index},
    store::PartKey,
    types::{AnyId, Id, MethodIndex, PeerId},
};

/// Names one effect among those of a predicted call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct EffectName {
    pub(crate) method: MethodIndex,
    pub(crate) target: AnyId,
    /// How many effects with the same method and target the call has emitted before.
    pub(crate) place: u64,
}

/// What the two sides do differently for a predicted method. `predicted_calls.rs` on each side implements it.
pub(crate) trait PredictingSide: Side {
    /// The view time of the running call, or `None` if it sees the present.
    fn view_time(world: &World<Self>, caller: PeerId) -> Option<Duration>;
    fn rewind(world: &World<Self>, part: PartKey, field: usize, view_time: Duration) -> Rewound<'_>;
    /// Makes the spawn that has this `place` among those of the running call.
    fn spawn(world: &mut World<Self>, caller: PeerId, place: u64, data: SpawnData) -> AnyId;
    fn emit(world: &mut World<Self>, caller: PeerId, name: EffectName, method: &'static Method, encode: Encode<'_>);
}

/// The context of a `#[rpc(to = server, predict)]` method. It derefs to [`Objects`].
///
/// The method runs on the client that calls it, once in each frame until the server has confirmed the call. It runs
/// once on the server. What only the server may do goes through [`server`](Self::server).
///
/// ```
/// use farcall::prelude::*;
///
/// #[derive(Remote, Default)]
/// struct Archer {
///     #[remote(latest, rewind)]
///     x: f32,
///     arrows: u32,
///     wounds: u32,
/// }
///
/// #[farcall::methods]
/// impl Archer {
///     #[rpc(to = server, predict)]
///     fn shoot(&mut self, cx: &mut PredictCx<Self>, victim: Id<Archer>, aim: f32) {
///         let Some(arrows) = self.arrows.checked_sub(1) else { return };
///         self.arrows = arrows;
///         let is_hit = cx.seen(victim, |archer| &archer.x).is_some_and(|x| (x - aim).abs() < 0.5);
///         if is_hit && let Some(victim) = cx.server().and_then(|server| server.get_mut(victim)) {
///             victim.wounds += 1;
///         }
///     }
/// }
/// ```
pub struct PredictCx<'a, T> {
    cx: Either<'a, T>,
    spawns: u64,
    effects: FxHashMap<(MethodIndex, AnyId), u64>,
}

impl<'a, T> PredictCx<'a, T> {
    pub(super) fn new(cx: Either<'a, T>) -> Self {
        Self { cx, spawns: 0, effects: FxHashMap::default() }
    }

    /// Returns the id of the object whose method is running.
    pub fn id(&self) -> Id<T> {
        on_either!(&self.cx, cx => cx.id())
    }

    /// Returns the peer that made the call. For a step that the server makes for a silent player, it is the server.
    pub fn caller(&self) -> PeerId {
        on_either!(&self.cx, cx => cx.caller())
    }

    /// Returns the server's context if the method is running on the server, and `None` on a client. Use it for damage,
    /// despawns, other calls and the state that was passed to `poll_with`.
    pub fn server(&mut self) -> Option<&mut ServerCx<'a, T>> {
        if let Either::Server(cx) = &mut self.cx { Some(cx) } else { None }
    }

    /// Returns the call's view time: the moment on the server's clock that the caller was drawing when it made the call.
    ///
    /// The server keeps it within `Limits::rewind`. For the server's own call, it is the present.
    pub fn render_time(&self) -> Duration {
        on_either!(&self.cx, cx => view_time(cx)).unwrap_or(self.server_time)
    }

    /// Returns the value that the caller saw in a field of another object: `seen(id, |hero| &hero.position)`.
    ///
    /// Returns `None` if there is no such object, or if it has been teleported since the view time.
    ///
    /// # Panics
    /// If the closure does not return one whole field that is marked `#[remote(latest, rewind)]`.
    #[track_caller]
    pub fn seen<U: Remote, V>(&self, id: Id<U>, field: impl FnOnce(&U) -> &V) -> Option<V>
    where
        V: Interpolate + DeserializeOwned + 'static,
    {
        let object = self.get(id)?;
        let present = field(object);
        let descriptor = U::descriptor();
        let Some(field) = field_index(object, present).filter(|&field| descriptor.fields[field].rewind) else {
            panic!("`seen` takes a whole field of `{}` that is marked `#[remote(latest, rewind)]`", descriptor.name)
        };
        let part = self.store.find_current_part(id.any(), type_index::<U>());
        match part.map_or(Rewound::Present, |part| on_either!(&self.cx, cx => rewind(cx, part, field))) {
            Rewound::Present => Some(present.interpolate(present, 0.0)),
            Rewound::Past(blend, precision) => {
                blend.decode_rounded(precision, on_either!(&self.cx, cx => cx.env.options()))
            }
            Rewound::Teleported => None,
        }
    }

    /// Spawns an object. On a client, it makes a stand-in, which the real object replaces when the call is confirmed.
    pub fn spawn_with<U: Remote>(&mut self, spawn: Spawn<U>) -> Id<U> {
        let place = self.spawns;
        self.spawns += 1;
        on_either!(&mut self.cx, cx => spawn_in(cx, place, spawn.data)).cast()
    }

    /// Calls the `to = all` method that `event` belongs to. The predicting client runs it once, in its next `poll`,
    /// without waiting for the server. Use it for sounds and flashes.
    pub fn emit<E: Broadcast>(&mut self, id: Id<E::Object>, event: E) {
        let method = registry().method(E::method());
        let count = self.effects.entry((method.index, id.any())).or_default();
        let name = EffectName { method: method.index, target: id.any(), place: *count };
        *count += 1;
        on_either!(&mut self.cx, cx => emit_in(cx, name, method, &|out, options| event.encode(out, options)));
    }
}

fn view_time<S: PredictingSide, T>(cx: &Context<'_, S, T>) -> Option<Duration> {
    S::view_time(cx, cx.caller())
}

fn rewind<'a, S: PredictingSide, T>(cx: &'a Context<'_, S, T>, part: PartKey, field: usize) -> Rewound<'a> {
    view_time(cx).map_or(Rewound::Present, |time| S::rewind(cx, part, field, time))
}

fn spawn_in<S: PredictingSide, T>(cx: &mut Context<'_, S, T>, place: u64, data: SpawnData) -> AnyId {
    let caller = cx.caller();
    S::spawn(cx, caller, place, data)
}

fn emit_in<S: PredictingSide, T>(
    cx: &mut Context<'_, S, T>,
    name: EffectName,
    method: &'static Method,
    encode: Encode<'_>,
) {
    let caller = cx.caller();
    S::emit(cx, caller, name, method, encode);
}

impl<T> Deref for PredictCx<'_, T> {
    type Target = Objects;

    fn deref(&self) -> &Objects {
        on_either!(&self.cx, cx => cx)
    }
}

impl<T> DerefMut for PredictCx<'_, T> {
    fn deref_mut(&mut self) -> &mut Objects {
        on_either!(&mut self.cx, cx => cx)
    }
}
