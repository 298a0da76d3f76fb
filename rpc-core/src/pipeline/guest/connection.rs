//! A client's way in, its way back after a drop, and its end.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;

use super::{
    journey::{BETWEEN_DIALS, ONE_TRY},
    observer::Observer,
};
use crate::{
    pipeline::session::{Stats, read_goodbye},
    reflection::names::Names,
    state::events::{Body, PeerEvent, Topic},
    surface::world::{ClientSide, World},
    vocabulary::{
        id::PeerId,
        reason::LeaveReason,
        text::{Escaped, clip},
    },
    wire::{
        greeting::{self, Greeting, Hello, Resume, Status, Welcome},
        link::{CloseCause, ConnId},
        notice::{MOST_MISMATCHES, Notice},
        varint::Malformed,
    },
};

/// How far a client is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConnectionState {
    /// It has not been let in yet, or is between two zones. Its calls wait.
    Connecting,
    /// It is in, and the world that was there is still arriving.
    Loading,
    /// It is in, and holds all that it sees.
    Connected,
    /// It lost its connection and is trying to come back. Its reliable calls wait.
    Resuming,
    /// It is over. The objects stay as they last were; to play again, make a new client.
    Closed(LeaveReason),
}

struct Admission {
    peer: PeerId,
    name: String,
    server_name: String,
    token: u128,
    grace: Duration,
}

pub(super) struct Connection {
    hello: Hello,
    /// The link's connection, greeted or not.
    pub(super) open: Option<ConnId>,
    admission: Option<Admission>,
    pub(super) is_synced: bool,
    is_resuming: bool,
    /// How long a server that has been reached may take to answer the first hello.
    patience: Duration,
    give_up_at: Option<Duration>,
    redial_at: Option<Duration>,
    pub(super) ended: Option<LeaveReason>,
    status: Option<Status>,
}

impl Connection {
    pub(super) fn new(hello: Hello, patience: Duration) -> Self {
        let (open, admission, give_up_at, redial_at, ended, status) = (None, None, None, None, None, None);
        Self {
            hello,
            open,
            admission,
            is_synced: false,
            is_resuming: false,
            patience,
            give_up_at,
            redial_at,
            ended,
            status,
        }
    }

    pub(super) fn may_come_back(&self) -> bool {
        self.hello.resumable
    }

    pub(super) fn forget_admission(&mut self) {
        (self.admission, self.is_synced, self.is_resuming) = (None, false, false);
    }

    pub(super) fn dial_at(&mut self, time: Duration) {
        (self.redial_at, self.give_up_at) = (Some(time), None);
    }

    /// Another server has been dialled.
    pub(super) fn await_answer(&mut self, ticket: Option<u128>, until: Duration) {
        (self.hello.ticket, self.give_up_at) = (ticket, Some(until));
    }

    pub(super) fn next_timer(&self) -> Option<Duration> {
        self.give_up_at.into_iter().chain(self.redial_at).min()
    }
}

impl World<ClientSide> {
    /// This client's id, once it has been let in.
    pub fn peer_id(&self) -> Option<PeerId> {
        self.side.connection.admission.as_ref().map(|admission| admission.peer)
    }

    /// The name under which it was let in.
    pub fn name(&self) -> Option<&str> {
        self.side.connection.admission.as_ref().map(|admission| admission.name.as_str())
    }

    /// The name of the server or zone that has let it in. It is that server's own word.
    pub fn server_name(&self) -> Option<&str> {
        self.side.connection.admission.as_ref().map(|admission| admission.server_name.as_str())
    }

    /// How far it is, as of the last `poll`.
    pub fn connection(&self) -> ConnectionState {
        match &self.side.connection {
            Connection { ended: Some(reason), .. } => ConnectionState::Closed(reason.clone()),
            Connection { admission: None, .. } => ConnectionState::Connecting,
            Connection { is_resuming: true, .. } => ConnectionState::Resuming,
            Connection { is_synced: false, .. } => ConnectionState::Loading,
            Connection { .. } => ConnectionState::Connected,
        }
    }

    /// The round trip, loss and bytes of its connection.
    pub fn stats(&self) -> Stats {
        self.side.session.stats(self.link())
    }

    pub(crate) fn take_status(&mut self) -> Option<Status> {
        self.side.connection.status.take()
    }

    pub(super) fn announce_self(&mut self, event: PeerEvent) {
        tracing::debug!(?event);
        let subject = self.peer_id().unwrap_or_default().0;
        self.hub.announce(Topic::PEERS, subject, self.objects.server_time, || Body::Peer(event));
    }

    pub(super) fn say_hello(&mut self, conn: ConnId) {
        // Only a replay begins again by itself.
        if self.peer_id().is_some() && !self.side.connection.is_resuming {
            self.start_over();
        }
        let (side, connection) = (&mut self.side.session, &mut self.side.connection);
        side.inbound.restart();
        connection.open = Some(conn);
        if !connection.is_resuming {
            connection.give_up_at = Some(self.hub.now + connection.patience);
        }
        connection.hello.pass = self.side.journey.pass();
        let hello = match &connection.admission {
            Some(Admission { token, .. }) => {
                let resume = Resume { token: *token, origin: self.side.origin, taken: side.inbound.taken().collect() };
                greeting::write(&Hello { resume: Some(resume), ..Hello::default() })
            }
            None => greeting::write(&connection.hello),
        };
        self.side.link.send(conn, 0, 0, hello);
        self.side.link.commit();
    }

