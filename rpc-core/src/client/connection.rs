//! A client's connection to its server: the handshake, the messages in both directions, and the end.
//!
//! `connection/reconnect.rs` has what happens when the connection is lost.

mod progress;
mod reconnect;
mod state;

use std::{collections::VecDeque, mem, time::Duration};

use bytes::Bytes;

pub use self::{progress::JoinProgress, state::ConnectionState};
use self::{
    reconnect::Redirect,
    state::{Attempt, SessionInfo, State},
};
use crate::{
    link::{ClientLink, CloseCause, ConnId, LinkEvent},
    session::{Batch, DEFAULT_BUDGET, FlushTime, Packer, Session, Stats},
    types::{Escaped, LeaveReason, Limits, PeerId, Result, truncate},
    wire::{
        Frame, HandshakeResponse, Hello, Malformed, Notice, Resume, Status, Welcome, handshake, read_goodbye,
        write_goodbye,
    },
    world::Env,
};

/// What has happened to the connection. The client's `poll` acts on each.
pub(super) enum ConnectionEvent {
    Joined(Box<Welcome>),
    Interrupted(PeerId),
    Resumed(PeerId),
    /// The client has left its server for this reason, and is looking for another. `Reset` follows.
    Moving(PeerId, LeaveReason),
    /// The server's objects are no longer valid, because another session is about to begin.
    Reset,
    Closed {
        peer: PeerId,
        name: String,
        reason: LeaveReason,
    },
}

pub(super) struct Connection {
    link: Box<dyn ClientLink>,
    session: Session,
    state: State,
    hello: Hello,
    redirect: Redirect,
    /// The server's answer, if the hello asked only for the status.
    status: Option<Status>,
    /// Set if the link reported the end of the connection in this poll. It is handled after the messages before it.
    close_cause: Option<CloseCause>,
    /// Whether a replay has skipped over the messages of this poll.
    is_seeking: bool,
    events: VecDeque<ConnectionEvent>,
    /// Kept between polls, so that a poll allocates nothing.
    link_events: Vec<LinkEvent>,
    /// Working space for a datagram.
    datagram: Vec<u8>,
}

fn new_session(limits: &Limits, first_stamp: u64) -> Session {
    Session::new(limits.backlog_bytes, limits.backlog_bytes, DEFAULT_BUDGET, first_stamp)
}

impl Connection {
    pub(super) fn new(link: Box<dyn ClientLink>, hello: Hello, limits: &Limits, first_stamp: u64) -> Self {
        Self {
            redirect: Redirect::new(link.is_web_transport()),
            link,
            session: new_session(limits, first_stamp),
            state: State::START,
            hello,
            status: None,
            close_cause: None,
            is_seeking: false,
            events: VecDeque::new(),
            link_events: Vec::new(),
            datagram: Vec::new(),
        }
    }

    pub(super) fn link(&self) -> &dyn ClientLink {
        &*self.link
    }

    pub(super) fn session(&self) -> &Session {
        &self.session
    }

    #[inline]
    pub(super) fn session_mut(&mut self) -> &mut Session {
        &mut self.session
    }

    pub(super) fn state(&self) -> ConnectionState {
        self.state.public()
    }

    /// It is `None` until the client has been let in, and again while it is between zones.
    pub(super) fn info(&self) -> Option<&SessionInfo> {
        self.state.info()
    }

    #[inline]
    pub(super) fn close_reason(&self) -> Option<&LeaveReason> {
        if let State::Closed { reason, .. } = &self.state { Some(reason) } else { None }
    }

    /// Whether a connection is open, and its handshake is done.
    #[inline]
    pub(super) fn is_established(&self) -> bool {
        self.session.conn.is_some()
    }

    /// Whether objects that existed when the client joined are still to arrive.
    #[inline]
    pub(super) fn is_loading(&self) -> bool {
        match self.state {
            State::Joining { .. } => true,
            State::Joined { is_synced, .. } | State::Resuming { is_synced, .. } => !is_synced,
            State::Closed { .. } => false,
        }
    }

    /// Whether the client is in, and holds every object that it sees.
    #[inline]
    pub(super) fn is_synced(&self) -> bool {
        matches!(self.state, State::Joined { is_synced: true, .. })
    }

