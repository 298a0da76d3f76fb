//! Parents and their children.

use farcall::{
    ChildLifetime::{Own, Parent},
    ClientOptions, Spawn, View,
    prelude::*,
};

use crate::rig::*;

#[derive(Remote, Default)]
struct Wagon {
    #[remote(position)]
    at: [f32; 2],
    cargo: String,
}

#[farcall::methods]
impl Wagon {
    #[rpc(to = server, from = anyone)]
    fn board(&mut self, cx: &mut ServerCx<Self>, rider: Id<Wagon>) -> bool {
        cx.set_parent(rider, cx.id(), Own)
    }

    /// Clears its secret, and gives a client a child of its own.
    #[rpc(to = server)]
    fn hire(&mut self, cx: &mut ServerCx<Self>, owner: PeerId) -> Id<Wagon> {
        let child = cx.spawn_with(Spawn::new(at(0.0)).owner(owner).parent(cx.id(), Parent));
        self.cargo.clear();
        child
    }
}

fn at(x: f32) -> Wagon {
    Wagon { at: [x, 0.0], cargo: String::new() }
}

/// The first client has a view of radius 10 around the origin, and the others have none.
fn rig(clients: usize) -> Rig {
    let mut rig = Rig::new(clients);
    rig.net.set_conditions(lag(20));
    let peer = rig.peer(0);
    rig.server.set_view(peer, View::at([0.0; 2], 10.0));
    rig
}

fn held(rig: &mut Rig, client: usize) -> Vec<Id<Wagon>> {
    rig.run(200);
    rig.clients[client].ids().collect()
}

#[test]
fn a_child_is_seen_wherever_its_parent_is() {
    let mut rig = rig(1);
    let [wagon, rider, hat] = [0.0, 100.0, 200.0].map(|x| rig.server.spawn(at(x)));
    assert!(rig.server.set_parent(hat, rider, Parent));
    assert!(rig.server.set_parent(rider, wagon, Own));
    assert_eq!(held(&mut rig, 0), [wagon, rider, hat]);
    assert_eq!(rig.clients[0].parent(hat), Some(rider.any()));
    assert_eq!(rig.clients[0].children(wagon).collect::<Vec<_>>(), [rider.any()]);

    rig.server.get_mut(wagon).unwrap().at = [50.0, 0.0];
    rig.server.get_mut(rider).unwrap().at = [0.0, 0.0];
    assert_eq!(held(&mut rig, 0), []);
    rig.server.clear_parent(rider);
    assert_eq!(held(&mut rig, 0), [rider, hat]);
    assert_eq!(rig.clients[0].parent(rider), None);
}

#[test]
fn whoever_owns_a_child_sees_the_whole_family_for_that_long() {
    let mut rig = rig(2);
    let peer = rig.peer(1);
    let [wagon, other] = [(); 2].map(|()| rig.server.spawn_with(Spawn::new(at(0.0)).hidden()));
    let rider = rig.server.spawn_for(peer, at(0.0));
    let events = rig.clients[1].inbox::<Lifecycle<Wagon>>();
    rig.server.set_parent(rider, wagon, Own);
    assert_eq!(held(&mut rig, 1), [wagon, rider]);
    assert_eq!(held(&mut rig, 0), []);
    rig.server.set_parent(rider, other, Own);
    assert_eq!(held(&mut rig, 1), [other, rider]);
    let moves = events.drain().filter_map(|heard| match heard.event {
        Lifecycle::NewParent { old, new, .. } => Some((heard.target, old, new)),
        _ => None,
    });
    assert!(moves.eq([(rider, None, Some(wagon.any())), (rider, Some(wagon.any()), Some(other.any()))]));
    rig.server.set_owner(rider, PeerId::SERVER);
    assert_eq!(held(&mut rig, 1), []);
    rig.server.set_owner(rider, peer);
    rig.server.despawn(rider);
    assert_eq!(held(&mut rig, 1), []);
}

