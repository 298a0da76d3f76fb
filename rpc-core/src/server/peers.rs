//! The clients that have joined: which of them need attention, and how they drop out, resume and leave.

use std::{
    mem,
    ops::{Index, IndexMut},
    time::Duration,
    vec,
};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use slab::Slab;

use super::{
    connections::{ConnectionKey, Connections},
    flow_control::BacklogLimits,
    peer::{Peer, PeerStatus, Profile},
    peer_index::PeerIndex,
    prefetch::prefetch_peer,
    relay_meter::{MeteredCall, RelayMeter},
    timers::Timers,
    work_list::WorkList,
};
use crate::{
    events::{Emitter, PeerEvent},
    link::{CloseCause, LinkEvent},
    store::Store,
    types::{LeaveReason, Limits, PeerId, PeerKey},
    wire::read_goodbye,
    world::Env,
};

/// After a longer gap between two polls, clients are not blamed for the messages that piled up.
const STALL: Duration = Duration::from_secs(1);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    /// The time in which the peer may resume is over.
    GraceOver(PeerId),
    /// One of the peer's delayed `latest` calls or buffered steps may run.
    DelayedCall(PeerId),
}

/// Why a peer's turn in a poll ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum TurnEnd {
    /// Everything that it has sent has run.
    Done,
    /// It has used up its `messages_per_poll`.
    OutOfMessages,
    /// Its next call must wait until a backlog has shrunk.
    HeldBack,
}

/// A peer that has been removed.
pub(super) struct Leaver {
    pub(super) id: PeerId,
    pub(super) name: String,
    pub(super) reason: LeaveReason,
    /// Its resume token, if it may try to resume.
    pub(super) token: Option<u128>,
}

pub(super) struct Peers {
    peers: Slab<Peer>,
    index: PeerIndex,
    /// The peers that the next flush must visit.
    to_flush: WorkList,
    /// The peers that the next poll must visit.
    to_poll: WorkList,
    leavers: Vec<PeerKey>,
    /// The profiles of the peers that left recently, oldest first.
    departed: IndexMap<PeerId, Profile, FxBuildHasher>,
    /// How many of the departed peers the game had heard of by the end of the last poll.
    departures_announced: usize,
    behind_count: usize,
    /// Whether a backlog has grown so much since the last flush that the next one will find its peer behind.
    is_anyone_falling_behind: bool,
    backlog_limits: BacklogLimits,
    relay_meter: RelayMeter,
    timers: Timers<Timer>,
    polled_at: Duration,
    previous_poll: Duration,
}

impl Peers {
    pub(super) fn new(limits: &Limits, now: Duration) -> Self {
        Self {
            peers: Slab::new(),
            index: PeerIndex::default(),
            to_flush: WorkList::default(),
            to_poll: WorkList::default(),
            leavers: Vec::new(),
            departed: IndexMap::default(),
            departures_announced: 0,
            behind_count: 0,
            is_anyone_falling_behind: false,
            backlog_limits: BacklogLimits::new(limits),
            relay_meter: RelayMeter::default(),
            timers: Timers::new(),
            polled_at: now,
            previous_poll: now,
        }
    }

    pub(super) fn insert(&mut self, peer: Peer) -> PeerKey {
        let key = PeerKey::new(self.peers.insert(peer));
        self.index.insert(key, &self.peers[key.get()]);
        key
    }

    #[inline]
    pub(super) fn find(&self) -> &PeerIndex {
        &self.index
    }

    /// The profile of a peer that is in, or that has only just left.
    pub(super) fn profile(&self, id: PeerId) -> Option<&Profile> {
        self.index.by_id(id).map(|key| self[key].profile()).or_else(|| self.departed.get(&id))
    }

    pub(super) fn keys(&self) -> Vec<PeerKey> {
        self.peers.iter().map(|(index, _)| PeerKey::new(index)).collect()
    }

    /// The ids of these peers, in the order in which they joined.
    pub(super) fn sorted_ids<I: IntoIterator<Item = PeerKey>>(&self, keys: I) -> vec::IntoIter<PeerId> {
        let mut ids: Vec<PeerId> = keys.into_iter().map(|key| self[key].id()).collect();
        ids.sort_unstable();
        ids.into_iter()
    }

    pub(super) fn len(&self) -> usize {
        self.peers.len()
    }

    // Receiving.

    /// Call it at the start of each poll. After a stall of the server, it gives every client credit for that time.
    pub(super) fn credit_stall(&mut self, now: Duration) {
        self.previous_poll = mem::replace(&mut self.polled_at, now);
        let gap = now.saturating_sub(self.previous_poll);
        if gap > STALL {
            for (_, peer) in &mut self.peers {
                peer.limiter().credit_downtime(gap, Duration::ZERO, now);
            }
        }
    }