    /// Whether the hello holds something by which a server can recognize the player again.
    pub(super) fn identifies_player(&self) -> bool {
        self.hello.player_key.is_some() || self.hello.credentials.is_some()
    }

    pub(super) fn is_seeking(&self) -> bool {
        self.is_seeking
    }

    /// The reliable bytes that the server is not known to have received.
    #[inline]
    pub(super) fn backlog_bytes(&self) -> usize {
        self.session.backlog_bytes()
    }

    pub(super) fn stats(&self) -> Stats {
        self.session.stats(&*self.link)
    }

    pub(super) fn take_status(&mut self) -> Option<Status> {
        self.status.take()
    }

    pub(super) fn poll_event(&mut self) -> Option<ConnectionEvent> {
        self.events.pop_front()
    }

    /// Takes in what the link has received, and carries the handshake forward.
    pub(super) fn receive(&mut self, env: &Env) -> Result<(), LeaveReason> {
        let mut events = mem::take(&mut self.link_events);
        self.link.receive(&mut events);
        self.close_cause = None;
        if self.close_reason().is_some() {
            return Ok(());
        }
        self.is_seeking = false;
        for event in events.drain(..) {
            match event {
                LinkEvent::Opened(conn) => self.send_hello(conn, env),
                LinkEvent::Stream(_, lane, bytes) => self.session.inbound.push_stream(lane, bytes),
                LinkEvent::Datagram(_, bytes, arrived) => self.session.inbound.push_datagram(bytes, arrived)?,
                LinkEvent::Closed(_, cause) => self.close_cause = Some(cause),
                LinkEvent::Seeking(_) => self.is_seeking = true,
            }
        }
        self.link_events = events;
        self.read_response(env)
    }

    fn send_hello(&mut self, conn: ConnId, env: &Env) {
        // Only a replay opens a new connection without having lost the last one.
        if let State::Joined { .. } = self.state {
            self.reset(env.limits());
        }
        self.session.inbound.restart();
        self.state.set_attempt(Attempt::AwaitingResponse(conn));
        if let State::Joining { deadline, .. } = &mut self.state {
            // The server's own time-out comes first, because it gives a better reason.
            let handshake_timeout =
                env.limits().connect_timeout + env.limits().approval_timeout + Duration::from_secs(1);
            *deadline = Some(env.now() + handshake_timeout);
        }
        // The wait for the answer starts now, because the game may have stalled since the dial.
        self.note_server_alive();
        self.limit_wait_for_zone(env.now());
        self.hello.pass = self.redirect.pass();
        let hello = match self.state.info() {
            Some(&SessionInfo { token, id_base, .. }) => {
                let resume = Resume { token, id_base, taken: self.session.inbound.taken().collect() };
                handshake::write(&Hello { resume: Some(resume), ..Hello::default() })
            }
            None => handshake::write(&self.hello),
        };
        self.link.send(conn, 0, 0, hello);
        self.link.commit();
    }

    /// Handles the server's response to the hello, if one is expected and has arrived.
    fn read_response(&mut self, env: &Env) -> Result<(), LeaveReason> {
        let Some(Attempt::AwaitingResponse(conn)) = self.state.attempt() else { return Ok(()) };
        let Some(body) = self.session.inbound.poll_handshake()? else { return Ok(()) };
        let is_resuming = matches!(self.state, State::Resuming { .. });
        match (handshake::read(&body, env.options())?, is_resuming) {
            (HandshakeResponse::Welcome(welcome), false) => self.handle_welcome(conn, welcome),
            (HandshakeResponse::Resumed { taken }, true) if self.session.outbound.can_resend(&taken) => {
                self.finish_resume(conn, &taken)
            }
            (HandshakeResponse::Status(status), false) => {
                self.status = Some(status);
                return Err(LeaveReason::Left);
            }
            (HandshakeResponse::Redirect { to, targets }, false) => {
                self.redirect.set_targets(targets);
                return Err(LeaveReason::Moved(truncate(to)));
            }
            (HandshakeResponse::Goodbye(reason), _) => return Err(reason),
            _ => return Err(Malformed("the server's greeting does not fit the hello").into()),
        }
        Ok(())
    }

