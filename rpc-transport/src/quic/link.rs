//! The part of a QUIC server or client that the game's thread uses.

use std::{
    mem,
    net::SocketAddr,
    sync::{Arc, Mutex, mpsc},
    task::Waker,
};

use bytes::Bytes;
use farcall_core::{
    Result,
    internal::link::{
        Backpressure, ClientLink, ConnId, LINGER, Lane, Link, LinkCloser, LinkContext, LinkEvent, LinkStats,
        ServerLink, lock, prefetch_whole,
    },
};
use quinn::Endpoint;
use rustc_hash::FxHashMap;
use tokio::task::AbortHandle;

use super::{
    dial,
    driver::Driver,
    local_servers::{self, LocalServer},
    route::Route,
    settings::CLOSE_NORMAL,
    shared::{ConnectionShared, LinkShared, LockedState, TaskGuard},
    system::{System, now},
};
use crate::{
    DialConfig, Invite,
    trust::{key_ring::KeyRing, renewal::RenewalWatcher},
};

pub(super) enum Role {
    Server {
        /// It has no fingerprint, because a renewal may change the key.
        invite: Box<Invite>,
        web_invite: Option<Box<Invite>>,
        keys: Arc<KeyRing>,
        _renewal: Option<RenewalWatcher>,
        acceptor: AbortHandle,
        endpoint: Arc<Endpoint>,
        registration: Arc<LocalServer>,
        #[cfg(feature = "nat")]
        hosting: Option<Box<super::nat::host::Hosting>>,
        #[cfg(feature = "nat")]
        _codes: Option<tokio::sync::oneshot::Sender<()>>,
    },
    Client {
        route: Route,
        guard: TaskGuard,
        config: Box<DialConfig>,
    },
    Dropped,
}

/// A server's or a client's link over QUIC.
pub struct QuicLink {
    role: Role,
    shared: Arc<LinkShared>,
    address: SocketAddr,
    connections: FxHashMap<ConnId, Arc<ConnectionShared>>,
    /// The final statistics of the connections whose end the last `receive` reported.
    ended: FxHashMap<ConnId, LinkStats>,
    /// The tasks of the connections that have changed since the last commit. The next commit wakes them.
    tasks_to_wake: Vec<Waker>,
    tasks_ended: Mutex<mpsc::Receiver<()>>,
    /// This field must be last, so that a server's runtime is dropped after everything that refers to its socket.
    driver: Arc<Driver>,
}

impl QuicLink {
    /// Returns the wake signal that this link notifies, and a platform that drives this link's I/O while it waits.
    pub fn context(&self) -> LinkContext {
        LinkContext { platform: Arc::new(System(Arc::downgrade(&self.driver))), wake: self.shared.wake_signal.clone() }
    }

    pub(super) fn new(
        role: Role,
        shared: Arc<LinkShared>,
        address: SocketAddr,
        tasks_ended: mpsc::Receiver<()>,
        driver: Arc<Driver>,
    ) -> Self {
        Self {
            role,
            shared,
            address,
            connections: FxHashMap::default(),
            ended: FxHashMap::default(),
            tasks_to_wake: Vec::new(),
            tasks_ended: tasks_ended.into(),
            driver,
        }
    }

    fn close_all(&mut self, deliver: bool) {
        for conn in self.connections.keys().copied().collect::<Vec<_>>() {
            self.close(conn, Bytes::new(), deliver);
        }
        self.commit();
    }

    fn update(&mut self, conn: ConnId, change: impl FnOnce(&mut LockedState)) {
        let Some(connection) = self.connections.get(&conn) else { return };
        let mut state = connection.lock();
        change(&mut state);
        connection.publish_backpressure(&state.send_buffer);
        self.tasks_to_wake.extend(state.task.take());
    }
}

impl Link for QuicLink {
    fn receive(&mut self, events: &mut Vec<LinkEvent>) {
        if let Role::Server { registration, .. } = &self.role {
            registration.record_poll();
        }
        self.ended.clear();
        let mut readers = Vec::new();
        let ready = self.shared.take_ready();
        // The I/O thread has written to these last, so each would be a cache miss.
        ready.iter().for_each(|connection| prefetch_whole(&**connection));
        for connection in ready {
            let mut state = connection.lock();
            state.is_in_ready_list = false;
            if state.closing.is_some() {
                continue;
            }
            if state.recv_buffer.drain(connection.conn, events) {
                drop(state);
                self.connections.remove(&connection.conn);
                self.ended.insert(connection.conn, connection.stats());
                continue;
            }
            self.connections.entry(connection.conn).or_insert_with(|| connection.clone());
            if mem::take(&mut state.is_recv_buffer_full) {
                readers.extend(state.task.take());
            }
        }
        self.driver.wake(&mut readers);
    }

