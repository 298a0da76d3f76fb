use farcall_lobby::{
    chat::Chat,
    lobby::{Lobbies, LobbyError, Removed},
};

use crate::table::*;

#[test]
fn only_the_host_changes_the_settings_and_a_new_host_takes_over() {
    let mut t = Table::new();
    let rules = t.gather().cast::<Rules>();
    t.clients[ADA].at(rules).set_laps(3);
    t.clients[BOB].at(rules).set_laps(9);
    t.run();
    assert_eq!(t.clients[BOB].get(rules).unwrap().laps, 3);
    ask!(t, ADA, Lobbies.leave()).unwrap();
    assert!(t.clients[ADA].get(rules).is_none());
    t.clients[BOB].at(rules).set_laps(9);
    t.run();
    assert_eq!(t.clients[BOB].get(rules).unwrap().laps, 9);
}

#[test]
fn a_lobby_outlives_a_host_and_its_heir_who_disconnect_together() {
    let mut t = Table::new();
    let id = t.gather();
    ask!(t, CY, Lobbies.join(id)).unwrap();
    t.clients[ADA].disconnect();
    t.clients[BOB].disconnect();
    t.run();
    assert_eq!(t.clients[CY].owner(id), Some(t.peer(CY)));
    assert_eq!(t.clients[CY].get(id).unwrap().players().len(), 1);
}

#[test]
fn a_removed_member_is_told_and_cannot_come_back() {
    let mut t = Table::new();
    let (id, ada, bob, cy) = (t.gather(), t.peer(ADA), t.peer(BOB), t.peer(CY));
    let (removals, code) = (t.clients[BOB].inbox::<Removed>(), t.lobby(id).code().to_owned());
    assert_eq!(ask!(t, BOB, Lobbies.remove_member(ada)), Err(LobbyError::NotHost));
    assert_eq!(ask!(t, ADA, Lobbies.remove_member(cy)), Err(LobbyError::NoSuchPlayer));
    ask!(t, ADA, Lobbies.remove_member(bob)).unwrap();
    assert!(removals.drain().map(|heard| heard.event.lobby).eq([id]));
    assert!(t.clients[BOB].get(id).is_none());
    assert_eq!(ask!(t, BOB, Lobbies.join_by_code(code)), Err(LobbyError::Removed));
}

#[test]
fn an_empty_lobby_vanishes_and_leaves_nothing_behind() {
    let mut t = Table::new();
    let before = t.server.usage();
    let id = t.gather();
    ask!(t, BOB, Chat.say_to_lobby("hello".into())).unwrap();
    t.get_ready(id);
    ask!(t, ADA, Lobbies.start()).unwrap();
    ask!(t, ADA, Lobbies.leave()).unwrap();
    ask!(t, BOB, Lobbies.leave()).unwrap();
    assert!(t.server.get(id).is_none());
    assert_eq!(t.server.usage(), before);

    let id = t.gather();
    t.clients.iter_mut().for_each(|client| client.disconnect());
    t.run();
    assert!(t.server.get(id).is_none());
}
