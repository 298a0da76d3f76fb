//! Logging in: a player reaches the right zone, once, as the right account.

use std::time::Duration;

use farcall::{ClientOptions, ConnectionState, LeaveReason, Limits, Refusal, ServerOptions};
use farcall_cluster::InZone;

use crate::{game::*, rig::*};

on_both!(
    a_login_anywhere_leads_to_the_zone_that_holds_the_account,
    a_second_login_replaces_the_first_and_loses_nothing,
    of_many_logins_at_once_one_plays,
    an_expired_pass_is_worth_nothing,
    a_kick_ends_the_worth_of_a_pass,
    a_second_login_keeps_its_seat_in_a_full_zone,
    with_no_approval_a_player_key_is_the_account,
    a_client_gives_up_on_a_zone_that_stays_dead,
);

fn closed(rig: &mut Rig, client: usize) -> LeaveReason {
    rig.until(
        |rig| if let ConnectionState::Closed(reason) = rig.clients[client].connection() { Some(reason) } else { None },
    )
}

fn a_login_anywhere_leads_to_the_zone_that_holds_the_account(mut rig: Rig) {
    rig.start("north");
    rig.start_with("full", rig.options("full").server(ServerOptions::new().max_players(0)));
    rig.start_with("chat", rig.options("chat").service());
    let (_, hero) = rig.join("ada'); DROP TABLE x; --", "north");
    for door in ["full", "chat"] {
        rig.clients.clear();
        let client = rig.dial("ada'); DROP TABLE x; --", door);
        assert_eq!(rig.until_in(client, "north"), hero);
    }
    let peer = rig.clients[0].peer_id().unwrap();
    let north = rig.zone("north");
    assert_eq!(north.peer_account(peer), Some("ada'); DROP TABLE x; --"));
    rig.zones.remove("full");
    let newcomer = rig.dial("bob", "chat");
    rig.until_in(newcomer, "north");
    rig.until(|rig| rig.zone("chat").zones().iter().find(|zone| zone.name == "north" && zone.players == 2).map(drop));
}

fn a_second_login_replaces_the_first_and_loses_nothing(mut rig: Rig) {
    rig.start("north");
    rig.start("south");
    let (first, hero) = rig.join("ada", "north");
    rig.zone("north").get_mut(hero).unwrap().bag = vec![1];
    let second = rig.dial("ada", "south");
    assert_eq!((rig.until_in(second, "north"), closed(&mut rig, first)), (hero, LeaveReason::Replaced));
    assert_eq!(rig.items(), [1]);
}

fn of_many_logins_at_once_one_plays(mut rig: Rig) {
    rig.start("north");
    rig.start("south");
    for number in 0..10 {
        rig.dial("ada", ["north", "south"][number % 2]);
    }
    let count = |rig: &Rig, state: &ConnectionState| rig.clients.iter().filter(|it| it.connection() == *state).count();
    let wanted = [(ConnectionState::Connected, 1), (ConnectionState::Closed(LeaveReason::Replaced), 9)];
    rig.until(|rig| wanted.iter().all(|(state, wanted)| count(rig, state) == *wanted).then_some(()));
    rig.zones.clear();
    assert_eq!(rig.sql().count("farcall_objects"), 1);
}

fn an_expired_pass_is_worth_nothing(mut rig: Rig) {
    rig.start_with("north", rig.options("north").pass_lifetime(Duration::ZERO));
    rig.start("south").approve_with(|_, request| request.refuse("who are you?"));
    let (ada, hero) = rig.join("ada", "north");
    drop(rig.clients[ada].at(hero).travel("south".into()));
    assert_eq!(closed(&mut rig, ada), LeaveReason::Refused(Refusal::Denied("who are you?".into())));
}

fn a_kick_ends_the_worth_of_a_pass(mut rig: Rig) {
    rig.start("north");
    rig.start("south");
    let (first, hero) = rig.join("ada", "north");
    let reply = rig.clients[first].at(hero).travel("south".into());
    rig.outcome(reply).unwrap().unwrap();
    // This client holds a pass. It is no longer polled, so it cannot show the pass yet.
    let traveller = rig.clients.remove(first);
    let second = rig.dial("ada", "south");
    let _ = rig.until_in(0, "south");
    let peer = rig.clients[second].peer_id().unwrap();
    rig.zone("south").approve_with(|_, request| request.refuse("no longer welcome"));
    rig.zone("south").kick(peer, "cheating");
    closed(&mut rig, second);
    rig.clients.push(traveller);
    assert_eq!(closed(&mut rig, 1), LeaveReason::Refused(Refusal::Denied("no longer welcome".into())));
}

fn a_second_login_keeps_its_seat_in_a_full_zone(mut rig: Rig) {
    rig.start_with("north", rig.options("north").server(ServerOptions::new().max_players(1)));
    let (first, hero) = rig.join("ada", "north");
    let mut sql = rig.sql();
    sql.run("BEGIN IMMEDIATE; UPDATE farcall_zones SET players = players");
    let second = rig.dial("ada", "north");
    closed(&mut rig, first);
    let stranger = rig.dial("bob", "north");
    rig.until(|rig| (rig.approvals("north") == 3).then_some(()));
    sql.run("COMMIT");
    assert_eq!(
        (rig.until_in(second, "north"), closed(&mut rig, stranger)),
        (hero, LeaveReason::Refused(Refusal::Full))
    );
}

fn with_no_approval_a_player_key_is_the_account(mut rig: Rig) {
    let zone = rig.options("north").start("127.0.0.1:0").unwrap();
    let invite = zone.invite();
    rig.zones.insert("north", zone);
    rig.clients.push(farcall::connect(&invite).unwrap());
    assert!(closed(&mut rig, 0).to_string().contains("`player_key`"));
    rig.clients.push(ClientOptions::new().player_key("hunter2").connect(&invite).unwrap());
    let peer = rig.until(|rig| rig.clients[1].peer_id());
    let hero = rig.zone("north").spawn_for(peer, Hero::default());
    rig.clients[1] = ClientOptions::new().player_key("hunter2").connect(&invite).unwrap();
    assert_eq!(rig.until_in(1, "north"), hero);
    assert_eq!(rig.sql().count("farcall_accounts WHERE name LIKE 'key-%' AND name NOT LIKE '%hunter2%'"), 1);

    rig.zone("north").approve_with(|_, request| request.account("a\0b").accept());
    rig.clients[0] = farcall::connect(&invite).unwrap();
    assert!(closed(&mut rig, 0).to_string().contains("no control characters"));
}

fn a_client_gives_up_on_a_zone_that_stays_dead(mut rig: Rig) {
    let mut limits = Limits::default();
    (limits.rejoin_timeout, limits.connect_timeout) = (Duration::from_millis(500), Duration::from_secs(1));
    let options = ClientOptions::new().credentials(farcall::Value::new("ada").unwrap()).limits(limits);
    let invite = rig.start("north").invite();
    rig.clients.push(options.connect(invite).unwrap());
    rig.until_in(0, "north");
    rig.crash("north");
    assert!(closed(&mut rig, 0).to_string().contains("`rejoin_timeout`"));
}
