//! Notices that a connection has stalled, and probes it at a steady rate until it answers.
//!
//! quinn doubles the time between its own probes (PTO back-off). After a blackout of three seconds, it could stay silent
//! for three more.

use std::{pin::Pin, task::Context, time::Instant};

use quinn::Connection;
use tokio::time::{Sleep, sleep};

use super::{
    congestion::{GameController, MIN_STALL},
    settings::receive_window,
};

#[derive(Default)]
pub(super) struct Prober {
    /// The time of the next check. There is none while all data is acknowledged, so an idle connection costs nothing.
    timer: Option<Pin<Box<Sleep>>>,
    last_write: Option<Instant>,
    probes: u32,
    is_stalled: bool,
}

impl Prober {
    pub(super) fn is_stalled(&self) -> bool {
        self.is_stalled
    }

    /// Records that there is new data for quinn.
    pub(super) fn handle_write(&mut self) {
        self.last_write = Some(Instant::now());
        self.timer.get_or_insert_with(|| Box::pin(sleep(MIN_STALL)));
    }

    /// Checks the connection if it is time to, and returns whether it did.
    pub(super) fn poll(&mut self, cx: &mut Context<'_>, connection: &Connection) -> bool {
        let mut has_checked = false;
        while self.timer.as_mut().is_some_and(|timer| timer.as_mut().poll(cx).is_ready()) {
            self.check(connection);
            has_checked = true;
        }
        has_checked
    }

    fn check(&mut self, connection: &Connection) {
        let controller = connection.congestion_state().into_any().downcast::<GameController>().ok();
        let unacknowledged = controller.map(|it| it.flight).filter(|flight| Some(flight.emptied) < self.last_write);
        self.timer = unacknowledged.as_ref().map(|flight| Box::pin(sleep(flight.stall_time)));
        self.is_stalled = unacknowledged.is_some_and(|flight| flight.is_silent(Instant::now()));
        if self.is_stalled {
            // quinn has no call that sends a PING. Widening the receive window by one byte makes it send a MAX_DATA
            // frame, which the peer must also acknowledge.
            self.probes = self.probes.wrapping_add(1);
            connection.set_receive_window(receive_window(connection.side()).saturating_add(self.probes).into());
        }
    }
}
