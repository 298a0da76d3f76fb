//! Queues, parties and seats.

use std::{collections::HashMap, time::Duration};

use farcall::Conditions;
use farcall_lobby::matchmaker::*;

use crate::rig::*;

#[test]
fn a_thousand_players_each_get_one_seat_and_no_server_is_overfilled() {
    let mut rig = Rig::new();
    rig.net.set_conditions(Conditions::default().delay(Duration::from_millis(20)).jitter(Duration::from_millis(40)));
    // The servers have room for exactly 250 matches. Each has two spare seats, which the matchmaker must not use.
    for n in 0..25 {
        rig.add_server(game(&n.to_string(), 42), quick());
    }
    for _ in 0..1_000 {
        rig.add_player();
    }
    // The first 450 players form fifty parties each of two, three and four. The other players queue alone.
    let parties: Vec<_> =
        (0..50).flat_map(|n| [n * 9..n * 9 + 2, n * 9 + 2..n * 9 + 5, n * 9 + 5..n * 9 + 9]).collect();
    for party in &parties {
        rig.player(party.start).create_party();
    }
    rig.run(1.5);
    for party in &parties {
        let code = rig.player(party.start).party().unwrap().code().to_owned();
        for member in party.clone().skip(1) {
            rig.player(member).join_party(&code);
        }
    }
    rig.run(0.5);
    for party in &parties {
        rig.player(party.start).queue("brawl", 4);
    }
    for player in 450..1_000 {
        rig.player(player).queue("brawl", 4);
    }
    rig.run(3.0);
    for player in 0..1_000 {
        for seat in rig.seats(player) {
            rig.join(player, &seat);
        }
    }
    rig.run(1.0);

    let mut places = HashMap::new();
    let mut sizes = HashMap::<_, u32>::new();
    for game_server in &rig.servers {
        assert_eq!(game_server.server.status().players, 40);
        assert_eq!(game_server.server.status().held_seats, 0);
        assert_eq!(game_server.events.iter().filter(|event| matches!(event, ListerEvent::Matched(_))).count(), 10);
        for peer in game_server.server.peers() {
            let player: usize = game_server.server.peer_name(peer).unwrap().parse().unwrap();
            let place = game_server.lister.as_ref().unwrap().placement(&game_server.server, peer).unwrap();
            assert_eq!(Vec::from_iter(rig.seats(player).iter().map(Assignment::match_id)), [place.match_id]);
            assert!(places.insert(player, place).is_none());
            *sizes.entry(place.match_id).or_default() += 1;
        }
    }
    assert_eq!(places.len(), 1_000);
    assert_eq!(sizes.len(), 250);
    assert!(sizes.values().all(|&size| size == 4));
    for party in parties {
        assert_eq!(places.values().filter(|place| **place == places[&party.start]).count(), party.len());
        assert!(party.clone().all(|member| places[&member] == places[&party.start]));
    }
}

#[test]
fn the_oldest_go_first_and_one_who_fits_no_match_holds_up_nobody() {
    let mut rig = Rig::new();
    rig.add_server(game("0", 4), quick());
    let odd = rig.queue(1, 4);
    let pair = rig.queue(2, 4);
    let other_pair = rig.queue(2, 4);
    rig.run(1.0);
    assert_eq!(rig.matched(), [pair, pair + 1, other_pair, other_pair + 1]);
    let four = rig.queue(4, 4);
    let three = rig.queue(3, 4);
    rig.add_server(game("1", 4), quick());
    rig.run(1.0);
    assert_eq!([odd, three, four].map(|player| rig.seats(player).len()), [1, 1, 0]);
}

#[test]
fn only_a_server_of_the_same_build_that_opted_in_gets_a_match() {
    let mut rig = Rig::new();
    rig.add_server(game("0", 4), ListerOptions::new());
    rig.add_server(game("1", 4).game("outpost", "2"), quick());
    rig.add_server(game("2", 4), ListerOptions::new().quick_match("race"));
    rig.add_server(game("3", 4), quick());
    rig.servers[3].lister.as_mut().unwrap().set_taking_matches(false);
    let player = rig.queue(1, 1);
    rig.run(3.0);
    assert_eq!(rig.heard[player], [FinderEvent::Queued]);
    rig.servers[3].lister.as_mut().unwrap().set_taking_matches(true);
    rig.run(1.0);
    let seat = &rig.seats(player)[0];
    assert_eq!(seat.server().status.name, "3");
    assert!(!format!("{:?}", rig.heard).contains(seat.invite()));
}

/// Sets up two matched players. Server 0 has been asked to hold their seats, but it hangs. Server 1 has room too.
fn rig_with_hung_server() -> Rig {
    let mut rig = Rig::new();
    rig.add_server(game("0", 2), quick());
    rig.add_server(game("1", 8), quick());
    rig.run(1.0);
    rig.servers[0].is_hung = true;
    assert_eq!([rig.queue(1, 2), rig.queue(1, 2)], [0, 1]);
    assert!(rig.matched().is_empty());
    rig
}

