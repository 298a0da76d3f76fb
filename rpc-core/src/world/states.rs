//! The game's own data, which it stores in a world with `insert_state`.

use std::{
    any::{Any, TypeId},
    sync::{Mutex, OnceLock, PoisonError},
};

use rustc_hash::FxHashMap;

use crate::types::lock;

/// One value. A world is `Sync` even if the value is not, so the value can be shared only once it is known to be `Sync`.
/// The first `get` knows that, and moves it from `exclusive` to `shared`.
struct Slot {
    exclusive: Mutex<Option<Box<dyn Any + Send>>>,
    shared: OnceLock<Option<Box<dyn Any + Send + Sync>>>,
}

#[derive(Default)]
pub(super) struct States(FxHashMap<TypeId, Slot>);

impl States {
    /// Returns the previous value of this type.
    pub(super) fn insert<R: Send + 'static>(&mut self, state: R) -> Option<R> {
        let slot = Slot { exclusive: Mutex::new(Some(Box::new(state))), shared: OnceLock::new() };
        let Slot { exclusive, shared } = self.0.insert(TypeId::of::<R>(), slot)?;
        let before: Box<dyn Any> = match shared.into_inner() {
            Some(shared) => shared?,
            None => exclusive.into_inner().unwrap_or_else(PoisonError::into_inner)?,
        };
        before.downcast().ok().map(|state| *state)
    }

    pub(super) fn get_mut<R: 'static>(&mut self) -> Option<&mut R> {
        let Slot { exclusive, shared } = self.0.get_mut(&TypeId::of::<R>())?;
        match shared.get_mut() {
            Some(shared) => shared.as_mut()?.downcast_mut(),
            None => exclusive.get_mut().unwrap_or_else(PoisonError::into_inner).as_mut()?.downcast_mut(),
        }
    }

    pub(super) fn get<R: Send + Sync + 'static>(&self) -> Option<&R> {
        let Slot { exclusive, shared } = self.0.get(&TypeId::of::<R>())?;
        let share = || Some(lock(exclusive).take()?.downcast::<R>().ok()? as Box<dyn Any + Send + Sync>);
        shared.get_or_init(share).as_ref()?.downcast_ref()
    }
}
