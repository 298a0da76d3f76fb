//! Links within one process, for the local player of a listen server.

use std::{
    collections::{BTreeMap, VecDeque},
    mem,
    net::{Ipv4Addr, SocketAddr},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;

use super::{
    plain_invite::plain_invite,
    platform::{LinkContext, Platform, WakeSignal},
    traits::{Backpressure, ClientLink, CloseCause, ConnId, Link, LinkEvent, LinkStats, ServerLink},
};
use crate::types::{Lane, lock};

const MAX_DATAGRAMS: usize = 4_096;

/// What has been sent in one direction and not yet received.
#[derive(Default)]
struct Pipe {
    chunks: Vec<(Lane, Bytes)>,
    queued_bytes: usize,
    datagrams: VecDeque<(Bytes, Duration)>,
    close_reason: Option<Bytes>,
    total_bytes: u64,
}

/// One side of one connection.
struct End {
    incoming: Arc<Mutex<Pipe>>,
    outgoing: Arc<Mutex<Pipe>>,
    other_wake: Arc<WakeSignal>,
    /// Whether `receive` has reported `Opened`.
    is_announced: bool,
    /// Whether something was sent since the last commit.
    has_uncommitted: bool,
    /// One bit for each lane that is paused.
    paused: u32,
}

impl End {
    fn new(incoming: &Arc<Mutex<Pipe>>, outgoing: &Arc<Mutex<Pipe>>, other_wake: &Arc<WakeSignal>) -> Self {
        Self {
            incoming: incoming.clone(),
            outgoing: outgoing.clone(),
            other_wake: other_wake.clone(),
            is_announced: false,
            has_uncommitted: false,
            paused: 0,
        }
    }
}

/// What the server's link shares with its connector and its clients.
struct Shared {
    /// The server's ends of the connections that its link has not picked up yet.
    dialled: Mutex<Vec<End>>,
    /// The thread that last polled the server.
    server_thread: AtomicU64,
}

/// Opens connections to a server's [`LocalLink`].
pub(crate) struct LocalConnector {
    server: LinkContext,
    shared: Arc<Shared>,
}

impl LocalConnector {
    /// Opens a connection, and returns the client's context and link.
    pub(crate) fn dial(&self) -> (LinkContext, LocalLink) {
        let client = LinkContext::new(self.server.platform.clone());
        let to_server = Arc::default();
        let to_client = Arc::default();
        lock(&self.shared.dialled).push(End::new(&to_server, &to_client, &client.wake));
        self.server.wake.notify();
        let mut link = LocalLink::new(&client, &self.shared, false);
        link.add(End::new(&to_client, &to_server, &self.server.wake));
        client.wake.notify();
        (client, link)
    }
}

/// The server's or a client's side of connections within one process.
pub(crate) struct LocalLink {
    platform: Arc<dyn Platform>,
    ends: BTreeMap<ConnId, End>,
    next_conn: u64,
    is_server: bool,
    shared: Arc<Shared>,
}

impl LocalLink {
    /// Returns a server's link, with no connections yet, and the connector that dials it.
    pub(crate) fn listen(context: &LinkContext) -> (Self, LocalConnector) {
        let shared =
            Arc::new(Shared { dialled: Mutex::default(), server_thread: context.platform.thread_token().into() });
        (Self::new(context, &shared, true), LocalConnector { server: context.clone(), shared })
    }

    fn new(context: &LinkContext, shared: &Arc<Shared>, is_server: bool) -> Self {
        Self {
            platform: context.platform.clone(),
            ends: BTreeMap::new(),
            next_conn: 0,
            is_server,
            shared: shared.clone(),
        }
    }

    fn add(&mut self, end: End) {
        self.ends.insert(ConnId(self.next_conn), end);
        self.next_conn += 1;
    }

    fn accept_dialled(&mut self) {
        let dialled = mem::take(&mut *lock(&self.shared.dialled));
        for end in dialled {
            self.add(end);
        }
    }

    fn write(&mut self, conn: ConnId, len: usize, write: impl FnOnce(&mut Pipe)) {
        if let Some(end) = self.ends.get_mut(&conn) {
            end.has_uncommitted = true;
            let mut pipe = lock(&end.outgoing);
            pipe.total_bytes += len as u64;
            write(&mut pipe);
        }
    }
}

impl Link for LocalLink {
    fn receive(&mut self, events: &mut Vec<LinkEvent>) {
        if self.is_server {
            self.shared.server_thread.store(self.platform.thread_token(), Ordering::Relaxed);
            self.accept_dialled();
        }
        self.ends.retain(|&conn, end| {
            if !mem::replace(&mut end.is_announced, true) {
                events.push(LinkEvent::Opened(conn));
            }
            let pipe = &mut *lock(&end.incoming);
            let paused = if pipe.close_reason.is_some() { 0 } else { end.paused };
            for (lane, bytes) in pipe.chunks.extract_if(.., |(lane, _)| paused & 1 << *lane == 0) {
                pipe.queued_bytes -= bytes.len();
                events.push(LinkEvent::Stream(conn, lane, bytes));
            }
            events.extend(pipe.datagrams.drain(..).map(|(bytes, arrived)| LinkEvent::Datagram(conn, bytes, arrived)));
            if let Some(reason) = &pipe.close_reason {
                events.push(LinkEvent::Closed(conn, CloseCause::ByPeer(reason.clone())));
            }
            pipe.close_reason.is_none()
        });
    }

    fn pause(&mut self, conn: ConnId, lane: Lane, paused: bool) {
        if let Some(end) = self.ends.get_mut(&conn) {
            end.paused = end.paused & !(1 << lane) | u32::from(paused) << lane;
        }
    }

    fn send(&mut self, conn: ConnId, lane: Lane, _: i8, bytes: Bytes) {
        self.write(conn, bytes.len(), |pipe| {
            pipe.queued_bytes += bytes.len();
            pipe.chunks.push((lane, bytes));
        });
    }

    fn send_datagram(&mut self, conn: ConnId, bytes: Bytes) {
        let now = self.platform.now();
        self.write(conn, bytes.len(), |pipe| {
            if pipe.datagrams.len() == MAX_DATAGRAMS {
                pipe.datagrams.pop_front();
            }
            pipe.datagrams.push_back((bytes, now));
        });
    }

    fn close(&mut self, conn: ConnId, close_reason: Bytes, deliver: bool) {
        if let Some(end) = self.ends.remove(&conn) {
            let mut pipe = lock(&end.outgoing);
            if !deliver {
                *pipe = Pipe::default();
            }
            pipe.close_reason = Some(close_reason);
            drop(pipe);
            end.other_wake.notify();
        }
    }

    fn commit(&mut self) {
        for end in self.ends.values_mut() {
            if mem::take(&mut end.has_uncommitted) {
                end.other_wake.notify();
            }
        }
    }

    fn backpressure(&self, conn: ConnId) -> Backpressure {
        let queued_bytes = self.ends.get(&conn).map_or(0, |end| lock(&end.outgoing).queued_bytes);
        Backpressure { queued_bytes, ..Backpressure::default() }
    }

    fn stats(&self, conn: ConnId) -> LinkStats {
        let Some(end) = self.ends.get(&conn) else { return LinkStats::default() };
        let bytes_sent = lock(&end.outgoing).total_bytes;
        let bytes_received = lock(&end.incoming).total_bytes;
        LinkStats { bytes_sent, bytes_received, ..LinkStats::default() }
    }

    fn local_addr(&self) -> SocketAddr {
        (Ipv4Addr::UNSPECIFIED, 0).into()
    }
}

impl ServerLink for LocalLink {
    fn invite(&self, ticket: Option<u128>) -> String {
        plain_invite(self.local_addr(), ticket)
    }
}

impl ClientLink for LocalLink {
    fn starves_server(&self) -> bool {
        self.shared.server_thread.load(Ordering::Relaxed) == self.platform.thread_token()
    }
}

impl Drop for LocalLink {
    fn drop(&mut self) {
        if self.is_server {
            self.accept_dialled();
        }
        while let Some((&conn, _)) = self.ends.first_key_value() {
            self.close(conn, Bytes::new(), true);
        }
    }
}
