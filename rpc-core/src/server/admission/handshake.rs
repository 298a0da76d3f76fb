//! The built-in checks on a client that wants to join, from its hello to the server's welcome.

use std::{any::Any, time::Duration};

use bytes::Bytes;
use subtle::ConstantTimeEq;

use super::{
    Admission, AdmissionContext, Decision, PendingConnection, PendingJoin,
    approval::{Approval, JoinRequest},
};
use crate::{
    codec::CodecOptions,
    schema::{Schema, registry},
    server::{
        config::ServerConfig,
        connections::ConnectionKey,
        names::normalize_name,
        peer::{Peer, PlayerIdentity, Profile},
    },
    types::{IdBase, Lane, LeaveReason, PeerKey, Refusal, Result, truncate},
    wire::{HELLO_BYTES, HandshakeResponse, Hello, Malformed, Welcome, handshake, micros, millis},
};

/// A client that has passed every check.
pub(in crate::server) struct CheckedPlayer {
    connection: ConnectionKey,
    hello: Hello,
    name: Option<String>,
    identity: Option<PlayerIdentity>,
    data: Option<Box<dyn Any + Send + Sync>>,
    replaces: Option<PeerKey>,
}

impl CheckedPlayer {
    /// The peer that is the same player. It must be removed before this one is accepted.
    pub(in crate::server) fn replaces(&self) -> Option<PeerKey> {
        self.replaces
    }
}

impl Admission {
    /// Collects the bytes of a hello, and queues the hello once it is whole.
    pub(super) fn read_hello(
        &mut self,
        connection: ConnectionKey,
        lane: Lane,
        bytes: Bytes,
        options: CodecOptions,
    ) -> Result<(), LeaveReason> {
        let Some(pending) = self.pending.get_mut(&connection) else { return Ok(()) };
        let (PendingConnection::AwaitingHello(buffer), 0) = (&mut *pending, lane) else {
            return Err(Malformed("a client may send only its hello until it is let in").into());
        };
        buffer.push(bytes);
        if let Some(body) = buffer.take(HELLO_BYTES)? {
            // The decoder's own message could quote a password.
            let hello = handshake::read(&body, options).map_err(|_| Malformed("the hello cannot be read"))?;
            *pending = PendingConnection::HelloReceived(hello);
            self.hellos.push_back(connection);
        }
        Ok(())
    }

    /// Decides what happens next to a connection whose hello has arrived. Returns `None` if nothing is left to do.
    pub(super) fn handle_hello(
        &mut self,
        cx: &mut AdmissionContext<'_>,
        connection: ConnectionKey,
        mut hello: Hello,
    ) -> Result<Option<Decision>, Refusal> {
        if hello.status_only {
            let status = HandshakeResponse::Status(self.status(cx.config, cx.peers, cx.connections));
            self.respond_and_close(cx.connections, connection, &status, &LeaveReason::ServerClosed);
            return Ok(None);
        }
        if let Some(resume) = hello.resume.take() {
            return Ok(Some(Decision::Resume(connection, resume)));
        }
        let mut join = self.validate_hello(cx, connection, hello)?;
        // A pass from another zone shows that the game has approved this player before.
        if let Some((account, name)) = cx.read_pass.zip(join.hello.pass.as_ref()).and_then(|(read, pass)| read(pass)) {
            join.approval = Approval { name, account: Some(account), data: None };
            return Ok(Some(Decision::Admit(connection, join)));
        }
        join.hello.pass = None;
        let Some(approver) = self.approver.get_mut().take() else { return Ok(Some(Decision::Admit(connection, join))) };
        let request = JoinRequest {
            name: join.hello.name.clone(),
            player_key: join.hello.player_key.clone(),
            address: cx.connections.address(connection),
            credentials: join.hello.credentials.take(),
            options: cx.env.finite_options(),
            approval: Approval::default(),
            reply_to: Some((connection, self.approvals.clone(), cx.env.wake().clone())),
        };
        self.keep_waiting(connection, join, cx.env);
        Ok(Some(Decision::AskGame(approver, request)))
    }

    /// The checks that come before the game's approval: name, bans, game, build, password and capacity.
    fn validate_hello(
        &mut self,
        cx: &AdmissionContext<'_>,
        connection: ConnectionKey,
        mut hello: Hello,
    ) -> Result<PendingJoin, Refusal> {
        hello.name = hello.name.as_deref().map(normalize_name).transpose()?;
        self.check_bans(cx, connection, hello.name.as_deref(), None)?;
        check_game(cx.config, &hello)?;
        hello.ticket = hello.ticket.filter(|&ticket| self.seats.claim(connection, ticket));
        let given = hello.password.take().unwrap_or_default();
        let is_wrong = |password: &String| password.as_bytes().ct_ne(given.as_bytes()).into();
        if hello.ticket.is_none() && cx.config.password.as_ref().is_some_and(is_wrong) {
            return Err(Refusal::WrongPassword);
        }
        let is_over_capacity = self.is_full(cx);
        let by_key = hello.player_key.clone().and_then(|key| cx.peers.find().by_identity(&PlayerIdentity::Key(key)));
        let may_replace_a_peer = by_key.or_else(|| cx.peers.find().by_name(hello.name.as_deref()?)).is_some();
        // A zone that is full may still redirect the client to the zone that holds its account.
        if is_over_capacity && !may_replace_a_peer && cx.read_pass.is_none() {
            return Err(Refusal::Full);
        }
        Ok(PendingJoin { hello, is_over_capacity, approval: Approval::default() })
    }

