//! A handler replaces a singleton or a part, and goes on using its id.

use farcall::{Call, ServerSide, Spawn, View, World, prelude::*};

use crate::{game::*, rig::*};

#[derive(Remote, Default, Debug, PartialEq)]
#[remote(singleton)]
struct Vault {
    code: u32,
    #[remote(owner_only)]
    key: u32,
}

#[farcall::methods]
impl Vault {
    #[rpc(to = all, event = Rang)]
    fn ring(&self, cx: &mut Cx<Self>) {
        log!(cx, "ring {}", self.code);
    }

    #[rpc(to = server, from = anyone)]
    fn renew(&mut self, cx: &mut ServerCx<Self>) -> u32 {
        let id = cx.spawn_singleton(vault(self.code + 1));
        cx.get_mut(id).unwrap().code *= 10;
        self.code
    }

    #[rpc(to = server, from = server)]
    fn show_to(&self, cx: &mut ServerCx<Self>, peer: PeerId) {
        cx.reveal(peer, cx.id());
    }
}

fn vault(code: u32) -> Vault {
    Vault { code, key: 0 }
}

/// Runs `body` as a handler would run, and lets the results arrive.
fn in_handler(rig: &mut Rig, body: impl FnOnce(&mut World<ServerSide>)) {
    let host = rig.server.spawn_with(Spawn::new(Game::default()).hidden());
    rig.server.with(host, |_, world| body(world)).unwrap();
    rig.run(200);
}

/// Runs a test with no earlier vault, and then with one that everybody sees and that has a further part.
fn with_and_without_an_old_one(test: impl Fn(&mut Rig, [PeerId; 2])) {
    for has_old in [false, true] {
        println!("with an old one: {has_old}");
        let mut rig = Rig::new(2);
        if has_old {
            rig.server.spawn_with(Spawn::new(vault(1)).part(ship(1)));
            rig.run(200);
        }
        let peers = [rig.peer(0), rig.peer(1)];
        test(&mut rig, peers);
    }
}

/// Logs the values of each vault that a client holds or has held.
fn watch_vaults(client: &mut Client) {
    client.on_any::<Lifecycle<Vault>>(|world, heard| {
        let values = |vault: &Vault| [vault.code, vault.key];
        let last = if let Lifecycle::Gone { last, .. } = &heard.event { Some(values(last)) } else { None };
        for value in last.or(world.get(heard.target).map(values)).into_iter().flatten() {
            log!(world, "held {value}");
        }
    });
}

fn held(client: &mut Client) -> Vec<u32> {
    numbers(&log(client), "held")
}

#[test]
fn look_ups_find_the_new_singleton() {
    with_and_without_an_old_one(|rig, [owner, other]| {
        let room = rig.server.new_room();
        in_handler(rig, |world| {
            let id = world.spawn_with(Spawn::new(vault(2)).owner(owner).room(room));
            assert_eq!(world.get(id), Some(&vault(2)));
            assert_eq!(world.get(id.cast::<Ship>()), None);
            assert_eq!(world.ids::<Ship>().len(), 0);
            assert_eq!(world.iter_mut::<Ship>().count(), 0);
            assert!(!world.detach(id.cast::<Ship>()));
            assert_eq!(world.owner(id), Some(owner));
            assert_eq!(world.room_of(id), Some(room));
            assert_eq!(world.owned_by::<Vault>(owner).collect::<Vec<_>>(), [id]);
            assert_eq!(world.owned_by::<Vault>(PeerId::SERVER).count(), 0);
            assert!(!world.sees(other, id));
            world.enter_room(other, room);
            assert!(world.sees(other, id));
            world.get_mut(id).unwrap().code += 10;
            world.with(id, |vault, world| {
                assert_eq!(world.get(id), None);
                vault.code += 100;
            });
            for (_, vault) in world.iter_mut::<Vault>() {
                vault.code += 1_000;
            }
            assert_eq!(world.iter::<Vault>().collect::<Vec<_>>(), [(id, &vault(1_112))]);
        });
        assert_eq!(rig.clients[0].mine(), Some(Vault::ID));
        assert_eq!(rig.clients[1].get(Vault::ID), Some(&vault(1_112)));
    });
}

