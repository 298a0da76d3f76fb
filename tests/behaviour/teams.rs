//! Several views for one player, and fields that only a group holds.

use farcall::{ClientOptions, Holders, Room, Spawn, View, prelude::*};

use crate::rig::*;

#[derive(Remote, Default, Clone, Debug, PartialEq)]
struct Trooper {
    #[remote(position)]
    at: [f32; 2],
    #[remote(group_only)]
    orders: String,
    #[remote(group_only, latest, precision = 0.5)]
    goal: f32,
}

#[farcall::methods]
impl Trooper {
    #[rpc(to = server)]
    fn defect(&mut self, cx: &mut ServerCx<Self>, to: Room) {
        cx.set_group(cx.id(), to);
        self.orders = "new".into();
    }
}

fn at(x: f32) -> Trooper {
    Trooper { at: [x, 0.0], ..Trooper::default() }
}

fn held(rig: &mut Rig) -> Vec<Id<Trooper>> {
    rig.run(100);
    rig.clients[0].ids().collect()
}

#[test]
fn a_player_sees_what_any_of_its_views_covers() {
    let mut rig = Rig::new(1);
    let (peer, before) = (rig.peer(0), rig.server.usage());
    let [west, middle, east] = [-105.0, 0.0, 105.0].map(|x| rig.server.spawn(at(x)));
    let [left, right] = [-100.0, 100.0].map(|x| rig.server.spawn_for(peer, at(x)));
    for scout in [left, right] {
        assert!(rig.server.add_view(peer, View::following(scout, 10.0)));
    }
    assert_eq!(held(&mut rig), [west, east, left, right]);
    rig.server.set_view(peer, View::at([0.0; 2], 1.0));
    rig.server.despawn(left);
    assert_eq!(held(&mut rig), [middle, east, right]);
    assert!(!rig.server.add_view(peer, View::following(left, 10.0)));

    rig.server.set_view(peer, None);
    rig.server.add_view(peer, View::following(right, 1_000.0));
    assert_eq!(held(&mut rig), [west, middle, east, right]);
    assert!(rig.server.remove_view(peer, View::following(right, 0.0)));
    assert!(!rig.server.remove_view(peer, View::following(right, 0.0)));
    assert_eq!(held(&mut rig), [right]);
    for id in [west, middle, east, right] {
        rig.server.despawn(id);
    }
    rig.run(100);
    assert_eq!(rig.server.usage(), before);
}

#[test]
fn an_object_that_walks_from_view_to_view_never_leaves_sight() {
    let mut rig = Rig::new(1);
    let (peer, room) = (rig.peer(0), rig.server.new_room());
    for x in 0..20_u8 {
        rig.server.add_view(peer, View::at([f32::from(x) * 10.0, 0.0], 6.0).hysteresis(0.0));
    }
    let walker = rig.server.spawn_with(Spawn::new(at(0.0)).room(room));
    assert_eq!(held(&mut rig), []);
    rig.server.enter_room(peer, room);
    assert_eq!(held(&mut rig), [walker]);
    for x in 0..=200_u8 {
        rig.server.get_mut(walker).unwrap().at[0] = x.into();
        rig.run(10);
        assert_eq!(rig.server.sees(peer, walker), x <= 196, "{x}");
    }
}

/// Three clients who all see one trooper. The first is in the first team, and the second in the second.
fn teams() -> (Rig, [Room; 2], Id<Trooper>) {
    let mut rig = Rig::new(3);
    rig.net.set_conditions(lag(30).jitter(ms(60)));
    let teams = [(); 2].map(|()| rig.server.new_room());
    for client in 0..3 {
        let peer = rig.peer(client);
        rig.server.set_view(peer, View::at([0.0; 2], 10.0));
        teams.get(client).map(|&team| rig.server.enter_room(peer, team));
    }
    let trooper = Trooper { orders: "hold".into(), goal: 1.0, ..at(0.0) };
    let trooper = rig.server.spawn_with(Spawn::new(trooper).group(teams[0]));
    (rig, teams, trooper)
}

fn secrets(rig: &mut Rig, id: Id<Trooper>) -> Vec<(&str, f32)> {
    rig.run(600);
    rig.clients.iter().map(|client| client.get(id).unwrap()).map(|it| (it.orders.as_str(), it.goal)).collect()
}

const NONE: (&str, f32) = ("", 0.0);

#[test]
fn a_group_field_follows_the_members_and_the_group() {
    let (mut rig, [red, blue], id) = teams();
    assert_eq!(secrets(&mut rig, id), [("hold", 1.0), NONE, NONE]);
    let [first, _, third] = [0, 1, 2].map(|client| rig.peer(client));
    rig.server.enter_room(third, red);
    *rig.server.get_mut(id).unwrap() = Trooper { orders: "charge".into(), goal: 2.25, ..at(1.0) };
    assert_eq!(secrets(&mut rig, id), [("charge", 2.25), NONE, ("charge", 2.25)]);
    rig.server.leave_room(first, red);
    rig.server.set_owner(id, first);
    assert_eq!(secrets(&mut rig, id), [NONE, NONE, ("charge", 2.25)]);
    rig.server.set_group(id, blue);
    assert_eq!(rig.server.group_of(id), Some(blue));
    assert_eq!(secrets(&mut rig, id), [NONE, ("charge", 2.25), NONE]);
    rig.server.set_group(id, None);
    assert_eq!(secrets(&mut rig, id), [NONE; 3]);
}

#[test]
fn a_late_datagram_does_not_give_a_former_member_the_field_back() {
    let (mut rig, [red, _], id) = teams();
    let peer = rig.peer(0);
    for _ in 0..10 {
        rig.server.enter_room(peer, red);
        for _ in 0..30 {
            rig.server.get_mut(id).unwrap().goal += 1.0;
            rig.run(10);
        }
        assert!(rig.clients[0].get(id).unwrap().goal > 1.0);
        rig.server.leave_room(peer, red);
        assert_eq!(secrets(&mut rig, id), [NONE; 3]);
    }
}

#[test]
fn neither_group_gets_the_value_that_a_handler_meant_for_the_other() {
    let (mut rig, [_, blue], id) = teams();
    for (client, forbidden) in [(0, "new"), (1, "hold")] {
        rig.clients[client]
            .on_any::<Lifecycle<Trooper>>(move |world, _| assert_ne!(world.get(id).unwrap().orders, forbidden));
    }
    let panics = [0, 1].map(|client| rig.clients[client].inbox::<Fault>());
    rig.run(300);
    rig.server.at(id).defect(blue);
    assert_eq!(secrets(&mut rig, id), [NONE, ("new", 1.0), NONE]);
    assert_eq!(panics.map(|inbox| faults(&inbox)), [[], []]);
}

#[test]
fn a_client_of_version_1_is_in_no_group() {
    let (mut rig, [red, _], id) = teams();
    let old = rig.join(ClientOptions::new().wire_version_1());
    let peer = rig.peer(old);
    rig.server.reveal(peer, id);
    rig.server.enter_room(peer, red);
    rig.server.get_mut(id).unwrap().orders = "run".into();
    assert_eq!(secrets(&mut rig, id)[old], NONE);
    assert_eq!(farcall::schema().find_type("Trooper").unwrap().fields[1].holders, Holders::Group);
}
