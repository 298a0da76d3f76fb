//! Everything that only a server holds, and the steps that involve several of its components but no game code.

use std::{mem, net::IpAddr, time::Duration};

use rustc_hash::FxHashMap;

use super::{
    admission::{Admission, AdmissionContext, Banned, Bans, ResumeDecision},
    config::ServerConfig,
    connections::{ConnectionKey, Connections},
    metrics::Metrics,
    peer::{Peer, PlayerIdentity},
    peers::Peers,
    replication::Replicator,
    scheduled::Scheduled,
    zone::ZoneState,
};
use crate::{
    events::{Emitter, Fault},
    interest::View,
    link::LinkEvent,
    session::NEXT_FLUSH,
    store::Store,
    types::{CallError, IdBase, LeaveReason, PeerId, PeerKey, Reason, ReplacementKey, Result},
    wire::Resume,
    world::Env,
};

pub struct ServerState {
    pub(super) config: ServerConfig,
    pub(super) connections: Connections,
    pub(super) admission: Admission,
    pub(super) peers: Peers,
    pub(super) replicator: Replicator,
    /// Set if the server is a zone.
    pub(super) zone: Option<ZoneState>,
    pub(super) scheduled: Scheduled,
    pub(super) metrics: Metrics,
    /// The platform's time at which `server_time` was 0.
    pub(super) started: Duration,
    /// The moment that the last flush stood for.
    moment: Duration,
    /// The view time of the client's predicted call that runs, or ran last.
    pub(super) view_time: Option<Duration>,
    /// The views that will follow a singleton, once it has replaced the old one.
    pub(super) waiting_views: FxHashMap<PeerId, (ReplacementKey, View)>,
    /// Kept between polls, so that a poll allocates nothing.
    link_events: Vec<LinkEvent>,
}

impl ServerState {
    pub(super) fn new(connections: Connections, mut config: ServerConfig, env: &Env) -> Result<Self> {
        let admission = Admission::new(Bans::new(config.ban_store.take(), env.now())?);
        let id_base = config.start.map_or_else(|| IdBase::from_random(env.platform().random()), IdBase::of_start);
        Ok(Self {
            connections,
            admission,
            peers: Peers::new(env.limits(), env.now()),
            replicator: Replicator::new(&config, id_base),
            zone: None,
            scheduled: Scheduled::default(),
            metrics: Metrics::new(),
            started: env.now(),
            moment: Duration::ZERO,
            view_time: None,
            waiting_views: FxHashMap::default(),
            link_events: Vec::new(),
            config,
        })
    }

    /// Returns the moment that a flush stands for: the one that the game has asked for, or else the present.
    pub(super) fn next_moment(&mut self, asked: Option<Duration>, now: Duration) -> Duration {
        const MAX_OFFSET: Duration = Duration::from_secs(1);
        self.moment = asked.unwrap_or(now).clamp(now.saturating_sub(MAX_OFFSET), now + MAX_OFFSET).max(self.moment);
        self.moment
    }

