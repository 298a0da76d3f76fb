//! Listeners and inboxes.

use farcall::{ClientOptions, GoneReason, LeaveReason, Reason, prelude::*};

use crate::{game::*, rig::*};

#[test]
fn emitting_and_calling_both_fire_the_listeners_wherever_the_method_runs() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let on_server = rig.server.inbox::<Moved>();
    let on_client = rig.clients[0].inbox::<Moved>();
    rig.server.emit(id, Moved { center: [1.0, 2.0] });
    assert_eq!(rig.server.get(id).unwrap().center, [1.0, 2.0], "it has run already");
    rig.server.at(id).set_center([3.0, 4.0]);
    rig.run(50);
    for inbox in [on_server, on_client] {
        let heard: Vec<_> = inbox.drain().map(|heard| (heard.target, heard.caller, heard.event.center)).collect();
        assert_eq!(heard, [(id, PeerId::SERVER, [1.0, 2.0]), (id, PeerId::SERVER, [3.0, 4.0])]);
    }
}

#[test]
fn a_listener_hears_one_object_or_all_until_it_is_cancelled() {
    let mut rig = Rig::new(0);
    let one = rig.server.spawn(ship(1));
    let other = rig.server.spawn(ship(2));
    let on_any = rig.server.on_any::<Renamed>(|world, heard| log!(world, "any {}", heard.event.name));
    rig.server.on::<Renamed>(one, |world, heard| log!(world, "one {}", heard.event.name));
    rig.server.at(one).rename("a".into());
    rig.server.at(other).rename("b".into());
    assert_eq!((rig.server.cancel(on_any), rig.server.cancel(on_any)), (true, false));
    rig.server.at(one).rename("c".into());
    assert_eq!(log(&mut rig.server), ["any a", "one a", "any b", "one c"]);
}

#[test]
fn listeners_go_with_their_object_and_inboxes_when_they_are_dropped() {
    let mut rig = Rig::new(0);
    let id = rig.server.spawn(ship(1));
    drop(rig.server.inbox::<Lifecycle<Ship>>());
    rig.server
        .on::<Lifecycle<Ship>>(id, |world, heard| log!(world, "{}", matches!(heard.event, Lifecycle::Gone { .. })));
    rig.server.despawn(id);
    rig.server.on::<Hit>(id, |_, _| {});
    rig.server.poll();
    assert_eq!((log(&mut rig.server), rig.server.usage().listeners), (vec!["true".into()], 0));
}

#[test]
fn a_category_gives_all_of_a_types_events_in_order() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    let all = rig.clients[0].inbox::<ShipEvent>();
    rig.server.at(id).hit(1);
    rig.server.at(id).rename("b".into());
    rig.server.at(id).hit(2);
    rig.run(50);
    let heard: Vec<_> = all.drain().map(|heard| format!("{:?}", heard.event)).collect();
    assert_eq!(heard, ["Hit { damage: 1 }", "Renamed { name: \"b\" }", "Hit { damage: 2 }"]);
}

#[test]
fn lifecycle_tells_both_sides_what_changed_and_the_last_value() {
    let mut rig = Rig::new(1);
    let inboxes = [rig.server.inbox::<Lifecycle<Ship>>(), rig.clients[0].inbox::<Lifecycle<Ship>>()];
    let id = rig.show(ship(1));
    *rig.server.get_mut(id).unwrap() = Ship { name: "b".into(), sprite: 8, ..ship(2) };
    rig.run(50);
    rig.clients[0].get_mut(id).unwrap().sprite = 8;
    rig.server.despawn(id);
    rig.run(50);
    for inbox in inboxes {
        let heard: Vec<_> = inbox.drain().map(|heard| heard.event).collect();
        let [Lifecycle::Appeared, Lifecycle::Changed { fields, .. }, Lifecycle::Gone { reason: why, last, .. }] =
            &heard[..]
        else {
            panic!("{heard:?}")
        };
        assert_eq!(fields.names().collect::<Vec<_>>(), ["name", "hull"]);
        assert_eq!((*why, last.hull, last.sprite), (GoneReason::Despawned, 2, 8));
    }
}

#[test]
fn both_sides_hear_a_peer_join_and_leave() {
    let mut rig = Rig::new(0);
    let on_server = rig.server.inbox::<PeerEvent>();
    rig.dial(ClientOptions::new().name("Ada"));
    let on_client = rig.clients[0].inbox::<PeerEvent>();
    rig.run(50);
    let peer = rig.peer(0);
    let id = rig.server.spawn_for(peer, ship(1));
    rig.server
        .on::<PeerEvent>(peer, move |world, _| log!(world, "{} {:?}", world.get(id).is_some(), world.peer_name(peer)));
    rig.clients[0].disconnect();
    rig.run(50);
    for inbox in [on_server, on_client] {
        let heard: Vec<_> = inbox.drain().collect();
        assert!(heard.iter().all(|heard| heard.target == peer));
        assert!(matches!(&heard[0].event, PeerEvent::Joined { name, .. } if name == "Ada"));
        assert!(matches!(&heard[1..], [Heard { event: PeerEvent::Left { reason: LeaveReason::Left, .. }, .. }]));
    }
    assert_eq!(log(&mut rig.server), ["true Some(\"Ada\")"], "a listener can still read the leaver's objects");
    assert_eq!(rig.server.get(id), None);
}

#[test]
fn a_panicking_listener_is_reported_and_stops_nothing() {
    let mut rig = Rig::new(0);
    let id = rig.server.spawn(ship(1));
    let heard = rig.server.inbox::<Fault>();
    rig.server.on_any::<Hit>(|_, _| panic!("oops"));
    rig.server.on_any::<Fault>(|_, _| panic!("again"));
    rig.server.on_any::<Hit>(|world, _| log!(world, "still heard"));
    rig.server.at(id).hit(1);
    assert_eq!(log(&mut rig.server), ["hit 1", "still heard"]);
    let [(name, reason)] = &faults(&heard)[..] else { panic!("there must be one fault") };
    assert!(name.ends_with("Hit"));
    assert_eq!(*reason, Reason::Panicked("oops".into()));
}

#[test]
fn no_closure_runs_outside_a_poll_or_a_call() {
    let mut rig = Rig::new(1);
    rig.server.on_any::<Lifecycle<Ship>>(|world, _| log!(world, "heard"));
    let id = rig.server.spawn(ship(1));
    rig.server.get_mut(id).unwrap().hull = 2;
    rig.server.flush();
    rig.server.despawn(id);
    assert!(log(&mut rig.server).is_empty());
    let before = rig.net.now();
    rig.server.wait(ms(500));
    assert_eq!(rig.net.now(), before, "there is work, so it does not sleep");
    rig.server.poll();
    assert_eq!(log(&mut rig.server).len(), 3);
}

#[test]
fn a_listener_that_acts_on_an_object_does_not_overtake_that_objects_earlier_events() {
    let mut rig = Rig::new(0);
    let heard = rig.server.inbox::<Lifecycle<Ship>>();
    let first = rig.server.spawn(ship(1));
    rig.server.on_any::<Lifecycle<Ship>>(|world, heard| {
        if let Some(last) = world.ids::<Ship>().last().filter(|&last| last != heard.target) {
            world.despawn(last);
        }
    });
    rig.server.get_mut(first).unwrap().hull += 1;
    let second = rig.server.spawn(ship(2));
    rig.run(10);
    let events: Vec<_> = heard.drain().filter(|heard| heard.target == second).map(|heard| heard.event).collect();
    assert!(matches!(events[..], [Lifecycle::Appeared, Lifecycle::Gone { .. }]), "{events:?}");
}
