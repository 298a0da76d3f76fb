//! Who may call what, where it runs, and what happens when it goes wrong.

use farcall::{Call, ClientOptions, Limit, Reason, ServerOptions, prelude::*};

use crate::{
    game::*,
    raw::{self, Raw},
    rig::*,
};

#[test]
fn a_broadcast_runs_on_the_server_and_then_everywhere_with_its_caller() {
    let mut rig = Rig::new(2);
    let id = rig.show(ship(10));
    let heard = rig.clients[1].inbox::<Said>();
    rig.clients[0].at(id).say("hi".into());
    assert!(log(&mut rig.clients[0]).is_empty());
    rig.run(50);
    assert_eq!(log(&mut rig.server), ["say hi at 10"]);
    assert_eq!([0, 1].map(|client| log(&mut rig.clients[client])), [["say hi at 10"], ["say hi at 10"]]);
    assert_eq!(heard.drain().map(|heard| heard.caller).collect::<Vec<_>>(), [rig.peer(0)]);
}

#[test]
fn a_call_to_a_peer_goes_to_the_owner_or_to_the_one_named() {
    let mut rig = Rig::new(2);
    let owner = rig.peer(0);
    let other = rig.peer(1);
    let faults_heard = rig.server.inbox::<Fault>();
    let id = rig.server.spawn_for(owner, ship(1));
    let unowned = rig.server.spawn(ship(1));
    rig.server.at(id).tell(1);
    rig.server.to(other).at(id).tell(2);
    rig.server.at(unowned).tell(3);
    rig.run(50);
    assert_eq!([0, 1].map(|client| log(&mut rig.clients[client])), [["tell 1"], ["tell 2"]]);
    assert_eq!(faults(&faults_heard), [("Ship.tell".into(), Reason::NoRecipient)]);

    rig.clients[0].get_mut(id).unwrap().sprite = 5;
    let reply = rig.server.at(id).ask_sprite();
    assert_eq!(rig.finish(reply), Ok(5));
}

#[test]
fn the_caller_is_the_connection_and_the_server_may_always_call() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(0));
    let reply = rig.clients[0].at(id).whoami();
    assert_eq!(rig.finish(reply), Ok(rig.peer(0)));
    assert_eq!(rig.server.at(id).whoami().try_take(), Some(Ok(PeerId::SERVER)));
    assert_eq!(rig.server.at(id).board().try_take(), Some(Ok(true)));
    assert_eq!(rig.server.at(id).refit().try_take(), Some(Ok(100)));
}

#[test]
fn allow_if_is_asked_first() {
    let mut rig = Rig::new(1);
    let afloat = rig.show(ship(1));
    let sunk = rig.show(ship(0));
    let replies = [afloat, sunk].map(|id| rig.clients[0].at(id).board());
    let results = replies.map(|reply| rig.finish(reply).map_err(|error| error.reason().clone()));
    assert_eq!(results, [Ok(true), Err(Reason::NotAllowed)]);
}

#[test]
fn rate_caps_each_peer_by_itself() {
    let mut rig = Rig::new(2);
    let id = rig.show(ship(1));
    let replies = [0, 0, 0, 1].map(|client| rig.clients[client].at(id).horn());
    let results = replies.map(|reply| rig.finish(reply).map_err(|error| error.reason().clone()));
    assert_eq!(results, [Ok(true), Ok(true), Err(Reason::OverLimit(Limit::Rate)), Ok(true)]);
    rig.run(500);
    let reply = rig.clients[0].at(id).horn();
    assert_eq!(rig.finish(reply), Ok(true));
}

#[test]
fn a_hand_written_client_is_refused_on_arrival() {
    let mut rig = Rig::new(1);
    let mut raw = Raw::join(&mut rig);
    let heard = rig.server.inbox::<Fault>();
    let theirs = rig.server.spawn_for(rig.clients[0].peer_id().unwrap(), Ship { ammo: 1, ..ship(5) });
    let room = rig.server.new_room();
    let unseen = rig.server.spawn_with(farcall::Spawn::new(ship(5)).room(room));
    let health = rig.show(Health::default());
    let frames = [
        raw::call("Ship.fire", theirs, &rmp_serde::to_vec(&(theirs,)).unwrap()),
        raw::call("Ship.refit", theirs, &[0x90]),
        raw::call("Ship.tell", theirs, &[0x91, 1]),
        raw::call("Ship.note", unseen, &[0x91, 1]),
        raw::call("Ship.note", health, &[0x91, 2]),
        raw::call("Ship.note", theirs, &[0x91, 3]),
    ];
    raw.send(&raw::batch(&frames.concat()));
    rig.run(50);
    let reasons: Vec<_> = faults(&heard).into_iter().map(|(_, reason)| reason).collect();
    assert_eq!(
        reasons,
        [Reason::NotOwner, Reason::WrongDirection, Reason::WrongDirection, Reason::NoTarget, Reason::NoTarget]
    );
    assert_eq!(log(&mut rig.server), ["note 3"]);
    assert_eq!(rig.server.get(theirs), Some(&Ship { ammo: 1, ..ship(5) }));
}

