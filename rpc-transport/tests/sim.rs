//! Checks that the simulated link behaves as the `Link` trait requires.

mod common;

use bytes::Bytes;
use common::{FIRST, Side, ms, noise};
use farcall_core::{
    Limits,
    internal::link::{CloseCause, ConnId, LINGER},
};
use farcall_transport::{Conditions, sim::Network};

fn lossy() -> Conditions {
    Conditions::default().delay(ms(30)).jitter(ms(20)).loss(0.2)
}

fn pair(seed: u64, conditions: Conditions) -> (Network, Side, Side) {
    let net = Network::new(seed);
    net.set_conditions(conditions);
    let mut server = Side::new(net.listen(&Limits::default()));
    let mut client = Side::new(net.dial(&Limits::default()));
    client.until_open();
    server.until_open();
    (net, server, client)
}

#[test]
fn a_perfect_network_takes_no_time() {
    let (net, mut server, mut client) = pair(1, Conditions::default());
    client.send(0, 0, "hello");
    server.poll();
    assert_eq!((&server.lanes[0][..], net.now()), (&b"hello"[..], ms(0)));
    assert_eq!(server.link.stats(FIRST).address, Some(client.link.local_addr()));
}

#[test]
fn a_close_delivers_in_order_under_loss_after_the_link_is_dropped() {
    let (_net, mut server, mut client) = pair(2, lossy());
    server.link.pause(FIRST, 3, true);
    client.send(0, 0, noise(100_000));
    client.send(3, 0, noise(50_000));
    client.link.close(FIRST, "bye".into(), true);
    drop(client);
    assert_eq!(server.until_closed(), CloseCause::ByPeer("bye".into()));
    assert!(server.lanes[0] == noise(100_000));
    assert!(server.lanes[3] == noise(50_000));
}

#[test]
fn a_seed_decides_the_run_and_no_datagram_comes_twice() {
    let run = |seed| {
        let (net, mut server, mut client) = pair(seed, lossy());
        for n in 0..200 {
            client.link.send_datagram(FIRST, vec![n].into());
        }
        client.link.commit();
        net.advance(ms(500));
        server.poll();
        server.datagrams
    };
    assert_eq!(run(3), run(3));
    assert_ne!(run(3), run(4));
    let mut numbers: Vec<u8> = run(3).iter().map(|(bytes, _)| bytes[0]).collect();
    assert!(!numbers.is_sorted());
    assert!((100..200).contains(&numbers.len()));
    numbers.sort();
    assert!(numbers.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn a_paused_lane_holds_its_sender_back_and_no_other_lane() {
    let (net, mut server, mut client) = pair(5, Conditions::default());
    server.link.pause(FIRST, 1, true);
    client.send(1, 0, noise(3 << 20));
    client.send(0, 0, "main");
    net.advance(ms(60_000));
    server.poll();
    assert_eq!((client.queued(), server.lanes[0].len(), server.lanes[1].len()), (2 << 20, 4, 0));
    server.link.pause(FIRST, 1, false);
    server.until(|server| server.lanes[1].len() == 3 << 20);
}

#[test]
fn a_narrow_line_serves_the_higher_priority_and_equals_in_turn() {
    let (net, mut server, mut client) = pair(6, Conditions::default().bandwidth(1_000_000));
    client.send(1, -1, noise(500_000));
    client.send(2, -1, noise(500_000));
    client.send(0, 0, "urgent");
    net.advance(ms(20));
    server.poll();
    assert_eq!(server.lanes[0], b"urgent");
    net.advance(ms(980));
    server.poll();
    assert!(server.lanes[1..3].iter().all(|lane| (58_000..63_000).contains(&lane.len())));
}

#[test]
fn datagrams_that_wait_too_long_are_dropped() {
    let (net, mut server, mut client) = pair(7, Conditions::default().bandwidth(1_000_000));
    for _ in 0..100 {
        client.link.send_datagram(FIRST, noise(1_000));
    }
    client.link.commit();
    net.advance(ms(50));
    assert_eq!(client.link.backpressure(FIRST).datagram_wait, ms(50));
    net.advance(ms(2_000));
    server.poll();
    let waited = client.link.backpressure(FIRST).datagram_wait;
    assert_eq!(server.datagrams.len(), 13);
    assert!((ms(100)..ms(110)).contains(&waited), "the wait ends when the datagrams expire: {waited:?}");
    net.advance(ms(2_000));
    assert_eq!(client.link.backpressure(FIRST).datagram_wait, waited);
}

#[test]
fn a_short_outage_is_survived_and_a_long_one_loses_both_sides() {
    let (net, mut server, mut client) = pair(8, lossy());
    let address = client.link.local_addr();
    let cut = lossy().loss(1.0);
    net.set_conditions_for(address, cut);
    client.send(0, 0, "late");
    net.advance(ms(9_000));
    net.set_conditions_for(address, lossy());
    net.advance(ms(60_000));
    server.poll();
    assert!(server.lanes[0] == b"late");
    assert!(server.closed.is_empty());
    net.set_conditions_for(address, cut);
    assert_eq!((server.until_closed(), client.until_closed()), (CloseCause::Lost, CloseCause::Lost));
}

#[test]
fn a_crashed_server_says_nothing_and_a_restarted_one_can_be_dialled() {
    let (net, server, mut client) = pair(9, Conditions::default());
    net.crash(server.link.local_addr());
    drop(server);
    assert_eq!(client.until_closed(), CloseCause::Lost);
    client.link.redial();
    assert!(matches!(client.until_closed(), CloseCause::Unreachable(_)));
    let _server = net.listen(&Limits::default());
    client.link.redial();
    client.poll();
    assert_eq!(client.opened, [FIRST, ConnId(2)]);
}

#[test]
fn a_peer_that_does_not_read_cannot_hold_up_a_close() {
    let (net, mut server, mut client) = pair(10, Conditions::default());
    server.send(0, 0, noise(2 << 20));
    server.link.close(FIRST, Bytes::new(), true);
    server.link.commit();
    net.advance(LINGER);
    client.poll();
    assert_eq!(client.closed.len(), 1);
}
