//! Checks on loopback that the QUIC link behaves as the `Link` trait requires.

mod common;

use std::{net::UdpSocket, thread, time::Instant};

use common::{FIRST, Side, ms, noise};
use farcall_core::{
    Limits,
    internal::link::{CloseCause, ConnId, DATAGRAM_BYTES, LINGER},
};
use farcall_transport::{BadNetwork, Conditions, DialConfig, Identity, Invite, ListenConfig, dial, listen};

fn serve(config: ListenConfig) -> Side {
    Side::new(listen("127.0.0.1:0", config).unwrap())
}

fn connect(target: &str) -> Side {
    Side::new(dial(target, DialConfig::default()).unwrap())
}

fn pair(server: ListenConfig, client: DialConfig) -> (Side, Side) {
    let mut server = serve(server);
    let mut client = Side::new(dial(&server.link.invite(None), client).unwrap());
    client.until_open();
    server.until_open();
    (server, client)
}

fn plain_pair() -> (Side, Side) {
    pair(ListenConfig::default(), DialConfig::default())
}

fn through(network: &BadNetwork) -> DialConfig {
    DialConfig { conditions: Some(network.clone()), ..Default::default() }
}

fn limits(change: impl FnOnce(&mut Limits)) -> Limits {
    let mut limits = Limits::default();
    change(&mut limits);
    limits
}

#[test]
fn lanes_arrive_in_order_under_loss() {
    let network = BadNetwork::new(Conditions::default().delay(ms(2)).jitter(ms(3)).loss(0.1));
    let (mut server, mut client) = pair(ListenConfig::default(), through(&network));
    for lane in 0..16 {
        client.send(lane, 0, noise(5_000 + usize::from(lane)));
    }
    server.until(|server| (0..16).all(|lane| server.lanes[lane] == noise(5_000 + lane)));
    assert!(client.link.stats(FIRST).packets_lost > 0);
}

#[test]
fn a_burst_of_the_largest_datagrams_arrives() {
    let (mut server, mut client) = plain_pair();
    for _ in 0..10 {
        server.link.send_datagram(FIRST, noise(DATAGRAM_BYTES));
    }
    server.link.commit();
    client.until(|client| client.datagrams.len() == 10);
    assert_eq!(server.link.stats(FIRST).address, Some(client.link.local_addr()));
}

#[test]
fn a_paused_lane_holds_its_sender_back_and_no_other_lane() {
    let (mut server, mut client) = plain_pair();
    server.link.pause(FIRST, 1, true);
    client.send(1, 0, noise(4 << 20));
    thread::sleep(ms(500));
    client.send(0, 0, "main");
    server.until(|server| server.lanes[0] == b"main");
    assert!(client.queued() >= 3 << 20);
    assert!(server.lanes[1].is_empty());
    server.link.pause(FIRST, 1, false);
    server.until(|server| server.lanes[1].len() == 4 << 20);
    assert!(server.lanes[1] == noise(4 << 20));
}

#[test]
fn bulk_on_a_narrow_line_does_not_hold_up_a_higher_priority() {
    let network = BadNetwork::new(Conditions::default().bandwidth(1_000_000));
    let (mut server, mut client) = pair(ListenConfig::default(), through(&network));
    server.send(1, -1, noise(4 << 20));
    client.until(|client| client.lanes[1].len() > 50_000);
    server.send(0, 0, "urgent");
    client.until(|client| client.lanes[0] == b"urgent");
    assert!(client.lanes[1].len() < 400_000);
    assert!(server.queued() > 3 << 20);
    server.link.close(FIRST, "".into(), false);
}

#[test]
fn a_drop_delivers_the_data_and_the_close_reason_and_frees_the_port() {
    let (mut server, mut client) = plain_pair();
    let address = server.link.local_addr();
    client.link.pause(FIRST, 2, true);
    server.send(0, 0, noise(300_000));
    server.send(2, 0, noise(200_000));
    server.link.close(FIRST, "bye".into(), true);
    let start = Instant::now();
    drop(server);
    assert!(start.elapsed() < LINGER * 3 / 4);
    UdpSocket::bind(address).unwrap();
    assert_eq!(client.until_closed(), CloseCause::ByPeer("bye".into()));
    assert!(client.lanes[0] == noise(300_000));
    assert!(client.lanes[2] == noise(200_000));
}

#[test]
fn a_dead_peer_cannot_hold_up_a_drop() {
    let network = BadNetwork::default();
    let (mut server, _client) = pair(ListenConfig::default(), through(&network));
    let address = server.link.local_addr();
    network.set(Conditions::default().loss(1.0));
    server.send(0, 0, "unheard");
    let start = Instant::now();
    drop(server);
    assert!(start.elapsed() < LINGER * 2);
    UdpSocket::bind(address).unwrap();
}

