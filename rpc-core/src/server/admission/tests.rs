use std::time::Duration;

use super::{Admission, AdmissionContext, Bans, Decision};
use crate::{
    link::{CloseCause, ConnId, Link, LinkEvent, LocalLink},
    server::{
        ServerConfig,
        connections::{ConnectionKey, Connections},
        peers::Peers,
    },
    testing,
    types::{LeaveReason, Limit, Refusal},
    wire::{Hello, handshake, read_goodbye},
    world::Env,
};

/// An admission, and the few things that it needs around it.
struct Rig {
    admission: Admission,
    config: ServerConfig,
    connections: Connections,
    peers: Peers,
    env: Env,
}

impl Rig {
    fn new(config: ServerConfig) -> Self {
        let (env, context) = testing::env();
        let admission = Admission::new(Bans::new(None, env.now()).unwrap());
        Self {
            admission,
            config,
            connections: Connections::new(Vec::new(), &context),
            peers: Peers::new(env.limits(), env.now()),
            env,
        }
    }

    fn parts(&mut self) -> (&mut Admission, AdmissionContext<'_>) {
        let Self { admission, config, connections, peers, env } = self;
        (admission, AdmissionContext { config, connections, peers, read_pass: None, env })
    }

    /// Connects a client, which sends this hello if there is one.
    fn dial(&mut self, hello: Option<Hello>) -> LocalLink {
        let (_, mut client) = self.connections.dial_locally();
        if let Some(hello) = hello {
            client.send(ConnId(0), 0, 0, handshake::write(&hello));
        }
        client
    }

    fn poll(&mut self) -> Option<Decision> {
        let (admission, mut cx) = self.parts();
        let link = cx.connections.link_ids().next().unwrap();
        let mut events = Vec::new();
        cx.connections.link_mut(link).receive(&mut events);
        for event in events {
            admission.handle_link_event(&mut cx, ConnectionKey { link, conn: event.conn() }, event);
        }
        admission.run_timers(cx.connections, cx.env.now());
        admission.poll(&mut cx)
    }
}

fn close_reason(client: &mut LocalLink) -> Option<LeaveReason> {
    let mut events = Vec::new();
    client.receive(&mut events);
    let Some(LinkEvent::Closed(_, CloseCause::ByPeer(reason))) = events.last() else { return None };
    read_goodbye(reason)
}

fn with_password(password: &str) -> Option<Hello> {
    Some(Hello { password: Some(password.into()), ..Hello::default() })
}

#[test]
fn only_the_right_password_is_admitted() {
    let mut rig = Rig::new(ServerConfig { password: Some("sesame".into()), ..ServerConfig::default() });
    let mut wrong = rig.dial(with_password("barley"));
    assert!(rig.poll().is_none());
    assert_eq!(close_reason(&mut wrong), Some(LeaveReason::Refused(Refusal::WrongPassword)));

    let mut right = rig.dial(with_password("sesame"));
    assert!(matches!(rig.poll(), Some(Decision::Admit(..))));
    assert_eq!(close_reason(&mut right), None);
}

#[test]
fn a_client_that_waits_for_the_game_counts_against_the_capacity() {
    let mut rig = Rig::new(ServerConfig { max_players: Some(1), ..ServerConfig::default() });
    rig.admission.set_approver(Box::new(|_, _| {}));
    let _first = rig.dial(Some(Hello::default()));
    let Some(Decision::AskGame(approver, request)) = rig.poll() else { panic!("the game was not asked") };
    rig.admission.return_approver(approver);

    let mut second = rig.dial(Some(Hello::default()));
    assert!(rig.poll().is_none());
    assert_eq!(close_reason(&mut second), Some(LeaveReason::Refused(Refusal::Full)));

    request.rename("Ada").accept();
    let Some(Decision::Admit(_, join)) = rig.poll() else { panic!("the approval was lost") };
    assert_eq!(join.approval.name.as_deref(), Some("Ada"));
}

#[test]
fn a_silent_connection_is_closed_and_leaves_nothing_behind() {
    let mut rig = Rig::new(ServerConfig::default());
    let mut silent = rig.dial(None);
    assert!(rig.poll().is_none());
    assert_eq!(rig.admission.next_deadline(), Some(Duration::from_secs(10)));

    testing::advance(&mut rig.env, Duration::from_secs(10));
    assert!(rig.poll().is_none());
    assert_eq!(close_reason(&mut silent), Some(LeaveReason::OverLimit(Limit::HelloTimeout)));
    assert_eq!(rig.admission.table_entries(), 0);
    assert_eq!(rig.connections.table_entries(), 0);
}