#[test]
fn a_despawn_takes_only_the_children_that_share_the_lifetime() {
    let mut rig = rig(1);
    let before = rig.server.usage();
    let wagon = rig.server.spawn(at(0.0));
    let seat = rig.server.spawn_with(Spawn::new(at(0.0)).parent(wagon, Parent));
    let [near, far] = [5.0, 50.0].map(|x| rig.server.spawn_with(Spawn::new(at(x)).parent(seat, Own)));
    assert_eq!(held(&mut rig, 0), [wagon, seat, near, far]);
    rig.server.despawn(wagon);
    assert_eq!(held(&mut rig, 0), [near]);
    assert_eq!(rig.server.ids::<Wagon>().collect::<Vec<_>>(), [near, far]);
    assert_eq!([rig.server.parent(near), rig.clients[0].parent(near)], [None; 2]);

    let [stays, goes] = [Own, Parent].map(|it| rig.server.spawn_with(Spawn::new(at(0.0)).parent(wagon, it)));
    assert_eq!(held(&mut rig, 0), [near, stays]);
    assert!(rig.server.get(goes).is_none());
    for id in [near, far, stays] {
        rig.server.despawn(id);
    }
    rig.run(200);
    assert_eq!(rig.server.usage(), before);
}

#[test]
fn no_game_code_on_a_client_finds_half_of_a_large_family() {
    let mut rig = rig(1);
    rig.net.set_conditions(lag(20).loss(0.2));
    let wagon = rig.server.spawn(at(50.0));
    for _ in 0..2_000 {
        rig.server.spawn_with(Spawn::new(Wagon { cargo: "x".repeat(200), ..at(0.0) }).parent(wagon, Parent));
    }
    let counts = rig.clients[0].inbox::<Fault>();
    rig.clients[0].on_any::<Lifecycle<Wagon>>(|world, _| assert!([0, 2_001].contains(&world.iter::<Wagon>().count())));
    for (x, count) in [(0.0, 2_001), (50.0, 0), (0.0, 2_001)] {
        rig.server.get_mut(wagon).unwrap().at = [x, 0.0];
        rig.until(|rig| rig.clients[0].ids::<Wagon>().len() == count);
    }
    rig.server.despawn(wagon);
    rig.until(|rig| rig.clients[0].ids::<Wagon>().len() == 0);
    assert_eq!(faults(&counts), []);
}

#[test]
fn a_handler_can_take_on_children_and_leaks_no_cleared_secret() {
    let mut rig = rig(2);
    let [first, second] = [0, 1].map(|client| rig.peer(client));
    let wagon = rig.server.spawn_for(first, Wagon { cargo: "secret".into(), ..at(50.0) });
    rig.clients[1].on_any::<Lifecycle<Wagon>>(|world, _| {
        assert!(world.iter::<Wagon>().all(|(_, wagon)| wagon.cargo.is_empty()));
        assert!(world.iter::<Wagon>().count() >= 2);
    });
    let panics = rig.clients[1].inbox::<Fault>();
    rig.run(200);
    let reply = rig.clients[0].at(wagon).hire(second);
    let child = rig.finish(reply).unwrap();
    assert_eq!(held(&mut rig, 1), [wagon, child]);
    let rider = rig.server.spawn(at(99.0));
    let reply = rig.clients[1].at(wagon).board(rider);
    assert_eq!(rig.finish(reply), Ok(true));
    assert_eq!(rig.clients[1].parent(rider), Some(wagon.any()));
    assert_eq!(faults(&panics), []);
}

#[derive(Remote, Default)]
#[remote(singleton)]
struct Stable;

#[test]
fn a_loop_a_singleton_child_and_a_missing_object_are_refused() {
    let mut rig = rig(1);
    let [one, two, three, gone] = [(); 4].map(|()| rig.server.spawn(at(0.0)));
    let server = &mut rig.server;
    server.spawn_singleton(Stable);
    server.despawn(gone);
    assert!(server.set_parent(one, Stable::ID, Parent));
    assert!(server.set_parent(two, one, Own));
    assert!(server.set_parent(three, two, Own));
    for (child, parent) in [(one, one), (one, three), (one, gone), (gone, one)] {
        assert!(!server.set_parent(child, parent, Own));
    }
    assert!(!server.set_parent(Stable::ID, three, Own));

    // Each link is possible when it is asked for, and the second is not when its turn comes.
    server.clear_parent(three);
    server.with(one, |_, world| [world.set_parent(three, two, Own), world.set_parent(two, three, Own)]);
    assert_eq!([server.parent(three), server.parent(two)], [Some(two.any()), Some(one.any())]);

    let foal = server.with(two, |_, world| {
        world.spawn_singleton(Stable);
        world.spawn_with(Spawn::new(at(0.0)).parent(Stable::ID, Parent))
    });
    assert_eq!(server.children(Stable::ID).collect::<Vec<_>>(), [foal.unwrap().any()]);
    assert!(server.get(one).is_none());
}

