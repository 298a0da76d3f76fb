use std::{
    mem,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;

use super::{Connection, ConnectionEvent, ConnectionState};
use crate::{
    link::{Backpressure, ClientLink, CloseCause, ConnId, Link, LinkEvent, LinkStats},
    testing,
    types::{IdBase, Lane, LeaveReason, Limit, PeerId, Result, lock},
    wire::{HandshakeResponse, Hello, RedirectTargets, Welcome, handshake},
    world::Env,
};

const CONN: ConnId = ConnId(0);
const GRACE: Duration = Duration::from_secs(30);

/// A link that reports the events that the test gives it, and lists its dials.
#[derive(Clone, Default)]
struct ScriptedLink {
    events: Arc<Mutex<Vec<LinkEvent>>>,
    dials: Arc<Mutex<Vec<String>>>,
}

impl Link for ScriptedLink {
    fn receive(&mut self, events: &mut Vec<LinkEvent>) {
        events.append(&mut lock(&self.events));
    }

    fn pause(&mut self, _: ConnId, _: Lane, _: bool) {}
    fn send(&mut self, _: ConnId, _: Lane, _: i8, _: Bytes) {}
    fn send_datagram(&mut self, _: ConnId, _: Bytes) {}
    fn close(&mut self, _: ConnId, _: Bytes, _: bool) {}
    fn commit(&mut self) {}

    fn backpressure(&self, _: ConnId) -> Backpressure {
        Backpressure::default()
    }

    fn stats(&self, _: ConnId) -> LinkStats {
        LinkStats::default()
    }

    fn local_addr(&self) -> SocketAddr {
        (Ipv4Addr::UNSPECIFIED, 0).into()
    }
}

impl ClientLink for ScriptedLink {
    fn redial(&mut self) {
        lock(&self.dials).push("the same server".into());
    }

    fn redirect(&mut self, invite: &str) -> Result<Option<u128>> {
        lock(&self.dials).push(invite.into());
        Ok(None)
    }
}

struct Rig {
    connection: Connection,
    link: ScriptedLink,
    env: Env,
}

impl Rig {
    fn new() -> Self {
        let (env, _) = testing::env();
        let link = ScriptedLink::default();
        let hello = Hello { resumable: true, ..Hello::default() };
        Self { connection: Connection::new(Box::new(link.clone()), hello, env.limits(), 0), link, env }
    }

    fn joined() -> Self {
        let mut rig = Self::new();
        rig.respond(&HandshakeResponse::Welcome(Welcome {
            server_name: String::new(),
            peer: PeerId(7),
            name: "Ada".into(),
            id_base: IdBase::default(),
            time_us: 0,
            message_bytes: 1 << 20,
            token: 1,
            resume_grace_ms: GRACE.as_millis() as u64,
            table: None,
            patches: false,
            shapes: false,
            motion: false,
            prediction_ms: 0,
            streams: false,
        }));
        assert!(matches!(rig.connection.poll_event(), Some(ConnectionEvent::Joined(_))));
        rig
    }

    /// Does what a client's `poll` does with its connection.
    fn poll(&mut self, events: impl IntoIterator<Item = LinkEvent>) {
        lock(&self.link.events).extend(events);
        if let Err(reason) = self.connection.receive(&self.env).and_then(|()| self.connection.finish_receive(&self.env))
        {
            self.connection.redirect_or_close(reason, Duration::ZERO, &self.env);
        }
    }

    fn respond(&mut self, response: &HandshakeResponse) {
        self.poll([LinkEvent::Opened(CONN), LinkEvent::Stream(CONN, 0, handshake::write(response))]);
    }

    fn wait(&mut self, time: Duration) {
        testing::advance(&mut self.env, time);
        self.poll([]);
    }

    fn take_dials(&self) -> Vec<String> {
        mem::take(&mut lock(&self.link.dials))
    }
}

#[test]
fn a_lost_connection_is_dialled_again_and_resumed() {
    let mut rig = Rig::joined();
    rig.poll([LinkEvent::Closed(CONN, CloseCause::Lost)]);
    assert_eq!(rig.connection.state(), ConnectionState::Resuming);
    assert_eq!(rig.take_dials(), ["the same server"]);

    rig.respond(&HandshakeResponse::Resumed { taken: vec![0] });
    assert_eq!(rig.connection.state(), ConnectionState::Loading);
    assert!(matches!(rig.connection.poll_event(), Some(ConnectionEvent::Interrupted(PeerId(7)))));
    assert!(matches!(rig.connection.poll_event(), Some(ConnectionEvent::Resumed(PeerId(7)))));
    assert_eq!(rig.connection.next_deadline(), None);
}

#[test]
fn resuming_pauses_between_dials_and_ends_with_the_grace_period() {
    let mut rig = Rig::joined();
    rig.poll([LinkEvent::Closed(CONN, CloseCause::Lost)]);
    rig.poll([LinkEvent::Closed(CONN, CloseCause::Unreachable("no answer".into()))]);
    assert_eq!(rig.take_dials().len(), 1);
    rig.wait(Duration::from_millis(250));
    assert_eq!(rig.take_dials().len(), 1);

    rig.wait(GRACE);
    assert_eq!(rig.connection.state(), ConnectionState::Closed(LeaveReason::TimedOut));
    assert_eq!(rig.connection.info().unwrap().name, "Ada");
}

#[test]
fn redirect_targets_are_tried_in_turn_until_the_rejoin_time_out() {
    let mut rig = Rig::new();
    let targets = RedirectTargets { invites: vec!["north".into(), "south".into()], ..Default::default() };
    rig.respond(&HandshakeResponse::Redirect { to: "north".into(), targets });
    for _ in 0..5 {
        rig.wait(Duration::from_secs(3));
    }
    assert_eq!(rig.take_dials(), ["north", "south", "north"]);
    assert_eq!(rig.connection.state(), ConnectionState::Connecting);

    rig.wait(rig.env.limits().rejoin_timeout);
    assert!(matches!(rig.connection.state(), ConnectionState::Closed(LeaveReason::Unreachable(_))));
}

#[test]
fn a_closed_connection_stays_closed() {
    let mut rig = Rig::new();
    let targets = RedirectTargets { invites: vec!["north".into()], ..Default::default() };
    let redirect = handshake::write(&HandshakeResponse::Redirect { to: "north".into(), targets });
    rig.poll([
        LinkEvent::Opened(CONN),
        LinkEvent::Stream(CONN, 0, redirect),
        LinkEvent::Closed(CONN, CloseCause::ByPeer(Bytes::new())),
    ]);
    rig.connection.close(LeaveReason::Left, Duration::ZERO);
    rig.wait(Duration::from_secs(1));
    rig.wait(Duration::from_secs(1));
    assert_eq!(rig.connection.state(), ConnectionState::Closed(LeaveReason::Left));
    assert!(rig.take_dials().is_empty());
}

#[test]
fn a_client_between_zones_dials_again_after_one_dial_is_refused() {
    let mut rig = Rig::new();
    let targets = RedirectTargets { invites: vec!["north".into()], ..Default::default() };
    rig.respond(&HandshakeResponse::Redirect { to: "north".into(), targets });
    for limit in [Limit::HelloTimeout, Limit::Connections, Limit::ConnectionsPerAddress] {
        rig.wait(Duration::from_secs(1));
        assert_eq!(rig.take_dials(), ["north"]);
        rig.respond(&HandshakeResponse::Goodbye(LeaveReason::OverLimit(limit)));
        assert_eq!(rig.connection.state(), ConnectionState::Connecting);
    }
}

#[test]
fn a_resume_with_a_zone_that_has_answered_outlasts_a_stall() {
    let mut rig = Rig::joined();
    rig.connection.redirect.set_targets(RedirectTargets { invites: vec!["north".into()], ..Default::default() });
    rig.poll([LinkEvent::Closed(CONN, CloseCause::Lost)]);
    testing::advance(&mut rig.env, GRACE / 2);
    rig.poll([LinkEvent::Opened(CONN)]);
    assert_eq!(rig.connection.state(), ConnectionState::Resuming);

    // A zone that then stays silent is given up long before the grace period ends.
    rig.wait(Duration::from_secs(3));
    assert_eq!(rig.connection.state(), ConnectionState::Connecting);
}
