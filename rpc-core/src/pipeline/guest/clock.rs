//! A client's estimate of the server's clock.

use std::{collections::VecDeque, time::Duration};

use crate::wire::{frame::Frame, greeting::micros};

const SAMPLES: usize = 8;
const FIRST_PINGS: Duration = Duration::from_millis(100);
const LATER_PINGS: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct ServerClock {
    /// The server's time less ours, in microseconds.
    offset: i128,
    /// Round trips with the offsets that they gave. The quickest was delayed least, so it counts.
    samples: VecDeque<(u64, i128)>,
    pings: usize,
    pub(super) next_ping: Duration,
}

impl ServerClock {
    /// A first guess, from the welcome.
    pub(super) fn start(&mut self, server_us: u64, now: Duration, round_trip: Duration) {
        self.offset = i128::from(server_us) + i128::from(micros(round_trip / 2)) - i128::from(micros(now));
    }

    pub(super) fn estimate(&self, now: Duration) -> Duration {
        Duration::from_micros((i128::from(micros(now)) + self.offset).clamp(0, u64::MAX.into()) as u64)
    }

    pub(super) fn ping_if_due(&mut self, now: Duration) -> Option<Frame<'static>> {
        (now >= self.next_ping).then(|| {
            self.pings += 1;
            self.next_ping = now + if self.pings < SAMPLES { FIRST_PINGS } else { LATER_PINGS };
            Frame::Ping { sent: micros(now) }
        })
    }

    /// The time that the ping was `held` on the server, until its next flush, is not the network's.
    pub(super) fn take_pong(&mut self, ping_sent: u64, held: u64, server_us: u64, arrived: Duration) {
        let round_trip = micros(arrived).saturating_sub(ping_sent).saturating_sub(held);
        if self.samples.len() == SAMPLES {
            self.samples.pop_front();
        }
        self.samples
            .push_back((round_trip, i128::from(server_us) + i128::from(round_trip / 2) - i128::from(micros(arrived))));
        self.offset = self.samples.iter().min().map_or(self.offset, |&(_, offset)| offset);
    }
}
