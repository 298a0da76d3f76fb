//! The game's side of a QUIC server or client.

use std::{
    collections::HashMap,
    mem,
    net::SocketAddr,
    sync::{Arc, Mutex, mpsc},
    task::Waker,
};

use bytes::Bytes;
use farcall_core::{
    Result,
    link::{Bell, ConnId, LINGER, Lane, Link, LinkEvent, LinkStats, Platform, Pressure, lock},
};
use tokio::task::AbortHandle;

use super::{
    connect::Dialler,
    dial::{self, DialConfig},
    driver::Driver,
    local_servers::{self, LocalServer},
    slot::{Hub, Slot, SlotState, Tether},
    system::{System, now},
};
use crate::Invite;

pub(super) enum Role {
    Server { invite: Invite, acceptor: AbortHandle, registration: Arc<LocalServer> },
    Client { dialler: Arc<Dialler>, tether: Tether, config: Box<DialConfig> },
    Dropped,
}

pub(super) struct QuicLink {
    role: Role,
    hub: Arc<Hub>,
    address: SocketAddr,
    slots: HashMap<ConnId, Arc<Slot>>,
    /// The tasks that the next commit wakes.
    touched: Vec<Waker>,
    tasks_ended: Mutex<mpsc::Receiver<()>>,
    /// Last, so that a server's runtime outlives all that refers to its socket.
    driver: Arc<Driver>,
}

impl QuicLink {
    pub(super) fn new(
        role: Role,
        hub: Arc<Hub>,
        address: SocketAddr,
        tasks_ended: mpsc::Receiver<()>,
        driver: Arc<Driver>,
    ) -> Self {
        Self { role, hub, address, slots: HashMap::new(), touched: Vec::new(), tasks_ended: tasks_ended.into(), driver }
    }

    fn touch(&mut self, conn: ConnId, change: impl FnOnce(&mut SlotState)) {
        let Some(slot) = self.slots.get(&conn) else { return };
        let mut state = slot.lock();
        change(&mut state);
        slot.publish(&state.outbox);
        self.touched.extend(state.task.take());
    }
}

impl Link for QuicLink {
    fn platform(&self) -> Arc<dyn Platform> {
        Arc::new(System(Arc::downgrade(&self.driver)))
    }

    fn bell(&self) -> Arc<Bell> {
        self.hub.bell.clone()
    }

    fn receive(&mut self, events: &mut Vec<LinkEvent>) {
        if let Role::Server { registration, .. } = &self.role {
            registration.note_poll();
        }
        let mut readers = Vec::new();
        for slot in self.hub.take_news() {
            let mut state = slot.lock();
            state.announced = false;
            if state.closing.is_some() {
                continue;
            }
            if state.inbox.drain(slot.conn, events) {
                self.slots.remove(&slot.conn);
                continue;
            }
            self.slots.entry(slot.conn).or_insert_with(|| slot.clone());
            if mem::take(&mut state.inbox_full) {
                readers.extend(state.task.take());
            }
        }
        self.driver.wake(&mut readers);
    }

    fn pause(&mut self, conn: ConnId, lane: Lane, paused: bool) {
        if let Some(slot) = self.slots.get(&conn) {
            let mut state = slot.lock();
            state.inbox.pause(lane, paused);
            self.hub.announce(slot, state);
        }
    }

    fn send(&mut self, conn: ConnId, lane: Lane, priority: i8, bytes: Bytes) {
        self.touch(conn, |state| state.send(lane, priority, bytes));
    }

    fn send_datagram(&mut self, conn: ConnId, bytes: Bytes) {
        self.touch(conn, |state| state.outbox.push_datagram(bytes, now()));
    }

    fn close(&mut self, conn: ConnId, farewell: Bytes, deliver: bool) {
        self.touch(conn, |state| state.close(farewell, deliver));
        self.slots.remove(&conn);
    }

    fn commit(&mut self) {
        self.driver.wake(&mut self.touched);
    }

    fn pressure(&self, conn: ConnId) -> Pressure {
        self.slots.get(&conn).map(|slot| slot.pressure()).unwrap_or_default()
    }

    fn stats(&self, conn: ConnId) -> LinkStats {
        self.slots.get(&conn).map(|slot| slot.stats()).unwrap_or_default()
    }

    fn local_addr(&self) -> SocketAddr {
        self.address
    }

    fn invite(&self, ticket: Option<u128>) -> String {
        match &self.role {
            Role::Server { invite, .. } => Invite { ticket, ..invite.clone() }.to_string(),
            _ => self.address.to_string(),
        }
    }

    fn redial(&mut self) {
        if let Role::Client { dialler, tether, .. } = &self.role {
            let slot = self.hub.new_slot(None);
            self.slots.insert(slot.conn, slot.clone());
            self.driver.handle.spawn(dialler.clone().run(slot, tether.clone()));
        }
    }

    fn redirect(&mut self, invite: &str) -> Result<Option<u128>> {
        self.slots
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|conn| self.close(conn, Bytes::new(), false));
        self.commit();
        let Role::Client { dialler, config, .. } = &mut self.role else { return Ok(None) };
        let (invite, policy) = dial::read_target(invite, config)?;
        (*dialler, self.address) = dial::dialler(&self.driver, invite.address, policy, config)?;
        self.redial();
        Ok(invite.ticket)
    }

    fn starves_server(&self) -> bool {
        matches!(&self.role, Role::Client { dialler, .. } if local_servers::is_polled_by_this_thread(&dialler.targets()))
    }
}

impl Drop for QuicLink {
    fn drop(&mut self) {
        if let Role::Server { acceptor, .. } = mem::replace(&mut self.role, Role::Dropped) {
            acceptor.abort();
        }
        self.hub.shut();
        self.slots.extend(self.hub.take_news().into_iter().map(|slot| (slot.conn, slot)));
        for conn in self.slots.keys().copied().collect::<Vec<_>>() {
            self.close(conn, Bytes::new(), true);
        }
        self.commit();
        let _ = lock(&self.tasks_ended).recv_timeout(LINGER);
    }
}