    /// Returns the admission, together with what it needs to work.
    pub(super) fn admission<'a>(&'a mut self, env: &'a Env) -> (&'a mut Admission, AdmissionContext<'a>) {
        let context = AdmissionContext {
            config: &self.config,
            connections: &mut self.connections,
            peers: &self.peers,
            read_pass: self.zone.as_ref().map(ZoneState::pass_reader),
            env,
        };
        (&mut self.admission, context)
    }

    /// Passes what has arrived on each link to the peer that sent it, or to the admission if it has not joined yet.
    pub(super) fn handle_link_events(&mut self, env: &Env) {
        self.admission.bans_mut().forget_peer_addresses();
        let mut events = mem::take(&mut self.link_events);
        for link in self.connections.link_ids() {
            self.connections.link_mut(link).receive(&mut events);
            for event in events.drain(..) {
                let connection = ConnectionKey { link, conn: event.conn() };
                if let Some(peer) = self.connections.peer(connection) {
                    self.peers.handle_link_event(peer, event, &mut self.connections);
                } else {
                    let (admission, mut context) = self.admission(env);
                    admission.handle_link_event(&mut context, connection, event);
                }
            }
        }
        self.link_events = events;
    }

    /// Lets a client go on with its session over a new connection, or tells it why it cannot.
    pub(super) fn resume(&mut self, connection: ConnectionKey, resume: &Resume, env: &Env, events: &mut dyn Emitter) {
        let id_base = self.replicator.id_base();
        let (admission, mut context) = self.admission(env);
        match admission.check_resume(&mut context, connection, resume, id_base) {
            ResumeDecision::Resume(peer) => {
                self.peers.resume(peer, connection, &resume.taken, &mut self.connections, env, events)
            }
            ResumeDecision::Disconnect(peer, reason) => self.peers.disconnect(peer, reason),
            ResumeDecision::Unknown => {}
        }
    }

    /// Applies an operator's edits of the ban file, if it is time to look for some.
    pub(super) fn reload_bans(&mut self, env: &Env, events: &mut dyn Emitter) {
        match self.admission.bans_mut().reload_if_due(env.now()) {
            Ok(true) => self.disconnect_banned(self.peers.keys(), env),
            Ok(false) => {}
            Err(error) => {
                tracing::error!("{error}; the bans from before stay in force");
                let error = CallError::new("ban_file", None, Reason::Storage(error.to_string()));
                events.fault(PeerId::SERVER, Fault::Dropped(error));
            }
        }
    }

    /// Disconnects the peers that a new ban covers.
    pub(super) fn enforce_ban(&mut self, who: &Banned, env: &Env) {
        let Self { admission, peers, connections, .. } = self;
        let covered = match who {
            Banned::Name(name) => peers.find().all_by_name(name).collect(),
            Banned::Account(account) => {
                peers.find().by_identity(&PlayerIdentity::Account(account.clone())).into_iter().collect()
            }
            Banned::Address(address) => {
                let with_address = |key: PeerKey| Some((peers[key].id(), address_of(&peers[key], connections)?));
                let ids = admission.bans_mut().peers_at(*address, || peers.keys().into_iter().filter_map(with_address));
                ids.into_iter().filter_map(|id| peers.find().by_id(id)).collect()
            }
        };
        self.disconnect_banned(covered, env);
    }

    /// Disconnects those of these peers that are banned.
    fn disconnect_banned(&mut self, keys: Vec<PeerKey>, env: &Env) {
        let unix_time = env.platform().unix_time();
        for key in keys {
            let peer = &self.peers[key];
            let address = address_of(peer, &self.connections);
            let profile = peer.profile();
            if let Err(refusal) =
                self.admission.bans().check(Some(&profile.name), profile.account(), address, unix_time)
            {
                self.peers.disconnect(key, LeaveReason::Refused(refusal));
            }
        }
    }

    pub(super) fn export_metrics(&mut self, store: &Store, env: &Env) {
        Metrics::count_traffic(self.peers.take_traffic(&self.connections));
        self.metrics.export(env.now(), self.peers.len(), store.object_keys().len(), self.peers.backlog_bytes());
    }

    /// When, on the platform's clock, there is next something to do even if nothing arrives.
    pub(super) fn next_deadline(&self, store: &Store, env: &Env) -> Option<Duration> {
        if self.replicator.has_orphans() || self.peers.has_leavers() {
            return Some(env.now());
        }
        let has_unsent = self.replicator.has_unsent() || self.peers.has_unsent() || store.has_dirty();
        let next_flush = has_unsent.then_some(env.now() + NEXT_FLUSH);
        [self.admission.next_deadline(), self.peers.next_deadline(), self.scheduled.next_deadline(), next_flush]
            .into_iter()
            .flatten()
            .min()
    }

    /// The number of entries in the tables that grow with peers and objects, for leak tests.
    pub(super) fn table_entries(&self) -> usize {
        self.connections.table_entries()
            + self.admission.table_entries()
            + self.peers.table_entries()
            + self.replicator.table_entries()
    }
}

/// Returns the address of a peer's connection, or the one that it joined from if it has no connection.
fn address_of(peer: &Peer, connections: &Connections) -> Option<IpAddr> {
    peer.stats(connections).address.map(|address| address.ip()).or(peer.profile().address)
}
