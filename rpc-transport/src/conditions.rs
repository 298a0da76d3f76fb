//! The delay, jitter, loss and bandwidth of a simulated or a worsened network.

use std::time::Duration;

/// The upper bound for durations. It is longer than any useful time-out, and short enough that adding times cannot
/// overflow.
pub(crate) const FOREVER: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// What a network does to each packet, in each direction. The default is a perfect network.
///
/// ```
/// # use farcall_transport::Conditions;
/// use std::time::Duration;
///
/// // A poor mobile link: a round trip of 120 to 160 ms, 3% loss and 1 Mbit/s.
/// let mobile = Conditions::default()
///     .delay(Duration::from_millis(60))
///     .jitter(Duration::from_millis(20))
///     .loss(0.03)
///     .bandwidth(1_000_000);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct Conditions {
    delay: Duration,
    jitter: Duration,
    loss: f64,
    bits_per_second: Option<u64>,
}

impl Conditions {
    /// Sets the one-way delay of each packet. It applies in each direction, so the round trip (the ping) is twice this
    /// value.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay: delay.min(FOREVER), ..self }
    }

    /// Adds a random delay between zero and `jitter` to each packet, so that packets can arrive out of order.
    pub fn jitter(self, jitter: Duration) -> Self {
        Self { jitter: jitter.min(FOREVER), ..self }
    }

    /// Sets the share of packets that are lost, clamped to between 0 and 1. Lost reliable data is sent again, so it
    /// arrives late. At 1 nothing gets through, and connections end after their idle time-out.
    pub fn loss(self, share: f64) -> Self {
        Self { loss: if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) }, ..self }
    }

    /// Limits the bandwidth of each direction, including packet headers. There is no limit by default. A value of 0
    /// counts as 1.
    pub fn bandwidth(self, bits_per_second: u64) -> Self {
        Self { bits_per_second: Some(bits_per_second.max(1)), ..self }
    }

    pub(crate) fn loses_everything(&self) -> bool {
        self.loss >= 1.0
    }

    pub(crate) fn sample_loss(&self, rng: &mut fastrand::Rng) -> bool {
        self.loss > 0.0 && rng.f64() < self.loss
    }

    pub(crate) fn sample_delay(&self, rng: &mut fastrand::Rng) -> Duration {
        if self.jitter.is_zero() {
            return self.delay;
        }
        self.delay + Duration::from_nanos(rng.u64(0..=self.jitter.as_nanos() as u64))
    }

    pub(crate) fn mean_round_trip(&self) -> Duration {
        2 * self.delay + self.jitter
    }

    /// Returns how long the bandwidth limit takes to let a packet of this size through.
    pub(crate) fn transmission_time(&self, bytes: usize) -> Duration {
        self.bits_per_second.map_or(Duration::ZERO, |rate| Duration::from_nanos(bytes as u64 * 8_000_000_000 / rate))
    }
}