    /// Reads the server's first message, if this connection still awaits it.
    pub(super) fn read_greeting(&mut self) -> Result<(), LeaveReason> {
        let (Some(conn), None) = (self.side.connection.open, self.side.session.conn) else { return Ok(()) };
        let Some(body) = self.side.session.inbound.greeting()? else { return Ok(()) };
        match (greeting::read(&body, self.hub.rules)?, self.side.connection.is_resuming) {
            (Greeting::Welcome(welcome), false) => self.take_welcome(conn, welcome),
            (Greeting::Resumed { taken }, true) if self.side.session.outbound.can_resend(&taken) => {
                self.side.session.resume(&mut *self.side.link, conn, &taken);
                self.side.connection.is_resuming = false;
                self.announce_self(PeerEvent::Resumed);
            }
            (Greeting::Status(status), false) => {
                self.side.connection.status = Some(status);
                return Err(LeaveReason::Left);
            }
            (Greeting::Redirect { to, directions }, false) => {
                self.side.journey.direct(directions);
                return Err(LeaveReason::Moved(clip(to)));
            }
            (Greeting::Goodbye(reason), _) => return Err(reason),
            _ => return Err(Malformed("the server's greeting does not fit the hello").into()),
        }
        (self.side.connection.give_up_at, self.side.connection.redial_at) = (None, None);
        Ok(())
    }

    fn take_welcome(&mut self, conn: ConnId, welcome: Welcome) {
        let side = &mut self.side;
        side.recorder.iter_mut().for_each(|recorder| recorder.welcome(self.hub.now, &welcome));
        side.journey.arrive();
        side.names = welcome.table.as_ref().map_or_else(Names::identical, |table| Arc::new(Names::new(table)));
        if let Some(table) = welcome.table.filter(|_| side.observes) {
            side.observer = Some(Box::new(Observer::new(table, welcome.origin, self.hub.limits.world_bytes)));
        }
        side.origin = welcome.origin;
        side.clock.start(welcome.time_us, self.hub.now, side.link.stats(conn).round_trip);
        side.session.conn = Some(conn);
        side.session.outbound.keeps = side.connection.hello.resumable && welcome.resume_grace_ms > 0;
        self.hub.sendable_bytes = self.hub.limits.message_bytes.min(welcome.message_bytes);
        let (name, grace) = (clip(Escaped(&welcome.name)), Duration::from_millis(welcome.resume_grace_ms));
        let server_name = clip(Escaped(&welcome.server_name));
        side.connection.admission =
            Some(Admission { peer: welcome.peer, name: name.clone(), server_name, token: welcome.token, grace });
        self.read_clock();
        self.announce_self(PeerEvent::Joined { name });
        let clashes: Vec<_> = self.side.names.clashes.iter().take(MOST_MISMATCHES).cloned().collect();
        if !clashes.is_empty() && !self.side.observes {
            self.report_clashes(PeerId::SERVER, &clashes);
            self.side.session.outbound.write(0, Notice::Mismatches(clashes).frame(&mut Vec::new()));
        }
    }

    /// Decides, once all that arrived has run, what the end of the link's connection means.
    pub(super) fn take_close(&mut self, cause: CloseCause) -> Result<(), LeaveReason> {
        let (side, now) = (&mut self.side, self.hub.now);
        side.session.detach(&*side.link);
        side.connection.open = None;
        let final_reason = match (side.session.goodbye.take(), cause) {
            (Some(reason), _) => return Err(reason),
            (None, CloseCause::Farewell(words)) => {
                return Err(read_goodbye(&words).unwrap_or(LeaveReason::ServerClosed));
            }
            // The key has changed, so it is not the server that was left.
            (None, CloseCause::Rejected(_)) if side.connection.is_resuming => return Err(LeaveReason::ServerClosed),
            (None, CloseCause::Rejected(why) | CloseCause::Unreachable(why)) => LeaveReason::Unreachable(why),
            (None, CloseCause::Lost) => LeaveReason::TimedOut,
        };
        let Some(admission) = side.connection.admission.as_ref().filter(|_| side.session.outbound.keeps) else {
            return Err(final_reason);
        };
        side.connection.redial_at = Some(if side.connection.is_resuming { now + BETWEEN_DIALS } else { now });
        if !std::mem::replace(&mut side.connection.is_resuming, true) {
            // A zone may be dead, and another server may have taken over.
            let grace = if side.journey.has_directions() { admission.grace.min(ONE_TRY) } else { admission.grace };
            side.connection.give_up_at = Some(now.saturating_add(grace));
            self.announce_self(PeerEvent::Interrupted);
        }
        Ok(())
    }

    pub(super) fn run_timers(&mut self) -> Result<(), LeaveReason> {
        let (connection, now) = (&mut self.side.connection, self.hub.now);
        if connection.give_up_at.is_some_and(|at| now >= at) {
            return Err(LeaveReason::TimedOut);
        }
        match connection.redial_at.take_if(|at| now >= *at) {
            Some(_) if self.side.journey.is_under_way() => self.dial_next()?,
            Some(_) => self.side.link.redial(),
            None => {}
        }
        Ok(())
    }

    /// Closes the client for good. It tells the server, if that can still be reached.
    pub(crate) fn end(&mut self, reason: LeaveReason) {
        let side = &mut self.side;
        if side.connection.ended.is_some() {
            return;
        }
        match (side.connection.open.take(), side.session.conn) {
            (_, Some(_)) => side.session.close(&mut *side.link, self.objects.server_time, &reason),
            (Some(ungreeted), None) => side.link.close(ungreeted, Bytes::new(), false),
            (None, None) => {}
        }
        side.link.commit();
        (side.connection.give_up_at, side.connection.redial_at) = (None, None);
        side.connection.ended = Some(reason.clone());
        self.part_with(PeerId::SERVER, &reason);
        self.release_held();
        let name = self.name().or(self.side.connection.hello.name.as_deref()).unwrap_or_default().into();
        self.announce_self(PeerEvent::Left { name, reason });
    }
}