    /// When the poll before the current one began.
    pub(super) fn previous_poll(&self) -> Duration {
        self.previous_poll
    }

    /// Forgets the profiles of the peers whose leaving the last poll announced.
    pub(super) fn purge_departed(&mut self) {
        self.departed.drain(..mem::take(&mut self.departures_announced));
    }

    /// Notes that the game has heard of every peer that has left so far.
    pub(super) fn note_departures_announced(&mut self) {
        self.departures_announced = self.departed.len();
    }

    pub(super) fn handle_link_event(&mut self, key: PeerKey, event: LinkEvent, connections: &mut Connections) {
        self.to_poll.push(key);
        let peer = &mut self[key];
        prefetch_peer(peer);
        match event {
            LinkEvent::Stream(_, lane, bytes) => peer.inbound().push_stream(lane, bytes),
            LinkEvent::Datagram(_, bytes, arrived) => {
                if let Err(malformed) = peer.inbound().push_datagram(bytes, arrived) {
                    self.disconnect(key, malformed.into());
                }
            }
            LinkEvent::Closed(_, cause) => {
                peer.detach(connections);
                peer.set_status(PeerStatus::Closed(match cause {
                    CloseCause::ByPeer(reason) => read_goodbye(&reason).unwrap_or(LeaveReason::Left),
                    CloseCause::Lost | CloseCause::Unreachable(_) | CloseCause::Rejected(_) => LeaveReason::TimedOut,
                }));
            }
            LinkEvent::Opened(_) | LinkEvent::Seeking(_) => {}
        }
    }

    /// The peers that have sent something which has not run yet.
    pub(super) fn with_input(&mut self) -> &mut WorkList {
        &mut self.to_poll
    }

    /// Call it after a peer's turn in a poll. Returns whether the next poll has work to do for the peer.
    pub(super) fn end_turn(&mut self, key: PeerKey, end: TurnEnd, connections: &mut Connections) -> bool {
        if end != TurnEnd::Done {
            self.to_poll.push(key);
        }
        if self[key].session().owes_acknowledgement() {
            self.to_flush.push(key);
        }
        self[key].apply_backpressure(connections) || end == TurnEnd::OutOfMessages
    }

    pub(super) fn wake_for_delayed_call(&mut self, key: PeerKey, time: Duration) {
        self.timers.set(time, Timer::DelayedCall(self[key].id()));
    }

    /// Runs the timers that are due, until one of them finds a peer whose delayed calls may run.
    pub(super) fn poll_timers(&mut self, now: Duration, resume_grace: Duration) -> Option<PeerKey> {
        while let Some(timer) = self.timers.poll(now) {
            let (Timer::GraceOver(id) | Timer::DelayedCall(id)) = timer;
            let Some(key) = self.index.by_id(id) else { continue };
            match (timer, self[key].status()) {
                (_, PeerStatus::Leaving(_)) => {}
                (Timer::DelayedCall(_), _) => return Some(key),
                (Timer::GraceOver(_), &PeerStatus::Away { since }) if now.saturating_sub(since) >= resume_grace => {
                    self.disconnect(key, LeaveReason::TimedOut);
                }
                (Timer::GraceOver(_), _) => {}
            }
        }
        None
    }

    pub(super) fn next_deadline(&self) -> Option<Duration> {
        self.timers.next_deadline()
    }

    // Sending.

    /// Returns a peer, and makes the next flush visit it.
    #[inline]
    pub(super) fn mark_for_flush(&mut self, key: PeerKey) -> &mut Peer {
        self.to_flush.push(key);
        &mut self[key]
    }

    /// Returns a peer whose session is about to be written to.
    #[inline]
    pub(super) fn prepare_write(&mut self, key: PeerKey) -> &mut Peer {
        if self.backlog_limits.is_behind(&self.peers[key.get()]) {
            self.is_anyone_falling_behind = true;
            self.check_backlog(key);
            self.meter_write(key);
        }
        self.mark_for_flush(key)
    }

    /// Returns a peer, after acting on a backlog that has grown large since the last flush.
    #[inline]
    pub(super) fn check_backlog(&mut self, key: PeerKey) -> &mut Peer {
        let peer = &mut self.peers[key.get()];
        if self.backlog_limits.is_far_behind(peer) {
            self.behind_count += usize::from(!peer.replace_is_behind(true));
            if self.backlog_limits.is_exceeded(peer) && peer.abandon() {
                self.leavers.push(key);
            }
        }
        peer
    }

