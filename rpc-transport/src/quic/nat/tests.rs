//! Tests with a host and a guest that lie to the matchmaker.

use std::{
    net::{SocketAddr, UdpSocket},
    time::Duration,
};

use farcall_core::{Limits, internal::link::Link};
use quinn::{Connection, Endpoint};
use tokio::time::{sleep, timeout};

use super::messages::{self, Found, Order, Outcome, Registration, Request, Wanted};
use crate::{
    Invite, ListenConfig, QuicLink, TurnServer, address::Address, listen, quic::connector::Connector,
    trust::policy::Policy,
};

fn run(test: impl AsyncFnOnce(&QuicLink)) {
    let turn_server = Some(TurnServer { address: "127.0.0.1".into(), secret: "secret".into() });
    let matchmaker =
        listen("127.0.0.1:0", ListenConfig { issues_codes: true, turn_server, ..Default::default() }).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { timeout(Duration::from_secs(60), test(&matchmaker)).await.unwrap() });
}

async fn connect(matchmaker: &QuicLink) -> (Endpoint, Connection) {
    let endpoint = Endpoint::client("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = Address::Ip(matchmaker.local_addr());
    let connector = Connector::to_matchmaker(endpoint.clone(), address, Policy::Anyone, &Limits::default());
    (endpoint, connector.connect().await.unwrap())
}

async fn register(matchmaker: &QuicLink, local: &str) -> (Connection, Wanted) {
    let (_, host) = connect(matchmaker).await;
    host.set_max_concurrent_bi_streams(4u32.into());
    let registration =
        Registration { secret: [1; 16], fingerprint: [2; 32], web_key: None, local: local.parse().unwrap() };
    messages::send(&host, &Request::Register(registration)).await.unwrap();
    let code = messages::receive_answer(&host).await.unwrap();
    (host, Wanted::Code(code))
}

async fn answer_order(host: &Connection, answer: &impl serde::Serialize) -> Order {
    let (send, receive) = host.accept_bi().await.unwrap();
    let order = messages::read(receive).await.unwrap();
    messages::write(send, answer).await.unwrap();
    order
}

#[test]
fn a_host_is_told_only_the_address_that_a_guests_handshake_has_proved() {
    run(async |matchmaker| {
        let (host, code) = register(matchmaker, "192.168.1.2:1").await;
        let (endpoint, guest) = connect(matchmaker).await;
        let proven = endpoint.local_addr().unwrap();
        // To the matchmaker, this move looks like a packet with a forged sender.
        sleep(Duration::from_millis(200)).await;
        endpoint.rebind(UdpSocket::bind("127.0.0.1:0").unwrap()).unwrap();
        messages::send(&guest, &Request::Find(code)).await.unwrap();
        assert!(matches!(answer_order(&host, &()).await, Order::Punch { guest } if guest == proven));
        assert!(matches!(answer_order(&host, &()).await, Order::Relay { guest, .. } if guest == proven));
    });
}

#[test]
fn a_host_cannot_aim_its_guests_at_another_machine() {
    run(async |matchmaker| {
        let (host, code) = register(matchmaker, "192.0.2.1:53").await;
        let (_, guest) = connect(matchmaker).await;
        messages::send(&guest, &Request::Find(code)).await.unwrap();
        answer_order(&host, &()).await;
        answer_order(&host, &Outcome::<SocketAddr>::Ok("192.0.2.1:53".parse().unwrap())).await;
        assert_eq!(messages::receive_answer::<Found>(&guest).await.unwrap().local, None);
        let why = messages::receive_answer::<SocketAddr>(&guest).await.unwrap_err();
        assert!(why.contains("another machine"), "{why}");
    });
}

#[test]
fn a_request_that_is_too_large_ends_the_connection() {
    run(async |matchmaker| {
        let (_, guest) = connect(matchmaker).await;
        let _ = messages::send(&guest, &Request::Find(Wanted::Code("3".repeat(5_000)))).await;
        assert!(messages::receive::<Outcome<Found>>(&guest).await.is_err());
    });
}

#[test]
fn an_invite_through_a_matchmaker_has_its_parts_in_this_order() {
    let line = include_str!("../../../tests/samples/matchmaker-invite-1.txt").lines().nth(1).unwrap();
    let invite: Invite = line.parse().unwrap();
    let via = invite.via.unwrap();
    assert_eq!([invite.fingerprint.unwrap().0[0], via.host_id[0], via.matchmaker.unwrap().0[0]], [0, 32, 48]);
}
