//! The link of a server or a client on the simulated network.

use std::{fmt, net::SocketAddr, sync::Arc, time::Duration};

use bytes::Bytes;
use farcall_core::{
    Result,
    internal::link::{
        Backpressure, ClientLink, ConnId, LINGER, Lane, Link, LinkContext, LinkEvent, LinkStats, ServerLink,
        plain_invite, plain_invite_ticket,
    },
};

use super::{
    Network,
    end::{End, EndId, Phase},
    state::{Event, SERVER, State},
};

/// One machine on a [`Network`]. After the link is dropped, its connections finish closing as simulated time passes.
pub struct SimLink {
    network: Network,
    node: usize,
    to_transmit: Vec<EndId>,
    /// The ends that the next commit closes, and whether each delivers its queued data first.
    closed: Vec<(EndId, bool)>,
}

impl SimLink {
    /// Returns the network's clock, and the wake signal that this link notifies.
    pub fn context(&self) -> LinkContext {
        let wake = self.network.state().nodes[self.node].wake_signal.clone();
        LinkContext { platform: Arc::new(self.network.clone()), wake }
    }

    pub(super) fn new(network: Network, node: usize) -> Self {
        Self { network, node, to_transmit: Vec::new(), closed: Vec::new() }
    }

    /// Returns this side's end of a connection, unless this side has closed it.
    fn find(&self, state: &State, conn: ConnId) -> Option<EndId> {
        let id = *state.nodes[self.node].ends.get(&conn)?;
        state.ends[&id].close_reason.is_none().then_some(id)
    }

    fn change(&self, conn: ConnId, change: impl FnOnce(&mut End, Duration)) -> Option<EndId> {
        let state = &mut *self.network.state();
        let id = self.find(state, conn)?;
        change(state.ends.get_mut(&id)?, state.now);
        Some(id)
    }
}

impl Link for SimLink {
    fn receive(&mut self, events: &mut Vec<LinkEvent>) {
        self.network.state().receive(self.node, events);
    }

    fn pause(&mut self, conn: ConnId, lane: Lane, paused: bool) {
        if let Some(id) = self.change(conn, |end, _| end.recv_buffer.pause(lane, paused)) {
            self.network.state().notify_if_ready(id);
        }
    }

    fn send(&mut self, conn: ConnId, lane: Lane, priority: i8, bytes: Bytes) {
        self.to_transmit.extend(self.change(conn, |end, _| end.send_buffer.push(lane, priority, bytes)));
    }

    fn send_datagram(&mut self, conn: ConnId, bytes: Bytes) {
        self.to_transmit.extend(self.change(conn, |end, now| end.send_buffer.push_datagram(bytes, now)));
    }

    fn close(&mut self, conn: ConnId, close_reason: Bytes, deliver: bool) {
        self.closed.extend(self.change(conn, |end, _| end.close_reason = Some(close_reason)).map(|id| (id, deliver)));
    }

    fn commit(&mut self) {
        let mut state = self.network.state();
        for (id, deliver) in self.closed.drain(..) {
            if deliver && state.ends.get(&id).is_some_and(|end| end.phase == Phase::Open) {
                state.schedule(LINGER, Event::LingerTimeout(id));
                self.to_transmit.push(id);
            } else {
                state.finish_close(id);
            }
        }
        for id in self.to_transmit.drain(..) {
            state.transmit(id);
        }
        state.run_due();
    }

    fn backpressure(&self, conn: ConnId) -> Backpressure {
        let state = self.network.state();
        let Some(send_buffer) = self.find(&state, conn).map(|id| &state.ends[&id].send_buffer) else {
            return Backpressure::default();
        };
        Backpressure {
            queued_bytes: send_buffer.queued_bytes(),
            is_stalled: false,
            datagram_wait: send_buffer.past_datagram_wait()
                + send_buffer.datagrams_blocked_since().map_or(Duration::ZERO, |since| state.now - since),
        }
    }

    fn stats(&self, conn: ConnId) -> LinkStats {
        let state = self.network.state();
        let Some(end) = self.find(&state, conn).map(|id| &state.ends[&id]) else { return LinkStats::default() };
        LinkStats { round_trip: state.conditions_of(end).mean_round_trip(), ..end.stats }
    }

    fn local_addr(&self) -> SocketAddr {
        self.network.state().nodes[self.node].address
    }
}

impl ServerLink for SimLink {
    fn invite(&self, ticket: Option<u128>) -> String {
        plain_invite(self.local_addr(), ticket)
    }
}

impl ClientLink for SimLink {
    fn redial(&mut self) {
        if self.local_addr() != SERVER {
            self.network.state().dial(self.node);
        }
    }

    /// The network has one server, so every invite leads to it.
    fn redirect(&mut self, invite: &str) -> Result<Option<u128>> {
        self.redial();
        Ok(plain_invite_ticket(invite))
    }

    fn starves_server(&self) -> bool {
        true
    }
}

impl Drop for SimLink {
    fn drop(&mut self) {
        let mut conns: Vec<ConnId> = {
            let mut state = self.network.state();
            state.server.take_if(|server| *server == self.node);
            state.nodes[self.node].ends.keys().copied().collect()
        };
        conns.sort_unstable();
        for conn in conns {
            self.close(conn, Bytes::new(), true);
        }
        self.commit();
    }
}

impl fmt::Debug for SimLink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SimLink").field("address", &self.local_addr()).finish_non_exhaustive()
    }
}