#[test]
fn parts_owner_and_room_change_on_the_new_singleton() {
    with_and_without_an_old_one(|rig, [owner, _]| {
        let room = rig.server.new_room();
        in_handler(rig, |world| {
            let id = world.spawn_with(Spawn::new(Vault { code: 2, key: 3 }).part(Health { points: 1 }));
            let ship = world.attach(id, ship(7)).unwrap();
            world.get_mut(ship).unwrap().hull += 1;
            assert!(world.detach(id.cast::<Health>()));
            assert!(world.set_owner(id, owner));
            assert!(world.set_room(id, room));
            assert!(world.teleport(id));
        });
        assert_eq!(rig.server.room_of(Vault::ID), Some(room));
        assert_eq!(rig.clients[0].get(Vault::ID), Some(&Vault { code: 2, key: 3 }));
        assert_eq!(rig.clients[0].get(Vault::ID.cast()), Some(&ship(8)));
        assert_eq!(rig.clients[0].get(Vault::ID.cast::<Health>()), None);
        assert_eq!(rig.clients[1].get(Vault::ID), None);
    });
}

#[test]
fn a_reveal_comes_before_the_calls_that_were_queued_for_the_new_singleton() {
    with_and_without_an_old_one(|rig, [first, second]| {
        in_handler(rig, |world| {
            let id = world.spawn_with(Spawn::new(vault(2)).hidden());
            world.send(Call::from_event(id, &Rang {}).unwrap()).unwrap();
            assert!(world.reveal(first, id));
            assert!(world.reveal(second, id));
            assert!(world.reset_sight(second, id));
        });
        assert_eq!(log(&mut rig.clients[0]), ["ring 2"]);
        assert_eq!(rig.clients[1].get(Vault::ID), None);
    });
}

#[test]
fn a_secret_that_is_written_after_a_hide_or_a_change_of_owner_stays_secret() {
    with_and_without_an_old_one(|rig, [hidden_from, first_owner]| {
        rig.clients.iter_mut().for_each(watch_vaults);
        in_handler(rig, |world| {
            let id = world.spawn_for(first_owner, vault(2));
            world.hide(hidden_from, id);
            world.set_owner(id, PeerId::SERVER);
            *world.get_mut(id).unwrap() = Vault { code: 77, key: 88 };
        });
        assert!(!held(&mut rig.clients[0]).contains(&77));
        assert!(!held(&mut rig.clients[1]).contains(&88));
        assert_eq!(rig.clients[1].get(Vault::ID), Some(&vault(77)));
    });
}

#[test]
fn a_view_follows_the_new_singleton_unless_another_view_is_set_later() {
    with_and_without_an_old_one(|rig, [follower, other]| {
        let [near, far] = [rock(501.0, 0.0), rock(901.0, 0.0)].map(|rock| rig.server.spawn(rock));
        in_handler(rig, |world| {
            let id = world.spawn_with(Spawn::new(vault(2)).part(rock(500.0, 0.0)));
            assert!(world.set_view(follower, View::following(id, 10.0)));
            world.set_view(other, View::following(id, 10.0));
            world.set_view(other, View::at([900.0, 0.0], 10.0));
        });
        assert!(rig.clients[0].get(near).is_some());
        assert_eq!(rig.clients[1].ids::<Rock>().collect::<Vec<_>>(), [far]);
    });
}

#[test]
fn a_listener_hears_only_the_new_singleton() {
    with_and_without_an_old_one(|rig, _| {
        in_handler(rig, |world| {
            let id = world.spawn_singleton(vault(2));
            world.at(id).ring();
            world.on::<Rang>(id, |world, _| log!(world, "heard"));
            world.on::<Lifecycle<Vault>>(id, |world, heard| {
                let Lifecycle::Gone { last, .. } = heard.event else { return };
                log!(world, "gone {}", last.code);
            });
            assert!(world.despawn(id));
        });
        assert_eq!(log(&mut rig.server), ["ring 2", "heard", "gone 2"]);
        assert_eq!(rig.clients[0].get(Vault::ID), None);
    });
}

