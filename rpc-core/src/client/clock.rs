//! A client's estimate of the server's clock.

use std::{collections::VecDeque, time::Duration};

use crate::wire::{Frame, micros};

const SAMPLES: usize = 8;
const FIRST_PING_INTERVAL: Duration = Duration::from_millis(100);
const LATER_PING_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct ServerClock {
    /// The server's time minus the local time, in microseconds.
    offset: i128,
    /// Recent round-trip times, each with the offset that it gave. The shortest was delayed least, so its offset is
    /// used.
    samples: VecDeque<(u64, i128)>,
    pings: usize,
    next_ping: Duration,
}

impl ServerClock {
    /// Sets a first estimate from the time in the server's welcome.
    pub(super) fn start(&mut self, server_us: u64, now: Duration, round_trip: Duration) {
        self.offset = i128::from(server_us) + i128::from(micros(round_trip / 2)) - i128::from(micros(now));
    }

    pub(super) fn estimate(&self, now: Duration) -> Duration {
        Duration::from_micros((i128::from(micros(now)) + self.offset).clamp(0, u64::MAX.into()) as u64)
    }

    /// The mean round trip of the recent pings.
    pub(super) fn round_trip(&self) -> Duration {
        let total = self.samples.iter().fold(0, |total, (round_trip, _)| round_trip.saturating_add(total));
        Duration::from_micros(total / self.samples.len().max(1) as u64)
    }

    pub(super) fn next_ping(&self) -> Duration {
        self.next_ping
    }

    pub(super) fn ping_if_due(&mut self, now: Duration) -> Option<Frame<'static>> {
        (now >= self.next_ping).then(|| {
            self.pings += 1;
            self.next_ping = now + if self.pings < SAMPLES { FIRST_PING_INTERVAL } else { LATER_PING_INTERVAL };
            Frame::Ping { sent: micros(now) }
        })
    }

    /// Adds a sample. `held` is how long the ping waited for the server's next flush, and is not part of the round
    /// trip.
    pub(super) fn handle_pong(&mut self, ping_sent: u64, held: u64, server_us: u64, arrived: Duration) {
        let round_trip = micros(arrived).saturating_sub(ping_sent).saturating_sub(held);
        if self.samples.len() == SAMPLES {
            self.samples.pop_front();
        }
        let offset = i128::from(server_us) + i128::from(round_trip / 2) - i128::from(micros(arrived));
        self.samples.push_back((round_trip, offset));
        self.offset = self.samples.iter().min().map_or(self.offset, |&(_, offset)| offset);
    }
}