    fn pause(&mut self, conn: ConnId, lane: Lane, paused: bool) {
        if let Some(connection) = self.connections.get(&conn) {
            let mut state = connection.lock();
            state.recv_buffer.pause(lane, paused);
            self.shared.notify_if_ready(connection, state);
        }
    }

    fn send(&mut self, conn: ConnId, lane: Lane, priority: i8, bytes: Bytes) {
        self.update(conn, |state| state.send(lane, priority, bytes));
    }

    fn send_datagram(&mut self, conn: ConnId, bytes: Bytes) {
        self.update(conn, |state| state.send_buffer.push_datagram(bytes, now()));
    }

    fn close(&mut self, conn: ConnId, close_reason: Bytes, deliver: bool) {
        self.update(conn, |state| state.close(close_reason, deliver));
        self.connections.remove(&conn);
    }

    fn commit(&mut self) {
        self.driver.wake(&mut self.tasks_to_wake);
    }

    fn backpressure(&self, conn: ConnId) -> Backpressure {
        self.connections.get(&conn).map(|connection| connection.backpressure()).unwrap_or_default()
    }

    fn stats(&self, conn: ConnId) -> LinkStats {
        let open = self.connections.get(&conn).map(|connection| connection.stats());
        open.or_else(|| self.ended.get(&conn).copied()).unwrap_or_default()
    }

    fn local_addr(&self) -> SocketAddr {
        self.address
    }
}

impl ServerLink for QuicLink {
    fn invite(&self, ticket: Option<u128>) -> String {
        match &self.role {
            Role::Server { invite, keys, .. } => {
                Invite { fingerprint: Some(keys.fingerprint()), ticket, ..Invite::clone(invite) }.to_string()
            }
            _ => self.address.to_string(),
        }
    }

    fn web_invite(&self, ticket: Option<u128>) -> Option<String> {
        let Role::Server { web_invite: Some(invite), .. } = &self.role else { return None };
        Some(Invite { ticket, ..Invite::clone(invite) }.to_string())
    }

    #[cfg(feature = "nat")]
    fn join_code(&self) -> Option<Result<String>> {
        match &self.role {
            Role::Server { hosting: Some(hosting), .. } => hosting.code(),
            _ => Some(Err(farcall_core::internal::link::no_matchmaker())),
        }
    }

    fn closer(&self) -> Option<LinkCloser> {
        let Role::Server { endpoint, .. } = &self.role else { return None };
        // The reference is weak, because the port stays bound while any handle of the endpoint exists.
        let endpoint = Arc::downgrade(endpoint);
        Some(Box::new(move || {
            if let Some(endpoint) = endpoint.upgrade() {
                endpoint.close(CLOSE_NORMAL, &[]);
            }
        }))
    }
}

impl ClientLink for QuicLink {
    fn redial(&mut self) {
        if let Role::Client { route, guard, .. } = &self.role {
            let connection = self.shared.new_connection(None);
            self.connections.insert(connection.conn, connection.clone());
            self.driver.handle.spawn(route.clone().run(connection, guard.clone()));
        }
    }

    fn redirect(&mut self, invite: &str) -> Result<Option<u128>> {
        self.close_all(false);
        let Role::Client { route, config, .. } = &mut self.role else { return Ok(None) };
        let ticket;
        (*route, self.address, ticket) = dial::new_route(&self.driver, invite, config)?;
        self.redial();
        Ok(ticket)
    }

    fn starves_server(&self) -> bool {
        matches!(&self.role, Role::Client { route, .. } if local_servers::is_polled_by_this_thread(&route.targets()))
    }
}

impl Drop for QuicLink {
    fn drop(&mut self) {
        if let Role::Server { acceptor, .. } = mem::replace(&mut self.role, Role::Dropped) {
            acceptor.abort();
        }
        self.shared.mark_dropped();
        self.connections.extend(self.shared.take_ready().into_iter().map(|connection| (connection.conn, connection)));
        self.close_all(true);
        let _ = lock(&self.tasks_ended).recv_timeout(LINGER);
    }
}