    fn handle_welcome(&mut self, conn: ConnId, welcome: Welcome) {
        self.redirect.note_arrival();
        self.session.conn = Some(conn);
        self.session.outbound.is_resumable = self.hello.resumable && welcome.resume_grace_ms > 0;
        let info = SessionInfo {
            peer: welcome.peer,
            name: truncate(Escaped(&welcome.name)),
            server_name: truncate(Escaped(&welcome.server_name)),
            id_base: welcome.id_base,
            token: welcome.token,
            resume_grace: Duration::from_millis(welcome.resume_grace_ms),
        };
        self.state = State::Joined { info, is_synced: false };
        self.events.push_back(ConnectionEvent::Joined(Box::new(welcome)));
    }

    /// Returns the next batch that may be handled. Pass it to [`finish_batch`](Self::finish_batch) afterwards.
    pub(super) fn poll_batch(&mut self) -> Result<Option<Batch>, LeaveReason> {
        if self.is_established() { self.session.inbound.poll_batch() } else { Ok(None) }
    }

    pub(super) fn finish_batch(&mut self, batch: Batch) {
        self.session.inbound.finish(batch, 0);
    }

    pub(super) fn handle_notice(&mut self, notice: &[u8]) {
        match (Notice::read(notice), &mut self.state) {
            (Some(Notice::Synced), State::Joined { is_synced, .. }) => *is_synced = true,
            (Some(Notice::Redirect(targets)), _) => self.redirect.set_targets(targets),
            _ => {}
        }
    }

    pub(super) fn handle_goodbye(&mut self, reason: &[u8]) {
        self.session.goodbye = Some(read_goodbye(reason).unwrap_or(LeaveReason::ServerClosed));
    }

    /// Call it when every batch has been handled. Fails if the client must leave this server.
    pub(super) fn finish_receive(&mut self, env: &Env) -> Result<(), LeaveReason> {
        if self.open_conn().is_some_and(|conn| self.session.inbound.apply_backpressure(&mut *self.link, conn)) {
            env.wake().notify();
        }
        if let Some(cause) = self.close_cause.take() {
            self.handle_close(cause, env.now())?;
        }
        self.run_timers(env.now())
    }

    /// The link's connection, whether or not its handshake is done.
    fn open_conn(&self) -> Option<ConnId> {
        if let Some(Attempt::AwaitingResponse(conn)) = self.state.attempt() { Some(conn) } else { self.session.conn }
    }

    /// Hands everything that is queued to the link. `fill` may add frames to the datagrams.
    pub(super) fn flush(&mut self, time: FlushTime, ping: Option<Frame<'_>>, fill: impl FnOnce(&mut Packer<'_>)) {
        self.session.flush(&mut *self.link, &mut self.datagram, time, ping, false, |packer, _| fill(packer));
        self.link.commit();
    }

    /// Closes the connection for good, and tells the server why if it can still be reached.
    pub(super) fn close(&mut self, reason: LeaveReason, server_time: Duration) {
        if self.close_reason().is_some() {
            return;
        }
        self.close_cause = None;
        if self.is_established() {
            self.session.close(&mut *self.link, server_time, &reason);
        } else if let Some(conn) = self.open_conn() {
            // The server may have resumed the session already, and must then end it for the same reason.
            let is_resuming = matches!(self.state, State::Resuming { .. });
            self.link.close(conn, if is_resuming { write_goodbye(&reason) } else { Bytes::new() }, false);
        }
        self.link.commit();
        let info = mem::replace(&mut self.state, State::START).into_info();
        let peer = info.as_ref().map(|info| info.peer).unwrap_or_default();
        let name = info.as_ref().map(|info| &info.name).or(self.hello.name.as_ref()).cloned().unwrap_or_default();
        self.state = State::Closed { info, reason: reason.clone() };
        self.events.push_back(ConnectionEvent::Closed { peer, name, reason });
    }

    /// Forgets the session with the last server.
    fn reset(&mut self, limits: &Limits) {
        self.state = State::START;
        self.session = new_session(limits, 0);
        self.events.push_back(ConnectionEvent::Reset);
    }
}

#[cfg(test)]
mod tests;
