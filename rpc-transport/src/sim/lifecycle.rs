//! How simulated connections begin and end.

use std::time::Duration;

use farcall_core::internal::link::CloseCause;

use super::{
    end::{End, EndId, Phase},
    state::{Event, SERVER, State},
    traffic::resend_delay,
};

/// How often a dial tries again while no server can answer.
const DIAL_RETRY_INTERVAL: Duration = Duration::from_millis(100);

impl State {
    pub(super) fn dial(&mut self, client: usize) {
        let id = EndId(2 * self.dials);
        self.dials += 1;
        self.add_end(id, client, client).stats.address = Some(SERVER);
        self.schedule(self.conditions_of(&self.ends[&id]).mean_round_trip(), Event::Handshake(id));
        self.schedule(self.nodes[client].connect_timeout, Event::DialTimeout(id));
        self.run_due();
    }

    fn add_end(&mut self, id: EndId, node: usize, client: usize) -> &mut End {
        let owner = &mut self.nodes[node];
        let end = End { conn: owner.next_conn, node, client, ..End::default() };
        owner.next_conn += 1;
        owner.ends.insert(end.conn(), id);
        self.ends.entry(id).or_insert(end)
    }

    /// Runs one round trip after a client's attempt to connect. It opens both ends, or schedules another attempt.
    pub(super) fn finish_handshake(&mut self, id: EndId) {
        let Some(end) = self.ends.get(&id).filter(|end| end.phase == Phase::Dialling) else { return };
        let client = end.client;
        let conditions = self.conditions_of(end);
        let Some(server) = self.server.filter(|_| !conditions.loses_everything() && !self.nodes[client].crashed) else {
            return self.schedule(DIAL_RETRY_INTERVAL.max(conditions.mean_round_trip()), Event::Handshake(id));
        };
        if conditions.sample_loss(&mut self.rng) || conditions.sample_loss(&mut self.rng) {
            return self.schedule(resend_delay(&conditions), Event::Handshake(id));
        }
        self.add_end(id.peer(), server, client).stats.address = Some(self.nodes[client].address);
        for id in [id.peer(), id] {
            self.update(id, |end| {
                end.phase = Phase::Open;
                end.recv_buffer.open();
            });
            self.notify_if_ready(id);
        }
    }

    pub(super) fn crash(&mut self, node: usize) {
        self.nodes[node].crashed = true;
        self.server.take_if(|server| *server == node);
        self.update_idle_timers(Some(node));
    }

    /// Updates the idle timers after the conditions have changed. It covers the connections of `node`, or all
    /// connections if `node` is `None`.
    pub(super) fn update_idle_timers(&mut self, node: Option<usize>) {
        let mut ids: Vec<EndId> = match node {
            Some(node) => self.nodes[node].ends.values().flat_map(|id| [*id, id.peer()]).collect(),
            None => self.ends.keys().copied().collect(),
        };
        ids.sort_unstable();
        for id in ids {
            self.update_idle_timer(id);
        }
        self.run_due();
    }

    /// Starts or stops an end's idle timer. Keep-alives are not simulated, so an idle connection costs nothing.
    fn update_idle_timer(&mut self, id: EndId) {
        let Some(end) = self.ends.get(&id).filter(|end| end.phase == Phase::Open) else { return };
        let is_running = |end: &End| end.phase == Phase::Open && !self.nodes[end.node].crashed;
        let hears_peer = is_running(end)
            && self.ends.get(&id.peer()).is_some_and(is_running)
            && !self.conditions_of(end).loses_everything();
        if hears_peer {
            self.update(id, |end| end.silent_since = None);
        } else if end.silent_since.is_none() {
            let now = self.now;
            self.schedule(self.nodes[end.node].idle_timeout, Event::IdleTimeout(id));
            self.update(id, |end| end.silent_since = Some(now));
        }
    }

    pub(super) fn handle_idle_timeout(&mut self, id: EndId) {
        let Some(end) = self.ends.get(&id) else { return };
        if end.silent_since.is_some_and(|since| self.now - since >= self.nodes[end.node].idle_timeout) {
            self.terminate(id, CloseCause::Lost);
        }
    }

    /// Ends a connection that this side did not close, and reports `cause` to the game.
    pub(super) fn terminate(&mut self, id: EndId, cause: CloseCause) {
        let Some(end) = self.ends.get_mut(&id).filter(|end| end.phase != Phase::Ended) else { return };
        if end.close_reason.is_some() {
            return self.remove(id);
        }
        end.phase = Phase::Ended;
        end.recv_buffer.close(cause);
        self.notify_if_ready(id);
        self.update_idle_timer(id.peer());
    }

    /// Finishes a close. It sends the reason to the peer, if packets can get through, and removes this end.
    pub(super) fn finish_close(&mut self, id: EndId) {
        let Some(end) = self.ends.get(&id) else { return };
        if end.phase == Phase::Open && end.silent_since.is_none() {
            let close_reason = Event::PeerClosed(id.peer(), end.close_reason.clone().unwrap_or_default());
            let delay = self.conditions_of(end).sample_delay(&mut self.rng);
            self.schedule(delay, close_reason);
        }
        self.remove(id);
    }

    pub(super) fn remove(&mut self, id: EndId) {
        if let Some(end) = self.ends.remove(&id) {
            let node = &mut self.nodes[end.node];
            node.ends.remove(&end.conn());
            node.ready.remove(&id);
            self.update_idle_timer(id.peer());
        }
    }
}
