//! The look-ups that use an index give what a search of everything would give.

use std::collections::BTreeSet;

use farcall::{Banned, ClientOptions, ConnectionState, Reason, ServerOptions, Spawn, View, prelude::*};

use crate::{game::*, rig::*};

#[test]
fn views_of_any_size_see_exactly_what_is_in_their_rooms_and_radius() {
    const RADII: [f32; 7] = [0.0, 0.5, 7.0, 60.0, 900.0, 1e30, f32::INFINITY];
    for options in [ServerOptions::new(), ServerOptions::new().cell_size(3.0)] {
        let mut rig = Rig::with(options, 3);
        let mut rng = fastrand::Rng::with_seed(5);
        let point = |rng: &mut fastrand::Rng| {
            let reach = [4, 50, 1_000][rng.usize(..3)];
            [rng.i32(-reach..reach) as f32, rng.i32(-reach..reach) as f32]
        };
        let rooms = [None, Some(rig.server.new_room()), Some(rig.server.new_room())];
        let rocks: Vec<_> = (0..60).map(|_| rig.server.spawn(rock(0.0, 0.0))).collect();
        let mut views = [None; 3];
        let mut entered = BTreeSet::new();
        for _ in 0..300 {
            let client = rng.usize(..3);
            let peer = rig.peer(client);
            let room = rng.usize(1..3);
            match rng.u8(..4) {
                0 => {
                    let centre = point(&mut rng);
                    let radius = RADII[rng.usize(..RADII.len())];
                    views[client] = Some((centre, radius));
                    rig.server.set_view(peer, View::at(centre, radius).hysteresis(0.0));
                }
                1 if entered.remove(&(client, room)) => _ = rig.server.leave_room(peer, rooms[room].unwrap()),
                1 => {
                    entered.insert((client, room));
                    rig.server.enter_room(peer, rooms[room].unwrap());
                }
                _ => {
                    for &id in &rocks[rng.usize(..rocks.len())..] {
                        let [x, y] = point(&mut rng);
                        *rig.server.get_mut(id).unwrap() = rock(x, y);
                    }
                    rig.server.set_room(rocks[rng.usize(..rocks.len())], rooms[rng.usize(..3)]);
                }
            }
            rig.run(10);
            for (client, view) in views.into_iter().enumerate() {
                for &id in &rocks {
                    let [x, y, _] = rig.server.get(id).unwrap().at;
                    let is_near = view.is_some_and(|(centre, radius)| {
                        (x - centre[0]).powi(2) + (y - centre[1]).powi(2) <= radius * radius
                    });
                    let room = rooms.iter().position(|&room| room == rig.server.room_of(id)).unwrap();
                    let is_in_room = room == 0 || entered.contains(&(client, room));
                    assert_eq!(rig.server.sees(rig.peer(client), id), is_near && is_in_room, "{view:?}, {x}, {y}");
                }
            }
        }
    }
}

#[test]
fn owned_by_follows_changes_of_owner_and_of_parts() {
    let mut rig = Rig::new(2);
    let [first, second] = [rig.peer(0), rig.peer(1)];
    let ships = [0; 4].map(|_| rig.server.spawn_with(Spawn::new(ship(1)).part(Health::default()).owner(first)));
    rig.run(100);
    rig.server.set_owner(ships[0], second);
    rig.server.despawn(ships[1]);
    rig.server.detach(ships[2]);
    rig.server.attach(ships[3], ship(2));
    rig.run(100);
    assert_eq!(rig.server.owned_by::<Ship>(first).collect::<Vec<_>>(), [ships[3]]);
    assert_eq!(rig.clients[0].all_mine::<Health>().collect::<Vec<_>>(), [ships[2].cast(), ships[3].cast()]);
    assert_eq!(rig.clients[1].mine(), Some(ships[0]));
    rig.server.set_owner(ships[0], PeerId::SERVER);
    assert_eq!(rig.server.owned_by::<Ship>(second).count(), 0);
    assert_eq!(rig.server.owned_by::<Ship>(PeerId::SERVER).collect::<Vec<_>>(), [ships[0]]);
}

#[test]
fn a_reply_times_out_although_thousands_of_later_ones_were_answered() {
    let mut rig = Rig::new(2);
    let [silent, talker] = [rig.peer(0), rig.peer(1)];
    let id = rig.show(ship(1));
    let unanswered = rig.server.to(silent).within(ms(3_000)).at(id).ask_hull();
    for _ in 0..20 {
        let replies: Vec<_> = (0..200).map(|_| rig.server.to(talker).at(id).ask_hull()).collect();
        rig.net.run(ms(100), &mut rig.server, &mut rig.clients[1..]);
        assert_eq!(replies[199].try_take(), Some(Ok(1)));
    }
    assert_eq!(unanswered.try_take(), None);
    rig.net.run(ms(1_100), &mut rig.server, &mut rig.clients[1..]);
    assert_eq!(unanswered.try_take().unwrap().unwrap_err().reason(), &Reason::TimedOut);
}

#[test]
fn a_dropped_failure_is_reported_however_many_others_are_still_held() {
    let mut rig = Rig::new(0);
    let heard = rig.server.inbox::<Fault>();
    let id = rig.server.spawn(ship(1));
    rig.server.despawn(id);
    let mut replies: Vec<_> = (0..1_000).map(|_| rig.server.at(id).refit()).collect();
    rig.run(100);
    replies.pop();
    rig.run(100);
    assert_eq!(heard.drain().len(), 1);
    drop(replies);
    rig.server.poll();
    assert_eq!(heard.drain().len(), 999);
}

#[test]
fn an_address_ban_finds_a_peer_that_joined_after_an_earlier_ban() {
    let mut rig = Rig::new(1);
    rig.server.ban(Banned::Address("192.0.2.99".parse().unwrap()), None, "unrelated").unwrap();
    let late = rig.join(ClientOptions::new());
    let address = rig.server.stats(rig.peer(late)).unwrap().address.unwrap().ip();
    rig.server.ban(Banned::Address(address), None, "cheating").unwrap();
    rig.run(200);
    assert!(matches!(rig.clients[late].connection(), ConnectionState::Closed(_)));
}
