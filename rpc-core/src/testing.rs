//! What the unit tests of the components share: a clock that they set by hand, and an emitter.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use crate::{
    events::{Emitter, Fault, Payload, Topic},
    link::{LinkContext, Platform, WakeSignal},
    types::{Limits, PeerId, lock},
    world::Env,
};

#[derive(Default)]
struct ManualPlatform {
    now: Mutex<Duration>,
    last_random: AtomicU64,
}

impl Platform for ManualPlatform {
    fn now(&self) -> Duration {
        *lock(&self.now)
    }

    fn unix_time(&self) -> Duration {
        self.now()
    }

    fn random(&self) -> u64 {
        self.last_random.fetch_add(1, Ordering::Relaxed)
    }

    fn thread_token(&self) -> u64 {
        0
    }

    /// Sleeping is what moves this clock.
    fn park(&self, _: &WakeSignal, timeout: Duration) {
        *lock(&self.now) += timeout;
    }

    fn notify_after(&self, wake: &Arc<WakeSignal>, _: Duration) {
        wake.notify();
    }
}

/// An environment with the default limits, at time zero, and the context for its links.
pub(crate) fn env() -> (Env, LinkContext) {
    let context = LinkContext::new(Arc::new(ManualPlatform::default()));
    (Env::new(Limits::default(), context.clone()), context)
}

pub(crate) fn advance(env: &mut Env, time: Duration) {
    env.wait(None, time);
    env.read_clock();
}

/// An emitter with no listeners, which fails the test at any fault.
pub(crate) struct NoEvents;

impl Emitter for NoEvents {
    fn has_listeners(&self, _: Topic) -> bool {
        false
    }

    fn emit(&mut self, _: Topic, _: u64, _: Payload) {}

    fn fault(&mut self, _: PeerId, fault: Fault) {
        panic!("{fault}");
    }

    fn remote_fault(&mut self, peer: PeerId, fault: Fault) {
        self.fault(peer, fault);
    }

    fn remove_listeners(&mut self, _: u64) {}
}
