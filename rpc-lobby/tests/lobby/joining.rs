use farcall::{ClientOptions, sim::Net};
use farcall_lobby::{
    chat::{Chat, ChatService},
    lobby::{self, Lobbies, Lobby, LobbyError, LobbyOptions, LobbyService},
};

use crate::table::*;

#[test]
fn linking_the_crate_activates_nothing() {
    let mut server = Net::new(1).server();
    assert!(server.get(Lobbies::ID).is_none() && server.get(Chat::ID).is_none());
    assert_eq!(lobby::create(&mut server, LobbyOptions::new("Den", 2)), Err(LobbyError::NotOpen));
}

#[test]
fn outsiders_get_only_a_listing_and_only_of_public_lobbies() {
    let mut t = Table::new();
    let public = ask!(t, ADA, Lobbies.create(LobbyOptions::new("Den", 4))).unwrap();
    let private = ask!(t, BOB, Lobbies.create(LobbyOptions::new("Vault", 4).private())).unwrap();
    let list = ask!(t, CY, Lobbies.list(None));
    assert_eq!(list.len(), 1);
    assert_eq!((list[0].id, list[0].host.as_deref(), list[0].players), (public, Some("Ada"), 1));
    assert_eq!(ask!(t, CY, Lobbies.join(private)), Err(LobbyError::NoSuchLobby));
    assert_eq!(t.clients[CY].ids::<Lobby>().len() + t.clients[CY].ids::<Rules>().len(), 0);
}

#[test]
fn the_list_comes_in_pages() {
    let mut t = Table::new();
    let ids: Vec<_> = (0..60).map(|_| lobby::create(&mut t.server, LobbyOptions::new("Den", 2)).unwrap()).collect();
    let first = ask!(t, ADA, Lobbies.list(None));
    let second = ask!(t, ADA, Lobbies.list(Some(first[49].id)));
    assert!(first.iter().chain(&second).map(|listing| listing.id).eq(ids));
}

#[test]
fn a_code_works_however_it_is_typed() {
    let mut t = Table::new();
    let id = ask!(t, ADA, Lobbies.create(LobbyOptions::new("Vault", 4).private())).unwrap();
    let code = t.clients[ADA].get(id).unwrap().code().to_owned();
    assert!(code.len() == 11 && !code.contains(['0', 'O', '1', 'I', 'L', '5', 'S', '8', 'B']));
    assert_eq!(ask!(t, BOB, Lobbies.join_by_code(format!("{code}A"))), Err(LobbyError::NoSuchLobby));
    for typed in [code.to_lowercase(), code.replace('-', ""), format!(" {}\n", code.replace('-', " – "))] {
        assert_eq!(ask!(t, BOB, Lobbies.join_by_code(typed)), Ok(id));
        ask!(t, BOB, Lobbies.leave()).unwrap();
    }
}

#[test]
fn wrong_codes_are_limited_by_address() {
    let mut t = Table::new();
    let id = t.gather();
    let code = t.lobby(id).code().to_owned();
    let [one, two] = [(); 2].map(|()| t.add(t.net.client_from([192, 0, 2, 7].into(), ClientOptions::new()).unwrap()));
    let guesses: Vec<_> = (0..6).map(|n| t.clients[one].at(Lobbies::ID).join_by_code(n.to_string())).collect();
    t.run();
    assert_eq!(guesses[4].try_take(), Some(Ok(Err(LobbyError::NoSuchLobby))));
    assert_eq!(guesses[5].try_take(), Some(Ok(Err(LobbyError::TooManyGuesses))));
    let elsewhere = t.clients[CY].at(Lobbies::ID).join_by_code(code.clone());
    assert_eq!(ask!(t, two, Lobbies.join_by_code(code.clone())), Err(LobbyError::TooManyGuesses));
    assert_eq!(elsewhere.try_take(), Some(Ok(Ok(id))));
    t.run();
    assert_eq!(ask!(t, two, Lobbies.join_by_code(code)), Ok(id));
}

#[test]
fn what_a_client_may_create_is_bounded() {
    let mut t = Table::with(LobbyService::new().max_lobbies(1).max_seats(4), ChatService::new());
    for name in [" ", "a\u{1b}[2J", &"x".repeat(41)] {
        assert_eq!(ask!(t, ADA, Lobbies.create(LobbyOptions::new(name, 2))), Err(LobbyError::BadName));
    }
    for (seats, teams) in [(0, 0), (0, 1), (5, 1), (2, 0), (2, 3)] {
        let refused = ask!(t, ADA, Lobbies.create(LobbyOptions::new("Den", seats).teams(teams)));
        assert!(matches!(refused, Err(LobbyError::BadSize { most_seats: 4, .. })));
    }
    let id = t.gather();
    assert_eq!(ask!(t, BOB, Lobbies.join(id)), Err(LobbyError::AlreadyInLobby));
    assert_eq!(ask!(t, BOB, Lobbies.create(LobbyOptions::new("Two", 2))), Err(LobbyError::AlreadyInLobby));
    assert_eq!(ask!(t, CY, Lobbies.create(LobbyOptions::new("Two", 2))), Err(LobbyError::TooManyLobbies));
}
