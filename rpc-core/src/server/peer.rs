//! One client that has joined.

use std::{any::Any, mem, net::IpAddr, time::Duration};

use bytes::Bytes;

use super::{
    call_order::CallOrder,
    config::ServerConfig,
    connections::{ConnectionKey, Connections, LinkId},
    jitter_buffer::JitterBuffer,
    metrics::Metrics,
    rate_limit::{DelayedCall, RateLimiter, Turn},
    replication::{Confirmation, MergedChanges, WritePermit},
};
use crate::{
    codec::Encoded,
    schema::Method,
    session::{BATCH_BYTES, FlushTime, Inbound, LatestKey, LinkLoad, Outbound, Packer, Session, Stats},
    store::Store,
    types::{Delivery, LeaveReason, Limit, PeerId, Result},
    wire::{
        CallFrame, CallKind, Capabilities, Frame, HandshakeResponse, Hello, Notice, RedirectTargets, micros, millis,
        read_goodbye,
    },
    world::Env,
};

/// What makes two connections the same player.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum PlayerIdentity {
    /// A secret that the client chose.
    Key(String),
    /// The account that the game's approval gave it.
    Account(String),
}

/// Who a peer is. It stays readable for one `poll` after the peer has left.
pub(super) struct Profile {
    pub(super) name: String,
    pub(super) identity: Option<PlayerIdentity>,
    /// What the game gave `accept_with`.
    pub(super) data: Option<Box<dyn Any + Send + Sync>>,
    /// The ticket of the held seat that it took.
    pub(super) ticket: Option<u128>,
    /// The address that it last connected from.
    pub(super) address: Option<IpAddr>,
}

impl Profile {
    pub(super) fn account(&self) -> Option<&str> {
        if let Some(PlayerIdentity::Account(account)) = &self.identity { Some(account) } else { None }
    }

    pub(super) fn player_key(&self) -> Option<&str> {
        if let Some(PlayerIdentity::Key(key)) = &self.identity { Some(key) } else { None }
    }
}

#[repr(u8)]
pub(super) enum PeerStatus {
    Connected,
    /// Its connection has ended. What that means is decided once everything that it sent has run.
    Closed(LeaveReason),
    /// Its connection was lost, and it may still resume.
    Away {
        since: Duration,
    },
    /// Nothing more that it sent will run, and it is removed at the next opportunity.
    Leaving(LeaveReason),
}

pub(super) struct Peer {
    id: PeerId,
    profile: Profile,
    /// The secret with which it resumes.
    token: u128,
    link: LinkId,
    session: Session,
    limiter: RateLimiter,
    status: PeerStatus,
    /// A ping to answer: when it was sent on the client's clock, and when it arrived on ours.
    ping: Option<(u64, Duration)>,
    /// It is a tool that sends decimal numbers, so an `f32` argument takes the nearest value.
    rounds_floats: bool,
    capabilities: Capabilities,
    /// The bytes received and sent that the metrics have been told of.
    counted_traffic: [u64; 2],
    has_reported_incompatibilities: bool,
    /// Whether its backlog is large. `flow_control.rs` says what follows from that.
    is_behind: bool,
    /// The size of the answers that were written to it since it fell behind.
    answer_bytes: usize,
    merged_changes: MergedChanges,
    call_order: CallOrder,
    jitter_buffer: JitterBuffer,
    confirmation: Confirmation,
}

impl Peer {
    pub(super) fn new(
        id: PeerId,
        profile: Profile,
        connection: ConnectionKey,
        hello: &Hello,
        config: &ServerConfig,
        env: &Env,
    ) -> Self {
        let max_batch_bytes = env.limits().message_bytes.saturating_add(2 * BATCH_BYTES);
        let mut session = Session::new(max_batch_bytes, env.limits().backlog_bytes, config.budget, config.first_stamp);
        session.conn = Some(connection.conn);
        session.outbound.is_resumable = hello.resumable && millis(config.resume_grace) > 0;
        Self {
            id,
            profile,
            token: env.random_secret(),
            link: connection.link,
            session,
            limiter: RateLimiter::new(env.limits(), env.now()),
            status: PeerStatus::Connected,
            ping: None,
            rounds_floats: hello.rounds_floats,
            capabilities: Capabilities::granted_for(hello),
            counted_traffic: [0; 2],
            has_reported_incompatibilities: false,
            is_behind: false,
            answer_bytes: 0,
            merged_changes: MergedChanges::new(Capabilities::granted_for(hello)),
            call_order: CallOrder::default(),
            jitter_buffer: JitterBuffer::default(),
            confirmation: Confirmation::default(),
        }
    }

    #[inline]
    pub(super) fn id(&self) -> PeerId {
        self.id
    }

    pub(super) fn profile(&self) -> &Profile {
        &self.profile
    }

