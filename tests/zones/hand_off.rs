//! A player crosses from one zone to another.

use farcall::{ClientOptions, GoneReason, LeaveReason, Playback, ServerOptions, Spawn, Value, prelude::*};
use farcall_cluster::{HandOffError, InZone};

use crate::{game::*, rig::*};

on_both!(
    a_player_crosses_with_all_that_it_owns,
    a_zone_that_cannot_take_the_player_is_refused_beforehand,
    an_item_moved_in_the_frame_of_a_hand_off_exists_once,
    something_made_for_a_player_who_has_crossed_stays_in_the_zone,
    a_recording_follows_the_player_and_holds_no_pass,
);

fn a_player_crosses_with_all_that_it_owns(mut rig: Rig) {
    rig.start("north").spawn(loot(1));
    rig.start("south");
    let (ada, hero) = rig.join("ada", "north");
    let peer = rig.clients[ada].peer_id().unwrap();
    let heard = rig.clients[ada].inbox::<PeerEvent>();
    let north = rig.zone("north");
    let carried = north.spawn_with(Spawn::new(loot(2)).owner(peer).part(Glow(3)));
    let fleeting = north.spawn_for(peer, Glow(4));
    north.get_mut(hero).unwrap().secret = 7;
    let left = north.inbox::<PeerEvent>();
    let lives = north.inbox::<Lifecycle<Loot>>();

    let reply = rig.clients[ada].at(hero).travel("south".into());
    assert_eq!(rig.outcome(reply), Ok(Ok(())));
    rig.until(|rig| rig.clients[ada].peer_id().is_none().then_some(()));
    let made_on_the_way = rig.clients[ada].at(hero).count();
    assert_eq!((rig.until_in(ada, "south"), rig.outcome(made_on_the_way)), (hero, Ok(0)));

    let events: Vec<_> = heard.drain().map(|heard| heard.event).collect();
    assert!(
        matches!(&events[..], [PeerEvent::Moving { to: Some(to), .. }, PeerEvent::Joined { .. }] if to == "south"),
        "{events:?}"
    );
    assert!(matches!(left.drain().next().unwrap().event, PeerEvent::Left { reason: LeaveReason::Moved(_), .. }));
    assert!(matches!(lives.drain().next().unwrap().event, Lifecycle::Gone { reason: GoneReason::Stored, .. }));
    let client = &rig.clients[ada];
    assert_eq!((client.server_name(), client.ids::<Loot>().collect::<Vec<_>>()), (Some("south"), vec![carried]));
    assert_eq!((client.get(carried.cast()), client.get(fleeting)), (Some(&Glow(3)), None));
    assert_eq!((rig.zone("south").get(hero).unwrap().secret, rig.items()), (7, vec![1, 2]));
    assert_eq!(rig.approvals("south"), 0, "its pass says who it is");
}

fn a_zone_that_cannot_take_the_player_is_refused_beforehand(mut rig: Rig) {
    rig.start("north");
    rig.start_with("full", rig.options("full").server(ServerOptions::new().max_players(1)));
    rig.start_with("chat", rig.options("chat").service());
    for name in ["closed", "silent", "namesake"] {
        rig.start(name);
    }
    rig.zones.remove("closed");
    rig.stalled.push("silent");
    rig.join("bob", "full");
    rig.zone("namesake").approve_with(|_, request| request.account("another").rename("ADA").accept());
    rig.join("eve", "namesake");
    let (ada, hero) = rig.join("ada", "north");
    let peer = rig.clients[ada].peer_id();
    for (to, why) in [
        ("full", HandOffError::Full),
        ("closed", HandOffError::Down),
        ("silent", HandOffError::Down),
        ("namesake", HandOffError::NameTaken),
        ("chat", HandOffError::NoSuchZone),
        ("nowhere", HandOffError::NoSuchZone),
        ("north", HandOffError::Already),
    ] {
        let reply = rig.clients[ada].at(hero).travel(to.into());
        assert_eq!(rig.outcome(reply), Ok(Err(why)), "{to}");
    }
    // The stalled zone now grants the seat, but too late, so the player must stay.
    rig.stalled.clear();
    rig.commit("silent");
    let reply = rig.clients[ada].at(hero).count();
    assert_eq!((rig.outcome(reply), rig.clients[ada].peer_id()), (Ok(0), peer));
    let reply = rig.zone("north").hand_off(PeerId::SERVER, "full");
    assert_eq!(rig.outcome(reply), Ok(Err(HandOffError::NoPlayer)));
}

