use farcall::{ClientOptions, sim::Net};
use farcall_lobby::{
    chat::{Chat, ChatService},
    lobby::{self, Lobbies, Lobby, LobbyError, LobbyOptions, LobbyService},
};

use crate::rig::*;

#[test]
fn linking_the_crate_activates_nothing() {
    let mut server = Net::new(1).server();
    assert!(server.get(Lobbies::ID).is_none());
    assert!(server.get(Chat::ID).is_none());
    assert_eq!(lobby::create(&mut server, LobbyOptions::new("Den", 2)), Err(LobbyError::NotOpen));
}

#[test]
fn outsiders_get_only_a_listing_and_only_of_public_lobbies() {
    let mut rig = Rig::new();
    let public = ask!(rig, ADA, Lobbies.create(LobbyOptions::new("Den", 4))).unwrap();
    let private = ask!(rig, BOB, Lobbies.create(LobbyOptions::new("Vault", 4).private())).unwrap();
    let list = ask!(rig, CY, Lobbies.list(None));
    assert_eq!(list.len(), 1);
    assert_eq!(list[0].id, public);
    assert_eq!(list[0].host.as_deref(), Some("Ada"));
    assert_eq!(list[0].players, 1);
    assert_eq!(ask!(rig, CY, Lobbies.join(private)), Err(LobbyError::NoSuchLobby));
    assert_eq!(rig.clients[CY].ids::<Lobby>().len() + rig.clients[CY].ids::<Rules>().len(), 0);
}

#[test]
fn the_list_comes_in_pages() {
    let mut rig = Rig::new();
    let ids: Vec<_> = (0..60).map(|_| lobby::create(&mut rig.server, LobbyOptions::new("Den", 2)).unwrap()).collect();
    let first = ask!(rig, ADA, Lobbies.list(None));
    let second = ask!(rig, ADA, Lobbies.list(Some(first[49].id)));
    assert!(first.iter().chain(&second).map(|listing| listing.id).eq(ids));
}

#[test]
fn a_code_works_however_it_is_typed() {
    let mut rig = Rig::new();
    let id = ask!(rig, ADA, Lobbies.create(LobbyOptions::new("Vault", 4).private())).unwrap();
    let code = rig.clients[ADA].get(id).unwrap().code().to_owned();
    assert!(code.len() == 11);
    assert!(!code.contains(['0', 'O', '1', 'I', 'L', '5', 'S', '8', 'B']));
    assert_eq!(ask!(rig, BOB, Lobbies.join_by_code(format!("{code}A"))), Err(LobbyError::NoSuchLobby));
    for typed in [code.to_lowercase(), code.replace('-', ""), format!(" {}\n", code.replace('-', " – "))] {
        assert_eq!(ask!(rig, BOB, Lobbies.join_by_code(typed)), Ok(id));
        ask!(rig, BOB, Lobbies.leave()).unwrap();
    }
}

#[test]
fn wrong_codes_are_limited_by_address() {
    let mut rig = Rig::new();
    let id = rig.create_lobby();
    let code = rig.lobby(id).code().to_owned();
    let [one, two] =
        [(); 2].map(|()| rig.add(rig.net.client_from([192, 0, 2, 7].into(), ClientOptions::new()).unwrap()));
    let guesses: Vec<_> = (0..6).map(|n| rig.clients[one].at(Lobbies::ID).join_by_code(n.to_string())).collect();
    rig.run();
    assert_eq!(guesses[4].try_take(), Some(Ok(Err(LobbyError::NoSuchLobby))));
    assert_eq!(guesses[5].try_take(), Some(Ok(Err(LobbyError::TooManyGuesses))));
    let elsewhere = rig.clients[CY].at(Lobbies::ID).join_by_code(code.clone());
    assert_eq!(ask!(rig, two, Lobbies.join_by_code(code.clone())), Err(LobbyError::TooManyGuesses));
    assert_eq!(elsewhere.try_take(), Some(Ok(Ok(id))));
    rig.run();
    assert_eq!(ask!(rig, two, Lobbies.join_by_code(code)), Ok(id));
}

#[test]
fn what_a_client_may_create_is_bounded() {
    let mut rig = Rig::with(LobbyService::new().max_lobbies(1).max_seats(4), ChatService::new());
    for name in [" ", "a\u{1b}[2J", &"x".repeat(41)] {
        assert_eq!(ask!(rig, ADA, Lobbies.create(LobbyOptions::new(name, 2))), Err(LobbyError::BadName));
    }
    for (seats, teams) in [(0, 0), (0, 1), (5, 1), (2, 0), (2, 3)] {
        let refused = ask!(rig, ADA, Lobbies.create(LobbyOptions::new("Den", seats).teams(teams)));
        assert!(matches!(refused, Err(LobbyError::BadSize { most_seats: 4, .. })));
    }
    let id = rig.create_lobby();
    assert_eq!(ask!(rig, BOB, Lobbies.join(id)), Err(LobbyError::AlreadyInLobby));
    assert_eq!(ask!(rig, BOB, Lobbies.create(LobbyOptions::new("Two", 2))), Err(LobbyError::AlreadyInLobby));
    assert_eq!(ask!(rig, CY, Lobbies.create(LobbyOptions::new("Two", 2))), Err(LobbyError::TooManyLobbies));
}
