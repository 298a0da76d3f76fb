//! Counts a server's connections, as a backstop while its game is not looking.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv6Addr},
    sync::{Arc, Mutex},
};

use farcall_core::{Limits, link::lock};

/// Allows a few more than the limits, so that the core can turn those away with a reason.
#[derive(Debug)]
pub(super) struct Seats {
    most: usize,
    most_per_address: usize,
    taken: Mutex<Taken>,
}

#[derive(Debug, Default)]
struct Taken {
    all: usize,
    by_address: HashMap<IpAddr, usize>,
}

/// Held until the game has heard of the connection's end, which bounds what piles up during a stall.
pub(super) struct Seat {
    seats: Arc<Seats>,
    group: IpAddr,
}

impl Seats {
    pub(super) fn new(limits: &Limits) -> Arc<Self> {
        Arc::new(Self {
            most: limits.connections.saturating_add(64),
            most_per_address: limits.connections_per_address.saturating_add(16),
            taken: Mutex::default(),
        })
    }

    pub(super) fn taken(&self) -> usize {
        lock(&self.taken).all
    }

    pub(super) fn take(self: &Arc<Self>, ip: IpAddr) -> Option<Seat> {
        let group = match ip.to_canonical() {
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
            ip => ip,
        };
        let mut taken = lock(&self.taken);
        if taken.all >= self.most || taken.by_address.get(&group).is_some_and(|count| *count >= self.most_per_address) {
            return None;
        }
        taken.all += 1;
        *taken.by_address.entry(group).or_default() += 1;
        Some(Seat { seats: self.clone(), group })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut taken = lock(&self.seats.taken);
        taken.all -= 1;
        if let Some(others @ 1..) = taken.by_address.remove(&self.group).map(|count| count - 1) {
            taken.by_address.insert(self.group, others);
        }
    }
}