fn an_item_moved_in_the_frame_of_a_hand_off_exists_once(mut rig: Rig) {
    rig.start("north");
    rig.start("south");
    let (ada, hers) = rig.join("ada", "north");
    let (bob, his) = rig.join("bob", "north");
    let [her, him] = [ada, bob].map(|client| rig.clients[client].peer_id().unwrap());
    let north = rig.zone("north");
    north.get_mut(hers).unwrap().bag = vec![1, 2];
    let given = north.spawn_for(her, loot(3));
    let taken = north.spawn_for(him, loot(4));
    let stored = north.spawn(loot(5));
    rig.commit("north");
    // This listener is the last code that can change her objects.
    rig.zone("north").on::<PeerEvent>(her, move |world, _| {
        let [traded, dropped] = std::mem::take(&mut world.get_mut(hers).unwrap().bag)[..] else { panic!() };
        world.get_mut(his).unwrap().bag.push(traded);
        world.spawn(loot(dropped));
        world.set_owner(given, him);
    });
    let north = rig.zone("north");
    drop(north.hand_off(her, "south"));
    north.set_owner(taken, her);
    north.despawn(stored);
    north.spawn_for(her, loot(5));
    rig.until_in(ada, "south");
    rig.crash("north");
    rig.start("north");
    rig.until_in(bob, "north");
    assert_eq!(rig.items(), [1, 2, 3, 4, 5]);
    assert_eq!(rig.clients[ada].ids::<Loot>().len(), 2);
}

fn something_made_for_a_player_who_has_crossed_stays_in_the_zone(mut rig: Rig) {
    rig.start("north");
    rig.start("south");
    let (ada, _) = rig.join("ada", "north");
    let peer = rig.clients[ada].peer_id().unwrap();
    rig.zone("north").on::<PeerEvent>(peer, move |world, _| _ = world.spawn_for(peer, loot(1)));
    drop(rig.zone("north").hand_off(peer, "south"));
    rig.until_in(ada, "south");
    assert_eq!(rig.sql().count("farcall_objects WHERE holder = 'zone:north'"), 1);
    assert_eq!((rig.items(), rig.zone("north").ids::<Loot>().len()), (vec![1], 1));
}

fn a_recording_follows_the_player_and_holds_no_pass(mut rig: Rig) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("r");
    let [northern, southern] = ["north", "south"].map(|name| rig.start(name).spawn(loot(1)));
    let options = ClientOptions::new().credentials(Value::new("ada").unwrap()).record(&path);
    rig.clients.push(options.connect(rig.zones["north"].invite()).unwrap());
    let hero = rig.until_in(0, "north");
    drop(rig.clients[0].at(hero).travel("south".into()));
    rig.until_in(0, "south");

    let playback = Playback::open(&path).unwrap();
    let mut client = playback.client().unwrap();
    let mut seen = Vec::new();
    playback.set_paused(true);
    let lives = client.inbox::<Lifecycle<Loot>>();
    playback.advance(playback.length());
    for _ in 0..2 {
        client.poll();
    }
    seen.extend(lives.drain().filter(|heard| matches!(heard.event, Lifecycle::Appeared)).map(|heard| heard.target));
    assert_eq!((seen, client.ids::<Loot>().len(), client.mine()), (vec![northern, southern], 1, Some(hero)));
    assert!(!std::fs::read(path).unwrap().windows(7).any(|it| it == b"invites"));
}