#[test]
fn a_view_that_follows_a_passenger_travels_with_the_vehicle() {
    let mut rig = rig(1);
    let peer = rig.peer(0);
    let [wagon, tree] = [100.0, 205.0].map(|x| rig.server.spawn(at(x)));
    let rider = rig.server.spawn_for(peer, at(0.0));
    rig.server.set_view(peer, View::following(rider, 10.0));
    rig.server.set_parent(rider, wagon, Own);
    rig.server.get_mut(wagon).unwrap().at = [200.0, 0.0];
    assert_eq!(held(&mut rig, 0), [wagon, tree, rider]);
    rig.server.clear_parent(rider);
    assert_eq!(held(&mut rig, 0), [rider]);
}

#[test]
fn a_late_joiner_and_a_client_of_version_1_get_the_family() {
    let mut rig = rig(1);
    let stable = rig.server.spawn_singleton(Stable);
    let foal = rig.server.spawn_with(Spawn::new(at(500.0)).parent(stable, Own));
    let [new, old] = [ClientOptions::new(), ClientOptions::new().wire_version_1()].map(|options| rig.join(options));
    assert_eq!([held(&mut rig, new), held(&mut rig, old)], [[foal]; 2]);
    assert_eq!([rig.clients[new].parent(foal), rig.clients[old].parent(foal)], [Some(stable.any()), None]);
}

#[test]
fn a_very_long_chain_needs_no_deep_stack() {
    let mut rig = rig(1);
    let first = rig.server.spawn(at(0.0));
    (0..50_000).fold(first, |parent, _| rig.server.spawn_with(Spawn::new(at(0.0)).parent(parent, Parent)));
    rig.until(|rig| rig.clients[0].ids::<Wagon>().len() == 50_001);
    rig.server.despawn(first);
    assert_eq!(rig.server.usage().objects, 0);
}

#[test]
fn a_child_that_loses_its_parent_gets_its_own_reveal_back() {
    let mut rig = rig(1);
    let peer = rig.peer(0);
    let [wagon, leaver, survivor] = [100.0; 3].map(|x| rig.server.spawn(at(x)));
    for child in [leaver, survivor] {
        rig.server.set_parent(child, wagon, Own);
        rig.server.reveal(peer, child);
    }
    assert_eq!(held(&mut rig, 0), []);
    rig.server.clear_parent(leaver);
    assert_eq!(held(&mut rig, 0), [leaver]);
    rig.server.despawn(wagon);
    assert_eq!(held(&mut rig, 0), [leaver, survivor]);
}

#[test]
fn a_link_that_its_own_handler_has_made_impossible_is_not_lost_silently() {
    let mut rig = rig(1);
    let faults = rig.server.inbox::<Fault>();
    let [host, doomed, bound, free, one, other] = [0.0; 6].map(|x| rig.server.spawn(at(x)));
    rig.server.with(host, |_, world| {
        world.despawn(doomed);
        assert!(world.set_parent(bound, doomed, Parent) && world.set_parent(free, doomed, Own));
        assert!(world.set_parent(one, other, Own) && world.set_parent(other, one, Own));
    });
    assert_eq!(held(&mut rig, 0).len(), 4);
    assert!(rig.server.get(bound).is_none());
    assert_eq!([free, one, other].map(|id| rig.server.parent(id)), [None, Some(other.any()), None]);
    let faults: Vec<_> = faults.drain().map(|heard| heard.event.error().reason().clone()).collect();
    assert_eq!(faults, [farcall::Reason::Failed("the object would become its own ancestor".into())]);
}
