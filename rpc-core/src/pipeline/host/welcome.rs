//! An approved client becomes a peer.

use super::{
    admit::Guard,
    door::Application,
    moving::Due,
    peers::{Identity, Peer, Profile},
    routes::Route,
};
use crate::{
    pipeline::{outbound::BATCH_BYTES, session::Session},
    reflection::registry::registry,
    state::{bans::tidy_name, events::PeerEvent},
    surface::world::{ServerSide, World},
    vocabulary::{
        id::PeerId,
        reason::{LeaveReason, Refusal},
    },
    wire::greeting::{self, Greeting, Welcome, micros, millis},
};

impl World<ServerSide> {
    pub(super) fn let_in(&mut self, route: Route, application: Application) -> Result<PeerId, Refusal> {
        let Application { hello, is_unseated, grant } = application;
        let name = grant.name.as_deref().map(tidy_name).transpose()?.or(hello.name);
        self.check_bans(route, name.as_deref())?;
        let identity = grant.account.map(Identity::Account).or(hello.player_key.map(Identity::Key));
        let replaced = identity.as_ref().and_then(|identity| self.side.peers.by_identity.get(identity)).copied();
        if name.as_deref().and_then(|name| self.side.peers.named(name)).is_some_and(|other| Some(other) != replaced) {
            return Err(Refusal::NameTaken);
        }
        match replaced {
            Some(before) => self.side.peers.dismiss(before, LeaveReason::Replaced),
            None if is_unseated && self.is_full() => return Err(Refusal::Full),
            None => {}
        }
        self.remove_leavers();
        self.side.door.claimed_seats.remove(&route);

        let number = self.side.next_number();
        let mut spare_names = (number..).map(|number| format!("Player {number}"));
        let name = name.or_else(|| spare_names.find(|name| self.side.peers.named(name).is_none())).unwrap_or_default();
        let address = self.side.routes.address(route).map(|address| address.ip());
        let profile = Profile { name: name.clone(), identity, data: grant.data, ticket: hello.ticket, address };
        let peer =
            Peer { rounds_floats: hello.rounds_floats, ..self.new_peer(route, number, profile, hello.resumable) };
        let (id, schema) = (peer.id, &registry().schema);
        let has_docs = hello.wants_docs && !self.side.config.withholds_docs;
        let welcome = Welcome {
            server_name: self.side.config.name.clone(),
            peer: peer.id,
            name: name.clone(),
            origin: self.side.origin,
            time_us: micros(self.server_time),
            message_bytes: self.hub.limits.message_bytes,
            token: peer.token,
            resume_grace_ms: if peer.session.outbound.keeps { millis(self.side.config.resume_grace) } else { 0 },
            table: (hello.schema != registry().hash)
                .then(|| if has_docs { schema.clone() } else { schema.without_docs() }),
        };
        self.announce_peer(peer.id, PeerEvent::Joined { name });
        self.side.routes.link_mut(route.is_local).send(route.conn, 0, 0, greeting::write(&Greeting::Welcome(welcome)));
        let slot = self.side.peers.insert(peer);
        self.side.routes.assign(route, slot);
        self.side.interest.add_peer(slot);
        Ok(id)
    }

    fn new_peer(&self, route: Route, number: u64, profile: Profile, is_resumable: bool) -> Peer {
        let (config, limits) = (&self.side.config, &self.hub.limits);
        let mut session =
            Session::new(limits.message_bytes.saturating_add(2 * BATCH_BYTES), config.budget, config.first_stamp);
        session.conn = Some(route.conn);
        session.outbound.keeps = is_resumable && millis(config.resume_grace) > 0;
        Peer {
            id: self.side.origin.peer(number),
            profile,
            token: self.random_secret(),
            is_local: route.is_local,
            session,
            guard: Guard::new(limits, self.hub.now),
            due: Due::default(),
            loading: Some(self.start_loading()),
            ping: None,
            away_since: None,
            closed: None,
            leaving: None,
            rounds_floats: false,
            has_reported: false,
            is_behind: false,
            is_touched: false,
            has_input: false,
        }
    }
}
