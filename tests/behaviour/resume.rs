//! A connection that is lost, and a client that comes back or does not.

use std::time::Instant;

use farcall::{BadNetwork, ClientOptions, Conditions, ConnectionState, LeaveReason, Reason, ServerOptions, prelude::*};

use crate::{game::*, quic, rig::*};

fn cut() -> Conditions {
    Conditions::default().loss(1.0)
}

#[test]
fn after_a_drop_every_call_runs_once_and_the_world_catches_up() {
    let mut rig = Rig::new(1);
    let peer = rig.peer(0);
    let id = rig.server.spawn_for(peer, ship(0));
    let doomed = rig.show(ship(0));
    let on_server = rig.server.inbox::<PeerEvent>();
    let on_client = rig.clients[0].inbox::<PeerEvent>();
    let mut replies = Vec::new();
    for number in 0..400 {
        // The network is cut twice, so that a resumed connection is resumed again.
        let is_cut = (20..150).contains(&(number % 200));
        rig.net.set_conditions(if is_cut { cut() } else { lag(60).jitter(ms(40)).loss(0.2) });
        rig.clients[0].at(id).note(number);
        rig.clients[0].at(id).whisper(number);
        rig.clients[0].at(id).steer(number);
        replies.push(rig.clients[0].within(ms(60_000)).at(id).whoami());
        rig.server.at(id).tell(number);
        rig.server.get_mut(id).unwrap().center[0] = number.min(340) as f32;
        if number == 100 {
            rig.server.despawn(doomed);
            rig.server.spawn(ship(7));
        }
        rig.run(100);
    }
    rig.run(5_000);
    let all = (0..400).collect::<Vec<_>>();
    let ran_there = log(&mut rig.server);
    let ran_here = log(&mut rig.clients[0]);
    assert!(["note", "whisper"].iter().all(|word| numbers(&ran_there, word) == all));
    assert!(["tell", "whisper"].iter().all(|word| numbers(&ran_here, word) == all));
    assert_eq!(numbers(&ran_there, "steer").last(), Some(&399));
    assert!(replies.iter().all(|reply| reply.try_take() == Some(Ok(peer))));
    assert!(rig.clients[0].ids::<Ship>().eq(rig.server.ids()));
    assert!(rig.server.iter::<Ship>().all(|(id, ship)| rig.clients[0].get(id) == Some(ship)));
    for inbox in [on_server, on_client] {
        let heard: Vec<_> = inbox.drain().map(|heard| heard.event).collect();
        assert_eq!(heard, [PeerEvent::Interrupted, PeerEvent::Resumed, PeerEvent::Interrupted, PeerEvent::Resumed]);
    }
}

#[test]
fn a_real_connection_that_is_cut_beyond_the_idle_time_out_resumes() {
    let short = limits(|limits| limits.idle_timeout = ms(1_000));
    let network = BadNetwork::new(lag(5));
    let (mut server, mut client, id) = quic::pair(
        ServerOptions::new().limits(short.clone()),
        ClientOptions::new().limits(short).bad_network(network.clone()),
    );
    let peer = client.peer_id().unwrap();
    let heard = server.inbox::<PeerEvent>();
    let start = Instant::now();
    let mut sent = 0;
    server.set_owner(id, peer);
    let mut was_interrupted = false;
    quic::until(&mut server, &mut client, |server, client| {
        was_interrupted |= client.connection() == ConnectionState::Resuming;
        let is_cut = sent > 50 && (!was_interrupted || start.elapsed() < ms(2_500));
        network.set(if is_cut { cut() } else { lag(5) });
        client.at(id).note(sent);
        server.at(id).tell(sent);
        server.get_mut(id).unwrap().hull += 1;
        server.get_mut(id).unwrap().center[0] += 1.0;
        sent += 1;
        was_interrupted && client.connection() == ConnectionState::Connected
    });
    quic::until(&mut server, &mut client, |server, client| {
        let count = sent as usize;
        server.state::<Log>().0.len() >= count
            && client.state::<Log>().0.len() >= count
            && client.get(id) == server.get(id)
    });
    let all: Vec<_> = (0..sent).collect();
    assert_eq!((numbers(&log(&mut server), "note"), numbers(&log(&mut client), "tell")), (all.clone(), all));
    assert_eq!((client.peer_id(), server.owner(id)), (Some(peer), Some(peer)));
    assert_eq!(heard.drain().next_back().map(|heard| heard.event), Some(PeerEvent::Resumed));
}

#[test]
fn a_change_of_address_goes_unnoticed() {
    use std::net::UdpSocket;

    let mut server = farcall::bind("127.0.0.1:0").unwrap();
    let socket =
        || UdpSocket::bind("127.0.0.1:0").and_then(|socket| socket.set_nonblocking(true).map(|()| socket)).unwrap();
    let front = socket();
    let backs = [socket(), socket()];
    let server_address = server.local_addr();
    let mut client = farcall::connect(front.local_addr().unwrap()).unwrap();
    let id = server.spawn(Game::default());
    let heard = server.inbox::<PeerEvent>();
    let client_address = client.local_addr();
    for (round, back) in (1..).zip(&backs) {
        let reply = client.at(id).next_round();
        // A router that forgets its mapping, and makes a new one from another port.
        quic::until(&mut server, &mut client, |_, _| {
            let mut packet = [0; 2_000];
            for (from, via, to) in [(&front, back, server_address), (back, &front, client_address)] {
                while let Ok(len) = from.recv(&mut packet) {
                    via.send_to(&packet[..len], to).unwrap();
                }
            }
            reply.try_take().is_some_and(|answer| answer == Ok(round))
        });
        assert_eq!(server.stats(client.peer_id().unwrap()).unwrap().address, back.local_addr().ok());
    }
    assert!(matches!(heard.drain().collect::<Vec<_>>()[..], [Heard { event: PeerEvent::Joined { .. }, .. }]));
}

