//! Sleeping until there is work.

use std::{future::poll_fn, task::Poll, time::Duration};

use crate::surface::hub::Hub;

impl Hub {
    /// The time until something is due even if nothing arrives. `duty` is the side's own.
    fn idle_for(&self, duty: Option<Duration>) -> Option<Duration> {
        if !self.jobs.roots.is_empty() {
            return Some(Duration::ZERO);
        }
        let next = duty.into_iter().chain(self.requests.next_deadline()).min()?;
        Some(next.saturating_sub(self.platform.now()))
    }

    pub(super) fn wait(&self, duty: Option<Duration>, timeout: Duration) {
        let timeout = self.idle_for(duty).map_or(timeout, |idle| idle.min(timeout));
        if !timeout.is_zero() {
            self.platform.park(&self.bell, timeout);
        }
    }

    pub(super) fn ready(&self, duty: Option<Duration>) -> impl Future<Output = ()> + Send + use<> {
        match self.idle_for(duty) {
            Some(Duration::ZERO) => self.bell.ring(),
            Some(idle) => self.platform.ring_after(&self.bell, idle),
            None => {}
        }
        let bell = self.bell.clone();
        poll_fn(move |cx| if bell.has_rung_or_wake(cx.waker()) { Poll::Ready(()) } else { Poll::Pending })
    }
}
