//! Real sockets, on loopback.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use farcall::{BadNetwork, ClientOptions, ConnectionState, ErrorKind, LeaveReason, Reason, ServerOptions, prelude::*};

use crate::{game::*, rig::*};

/// Polls both until the test passes.
#[track_caller]
pub(crate) fn until(server: &mut Server, client: &mut Client, mut test: impl FnMut(&mut Server, &mut Client) -> bool) {
    let start = Instant::now();
    while !test(server, client) {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened: {:?}", client.connection());
        server.poll();
        server.flush();
        client.poll();
        client.flush();
        server.wait(ms(2));
    }
}

/// A connected pair, and a ship that the client sees.
pub(crate) fn pair(server: ServerOptions, client: ClientOptions) -> (Server, Client, Id<Ship>) {
    let mut server = server.bind("127.0.0.1:0").unwrap();
    let mut client = client.connect(server.invite()).unwrap();
    server.insert_state(Log::default());
    client.insert_state(Log::default());
    let id = server.spawn(ship(1));
    until(&mut server, &mut client, |_, client| client.connection() == ConnectionState::Connected);
    (server, client, id)
}

/// Runs a server with a `Game` on a thread of its own, for as long as `body` takes.
pub(crate) fn with_server<R>(mut server: Server, body: impl FnOnce() -> R) -> R {
    server.spawn(Game::default());
    let stop = Arc::new(AtomicBool::new(false));
    let stopped = stop.clone();
    let (polled, was_polled) = std::sync::mpsc::channel();
    let thread = thread::spawn(move || {
        while !stopped.load(Ordering::Relaxed) {
            server.poll();
            let _ = polled.send(());
            server.flush();
            server.wait(ms(10));
        }
    });
    was_polled.recv().unwrap();
    let result = body();
    stop.store(true, Ordering::Relaxed);
    thread.join().unwrap();
    result
}

fn first_round(mut client: Client) -> Result<u32, farcall::CallError> {
    let reply = client.at(Game::ID).next_round();
    client.block_on(reply)
}

#[test]
fn a_server_is_reached_by_invite_address_or_name_however_it_was_pasted() {
    let server = farcall::bind(([127, 0, 0, 1], 0)).unwrap();
    let invite = server.invite();
    let address = server.local_addr();
    let texts =
        [format!(" \"{}\"\r\n", invite.to_uppercase()), address.to_string(), format!("LocalHost:{}", address.port())];
    let rounds = with_server(server, || texts.map(|text| first_round(farcall::connect(text).unwrap()).unwrap()));
    assert_eq!(rounds, [1, 2, 3]);
}

#[test]
fn ipv6_works_where_the_machine_has_it() {
    if std::net::UdpSocket::bind("[::1]:0").is_err() {
        return eprintln!("skipped: this machine has no IPv6");
    }
    let server = farcall::bind("[::1]:0").unwrap();
    let client = farcall::connect(server.invite()).unwrap();
    assert_eq!(with_server(server, || first_round(client)), Ok(1));
}

#[test]
fn a_bare_address_needs_an_opt_in_and_the_error_says_how() {
    // This fails before a socket is made.
    let error = farcall::connect("203.0.113.7:4433").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Trust);
    assert!(error.to_string().contains("trust_on_first_use"), "{error}");
    assert!(error.to_string().contains("invite"), "{error}");
}

#[test]
fn an_invite_outlasts_a_restart_only_with_an_identity_file() {
    let folder = tempfile::tempdir().unwrap();
    let kept = || ServerOptions::new().identity_file(folder.path().join("identity"));
    let server = kept().bind("127.0.0.1:0").unwrap();
    let invite = server.invite();
    let address = server.local_addr();
    drop(server);
    let join = || first_round(farcall::connect(&invite).unwrap());
    assert_eq!(with_server(kept().bind(address).unwrap(), join), Ok(1));
    let error = with_server(farcall::bind(address).unwrap(), join).unwrap_err();
    assert!(matches!(error.reason(), Reason::NotConnected(LeaveReason::Unreachable(_))), "{error}");
}

#[test]
fn dropping_either_side_delivers_what_was_called_and_says_goodbye() {
    let (mut server, mut client, id) = pair(ServerOptions::new(), ClientOptions::new());
    let peers = server.inbox::<PeerEvent>();
    for number in 0..1_000 {
        client.at(id).note(number);
    }
    drop(client);
    let mut client = farcall::connect(server.invite()).unwrap();
    client.insert_state(Log::default());
    until(&mut server, &mut client, |server, client| client.get(id).is_some() && server.peers().len() == 1);
    assert_eq!(numbers(&log(&mut server), "note"), (0..1_000).collect::<Vec<_>>());
    assert_eq!(leaves(&peers), [LeaveReason::Left]);

    let address = server.local_addr();
    for number in 0..1_000 {
        server.at(id).whisper(number);
    }
    server.get_mut(id).unwrap().center = [1.0, 2.0];
    drop(server);
    let mut successor = farcall::bind(address).expect("the port is free");
    until(&mut successor, &mut client, |_, client| matches!(client.connection(), ConnectionState::Closed(_)));
    assert_eq!((numbers(&log(&mut client), "whisper").len(), closed(&client)), (1_000, LeaveReason::ServerClosed));
    assert_eq!(client.get(id).unwrap().center, [1.0, 2.0]);
}