    #[cold]
    fn meter_write(&mut self, key: PeerKey) {
        let peer = &self.peers[key.get()];
        if let Some(call) = self.relay_meter.running_call()
            && call.caller != peer.id()
            && self.backlog_limits.needs_protection(peer, self.polled_at)
            && call.recipient.is_none_or(|(other, _)| {
                peer.session().backlog_bytes() > self.peers[other.get()].session().backlog_bytes()
            })
        {
            call.recipient = Some((key, peer.session().unsent_bytes()));
        }
    }

    #[inline]
    pub(super) fn is_anyone_behind(&self) -> bool {
        self.behind_count > 0 || self.is_anyone_falling_behind
    }

    pub(super) fn is_far_behind(&self, key: PeerKey) -> bool {
        self.backlog_limits.is_far_behind(&self[key])
    }

    /// Whether a peer's next call must wait, for the sake of another peer or of its own backlog.
    pub(super) fn must_hold_back(&self, key: PeerKey, expects_answer: bool) -> bool {
        let overloaded = self[key].overloaded_recipient().and_then(|recipient| self.index.by_id(recipient));
        overloaded.is_some_and(|recipient| self.backlog_limits.needs_protection(&self[recipient], self.polled_at))
            || (expects_answer && self.backlog_limits.is_full_of_answers(&self[key]))
    }

    #[inline]
    pub(super) fn relay_meter(&mut self) -> &mut RelayMeter {
        &mut self.relay_meter
    }

    /// Ends the measuring of a client's call, and counts what the call added to the backlog of another.
    pub(super) fn stop_relay_meter(&mut self, store: &Store) {
        if let Some(MeteredCall { caller, recipient: Some((recipient, before)), .. }) = self.relay_meter.stop(store) {
            let bytes = self[recipient].session().unsent_bytes().saturating_sub(before);
            self.count_relayed_bytes(caller, recipient, bytes);
        }
    }

    /// Counts bytes that were written to `recipient` against the client that caused them, if they could harm it.
    pub(super) fn count_relayed_bytes(&mut self, cause: PeerId, recipient: PeerKey, bytes: usize) {
        if let Some(cause) = self.index.by_id(cause).filter(|&cause| cause != recipient)
            && self.backlog_limits.needs_protection(&self[recipient], self.polled_at)
        {
            // The client waits for the peer that is in most danger. A faster one would release it too early.
            let earlier = self[cause].overloaded_recipient().and_then(|id| self.index.by_id(id));
            let worst = (earlier.into_iter().chain([recipient]))
                .filter(|&key| self.backlog_limits.needs_protection(&self[key], self.polled_at))
                .max_by_key(|&key| self[key].session().backlog_bytes());
            let recipient = self[worst.unwrap_or(recipient)].id();
            self[cause].limiter().count_relayed_bytes(recipient, bytes);
        }
    }

    /// Calls `flush` for each peer that has something to send, and disconnects those that are too slow. `flush` returns
    /// whether `latest` fields are still waiting for that peer.
    pub(super) fn flush_each(&mut self, limits: &Limits, mut flush: impl FnMut(PeerKey, &mut Peer) -> bool) {
        self.is_anyone_falling_behind = false;
        for _ in 0..self.to_flush.len() {
            let Some(key) = self.to_flush.pop() else { break };
            let peer = &mut self.peers[key.get()];
            let has_latest_fields = flush(key, peer);
            let backlog = peer.session().backlog_bytes();
            let is_behind = self.backlog_limits.is_behind(peer);
            self.behind_count += usize::from(is_behind);
            self.behind_count -= usize::from(peer.replace_is_behind(is_behind));
            if peer.connection().is_some()
                && (peer.merges_changes() || has_latest_fields || peer.session().has_pending_latest())
            {
                self.to_flush.push(key);
            }
            if backlog > limits.backlog_bytes {
                self.disconnect(key, LeaveReason::TooSlow);
            }
        }
    }

    /// Whether a later poll or flush has something to do even if nothing arrives.
    pub(super) fn has_unsent(&self) -> bool {
        self.to_flush.len() > 0 || self.to_poll.len() > 0
    }

    /// Returns the bytes that all peers have received and sent since the last time.
    pub(super) fn take_traffic(&mut self, connections: &Connections) -> [u64; 2] {
        let each = self.peers.iter_mut().map(|(_, peer)| peer.take_traffic(connections));
        each.fold([0; 2], |sum, traffic| [sum[0] + traffic[0], sum[1] + traffic[1]])
    }

    pub(super) fn backlog_bytes(&self) -> usize {
        self.peers.iter().map(|(_, peer)| peer.session().backlog_bytes()).sum()
    }