#[test]
fn a_client_that_vanishes_leaves_nothing_behind() {
    let mut rig = Rig::new(0);
    let heard = rig.server.inbox::<PeerEvent>();
    let (hand_over, _responders) = std::sync::mpsc::channel();
    rig.server.handle::<LookUp>(move |_, _, _| {
        let (responder, reply) = Reply::pending();
        hand_over.send(responder).unwrap();
        reply
    });
    let before = rig.server.usage();
    rig.join(ClientOptions::new().name("Ada").player_key("key"));
    let peer = rig.peer(0);
    let room = rig.server.new_room();
    let id = rig.server.spawn_with(farcall::Spawn::new(ship(1)).part(rock(0.0, 0.0)).owner(peer).room(room));
    rig.server.enter_room(peer, room);
    rig.server.set_view(peer, farcall::View::following(id, 10.0));
    rig.server.on::<Hit>(id, |_, _| {});
    rig.server.on::<PeerEvent>(peer, |_, _| {});
    rig.run(50);
    let _owed = rig.clients[0].at(id).look_up(1);
    rig.run(50);
    rig.net.crash_client(rig.clients.remove(0));
    let awaited = rig.server.within(ms(100_000)).at(id).ask_sprite();
    assert_eq!(rig.failure(awaited), Reason::Disconnected(LeaveReason::TimedOut));
    rig.run(50);
    assert_eq!((leaves(&heard), rig.server.usage()), (vec![LeaveReason::TimedOut], before));
}

#[test]
fn beyond_the_grace_period_both_sides_give_up() {
    for (options, client, seconds) in [
        (ServerOptions::new(), ClientOptions::new(), 40),
        (ServerOptions::new().resume_grace(ms(0)), ClientOptions::new(), 10),
        (ServerOptions::new(), ClientOptions::new().never_resume(), 10),
    ] {
        let mut rig = Rig::with(options, 0);
        rig.join(client);
        let heard = rig.server.inbox::<PeerEvent>();
        rig.net.set_conditions(cut());
        let took = rig.until(|rig| {
            rig.server.peers().len() == 0 && matches!(rig.clients[0].connection(), ConnectionState::Closed(_))
        });
        assert_eq!(
            (took.as_secs(), closed(&rig.clients[0]), leaves(&heard)),
            (seconds, LeaveReason::TimedOut, vec![LeaveReason::TimedOut])
        );
    }
}

#[test]
fn one_who_is_kicked_while_away_learns_why_on_its_return() {
    let mut rig = Rig::new(1);
    rig.net.set_conditions(cut());
    rig.run(12_000);
    rig.server.kick(rig.clients[0].peer_id().unwrap(), "away too long");
    rig.net.set_conditions(lag(10));
    rig.run(12_000);
    assert_eq!(closed(&rig.clients[0]), LeaveReason::Kicked("away too long".into()));
}

#[test]
fn nothing_old_reaches_a_restarted_server() {
    let mut rig = Rig::new(1);
    let old = rig.show(ship(1));
    rig.net.set_conditions(lag(200));
    let reply = rig.clients[0].at(old).whoami();
    rig.clients[0].at(old).note(1);
    rig.server.at(old).say("old".into());
    rig.run(10);
    let Rig { clients, server, net } = rig;
    net.crash_server(server);
    let mut rig = Rig { clients, server: net.server(), net };
    rig.server.insert_state(Log::default());
    let new: Vec<_> = (0..10).map(|_| rig.server.spawn(ship(2))).collect();
    assert_eq!(rig.failure(reply), Reason::Disconnected(LeaveReason::ServerClosed));

    let again = rig.dial(ClientOptions::new());
    assert_eq!(rig.clients[again].ids::<Ship>().len(), 0);
    let stale = rig.clients[again].at(old).whoami();
    assert_eq!(rig.failure(stale), Reason::NoTarget);
    assert!(!new.contains(&old));
    assert!(rig.peer(again) != rig.peer(0));
    assert!(log(&mut rig.server).is_empty());
    assert!(log(&mut rig.clients[again]).is_empty());
}

#[test]
fn what_is_kept_for_a_resume_is_let_go_once_it_has_arrived() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    for _ in 0..100 {
        rig.clients[0].at(id).say("x".repeat(10_000));
        rig.run(50);
    }
    assert!(rig.server.stats(rig.peer(0)).unwrap().backlog_bytes < 100_000);
    rig.run(5_000);
    assert_eq!((rig.server.stats(rig.peer(0)).unwrap().backlog_bytes, rig.clients[0].stats().backlog_bytes), (0, 0));
}
