use farcall::{Spawn, prelude::*};
use farcall_lobby::lobby::{self, Lobbies, LobbyError, LobbyOptions, Started};

use crate::rig::*;

#[derive(Remote, Default)]
struct Ball;

#[test]
fn start_moves_the_members_into_their_own_room_and_tells_both_sides() {
    let mut rig = Rig::new();
    let id = rig.create_lobby();
    rig.server.on_any::<Started>(|world, heard| _ = world.spawn_with(Spawn::new(Ball).room(heard.event.room)));
    let starts: Vec<_> = rig.clients.iter_mut().map(|client| client.inbox::<Started>()).collect();
    rig.get_ready(id);
    assert_eq!(ask!(rig, BOB, Lobbies.start()), Err(LobbyError::NotHost));
    ask!(rig, BOB, Lobbies.unready()).unwrap();
    assert_eq!(ask!(rig, ADA, Lobbies.start()), Err(LobbyError::NotReady));
    rig.get_ready(id);
    ask!(rig, ADA, Lobbies.start()).unwrap();
    assert_eq!(ask!(rig, ADA, Lobbies.start()), Err(LobbyError::AlreadyStarted));
    assert_eq!(ask!(rig, CY, Lobbies.join(id)), Err(LobbyError::AlreadyStarted));
    assert!(ask!(rig, CY, Lobbies.list(None)).is_empty());
    assert!(starts.iter().map(|inbox| inbox.drain().len()).eq([1, 1, 0]));
    assert!(rig.clients.iter().map(|client| client.ids::<Ball>().len()).eq([1, 1, 0]));
    ask!(rig, BOB, Lobbies.leave()).unwrap();
    assert_eq!(rig.clients[BOB].ids::<Ball>().len(), 0);
}

#[test]
fn a_host_cannot_change_the_settings_and_start_in_one_frame() {
    let mut rig = Rig::new();
    let id = rig.create_lobby();
    rig.get_ready(id);
    rig.clients[ADA].at(id.cast::<Rules>()).set_laps(99);
    assert_eq!(ask!(rig, ADA, Lobbies.start()), Err(LobbyError::NotReady));
}

#[test]
fn the_server_creates_fills_starts_and_closes_a_lobby() {
    let mut rig = Rig::new();
    let ada = rig.peer(ADA);
    let bob = rig.peer(BOB);
    let id = lobby::create(&mut rig.server, LobbyOptions::new("Match", 2).teams(2).private().hostless()).unwrap();
    assert_eq!(lobby::start(&mut rig.server, id), Err(LobbyError::NotReady));
    assert_eq!(lobby::seat(&mut rig.server, id, ada, Some(1)), Ok(0));
    assert_eq!(lobby::seat(&mut rig.server, id, bob, Some(1)), Err(LobbyError::TeamFull));
    assert_eq!(lobby::seat(&mut rig.server, id, bob, Some(0)), Ok(1));
    assert_eq!(ask!(rig, ADA, Lobbies.remove_member(bob)), Err(LobbyError::NotHost));
    let room = lobby::start(&mut rig.server, id).unwrap();
    rig.run();
    assert_eq!(rig.clients[BOB].get(id).unwrap().room(), Some(room));
    assert!(rig.server.peers_in(room).eq([ada, bob]));
    assert!(lobby::close(&mut rig.server, id));
    assert_eq!(rig.server.peers_in(room).len(), 0);
    assert_eq!(lobby::of(&rig.server, ada), None);
}