    pub(super) fn data_mut<D: 'static>(&mut self) -> Option<&mut D> {
        self.profile.data.as_mut()?.downcast_mut()
    }

    pub(super) fn token(&self) -> u128 {
        self.token
    }

    /// It is `None` while the peer has no connection.
    pub(super) fn connection(&self) -> Option<ConnectionKey> {
        self.session.conn.map(|conn| ConnectionKey { link: self.link, conn })
    }

    pub(super) fn stats(&self, connections: &Connections) -> Stats {
        self.session.stats(connections.link(self.link))
    }

    pub(super) fn link_load(&self, connections: &Connections) -> LinkLoad {
        self.session.link_load(connections.link(self.link))
    }

    /// Returns the bytes received and sent since the last time. A local client causes no traffic.
    pub(super) fn take_traffic(&mut self, connections: &Connections) -> [u64; 2] {
        let Stats { bytes_received, bytes_sent, .. } = self.stats(connections);
        let total = if self.profile.address.is_some() { [bytes_received, bytes_sent] } else { self.counted_traffic };
        let counted = mem::replace(&mut self.counted_traffic, total);
        [0, 1].map(|direction| total[direction].saturating_sub(counted[direction]))
    }

    #[inline]
    pub(super) fn capabilities(&self) -> Capabilities {
        self.capabilities
    }

    #[inline]
    pub(super) fn session(&self) -> &Session {
        &self.session
    }

    /// Returns the session for writing. Only the replicator has a permit, which keeps the main log in order.
    #[inline]
    pub(super) fn session_mut(&mut self, _: WritePermit) -> &mut Session {
        &mut self.session
    }

    /// Whether changes to fields must be merged for this peer, instead of being written to its log.
    #[inline]
    pub(super) fn merges_changes(&self) -> bool {
        self.is_behind || self.has_merged_changes()
    }

    #[inline]
    pub(super) fn has_merged_changes(&self) -> bool {
        !self.merged_changes.is_empty()
    }

    /// Returns the changes that wait for this peer to catch up, and the log that they go to.
    pub(super) fn merged_changes(&mut self, _: WritePermit) -> (&mut MergedChanges, &mut Outbound) {
        (&mut self.merged_changes, &mut self.session.outbound)
    }

    /// Returns what must still follow the confirmations of this peer's predicted calls, and the log that it goes to.
    pub(super) fn confirmation(&mut self, _: WritePermit) -> (&mut Confirmation, &mut Outbound) {
        (&mut self.confirmation, &mut self.session.outbound)
    }

    #[inline]
    pub(super) fn call_order(&mut self) -> &mut CallOrder {
        &mut self.call_order
    }

    #[inline]
    pub(super) fn jitter_buffer(&mut self) -> &mut JitterBuffer {
        &mut self.jitter_buffer
    }

    /// Frees everything that is queued for the peer, which must then leave as too slow. Returns false if it was
    /// leaving already.
    pub(super) fn abandon(&mut self) -> bool {
        self.session.discard();
        self.merged_changes = MergedChanges::new(self.capabilities);
        !matches!(mem::replace(&mut self.status, PeerStatus::Leaving(LeaveReason::TooSlow)), PeerStatus::Leaving(_))
    }

    pub(super) fn overloaded_recipient(&self) -> Option<PeerId> {
        self.limiter.overloaded_recipient()
    }

    #[inline]
    pub(super) fn limiter(&mut self) -> &mut RateLimiter {
        &mut self.limiter
    }

    pub(super) fn inbound(&mut self) -> &mut Inbound {
        &mut self.session.inbound
    }

    pub(super) fn status(&self) -> &PeerStatus {
        &self.status
    }

    /// Sets the status, unless the peer is leaving already. Returns whether it was set.
    pub(super) fn set_status(&mut self, status: PeerStatus) -> bool {
        let can_change = !self.is_leaving();
        if can_change {
            self.status = status;
        }
        can_change
    }

    #[inline]
    pub(super) fn is_leaving(&self) -> bool {
        matches!(self.status, PeerStatus::Leaving(_))
    }

    #[inline]
    pub(super) fn rounds_floats(&self) -> bool {
        self.rounds_floats
    }

    #[inline]
    pub(super) fn is_behind(&self) -> bool {
        self.is_behind
    }

    /// Sets whether it is behind, and returns whether it was.
    pub(super) fn replace_is_behind(&mut self, is_behind: bool) -> bool {
        if !self.is_behind {
            self.answer_bytes = 0;
        }
        mem::replace(&mut self.is_behind, is_behind)
    }

    pub(super) fn answer_bytes(&self) -> usize {
        self.answer_bytes
    }

    #[inline]
    pub(super) fn count_answer(&mut self, bytes: usize) {
        self.answer_bytes = self.answer_bytes.saturating_add(bytes);
    }

    pub(super) fn set_budget(&mut self, bytes_per_second: u32) {
        self.session.pacer.budget = bytes_per_second.into();
    }

    /// A client may list what it cannot share with this build only once. Returns whether this is the first time.
    pub(super) fn note_incompatibility_report(&mut self) -> bool {
        !mem::replace(&mut self.has_reported_incompatibilities, true)
    }

    pub(super) fn handle_ping(&mut self, sent: u64, arrived: Duration) {
        self.ping = Some((sent, arrived));
    }

    pub(super) fn handle_ack(&mut self, lane: usize, batches: u64) {
        self.session.outbound.acknowledge(lane, batches);
    }

    pub(super) fn handle_goodbye(&mut self, reason: &[u8]) {
        self.session.goodbye = Some(read_goodbye(reason).unwrap_or(LeaveReason::Left));
    }

    /// Tells the client where to go when its connection ends. This says nothing about objects, so it needs no permit.
    pub(super) fn send_redirect_targets(&mut self, targets: RedirectTargets) {
        self.session.outbound.write(0, Notice::Redirect(targets).frame(&mut Vec::new()));
    }

    /// Decides when a call may run: it applies the method's `rate`, and for a `latest` call "the newest wins".
    pub(super) fn check_rate(
        &mut self,
        method: &'static Method,
        call: CallFrame<'_>,
        sent: Duration,
        store: &Store,
        now: Duration,
    ) -> Result<Turn, Limit> {
        let rate = method.descriptor.rate;
        let (CallKind::Latest { stamp, .. }, Delivery::Latest) = (call.kind, method.descriptor.delivery) else {
            return rate.map_or(Ok(()), |rate| self.limiter.check_rate(method.index, rate, now)).map(|()| Turn::Now);
        };
        let key = LatestKey { handle: call.handle, method: call.method, caller: 0 };
        let newest = self.session.latest_in.accept(key, stamp, |handle| store.resolve(handle).is_some());
        let delayed = || DelayedCall { method, handle: call.handle, args: Encoded::from_slice(call.args), sent };
        Ok(match (newest, rate) {
            (None, _) => Turn::NotNow,
            (Some(_), None) => Turn::Now,
            (Some(newest), Some(rate)) => self.limiter.delay_latest(key, newest, rate, now, delayed),
        })
    }

    /// Returns the delayed `latest` calls whose turn has come, or with `all` every one of them.
    pub(super) fn poll_delayed(&mut self, now: Duration, all: bool) -> Vec<DelayedCall> {
        self.limiter.poll_delayed(&mut self.session.latest_in, now, all)
    }

    /// Pauses the lanes whose messages cannot run yet, and resumes the others. Returns whether one was resumed.
    pub(super) fn apply_backpressure(&mut self, connections: &mut Connections) -> bool {
        self.session
            .conn
            .is_some_and(|conn| self.session.inbound.apply_backpressure(connections.link_mut(self.link), conn))
    }

    /// Hands everything that is queued to the link. `fill` may use the room that is left in the datagrams.
    pub(super) fn flush(
        &mut self,
        _: WritePermit,
        connections: &mut Connections,
        time: FlushTime,
        has_latest_fields: bool,
        fill: impl FnOnce(&mut Packer<'_>, &mut Outbound),
    ) {
        let pong = self.ping.take().map(|(ping_sent, arrived)| Frame::Pong {
            ping_sent,
            held: micros(time.now.saturating_sub(arrived)),
            server_time: micros(time.server_time),
        });
        let (link, buffer) = connections.link_and_buffer(self.link);
        self.session.flush(link, buffer, time, pong, has_latest_fields, fill);
    }

    /// Lets go of the connection, and returns it.
    pub(super) fn detach(&mut self, connections: &mut Connections) -> Option<ConnectionKey> {
        let connection = self.connection()?;
        self.session.detach(connections.link(self.link));
        connections.remove(connection);
        Some(connection)
    }

    /// Why the connection ended, if it has. The client's own goodbye counts for more than what the link says.
    pub(super) fn take_close_reason(&mut self) -> Option<LeaveReason> {
        let PeerStatus::Closed(reason) = &self.status else { return None };
        Some(self.session.goodbye.take().unwrap_or_else(|| reason.clone()))
    }

    /// Goes on over a new connection. `taken` says how many batches of each lane the client has received.
    pub(super) fn resume(&mut self, connection: ConnectionKey, taken: &[u64], connections: &mut Connections) {
        // The client may notice the loss of the old connection before the server does.
        if let Some(old) = self.detach(connections) {
            connections.link_mut(old.link).close(old.conn, Bytes::new(), false);
        }
        self.status = PeerStatus::Connected;
        self.link = connection.link;
        self.profile.address = connections.ip(connection);
        self.session.inbound.restart();
        connections.respond(connection, &HandshakeResponse::Resumed { taken: self.session.inbound.taken().collect() });
        self.session.resume(connections.link_mut(connection.link), connection.conn, taken);
    }

    /// Delivers what is queued, says goodbye, and returns the profile.
    pub(super) fn close(
        mut self,
        reason: &LeaveReason,
        server_time: Duration,
        connections: &mut Connections,
    ) -> Profile {
        Metrics::count_traffic(self.take_traffic(connections));
        if let Some(connection) = self.connection() {
            self.session.close(connections.link_mut(self.link), server_time, reason);
            connections.remove(connection);
        }
        self.profile
    }
}