    pub(super) fn check_bans(
        &self,
        cx: &AdmissionContext<'_>,
        connection: ConnectionKey,
        name: Option<&str>,
        account: Option<&str>,
    ) -> Result<(), Refusal> {
        self.bans.check(name, account, cx.connections.ip(connection), cx.env.platform().unix_time())
    }

    /// Makes the checks that follow the game's approval, which may have changed the client's name or account. Returns
    /// `None` if the client was rejected.
    pub(in crate::server) fn check_player(
        &mut self,
        cx: &mut AdmissionContext<'_>,
        connection: ConnectionKey,
        join: PendingJoin,
    ) -> Option<CheckedPlayer> {
        let player = self.identify_player(cx, connection, join);
        player.map_err(|refusal| self.reject(cx.connections, connection, LeaveReason::Refused(refusal))).ok()
    }

    fn identify_player(
        &self,
        cx: &AdmissionContext<'_>,
        connection: ConnectionKey,
        join: PendingJoin,
    ) -> Result<CheckedPlayer, Refusal> {
        let PendingJoin { mut hello, is_over_capacity, approval } = join;
        let name = approval.name.as_deref().map(normalize_name).transpose()?.or(hello.name.take());
        self.check_bans(cx, connection, name.as_deref(), approval.account.as_deref())?;
        let identity =
            approval.account.map(PlayerIdentity::Account).or(hello.player_key.take().map(PlayerIdentity::Key));
        let replaces = identity.as_ref().and_then(|identity| cx.peers.find().by_identity(identity));
        if name.iter().flat_map(|name| cx.peers.find().all_by_name(name)).any(|other| Some(other) != replaces) {
            return Err(Refusal::NameTaken);
        }
        if replaces.is_none() && is_over_capacity && self.is_full(cx) {
            return Err(Refusal::Full);
        }
        Ok(CheckedPlayer { connection, hello, name, identity, data: approval.data, replaces })
    }

    /// Returns a free name for the peer with this `number`, which has not asked for one.
    fn default_name(&mut self, cx: &AdmissionContext<'_>, number: u64) -> String {
        loop {
            self.last_default_name = number.max(self.last_default_name + 1);
            let name = format!("Player {}", self.last_default_name);
            if cx.peers.find().by_name(&name).is_none() {
                return name;
            }
        }
    }

    /// Welcomes a client, and returns it as the peer with this `number`.
    pub(in crate::server) fn accept(
        &mut self,
        cx: &mut AdmissionContext<'_>,
        player: CheckedPlayer,
        id_base: IdBase,
        number: u64,
        server_time: Duration,
    ) -> Peer {
        let CheckedPlayer { connection, hello, name, identity, data, .. } = player;
        self.seats.occupy(connection);
        self.bans.forget_peer_addresses();
        let name = name.unwrap_or_else(|| self.default_name(cx, number));
        let profile = Profile {
            name: name.clone(),
            identity,
            data,
            ticket: hello.ticket,
            address: cx.connections.ip(connection),
        };
        let peer = Peer::new(id_base.peer(number), profile, connection, &hello, cx.config, cx.env);

        let capabilities = peer.capabilities();
        let welcome = Welcome {
            server_name: cx.config.name.clone(),
            peer: peer.id(),
            name,
            id_base,
            time_us: micros(server_time),
            message_bytes: cx.env.limits().message_bytes,
            token: peer.token(),
            resume_grace_ms: if peer.session().outbound.is_resumable { millis(cx.config.resume_grace) } else { 0 },
            table: table_for(&hello, cx.config),
            patches: capabilities.patch_bytes > 0,
            shapes: capabilities.shapes,
            motion: capabilities.motion,
            prediction_ms: if capabilities.predicts { millis(cx.env.limits().prediction) } else { 0 },
            streams: capabilities.streams,
        };
        cx.connections.respond(connection, &HandshakeResponse::Welcome(welcome));
        peer
    }
}

/// Returns the server's schema in the version that the client reads, unless the client's own is the same.
fn table_for(hello: &Hello, config: &ServerConfig) -> Option<Schema> {
    let ours = registry();
    let reads_version_2 = hello.shapes.is_some() || hello.motion;
    if hello.schema == ours.hash && (!reads_version_2 || hello.shapes == Some(ours.shapes_hash)) {
        return None;
    }
    let table =
        if hello.wants_docs && !config.withholds_docs { ours.schema.clone() } else { ours.schema.without_docs() };
    Some(if reads_version_2 { table } else { table.into_version_1() })
}

/// Fails if the client is of another game or version, or of another build where the server requires the same.
fn check_game(config: &ServerConfig, hello: &Hello) -> Result<(), Refusal> {
    // A side that states nothing, such as a tool, matches anything.
    let differs = |ours: &str, theirs: &Option<String>| {
        !ours.is_empty() && theirs.as_deref().is_some_and(|theirs| !theirs.is_empty() && theirs != ours)
    };
    if differs(&config.game, &hello.game) || differs(&config.version, &hello.version) {
        let theirs = [&hello.game, &hello.version].map(|text| text.as_deref().unwrap_or_default()).join(" ");
        let text = format!("the server runs {} {}, and this is {theirs}", config.game, config.version);
        return Err(Refusal::WrongGame(truncate(text)));
    }
    // A tool sends the hash 0, because it has no types of its own and uses the server's schema.
    if config.requires_same_build && ![0, registry().hash].contains(&hello.schema) {
        return Err(Refusal::WrongBuild);
    }
    Ok(())
}
