use farcall_lobby::lobby::{self, Lobbies, LobbyError};

use crate::rig::*;

#[test]
fn several_players_share_a_machine_and_leave_with_it() {
    let mut rig = Rig::new();
    let id = rig.create_lobby();
    assert_eq!(ask!(rig, BOB, Lobbies.add_player("a\nb".into())), Err(LobbyError::BadName));
    assert_eq!(ask!(rig, BOB, Lobbies.add_player("Bea".into())), Ok(2));
    assert_eq!(ask!(rig, BOB, Lobbies.add_player("Ben".into())), Ok(3));
    assert!(rig.clients[ADA].get(id).unwrap().players().iter().map(|player| player.team).eq([0, 1, 0, 1]));
    assert_eq!(ask!(rig, CY, Lobbies.join(id)), Err(LobbyError::Full));
    assert_eq!(ask!(rig, BOB, Lobbies.remove_player(0)), Err(LobbyError::NotYourPlayer));
    ask!(rig, BOB, Lobbies.remove_player(2)).unwrap();
    ask!(rig, CY, Lobbies.join(id)).unwrap();
    ask!(rig, BOB, Lobbies.leave()).unwrap();
    assert!(rig.lobby(id).players().iter().map(|player| player.seat).eq([0, 2]));
    assert!(rig.clients[BOB].get(id).is_none());
    ask!(rig, CY, Lobbies.remove_player(2)).unwrap();
    assert_eq!(lobby::of(&rig.server, rig.peer(CY)), None);
}

#[test]
fn a_player_picks_a_team_with_space_and_the_host_moves_anyone() {
    let mut rig = Rig::new();
    let id = rig.create_lobby();
    assert_eq!(ask!(rig, CY, Lobbies.set_team(0, 1)), Err(LobbyError::NotInLobby));
    ask!(rig, CY, Lobbies.join(id)).unwrap();
    assert_eq!(ask!(rig, BOB, Lobbies.set_team(1, 0)), Err(LobbyError::TeamFull));
    assert_eq!(ask!(rig, BOB, Lobbies.set_team(1, 2)), Err(LobbyError::NoSuchTeam));
    assert_eq!(ask!(rig, BOB, Lobbies.set_team(3, 1)), Err(LobbyError::NoSuchPlayer));
    assert_eq!(ask!(rig, BOB, Lobbies.set_team(2, 1)), Err(LobbyError::NotYourPlayer));
    assert_eq!(ask!(rig, ADA, Lobbies.set_team(2, 1)), Ok(()));
}

#[test]
fn a_change_of_teams_or_settings_clears_ready() {
    let mut rig = Rig::new();
    let id = rig.create_lobby();
    rig.get_ready(id);
    ask!(rig, BOB, Lobbies.set_team(1, 1)).unwrap();
    rig.clients[ADA].at(id.cast::<Rules>()).set_laps(0);
    rig.run();
    assert!(rig.lobby(id).all_ready(), "nothing has changed yet");
    ask!(rig, BOB, Lobbies.set_team(1, 0)).unwrap();
    assert!(rig.lobby(id).players().iter().all(|player| !player.ready));
    rig.get_ready(id);
    rig.clients[ADA].at(id.cast::<Rules>()).set_laps(3);
    rig.run();
    assert!(rig.clients[BOB].get(id).unwrap().players().iter().all(|player| !player.ready));
}

#[test]
fn nobody_agrees_to_settings_unseen() {
    let mut rig = Rig::new();
    let id = rig.create_lobby();
    let seen = rig.clients[BOB].get(id).unwrap().revision();
    rig.server.get_mut(id.cast::<Rules>()).unwrap().laps = 9;
    assert_eq!(ask!(rig, BOB, Lobbies.ready(seen)), Err(LobbyError::Outdated));
}
