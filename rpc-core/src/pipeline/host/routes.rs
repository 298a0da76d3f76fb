//! The server's connections, over its network and to local clients.

use std::{
    collections::{HashMap, hash_map::Entry},
    net::{IpAddr, SocketAddr},
};

use rustc_hash::FxHashMap;

use crate::{
    state::bans::subscriber,
    vocabulary::limits::{Limit, Limits},
    wire::{
        link::{ConnId, Link},
        local::LocalLink,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Route {
    pub(super) is_local: bool,
    pub(super) conn: ConnId,
}

pub(super) struct Connection {
    /// Where it came from.
    pub(super) address: Option<SocketAddr>,
    /// The slot of its peer, once it has been let in.
    pub(super) peer: Option<usize>,
}

pub(super) struct Routes {
    network: Box<dyn Link>,
    pub(super) local: LocalLink,
    connections: FxHashMap<Route, Connection>,
    per_address: HashMap<IpAddr, usize>,
}

impl Routes {
    pub(super) fn new(network: Box<dyn Link>, local: LocalLink) -> Self {
        Self { network, local, connections: FxHashMap::default(), per_address: HashMap::new() }
    }

    pub(super) fn network(&self) -> &dyn Link {
        &*self.network
    }

    pub(super) fn link(&self, is_local: bool) -> &dyn Link {
        if is_local { &self.local } else { &*self.network }
    }

    pub(super) fn link_mut(&mut self, is_local: bool) -> &mut dyn Link {
        if is_local { &mut self.local } else { &mut *self.network }
    }

    pub(super) fn commit(&mut self) {
        self.network.commit();
        self.local.commit();
    }

    pub(super) fn add(&mut self, route: Route, limits: &Limits) -> Result<(), Limit> {
        let address = self.link(route.is_local).stats(route.conn).address;
        if self.connections.len() >= limits.connections {
            return Err(Limit::Connections);
        }
        if let Some(subscriber) = address.map(|address| subscriber(address.ip())) {
            if self.per_address.get(&subscriber).copied().unwrap_or(0) >= limits.connections_per_address {
                return Err(Limit::ConnectionsPerAddress);
            }
            *self.per_address.entry(subscriber).or_default() += 1;
        }
        self.connections.insert(route, Connection { address, peer: None });
        Ok(())
    }

    pub(super) fn remove(&mut self, route: Route) {
        let address = self.connections.remove(&route).and_then(|connection| connection.address);
        if let Some(Entry::Occupied(mut count)) =
            address.map(|address| self.per_address.entry(subscriber(address.ip())))
        {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }

    pub(super) fn peer(&self, route: Route) -> Option<usize> {
        self.connections.get(&route)?.peer
    }

    pub(super) fn address(&self, route: Route) -> Option<SocketAddr> {
        self.connections.get(&route)?.address
    }

    pub(super) fn assign(&mut self, route: Route, peer: usize) {
        self.connections.entry(route).and_modify(|connection| connection.peer = Some(peer));
    }

    pub(super) fn len(&self) -> usize {
        self.connections.len() + self.per_address.len()
    }
}
