//! A rate limit for each network address.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv6Addr},
    time::{Duration, Instant},
};

/// Allows each address a burst of actions, and then one more in every interval.
pub(super) struct Throttle {
    burst: u32,
    interval: Duration,
    /// When each address will have its whole burst again.
    refilled_at: HashMap<IpAddr, Instant>,
}

/// One customer often has a whole IPv6 /48, so that counts as one address.
fn group(ip: IpAddr) -> IpAddr {
    match ip {
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 80 << 80).into(),
        ip => ip,
    }
}

impl Throttle {
    pub(super) fn new(burst: u32, interval: Duration) -> Self {
        Self { burst, interval, refilled_at: HashMap::new() }
    }

    pub(super) fn allows(&self, ip: IpAddr, now: Instant) -> bool {
        self.refilled_at.get(&group(ip)).is_none_or(|&time| time <= now + self.interval * (self.burst - 1))
    }

    pub(super) fn spend(&mut self, ip: IpAddr, now: Instant) {
        // The table is swept only when it would grow, so that a sweep costs little for each action.
        if self.refilled_at.len() == self.refilled_at.capacity() {
            self.refilled_at.retain(|_, time| *time > now);
            self.refilled_at.reserve(self.refilled_at.len());
        }
        let time = self.refilled_at.entry(group(ip)).or_insert(now);
        *time = now.max(*time) + self.interval;
    }
}