#[test]
fn a_call_that_crosses_a_despawn_fails_and_kicks_nobody() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let heard = rig.clients[0].inbox::<Fault>();
    rig.clients[0].at(id).note(1);
    let reply = rig.clients[0].at(id).whoami();
    rig.server.despawn(id);
    let error = rig.finish(reply).unwrap_err();
    assert_eq!((error.reason(), error.may_have_run()), (&Reason::NoTarget, false));
    assert_eq!(faults(&heard), [("Ship.note".into(), Reason::NoTarget)]);
    assert!(log(&mut rig.server).is_empty());
    assert_eq!(rig.server.peers().len(), 1);
}

#[test]
fn a_held_call_reaches_none_of_the_objects_that_follow_its_target() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let reply = rig.clients[0].at(id).whoami();
    rig.server.despawn(id);
    for _ in 0..100_000 {
        rig.server.spawn(ship(1));
    }
    assert_eq!(rig.failure(reply), Reason::NoTarget);
}

#[test]
fn calls_in_a_handler_run_in_order_after_it() {
    let mut rig = Rig::new(0);
    let id = rig.server.spawn(Ship { ammo: 1, ..ship(1) });
    let victim = rig.server.spawn(ship(30));
    rig.server.on_any::<Fired>(|world, _| log!(world, "heard"));
    assert_eq!(
        rig.server.at(id).fire(id).try_take(),
        Some(Ok(Err("no such ship".into()))),
        "the running object is absent"
    );
    assert_eq!(rig.server.at(id).fire(victim).try_take(), Some(Ok(Ok(0))));
    assert_eq!(log(&mut rig.server), ["heard", "fired, and the victim is at Some(30)", "heard", "hit 10"]);
    assert_eq!(rig.server.get(victim), None);
}

#[test]
fn handlers_that_call_each_other_for_ever_are_named_and_stopped() {
    for copies in [1, 2] {
        let mut rig = Rig::with(ServerOptions::new().limits(limits(|limits| limits.chain_calls = 5_000)), 1);
        let heard = rig.server.inbox::<Fault>();
        rig.show(Game::default());
        // A listener that answers the fault by starting the chain of calls again must not keep the chain going either.
        rig.server.on_any::<Fault>(move |world, _| world.at(Game::ID).ping(copies));
        rig.clients[0].at(Game::ID).ping(copies);
        let next = rig.clients[0].at(Game::ID).next_round();
        assert_eq!(rig.finish(next), Ok(1));
        let text = heard.drain().next().unwrap().event.to_string();
        assert!(text.contains("test.Game.ping"), "{text}");
        assert!(text.contains("test.Game.pong"), "{text}");
    }
}

#[test]
fn listeners_that_feed_themselves_are_stopped() {
    let mut rig = Rig::with(ServerOptions::new().limits(limits(|limits| limits.chain_calls = 2_000)), 0);
    let heard = rig.server.inbox::<Fault>();
    rig.server.on_any::<Lifecycle<Health>>(|world, _| {
        for _ in 0..2 {
            world.spawn(Health::default());
        }
    });
    rig.server.spawn(Health::default());
    rig.server.poll();
    assert!(matches!(faults(&heard)[..], [(_, Reason::Runaway(_))]));
}

#[test]
fn after_a_panic_the_object_is_back_and_the_next_call_runs() {
    let mut rig = Rig::new(2);
    let id = rig.show(ship(5));
    let on_server = rig.server.inbox::<Fault>();
    let on_other = rig.clients[1].inbox::<Fault>();
    rig.clients[0].at(id).explode();
    let failed = rig.clients[0].at(id).misfire();
    rig.clients[0].at(id).note(1);
    let error = rig.finish(failed).unwrap_err();
    assert!(matches!(error.reason(), Reason::Panicked(_)));
    assert!(error.may_have_run());
    assert!(!error.to_string().contains("secret"));
    assert_eq!(log(&mut rig.server), ["note 1"]);
    assert_eq!(
        on_server
            .drain()
            .filter(|heard| matches!(&heard.event, Fault::Panicked(error) if error.to_string().contains("secret")))
            .count(),
        2
    );
    assert_eq!(faults(&on_other), [], "the broadcast was skipped");
    assert_eq!(rig.clients[1].get(id).unwrap().hull, -1);
}

