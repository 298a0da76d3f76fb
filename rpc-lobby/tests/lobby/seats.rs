use farcall_lobby::lobby::{self, Lobbies, LobbyError};

use crate::table::*;

#[test]
fn several_players_share_a_machine_and_leave_with_it() {
    let mut t = Table::new();
    let id = t.gather();
    assert_eq!(ask!(t, BOB, Lobbies.add_player("a\nb".into())), Err(LobbyError::BadName));
    assert_eq!(ask!(t, BOB, Lobbies.add_player("Bea".into())), Ok(2));
    assert_eq!(ask!(t, BOB, Lobbies.add_player("Ben".into())), Ok(3));
    assert!(t.clients[ADA].get(id).unwrap().players().iter().map(|player| player.team).eq([0, 1, 0, 1]));
    assert_eq!(ask!(t, CY, Lobbies.join(id)), Err(LobbyError::Full));
    assert_eq!(ask!(t, BOB, Lobbies.remove_player(0)), Err(LobbyError::NotYourPlayer));
    ask!(t, BOB, Lobbies.remove_player(2)).unwrap();
    ask!(t, CY, Lobbies.join(id)).unwrap();
    ask!(t, BOB, Lobbies.leave()).unwrap();
    assert!(t.lobby(id).players().iter().map(|player| player.seat).eq([0, 2]));
    assert!(t.clients[BOB].get(id).is_none());
    ask!(t, CY, Lobbies.remove_player(2)).unwrap();
    assert_eq!(lobby::of(&t.server, t.peer(CY)), None);
}

#[test]
fn a_player_picks_a_team_with_space_and_the_host_moves_anyone() {
    let mut t = Table::new();
    let id = t.gather();
    assert_eq!(ask!(t, CY, Lobbies.set_team(0, 1)), Err(LobbyError::NotInLobby));
    ask!(t, CY, Lobbies.join(id)).unwrap();
    assert_eq!(ask!(t, BOB, Lobbies.set_team(1, 0)), Err(LobbyError::TeamFull));
    assert_eq!(ask!(t, BOB, Lobbies.set_team(1, 2)), Err(LobbyError::NoSuchTeam));
    assert_eq!(ask!(t, BOB, Lobbies.set_team(3, 1)), Err(LobbyError::NoSuchPlayer));
    assert_eq!(ask!(t, BOB, Lobbies.set_team(2, 1)), Err(LobbyError::NotYourPlayer));
    assert_eq!(ask!(t, ADA, Lobbies.set_team(2, 1)), Ok(()));
}

#[test]
fn a_change_of_teams_or_settings_clears_ready() {
    let mut t = Table::new();
    let id = t.gather();
    t.get_ready(id);
    ask!(t, BOB, Lobbies.set_team(1, 1)).unwrap();
    t.clients[ADA].at(id.cast::<Rules>()).set_laps(0);
    t.run();
    assert!(t.lobby(id).all_ready(), "nothing has changed yet");
    ask!(t, BOB, Lobbies.set_team(1, 0)).unwrap();
    assert!(t.lobby(id).players().iter().all(|player| !player.ready));
    t.get_ready(id);
    t.clients[ADA].at(id.cast::<Rules>()).set_laps(3);
    t.run();
    assert!(t.clients[BOB].get(id).unwrap().players().iter().all(|player| !player.ready));
}

#[test]
fn nobody_agrees_to_settings_unseen() {
    let mut t = Table::new();
    let id = t.gather();
    let seen = t.clients[BOB].get(id).unwrap().revision();
    t.server.get_mut(id.cast::<Rules>()).unwrap().laps = 9;
    assert_eq!(ask!(t, BOB, Lobbies.ready(seen)), Err(LobbyError::Outdated));
}
