//! Limits the number of a server's connections, even while the game has stalled and does not poll.

use std::{
    collections::HashMap,
    net::IpAddr,
    sync::{Arc, Mutex},
};

use farcall_core::{
    Limits,
    internal::link::{address_group, lock},
};

/// Counts connections, in total and for each address. It allows a few more than the [`Limits`] say, so that the core
/// can refuse those clients with a reason.
#[derive(Debug)]
pub(super) struct ConnectionLimiter {
    max_total: usize,
    max_per_address: usize,
    counts: Mutex<Counts>,
}

#[derive(Debug, Default)]
struct Counts {
    total: usize,
    by_address: HashMap<IpAddr, usize>,
}

/// The permit for one connection. It is held until the game has received the end of the connection, which limits how
/// many ended connections can pile up while the game stalls.
pub(super) struct ConnectionPermit {
    limiter: Arc<ConnectionLimiter>,
    group: IpAddr,
}

impl ConnectionLimiter {
    pub(super) fn new(limits: &Limits) -> Arc<Self> {
        Arc::new(Self {
            max_total: limits.connections.saturating_add(64),
            max_per_address: limits.connections_per_address.saturating_add(16),
            counts: Mutex::default(),
        })
    }

    pub(super) fn count(&self) -> usize {
        lock(&self.counts).total
    }

    /// Returns a permit, or `None` if a limit has been reached. All IPv6 addresses in one /64 network count as one
    /// address.
    pub(super) fn try_acquire(self: &Arc<Self>, ip: IpAddr) -> Option<ConnectionPermit> {
        let group = address_group(ip);
        let mut counts = lock(&self.counts);
        if counts.total >= self.max_total
            || counts.by_address.get(&group).is_some_and(|count| *count >= self.max_per_address)
        {
            return None;
        }
        counts.total += 1;
        *counts.by_address.entry(group).or_default() += 1;
        Some(ConnectionPermit { limiter: self.clone(), group })
    }
}

impl Drop for ConnectionPermit {
    fn drop(&mut self) {
        let mut counts = lock(&self.limiter.counts);
        counts.total -= 1;
        if let Some(others @ 1..) = counts.by_address.remove(&self.group).map(|count| count - 1) {
            counts.by_address.insert(self.group, others);
        }
    }
}
