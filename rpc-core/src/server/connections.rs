//! The server's links, and the connections that are open on them.

use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr},
};

use rustc_hash::FxHashMap;

use crate::{
    link::{ConnId, Link, LinkCloser, LinkContext, LocalConnector, LocalLink, ServerLink},
    types::{Limit, Limits, PeerKey, Result, address_group, count_down},
    wire::{HandshakeResponse, handshake},
};

/// One of a server's links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct LinkId(usize);

/// One connection of a server. Each link numbers its connections by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct ConnectionKey {
    pub(super) link: LinkId,
    pub(super) conn: ConnId,
}

struct OpenConnection {
    /// The address that it was opened from. A local client has none.
    address: Option<SocketAddr>,
    /// Set once its client has joined.
    peer: Option<PeerKey>,
}

pub(super) struct Connections {
    /// The last link is the one for local clients.
    links: Vec<Box<dyn ServerLink>>,
    local: LocalConnector,
    open: FxHashMap<ConnectionKey, OpenConnection>,
    per_address: HashMap<IpAddr, usize>,
    datagram: Vec<u8>,
}

impl Connections {
    pub(super) fn new(mut links: Vec<Box<dyn ServerLink>>, context: &LinkContext) -> Self {
        let (local_link, local) = LocalLink::listen(context);
        links.push(Box::new(local_link));
        Self { links, local, open: FxHashMap::default(), per_address: HashMap::new(), datagram: Vec::new() }
    }

    /// The link that invites name. For an offline server, that is the one for local clients.
    pub(super) fn main_link(&self) -> &dyn ServerLink {
        &*self.links[0]
    }

    pub(super) fn link_closers(&self) -> Vec<LinkCloser> {
        self.links.iter().filter_map(|link| link.closer()).collect()
    }

    pub(super) fn link_ids(&self) -> impl Iterator<Item = LinkId> + use<> {
        (0..self.links.len()).map(LinkId)
    }

    pub(super) fn link(&self, link: LinkId) -> &dyn Link {
        &*self.links[link.0]
    }

    pub(super) fn link_mut(&mut self, link: LinkId) -> &mut dyn Link {
        &mut *self.links[link.0]
    }

    /// Returns a link, and working space for its datagrams.
    pub(super) fn link_and_buffer(&mut self, link: LinkId) -> (&mut dyn Link, &mut Vec<u8>) {
        (&mut *self.links[link.0], &mut self.datagram)
    }

    /// Opens a connection within this process, and returns what its client runs on.
    pub(super) fn dial_locally(&self) -> (LinkContext, LocalLink) {
        self.local.dial()
    }

    /// Starts sending what has been queued on any link.
    pub(super) fn commit(&mut self) {
        for link in &mut self.links {
            link.commit();
        }
    }

    /// Registers a connection that has opened, or fails with the limit that it would exceed.
    pub(super) fn add(&mut self, key: ConnectionKey, limits: &Limits) -> Result<(), Limit> {
        let address = self.link(key.link).stats(key.conn).address;
        if self.open.len() >= limits.connections {
            return Err(Limit::Connections);
        }
        if let Some(group) = address.map(|address| address_group(address.ip())) {
            if self.per_address.get(&group).copied().unwrap_or(0) >= limits.connections_per_address {
                return Err(Limit::ConnectionsPerAddress);
            }
            *self.per_address.entry(group).or_default() += 1;
        }
        self.open.insert(key, OpenConnection { address, peer: None });
        Ok(())
    }

    /// Forgets a connection. This does not close it.
    pub(super) fn remove(&mut self, key: ConnectionKey) {
        if let Some(OpenConnection { address: Some(address), .. }) = self.open.remove(&key) {
            count_down(&mut self.per_address, address_group(address.ip()));
        }
    }

    /// Sends the server's first message on a connection.
    pub(super) fn respond(&mut self, key: ConnectionKey, response: &HandshakeResponse) {
        self.link_mut(key.link).send(key.conn, 0, 0, handshake::write(response));
    }

    pub(super) fn peer(&self, key: ConnectionKey) -> Option<PeerKey> {
        self.open.get(&key)?.peer
    }

    pub(super) fn address(&self, key: ConnectionKey) -> Option<SocketAddr> {
        self.open.get(&key)?.address
    }

    pub(super) fn ip(&self, key: ConnectionKey) -> Option<IpAddr> {
        self.address(key).map(|address| address.ip())
    }

    /// Notes that from now on a connection's messages belong to this peer.
    pub(super) fn assign(&mut self, key: ConnectionKey, peer: PeerKey) {
        if let Some(connection) = self.open.get_mut(&key) {
            connection.peer = Some(peer);
        }
    }

    pub(super) fn table_entries(&self) -> usize {
        self.open.len() + self.per_address.len()
    }
}