#[test]
fn a_client_that_is_dropped_at_once_still_delivers_its_calls() {
    let server = farcall::bind("127.0.0.1:0").unwrap();
    let invite = server.invite();
    let round = with_server(server, || {
        drop(farcall::connect(&invite).unwrap().at(Game::ID).next_round());
        first_round(farcall::connect(&invite).unwrap())
    });
    assert_eq!(round, Ok(2));
}

#[test]
fn the_byte_totals_outlast_the_connection() {
    let (mut server, mut client, _) = pair(ServerOptions::new(), ClientOptions::new());
    let before = client.stats();
    server.kick(client.peer_id().unwrap(), "bye");
    until(&mut server, &mut client, |_, client| matches!(client.connection(), ConnectionState::Closed(_)));
    assert!(before.bytes_sent > 0 && client.stats().bytes_sent >= before.bytes_sent);
    assert!(client.stats().bytes_received > before.bytes_received);
}

#[test]
fn a_connection_survives_a_stall_of_twice_the_idle_time_out() {
    let short = limits(|limits| limits.idle_timeout = ms(1_500));
    let (mut server, mut client, id) =
        pair(ServerOptions::new().limits(short.clone()), ClientOptions::new().limits(short));
    let on_server = server.inbox::<PeerEvent>();
    let on_client = client.inbox::<PeerEvent>();
    for number in 0..2 {
        client.at(id).note(number);
        server.at(id).whisper(number);
        client.flush();
        server.flush();
        thread::sleep(ms(if number == 0 { 3_000 } else { 0 }));
    }
    until(&mut server, &mut client, |server, client| {
        server.state::<Log>().0.len() == 4 && client.state::<Log>().0.len() == 2
    });
    assert_eq!((numbers(&log(&mut server), "note"), numbers(&log(&mut client), "whisper")), (vec![0, 1], vec![0, 1]));
    assert_eq!(on_server.drain().len() + on_client.drain().len(), 0);
}

#[test]
fn block_on_fails_where_this_thread_is_the_servers() {
    let (_server, mut client, id) = pair(ServerOptions::new(), ClientOptions::new());
    let reply = client.at(id).whoami();
    assert_eq!(client.block_on(reply).unwrap_err().reason(), &Reason::WouldDeadlock);
}

#[test]
fn an_async_program_can_await_a_reply() {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let mut server = farcall::bind("127.0.0.1:0").unwrap();
        server.spawn(Game::default());
        let mut client = farcall::connect(server.invite()).unwrap();
        let reply = client.at(Game::ID).next_round();
        tokio::spawn(async move {
            loop {
                server.poll();
                server.flush();
                server.ready().await;
            }
        });
        tokio::spawn(async move {
            loop {
                client.poll();
                client.flush();
                client.ready().await;
            }
        });
        assert_eq!(reply.await, Ok(1));
    });
}

#[test]
fn a_real_connection_can_be_made_to_feel_bad() {
    let network = BadNetwork::new(lag(60).jitter(ms(10)).loss(0.1));
    let (mut server, mut client, id) = pair(ServerOptions::new(), ClientOptions::new().bad_network(network));
    let start = Instant::now();
    let reply = client.at(id).whoami();
    until(&mut server, &mut client, |_, _| reply.try_take().is_some());
    assert!(start.elapsed() >= ms(120));
    assert!(client.stats().round_trip >= ms(100));
}

#[test]
fn a_handshake_beyond_the_limit_is_refused() {
    let options = farcall::ServerOptions::new().limits(crate::rig::limits(|limits| limits.pending_handshakes = 1));
    let mut server = options.bind("127.0.0.1:0").unwrap();
    // The lag makes each handshake slow enough to overlap with the others.
    let slow = farcall::ClientOptions::new().bad_network(farcall::BadNetwork::new(crate::rig::lag(200)));
    let mut clients: Vec<_> = (0..8).map(|_| slow.clone().connect(server.invite()).unwrap()).collect();
    while clients.iter().any(|client| client.connection() == farcall::ConnectionState::Connecting) {
        server.poll();
        server.flush();
        server.wait(crate::rig::ms(5));
        for client in &mut clients {
            client.poll();
        }
    }
    let refused = clients.iter().filter(|client| format!("{:?}", client.connection()).contains("`pending_handshakes`"));
    assert!((1..8).contains(&refused.count()), "{clients:?}");
}