#[test]
fn players_go_elsewhere_when_a_server_refuses_is_silent_or_is_lost() {
    for fate in ["refuses", "silent", "lost"] {
        let mut rig = rig_with_hung_server();
        match fate {
            "refuses" => rig.servers[0].is_hung = rig.servers[0].server.hold_seat(Duration::from_secs(60)).is_none(),
            "silent" => rig.run(3.0),
            _ => rig.servers[0].lister = None,
        }
        rig.run(1.0);
        rig.servers[0].is_hung = false;
        rig.run(1.0);
        for player in [0, 1] {
            assert!(matches!(&rig.seats(player)[..], [seat] if seat.server().status.name == "1"), "{fate}");
        }
        assert_eq!(rig.servers[0].server.status().held_seats, u32::from(fate == "refuses"));
        assert_eq!(rig.servers[0].events, [ListerEvent::Listed]);
    }
}

#[test]
fn one_who_leaves_while_seats_are_being_held_strands_nobody() {
    for cancels in [true, false] {
        let mut rig = rig_with_hung_server();
        let next = rig.queue(1, 3);
        let last = rig.queue(1, 3);
        if cancels {
            rig.player(0).cancel()
        } else {
            rig.players[0] = None
        }
        rig.run(0.5);
        rig.servers[0].is_hung = false;
        rig.run(0.5);
        assert_eq!(rig.servers[0].server.status().held_seats, 0);
        rig.player(next).queue("brawl", 2);
        rig.run(1.0);
        assert_eq!(rig.matched(), [1, next], "{last} waits for another size");
        assert_eq!(rig.heard[0].contains(&FinderEvent::Unqueued), cancels);
    }
}

#[test]
fn a_seat_that_nobody_takes_lapses_and_a_taken_one_is_remembered() {
    let mut rig = Rig::new();
    rig.add_server(game("0", 2).password("x"), quick().seat_time(Duration::from_secs(3)));
    let leader = rig.queue(2, 2);
    rig.run(0.5);
    rig.join(leader, &rig.seats(leader)[0]);
    rig.run(6.0);
    let GameServer { server, lister, .. } = &rig.servers[0];
    assert_eq!(server.status().held_seats, 0);
    assert!(lister.as_ref().unwrap().placement(server, server.peers().next().unwrap()).is_some());
}

#[test]
fn queueing_every_frame_until_matched_takes_one_seat() {
    let mut rig = Rig::new();
    rig.net.set_conditions(Conditions::default().delay(Duration::from_millis(80)));
    rig.add_server(game("0", 8), quick());
    let player = rig.add_player();
    for _ in 0..100 {
        if rig.matched().is_empty() {
            rig.player(player).queue("brawl", 1);
        }
        rig.run(0.05);
    }
    assert_eq!(rig.seats(player).len(), 1);
    assert_eq!(rig.servers[0].server.status().held_seats, 1);
}

#[test]
fn a_party_whose_leader_leaves_is_unqueued_and_has_a_new_one() {
    let mut rig = Rig::new();
    let leader = rig.queue(3, 4);
    rig.players[leader] = None;
    rig.run(0.5);
    assert!(rig.heard[leader + 2].contains(&FinderEvent::Unqueued));
    let party = rig.player(leader + 1).party().unwrap();
    assert_eq!(party.size(), 2);
    assert!(party.is_leader());
}

#[test]
fn a_bad_request_is_refused_with_its_cause() {
    let mut rig = Rig::with(MatchmakerOptions::new().party_size(2).queue_entries(1));
    let leader = rig.queue(2, 4);
    let alone = rig.add_player();
    let newer = rig.add_player_of("2");
    let code = rig.player(leader).party().unwrap().code().to_owned();
    let mut refused = |player: usize, request: &dyn Fn(&mut Finder), cause: &str| {
        request(rig.player(player));
        rig.run(0.5);
        let last = rig.heard[player].pop();
        assert!(matches!(&last, Some(FinderEvent::Refused(why)) if why.to_string().contains(cause)), "{last:?}");
    };
    refused(alone, &|finder| finder.join_party(&code), "`party_size` is over its limit of 2");
    refused(alone, &|finder| finder.join_party("nonsense"), "no party");
    refused(newer, &|finder| finder.join_party(&code), "no party");
    refused(alone, &|finder| finder.queue("brawl", 4), "`queue_entries`");
    refused(alone, &|finder| finder.queue("brawl", 65), "`match_size` is over");
    refused(alone, &|finder| finder.queue("brawl", 0), "`match_size` must");
    refused(alone, &|finder| finder.queue("a\nb", 4), "`mode` holds a control");
    refused(leader + 1, &|finder| finder.queue("brawl", 4), "leader");
    refused(leader, &|finder| finder.queue("brawl", 1), "more players than the match");
}
