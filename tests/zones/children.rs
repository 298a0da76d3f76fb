//! A child is saved and handed off with its parent.

use farcall::{
    ChildLifetime::{Own, Parent},
    Spawn,
};

use crate::{game::*, rig::*};

on_both!(
    a_family_crosses_with_its_links_its_lifetimes_and_its_owners,
    a_passenger_stays_when_the_driver_leaves_and_is_saved_alone,
    a_zone_loads_its_own_families,
    an_edit_keeps_the_family,
);

fn a_family_crosses_with_its_links_its_lifetimes_and_its_owners(mut rig: Rig) {
    // The child is older than its parent, and so is stored first.
    let gem = rig.start("north").spawn(loot(1));
    rig.commit("north");
    rig.start("south");
    let (ada, hero) = rig.join("ada", "north");
    let peer = rig.clients[ada].peer_id().unwrap();
    let north = rig.zone("north");
    let bag = north.spawn_with(Spawn::new(loot(2)).owner(peer).parent(hero, Own));
    north.set_parent(gem, bag, Parent);
    let [aura, moth] = [Parent, Own].map(|lifetime| north.spawn_with(Spawn::new(Glow(0)).parent(hero, lifetime)));

    let reply = rig.clients[ada].at(hero).travel("south".into());
    assert_eq!(rig.outcome(reply), Ok(Ok(())));
    rig.until_in(ada, "south");
    assert_eq!([aura, moth].map(|id| rig.zone("north").get(id).is_some()), [false, true]);
    let client = &rig.clients[ada];
    assert_eq!([client.parent(gem), client.parent(bag)], [Some(bag.any()), Some(hero.any())]);
    assert_eq!([client.owner(gem), client.owner(bag)], [Some(farcall::PeerId::SERVER), client.peer_id()]);
    rig.restart("north");
    assert_eq!(rig.items(), [1, 2]);

    rig.zone("south").despawn(bag);
    rig.log_out_everyone();
    rig.join("ada", "south");
    assert_eq!(rig.items(), [0; 0]);
}

fn a_passenger_stays_when_the_driver_leaves_and_is_saved_alone(mut rig: Rig) {
    rig.start("north");
    let [(_, driver), (bob, passenger)] = ["ada", "bob"].map(|name| rig.join(name, "north"));
    let north = rig.zone("north");
    north.set_parent(passenger, driver, Parent);
    let coin = north.spawn_with(Spawn::new(loot(1)).parent(passenger, Own));
    rig.until(|rig| rig.clients[bob].parent(passenger));
    rig.commit("north");
    rig.clients.remove(0);
    rig.until(|rig| rig.clients[0].get(driver).is_none().then_some(()));
    assert_eq!([rig.clients[0].parent(passenger), rig.clients[0].parent(coin)], [None, Some(passenger.any())]);

    rig.log_out_everyone();
    rig.join("ada", "north");
    assert_eq!(rig.items(), [0; 0]);
    rig.join("bob", "north");
    let north = rig.zone("north");
    assert_eq!([north.parent(passenger), north.parent(coin)], [None, Some(passenger.any())]);
}

fn a_zone_loads_its_own_families(mut rig: Rig) {
    let north = rig.start("north");
    let [ring, chest, dropped] = [1, 2, 3].map(|item| north.spawn(loot(item)));
    north.set_parent(ring, chest, Parent);
    let (ada, hero) = rig.join("ada", "north");
    rig.zone("north").set_parent(dropped, hero, Own);
    rig.commit("north");
    rig.zone("north").clear_parent(dropped);
    rig.commit("north");
    rig.crash("north");
    rig.clients.remove(ada);
    assert_eq!(rig.start("north").parent(ring), Some(chest.any()));
    assert_eq!(rig.items(), [1, 2, 3]);

    // The ring goes wherever its chest does.
    let (ada, _) = rig.join("ada", "north");
    let peer = rig.clients[ada].peer_id().unwrap();
    rig.zone("north").set_owner(chest, peer);
    rig.commit("north");
    rig.crash("north");
    rig.clients.clear();
    rig.start("north");
    assert_eq!(rig.items(), [3]);
    rig.join("ada", "north");
    assert_eq!(rig.items(), [1, 2, 3]);
}

fn an_edit_keeps_the_family(mut rig: Rig) {
    rig.start("north");
    let (ada, hero) = rig.join("ada", "north");
    let peer = rig.clients[ada].peer_id().unwrap();
    let servers = rig.zone("north").spawn_with(Spawn::new(loot(1)).parent(hero, Parent));
    let own = rig.zone("north").spawn_with(Spawn::new(loot(2)).owner(peer).parent(hero, Parent));
    rig.log_out_everyone();
    let edit = rig.open_ledger().edit("ada", |world| {
        world.iter_mut::<Loot>().for_each(|(_, loot)| loot.item += 10);
        world.children(hero).len()
    });
    assert_eq!(edit.unwrap(), 2);
    let (ada, _) = rig.join("ada", "north");
    let peer = rig.clients[ada].peer_id();
    assert_eq!(rig.items(), [11, 12]);
    assert_eq!(rig.zone("north").children(hero).len(), 2);
    assert_eq!([servers, own].map(|id| rig.zone("north").owner(id)), [Some(farcall::PeerId::SERVER), peer]);
}