#[test]
fn a_body_can_be_supplied_at_run_time() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(5));
    let reply = rig.clients[0].at(id).loot(2);
    assert_eq!(rig.failure(reply), Reason::NoHandler);
    rig.server.handle::<Loot>(|ship, cx, Loot { chest }| {
        ship.hull += 1;
        chest * 10 + u32::from(cx.caller() != PeerId::SERVER)
    });
    let reply = rig.clients[0].emit(id, Loot { chest: 2 });
    assert_eq!(rig.finish(reply), Ok(21));
    assert_eq!(rig.clients[0].get(id).unwrap().hull, 6);
}

#[test]
fn calls_made_before_admission_wait_for_it() {
    let mut rig = Rig::new(0);
    rig.net.set_conditions(lag(100));
    rig.server.spawn(Game::default());
    let client = rig.dial(ClientOptions::new());
    let replies = [(); 3].map(|()| rig.clients[client].at(Game::ID).next_round());
    assert_eq!(replies.map(|reply| rig.finish(reply).unwrap()), [1, 2, 3]);
}

#[test]
fn state_can_be_lent_to_one_poll() {
    struct Score(std::rc::Rc<u32>, u32);
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    rig.server.handle::<Loot>(|_, cx, _| *cx.state::<Score>().0);
    rig.server.on_any::<Loot>(|world, _| world.state::<Score>().1 += 1);
    let reply = rig.clients[0].at(id).loot(0);
    rig.clients[0].flush();
    let mut score = Score(7.into(), 0);
    rig.server.poll_with(&mut score);
    assert_eq!((rig.finish(reply), score.1), (Ok(7), 1));
}

#[test]
fn one_poll_runs_all_that_has_arrived() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let replies: Vec<_> = (0..500).map(|_| rig.clients[0].at(id).whoami()).collect();
    rig.clients[0].flush();
    rig.server.poll();
    rig.server.flush();
    rig.clients[0].poll();
    assert!(replies.iter().all(|reply| reply.try_take() == Some(Ok(rig.peer(0)))));
}

#[test]
fn the_hosts_own_client_is_treated_as_a_remote_one() {
    let script = |is_local: bool| {
        let mut rig =
            Rig::with(ServerOptions::new().password("open").limits(limits(|limits| limits.message_bytes = 2_000)), 0);
        let client = if is_local {
            rig.server.local_client()
        } else {
            rig.net.client_with(ClientOptions::new().password("open")).unwrap()
        };
        rig.add(client);
        let client = &mut rig.clients[0];
        client.on_any::<Fault>(|world, heard| log!(world, "{}", heard.event));
        client.on_any::<ShipEvent>(|world, heard| log!(world, "{:?} by {:?}", heard.event, heard.caller));
        client.on_any::<Lifecycle<Ship>>(|world, heard| log!(world, "{:?}", heard.event));
        rig.run(100);
        let mine = rig.server.spawn_for(rig.clients[0].peer_id().unwrap(), Ship { ammo: 1, ..ship(9) });
        let theirs = rig.show(ship(5));
        let client = &mut rig.clients[0];
        client.at(mine).hit(1);
        client.at(mine).say("x".repeat(2_000));
        client.at(mine).spark(1, vec![0; 1_100]);
        let _ = (client.at(theirs).fire(mine), client.at(mine).fire(theirs), client.at(mine).misfire());
        let by_name = client.send(Call::new(mine, "refit", ()).unwrap()).unwrap();
        log!(client, "{:?}", by_name.try_take());
        client.get_mut(mine).unwrap().hull = 77;
        rig.run(100);
        (log(&mut rig.clients[0]), log(&mut rig.server), rig.clients[0].get(mine).unwrap().hull)
    };
    let local = script(true);
    assert_eq!(local, script(false));
    for expected in
        ["message_bytes", "unreliable_bytes", "only the object's owner", "from that side", "panicked", "Gone"]
    {
        assert!(local.0.iter().any(|line| line.contains(expected)), "{expected} in {local:?}");
    }
}