#[test]
fn each_call_runs_on_the_singleton_that_its_id_named_when_it_was_made() {
    let mut rig = Rig::new(1);
    let id = rig.show(vault(1));
    in_handler(&mut rig, |world| {
        world.at(id).ring();
        for code in [2, 3] {
            world.spawn_singleton(vault(code));
            world.at(id).ring();
            world.get_mut(id).unwrap().code *= 10;
        }
    });
    assert_eq!(log(&mut rig.server), ["ring 1", "ring 20", "ring 30"]);
    assert_eq!(log(&mut rig.clients[0]), ["ring 1", "ring 20", "ring 30"]);
}

#[test]
fn a_singleton_replaces_itself_and_changes_its_successor() {
    let mut rig = Rig::new(1);
    let id = rig.show(vault(1));
    let old_code = rig.clients[0].at(id).renew();
    assert_eq!(rig.finish(old_code), Ok(1));
    assert_eq!(rig.clients[0].get(id), Some(&vault(20)));
}

#[test]
fn a_call_to_the_old_singleton_cannot_reveal_the_new_one() {
    let mut rig = Rig::new(1);
    let peer = rig.peer(0);
    let id = rig.server.spawn_with(Spawn::new(vault(1)).hidden());
    in_handler(&mut rig, |world| {
        world.at(id).show_to(peer);
        world.spawn_with(Spawn::new(vault(77)).hidden());
    });
    assert_eq!(rig.clients[0].get(id), None);
}

#[test]
fn the_id_of_a_replaced_part_names_the_new_part() {
    let mut rig = Rig::new(1);
    let id = rig.show(ship(1));
    in_handler(&mut rig, |world| {
        world.at(id).say("old".into());
        world.attach(id, ship(2));
        world.on::<Said>(id, |world, heard| log!(world, "heard {}", heard.event.text));
        world.at(id).say("new".into());
        world.get_mut(id).unwrap().hull += 10;
        assert_eq!(world.iter::<Ship>().collect::<Vec<_>>(), [(id, &ship(12))]);
    });
    assert_eq!(log(&mut rig.server), ["say old at 1", "say new at 12", "heard new"]);
    assert_eq!(log(&mut rig.clients[0]), ["say old at 1", "say new at 12"]);
}

#[test]
fn a_new_viewer_or_owner_gets_nothing_of_a_part_that_was_replaced() {
    let mut rig = Rig::new(2);
    let [viewer, owner] = [rig.peer(0), rig.peer(1)];
    rig.clients.iter_mut().for_each(watch_vaults);
    let id = rig.server.spawn_with(Spawn::new(Vault { code: 77, key: 88 }).hidden());
    rig.server.reveal(owner, id);
    rig.run(200);
    in_handler(&mut rig, |world| {
        world.attach(id, Vault { code: 78, key: 89 });
        world.attach(id, Vault { code: 2, key: 3 });
        world.reveal(viewer, id);
        world.set_owner(id, owner);
    });
    assert_eq!(held(&mut rig.clients[0]).into_iter().max(), Some(2));
    assert_eq!(held(&mut rig.clients[1]).into_iter().find(|&value| value >= 88), None);
    assert_eq!(rig.clients[1].get(id), Some(&Vault { code: 2, key: 3 }));
}

#[test]
fn a_peer_that_enters_the_room_gets_nothing_of_a_singleton_that_was_replaced() {
    let mut rig = Rig::new(1);
    let peer = rig.peer(0);
    let room = rig.server.new_room();
    watch_vaults(&mut rig.clients[0]);
    rig.server.spawn_with(Spawn::new(vault(77)).room(room));
    in_handler(&mut rig, |world| {
        world.spawn_with(Spawn::new(vault(2)).room(room));
        world.enter_room(peer, room);
    });
    assert_eq!(held(&mut rig.clients[0]).into_iter().max(), Some(2));
}
