//! The futures that game code has given to `run_when`. They are polled inside `poll`, so they need no executor.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use rustc_hash::FxHashMap;
use serde::{Serialize, de::DeserializeOwned};
use sync_wrapper::SyncWrapper;

use super::{World, context::Scope, side::Side};
use crate::{
    codec::{self, CodecOptions},
    events::{Emitter, Fault},
    invoke::{Outcome, ReplyCell, UserState, WakeList},
    rpc::Reply,
    types::{PeerId, Reason, catch_panic},
};

/// What is left to do once a task's future is ready. It returns the encoded result.
type Finish<S> = Box<dyn FnOnce(&mut World<S>, UserState<'_>) -> Outcome + Send>;

/// A future, the closure that finishes its work in the world, and the reply that gets the closure's result.
pub(super) struct Task<S: Side> {
    future: Pin<Box<dyn Future<Output = Finish<S>> + Send>>,
    cell: Arc<ReplyCell>,
}

impl<S: Side> Task<S> {
    /// `name` stands for the task in errors.
    pub(super) fn new<F, T>(
        name: &'static str,
        future: F,
        then: impl FnOnce(&mut Scope<'_, S>, F::Output) -> T + Send + 'static,
    ) -> (Self, Reply<T>)
    where
        F: Future<Output: Send> + Send + 'static,
        T: Serialize + DeserializeOwned,
    {
        let future = async move {
            let output = future.await;
            Box::new(move |world: &mut World<S>, state: UserState<'_>| {
                let value = then(&mut Scope::new(world, state), output);
                let mut bytes = Vec::new();
                codec::encode(&value, &mut bytes, world.env.options()).map(|()| bytes.into())
            }) as Finish<S>
        };
        let cell = ReplyCell::new(name, None, CodecOptions::default());
        (Self { future: Box::pin(future), cell: cell.clone() }, Reply::typed(cell))
    }

    /// Polls the future, and finishes the task if that is ready. Returns the task if it must be polled again.
    pub(super) fn run(mut self, world: &mut World<S>, state: UserState<'_>, waker: &Waker) -> Option<Self> {
        let cell = self.cell.clone();
        world.run_in_turn(state, |world, state| {
            // The task is dropped inside the guard, because dropping a future runs game code too.
            let result = catch_panic(|| {
                if self.cell.is_unwanted(Some(waker)) && self.cell.is_cancelled() {
                    return None;
                }
                let polled = catch_panic(|| self.future.as_mut().poll(&mut Context::from_waker(waker)));
                let outcome = match polled {
                    Ok(Poll::Pending) => return Some(self),
                    Ok(Poll::Ready(finish)) => catch_panic(|| finish(world, state)).unwrap_or_else(Err),
                    Err(panic) => Err(panic),
                };
                if let Err(reason) = &outcome {
                    world.executor.fault(PeerId::SERVER, Fault::dropped(cell.error(reason.clone())));
                }
                cell.end(outcome);
                None
            });
            result.map_err(|panic| world.executor.fault(PeerId::SERVER, Fault::Panicked(cell.error(panic)))).ok()?
        })
    }

    pub(super) fn fail(self, reason: Reason) {
        self.cell.end(Err(reason));
    }
}

impl<S: Side> Drop for Task<S> {
    fn drop(&mut self) {
        self.cell.end(Err(Reason::Unanswered));
    }
}

pub(super) struct Tasks<S: Side> {
    waiting: FxHashMap<u64, (SyncWrapper<Task<S>>, Waker)>,
    woken: Arc<WakeList<u64>>,
    last: u64,
}

impl<S: Side> Tasks<S> {
    pub(super) fn new(poller: Waker) -> Self {
        Self { waiting: FxHashMap::default(), woken: WakeList::new(poller), last: 0 }
    }

    pub(super) fn add(&mut self, task: Task<S>) {
        self.last += 1;
        self.waiting.insert(self.last, (SyncWrapper::new(task), self.woken.waker(self.last)));
        self.woken.push(self.last);
    }

    #[inline]
    pub(super) fn has_woken(&self) -> bool {
        self.woken.has_keys()
    }

    pub(super) fn len(&self) -> usize {
        self.waiting.len()
    }
}

/// Polls each task that has been woken, once.
pub(super) fn run_woken<S: Side>(world: &mut World<S>, mut state: UserState<'_>) {
    for key in world.executor.tasks().woken.take() {
        let Some((task, waker)) = world.executor.tasks().waiting.remove(&key) else { continue };
        if let Some(task) = task.into_inner().run(world, state.as_deref_mut(), &waker) {
            world.executor.tasks().waiting.insert(key, (SyncWrapper::new(task), waker));
        }
    }
}
