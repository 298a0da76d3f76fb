//! The machines of a simulated network, its clock, and its queue of future events.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::{Arc, Weak},
    time::Duration,
};

use bytes::Bytes;
use farcall_core::{
    Limits,
    internal::link::{CloseCause, ConnId, Lane, WakeSignal},
};
use rustc_hash::FxHashMap;

use super::end::{End, EndId, Packet, Phase};
use crate::conditions::{Conditions, FOREVER};

/// The server's address is in 198.18.0.0/15, which is reserved for tests. Clients get the addresses after it.
const SERVER_IP: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
pub(super) const SERVER: SocketAddr = SocketAddr::new(IpAddr::V4(SERVER_IP), 4433);
const CLIENT_IPS: usize = (1 << 17) - 3;

/// Something that happens at a scheduled time. The `EndId` is the end at which it happens.
pub(super) enum Event {
    Handshake(EndId),
    DialTimeout(EndId),
    IdleTimeout(EndId),
    LingerTimeout(EndId),
    LineFree(EndId),
    Arrive(EndId, Packet),
    Resend(EndId, Packet),
    Credit(EndId, Lane, u64),
    PeerClosed(EndId, Bytes),
    Wake(Weak<WakeSignal>),
}

/// A server or a client.
pub(super) struct Node {
    pub(super) address: SocketAddr,
    pub(super) connect_timeout: Duration,
    pub(super) idle_timeout: Duration,
    pub(super) conditions: Option<Conditions>,
    pub(super) crashed: bool,
    pub(super) wake_signal: Arc<WakeSignal>,
    pub(super) next_conn: u64,
    pub(super) ends: FxHashMap<ConnId, EndId>,
    pub(super) ready: BTreeSet<EndId>,
}

pub(super) struct State {
    pub(super) now: Duration,
    pub(super) rng: fastrand::Rng,
    /// The random numbers for the game. They are separate from `rng`, so that drawing one does not change which packets
    /// are lost.
    pub(super) game_rng: fastrand::Rng,
    pub(super) conditions: Conditions,
    pub(super) nodes: Vec<Node>,
    pub(super) addresses: BTreeMap<SocketAddr, usize>,
    pub(super) server: Option<usize>,
    pub(super) ends: FxHashMap<EndId, End>,
    pub(super) dials: u64,
    /// The future events, ordered by their time and then by the order in which they were scheduled.
    events: BTreeMap<(Duration, u64), Event>,
    scheduled: u64,
}

impl State {
    pub(super) fn new(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self {
            now: Duration::ZERO,
            game_rng: rng.fork(),
            rng,
            conditions: Conditions::default(),
            nodes: Vec::new(),
            addresses: BTreeMap::new(),
            server: None,
            ends: FxHashMap::default(),
            dials: 0,
            events: BTreeMap::new(),
            scheduled: 0,
        }
    }

    pub(super) fn add_server(&mut self, limits: &Limits, wake_signal: Arc<WakeSignal>) -> usize {
        if let Some(old) = self.server {
            self.crash(old);
        }
        let node = self.add_node(SERVER, limits, wake_signal);
        self.server = Some(node);
        node
    }

    pub(super) fn add_client(&mut self, ip: Option<IpAddr>, limits: &Limits) -> usize {
        let count = self.nodes.len();
        let own_ip = Ipv4Addr::from_bits(SERVER_IP.to_bits() + 1 + (count % CLIENT_IPS) as u32);
        let address = SocketAddr::new(ip.unwrap_or(own_ip.into()), 10_000 + (count % 55_000) as u16);
        let node = self.add_node(address, limits, Arc::default());
        self.dial(node);
        node
    }

    fn add_node(&mut self, address: SocketAddr, limits: &Limits, wake_signal: Arc<WakeSignal>) -> usize {
        let node = self.nodes.len();
        self.addresses.insert(address, node);
        self.nodes.push(Node {
            address,
            connect_timeout: limits.connect_timeout,
            idle_timeout: limits.idle_timeout.min(FOREVER),
            conditions: None,
            crashed: false,
            wake_signal,
            next_conn: 0,
            ends: FxHashMap::default(),
            ready: BTreeSet::new(),
        });
        node
    }

    pub(super) fn conditions_of(&self, end: &End) -> Conditions {
        self.nodes[end.client].conditions.unwrap_or(self.conditions)
    }

    /// Wakes the game that owns this end, if the end has events for it.
    pub(super) fn notify_if_ready(&mut self, id: EndId) {
        if let Some(end) = self.ends.get(&id).filter(|end| end.close_reason.is_none() && end.recv_buffer.has_events()) {
            let node = &mut self.nodes[end.node];
            node.ready.insert(id);
            node.wake_signal.notify();
        }
    }

    pub(super) fn schedule(&mut self, delay: Duration, event: Event) {
        self.scheduled += 1;
        self.events.insert((self.now + delay.min(FOREVER), self.scheduled), event);
    }

    pub(super) fn run_due(&mut self) {
        while let Some(next) = self.events.first_entry().filter(|next| next.key().0 <= self.now) {
            let event = next.remove();
            self.handle(event);
        }
    }

    pub(super) fn run_for(&mut self, time: Duration, stop: impl Fn() -> bool) {
        let until = self.now + time.min(FOREVER);
        self.run_due();
        while self.now < until && !stop() {
            self.now = self.events.first_key_value().map_or(until, |((due, _), _)| until.min(*due));
            self.run_due();
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Handshake(id) => self.finish_handshake(id),
            Event::DialTimeout(id) => {
                if self.ends.get(&id).is_some_and(|end| end.phase == Phase::Dialling) {
                    self.terminate(id, CloseCause::Unreachable(format!("no server answered at {SERVER}")));
                }
            }
            Event::IdleTimeout(id) => self.handle_idle_timeout(id),
            Event::LingerTimeout(id) => self.finish_close(id),
            Event::LineFree(id) => self.update(id, |end| end.awaits_line = false),
            Event::Arrive(id, packet) => self.handle_arrival(id, packet),
            Event::Resend(id, packet) => self.update(id, |end| end.to_resend.push_back(packet)),
            Event::Credit(id, lane, bytes) => self.update(id, |end| end.lanes[usize::from(lane)].credited += bytes),
            Event::PeerClosed(id, reason) => self.terminate(id, CloseCause::ByPeer(reason)),
            Event::Wake(wake_signal) => {
                if let Some(wake_signal) = wake_signal.upgrade() {
                    wake_signal.notify();
                }
            }
        }
    }
}