    // Dropping out, resuming and leaving.

    /// Decides what the end of a peer's connection means, if it has ended. Everything that the peer sent must have run.
    ///
    /// Returns true if the player left on purpose. The caller then runs its delayed calls, and disconnects it.
    pub(super) fn handle_close(
        &mut self,
        key: PeerKey,
        now: Duration,
        resume_grace: Duration,
        events: &mut dyn Emitter,
    ) -> bool {
        let peer = &mut self.peers[key.get()];
        match peer.take_close_reason() {
            None => {}
            Some(LeaveReason::TimedOut) if peer.session().outbound.is_resumable => {
                peer.set_status(PeerStatus::Away { since: now });
                self.timers.set(now.saturating_add(resume_grace), Timer::GraceOver(peer.id()));
                events.emit_peer(peer.id(), PeerEvent::Interrupted);
            }
            Some(reason @ (LeaveReason::TimedOut | LeaveReason::OverLimit(_) | LeaveReason::BadMessage(_))) => {
                self.disconnect(key, reason)
            }
            // Any other reason counts as leaving, so that a client cannot claim to have been kicked.
            Some(_) => return true,
        }
        false
    }

    /// Continues a peer's session over a new connection. Each side sends again what the other has not received.
    pub(super) fn resume(
        &mut self,
        key: PeerKey,
        connection: ConnectionKey,
        taken: &[u64],
        connections: &mut Connections,
        env: &Env,
        events: &mut dyn Emitter,
    ) {
        let peer = self.mark_for_flush(key);
        let away_for = if let PeerStatus::Away { since } = *peer.status() {
            env.now().saturating_sub(since)
        } else {
            events.emit_peer(peer.id(), PeerEvent::Interrupted);
            Duration::ZERO
        };
        // The connection may have been dead for a whole idle time-out before the server noticed.
        let idle_timeout = env.limits().idle_timeout;
        peer.limiter().credit_downtime(away_for + idle_timeout, idle_timeout, env.now());
        peer.resume(connection, taken, connections);
        connections.assign(connection, key);
        events.emit_peer(peer.id(), PeerEvent::Resumed);
    }

    /// Marks a peer as leaving. If it is leaving already, the first reason counts.
    pub(super) fn disconnect(&mut self, key: PeerKey, reason: LeaveReason) {
        if self[key].set_status(PeerStatus::Leaving(reason)) {
            self.leavers.push(key);
        }
    }

    #[inline]
    pub(super) fn has_leavers(&self) -> bool {
        !self.leavers.is_empty()
    }

    /// The peers that are about to leave for another zone.
    pub(super) fn moving(&self) -> Vec<PeerKey> {
        let is_moving = |&key: &PeerKey| matches!(self[key].status(), PeerStatus::Leaving(LeaveReason::Moved(_)));
        self.leavers.iter().copied().filter(is_moving).collect()
    }

    /// Returns the peers that were marked as leaving. Pass each of them to [`remove`](Self::remove).
    pub(super) fn take_leavers(&mut self) -> Vec<PeerKey> {
        mem::take(&mut self.leavers)
    }

    /// Says goodbye to a peer that is leaving, and removes it. Its profile stays until it is purged.
    pub(super) fn remove(&mut self, key: PeerKey, server_time: Duration, connections: &mut Connections) -> Leaver {
        let peer = self.peers.remove(key.get());
        self.index.remove(&peer);
        self.to_flush.remove(key);
        self.to_poll.remove(key);
        self.behind_count -= usize::from(peer.is_behind());
        let leaver = Leaver {
            id: peer.id(),
            name: peer.profile().name.clone(),
            reason: if let PeerStatus::Leaving(reason) = peer.status() { reason.clone() } else { LeaveReason::Left },
            token: peer.session().outbound.is_resumable.then_some(peer.token()),
        };
        metrics::counter!("farcall_leaves_total", "reason" => leaver.reason.label()).increment(1);
        self.departed.insert(leaver.id, peer.close(&leaver.reason, server_time, connections));
        leaver
    }

    pub(super) fn table_entries(&self) -> usize {
        let lists = self.to_flush.len() + self.to_poll.len() + self.leavers.len() + self.departed.len();
        lists + self.index.table_entries() + self.behind_count
    }
}

impl Index<PeerKey> for Peers {
    type Output = Peer;

    #[inline]
    fn index(&self, key: PeerKey) -> &Peer {
        &self.peers[key.get()]
    }
}

impl IndexMut<PeerKey> for Peers {
    #[inline]
    fn index_mut(&mut self, key: PeerKey) -> &mut Peer {
        &mut self.peers[key.get()]
    }
}