#[test]
fn a_stall_is_survived_and_a_cut_cable_is_not() {
    let network = BadNetwork::default();
    let limits = limits(|limits| limits.idle_timeout = ms(1_000));
    let (mut server, mut client) = pair(ListenConfig { limits, ..Default::default() }, through(&network));
    thread::sleep(ms(2_500));
    client.send(0, 0, "back");
    server.until(|server| server.lanes[0] == b"back");
    network.set(Conditions::default().loss(1.0));
    assert_eq!((server.until_closed(), client.until_closed()), (CloseCause::Lost, CloseCause::Lost));
}

#[test]
fn a_restarted_server_resets_its_old_client_and_takes_it_back() {
    let folder = tempfile::tempdir().unwrap();
    let limits = limits(|limits| limits.idle_timeout = ms(120_000));
    let config = ListenConfig {
        identity: Identity::File(folder.path().join("key")),
        limits: limits.clone(),
        ..Default::default()
    };
    let network = BadNetwork::default();
    let first = ListenConfig { conditions: Some(network.clone()), ..config.clone() };
    let (mut server, mut client) = pair(first, DialConfig { limits, ..Default::default() });
    client.send(0, 0, "hello");
    server.until(|server| !server.lanes[0].is_empty());
    thread::sleep(ms(100));
    let address = server.link.local_addr().to_string();
    network.set(Conditions::default().loss(1.0));
    server.link.close(FIRST, "".into(), false);
    drop(server);
    let _server = listen(&address, config).unwrap();
    client.send(0, 0, noise(100));
    assert_eq!(client.until_closed(), CloseCause::Lost);
    client.link.redial();
    client.until(|client| client.opened == [FIRST, ConnId(1)]);
}

#[test]
fn localhost_reaches_a_server_of_either_family_without_waiting_for_the_other() {
    let config = DialConfig { limits: limits(|limits| limits.connect_timeout = ms(25_000)), ..Default::default() };
    for address in ["127.0.0.1:0", "[::1]:0"].into_iter().filter(|address| UdpSocket::bind(address).is_ok()) {
        let server = Side::new(listen(address, ListenConfig::default()).unwrap());
        let start = Instant::now();
        Side::new(dial(&format!("localhost:{}", server.link.local_addr().port()), config.clone()).unwrap())
            .until_open();
        // The second family is tried after 250 ms. The rest of the bound is for a busy machine.
        assert!(start.elapsed() < ms(2_000), "{address} took {:?}", start.elapsed());
        connect(&server.link.invite(None)).until_open();
    }
}

#[test]
fn another_servers_fingerprint_is_rejected() {
    let server = serve(ListenConfig::default());
    let other = serve(ListenConfig::default());
    let invite =
        other.link.invite(None).parse::<Invite>().unwrap().with_address(&server.link.local_addr().to_string()).unwrap();
    let mut client = connect(&invite.to_string());
    assert!(matches!(client.until_closed(), CloseCause::Rejected(why) if why.contains("new invite")));
    assert!(client.opened.is_empty());
}

#[test]
fn a_silent_address_is_unreachable() {
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let config = DialConfig { limits: limits(|limits| limits.connect_timeout = ms(200)), ..Default::default() };
    let mut client = Side::new(dial(&silent.local_addr().unwrap().to_string(), config).unwrap());
    assert!(matches!(client.until_closed(), CloseCause::Unreachable(_)));
}

#[test]
fn churn_during_a_stall_is_refused_until_the_game_polls() {
    let limits = limits(|limits| {
        limits.connections_per_address = 1;
        limits.pending_handshakes = 3;
    });
    let mut server = serve(ListenConfig { limits, ..Default::default() });
    let invite = server.link.invite(None);
    for _ in 0..17 {
        connect(&invite).until_open();
    }
    assert!(
        matches!(connect(&invite).until_closed(), CloseCause::Unreachable(why) if why.contains("connections_per_address"))
    );
    server.until(|server| server.closed.len() == 17);
    connect(&invite).until_open();
}

#[test]
fn a_client_knows_when_its_thread_is_the_one_that_polls_the_server() {
    let (mut server, client) = plain_pair();
    assert!(client.link.starves_server());
    thread::scope(|scope| scope.spawn(|| server.poll()).join().unwrap());
    assert!(!client.link.starves_server());
}

#[test]
fn links_work_inside_an_async_runtime() {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let (mut server, mut client) = plain_pair();
        client.send(0, 0, "last words");
        drop(client);
        assert!(matches!(server.until_closed(), CloseCause::ByPeer(_)));
        assert_eq!(server.lanes[0], b"last words");
    });
}

#[test]
fn the_ipv6_wildcard_takes_ipv4_clients_too() {
    if UdpSocket::bind("[::1]:0").is_err() {
        return;
    }
    let mut server = Side::new(listen("[::]:0", ListenConfig::default()).unwrap());
    assert!(!server.link.invite(None).contains("[::]"));
    let client = connect(&format!("127.0.0.1:{}", server.link.local_addr().port()));
    server.until_open();
    assert_eq!(server.link.stats(FIRST).address, Some(client.link.local_addr()));
    assert!(client.link.starves_server());
}
