use farcall_lobby::{
    chat::Chat,
    lobby::{Lobbies, LobbyError, Removed},
};

use crate::rig::*;

#[test]
fn only_the_host_changes_the_settings_and_a_new_host_takes_over() {
    let mut rig = Rig::new();
    let rules = rig.create_lobby().cast::<Rules>();
    rig.clients[ADA].at(rules).set_laps(3);
    rig.clients[BOB].at(rules).set_laps(9);
    rig.run();
    assert_eq!(rig.clients[BOB].get(rules).unwrap().laps, 3);
    ask!(rig, ADA, Lobbies.leave()).unwrap();
    assert!(rig.clients[ADA].get(rules).is_none());
    rig.clients[BOB].at(rules).set_laps(9);
    rig.run();
    assert_eq!(rig.clients[BOB].get(rules).unwrap().laps, 9);
}

#[test]
fn a_lobby_outlives_a_host_and_its_heir_who_disconnect_together() {
    let mut rig = Rig::new();
    let id = rig.create_lobby();
    ask!(rig, CY, Lobbies.join(id)).unwrap();
    rig.clients[ADA].disconnect();
    rig.clients[BOB].disconnect();
    rig.run();
    assert_eq!(rig.clients[CY].owner(id), Some(rig.peer(CY)));
    assert_eq!(rig.clients[CY].get(id).unwrap().players().len(), 1);
}

#[test]
fn a_removed_member_is_told_and_cannot_come_back() {
    let mut rig = Rig::new();
    let id = rig.create_lobby();
    let ada = rig.peer(ADA);
    let bob = rig.peer(BOB);
    let cy = rig.peer(CY);
    let removals = rig.clients[BOB].inbox::<Removed>();
    let code = rig.lobby(id).code().to_owned();
    assert_eq!(ask!(rig, BOB, Lobbies.remove_member(ada)), Err(LobbyError::NotHost));
    assert_eq!(ask!(rig, ADA, Lobbies.remove_member(cy)), Err(LobbyError::NoSuchPlayer));
    ask!(rig, ADA, Lobbies.remove_member(bob)).unwrap();
    assert!(removals.drain().map(|heard| heard.event.lobby).eq([id]));
    assert!(rig.clients[BOB].get(id).is_none());
    assert_eq!(ask!(rig, BOB, Lobbies.join_by_code(code)), Err(LobbyError::Removed));
}

#[test]
fn an_empty_lobby_vanishes_and_leaves_nothing_behind() {
    let mut rig = Rig::new();
    let before = rig.server.usage();
    let id = rig.create_lobby();
    ask!(rig, BOB, Chat.say_to_lobby("hello".into())).unwrap();
    rig.get_ready(id);
    ask!(rig, ADA, Lobbies.start()).unwrap();
    ask!(rig, ADA, Lobbies.leave()).unwrap();
    ask!(rig, BOB, Lobbies.leave()).unwrap();
    assert!(rig.server.get(id).is_none());
    assert_eq!(rig.server.usage(), before);

    let id = rig.create_lobby();
    for client in &mut rig.clients {
        client.disconnect();
    }
    rig.run();
    assert!(rig.server.get(id).is_none());
}
