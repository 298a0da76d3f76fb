//! Congestion control for a game: short queues where possible, and a fair share where not.
//!
//! quinn's Cubic takes every lost packet for congestion, so it cannot carry a game over a link with random loss. Its BBR
//! keeps a full queue. This controller judges each *round*, which is about one round trip, by its queueing delay: the
//! round's shortest round trip minus the path's shortest. Jitter hardly changes a minimum, but a standing queue does.
//!
//! - A loss is congestion only if there is a queue, or if more is lost than a usable link loses at random.
//! - When the queue exceeds [`MAX_QUEUE`], the window shrinks by as much as should empty the queue.
//! - If the queue stays, other traffic is filling it, and backing off further would only starve the game. The
//!   controller then competes as TCP does, by backing off on loss alone.

#[cfg(test)]
mod tests;

use std::{
    any::Any,
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

use quinn::congestion::{Controller, ControllerFactory};
use quinn_proto::RttEstimator;

/// The size of a packet, for the window's arithmetic.
const PACKET: u64 = 1_200;
const INITIAL_WINDOW: u64 = 12 * PACKET;
/// A smaller window would block even a sender of a few small calls, and quinn holds back the acknowledgements of a
/// blocked sender too.
const MIN_WINDOW: u64 = 4 * PACKET;
/// A shorter queueing delay cannot be told from noise.
const MIN_QUEUE: Duration = Duration::from_millis(10);
/// The controller drains a queue that is longer than this.
const MAX_QUEUE: Duration = Duration::from_millis(30);
/// A round needs this many acknowledged packets, because the minimum of fewer would show jitter and delayed
/// acknowledgements.
const MIN_ROUND_SAMPLES: u32 = 6;
/// The share of the window that is kept after a loss to congestion. It is the same as Cubic's.
const LOSS_BACKOFF: f64 = 0.7;
/// Losing more than a fifth of this many bytes is congestion even without a queue, as on a link with a tiny buffer.
const LOSS_SAMPLE_BYTES: u64 = 80 * PACKET;
/// How often a competing controller tries to drain the queue, to find out whether the other traffic has ended.
const DRAIN_PERIOD: Duration = Duration::from_secs(8);
/// A longer round trip that is steady for this long is taken for a new route.
const BASE_RTT_PERIOD: Duration = Duration::from_secs(10);
/// The shortest time without an acknowledgement that counts as a stall.
pub(super) const MIN_STALL: Duration = Duration::from_millis(200);
/// The room for a probe during a stall. It covers one packet of any size, and an MTU probe, which quinn does not report.
const PROBE_BYTES: u64 = 3_000;

/// Creates the controllers of one endpoint.
pub(super) struct GameControllerFactory {
    pub(super) epoch: Instant,
}

impl ControllerFactory for GameControllerFactory {
    fn build(self: Arc<Self>, now: Instant, _mtu: u16) -> Box<dyn Controller> {
        Box::new(GameController::new(self.epoch, now))
    }
}

#[derive(Clone, Copy, Debug)]
enum Mode {
    /// The queue is short.
    Normal,
    /// The window was cut from `window_before` to empty the queue. A window that was growing fast may need a second cut.
    Draining { window_before: u64, may_cut_again: bool },
    /// Other traffic keeps the queue long.
    Competing { until: Instant },
}

/// The measurements of one round. Only packets that were sent after its start can end it.
#[derive(Clone)]
struct Round {
    start: Instant,
    min_rtt: Duration,
    /// The send time and the round trip of the newest packet that was acknowledged.
    newest: Option<(Instant, Duration)>,
    /// The most that a packet took longer than one that overtook it. A queue keeps packets in order, so this is jitter.
    jitter: Duration,
    samples: u32,
    max_in_flight: u64,
    has_loss: bool,
    is_complete: bool,
}

impl Round {
    fn new(start: Instant) -> Self {
        Self {
            start,
            min_rtt: Duration::MAX,
            newest: None,
            jitter: Duration::ZERO,
            samples: 0,
            max_in_flight: 0,
            has_loss: false,
            is_complete: false,
        }
    }

    /// Starts the next round. The jitter fades slowly, because one round often shows little of it.
    fn next(&self, start: Instant) -> Self {
        Self { jitter: self.jitter * 15 / 16, ..Self::new(start) }
    }

    fn record(&mut self, sent: Instant, rtt: Duration) {
        match self.newest {
            Some((newest, its_rtt)) if sent < newest => self.jitter = self.jitter.max(rtt.saturating_sub(its_rtt)),
            _ => self.newest = Some((sent, rtt)),
        }
        self.min_rtt = self.min_rtt.min(rtt);
        self.samples += 1;
        self.is_complete |= sent >= self.start && self.samples >= MIN_ROUND_SAMPLES;
    }
}

/// The path's round trip without a queue.
#[derive(Clone)]
struct BaseRtt {
    rtt: Duration,
    period_start: Instant,
    /// The lowest and the highest of the rounds' round trips in this period.
    lowest: Duration,
    highest: Duration,
}

impl BaseRtt {
    fn new(rtt: Duration, now: Instant) -> Self {
        Self { rtt, period_start: now, lowest: Duration::MAX, highest: Duration::ZERO }
    }

    /// Raises the base if the round trip has been steady for a whole period, because then the route has changed. A
    /// queue that other traffic fills would rise and fall.
    fn record_round(&mut self, now: Instant, rtt: Duration) {
        self.lowest = self.lowest.min(rtt);
        self.highest = self.highest.max(rtt);
        if now >= self.period_start + BASE_RTT_PERIOD {
            let is_steady = self.highest - self.lowest < MAX_QUEUE;
            *self = Self::new(if is_steady { self.lowest } else { self.rtt }, now);
        }
    }
}

/// What has been sent and acknowledged lately. It shows whether the connection has stalled.
#[derive(Clone)]
pub(super) struct Flight {
    /// The bytes in flight. Between two acknowledgements it is a little high, because it counts the packets that carry
    /// only acknowledgements.
    bytes: u64,
    last_sent: Instant,
    last_ack: Instant,
    /// The last time at which an acknowledgement ended a long silence.
    silence_ended: Instant,
    /// The last time at which everything that had been sent was acknowledged.
    pub(super) emptied: Instant,
    /// How long the connection may go without an acknowledgement before it counts as stalled.
    pub(super) stall_time: Duration,
}

impl Flight {
    pub(super) fn is_silent(&self, now: Instant) -> bool {
        now >= self.last_ack + self.stall_time
    }
}

#[derive(Clone)]
pub(super) struct GameController {
    window: u64,
    /// How much the window grows in one round. It rises for as long as the window is used and no queue forms.
    growth: u64,
    mode: Mode,
    round: Round,
    previous_round: Round,
    base_rtt: BaseRtt,
    /// When the window was last cut. Packets that were sent earlier say nothing about the new window.
    last_cut: Instant,
    /// The bytes that were acknowledged or lost in the current sample of [`LOSS_SAMPLE_BYTES`].
    sampled_bytes: u64,
    lost_bytes: u64,
    pub(super) flight: Flight,
    /// All connections of an endpoint count [`DRAIN_PERIOD`] from this time. They then drain a queue that they share
    /// together, and do not take each other for other traffic.
    epoch: Instant,
}

impl GameController {
    fn new(epoch: Instant, now: Instant) -> Self {
        Self {
            window: INITIAL_WINDOW,
            growth: INITIAL_WINDOW,
            mode: Mode::Normal,
            round: Round::new(now),
            previous_round: Round::new(now),
            base_rtt: BaseRtt::new(Duration::MAX, now),
            last_cut: now,
            sampled_bytes: 0,
            lost_bytes: 0,
            flight: Flight {
                bytes: 0,
                last_sent: now,
                last_ack: now,
                silence_ended: now,
                emptied: now,
                stall_time: MIN_STALL,
            },
            epoch,
        }
    }

    fn handle_ack(&mut self, now: Instant, sent: Instant, bytes: u64) {
        let rtt = now.saturating_duration_since(sent);
        self.base_rtt.rtt = self.base_rtt.rtt.min(rtt);
        if sent < self.last_cut {
            return;
        }
        self.round.record(sent, rtt);
        self.sampled_bytes += bytes;
        if self.sampled_bytes >= LOSS_SAMPLE_BYTES {
            self.sampled_bytes = 0;
            self.lost_bytes = 0;
        }
        let growth = match self.mode {
            Mode::Normal if self.queue(rtt) < MAX_QUEUE => self.growth,
            Mode::Normal => PACKET,
            Mode::Draining { .. } => 0,
            // Cubic grows with time and not with rounds, so a longer round must add more to keep up with it.
            Mode::Competing { .. } => {
                (PACKET.max(self.window / 40) as f64 * (rtt.as_secs_f64() / 0.16).clamp(0.6, 3.0)) as u64
            }
        };
        // The window stops at twice what is used. That leaves room for a burst, but not for an untested rate.
        if self.window < 2 * self.max_in_flight() {
            self.window += (growth * bytes).div_ceil(self.window);
        }
    }

    /// Returns the queueing delay that a round trip shows, after allowing for jitter.
    fn queue(&self, rtt: Duration) -> Duration {
        rtt.saturating_sub(self.base_rtt.rtt).saturating_sub(self.round.jitter / 2)
    }

    fn has_queue(&self) -> bool {
        self.queue(self.previous_round.min_rtt) >= MIN_QUEUE
    }

    fn max_in_flight(&self) -> u64 {
        self.round.max_in_flight.max(self.previous_round.max_in_flight)
    }

    /// Returns the part of the window that is in use. Cutting the rest would have no effect.
    fn used_window(&self) -> u64 {
        self.window.min(self.max_in_flight() + PACKET).max(MIN_WINDOW)
    }

    fn end_round(&mut self, now: Instant) {
        let rtt = self.round.min_rtt;
        self.base_rtt.record_round(now, rtt);
        let queue = self.queue(rtt);
        // One slow round can be a pause of the Wi-Fi or of a thread, so it takes two to make a standing queue.
        let standing_queue = self.queue(rtt.min(self.previous_round.min_rtt));
        match self.mode {
            _ if queue < MIN_QUEUE => {
                // Other traffic lets the queue fall after each of its losses, so one short queue does not end the contest.
                if !matches!(self.mode, Mode::Competing { until } if now < until) {
                    self.mode = Mode::Normal;
                }
                // A round that left much of the window unused does not show that the path has room for more.
                if self.round.max_in_flight >= self.window * 3 / 4 {
                    self.growth = (self.growth * 3 / 2).min(self.window);
                }
            }
            Mode::Draining { .. } if queue <= MAX_QUEUE => self.mode = Mode::Normal,
            Mode::Draining { window_before, may_cut_again: false } => {
                self.window = window_before;
                self.mode = Mode::Competing { until: self.next_drain(now) };
            }
            Mode::Draining { window_before, may_cut_again: true } => {
                self.mode = Mode::Draining { window_before, may_cut_again: false };
                self.cut(now, LOSS_BACKOFF);
            }
            Mode::Competing { until } if now >= until => self.drain(now, rtt),
            Mode::Normal if standing_queue > MAX_QUEUE => self.drain(now, rtt),
            // The buffer overflows before the queue is long, so only losses show how full the link is.
            Mode::Normal if self.round.has_loss && standing_queue >= MIN_QUEUE => {
                self.cut(now, LOSS_BACKOFF);
                self.mode = Mode::Competing { until: self.next_drain(now) };
            }
            Mode::Competing { .. } if self.round.has_loss => self.cut(now, LOSS_BACKOFF),
            _ => self.growth = PACKET.max(self.growth / 2),
        }
        let next = self.round.next(now);
        self.previous_round = mem::replace(&mut self.round, next);
    }

    /// Cuts the window to a little less than the path holds without a queue.
    fn drain(&mut self, now: Instant, rtt: Duration) {
        let may_cut_again = matches!(self.mode, Mode::Normal);
        self.mode = Mode::Draining { window_before: self.used_window(), may_cut_again };
        self.cut(now, 0.9 * self.base_rtt.rtt.div_duration_f64(rtt));
    }

    fn next_drain(&self, now: Instant) -> Instant {
        let periods = (now + DRAIN_PERIOD / 4).duration_since(self.epoch).div_duration_f64(DRAIN_PERIOD);
        self.epoch + DRAIN_PERIOD.mul_f64(periods.ceil())
    }

    fn cut(&mut self, now: Instant, share: f64) {
        self.window = MIN_WINDOW.max((self.used_window() as f64 * share) as u64);
        self.growth = PACKET;
        self.last_cut = now;
        self.sampled_bytes = 0;
        self.lost_bytes = 0;
        self.round = Round { max_in_flight: self.window, ..self.round.next(now) };
    }

    /// Returns the window, with room for a probe if the connection has stalled. After a blackout the window is full of
    /// lost packets, and only the acknowledgement of a new packet can tell quinn that they are lost.
    fn window_at(&self, now: impl FnOnce() -> Instant) -> u64 {
        let with_probe = self.flight.bytes + PROBE_BYTES;
        if with_probe <= self.window {
            return self.window;
        }
        let now = now();
        let is_probe_due = self.flight.is_silent(now) && now >= self.flight.last_sent + self.flight.stall_time / 2;
        if is_probe_due { with_probe } else { self.window }
    }
}

impl Controller for GameController {
    fn on_sent(&mut self, now: Instant, bytes: u64, _last_packet_number: u64) {
        self.flight.bytes += bytes;
        self.flight.last_sent = now;
        self.round.max_in_flight = self.round.max_in_flight.max(self.flight.bytes);
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, _app_limited: bool, rtt: &RttEstimator) {
        self.flight.stall_time = MIN_STALL.max(2 * rtt.get());
        self.handle_ack(now, sent, bytes);
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, _app_limited: bool, _largest_acked: Option<u64>) {
        self.flight.bytes = in_flight;
        if now > self.flight.last_ack + 2 * self.flight.stall_time {
            self.flight.silence_ended = now;
        }
        self.flight.last_ack = now;
        if in_flight == 0 {
            self.flight.emptied = now;
        }
        if self.round.is_complete {
            self.end_round(now);
        }
    }

    fn on_congestion_event(&mut self, now: Instant, sent: Instant, _is_persistent: bool, lost_bytes: u64) {
        self.flight.bytes = self.flight.bytes.saturating_sub(lost_bytes);
        if sent < self.last_cut {
            return;
        }
        self.round.has_loss = true;
        self.sampled_bytes += lost_bytes;
        self.lost_bytes += lost_bytes;
        // An event without lost bytes is a router's explicit congestion notification (ECN).
        let is_certain = lost_bytes == 0 || self.lost_bytes > LOSS_SAMPLE_BYTES / 5;
        if is_certain && sent < self.flight.silence_ended {
            // A blackout says nothing about the link's capacity, so the window grows as on a new connection.
            self.cut(now, 1.0);
            self.growth = self.window;
        } else if is_certain || (matches!(self.mode, Mode::Competing { .. }) && self.has_queue()) {
            self.cut(now, LOSS_BACKOFF);
        }
    }

    fn on_mtu_update(&mut self, _mtu: u16) {}

    fn window(&self) -> u64 {
        self.window_at(Instant::now)
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(self.clone())
    }

    fn initial_window(&self) -> u64 {
        INITIAL_WINDOW
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
