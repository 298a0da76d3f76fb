//! Listing and browsing.

use std::time::Duration;

use farcall::{ClientOptions, ServerOptions};
use farcall_lobby::matchmaker::*;

use crate::rig::*;

#[test]
fn each_filter_narrows_the_list() {
    let mut rig = Rig::new();
    rig.add_server(game("Dunes", 4), ListerOptions::new().tag("map", "sand"));
    rig.add_server(game("Locked", 4).password("x"), ListerOptions::new());
    rig.add_server(game("Full", 1), ListerOptions::new());
    rig.add_server(game("Newer", 4).game("outpost", "2"), ListerOptions::new());
    rig.add_server(game("Échecs", 4).game("chess", "1"), ListerOptions::new());
    rig.run(1.0);
    rig.servers[2].server.hold_seat(Duration::from_secs(60)).unwrap();
    rig.servers[1].lister.as_mut().unwrap().set_tag("map", "ice");
    rig.run(0.5);
    assert_eq!(rig.names(Filter::new()).len(), 5);
    assert_eq!(rig.names(Filter::new().game("chess")), ["Échecs"]);
    assert_eq!(rig.names(Filter::new().name_contains("éCH")), ["Échecs"]);
    assert_eq!(rig.names(Filter::new().tag("map", "ice")), ["Locked"]);
    assert_eq!(rig.names(Filter::new().game("outpost").version("1").not_full().no_password()), ["Dunes"]);
    assert!(matches!(rig.page(Filter::new().game("x".repeat(200))), Err(MatchmakerError::OverLimit { .. })));
}

#[test]
fn a_cursor_holds_while_servers_come_and_go() {
    let mut rig = Rig::new();
    for n in 0..60 {
        rig.add_server(game(&n.to_string(), 4), ListerOptions::new());
    }
    rig.run(1.0);
    let first = rig.page(Filter::new().page_size(1_000)).unwrap();
    assert_eq!(first.listings.len(), 50);
    rig.servers[first.listings[49].status.name.parse::<usize>().unwrap()].lister = None;
    rig.add_server(game("60", 4), ListerOptions::new());
    rig.run(3.0);
    let second = rig.page(Filter::new().after(first.next.unwrap())).unwrap();
    assert_eq!(second.next, None);
    let mut seen: Vec<u32> =
        first.listings.iter().chain(&second.listings).map(|l| l.status.name.parse().unwrap()).collect();
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(0..=60));
}

#[test]
fn a_server_that_stops_or_hangs_vanishes_and_takes_no_twin_with_it() {
    let mut rig = Rig::new();
    for _ in 0..3 {
        rig.add_server(game("twin", 4), ListerOptions::new());
    }
    rig.run(1.0);
    rig.servers[0].lister = None;
    rig.servers[1].is_hung = true;
    assert_eq!(rig.names(Filter::new()).len(), 2);
    rig.run(11.0);
    assert_eq!(rig.names(Filter::new()).len(), 1);
    rig.servers[1].is_hung = false;
    rig.run(1.0);
    assert_eq!(rig.names(Filter::new()).len(), 2);
}

#[test]
fn a_bad_listing_is_refused_once_with_its_cause() {
    let many_tags = (0..17).fold(ListerOptions::new(), |options, n| options.tag(n.to_string(), ""));
    let cases = [
        (game(&"x".repeat(129), 4), ListerOptions::new(), "`name` is over its limit of 128"),
        (game("a\x1b[2J", 4), ListerOptions::new(), "`name` holds a control character"),
        (game("a", 4), ListerOptions::new().tag("map", "\u{202e}"), "`tag` holds a control character"),
        (game("\u{3164}", 4), ListerOptions::new(), "`name` must be given"),
        (game("a", 4), many_tags, "`tags` is over its limit of 16"),
        (ServerOptions::new(), ListerOptions::new(), "`game` must be given"),
        (ServerOptions::new().game("outpost", "1"), quick(), "`max_players` must be given"),
        (game("a", 4), ListerOptions::new().secret("guess"), "this matchmaker lists only servers that give its secret"),
    ];
    for (server, options, cause) in cases {
        let mut rig = Rig::with(MatchmakerOptions::new().listing_secret("sesame"));
        rig.add_server(server, if cause.contains("secret") { options } else { options.secret("sesame") });
        rig.run(5.0);
        let events = &rig.servers[0].events;
        assert!(matches!(&events[..], [ListerEvent::Refused(why)] if why.to_string() == cause), "{events:?}");
        assert!(rig.names(Filter::new()).is_empty());
    }
}

#[test]
fn one_network_lists_only_so_many() {
    let mut rig = Rig::with(MatchmakerOptions::new().listings_per_address(1).listings(2));
    for ip in ["2001:db8::1", "2001:db8::2", "192.0.2.1", "192.0.2.2"] {
        let net = rig.net.clone();
        let dial = move || net.client_from(ip.parse().unwrap(), ClientOptions::new());
        rig.add_server_with(game(ip, 4), ListerOptions::new().connect_with(dial).unwrap());
        rig.run(0.5);
    }
    for (game_server, limit) in [(1, "listings_per_address"), (3, "listings")] {
        assert!(
            matches!(&rig.servers[game_server].events[0], ListerEvent::Refused(MatchmakerError::OverLimit { what, .. }) if what == limit)
        );
    }
    rig.servers[0].lister = None;
    rig.servers[3].lister = None;
    rig.run(3.0);
    assert_eq!(rig.names(Filter::new()), ["192.0.2.1", "2001:db8::2"]);
}

#[test]
fn after_a_crash_the_list_refills_lone_players_queue_again_and_parties_are_told() {
    let mut rig = Rig::new();
    rig.add_server(game("0", 8), quick());
    let alone = rig.queue(1, 2);
    let leader = rig.queue(2, 4);
    rig.net.crash_server(rig.matchmaker.take().unwrap().0);
    rig.run(40.0);
    rig.start(MatchmakerOptions::new());
    rig.run(25.0);
    assert_eq!(rig.names(Filter::new()), ["0"]);
    for member in [leader, leader + 1] {
        assert!(rig.heard[member].contains(&FinderEvent::Unqueued));
        assert!(rig.player(member).party().is_none());
    }
    let other = rig.queue(1, 2);
    rig.run(1.0);
    assert_eq!(rig.matched(), [alone, other]);
}
